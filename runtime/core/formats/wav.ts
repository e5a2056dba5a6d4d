import { MediaError } from '../../../sdk/errors.js';
import { type ByteReader, offsetsOf, sliceOf, tagAt, WINDOW_BYTES } from './byte-view.js';
import { damaged, invalidMedia } from './inspection.js';
import { isText } from './mime.js';

/** How a WAV file's samples are laid out. */
export interface WavFormat {
  /** The body of the `fmt ` chunk. */
  chunk: Buffer;
  encoding: number;
  channels: number;
  rate: number;
  bits: number;
  /** The bytes of one sample on every channel, or of one compressed block. */
  blockBytes: number;
  bytesPerSecond: number;
}

/** An unbroken stretch of whole samples. */
export interface WavRun {
  format: WavFormat;
  samples: ByteReader;
}

export interface Wav {
  /** More than one where several files came back to back. */
  runs: [WavRun, ...WavRun[]];
  /** Whether a player that believes the first header plays all of the sound, and no more. */
  headerIsTrue: boolean;
}

interface WavHeader {
  format: WavFormat;
  /** Of the first sample. */
  start: number;
  statedBytes: number;
}

/** "RIFF", a size and "WAVE". */
export const WAV_SIGNATURE_BYTES = 12;

const INTEGER_PCM = 1;
const EXTENSIBLE = 0xfffe;
/** Integer, float, A-law and mu-law: one block is one sample, whatever byte rate the header states. */
const UNCOMPRESSED = [INTEGER_PCM, 3, 6, 7];
const UNKNOWN_SIZE = 0xffff_ffff;
/** Streaming encoders write 0xFFFFFFFF or, as sox and espeak do, a number just under 2 GiB. */
const LEAST_PLACEHOLDER_SIZE = 0x7fff_0000;
/** Samples can spell a chunk's name by chance, but hardly with so small a size after it. */
const MAX_TRAILER_BYTES = 16 * 1024 * 1024;
/** Fewer stray bytes after the samples are padding. */
export const LEAST_UNSTATED_BYTES = 16;

function readFormat(chunk: Buffer): WavFormat | undefined {
  if (chunk.length < 16) return undefined;
  const tag = chunk.readUInt16LE(0);
  const encoding = tag === EXTENSIBLE && chunk.length >= 26 ? chunk.readUInt16LE(24) : tag;
  const channels = chunk.readUInt16LE(2);
  const rate = chunk.readUInt32LE(4);
  const blockBytes = chunk.readUInt16LE(12);
  const bytesPerSecond = UNCOMPRESSED.includes(encoding) ? rate * blockBytes : chunk.readUInt32LE(8);
  if ([encoding, channels, rate, blockBytes, bytesPerSecond].includes(0)) return undefined;
  return { chunk, encoding, channels, rate, bits: chunk.readUInt16LE(14), blockBytes, bytesPerSecond };
}

/** The format of 16-bit little-endian samples. */
export function pcmFormat(rate: number, channels: number): WavFormat {
  const blockBytes = channels * 2;
  const bytesPerSecond = rate * blockBytes;
  const chunk = Buffer.alloc(16);
  chunk.writeUInt16LE(INTEGER_PCM, 0);
  chunk.writeUInt16LE(channels, 2);
  chunk.writeUInt32LE(rate, 4);
  chunk.writeUInt32LE(bytesPerSecond, 8);
  chunk.writeUInt16LE(blockBytes, 12);
  chunk.writeUInt16LE(16, 14);
  return { chunk, encoding: INTEGER_PCM, channels, rate, bits: 16, blockBytes, bytesPerSecond };
}

export function startsWav(file: ByteReader, at: number): boolean {
  return tagAt(file, at) === 'RIFF' && tagAt(file, at + 8) === 'WAVE';
}

/** Where the next file begins, or else the end. */
export function nextWavAt(file: ByteReader, from: number): number {
  for (const at of offsetsOf(file, 'RIFF', from)) if (startsWav(file, at)) return at;
  return file.length;
}

/** Reads up to the first sample. Undefined if the header is damaged or not all there. */
export function readWavHeader(file: ByteReader, fileAt = 0): WavHeader | undefined {
  let format: WavFormat | undefined;
  for (let at = fileAt + WAV_SIGNATURE_BYTES; at + 8 <= file.length; ) {
    const name = tagAt(file, at);
    const size = file.readUInt32LE(at + 4);
    const start = at + 8;
    if (name === 'data') return format && { format, start, statedBytes: size };
    if (name === 'fmt ' && size < WINDOW_BYTES)
      format = readFormat(Buffer.from(file.subarray(start, start + size)));
    at = start + size + (size % 2);
  }
  return undefined;
}

/** Whether a header was written before the length was known. */
export function isPlaceholderSize(statedBytes: number): boolean {
  return statedBytes === 0 || statedBytes >= LEAST_PLACEHOLDER_SIZE;
}

/** Whether this is the name of a chunk, or a tag, that programs put after the samples. */
function isTrailerName(name: string): boolean {
  return /^(LIST|[iI][dD]3.|TAG.|cue |smpl|inst|acid|fact|bext|iXML|_PMX|JUNK|PAD |C2PA|PEAK)/s.test(name);
}

/**
 * Whether what follows the stated samples is more of them, as when a header counts only the first sentence.
 * In a live stream, `rest` is only the first of `restBytes`.
 */
export function isMoreSound(rest: ByteReader, padding: number, restBytes = rest.length): boolean {
  if (rest.length < LEAST_UNSTATED_BYTES) return false;
  const startsChunk = (at: number): boolean =>
    isTrailerName(tagAt(rest, at)) ||
    (/^[ -~]{4}$/.test(tagAt(rest, at)) &&
      rest.readUInt32LE(at + 4) <= Math.min(restBytes, MAX_TRAILER_BYTES));
  const head = rest.subarray(0, WINDOW_BYTES);
  const isFiller = head.length === restBytes && head.every((byte) => byte === 0);
  return !(startsChunk(0) || startsChunk(padding) || isFiller || isText(head));
}

/** The whole blocks among these bytes. */
export function wholeSamples(format: WavFormat, bytes: ByteReader): WavRun {
  return { format, samples: sliceOf(bytes, 0, bytes.length - (bytes.length % format.blockBytes)) };
}

export function readWav(file: ByteReader): Wav {
  const runs: WavRun[] = [];
  let headerIsTrue = true;
  for (let at = 0; at < file.length; ) {
    const header = readWavHeader(file, at);
    if (!header) throw damaged('audio/wav');
    const { format, start, statedBytes } = header;
    const isBelievable =
      statedBytes === 0 ? isTrailerName(tagAt(file, start)) : start + statedBytes <= file.length;
    const isOpenEnded = isPlaceholderSize(statedBytes) && !isBelievable;
    const statedEnd = isOpenEnded ? start : start + statedBytes;
    if (statedEnd > file.length) throw damaged('audio/wav');
    const next = nextWavAt(file, statedEnd);
    const runsOn = isOpenEnded || isMoreSound(sliceOf(file, statedEnd, next), statedBytes % 2);
    const run = wholeSamples(format, sliceOf(file, start, runsOn ? next : statedEnd));
    if (run.samples.length > 0) runs.push(run);
    const riffEnd = file.readUInt32LE(at + 4) + 8;
    headerIsTrue &&= at === 0 && !runsOn && riffEnd >= statedEnd && riffEnd <= file.length;
    at = next;
  }
  const [first, ...rest] = runs;
  if (!first) throw invalidMedia("The provider's audio holds no samples");
  return { runs: [first, ...rest], headerIsTrue };
}

/** Everything before the first sample. Without `sampleBytes` it is open-ended, for a live listener. */
export function wavHeader({ chunk }: WavFormat, sampleBytes?: number): Buffer {
  const dataAt = 20 + chunk.length + (chunk.length % 2);
  if (dataAt + (sampleBytes ?? 0) >= UNKNOWN_SIZE) {
    throw new MediaError('TOO_LARGE', 'The audio is over the 4 GiB that a WAV file holds. Ask for "mp3".');
  }
  const riffBytes = sampleBytes === undefined ? UNKNOWN_SIZE : dataAt + sampleBytes + (sampleBytes % 2);
  const header = Buffer.alloc(dataAt + 8);
  header.write('RIFF', 0);
  header.writeUInt32LE(riffBytes, 4);
  header.write('WAVEfmt ', 8);
  header.writeUInt32LE(chunk.length, 16);
  header.set(chunk, 20);
  header.write('data', dataAt);
  header.writeUInt32LE(sampleBytes ?? UNKNOWN_SIZE, dataAt + 4);
  return header;
}

export function writeWav(format: WavFormat, runs: readonly Uint8Array[]): Buffer {
  const size = runs.reduce((sum, run) => sum + run.length, 0);
  return Buffer.concat([wavHeader(format, size), ...runs, Buffer.alloc(size % 2)]);
}

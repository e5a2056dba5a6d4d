import { tagAt } from './byte-view.js';
import { damaged, invalidMedia } from './invalid-media.js';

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

export interface Wav {
  format: WavFormat;
  samples: Buffer;
  /** False where the header was written before the length was known. */
  sizesAreTrue: boolean;
}

const INTEGER_PCM = 1;
const EXTENSIBLE = 0xfffe;
/** Integer, float, A-law and mu-law: one block is one sample, whatever byte rate the header states. */
const UNCOMPRESSED = [INTEGER_PCM, 3, 6, 7];
const UNKNOWN_SIZE = 0xffff_ffff;
/** Streaming encoders write 0xFFFFFFFF or, as sox and espeak do, a number just under 2 GiB. */
const LEAST_PLACEHOLDER_SIZE = 0x7fff_0000;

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

/** Reads up to the first sample. Undefined if the header is damaged or not all there. */
export function readWavHeader(
  file: Buffer,
): { format: WavFormat; start: number; statedBytes: number } | undefined {
  let format: WavFormat | undefined;
  for (let at = 12; at + 8 <= file.length; ) {
    const name = tagAt(file, at);
    const size = file.readUInt32LE(at + 4);
    const start = at + 8;
    if (name === 'data') return format && { format, start, statedBytes: size };
    if (name === 'fmt ') format = readFormat(file.subarray(start, start + size));
    at = start + size + (size % 2);
  }
  return undefined;
}

/** The whole blocks among these bytes. There must be at least one. */
export function wholeSamples(format: WavFormat, bytes: Buffer): Buffer {
  if (bytes.length < format.blockBytes) throw invalidMedia("The provider's audio holds no samples");
  return bytes.subarray(0, bytes.length - (bytes.length % format.blockBytes));
}

export function readWav(file: Buffer): Wav {
  const header = readWavHeader(file);
  if (!header) throw damaged('audio/wav');
  const { format, start, statedBytes } = header;
  // Zero is a placeholder too, unless tags follow where the samples would be.
  const streamed =
    statedBytes === 0 ? !/^(LIST|id3 )/i.test(tagAt(file, start)) : statedBytes >= LEAST_PLACEHOLDER_SIZE;
  const end = streamed ? file.length : start + statedBytes;
  if (end > file.length) throw damaged('audio/wav');
  const riffEnd = file.readUInt32LE(4) + 8;
  return {
    format,
    samples: wholeSamples(format, file.subarray(start, end)),
    sizesAreTrue: !streamed && riffEnd >= end && riffEnd <= file.length,
  };
}

/** Everything before the first sample. Without `sampleBytes` it is open-ended, for a live listener. */
export function wavHeader({ chunk }: WavFormat, sampleBytes?: number): Buffer {
  const dataAt = 20 + chunk.length + (chunk.length % 2);
  const header = Buffer.alloc(dataAt + 8);
  header.write('RIFF', 0);
  header.writeUInt32LE(
    sampleBytes === undefined ? UNKNOWN_SIZE : dataAt + sampleBytes + (sampleBytes % 2),
    4,
  );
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

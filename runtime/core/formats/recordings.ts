import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode, MediaError, messageOf } from '../../../sdk/errors.js';
import type { WireLimits } from '../../../sdk/wire.js';
import { type ByteReader, chunksOf, sliceOf, viewOf, WINDOW_BYTES } from './byte-view.js';
import { type SampleCodec, sampleCodecOf } from './convert-samples.js';
import { type Ffmpeg, withTemporaryFolder } from './ffmpeg.js';
import { audioTypeOf } from './inspect-audio.js';
import { formatName, isText, sniffMime } from './mime.js';
import { frameAt, frameLoudness, id3Length, readMp3, xingFrame } from './mp3.js';
import { pcmFormat, readWav, type WavRun, wholeSamples, writeWav } from './wav.js';

export interface RecordingPart {
  bytes: Uint8Array;
  mime: string;
  /** From the start of the whole recording. */
  startSeconds: number;
  seconds: number;
}

/** A part of a converted recording. Its bytes are made when they are asked for. */
interface ConvertedPart extends Omit<RecordingPart, 'bytes'> {
  /** Which part it is. Unlike its bytes, this is the same whichever ffmpeg decoded the recording. */
  label: string;
  size: number;
  read(): Uint8Array;
}

/** A recording as a row of steps, a few hundredths of a second each, between which it can be cut. */
interface Steps {
  sizes: number[];
  seconds: number;
  /** What a part needs besides its steps. */
  headerBytes: number;
  /** On any scale. */
  loudness(step: number): number;
  file(from: number, to: number): Uint8Array;
}

// Parts are cached by their content, so a change to where cuts fall makes users pay again.
const WAV_STEP_SECONDS = 0.02;
/** How far before the limit a pause is looked for. */
const SEARCH_SECONDS = 30;
/** Longer than the gap before a "t" or a "p", so that the quietest stretch is between words. */
const PAUSE_SECONDS = 0.3;
/** Providers refuse a recording of a moment, so no cut leaves less than this for the last part. */
const LEAST_LAST_SECONDS = 1;

function tooSmall(): MediaError {
  const problem = "The provider's limit on uploads is too small to cut the recording into usable parts";
  return new MediaError('TOO_LARGE', `${problem}. Raise the slot's maxUploadBytes or maxUploadSeconds.`);
}

function wavSteps({ format, samples }: WavRun, codec: SampleCodec): Steps {
  const stepBytes = Math.ceil(format.rate * WAV_STEP_SECONDS) * format.blockBytes;
  const between = (from: number, to: number): Buffer => samples.subarray(from * stepBytes, to * stepBytes);
  const sizeOf = (step: number): number => Math.min(stepBytes, samples.length - step * stepBytes);
  return {
    sizes: Array.from({ length: Math.ceil(samples.length / stepBytes) }, (_, step) => sizeOf(step)),
    seconds: stepBytes / format.bytesPerSecond,
    headerBytes: writeWav(format, []).length + 1,
    loudness(step) {
      const bytes = between(step, step + 1);
      let energy = 0;
      for (let at = 0; at < bytes.length; at += codec.bytes) energy += codec.read(bytes, at) ** 2 || 0;
      return energy;
    },
    file: (from, to) => writeWav(format, [between(from, to)]),
  };
}

function mp3Steps(file: Buffer): Steps {
  const { first, runs, frameLengths } = readMp3(file);
  const [only, ...others] = runs.filter((run) => run.length > 0);
  const frames: ByteReader =
    only && others.length === 0 ? only : Buffer.concat(runs.flatMap((run) => [...chunksOf(run)]));
  const offsets = [0];
  for (const length of frameLengths) offsets.push((offsets.at(-1) ?? 0) + length);
  const between = (from: number, to: number): ByteReader => sliceOf(frames, offsets[from] ?? 0, offsets[to]);
  const seconds = first.samples / first.rate;
  return {
    sizes: frameLengths,
    seconds,
    headerBytes: xingFrame({ first, frameLengths: [], seconds: 0 }).length,
    loudness(step) {
      const frame = between(step, step + 1);
      return frameLoudness(frame, frameAt(frame, 0) ?? first);
    },
    file(from, to) {
      const sound = { first, frameLengths: frameLengths.slice(from, to), seconds: (to - from) * seconds };
      return Buffer.concat([xingFrame(sound), ...chunksOf(between(from, to))]);
    },
  };
}

/** The middle of the quietest stretch among these steps. Of equals, the latest. */
function quietestCut(steps: Steps, start: number, to: number): number {
  const width = Math.ceil(PAUSE_SECONDS / steps.seconds);
  const levels = Array.from({ length: to - start }, (_, index) => steps.loudness(start + index));
  let best = { at: to, level: Infinity };
  for (let index = 0; index + width <= levels.length; index++) {
    const level = levels.slice(index, index + width).reduce((sum, each) => sum + each);
    if (level <= best.level) best = { at: start + index + (width >> 1), level };
  }
  return best.at;
}

function stepsOf({ bytes, mime }: { bytes: Uint8Array; mime: string }): Steps | undefined {
  if (mime === 'audio/mpeg') return mp3Steps(viewOf(bytes));
  if (mime !== 'audio/wav') return undefined;
  const [run] = readWav(viewOf(bytes)).runs;
  const codec = sampleCodecOf(run.format);
  return codec && wavSteps(run, codec);
}

/** One step fewer than would fit, since a provider may count an MP3 part's header as a frame. */
function mostSteps({ seconds }: Steps, maxSeconds = Infinity): number {
  return Math.floor(maxSeconds / seconds) - 1;
}

/**
 * Cuts a WAV or MP3 file that `checkInput` has passed into whole files within the limits, at quiet points.
 * The same bytes always give the same parts. Undefined for a format that has to be converted first.
 */
export function cutRecording(
  file: { bytes: Uint8Array; mime: string },
  { maxUploadBytes = Infinity, maxUploadSeconds }: WireLimits,
): RecordingPart[] | undefined {
  const steps = stepsOf(file);
  if (!steps) return undefined;
  const { sizes, seconds, headerBytes } = steps;
  const leastSteps = Math.ceil(LEAST_LAST_SECONDS / seconds);
  const parts: RecordingPart[] = [];
  for (let from = 0; from < sizes.length; ) {
    const furthest = Math.min(sizes.length, from + mostSteps(steps, maxUploadSeconds));
    let to = from;
    for (let room = maxUploadBytes - headerBytes; to < furthest && (sizes[to] ?? 0) <= room; to++)
      room -= sizes[to] ?? 0;
    if (to < sizes.length) {
      if (to - from < 2 * leastSteps) throw tooSmall();
      const latest = Math.min(to, sizes.length - leastSteps);
      const earliest = Math.max(Math.ceil((from + latest) / 2), latest - Math.ceil(SEARCH_SECONDS / seconds));
      to = quietestCut(steps, earliest, latest);
    }
    const times = { startSeconds: from * seconds, seconds: (to - from) * seconds };
    parts.push({ bytes: steps.file(from, to), mime: file.mime, ...times });
    from = to;
  }
  return parts;
}

/**
 * Cuts samples that ffmpeg decoded. They differ a little between its versions, so each cut is looked for at a fixed
 * time, not after the cut before it. A part's number then names the same stretch of sound everywhere.
 */
export function cutDecoded(
  run: WavRun,
  { maxUploadBytes = Infinity, maxUploadSeconds }: WireLimits,
): ConvertedPart[] {
  const steps = wavSteps(run, sampleCodecOf(run.format) as SampleCodec);
  const { sizes, seconds, headerBytes } = steps;
  const [stepBytes = 1] = sizes;
  const most = Math.min(
    mostSteps(steps, maxUploadSeconds),
    Math.floor((maxUploadBytes - headerBytes) / stepBytes),
  );
  const leastSteps = Math.ceil(LEAST_LAST_SECONDS / seconds);
  const search = Math.min(Math.ceil(SEARCH_SECONDS / seconds), Math.floor(most / 3));
  const stride = most - search;

  const cuts = [0];
  for (let at = 0; sizes.length - at > most; at += stride) {
    if (search < leastSteps) throw tooSmall();
    cuts.push(quietestCut(steps, at + stride, Math.min(at + most, sizes.length - leastSteps)));
  }
  return cuts.map((from, index) => {
    const to = cuts[index + 1] ?? sizes.length;
    return {
      label: cuts.length === 1 ? 'whole' : `${index + 1} of ${cuts.length}, every ${stride} steps`,
      mime: 'audio/wav',
      size: headerBytes + (to - from) * stepBytes,
      startSeconds: from * seconds,
      seconds: (to - from) * seconds,
      read: () => steps.file(from, to),
    };
  });
}

/** What speech models listen at. */
const DECODED_FORMAT = pcmFormat(16_000, 1);
/** The samples are held in memory: 115 MB for each hour. */
const MAX_HOURS = 8;

/** Names the format of what may be a recording that only ffmpeg reads. Undefined for anything else. */
export async function foreignFormatOf(bytes: Uint8Array, claimedMime: string): Promise<string | undefined> {
  const file = viewOf(bytes);
  const known = await audioTypeOf(file, claimedMime).catch(() => undefined);
  const soundAt = id3Length(file, 0);
  const isOlderLayer = known === 'audio/mpeg' && file[soundAt] === 0xff && !frameAt(file, soundAt);
  if (isOlderLayer) return 'MPEG audio other than MP3';
  const head = file.subarray(0, WINDOW_BYTES);
  if (known || isText(head)) return undefined;
  const mime = await sniffMime(head);
  if (!mime) return 'in an unknown format';
  return /^(audio|video)\/|^application\/(ogg|vnd\.ms-asf)$/.test(mime) ? formatName(mime) : undefined;
}

/** The first sound track of anything that ffmpeg reads. Silence fills its gaps, so that its times are a player's. */
export function decodeRecording(ffmpeg: Ffmpeg, bytes: Uint8Array, signal: AbortSignal): Promise<WavRun> {
  const maxSeconds = MAX_HOURS * 3600;
  return withTemporaryFolder(async (folder) => {
    const [input, output] = [join(folder, 'recording'), join(folder, 'samples')];
    await writeFile(input, bytes);
    const options = [
      ...['-map', '0:a:0', '-af', 'aresample=async=1:first_pts=0', '-t', `${maxSeconds + 1}`],
      ...['-ar', `${DECODED_FORMAT.rate}`, '-ac', `${DECODED_FORMAT.channels}`, '-f', 's16le'],
    ];
    await ffmpeg.run({ input, options, output, signal }).catch((cause: unknown) => {
      if (!hasCode(cause, 'INVALID_MEDIA')) throw cause;
      const problem = /matches no streams/.test(messageOf(cause))
        ? 'has no sound'
        : 'is damaged, or in a format that ffmpeg does not read';
      throw new MediaError('INVALID_MEDIA', `The recording ${problem}, so nothing was sent.`, { cause });
    });
    const run = wholeSamples(DECODED_FORMAT, await readFile(output));
    const seconds = run.samples.length / DECODED_FORMAT.bytesPerSecond;
    if (seconds === 0)
      throw new MediaError('INVALID_MEDIA', 'The recording has no sound, so nothing was sent.');
    if (seconds <= maxSeconds) return run;
    const problem = `The recording is over ${MAX_HOURS} hours, which is the most that is converted`;
    throw new MediaError('TOO_LARGE', `${problem}. Send it in pieces, or as MP3.`);
  });
}

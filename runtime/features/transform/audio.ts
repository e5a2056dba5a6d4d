import { type FileHandle, open, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MediaError } from '../../../sdk/errors.js';
import type { AudioRecipe } from '../../../sdk/index.js';
import { withTemporaryFolder } from '../../core/formats/ffmpeg.js';
import { type AudioFormat, audioFormatFor, FORMAT_TYPES, nearestRate, type Transformed } from './recipe.js';
import type { Level, SoundRunner } from './sound-runs.js';

/** ffmpeg, and a folder for its files. */
interface Workshop {
  folder: string;
  run: SoundRunner;
}

/** The source as a WAV of floats, and the frames of it to keep. */
interface Clip {
  path: string;
  rate: number;
  channels: number;
  start: number;
  end: number;
  /** Of the whole source. Measured only for a recipe with `loudness`. */
  level: Level;
}

/** What a WAV can hold: three hours of stereo at 48 kHz. */
const MAX_DECODED_BYTES = 4_200_000_000;
/** Anything 45 dB below the loudest sample counts as silence. */
const SILENCE_RATIO = 10 ** (-45 / 20);
/** Kept around a trimmed sound, so that a soft first or last letter is not cut. */
const MARGIN_SECONDS = { before: 0.02, after: 0.05 };
/** The meter reads 400 ms at a time and neglects both ends, so a sound shorter than this is measured on repeat. */
const SHORT_SECONDS = 0.4;
/** What the meter reports for silence. */
const SILENT_LUFS = -70;
/** Leaves room for the overshoot of a lossy encoder. */
const CEILING_DB = -1.5;
const HIGHEST_PEAK_DB = -0.3;
/** A try within the first distance ends the search. One within the second is still accepted at the end. */
const LOUDNESS_TOLERANCE = { aim: 0.6, promise: 1 };
const MAX_TRIES = 8;
const LIMITER_ATTACK_MS = 5;

const ENCODERS: Record<AudioFormat, { options: string[]; usualQuality?: string[] }> = {
  wav: { options: ['-f', 'wav', '-c:a', 'pcm_s16le'] },
  flac: { options: ['-f', 'flac', '-sample_fmt', 's16'] },
  mp3: { options: ['-f', 'mp3', '-c:a', 'libmp3lame'], usualQuality: ['-q:a', '4'] },
  ogg: { options: ['-f', 'ogg', '-c:a', 'libvorbis'], usualQuality: ['-q:a', '4'] },
  opus: { options: ['-f', 'ogg', '-c:a', 'libopus'], usualQuality: [] },
  m4a: { options: ['-f', 'ipod', '-c:a', 'aac', '-movflags', '+faststart'], usualQuality: [] },
};

/** The first and the last sample that are not silence, counted over all channels. */
async function audibleRange(file: FileHandle, dataAt: number): Promise<[number, number] | undefined> {
  const block = new Float32Array(1 << 16);
  async function scan(visit: (magnitude: number, index: number) => void): Promise<void> {
    for (let done = 0, count = 1; count > 0; done += count) {
      count = (await file.read(block, 0, block.byteLength, dataAt + 4 * done)).bytesRead >> 2;
      for (let at = 0; at < count; at++) visit(Math.abs(block[at] ?? 0), done + at);
    }
  }
  let [peak, first, last] = [0, -1, -1];
  await scan((magnitude) => {
    if (magnitude > peak) peak = magnitude;
  });
  await scan((magnitude, index) => {
    if (magnitude <= peak * SILENCE_RATIO) return;
    if (first < 0) first = index;
    last = index;
  });
  return first < 0 ? undefined : [first, last];
}

async function readClip(path: string, trimSilence: boolean): Promise<Omit<Clip, 'level'>> {
  const file = await open(path);
  try {
    const { buffer: header } = await file.read(Buffer.alloc(256), 0, 256, 0);
    const [channels, rate] = [header.readUInt16LE(22), header.readUInt32LE(24)];
    const dataAt = header.indexOf('data') + 8;
    const { size } = await file.stat();
    if (size >= MAX_DECODED_BYTES) {
      throw new MediaError(
        'TOO_LARGE',
        'The sound is too long to convert. The limit is 3 hours of 48 kHz stereo.',
      );
    }
    const frames = Math.floor((size - dataAt) / 4 / channels);
    if (frames === 0) throw new MediaError('INVALID_MEDIA', 'The file holds no sound.');
    const audible = trimSilence ? await audibleRange(file, dataAt) : undefined;
    if (!audible) return { path, rate, channels, start: 0, end: frames };
    const start = Math.max(0, Math.floor(audible[0] / channels - MARGIN_SECONDS.before * rate));
    const end = Math.min(frames, Math.ceil(audible[1] / channels + MARGIN_SECONDS.after * rate));
    return { path, rate, channels, start, end };
  } finally {
    await file.close();
  }
}

/** Channels and rate are changed first, as both change the loudness. */
async function decode({ folder, run }: Workshop, source: string, recipe: AudioRecipe): Promise<Clip> {
  const { channels, sampleRate, loudness, trimSilence = false } = recipe;
  const path = join(folder, 'decoded');
  const filters = ['aresample=rematrix_maxval=1', 'aformat=sample_fmts=flt'];
  if (channels) filters.push(`aformat=channel_layouts=${channels === 1 ? 'mono' : 'stereo'}`);
  if (sampleRate) filters.push(`aformat=sample_rates=${sampleRate}`);
  const encoding = ['-f', 'wav', '-c:a', 'pcm_f32le', '-fs', String(MAX_DECODED_BYTES)];
  const metered = loudness !== undefined;
  const level = await run({ input: source, filters, metered, encoding, output: path });
  return { ...(await readClip(path, trimSilence)), level };
}

function cutAndFade({ start, end, rate }: Clip, { fadeInMs = 0, fadeOutMs = 0 }: AudioRecipe): string[] {
  const frames = (ms: number): number => Math.min(end - start, Math.round((ms * rate) / 1000));
  const [fadeIn, fadeOut] = [frames(fadeInMs), frames(fadeOutMs)];
  const filters = [`atrim=start_sample=${start}:end_sample=${end}`, 'asetpts=N/SR/TB'];
  if (fadeIn > 0) filters.push(`afade=in:start_sample=0:nb_samples=${fadeIn}`);
  if (fadeOut > 0) filters.push(`afade=out:start_sample=${end - start - fadeOut}:nb_samples=${fadeOut}`);
  return filters;
}

/** Holds peaks under a ceiling, and keeps every frame in its place. */
function limiter({ start, end, rate }: Clip, ceiling: number, isLoop: boolean): string[] {
  const frames = end - start;
  const delay = Math.floor((rate * LIMITER_ATTACK_MS) / 1000) - 1;
  // The middle one of three rounds is limited alike on both sides of the seam.
  const from = delay + (isLoop ? frames : 0);
  return [
    ...(isLoop ? [`aloop=loop=2:size=${frames}`] : []),
    `apad=pad_len=${delay}`,
    `alimiter=limit=${10 ** (ceiling / 20)}:attack=${LIMITER_ATTACK_MS}:release=20:level=false`,
    `atrim=start_sample=${from}:end_sample=${from + frames}`,
    'asetpts=N/SR/TB',
  ];
}

function measure({ run }: Workshop, path: string, seconds: number, before: string[] = []): Promise<Level> {
  const rounds = Math.min(1000, Math.ceil(3 / seconds));
  const repeat = seconds < SHORT_SECONDS ? [`aloop=loop=${rounds}:size=${1 << 18}`] : [];
  return run({ input: path, filters: [...before, ...repeat], metered: true });
}

/** Encodes with more or less gain until the file itself measures right. `encode` gives the file's path. */
async function encodeAtLoudness(
  shop: Workshop,
  clip: Clip,
  recipe: AudioRecipe & { loudness: number },
  encode: (filters: string[]) => Promise<string>,
): Promise<string> {
  const seconds = (clip.end - clip.start) / clip.rate;
  const source =
    seconds >= SHORT_SECONDS ? clip.level : await measure(shop, clip.path, seconds, cutAndFade(clip, recipe));
  if (source.loudness <= SILENT_LUFS) return encode([]);

  let gain = recipe.loudness - source.loudness;
  let ceiling = CEILING_DB;
  let before: { gain: number; loudness: number } | undefined;
  for (let tries = 1; ; tries++) {
    const limiting = source.peak + gain > ceiling ? limiter(clip, ceiling, recipe.loop ?? false) : [];
    const path = await encode([`volume=${gain.toFixed(2)}dB`, ...limiting]);
    const { loudness, peak } = await measure(shop, path, seconds);
    const missing = recipe.loudness - loudness;
    const tolerance = tries < MAX_TRIES ? LOUDNESS_TOLERANCE.aim : LOUDNESS_TOLERANCE.promise;
    if (Math.abs(missing) <= tolerance && peak <= HIGHEST_PEAK_DB) return path;
    if (tries === MAX_TRIES) {
      const problem = `The sound cannot be brought to ${recipe.loudness} LUFS without clipping`;
      throw new MediaError(
        'INVALID_REQUEST',
        `${problem}: it reached ${loudness}. Ask for a lower loudness.`,
      );
    }
    if (peak > HIGHEST_PEAK_DB) ceiling = Math.max(-20, ceiling - (peak - HIGHEST_PEAK_DB) - 0.3);
    // Under the limiter, a decibel of gain gives less than a decibel of loudness.
    const slope = (before && (loudness - before.loudness) / (gain - before.gain)) || 1;
    before = { gain, loudness };
    gain += missing / Math.min(1, Math.max(0.2, slope));
  }
}

function encoderOptions(format: AudioFormat, { start, end, rate }: Clip, { bitrate }: AudioRecipe): string[] {
  const { options, usualQuality } = ENCODERS[format];
  const quality = usualQuality && bitrate ? ['-b:a', `${bitrate}k`] : (usualQuality ?? []);
  // Decoders built on ffmpeg lose the last frames of a Vorbis file that fits on one page.
  const pageMicroseconds = Math.ceil(1e6 * Math.min(1, (end - start) / rate / 3));
  const paging = format === 'ogg' ? ['-page_duration', String(pageMicroseconds)] : [];
  return [...options, ...quality, ...paging, '-ar', String(nearestRate(format, rate))];
}

async function transformOne(
  shop: Workshop,
  source: string,
  mime: string,
  asked: AudioRecipe,
): Promise<Transformed> {
  const recipe = asked.loop ? { ...asked, trimSilence: false, fadeInMs: 0, fadeOutMs: 0 } : asked;
  const format = audioFormatFor(mime, recipe);
  const clip = await decode(shop, source, recipe);
  const encoding = encoderOptions(format, clip, recipe);

  async function encode(gain: string[]): Promise<string> {
    const output = join(shop.folder, 'encoded');
    await shop.run({ input: clip.path, filters: [...cutAndFade(clip, recipe), ...gain], encoding, output });
    return output;
  }
  const { loudness } = recipe;
  const path = await (loudness === undefined
    ? encode([])
    : encodeAtLoudness(shop, clip, { ...recipe, loudness }, encode));

  const ms = (frames: number): number => Math.round((frames * 1000) / clip.rate);
  const measures = {
    durationMs: ms(clip.end - clip.start),
    ...(clip.start > 0 && { trimmedMs: ms(clip.start) }),
  };
  return { bytes: await readFile(path), mime: FORMAT_TYPES[format], measures };
}

export function transformAudio(
  run: SoundRunner,
  bytes: Uint8Array,
  mime: string,
  recipes: readonly AudioRecipe[],
): Promise<Transformed[]> {
  return withTemporaryFolder(async (folder) => {
    const source = join(folder, 'source');
    await writeFile(source, bytes);
    const sounds: Transformed[] = [];
    for (const recipe of recipes) sounds.push(await transformOne({ folder, run }, source, mime, recipe));
    return sounds;
  });
}

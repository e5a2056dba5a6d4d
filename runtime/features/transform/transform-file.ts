import { availableParallelism } from 'node:os';
import type { AudioRecipe } from '../../../sdk/index.js';
import { allFinished } from '../../core/concurrency/all-finished.js';
import { createKeyedQueue } from '../../core/concurrency/keyed-queue.js';
import { type Ffmpeg, requireFfmpeg } from '../../core/formats/ffmpeg.js';
import { sha256 } from '../../core/store/bytes.js';
import { canonicalJson } from '../../core/validation/plain-json.js';
import type { PictureSteps } from './picture.js';
import { familyOf, isEmptyRecipe, type Transformed } from './recipe.js';
import { BATCH_SIZE, runAlone, type SoundRunner } from './sound-runs.js';

/** A checked recipe, of the source's own family. */
export type Steps = PictureSteps | AudioRecipe;

export interface Source {
  mime: string;
  /** Called only when the work starts, so that what waits holds no bytes. */
  read(): Promise<Uint8Array>;
}

export interface TransformOptions {
  signal?: AbortSignal;
  /** Where `FFMPEG_PATH` is read. */
  env?: Record<string, string | undefined>;
  /** For a short sound among many: a runner that they share, from `runInBatches`. */
  batches?: SoundRunner;
}

/** Raise it when the same recipe starts to give a different file. */
const REVISION = 1;

/** One more than the cores keeps them busy between files. sharp shares Node's four threads, so more would only wait. */
export const AT_ONCE = {
  picture: Math.min(availableParallelism() + 1, 4),
  audio: availableParallelism() + 1,
};

const NEVER = new AbortController().signal;
// The cores belong to the process, so all of its runtimes share these.
const queues = {
  picture: createKeyedQueue(AT_ONCE.picture, NEVER),
  audio: createKeyedQueue(AT_ONCE.audio, NEVER),
  batched: createKeyedQueue(AT_ONCE.audio * BATCH_SIZE, NEVER),
};

const ffmpegIn = (env: TransformOptions['env']): Ffmpeg => requireFfmpeg('Converting audio', env);

/** Video, other files, and anything with an empty recipe. */
export function isCopied(mime: string, steps: Steps): boolean {
  return familyOf(mime) === undefined || isEmptyRecipe(steps);
}

/** Names a result by what it is made from. With {@link engineFor}, it is the key to cache it under. */
export function recipeHash(sourceId: string, steps: object): string {
  return sha256(canonicalJson([REVISION, sourceId, steps]));
}

/** The name and version of what converts this family. It loads sharp, or fails where ffmpeg is missing. */
export async function engineFor(family: 'picture' | 'audio', env: TransformOptions['env']): Promise<string> {
  if (family === 'picture') return (await import('./picture.js')).engineVersion;
  return `ffmpeg ${await ffmpegIn(env).version()}`;
}

async function convert(
  bytes: Uint8Array,
  mime: string,
  recipes: readonly Steps[],
  { signal, env, batches }: TransformOptions,
): Promise<Transformed[]> {
  if (recipes.length === 0) return [];
  if (familyOf(mime) === 'picture') {
    const { transformPicture } = await import('./picture.js');
    return transformPicture(bytes, mime, recipes as PictureSteps[], signal);
  }
  const { transformAudio } = await import('./audio.js');
  return transformAudio(batches ?? runAlone(ffmpegIn(env), signal), bytes, mime, recipes as AudioRecipe[]);
}

/** Turns a file into one file for each recipe. A picture is decoded once for all of them. */
export function transformFile<const Recipes extends readonly Steps[]>(
  { mime, read }: Source,
  recipes: Recipes,
  options: TransformOptions = {},
): Promise<{ -readonly [Index in keyof Recipes]: Transformed }> {
  const lane = options.batches ? 'batched' : (familyOf(mime) ?? 'picture');
  return queues[lane](lane, options.signal ?? NEVER, async () => {
    options.signal?.throwIfAborted();
    const bytes = await read();
    const changing = recipes.filter((steps) => !isCopied(mime, steps));
    const converted = await convert(bytes, mime, changing, options);
    const results = recipes.map((steps) =>
      isCopied(mime, steps) ? { bytes, mime, measures: {} } : converted.shift(),
    );
    return results as { -readonly [Index in keyof Recipes]: Transformed };
  });
}

/** Does some work for each of many pictures, a few at a time, and lets all of it end before it fails. */
export function eachPicture<Item, Result>(
  items: readonly Item[],
  signal: AbortSignal | undefined,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  return allFinished(items.map((item) => queues.picture('picture', signal ?? NEVER, () => work(item))));
}

/** A small WebP of any picture, no larger than `side` pixels either way. */
export async function previewOf(source: Source, side: number, signal?: AbortSignal): Promise<Transformed> {
  const steps = { width: side, height: side, format: 'webp', preview: true } as const;
  const [preview] = await transformFile(source, [steps], { signal });
  return preview;
}

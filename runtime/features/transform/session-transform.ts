import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import type { GeneratedRef, MediaContext, MediaRef, MediaStore } from '../../../sdk/index.js';
import { createKeyedQueue } from '../../core/concurrency/keyed-queue.js';
import { setRecent } from '../../core/concurrency/recent.js';
import type { Caller } from '../../core/media/caller.js';
import { lookupFor, readBytes } from '../../core/media/read-media.js';
import type { Backend } from '../../core/store/backend.js';
import { mediaIdSchema } from '../../core/validation/identifiers.js';
import { parseInput } from '../../core/validation/parse-input.js';
import { audioRecipeSchema, familyOf, pictureRecipeSchema, type Transformed } from './recipe.js';
import {
  AT_ONCE,
  engineFor,
  isCopied,
  recipeHash,
  type Steps,
  type TransformOptions,
  transformFile,
} from './transform-file.js';

/** The source and the result are held in memory. */
const MAX_SOURCE_BYTES = 512 * 1024 * 1024;
/** Some hundred bytes each. */
const REMEMBERED_RESULTS = 10_000;

const refSchema = z.object({ id: mediaIdSchema });

// A key names content, and a caller must hold the source to compute it, so all sessions can share these.
const running = new Map<string, { result: Promise<Transformed>; signal: AbortSignal }>();
const remembered = new Map<string, { ref: MediaRef; measures: Transformed['measures'] }>();

/** Keeps one session's thousand calls from standing in front of another's one. */
const sessionQueue = createKeyedQueue(AT_ONCE.audio, new AbortController().signal);

function checkedSteps(mime: string, recipe: unknown): Steps {
  const family = familyOf(mime);
  if (family === 'picture') return parseInput(pictureRecipeSchema, recipe, "The picture's recipe");
  if (family === 'audio') return parseInput(audioRecipeSchema, recipe, "The sound's recipe");
  const steps = parseInput(z.union([pictureRecipeSchema, audioRecipeSchema]), recipe, 'The recipe');
  if (mime.startsWith('video/') || Object.keys(steps).length === 0) return steps;
  throw new MediaError('INVALID_REQUEST', `A recipe changes a picture or a sound, and this file is ${mime}.`);
}

/** Joins identical work. Where its caller gives up, one of those who joined takes over. */
async function shared(
  key: string,
  signal: AbortSignal,
  work: () => Promise<Transformed>,
): Promise<Transformed> {
  for (let other = running.get(key); other; other = running.get(key)) {
    try {
      return await other.result;
    } catch (error) {
      signal.throwIfAborted();
      if (!other.signal.aborted) throw error;
    }
  }
  const result = work().finally(() => running.delete(key));
  running.set(key, { result, signal });
  return result;
}

/** What any session made a moment ago. Undefined too where the store has lost it, as it is free to make again. */
async function recall(store: MediaStore, key: string): Promise<Transformed | undefined> {
  const known = remembered.get(key);
  const bytes = known && (await readBytes(store, known.ref).catch(() => undefined));
  return bytes && { bytes, mime: known.ref.mime, measures: known.measures };
}

/** A plugin's `ctx.media`, and what lies behind it. */
interface MediaUser {
  media: Pick<MediaContext, 'list' | 'put'>;
  backend: Backend;
  caller: Caller;
  env: TransformOptions['env'];
}

/** `ctx.media.transform`. */
export async function transformInSession(
  { media, backend: { store, fileMetadata }, caller: { session, pluginId }, env }: MediaUser,
  ref: MediaRef,
  recipe: unknown,
  signal: AbortSignal,
): Promise<GeneratedRef> {
  await session.current();
  const asked = parseInput(refSchema, ref, 'The MediaRef');
  const { id, mime, size } = await lookupFor(store, session.id, asked.id);
  const steps = checkedSteps(mime, recipe);
  const family = familyOf(mime);
  if (!family || isCopied(mime, steps)) return { id, mime, size, meta: { ...ref.meta } };
  if (size > MAX_SOURCE_BYTES) {
    throw new MediaError('TOO_LARGE', `The file has ${size} bytes. A recipe takes at most 512 MiB.`);
  }

  const key = recipeHash(id, { steps, mime, engine: await engineFor(family, env) });
  const [earlier] = await media.list({ transform: key });
  if (earlier && (await fileMetadata.holds({ sessionId: session.id, pluginId }, earlier.id))) {
    return { ...earlier, meta: { ...earlier.meta } };
  }
  return sessionQueue(session.id, signal, async () => {
    const made = await shared(key, signal, async () => {
      const source = { mime, read: () => readBytes(store, { id, mime, size }) };
      return (await recall(store, key)) ?? (await transformFile(source, [steps], { signal, env }))[0];
    });
    const stored = await media.put(made.bytes, made.mime, { ...made.measures, transform: key });
    const result = { ref: { id: stored.id, mime: stored.mime, size: stored.size }, measures: made.measures };
    setRecent(remembered, key, result, REMEMBERED_RESULTS);
    return { ...stored, meta: { ...stored.meta } };
  });
}

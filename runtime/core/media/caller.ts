import { z } from 'zod';
import type { MediaRef } from '../../../sdk/index.js';
import type { Abortable } from '../concurrency/abortable.js';
import type { Backend } from '../store/backend.js';
import { claimBatch } from '../store/claim-batch.js';
import { type FileLabel, nameIn, shortened } from '../store/labels.js';
import type { SessionRecord } from '../store/session-directory.js';

/** How a generation made a batch of files. */
interface GenerationFacts {
  /** The attempts whose pins hold the files. */
  attemptIds?: readonly string[];
  /** The request, or its checked inputs. */
  input: unknown;
  slot?: string;
  model?: string;
  /** Of the whole batch. */
  cost?: number;
}

const lineSchema = z.object({ text: z.string().optional(), voice: z.string().optional() });
const wordsSchema = lineSchema.extend({
  prompt: z.string().optional(),
  script: z.array(lineSchema).optional(),
});

/** What a request says, and in which voices. */
function wordsOf(input: unknown): { said: string; voices: string[] } {
  const { prompt, script, ...line } = wordsSchema.safeParse(input).data ?? {};
  const lines = script ?? [line];
  const voices = new Set([line, ...lines].flatMap(({ voice }) => voice ?? []));
  return { said: prompt ?? lines.map(({ text }) => text).join(' '), voices: [...voices] };
}

/**
 * Labels each file with its asset's name, its file name, or else the words that it was made from.
 * `partIds` are the pieces that the files were joined from, whose cost is counted in theirs.
 */
export function labelFiles(
  files: readonly MediaRef[],
  origin?: GenerationFacts,
  partIds: readonly string[] = [],
): FileLabel[] {
  const { input, slot, model, cost } = origin ?? {};
  const { said, voices } = wordsOf(input);
  const labels = files.map(({ id, meta }) => ({
    mediaId: id,
    label: (typeof meta?.asset === 'string' && meta.asset) || nameIn(meta) || said,
    words:
      [typeof meta?.speaker === 'string' ? meta.speaker : '', ...voices, said].join(' ').trim() || undefined,
    ...{ slot, model, cost: cost === undefined ? undefined : cost / files.length },
  }));
  const whole = labels[0]?.label;
  if (!whole) return labels;
  // Shortened once, or each of a book's parts would hold a copy of the book.
  const label = shortened(`Part of: ${whole}`);
  return [...labels, ...partIds.map((mediaId) => ({ mediaId, label, slot, model }))];
}

/** One incarnation of a session. Both methods throw `CONFLICT` once it is deleted or rebuilt. */
export interface LiveSession {
  readonly id: string;
  readonly incarnation: number;
  /** As it was last read. */
  readonly record: SessionRecord;
  current(): Promise<SessionRecord>;
  /** Runs `work` under the session's lock, so that no deletion can come between the check and the work. */
  whileCurrent<T>(work: (record: SessionRecord) => Promise<T>): Promise<T>;
}

/** A plugin at work in a session. */
export interface Caller {
  session: LiveSession;
  pluginId: string;
  /** Runs one call of the context: it can be aborted, `close` waits for it, and its errors are coded. */
  perform<T>(signal: AbortSignal | undefined, work: (guard: Abortable) => Promise<T>): Promise<T>;
}

/**
 * Records a whole batch for the caller, or none of it. `listed` are what `ctx.media.list` will show,
 * with their metadata; `unlisted` are only kept. A generation gives its `origin`, for the files' labels.
 * Resolves to whether the pins of its attempts were released too.
 */
export function claim(
  backend: Backend,
  { session, pluginId }: Caller,
  guard: Abortable,
  listed: readonly MediaRef[],
  unlisted: readonly string[] = [],
  origin?: GenerationFacts,
): Promise<boolean> {
  const holder = { sessionId: session.id, pluginId };
  const labels = backend.labels.enabled ? labelFiles(listed, origin, unlisted) : [];
  return session.whileCurrent(async () => {
    guard.commit();
    return claimBatch(backend, { holder, listed, unlisted, labels, attemptIds: origin?.attemptIds ?? [] });
  });
}

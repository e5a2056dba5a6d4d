import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import type { MediaKind, TranscriptSegment, Usage } from '../../../sdk/index.js';
import { plainJson } from '../../validation/plain-json.js';

const TASK_LIMITS = { maxLength: 64 * 1024, maxDepth: 32 };

export type Output = { bytes: Uint8Array; mime?: string } | { url: string; mime?: string };

/** A wire's result, in one shape for every kind. */
export interface Finished {
  outputs: Output[];
  transcript?: { text: string; segments?: TranscriptSegment[] };
  usage?: Usage;
  warnings: string[];
}

export interface Pending {
  task: unknown;
  retryAfterMs?: number;
  percent?: number;
  warnings: string[];
}

export type Reply = Finished | Pending;

// A slip in a side field must not cost a paid result, so these fall back instead of failing.
const amount = z.number().nonnegative().optional().catch(undefined);
const mime = z.string().optional().catch(undefined);
const warnings = z.array(z.string()).catch([]);
const usage = z
  .object({
    inputTokens: amount,
    outputTokens: amount,
    images: amount,
    characters: amount,
    seconds: amount,
    cost: amount,
  })
  .optional()
  .catch(undefined);
const segments = z
  .array(z.object({ start: z.number(), end: z.number(), text: z.string(), speaker: z.string().optional() }))
  .optional()
  .catch(undefined);

const bytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array);
const link = z.object({ url: z.string().min(1), mime });

const audioSchema = z
  .object({ audio: z.union([z.object({ data: bytes, mimeType: mime }), link]), usage, warnings })
  .transform(({ audio, ...rest }) => ({
    outputs: ['data' in audio ? { bytes: audio.data, mime: audio.mimeType } : audio],
    ...rest,
  }));

const FINISHED_SCHEMAS: Record<MediaKind, z.ZodType<Finished>> = {
  image: z
    .object({ images: z.array(z.union([z.object({ bytes, mime }), link])).min(1), usage, warnings })
    .transform(({ images, ...rest }) => ({ outputs: images, ...rest })),
  speech: audioSchema,
  music: audioSchema,
  transcription: z
    .object({ text: z.string(), segments, usage, warnings })
    .transform(({ text, segments, ...rest }) => ({
      outputs: [],
      transcript: { text, ...(segments && { segments }) },
      ...rest,
    })),
};

const pendingSchema = z.object({
  task: z.unknown().refine((task) => task !== undefined),
  retryAfterMs: amount,
  percent: amount.transform((percent) => percent && Math.min(100, Math.round(percent))),
  warnings,
});

export function parseReply(kind: MediaKind, wireId: string, returned: unknown): Reply {
  const finished = FINISHED_SCHEMAS[kind].safeParse(returned);
  if (finished.success) return finished.data;
  const pending = pendingSchema.safeParse(returned).data;
  if (pending) return { ...pending, task: plainJson(pending.task, `The task of "${wireId}"`, TASK_LIMITS) };
  const field = finished.error.issues[0]?.path.join('.') || 'result';
  const remedy = "Check the slot's model, and what the wire returns";
  throw new MediaError('PROVIDER_FAILED', `The wire "${wireId}" gave no usable "${field}". ${remedy}.`);
}

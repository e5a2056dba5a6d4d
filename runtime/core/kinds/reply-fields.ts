import { z } from 'zod';
import type { WireOutcome } from './kind.js';

// A malformed optional field must not lose a paid result, so these schemas fall back to a default instead of failing.
export const amount = z.number().nonnegative().optional().catch(undefined);
export const mime = z.string().optional().catch(undefined);
export const warnings = z.array(z.string()).catch([]);
export const usage = z
  .object({
    inputTokens: amount,
    mediaInputTokens: amount,
    outputTokens: amount,
    textOutputTokens: amount,
    images: amount,
    characters: amount,
    seconds: amount,
    cost: amount,
  })
  .optional()
  .catch(undefined);

export const timedText = z.object({ start: z.number(), end: z.number(), text: z.string() });
export const bytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array);
export const link = z.object({ url: z.string().min(1), mime });

export const fileOrLink = z.union([
  z.object({ data: bytes, mimeType: mime }).transform((file) => ({ bytes: file.data, mime: file.mimeType })),
  link,
]);

export const audioReply: z.ZodType<WireOutcome> = z
  .object({ audio: fileOrLink, cues: z.array(timedText).optional().catch(undefined), usage, warnings })
  .transform(({ audio, ...rest }) => ({ outputs: [audio], ...rest }));

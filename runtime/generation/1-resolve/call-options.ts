import { z } from 'zod';
import type { Progress } from '../../../sdk/index.js';

/** Passes the rest of a request through, for the kind's schema. */
export const callOptionsSchema = z.looseObject({
  presetId: z.string().optional(),
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: z
    .custom<(progress: Progress) => void>((value) => typeof value === 'function', 'must be a function')
    .optional(),
  providerOptions: z.record(z.string(), z.unknown()).optional(),
  take: z.int().min(1).optional(),
  cacheOnly: z.boolean().optional(),
  metadata: z.unknown().optional(),
});

export type CallRequest = z.infer<typeof callOptionsSchema>;

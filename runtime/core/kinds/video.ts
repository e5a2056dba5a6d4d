import { z } from 'zod';
import type { Kind } from './kind.js';
import * as reply from './reply-fields.js';
import * as field from './request-fields.js';

export const video: Kind = {
  wireMethod: 'render',
  family: 'video',
  inputSchema: z.strictObject({
    prompt: field.prompt,
    image: field.file.optional(),
    durationSeconds: field.positive,
    aspectRatio: field.ratio,
    resolution: field.keyword,
    seed: field.seed,
  }),
  fileFields: { image: { family: 'image' } },
  replySchema: z
    .object({ video: reply.fileOrLink, usage: reply.usage, warnings: reply.warnings })
    .transform(({ video: output, ...rest }) => ({ outputs: [output], ...rest })),
  hashesSlotName: false,
  units: ['seconds'],
  expectedUsage: ({ durationSeconds }) => ({ seconds: durationSeconds }),
  // A clip takes minutes, and often waits as long in the provider's queue.
  timeoutMs: 30 * 60_000,
  maxResultBytes: 2 * 1024 ** 3,
};

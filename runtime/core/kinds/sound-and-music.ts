import { z } from 'zod';
import type { Kind } from './kind.js';
import { audioReply } from './reply-fields.js';
import * as field from './request-fields.js';

const sharedFields = {
  durationSeconds: field.positive,
  loop: field.option,
  format: field.format,
  seed: field.seed,
};

export const sound: Kind = {
  wireMethod: 'compose',
  family: 'audio',
  inputSchema: z.strictObject({ prompt: field.prompt, ...sharedFields }),
  fileFields: {},
  replySchema: audioReply,
  hashesSlotName: false,
  units: ['seconds'],
  expectedUsage: ({ durationSeconds }) => ({ seconds: durationSeconds }),
};

export const music: Kind = {
  ...sound,
  inputSchema: z.strictObject({
    prompt: field.prompt,
    lyrics: field.optionalText,
    instrumental: z.boolean().optional(),
    ...sharedFields,
  }),
  hashesSlotName: true,
};

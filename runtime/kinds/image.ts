import { z } from 'zod';
import type { ImageInput } from '../../sdk/index.js';
import type { Kind } from './kind.js';
import * as reply from './reply-fields.js';
import * as field from './request-fields.js';
import * as setting from './setting-fields.js';

const MAX_IMAGES = 100;
const MAX_REFERENCES = 32;

export const image: Kind = {
  callsIn: (ctx) => ctx.images,
  wireMethod: 'generate',
  family: 'image',
  inputSchema: z
    .strictObject({
      prompt: field.prompt,
      negativePrompt: field.optionalText,
      size: field.size,
      quality: field.keyword,
      n: z.int().min(1).max(MAX_IMAGES).default(1),
      background: field.keyword,
      seed: field.seed,
      references: z
        .array(field.file)
        .max(MAX_REFERENCES)
        .transform((files) => (files.length > 0 ? files : undefined))
        .optional(),
      mask: field.file.optional(),
    })
    .refine(({ mask, references }) => !mask || references, 'a mask needs a picture in "references"'),
  fileFields: { references: { family: 'image', list: true }, mask: { family: 'image' } },
  slotDefaults: {
    negativePrompt: setting.text,
    size: setting.text,
    quality: setting.text,
    n: setting.count,
    background: setting.text,
    seed: setting.seed,
  } satisfies setting.DefaultsFor<ImageInput>,
  replySchema: z
    .object({
      images: z.array(z.union([z.object({ bytes: reply.bytes, mime: reply.mime }), reply.link])).min(1),
      usage: reply.usage,
      warnings: reply.warnings,
    })
    .transform(({ images, ...rest }) => ({ outputs: images, ...rest })),
  hashesSlotName: false,
  units: ['images', 'seconds'],
  expectedUsage: ({ n }) => ({ images: n }),
};

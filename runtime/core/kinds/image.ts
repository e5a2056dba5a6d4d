import { z } from 'zod';
import { hasTransparency } from '../formats/inspect-image.js';
import type { Kind, Splitting } from './kind.js';
import * as reply from './reply-fields.js';
import * as field from './request-fields.js';

const MAX_IMAGES = 100;
const MAX_REFERENCES = 32;

/** Models round each side to a multiple of 16 or 64, which changes a shape by less than this. */
const SHAPE_TOLERANCE = 0.1;

const splitting: Splitting = {
  split({ input: { n = 1 }, limits: { maxBatch } }) {
    if (!maxBatch || n <= maxBatch) return undefined;
    const parts = Array.from({ length: Math.ceil(n / maxBatch) }, (_, index) => {
      const offset = index * maxBatch;
      const count = Math.min(maxBatch, n - offset);
      return { input: { n: count }, position: { index, offset }, weight: count };
    });
    return { parts };
  },
  async join(parts) {
    const assets = [];
    for await (const part of parts) assets.push(...part.assets);
    return { assets };
  },
};

const review: Kind['review'] = async ({ size, background }, { measures: { width, height }, read }) => {
  const warnings: string[] = [];
  const [, across, down] = /^(\d+):(\d+)$/.exec(String(size)) ?? [];
  const stretch = width && height ? (width / height) * (Number(down) / Number(across)) : 1;
  if (Math.abs(Math.log(stretch)) > SHAPE_TOLERANCE) {
    warnings.push(`"size" was ${size}, but the provider made a picture of ${width}x${height}.`);
  }
  if (background === 'transparent' && hasTransparency(await read()) === false) {
    warnings.push('"background" was "transparent", but the provider made an opaque picture.');
  }
  return warnings;
};

export const image: Kind = {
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
  splitting,
  review,
};

import { z } from 'zod';
import { base64Bytes, type ImageWire, ignoredInputs, readJson, type Usage } from '../../sdk/index.js';
import { findModel } from '../models.js';
import { multipart, openaiFailure, openaiRoute, openaiUsage, pictureAt, upload, wireImage } from './api.js';

const picture = z.union([
  z.object({ b64_json: base64Bytes }).transform((item) => item.b64_json),
  z.object({ url: pictureAt }).transform((item) => item.url),
]);

const replySchema = z.object({
  // One malformed entry must not lose the other pictures.
  data: z
    .array(picture.nullable().catch(null))
    .transform((pictures) => pictures.filter((item) => item !== null))
    .refine((pictures) => pictures.length > 0),
  output_format: z.string().catch('png'),
  usage: openaiUsage,
  // The model that writes an SVG is counted apart from the one that draws.
  svg_usage: openaiUsage,
});

function withSvgTokens(usage: Usage | undefined, svg: Usage | undefined): Usage | undefined {
  if (!svg) return usage;
  const sum = (unit: keyof Usage): number => (usage?.[unit] ?? 0) + (svg[unit] ?? 0);
  return { ...usage, inputTokens: sum('inputTokens'), outputTokens: sum('outputTokens') };
}

/** `openai-images`: OpenAI's image generations and edits, and the servers that imitate them. */
export const openaiImages: ImageWire = {
  id: 'openai-images',
  supports: ['references', 'mask'],
  limits: (model) => ({ maxBatch: 10, ...findModel('openai', model)?.limits }),
  readFailure: openaiFailure,

  async generate(config, params, context) {
    const { model, prompt, n, size, quality, background, references = [], mask } = params;
    const isEdit = references.length > 0;
    const route = openaiRoute(config, params, context, isEdit ? '/images/edits' : '/images/generations');
    // No `response_format`: newer models refuse it, and a model's name does not tell its family.
    const fields = route.body({ model, prompt, n, size, quality, background });
    const files = references.map(upload);
    const body = isEdit
      ? multipart({ ...fields, image: files.length > 1 ? files : files[0], mask: mask && upload(mask) })
      : fields;

    const reply = await readJson(await route.post(body), replySchema);
    const images = reply.data.map((item) => wireImage(item, `image/${reply.output_format}`));
    return {
      images,
      usage: { ...withSvgTokens(reply.usage, reply.svg_usage), images: images.length },
      warnings: ignoredInputs(params, ['negativePrompt']),
    };
  },
};

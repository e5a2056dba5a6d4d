import type { Context, Hono } from 'hono';
import { z } from 'zod';
import { base64Of } from '../../../../sdk/base64.js';
import { isMediaError } from '../../../../sdk/errors.js';
import type { MediaRef } from '../../../../sdk/index.js';
import { extensionOf } from '../../../core/formats/mime.js';
import type { Generated } from '../../../core/generation/index.js';
import { mediaIdSchema } from '../../../core/validation/identifiers.js';
import { eventStream } from '../event-stream.js';
import { streamedBody } from '../file-reply.js';
import type { RouteContext } from '../route-context.js';
import { describeResult, type Exchange, type OpenExchange, tokensOf } from './exchange.js';
import { commonFields, FieldRefusal, flag, listOf, number, openaiOnly, unused, upload } from './fields.js';

/** OpenAI's default is no choice at all, and so leaves it to the slot. */
const choice = z
  .string()
  .transform((value) => (value === 'auto' ? undefined : value))
  .optional();

const generationSchema = z.strictObject({
  ...commonFields,
  prompt: z.string(),
  n: number.optional(),
  size: choice,
  quality: choice,
  background: choice,
  moderation: choice,
  style: choice,
  response_format: z.enum(['url', 'b64_json']).optional(),
  output_format: z.enum(['png', 'jpeg', 'webp']).optional(),
  output_compression: number.pipe(z.int().min(0).max(100)).optional(),
  stream: flag.optional(),
  partial_images: number.optional(),
  user: z.string().optional(),
  safety_identifier: z.string().optional(),
});

function fromDataUrl(url: string): object {
  const [head = '', mimeType] = /^data:([^;,]*)[^,]*;base64,/i.exec(url) ?? [];
  return { data: Uint8Array.from(Buffer.from(url.slice(head.length), 'base64')), mimeType };
}

const picture = z.union(
  [
    upload,
    z.strictObject({ file_id: mediaIdSchema }).transform(({ file_id: id }) => ({ id })),
    z
      .strictObject({
        image_url: z.string().regex(/^data:[^,]{0,200};base64,/i, 'must be a data: URL in base64'),
      })
      .transform(({ image_url }) => fromDataUrl(image_url)),
  ],
  'must be a file, { "image_url": "data:…" } or { "file_id": <the id of a file of this session> }',
);

const editSchema = generationSchema
  .extend({
    image: listOf(picture).optional(),
    images: listOf(picture).optional(),
    mask: picture.optional(),
    input_fidelity: choice,
  })
  .refine(({ image, images }) => image?.length || images?.length, {
    path: ['image'],
    error: 'it is missing',
  });

type Fields = z.output<typeof editSchema>;

interface Pictures {
  result: Generated;
  refs: MediaRef[];
  warnings: string[];
}

/** The paid original is kept, so asking for another format later is free. */
async function inFormat(
  { fields, run }: Exchange<Fields>,
  ref: MediaRef,
  warnings: Set<string>,
): Promise<MediaRef> {
  const { output_format: format = 'png', output_compression: compression } = fields;
  const quality = format === 'png' || compression === undefined ? undefined : Math.max(compression, 1);
  const isVector = ref.mime === 'image/svg+xml' && !fields.output_format;
  if (isVector || (ref.mime === `image/${format}` && quality === undefined)) return ref;
  try {
    return await run.context().media.transform(ref, { format, quality });
  } catch (error) {
    if (!isMediaError(error) || error.code === 'STORE_ERROR') throw error;
    warnings.add(`The picture is ${ref.mime}, since it could not be made ${format}: ${error.message}`);
    return ref;
  }
}

async function draw(exchange: Exchange<Fields>): Promise<Pictures> {
  const { prompt, n, size, quality, background, image = [], images = [], mask, ...rest } = exchange.fields;
  const { moderation, style, input_fidelity, user, safety_identifier, partial_images, stream } = rest;
  if (background === 'transparent' && rest.output_format === 'jpeg')
    throw new FieldRefusal('output_format', 'A JPEG cannot be transparent. Ask for png or webp.');
  if (stream && rest.response_format === 'url')
    throw new FieldRefusal('response_format', 'A stream carries only "b64_json".');

  const { providerOptions, ...passed } = openaiOnly(exchange.chain, { moderation, style, input_fidelity });
  const warnings = new Set([
    ...passed.warnings,
    ...unused({ user, safety_identifier }, 'a stored result serves every user of the session'),
    ...unused({ partial_images: partial_images || undefined }, 'only finished pictures are streamed'),
  ]);
  const references = [...image, ...images];
  const result = await exchange.generate({
    prompt,
    n,
    size,
    quality,
    background,
    references,
    mask,
    providerOptions,
  });
  const refs = await Promise.all(result.refs.map((ref) => inFormat(exchange, ref, warnings)));
  return { result, refs, warnings: [...warnings] };
}

function factsOf({ mime, meta }: MediaRef): object {
  const size = meta?.width && meta.height ? `${meta.width}x${meta.height}` : undefined;
  return { output_format: extensionOf(mime).replace('jpg', 'jpeg'), size };
}

/** The pipeline does not tell a prompt's tokens from a picture's. */
function usageOf(result: Generated): object {
  return {
    ...tokensOf(result),
    input_tokens_details: { text_tokens: result.usage?.inputTokens ?? 0, image_tokens: 0 },
  };
}

export function imageRoutes(app: Hono, { features, mediaUrl }: RouteContext, open: OpenExchange): void {
  function linkTo(c: Context, { session }: Exchange<Fields>, { id }: MediaRef): string {
    const url = new URL(mediaUrl(c, id, { scope: session.id, incarnation: session.incarnation }), c.req.url);
    if (c.req.header('x-forwarded-proto')?.startsWith('https')) url.protocol = 'https';
    return url.href;
  }

  /** The text is written around each picture in turn, so that only one is in memory. */
  async function inlineReply(
    c: Context,
    head: object,
    refs: MediaRef[],
    headers: Record<string, string>,
  ): Promise<Response> {
    const outline = JSON.stringify({ data: refs.map(() => ({ b64_json: '' })), ...head });
    async function* pieces(): AsyncIterable<Uint8Array> {
      let from = 0;
      for (const ref of refs) {
        const gap = outline.indexOf('""', from) + 1;
        const base64 = base64Of(await features.files.bytes(ref));
        yield Buffer.from(outline.slice(from, gap));
        yield Buffer.from(base64, 'latin1');
        from = gap;
      }
      yield Buffer.from(outline.slice(from));
    }
    const lengths = refs.map(({ size }) => 4 * Math.ceil(size / 3));
    const length = lengths.reduce((sum, one) => sum + one, Buffer.byteLength(outline));
    const body = await streamedBody(c, length, 2 * Math.max(...lengths), async () => pieces());
    return new Response(body, {
      headers: { ...headers, 'content-type': 'application/json', 'content-length': `${length}` },
    });
  }

  async function answer(c: Context, exchange: Exchange<Fields>, event: string): Promise<Response> {
    const { fields, presence } = exchange;
    const { result, refs, warnings: own } = await draw(exchange);
    const { headers, warnings } = describeResult(result, own);
    const created = Math.floor(Date.now() / 1000);
    const usage = usageOf(result);

    if (fields.stream) {
      const { quality = 'auto', background = 'auto' } = fields;
      const head = { type: event, created_at: created, quality, background, usage };
      return eventStream(c, { ...presence, headers }, async ({ send }) => {
        for (const ref of refs)
          await send({
            event,
            data: JSON.stringify({
              ...head,
              ...factsOf(ref),
              b64_json: base64Of(await features.files.bytes(ref)),
            }),
          });
      });
    }
    const head = { created, ...factsOf(refs[0] as MediaRef), usage, warnings };
    // As at OpenAI, where only the DALL-E models give links unasked.
    const format = fields.response_format ?? (fields.model?.startsWith('dall-e') ? 'url' : 'b64_json');
    if (format === 'b64_json') return inlineReply(c, head, refs, headers);
    return c.json({ data: refs.map((ref) => ({ url: linkTo(c, exchange, ref) })), ...head }, 200, headers);
  }

  app.post('/v1/images/generations', async (c) =>
    answer(c, await open(c, 'image', generationSchema), 'image_generation.completed'),
  );
  app.post('/v1/images/edits', async (c) =>
    answer(c, await open(c, 'image', editSchema, 'with files'), 'image_edit.completed'),
  );
}

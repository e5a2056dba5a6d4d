import { PassThrough } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import type { Context, Hono } from 'hono';
import { z } from 'zod';
import { base64Of } from '../../../../sdk/base64.js';
import { isMediaError } from '../../../../sdk/errors.js';
import type { AudioRecipe, MediaRef } from '../../../../sdk/index.js';
import { canonicalMime } from '../../../core/formats/mime.js';
import { readWavHeader } from '../../../core/formats/wav.js';
import type { Generated } from '../../../core/generation/index.js';
import { eventStream } from '../event-stream.js';
import { pacedBody, streamedBody } from '../file-reply.js';
import type { RouteContext } from '../route-context.js';
import { describeResult, type Exchange, inOpenaiShape, type OpenExchange, tokensOf } from './exchange.js';
import { commonFields, number } from './fields.js';

/** Each format's types, and the recipe that makes it of another. */
const FORMATS = {
  mp3: { types: ['audio/mpeg'], recipe: { format: 'mp3' } },
  opus: { types: ['audio/opus', 'audio/ogg'], recipe: { format: 'opus' } },
  aac: { types: ['audio/aac', 'audio/mp4'], recipe: { format: 'm4a' } },
  flac: { types: ['audio/flac'], recipe: { format: 'flac' } },
  wav: { types: ['audio/wav'], recipe: { format: 'wav' } },
  pcm: { types: ['audio/wav'], recipe: { format: 'wav', sampleRate: 24_000, channels: 1 } },
} satisfies Record<string, { types: string[]; recipe: AudioRecipe }>;

type Format = keyof typeof FORMATS;

/** A clip that is whole this soon after its first sound is sent whole, with its cost or a proper error. */
const LIVE_AFTER_MS = 250;

const speechSchema = z.strictObject({
  ...commonFields,
  input: z.string(),
  voice: z.union([z.string(), z.object({ id: z.string() }).transform(({ id }) => id)]).optional(),
  instructions: z.string().optional(),
  speed: number.optional(),
  response_format: z.enum(Object.keys(FORMATS) as Format[]).default('mp3'),
  stream_format: z.enum(['audio', 'sse']).optional(),
});

type Fields = z.output<typeof speechSchema>;

interface Sound {
  mime: string;
  bytes: Uint8Array;
}

/** A clip, or its start, as that format is sent. Nothing where it would have to be converted. */
function asFormat(format: Format, { mime, bytes }: Sound): Sound | undefined {
  if (!FORMATS[format].types.includes(canonicalMime(mime))) return undefined;
  if (format !== 'pcm') return { mime, bytes };
  // Bare samples carry no description, so they must be exactly OpenAI's.
  const header = readWavHeader(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  if (header?.format.rate !== 24_000 || header.format.channels !== 1 || header.format.bits !== 16)
    return undefined;
  return {
    mime: 'audio/pcm',
    bytes: bytes.subarray(header.start, header.start + (header.statedBytes || Infinity)),
  };
}

/** Begins the call, and gives the audio as it comes if it is in the right format and still coming after a moment. */
async function begin({ fields, generate }: Exchange<Fields>): Promise<{
  generating: Promise<Generated>;
  live?: { mime: string; audio: AsyncIterable<Uint8Array> };
}> {
  const { input: text, voice, instructions, speed, response_format: format } = fields;
  const audio = new PassThrough().on('error', () => {});
  let isRelayed: boolean | undefined;
  let onStart = (_mime: string): void => {};
  const started = new Promise<string>((resolve) => {
    onStart = resolve;
  });

  const generating = generate({ text, voice, instructions, speed, format }, (chunk) => {
    if (isRelayed !== undefined) return void (isRelayed && audio.write(chunk.bytes));
    const first = asFormat(format, chunk);
    isRelayed = first !== undefined;
    if (!first) return;
    audio.write(first.bytes);
    onStart(first.mime);
  });
  generating.then(
    () => audio.end(),
    (error) => audio.destroy(error),
  );
  const going = started.then((mime) => setTimeout(fields.stream_format ? 0 : LIVE_AFTER_MS, { mime, audio }));
  return { generating, live: await Promise.race([generating.then(() => undefined), going]) };
}

export function speechRoute(app: Hono, context: RouteContext, open: OpenExchange): void {
  const read = async (ref: MediaRef): Promise<Sound> => ({
    mime: ref.mime,
    bytes: await context.features.files.bytes(ref),
  });

  /** Converted for nothing where the provider has no such format. */
  async function storedClip(
    { fields, run }: Exchange<Fields>,
    ref: MediaRef,
  ): Promise<Sound & { warning?: string }> {
    const format = fields.response_format;
    const stored = await read(ref);
    const ready = asFormat(format, stored);
    if (ready) return ready;
    try {
      const converted = await read(await run.context().media.transform(ref, FORMATS[format].recipe));
      const warning = `The provider's ${ref.mime} was converted to ${converted.mime}.`;
      return { ...(asFormat(format, converted) ?? converted), warning };
    } catch (error) {
      if (!isMediaError(error) || error.code === 'STORE_ERROR') throw error;
      return {
        ...stored,
        warning: `The audio is ${ref.mime}, not ${format}. The server needs ffmpeg to convert it.`,
      };
    }
  }

  function asEvents(
    c: Context,
    { presence }: Exchange<Fields>,
    headers: Record<string, string>,
    audio: AsyncIterable<Uint8Array> | Uint8Array[],
    generating: Promise<Generated>,
  ): Response {
    return eventStream(c, { ...presence, headers }, async ({ send }) => {
      const tell = (event: object): Promise<void> => send({ data: JSON.stringify(event) });
      try {
        for await (const bytes of audio) await tell({ type: 'speech.audio.delta', audio: base64Of(bytes) });
        await tell({ type: 'speech.audio.done', usage: tokensOf(await generating) });
      } catch (error) {
        await tell(inOpenaiShape(error, context.describeFailure(error)).body);
      }
    });
  }

  app.post('/v1/audio/speech', async (c) => {
    const exchange = await open(c, 'speech', speechSchema);
    const wantsEvents = exchange.fields.stream_format === 'sse';
    const { generating, live } = await begin(exchange);
    if (live) {
      const { headers } = describeResult(undefined, []);
      if (wantsEvents) return asEvents(c, exchange, headers, live.audio, generating);
      const body = await pacedBody(c, live.audio[Symbol.asyncIterator]());
      return new Response(body, {
        headers: { ...headers, 'content-type': live.mime, 'x-accel-buffering': 'no' },
      });
    }

    const result = await generating;
    const { mime, bytes, warning } = await storedClip(exchange, result.refs[0] as MediaRef);
    const { headers } = describeResult(result, warning ? [warning] : []);
    if (wantsEvents) return asEvents(c, exchange, headers, [bytes], generating);
    const body = await streamedBody(c, bytes.length, bytes.length, async () => bytes);
    return new Response(body, {
      headers: { ...headers, 'content-type': mime, 'content-length': `${bytes.length}` },
    });
  });
}

import { z } from 'zod';
import {
  base64Bytes,
  type FailureMeaning,
  type FailureReason,
  type MediaBytes,
  type Metadata,
  providerApi,
  requestBody,
  type Usage,
  type WireConfig,
  type WireContext,
  type WireImage,
  type WireParams,
} from '../../sdk/index.js';
import { isPlainObject, wireSettings } from '../../sdk/provider-api.js';
import { replyFailure } from '../../sdk/reply-failure.js';
import type { FailedReply } from '../shared/failures.js';
import { inlinePicture } from '../shared/pictures.js';
import { openai } from './models.js';

const settingsSchema = z.object({
  apiVersion: z.string().min(1).optional(),
  apiKeyHeader: z
    .string()
    .regex(/^[\w-]+$/, 'expected a header name')
    .optional(),
  path: z.string().startsWith('/').optional(),
});
type Settings = z.infer<typeof settingsSchema>;

/** One route of an OpenAI-style server, as the slot's settings place it. */
interface OpenaiRoute {
  url: URL;
  /** The headers that carry the key. */
  auth(apiKey: string): Record<string, string>;
  post(body: object): Promise<Response>;
  /** {@link requestBody}, without the settings of the wire. */
  body(fields?: Metadata): Metadata;
}

function routePath(base: string, route: string, model: string, settings: Settings): string {
  if (settings.path) return base + settings.path;
  if (/\/(v\d+[a-z\d]*|deployments)(\/|$)/i.test(base)) return base + route;
  if (!settings.apiVersion) return `${base}/v1${route}`;
  return `${base.replace(/\/openai$/, '')}/openai/deployments/${encodeURIComponent(model)}${route}`;
}

export function openaiRoute(
  config: WireConfig,
  params: WireParams,
  context: WireContext,
  route: string,
): OpenaiRoute {
  const [settings, rest] = wireSettings(params, settingsSchema);
  const url = new URL(config.baseUrl ?? openai.baseUrl);
  url.pathname = routePath(url.pathname.replace(/\/$/, ''), route, params.model, settings);
  if (settings.apiVersion) url.searchParams.set('api-version', settings.apiVersion);
  const header = settings.apiKeyHeader?.toLowerCase() ?? (settings.apiVersion ? 'api-key' : 'authorization');
  const auth: OpenaiRoute['auth'] = (key) => ({
    [header]: header === 'authorization' ? `Bearer ${key}` : key,
  });
  return {
    url,
    auth,
    post: (body) => providerApi(config, context, { auth }).post(url.href, body),
    body: (fields) => requestBody(rest, fields),
  };
}

/** Azure charges for whatever it has processed, and its content filter and input limit come after that. */
function isBilledByAzure({ headers, body }: FailedReply, reason: FailureReason): boolean {
  const isAzure =
    headers.has('apim-request-id') || /"(contentFilter|ResponsibleAIPolicyViolation)"/.test(body);
  return isAzure && (reason === 'moderation' || body.includes('"context_length_exceeded"'));
}

/** The `readFailure` of the OpenAI wires. The common rules know their other errors. */
export function openaiFailure(reply: FailedReply): FailureMeaning | undefined {
  const { status, headers, body } = reply;
  const { reason } = replyFailure(status, headers, body);
  if (reason && isBilledByAzure(reply, reason)) return { reason, billed: true };
  const isOverloaded = status === 503 && /overloaded|slow[_ ]down/i.test(body);
  if (!isOverloaded && reason !== 'busy') return undefined;
  return { reason: 'busy', retryAfterMs: Number(headers.get('retry-after-ms')) || undefined };
}

/** Spells lists as `name[]` and tables as `name[key]`, like OpenAI's own client. */
export function multipart(fields: Metadata): FormData {
  const form = new FormData();
  function append(name: string, value: unknown): void {
    if (Array.isArray(value)) for (const item of value) append(`${name}[]`, item);
    else if (isPlainObject(value))
      for (const key of Object.keys(value)) append(`${name}[${key}]`, value[key]);
    else if (value !== undefined && value !== null) form.append(name, value);
  }
  for (const [name, value] of Object.entries(fields)) append(name, value);
  return form;
}

export function upload({ data, mimeType, fileName }: MediaBytes): File {
  return new File([data], fileName ?? `file.${mimeType.split('/')[1]}`, { type: mimeType });
}

/** A picture's address gives its bytes if it is a data URL, and else the link. */
export const pictureAt = z.union([z.string().startsWith('data:').pipe(base64Bytes), z.string().min(1)]);

export function wireImage(picture: string | Uint8Array, mime?: string): WireImage {
  return typeof picture === 'string' ? { kind: 'url', url: picture } : inlinePicture(picture, mime);
}

/** OpenAI's own models take a custom voice as `{ id }`. On another server, such a name is only a name. */
export function voiceField(model: string, voice: string | undefined): string | { id: string } | undefined {
  return voice?.startsWith('voice_') && /^gpt-/i.test(model) ? { id: voice } : voice;
}

export const count = z.number().nonnegative().optional();
const byType = z
  .object({ text_tokens: count, image_tokens: count, audio_tokens: count })
  .optional()
  .catch(undefined);

function mediaTokens(details: z.infer<typeof byType>): number | undefined {
  return details && (details.image_tokens ?? 0) + (details.audio_tokens ?? 0);
}

/** Leaves out what the provider did not report. */
export function reported(usage: Usage): Usage {
  return Object.fromEntries(Object.entries(usage).filter(([, value]) => value !== undefined));
}

/** Lenient, because an odd `usage` is no reason to lose a result that was paid for. `cost` is OpenRouter's. */
export const openaiUsage: z.ZodType<Usage | undefined> = z
  .object({
    input_tokens: count,
    output_tokens: count,
    seconds: count,
    cost: count.catch(undefined),
    // Pictures have the first spelling, and speech and transcripts the second.
    input_tokens_details: byType,
    output_tokens_details: byType,
    input_token_details: byType,
    output_token_details: byType,
  })
  .transform((usage) =>
    reported({
      inputTokens: usage.input_tokens,
      mediaInputTokens: mediaTokens(usage.input_tokens_details ?? usage.input_token_details),
      outputTokens: usage.output_tokens,
      textOutputTokens: (usage.output_tokens_details ?? usage.output_token_details)?.text_tokens,
      seconds: usage.seconds,
      cost: usage.cost,
    }),
  )
  .optional()
  .catch(undefined);

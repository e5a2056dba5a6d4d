import {
  type FailureMeaning,
  type FailureReason,
  ignoredInputs,
  MediaError,
  type Metadata,
  requestBody,
  type WireParams,
  z,
} from '../../sdk/index.js';
import { apiAt, withVersion } from '../shared/api.js';
import { type FailedReply, jsonAs } from '../shared/failures.js';
import { elevenlabs } from './models.js';

/** ElevenLabs reads these from the query, and passes over them in a body. */
const QUERY_FIELDS = ['enable_logging', 'optimize_streaming_latency', 'output_format'];

export const elevenlabsApi = apiAt(
  (baseUrl = elevenlabs.baseUrl) => withVersion(baseUrl, 'v1'),
  (apiKey) => ({ 'xi-api-key': apiKey }),
);

/** Builds a request as `requestBody` does. `query` is empty or starts with `?`. */
export function elevenlabsRequest(params: WireParams, fields: Metadata): { query: string; body: Metadata } {
  const body = requestBody(params, fields);
  const query = new URLSearchParams();
  for (const name of QUERY_FIELDS) {
    if (body[name] !== undefined) query.set(name, String(body[name]));
    delete body[name];
  }
  return { query: query.size > 0 ? `?${query}` : '', body };
}

/** The best of each codec that every plan includes. */
const USUAL_FORMATS = { mp3: 'mp3_44100_128', opus: 'opus_48000_128', wav: 'wav_24000', pcm: 'pcm_24000' };
type Codec = keyof typeof USUAL_FORMATS;

/** Nothing in these replies tells a player how to read them. */
const HEADERLESS_CODECS = ['pcm', 'ulaw', 'alaw'];

/**
 * Chooses the `output_format` for a wire that offers these codecs. A rate may be spelled out in the call's `format`,
 * or in the slot's `output_format`.
 */
export function outputFormat(
  params: WireParams & { format?: string },
  codecs: Codec[],
): { name: string | undefined; warnings: string[] } {
  const offered = (format?: string): Codec | undefined =>
    codecs.find((codec) => codec === format?.split('_')[0]);
  const configured = requestBody(params).output_format?.toString();
  const codec = offered(params.format);
  if (codec) {
    const usual = configured?.startsWith(`${codec}_`) ? configured : USUAL_FORMATS[codec];
    return { name: params.format === codec ? usual : params.format, warnings: [] };
  }
  if (!offered(configured) && HEADERLESS_CODECS.includes(configured?.split('_')[0] ?? '')) {
    const problem = `output_format "${configured}" has no container, so it would not play.`;
    throw new MediaError('CONFIG_ERROR', `${problem} Use one of ${codecs.join(', ')}.`);
  }
  return { name: configured, warnings: ignoredInputs(params, ['format']) };
}

/** ElevenLabs sends these with 400, 401, 403 or 404, so the status would mislead. */
const REASON_BY_CODE: ReadonlyMap<string, FailureReason> = new Map([
  ['invalid_api_key', 'auth'],
  ['quota_exceeded', 'credit'],
  ['content_against_policy', 'moderation'],
  ['bad_prompt', 'moderation'],
  ['max_character_limit_exceeded', 'input'],
  ['voice_not_found', 'input'],
  ['invalid_uid', 'input'],
]);

/** Older replies name the error in `status`, and newer ones in `code`. */
const failure = z.object({ detail: z.object({ status: z.string(), code: z.string() }).partial() });

export function readElevenlabsFailure({ status, body }: FailedReply): FailureMeaning | undefined {
  const detail = jsonAs(body, failure)?.detail;
  if (!detail || status >= 500) return undefined;
  const reason = REASON_BY_CODE.get(detail.status ?? '') ?? REASON_BY_CODE.get(detail.code ?? '');
  return reason && { reason };
}

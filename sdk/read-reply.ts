import type { z } from 'zod';
import { isMediaError, MediaError, messageOf } from './errors.js';
import { outletsFor } from './overflow.js';
import { providerMessage, replyFailure } from './reply-failure.js';
import { parseSplitJson, splitJson } from './split-json.js';

/** Enough of a body to hold the provider's error message. */
const EXCERPT_LENGTH = 64 * 1024;

async function readToEnd<T>(reading: Promise<T>): Promise<T> {
  try {
    return await reading;
  } catch (error) {
    if (isMediaError(error)) throw error;
    const message = `The provider's reply broke off (${messageOf(error)}). It may have billed the work.`;
    throw new MediaError('OUTCOME_UNKNOWN', message, { transient: true });
  }
}

function unexpectedReply(response: Response, expected: string, body: string): MediaError {
  const said = providerMessage(body.slice(0, EXCERPT_LENGTH));
  const message = `The provider answered without ${expected}: ${said}. Check the slot's baseUrl, model and wire.`;
  return new MediaError('PROVIDER_FAILED', message, { status: response.status, transient: true });
}

/** Throws the right {@link MediaError}, with the provider's own words, unless the status is 2xx. */
export async function ensureOk(response: Response): Promise<Response> {
  if (response.ok) return response;
  const body = await response.text().catch(() => '');
  throw replyFailure(response.status, response.headers, body.slice(0, EXCERPT_LENGTH));
}

/** Reads a successful JSON reply of the given shape. Anything else becomes a {@link MediaError}. */
export async function readJson<T>(response: Response, schema: z.ZodType<T>): Promise<T> {
  await ensureOk(response);
  const declaredLength = Number(response.headers.get('content-length')) || 0;
  const json = await readToEnd(splitJson(response.body ?? [], declaredLength, outletsFor(response)));
  let parsed: z.ZodSafeParseResult<T>;
  try {
    parsed = parseSplitJson(json, schema);
  } catch (error) {
    throw error instanceof SyntaxError ? unexpectedReply(response, 'JSON', json.outline) : error;
  }
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join('.') || 'result';
  throw unexpectedReply(response, `a usable "${field}"`, json.outline);
}

/** Opens a successful reply whose body is audio. Anything else becomes a {@link MediaError}. */
export async function streamAudio(
  response: Response,
): Promise<{ mimeType: string; audio: AsyncIterable<Uint8Array> }> {
  await ensureOk(response);
  const mimeType = response.headers.get('content-type') ?? 'application/octet-stream';
  if (response.body === null || /json|^text\//i.test(mimeType)) {
    throw unexpectedReply(response, 'audio', await readToEnd(response.text()));
  }
  return { mimeType, audio: response.body };
}

/** Like {@link streamAudio}, but reads the body whole. */
export async function readAudio(response: Response): Promise<{ data: Uint8Array; mimeType: string }> {
  const { mimeType } = await streamAudio(response);
  return { data: new Uint8Array(await readToEnd(response.arrayBuffer())), mimeType };
}

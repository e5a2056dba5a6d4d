import { z } from 'zod';
import { isMediaError, MediaError, messageOf } from './errors.js';
import { parseLargeJson } from './large-json.js';
import { providerMessage, replyFailure } from './reply-failure.js';

/** Enough of a body to find the provider's sentence in. */
const EXCERPT_LENGTH = 64 * 1024;

/** A zod schema for a base64 field of a reply that {@link readJson} reads. It gives the bytes. */
export const base64Bytes: z.ZodType<Uint8Array, string> = z
  .string()
  .min(1)
  .transform((text) => Buffer.from(text.replace(/^data:[^,]*,/, ''), 'base64'));

/** Copies the body once, where `arrayBuffer` does so twice. */
async function wholeBody(response: Response): Promise<Buffer> {
  try {
    const chunks: Uint8Array[] = [];
    for await (const chunk of response.body ?? []) chunks.push(chunk);
    return Buffer.concat(chunks);
  } catch (error) {
    if (isMediaError(error)) throw error;
    const message = `The provider's reply broke off (${messageOf(error)}). It may have billed the work.`;
    throw new MediaError('OUTCOME_UNKNOWN', message, { transient: true });
  }
}

function nonsense(response: Response, expected: string, body: Buffer): MediaError {
  const said = providerMessage(new TextDecoder().decode(body.subarray(0, EXCERPT_LENGTH)));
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
  const body = await wholeBody(response);
  let json: unknown;
  try {
    json = parseLargeJson(body);
  } catch {
    throw nonsense(response, 'JSON', body);
  }
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  throw nonsense(response, `a usable "${parsed.error.issues[0]?.path.join('.') || 'result'}"`, body);
}

/** Opens a successful reply whose body is audio. Anything else becomes a {@link MediaError}. */
export async function streamAudio(
  response: Response,
): Promise<{ mimeType: string; audio: AsyncIterable<Uint8Array> }> {
  await ensureOk(response);
  const mimeType = response.headers.get('content-type') ?? 'application/octet-stream';
  if (response.body === null || /json|^text\//i.test(mimeType)) {
    throw nonsense(response, 'audio', await wholeBody(response));
  }
  return { mimeType, audio: response.body };
}

/** Like {@link streamAudio}, but reads the body whole. */
export async function readAudio(response: Response): Promise<{ data: Uint8Array; mimeType: string }> {
  const { mimeType } = await streamAudio(response);
  return { data: new Uint8Array(await wholeBody(response)), mimeType };
}

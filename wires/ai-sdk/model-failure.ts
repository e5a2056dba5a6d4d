import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import { amended, messageOf } from '../../sdk/errors.js';
import { isMediaError, MediaError, type MediaErrorCode, z } from '../../sdk/index.js';
import { isPlainObject } from '../../sdk/provider-api.js';
import { redactSecrets } from '../../sdk/redact-secrets.js';
import { providerMessage, reasonInWords, refusal, replyFailure } from '../../sdk/reply-failure.js';
import { dashscopeFailure } from '../dashscope/api.js';
import { fal } from '../fal/queue.js';
import { readGeminiFailure } from '../google/api.js';
import { openaiFailure } from '../openai/api.js';

/** One request that a model sent. It has no status until it is answered. */
export interface SeenRequest {
  method: string;
  status?: number;
  /** The credentials that it carried. */
  keys: string[];
}

/** What Node's `fetch` publishes. Only the second channel has a `response`. */
interface FetchMessage {
  /** `headers` holds names and values in turn. In undici 5 it is the text that is sent. */
  request: { method: string; path: string; headers: unknown[] | string };
  response: { statusCode: number };
}

const watching = new AsyncLocalStorage<SeenRequest[]>();
const records = new WeakMap<object, SeenRequest>();
let isSubscribed = false;

const KEY_NAME = /auth|key|token|secret/i;

function keysOf({ path, headers }: FetchMessage['request']): string[] {
  const list = typeof headers === 'string' ? headers.split(/\r\n|(?<=^[\w-]+): /m) : headers.map(String);
  const query = [...new URLSearchParams(path.split('?')[1])].flat();
  return [...query, ...list].filter((_, at, all) => at % 2 === 1 && KEY_NAME.test(all[at - 1] ?? ''));
}

function subscribeOnce(): void {
  if (isSubscribed) return;
  isSubscribed = true;
  subscribe('undici:request:create', (message) => {
    const seen = watching.getStore();
    if (!seen) return;
    const { request } = message as FetchMessage;
    const record = { method: request.method, keys: keysOf(request) };
    records.set(request, record);
    seen.push(record);
  });
  // A reply arrives in the context of its connection, which an earlier call may have opened.
  subscribe('undici:request:headers', (message) => {
    const { request, response } = message as FetchMessage;
    const record = records.get(request);
    if (record) record.status = response.statusCode;
  });
}

/**
 * Runs `work` with a list of the requests that it has sent through Node's `fetch`: a model owns its `fetch`, and its
 * errors do not say what it had sent before. The runtime knows only the slot's key, so the model's own key is taken out
 * of the error or the warnings here.
 */
export async function watchRequests<Result extends { warnings?: string[] }>(
  signal: AbortSignal,
  work: (seen: readonly SeenRequest[]) => Promise<Result>,
): Promise<Result> {
  // Given a form and a signal that has fired, Node 24's `fetch` crashes the process.
  signal.throwIfAborted();
  subscribeOnce();
  const seen: SeenRequest[] = [];
  const keys = (): string[] => seen.flatMap((request) => request.keys);
  try {
    const result = await watching.run(seen, () => work(seen));
    if (result.warnings) result.warnings = result.warnings.map((warning) => redactSecrets(warning, keys()));
    return result;
  } catch (error) {
    signal.throwIfAborted();
    throw isMediaError(error) ? amended(error, { message: redactSecrets(error.message, keys()) }) : error;
  }
}

/** Errors that the AI SDK throws while it builds a request. */
const UNSENT = new Map<string, MediaErrorCode>([
  ['AI_LoadAPIKeyError', 'CONFIG_ERROR'],
  ['AI_LoadSettingError', 'CONFIG_ERROR'],
  ['AI_InvalidArgumentError', 'INVALID_REQUEST'],
  ['AI_UnsupportedFunctionalityError', 'INVALID_REQUEST'],
]);
const NEVER_CONNECTED: unknown[] = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];
const DOUBT = 'The provider may have done the work and billed it.';

/** By the name of a provider's package. */
const FAILURE_READERS = new Map([
  ['alibaba', dashscopeFailure],
  ['azure', openaiFailure],
  ['fal', fal.readFailure],
  ['google', readGeminiFailure],
  ['openai', openaiFailure],
]);

export const callError = z
  .object({
    statusCode: z.number(),
    responseHeaders: z.record(z.string(), z.string()),
    responseBody: z.string(),
    requestBodyValues: z.unknown(),
    cause: z.object({ code: z.unknown() }).partial().catch({}),
  })
  .partial()
  .catch({});

/** What a model's error means, taken alone. The original is not kept as `cause`: it holds the request's body. */
export function readModelError(error: unknown, provider: string): MediaError {
  if (isMediaError(error)) return error;
  if (error instanceof Error && isMediaError(error.cause)) return error.cause;
  const message = messageOf(error);
  const code = error instanceof Error && UNSENT.get(error.name);
  if (code) return new MediaError(code, `The AI SDK model refused the call: ${message}`);

  const { statusCode: status, responseHeaders, responseBody, cause } = callError.parse(error);
  if (status !== undefined && status >= 300) {
    const body = responseBody || message;
    const headers = new Headers(responseHeaders);
    return replyFailure(status, headers, body, FAILURE_READERS.get(provider)?.({ status, headers, body }));
  }
  if (responseBody !== undefined) {
    const said = `The provider answered without a result: ${providerMessage(responseBody)}.`;
    return new MediaError('PROVIDER_FAILED', said, { status, transient: true, billed: 'maybe' });
  }
  const said = providerMessage(message);
  if (NEVER_CONNECTED.includes(cause?.code)) return refusal('unreachable', said);
  if (reasonInWords(said) === 'moderation') return amended(refusal('moderation', said), { billed: 'maybe' });
  return new MediaError('OUTCOME_UNKNOWN', `The AI SDK model failed (${said}). ${DOUBT}`, {
    transient: true,
  });
}

function wasRefused({ status = 0 }: SeenRequest): boolean {
  return status >= 400 && status < 500;
}

/** Whether the model failed at the request that orders the work, or earlier, with nothing accepted before. */
function failedAtOnce(error: unknown, failure: MediaError, seen: readonly SeenRequest[]): boolean {
  const isAboutRequest = failure.status !== undefined || failure.reason === 'unreachable';
  if (!isAboutRequest) return seen.every(wasRefused);
  const last = seen.at(-1);
  if (last) return last.method === 'POST' && seen.slice(0, -1).every(wasRefused);
  // The model's `fetch` is not Node's. The AI SDK reports a poll or a download with an empty body.
  const body = callError.parse(error).requestBodyValues;
  return body !== undefined && !(isPlainObject(body) && Object.keys(body).length === 0);
}

/** The error for a call that orders work. It is free only where the model's first request was refused. */
export function submitFailure(error: unknown, provider: string, seen: readonly SeenRequest[]): MediaError {
  const failure = readModelError(error, provider);
  if (failure.billed !== 'no') return failure;
  if (failure.code === 'OUTCOME_UNKNOWN') return amended(failure, { billed: 'maybe' });
  if (failedAtOnce(error, failure, seen)) return failure;
  if (failure.reason === 'moderation') return amended(failure, { billed: 'maybe' });
  const message = `The AI SDK model failed after it had sent the request. ${DOUBT} The cause: ${failure.message}`;
  return new MediaError('OUTCOME_UNKNOWN', message, { billed: 'maybe' });
}

import { isMediaError, MediaError, messageOf } from '../../sdk/errors.js';
import { replyFailure } from '../../sdk/reply-failure.js';
import { redact } from './redact.js';

/** One request that did not succeed, and what that means for the bill. */
export class RequestFailure extends Error {
  /** The provider's answer, if there was one. */
  readonly reply: Response | undefined;

  constructor(
    /** Its `transient` says whether sending again might help. */
    readonly failure: MediaError,
    /** False only if the request never left or was plainly refused. */
    readonly mayBeBilled: boolean,
    { reply, cause }: { reply?: Response; cause?: unknown } = {},
  ) {
    super(failure.message, { cause });
    this.reply = reply;
  }
}

/** `fetch` says only "fetch failed", and keeps the reason underneath. */
export function rootCause(error: unknown): unknown {
  if (isMediaError(error) || !(error instanceof Error)) return error;
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : error.cause;
  return inner instanceof Error ? rootCause(inner) : error;
}

export function describeCause(error: unknown): string {
  return redact(messageOf(rootCause(error)).trim());
}

export function neverSent(url: URL, error: unknown): RequestFailure {
  const cause = rootCause(error);
  if (isMediaError(cause)) return new RequestFailure(cause, false);
  const remedy = "Nothing was sent. Check that the server is running, and the slot's baseUrl and any proxy.";
  const message = `Could not reach ${url.host} (${describeCause(error)}). ${remedy}`;
  return new RequestFailure(new MediaError('PROVIDER_FAILED', message, { transient: true }), false, {
    cause,
  });
}

export function brokeOff(url: URL, error: unknown): MediaError {
  const doubt = 'The provider may have done the work and billed it.';
  const message = `The connection to ${url.host} broke off (${describeCause(error)}). ${doubt}`;
  return new MediaError('OUTCOME_UNKNOWN', message, { transient: true });
}

/** `body` has been read from `response` already, so the failed carries a fresh reply for the wire. */
export function failedReply(response: Pick<Response, 'status' | 'headers'>, body: Buffer): RequestFailure {
  const { status, headers } = response;
  const failure = replyFailure(status, headers, body.toString());
  // `Response` takes no status above 599, though servers send them.
  const reply = new Response(body, { status: Math.min(status, 599), headers });
  return new RequestFailure(failure, failure.code === 'OUTCOME_UNKNOWN', { reply });
}

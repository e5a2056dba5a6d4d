import { hasCode, isMediaError, MediaError, type MediaErrorCode, messageOf } from '../../sdk/errors.js';
import type { ExchangeOptions, SlotTrust, Verdict } from './contract.js';
import { redact } from './redact.js';
import { isSurelyUnbilled, type Traffic } from './traffic.js';

/** The job is gone, or (422) the provider found its input unusable once it ran. */
const JOB_ENDED = [404, 410, 422];
const NEEDS_PERSON = [401, 402, 403];
const BLOCKING_CODES: MediaErrorCode[] = ['URL_NOT_ALLOWED', 'CONFIG_ERROR', 'TOO_LARGE'];
const UNUSABLE_CODES: MediaErrorCode[] = ['TOO_LARGE', 'INVALID_MEDIA'];
/** A wire may put a whole reply into its message. */
const MAX_MESSAGE_LENGTH = 2000;

/** An uncoded error is usually a wire's or a client library's own words for the failure that we saw. */
function explained(error: unknown, seen: MediaError): MediaError {
  const said = messageOf(error);
  if (said.includes(seen.message)) return seen;
  const { status, transient } = seen;
  return new MediaError(seen.code, `${seen.message} The wire reported: ${said}`, { status, transient });
}

function unknownOutcome(error: unknown): Verdict {
  if (isMediaError(error) && error.code === 'OUTCOME_UNKNOWN') return { outcome: 'unknown', error };
  const message = `The request may have been accepted and billed, but gave no result: ${messageOf(error)}`;
  return { outcome: 'unknown', error: new MediaError('OUTCOME_UNKNOWN', message) };
}

/** A success that could not be read may be a paid result in a shape that the wire does not know. */
function mayBeBilled({ code, status, transient }: MediaError, { accepted }: Traffic): boolean {
  if (accepted && UNUSABLE_CODES.includes(code)) return true;
  return code === 'OUTCOME_UNKNOWN' || (transient && status !== undefined && status < 300);
}

function judgeSubmit(error: unknown, traffic: Traffic, interrupted: boolean): Verdict {
  const unbilled = isSurelyUnbilled(traffic);
  const { doubt, abandoned, lastFailure } = traffic;
  if (abandoned && !doubt) return { outcome: 'unsent', error: abandoned };
  if (interrupted)
    return unbilled && isMediaError(error) ? { outcome: 'failed', error } : unknownOutcome(error);
  // Only a wire that found a refusal in the provider's own words knows more than the status said.
  if (doubt && !hasCode(error, 'PROVIDER_REFUSED')) {
    return unknownOutcome(hasCode(error, 'OUTCOME_UNKNOWN') ? error : explained(error, doubt));
  }
  if (isMediaError(error)) return { outcome: mayBeBilled(error, traffic) ? 'unknown' : 'failed', error };
  if (unbilled && lastFailure) return { outcome: 'failed', error: explained(error, lastFailure) };
  return unknownOutcome(error);
}

/** The task is paid for, so it is given up only on the provider's word about the task itself. */
function pollOutcome({ code, status, transient }: MediaError): Verdict['outcome'] {
  if (BLOCKING_CODES.includes(code) || NEEDS_PERSON.includes(status ?? 0)) return 'blocked';
  if (transient) return 'retry';
  return status === undefined || status < 300 || JOB_ENDED.includes(status) ? 'failed' : 'retry';
}

function judgePoll(thrown: unknown, { lastFailure }: Traffic, interrupted: boolean): Verdict {
  let error: MediaError;
  if (isMediaError(thrown)) error = thrown;
  else if (lastFailure) error = explained(thrown, lastFailure);
  else error = new MediaError('PROVIDER_FAILED', `A poll failed: ${messageOf(thrown)}`, { transient: true });
  return { outcome: interrupted ? 'retry' : pollOutcome(error), error };
}

/** What the transport knows, and the provider's words leave out, of two common slips in a slot. */
function hintFor({ status }: MediaError, { lastRequest }: Traffic, { apiKey, headers }: SlotTrust): string {
  if (!lastRequest) return '';
  if (status === 404 || status === 405) return ` The request was ${lastRequest}: check baseUrl and the wire.`;
  const hasNoKey = status === 401 && !apiKey && Object.keys(headers).length === 0;
  return hasNoKey ? ' The slot has no key: set <PROVIDER>_API_KEY, or its apiKey.' : '';
}

/** Says what a wire's failure means, from what it threw and what the transport saw. */
export function judge(thrown: unknown, traffic: Traffic, { slot, step, signal }: ExchangeOptions): Verdict {
  // A client library reports an abort with an error of its own.
  const cause: unknown = signal.aborted && !isMediaError(thrown) ? signal.reason : thrown;
  const interrupted = (signal.aborted && cause === signal.reason) || hasCode(cause, 'TIMEOUT');
  const { outcome, error } = (step === 'submit' ? judgeSubmit : judgePoll)(cause, traffic, interrupted);
  const hint = step === 'submit' ? hintFor(error, traffic, slot) : '';
  const message = redact(error.message + hint, slot).slice(0, MAX_MESSAGE_LENGTH);
  const { code, status, transient } = error;
  return { outcome, error: new MediaError(code, message, { status, transient }) };
}

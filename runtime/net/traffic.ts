import { MediaError } from '../../sdk/errors.js';
import type { ExchangeOptions } from './contract.js';
import { RequestFailure } from './request-failure.js';
import { retrying } from './retry.js';
import type { Departure } from './send.js';

/** What the transport has seen of one exchange. It decides what may be sent, and then the verdict. */
export interface Traffic {
  /** Requests that have no answer yet. */
  readonly underWay: Set<Departure>;
  /** Some request was neither unsent nor refused. Even a GET is billed by some providers. */
  reachedProvider: boolean;
  /** A request that may cost money was accepted. */
  accepted: boolean;
  /** Why the fate of a request that may cost money is unknown. While it is set, no other is sent. */
  doubt?: MediaError;
  /** Set when a resend was given up because nobody wants the result. */
  abandoned?: MediaError;
  /** Why the latest request failed, if it did. */
  lastFailure?: MediaError;
  /** The method and path of the latest request. */
  lastRequest?: string;
  resends: number;
}

export interface Sendable<T> {
  /** The request may cost money, so it is not safe to repeat. */
  paid: boolean;
  signal: AbortSignal;
  /** Sends it once, and throws a {@link RequestFailure} if that fails. */
  attempt(departure: Departure): Promise<T>;
  /** Whether the provider took the request on. Default: yes. */
  isTaken?(result: T): boolean;
}

export type ResendRules = Pick<ExchangeOptions, 'isWanted'> & { retryUnknown: boolean };

export function createTraffic(): Traffic {
  return { underWay: new Set(), reachedProvider: false, accepted: false, resends: 0 };
}

/** Seeing no traffic proves nothing, because a wire may use a client of its own. */
export function isSurelyUnbilled(traffic: Traffic): boolean {
  const underWay = [...traffic.underWay];
  const sawTraffic = traffic.lastFailure !== undefined || underWay.length > 0;
  return sawTraffic && !traffic.reachedProvider && !underWay.some(({ mayHaveLeft }) => mayHaveLeft);
}

async function recorded<T>(traffic: Traffic, request: Sendable<T>): Promise<T> {
  const departure = { mayHaveLeft: false };
  traffic.underWay.add(departure);
  try {
    const result = await request.attempt(departure);
    traffic.lastFailure = undefined;
    if (request.isTaken?.(result) ?? true) {
      traffic.reachedProvider = true;
      traffic.accepted ||= request.paid;
    }
    return result;
  } catch (error) {
    if (!(error instanceof RequestFailure)) throw error;
    traffic.lastFailure = error.failure;
    traffic.reachedProvider ||= error.mayBeBilled;
    if (request.paid && error.mayBeBilled) traffic.doubt = error.failure;
    throw error;
  } finally {
    traffic.underWay.delete(departure);
  }
}

/** Sends a request, again as often as the pay-once rules allow, and notes what became of it. */
export async function deliver<T>(traffic: Traffic, rules: ResendRules, request: Sendable<T>): Promise<T> {
  if (!request.paid) return retrying(() => recorded(traffic, request), request.signal);
  let previous: RequestFailure | undefined;
  let ownDoubt: MediaError | undefined;

  function attempt(): Promise<T> {
    // This also stops the retry loop of a wire, or of a client library inside it.
    if (traffic.doubt && !ownDoubt) throw traffic.doubt;
    if (previous && !traffic.accepted && !rules.isWanted()) {
      const message = `The request was not sent again, because nobody waits for it. ${previous.message}`;
      traffic.abandoned = new MediaError(previous.failure.code, message);
    }
    if (traffic.abandoned) throw traffic.abandoned;
    if (previous?.mayBeBilled) traffic.resends++;
    return recorded(traffic, request);
  }

  const result = await retrying(attempt, request.signal, (failed) => {
    previous = failed;
    if (failed.mayBeBilled) ownDoubt = failed.failure;
    return !failed.mayBeBilled || rules.retryUnknown;
  });
  if (traffic.doubt === ownDoubt) traffic.doubt = undefined;
  return result;
}

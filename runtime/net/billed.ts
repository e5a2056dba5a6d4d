import { isMediaError, type MediaError, type MediaErrorCode } from '../../sdk/errors.js';
import type { Billed } from '../../sdk/index.js';
import type { Traffic } from './traffic.js';

/** What a wire throws when a reply told it that the work cannot be ordered. */
const REFUSALS: MediaErrorCode[] = ['PROVIDER_REFUSED', 'RATE_LIMITED', 'CONFIG_ERROR', 'INVALID_REQUEST'];

/** A success that could not be read may be a paid result in a shape that the wire does not know. */
function admitsDoubt({ code, status, transient, reason }: MediaError): boolean {
  return code === 'OUTCOME_UNKNOWN' || (transient && !reason && status !== undefined && status < 300);
}

/** Some providers refuse in the body of a 200. The wire's word counts only for the one request that it just read. */
function isRefusalInLastReply(error: MediaError, { accepted, last }: Traffic): boolean {
  if (!last?.taken || !REFUSALS.includes(error.code) || (error.status ?? 200) >= 300) return false;
  return last.paid ? accepted === 1 && error.reason !== undefined : accepted === 0;
}

/**
 * The one place that decides whether a failed submit was billed: from what the transport saw, and then from
 * what the wire threw. `interrupted` means that a deadline or a shutdown ended it, and the wire had no say.
 */
export function billedFor(thrown: unknown, traffic: Traffic, interrupted: boolean): Billed {
  const error = isMediaError(thrown) ? thrown : undefined;
  // An error from an older copy of the SDK has no `billed`.
  if (error?.billed === 'maybe' || error?.billed === 'yes') return error.billed;
  const { last, accepted, doubt } = traffic;
  const underWay = [...traffic.underWay];
  if (traffic.resends > 0 || underWay.some(({ mayHaveLeft }) => mayHaveLeft)) return 'maybe';
  if (error && admitsDoubt(error)) return 'maybe';

  // A wire with a client of its own shows us no traffic, so there its word is all we have.
  if (!last && underWay.length === 0) return error && !interrupted ? 'no' : 'maybe';
  if (!traffic.reachedProvider) return 'no';
  if (interrupted || (doubt && error?.code !== 'PROVIDER_REFUSED')) return 'maybe';
  // Some providers bill a GET, so GETs are known to be free only where the order that followed them was refused.
  if (accepted === 0 && last?.paid && !last.taken) return 'no';
  return error && !doubt && isRefusalInLastReply(error, traffic) ? 'no' : 'maybe';
}

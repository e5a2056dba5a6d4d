import { amended, MediaError } from '../../../sdk/errors.js';
import type { Progress } from '../../../sdk/index.js';
import { pause } from '../concurrency/abortable.js';
import type { Attempt, AttemptState } from '../ledger/ledger.js';
import { assignmentFor } from './attempt/assignment.js';
import { type AttemptEnd, CUT_OFF, isCutOff, runAttempt } from './attempt/run-attempt.js';
import { type Delivery, type GenerationCall, keyOf, resultOf } from './call.js';
import type { Found } from './look-up.js';
import { refuseUnlessAllowedToSend, sendInTurn } from './send.js';
import { newLease, retryDuringOutage } from './services.js';
import type { Flight, Waiter } from './single-flight.js';

/** A follower polls often at first, for quick tasks, and then slows to a rate that costs little. */
const FIRST_LOOK_MS = 20;
const SLOWEST_LOOK_MS = 500;

/** How long the sender of a request gets to renew a lease that has run out, as all do in a long outage. */
const LAST_CHANCE_MS = 1000;

const PHASES: Partial<Record<AttemptState, Progress['phase']>> = {
  submitting: 'submitted',
  pending: 'polling',
  saving: 'saving',
};

/** The progress of an attempt that another holder is at work on. */
function progressOf(attempt: Attempt | null): Progress | undefined {
  const phase = attempt && !attempt.leaseExpired ? PHASES[attempt.state] : undefined;
  const percent = phase === 'polling' ? (attempt?.percent ?? undefined) : undefined;
  return phase && { phase, ...(percent !== undefined && { percent }) };
}

/** Takes over an attempt that nobody holds. Gives nothing where another process was quicker. */
async function resume(
  call: GenerationCall,
  { id, billed, state }: Attempt,
  flight: Flight,
): Promise<AttemptEnd | undefined> {
  const {
    services,
    request: { slot },
  } = call;
  if (slot.keyProblem) throw new MediaError('CONFIG_ERROR', slot.keyProblem, { reason: 'auth', billed });
  // A link may work only once, so it is not used up for a file that could not be kept.
  await call.files.assertRoom().catch((error: MediaError) => Promise.reject(amended(error, { billed })));
  if (state === 'submitting')
    await pause(
      Math.min(services.leaseMs / 3, LAST_CHANCE_MS),
      flight.unwanted(),
      services.lifecycle.closing,
    );
  const lease = newLease(services);
  const taken = await services.backend.ledger.takeOver(id, lease);
  if (!taken) return undefined;
  const turn = services.accountQueues.occupy(slot);
  return runAttempt(assignmentFor(call, flight, turn), taken, lease).finally(turn.end);
}

/**
 * Brings one request to a result: follows whoever is buying it, resumes it, or buys it. `seen` is its live
 * attempt when it was looked up. Once this call has followed an attempt, that attempt's failure is its failure too.
 */
async function electOrFollow(call: GenerationCall, seen: Attempt | null, flight: Flight): Promise<Delivery> {
  const { services } = call;
  const { closing } = services.lifecycle;
  const reread = (id: string): Promise<Attempt | null> =>
    retryDuringOutage(services, () => services.backend.ledger.get(id));
  /** How this call came to work on an attempt itself, by the attempt's id. */
  const sources = new Map<string, Delivery['source']>();
  let attempt = seen;
  let following = false;

  for (let looks = 0; ; ) {
    const result = resultOf(attempt);
    if (attempt && result) {
      if (following) flight.report({ phase: 'saving' });
      return { ...result, source: sources.get(attempt.id) ?? 'store' };
    }
    if (following && attempt?.error && attempt.state !== 'done') {
      throw new MediaError(attempt.error.code, attempt.error.message, {
        ...attempt.error,
        billed: attempt.billed,
        cause: attempt.error.cutOff && CUT_OFF,
      });
    }

    const progress = progressOf(attempt);
    if (attempt && progress) {
      following = true;
      flight.reportAttempt(attempt);
      flight.report(progress);
      await pause(Math.min(FIRST_LOOK_MS * 1.3 ** looks++, SLOWEST_LOOK_MS), flight.unwanted(), closing);
      attempt = await reread(attempt.id);
      continue;
    }

    for (const stop of [flight.unwanted(), closing]) stop.throwIfAborted();
    const vacant: Attempt | null = attempt?.live ? attempt : null;
    const end = await (vacant ? resume(call, vacant, flight) : sendInTurn(call, flight));
    if (!end || end.ended === 'taken') {
      attempt = end ? end.attempt : await reread((vacant as Attempt).id);
      // If the holder died in its submit before this call arrived, this call sends again instead of failing.
      following ||= end
        ? !(attempt?.state === 'submitting' && attempt.leaseExpired)
        : vacant?.state !== 'submitting';
      continue;
    }

    if (end.ended === 'lost' && following && vacant) throw end.error;
    if ('attempt' in end && !sources.has(end.attempt.id))
      sources.set(end.attempt.id, vacant ? 'resumed' : 'provider');
    following = end.ended === 'fenced';
    attempt =
      end.ended === 'done' ? end.attempt : end.ended === 'fenced' ? await reread(end.attempt.id) : null;
  }
}

/** It includes the account, so that a call never fails because the provider refused another API key. */
export function flightKeyOf(call: GenerationCall): string {
  const { scope, pluginId, promptHash } = keyOf(call);
  return `${promptHash} ${call.request.slot.account} ${pluginId} ${scope}`;
}

/** Equal for calls that would send on the same terms. */
function termsOf({
  caller,
  request,
  rivalHashes,
  cacheOnly,
  fallback,
  policy,
  reservationId,
}: GenerationCall): string {
  const slots = [request.slot.name, request.fallbackFor?.name, rivalHashes, fallback?.reasons];
  return JSON.stringify([
    caller?.session.id,
    slots,
    cacheOnly,
    policy.runId,
    policy.maxCost,
    policy.askedAt,
    reservationId,
  ]);
}

/** Gets the result of one request, together with this process's identical calls. Its files are not yet claimed. */
export async function buyOne({ call, running, delivery }: Found, waiter: Waiter): Promise<Delivery> {
  if (delivery) return delivery;
  if (!running) refuseUnlessAllowedToSend(call);
  try {
    const { result, isFirst, isPayer } = await call.services.singleFlight.join(
      flightKeyOf(call),
      { ...waiter, terms: termsOf(call) },
      (flight) => electOrFollow(call, running ?? null, flight),
    );
    if (result.source === 'provider' && isPayer) return { ...result, usage: result.attempt?.usage ?? {} };
    return { ...result, source: isFirst && result.source !== 'store' ? 'resumed' : 'store' };
  } catch (error) {
    if (!call.policy.resendsCutOff || !isCutOff(error) || call.services.lifecycle.closing.aborted)
      throw error;
    // Asked anew, the call no longer shares the failure of the attempt that it had followed.
    return buyOne({ call: { ...call, askedAt: Date.now() } }, waiter);
  }
}

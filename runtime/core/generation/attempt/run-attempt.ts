import { amended, isMediaError, MediaError, messageOf } from '../../../../sdk/errors.js';
import { withDeadline } from '../../concurrency/abortable.js';
import type { Slot } from '../../config/slot.js';
import type { Attempt, AttemptProgress, AttemptState, Lease } from '../../ledger/ledger.js';
import { fromMoney } from '../../ledger/money.js';
import { pricedUsage } from '../../ledger/pricing.js';
import { WireFailure } from '../../net/invoke-wire.js';
import { redact } from '../../net/redact.js';
import { pinFor, releasePin } from '../../store/pins.js';
import { storeError } from '../../store/store-error.js';
import { observeAttempt } from '../../telemetry/observe-attempt.js';
import { Unwanted } from '../single-flight.js';
import { type Assignment, type AttemptLease, leaseAttempt, pricesWhenSent } from './assignment.js';
import { withoutPrompt } from './secrets.js';
import { runSteps } from './steps.js';

/** Providers keep tasks and links for a day at most, so one that still fails by then never will work. */
const RESUMABLE_MS = 24 * 60 * 60 * 1000;

/**
 * What becomes of the row after a failure.
 * - `unsent`, `throttled`: it cost nothing, and is deleted.
 * - `handed-back`: the next call resumes it, and so may a call that is waiting.
 * - `kept`: the next call resumes it. Calls that were waiting get the error.
 * - `failed`, `link-dead`, `unknown`: it has ended.
 */
type Fate = 'unsent' | 'throttled' | 'handed-back' | 'kept' | 'failed' | 'link-dead' | 'unknown';

/** Rows of format version 1 name no account, so there the slot's name has to tell. */
function isAnotherAccounts(attempt: Attempt, slot: Slot): boolean {
  return attempt.account === null ? attempt.slot !== slot.name : attempt.account !== slot.account;
}

/**
 * Whether the provider may have reported the task or link missing only because it was asked with another account's key.
 */
function mayBeWrongKey(attempt: Attempt, slot: Slot, { code, reason }: MediaError): boolean {
  if (!isAnotherAccounts(attempt, slot) || code === 'INVALID_MEDIA' || code === 'TOO_LARGE') return false;
  if (attempt.state === 'pending') return reason !== 'moderation';
  const origin = slot.baseUrl && new URL(slot.baseUrl).origin;
  return attempt.outputs?.some(({ link, asset }) => !asset && link?.url.startsWith(`${origin}/`)) ?? false;
}

function errorOf(thrown: unknown, { state, billed }: Attempt): MediaError {
  if (thrown instanceof WireFailure) return thrown.verdict.error;
  const error = storeError(thrown);
  const isLost = error.code === 'STORE_ERROR' && state === 'submitting';
  const loss = ' The provider had answered, so the work is billed; repeating the call pays again.';
  return amended(error, { billed, ...(isLost && { message: error.message + loss, transient: false }) });
}

function fateOf(
  { services, turn, submission }: Assignment,
  attempt: Attempt,
  thrown: unknown,
  error: MediaError,
): Fate {
  const verdict = thrown instanceof WireFailure ? thrown.verdict : undefined;
  if (verdict?.outcome === 'unsent') return 'unsent';
  if (verdict?.outcome === 'throttled')
    return submission?.canWait(turn.throttled(error, verdict.retryAfterMs)) ? 'throttled' : 'failed';
  if (verdict?.outcome === 'failed' || verdict?.outcome === 'unknown') return verdict.outcome;
  if (!verdict && (error.code === 'INVALID_MEDIA' || error.code === 'TOO_LARGE')) return 'failed';
  if (attempt.state === 'submitting' || !attempt.live) return 'unknown';
  if (services.lifecycle.closing.aborted) return 'handed-back';
  return attempt.ageMs < RESUMABLE_MS ? 'kept' : 'unknown';
}

/** `inherited` is the state in which the attempt was taken over, if it was. */
export function judgeFailure(
  assignment: Assignment,
  attempt: Attempt,
  thrown: unknown,
  inherited: AttemptState | undefined,
): { fate: Fate; error: MediaError } {
  const error = errorOf(thrown, attempt);
  // A link gets a second chance, in case it was not ready the first time.
  const isDeadLink = inherited === 'saving' && error.code === 'DOWNLOAD_FAILED' && !error.transient;
  const fate = isDeadLink ? 'link-dead' : fateOf(assignment, attempt, thrown, error);

  const isRefused = fate === 'failed' || fate === 'link-dead';
  if (
    !inherited ||
    !isRefused ||
    attempt.ageMs >= RESUMABLE_MS ||
    !mayBeWrongKey(attempt, assignment.slot, error)
  )
    return { fate, error };
  const note = `This request was already sent under another key, through slot "${attempt.slot}", so it is kept for that key. Ask there, or ask for another take.`;
  return { fate: 'handed-back', error: amended(error, { message: `${error.message} ${note}` }) };
}

/** A task that has crashed this many processes would probably crash the next one too. */
const MAX_TAKEOVERS = 10;

/** How a holder's work ended, where it did not end in an error for every waiter. */
export type AttemptEnd =
  | { ended: 'done'; attempt: Attempt }
  /** Another process took the attempt over. */
  | { ended: 'fenced'; attempt: Attempt }
  /** The provider is busy. The row is gone, and the call goes back to the queue. */
  | { ended: 'throttled' }
  /** An earlier call's work proved to be beyond recovery. A new call may buy it again. */
  | { ended: 'lost'; error: MediaError };

/** The `cause` of an unknown outcome whose process died, or gave up waiting. */
export const CUT_OFF = { cutOff: true };

export function isCutOff(error: unknown): boolean {
  return isMediaError(error) && Object(error.cause).cutOff === true;
}

function finalRowOf(
  assignment: Assignment,
  attempt: Attempt,
  fate: Fate,
  error: MediaError,
): Partial<AttemptProgress> {
  const { slot, input, plan } = assignment;
  if (fate === 'handed-back') return {};
  const { code, status, transient, reason, billed } = error;
  // The message may quote the prompt, which cannot be redacted without the request.
  const said = input
    ? withoutPrompt(redact(error.message, slot), input)
    : `The provider's task failed with ${code} while no call waited for it.`;
  const stored = { code, status, transient, reason, message: said, cutOff: isCutOff(error) || undefined };
  if (fate === 'kept') return { error: stored };
  const usage =
    attempt.usage ??
    (billed === 'yes'
      ? pricedUsage(pricesWhenSent(assignment, attempt), (attempt.plan ?? plan).expectedUsage)
      : null);
  const state = fate === 'unknown' ? fate : 'failed';
  return {
    state,
    billed,
    live: false,
    pinned: false,
    task: null,
    outputs: null,
    result: null,
    usage,
    error: stored,
  };
}

/** Records how the attempt ended. If that fails, the lease expires and the next holder decides from the row's state. */
async function record(
  assignment: Assignment,
  lease: AttemptLease,
  fate: Fate,
  error: MediaError,
): Promise<void> {
  const { backend, logger } = assignment.services;
  const { attempt } = lease;
  try {
    if (fate === 'unsent' || fate === 'throttled')
      return await lease.withdraw(assignment.submission?.reservationId);
    const ending = finalRowOf(assignment, attempt, fate, error);
    await lease.write({ leaseToken: null, warnings: attempt.warnings, ...ending });
    // An attempt that can be resumed keeps its pin: a link that worked once may not work again.
    if (ending.live === false && error.billed !== 'no')
      await releasePin(backend.store, pinFor(attempt.id), logger);
  } catch (failure) {
    logger.error(
      { attemptId: attempt.id, fate, reason: messageOf(failure) },
      'could not record how an attempt ended',
    );
  }
}

function died({ id, billed }: Attempt, how: string, cause?: unknown): MediaError {
  const remedy = 'Check the bill against "mediawire usage"; repeating the call sends the request again';
  return new MediaError('OUTCOME_UNKNOWN', `Attempt ${id} ${how}, so it may have been billed. ${remedy}.`, {
    billed,
    cause,
  });
}

/** It promises a resume only where the row holds something to resume from. */
function timedOut({ slot }: Assignment, { live, state }: Attempt): MediaError {
  const resume = live
    ? "Repeat the call to resume the provider's task, or raise timeoutMs"
    : "Raise timeoutMs, or use a session, which can resume the provider's task";
  const remedy = state === 'submitting' ? 'Raise timeoutMs' : resume;
  return new MediaError(
    'TIMEOUT',
    `Slot "${slot.name}" did not finish within ${slot.timeoutMs} ms. ${remedy}.`,
  );
}

/** Ends an attempt that was taken over and cannot go on. Gives nothing if it can. */
async function endIfDead(assignment: Assignment, lease: AttemptLease): Promise<AttemptEnd | undefined> {
  const { attempt } = lease;
  if (attempt.state === 'submitting') {
    const error = died(attempt, 'was being sent when its process died', CUT_OFF);
    await record(assignment, lease, 'unknown', error);
    return { ended: 'lost', error };
  }
  if (attempt.takeovers <= MAX_TAKEOVERS) return undefined;
  const error = died(attempt, `was given up after ${attempt.takeovers} processes had died while running it`);
  await record(assignment, lease, 'unknown', error);
  throw error;
}

async function endInFailure(
  assignment: Assignment,
  lease: AttemptLease,
  thrown: unknown,
  inherited: AttemptState | undefined,
): Promise<AttemptEnd> {
  const { services, slot } = assignment;
  const { attempt } = lease;
  const { fate, error: judged } = judgeFailure(assignment, attempt, thrown, inherited);
  const isUnanswered = attempt.state === 'submitting' && (fate === 'failed' || fate === 'unknown');
  const wasCutOff = fate === 'unknown' && services.lifecycle.halted.aborted;
  const error = wasCutOff
    ? died(attempt, 'had no answer yet when its process stopped waiting', CUT_OFF)
    : judged;
  // A task that fails with no stated cause may have failed on its own input, so the slot is not blamed for that.
  const isAccountsFault =
    fate === 'failed' && !inherited && error.reason !== undefined && error.reason !== 'unreachable';
  if (isUnanswered || isAccountsFault) services.cooldowns.noteFailure(slot, error);
  await record(assignment, lease, fate, error);
  if (fate === 'throttled') return { ended: fate };
  if (fate === 'link-dead') return { ended: 'lost', error };
  throw fate === 'unsent' ? new Unwanted() : amended(error, { slot: slot.name });
}

async function work(assignment: Assignment, lease: AttemptLease): Promise<AttemptEnd> {
  const { services, slot, submission, flight } = assignment;
  const { closing, halted } = services.lifecycle;
  const { attempt } = lease;
  const inherited = submission ? undefined : attempt.state;
  const dead = inherited && (await endIfDead(assignment, lease));
  if (dead) return dead;
  if (submission && (closing.aborted || flight.unwanted().aborted)) {
    await record(assignment, lease, 'unsent', new MediaError('CONFLICT', 'Nobody waits for it.'));
    throw new Unwanted();
  }

  // Nobody could collect the result of an attempt that is not live, so it ends when its caller leaves.
  const stops = [halted, lease.lost, ...(attempt.live ? [] : [flight.unwanted()])];
  try {
    await withDeadline(
      slot.timeoutMs,
      () => timedOut(assignment, attempt),
      stops,
      (signal) => runSteps(assignment, lease, signal),
    );
    return { ended: 'done', attempt };
  } catch (thrown) {
    return lease.lost.aborted
      ? { ended: 'fenced', attempt }
      : endInFailure(assignment, lease, thrown, inherited);
  }
}

/** An attempt's price, for as long as it would be lost with this process. */
function stakeOf({ state, live, estimate, leaseToken }: Attempt): number | undefined {
  return leaseToken && (state === 'submitting' || !live) ? fromMoney(estimate ?? 0) : undefined;
}

/** Runs an attempt that this process has won or taken over, and records how it ended. */
export async function runAttempt(assignment: Assignment, taken: Attempt, held: Lease): Promise<AttemptEnd> {
  const { backend, logger, lifecycle } = assignment.services;
  const { slot, flight, submission, input } = assignment;
  const unpin = (): Promise<boolean> => releasePin(backend.store, pinFor(taken.id), logger);
  const lease = leaseAttempt(assignment.services, taken, held);
  try {
    flight.reportAttempt(lease.attempt);
    const role = submission ? 'sender' : input ? 'resumer' : 'collector';
    const end = await observeAttempt({ attempt: lease.attempt, slot, logger, role }, () =>
      lifecycle.trackAttempt(work(assignment, lease), () => stakeOf(lease.attempt)),
    );
    // A fenced holder may have stored files under the pin after everyone else had finished with it.
    if (end.ended === 'fenced' && !(await backend.ledger.get(taken.id))?.pinned) await unpin();
    return end;
  } finally {
    lease.end();
    // If the session was deleted meanwhile, remove what this attempt wrote after the deletion.
    if (await assignment.isOrphaned()) {
      await backend.ledger.retire(taken.id).catch(() => undefined);
      await unpin();
    }
  }
}

import { hasCode, MediaError, messageOf } from '../../../sdk/errors.js';
import { withDeadline } from '../../concurrency/abortable.js';
import type { Slot } from '../../config/slot.js';
import { redact } from '../../net/redact.js';
import type { Attempt, AttemptProgress, Lease } from '../../store/ledger.js';
import { pinFor, releasePin } from '../../store/pins.js';
import { storeError } from '../../store/store-error.js';
import { Dropped, type Flight } from '../2-look-up/single-flight.js';
import type { Order } from '../generation-call.js';
import { type Hold, holdAttempt } from './attempt-lease.js';
import { advance, withoutPrompt } from './attempt-steps.js';
import { WireFailure } from './call-wire.js';

/** A job that has killed this many holders would kill the next one too. */
const MAX_TAKEOVERS = 10;

/** Providers keep tasks and links for a day at most, so one that still fails by then never will work. */
const RESUMABLE_MS = 24 * 60 * 60 * 1000;

/** How a holder's turn ended, where it did not end in an error for every waiter. */
export type Turn =
  | { ended: 'done'; attempt: Attempt }
  | { ended: 'fenced' }
  /** An earlier call's work proved to be beyond recovery. A new call may buy it again. */
  | { ended: 'lost'; error: MediaError };

/** What becomes of the row after a failure. */
type Fate = 'unsent' | 'handed-back' | 'kept' | 'failed' | 'unknown';

export function timedOut({ name, timeoutMs }: Slot, remedy: string): MediaError {
  return new MediaError('TIMEOUT', `Slot "${name}" did not finish within ${timeoutMs} ms. ${remedy}`);
}

function fateOf({ state, createdAt }: Attempt, thrown: unknown, closed: boolean): Fate {
  const outcome = thrown instanceof WireFailure ? thrown.verdict.outcome : undefined;
  if (outcome === 'unsent' || outcome === 'failed' || outcome === 'unknown') return outcome;
  if (state === 'queued') return closed || thrown instanceof Dropped ? 'unsent' : 'failed';
  if (hasCode(thrown, 'INVALID_MEDIA') || hasCode(thrown, 'TOO_LARGE')) return 'failed';
  if (state === 'submitting') return 'unknown';
  if (closed || thrown instanceof Dropped) return 'handed-back';
  return Date.now() - createdAt < RESUMABLE_MS ? 'kept' : 'unknown';
}

/** Writes the fate down. If even that fails, the lease runs out and the next holder judges by the state. */
async function record({ services, job }: Order, hold: Hold, fate: Fate, error: MediaError): Promise<void> {
  const { code, status, transient } = error;
  const stored = { code, status, transient, message: withoutPrompt(job, redact(error.message, job.slot)) };
  const ended = { live: false, task: null, outputs: null, usage: hold.attempt.usage, error: stored };
  const changes: Record<Fate, Partial<AttemptProgress>> = {
    unsent: { state: 'queued', submits: 0 },
    'handed-back': {},
    kept: { error: stored },
    failed: { state: 'failed', ...ended },
    unknown: { state: 'unknown', ...ended },
  };
  try {
    // Only a holder may release the pin, so the lease is proved and renewed first.
    await hold.write({ pinned: false });
    await releasePin(services.backend.store, pinFor(hold.attempt.id), services.logger);
    await hold.write({ holder: null, ...changes[fate] });
  } catch (failure) {
    const fields = { attemptId: hold.attempt.id, fate, reason: messageOf(failure) };
    services.logger.error(fields, 'could not record how an attempt ended');
  }
}

/** A fenced holder may have stored files under the pin after everyone else had finished with it. */
async function leaveFenced({ services }: Order, { id }: Attempt): Promise<Turn> {
  const row = await services.backend.ledger.get(id);
  if (!row?.pinned) await releasePin(services.backend.store, pinFor(id), services.logger);
  return { ended: 'fenced' };
}

/** A session's deletion cannot clear what the holder writes after it, and nobody could collect that. */
async function dropIfOrphaned({ services, job, caller }: Order, { id }: Attempt): Promise<void> {
  if (job.slot.reuse !== 'session') return;
  const problem = await caller.session.current().catch((error: unknown) => error);
  if (!hasCode(problem, 'CONFLICT')) return;
  await services.backend.ledger.retire(id).catch(() => undefined);
  await releasePin(services.backend.store, pinFor(id), services.logger);
}

function died({ id }: Attempt, how: string): MediaError {
  const remedy = 'Check the bill against "mediawire usage"; repeating the call sends the request again';
  return new MediaError('OUTCOME_UNKNOWN', `Attempt ${id} ${how}, so it may have been billed. ${remedy}.`);
}

function explain(thrown: unknown, { state }: Attempt): MediaError {
  if (thrown instanceof WireFailure) return thrown.verdict.error;
  const error = storeError(thrown);
  if (error.code !== 'STORE_ERROR' || state !== 'submitting') return error;
  const loss = 'The provider had answered, so the work is billed; repeating the call pays again.';
  return new MediaError(error.code, `${error.message} ${loss}`, { cause: error.cause });
}

async function takeTurn(order: Order, hold: Hold, flight: Flight): Promise<Turn> {
  const { services, job } = order;
  const { closing, halted } = services.lifecycle;
  const { attempt } = hold;
  const inherited = attempt.state;

  if (inherited === 'submitting') {
    const error = died(attempt, 'lost its process in the middle of the submit');
    await record(order, hold, 'unknown', error);
    return { ended: 'lost', error };
  }
  if (inherited !== 'queued' && attempt.takeovers > MAX_TAKEOVERS) {
    const error = died(attempt, `was given up after ${attempt.takeovers} processes had died on it`);
    await record(order, hold, 'unknown', error);
    throw error;
  }

  try {
    if (inherited === 'queued') flight.report({ phase: 'queued' });
    const expired = (): MediaError =>
      timedOut(job.slot, 'Repeat the call to resume the job, or raise timeoutMs.');
    await services.permits(job.slot, [flight.unwanted(), closing, hold.lost], () =>
      withDeadline(job.slot.timeoutMs, expired, [halted, hold.lost], (signal) =>
        advance(order, hold, flight, signal),
      ),
    );
    return { ended: 'done', attempt };
  } catch (thrown) {
    if (hold.lost.aborted) return { ended: 'fenced' };
    const error = explain(thrown, attempt);
    const linkIsDead = inherited === 'saving' && error.code === 'DOWNLOAD_FAILED' && !error.transient;
    const fate = linkIsDead ? 'failed' : fateOf(attempt, thrown, closing.aborted);
    await record(order, hold, fate, error);
    if (linkIsDead) return { ended: 'lost', error };
    throw fate === 'unsent' || thrown instanceof Dropped ? new Dropped() : error;
  }
}

/** Drives an attempt that this process has opened or taken over, and never leaves it without a fate. */
export async function drive(order: Order, taken: Attempt, lease: Lease, flight: Flight): Promise<Turn> {
  const hold = holdAttempt(order.services, taken, lease);
  try {
    const turn = await takeTurn(order, hold, flight);
    return turn.ended === 'fenced' ? await leaveFenced(order, taken) : turn;
  } finally {
    hold.end();
    await dropIfOrphaned(order, taken);
  }
}

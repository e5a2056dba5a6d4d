import { MediaError } from '../../../sdk/errors.js';
import type { Progress } from '../../../sdk/index.js';
import { pause } from '../../concurrency/abortable.js';
import type { Attempt, AttemptState } from '../../store/ledger.js';
import { findByMetadata } from '../2-look-up/find-by-metadata.js';
import type { Flight } from '../2-look-up/single-flight.js';
import { persist } from '../5-attempt/attempt-lease.js';
import { drive } from '../5-attempt/run-attempt.js';
import { type Batch, batchOf, draftOf, keyOf, newLease, type Order } from '../generation-call.js';

/** A follower looks often at first, for quick jobs, and then settles at a rate that costs little. */
const FIRST_LOOK_MS = 20;
const SLOWEST_LOOK_MS = 500;

const PHASES: Partial<Record<AttemptState, Progress['phase']>> = {
  queued: 'queued',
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

/**
 * Brings one key to a result: finds it, follows whoever is buying it, resumes it, or buys it.
 * Once this call has followed an attempt, that attempt's failure is its failure too.
 */
export async function settle(order: Order, flight: Flight): Promise<Batch> {
  const { services } = order;
  const { ledger } = services.backend;
  const { closing } = services.lifecycle;
  const key = keyOf(order);
  const reread = ({ id }: Attempt): Promise<Attempt | null> => persist(services, () => ledger.get(id));

  let attempt = await ledger.find(key);
  let following = false;

  for (let looks = 0; ; ) {
    const batch = batchOf(attempt) ?? (attempt ? undefined : await findByMetadata(order));
    if (batch && following) flight.report({ phase: 'saving' });
    if (batch) return batch;
    if (attempt?.error && following)
      throw new MediaError(attempt.error.code, attempt.error.message, attempt.error);

    const progress = progressOf(attempt);
    if (attempt && progress) {
      following = true;
      flight.report(progress);
      await pause(Math.min(FIRST_LOOK_MS * 1.3 ** looks++, SLOWEST_LOOK_MS), flight.unwanted(), closing);
      attempt = await reread(attempt);
      continue;
    }

    for (const stop of [flight.unwanted(), closing]) stop.throwIfAborted();
    const lease = newLease(services);
    const vacant: Attempt | null = attempt?.live ? attempt : null;
    const won: Attempt | null = await (vacant
      ? ledger.takeOver(vacant.id, lease)
      : ledger.open(draftOf(order), lease));
    if (!won) {
      // The winner may have finished already, and its failure must not look like a free key.
      attempt = vacant
        ? await reread(vacant)
        : ((await ledger.find(key)) ?? (await ledger.lastSubmitted(key)));
      following ||= vacant?.state !== 'submitting';
      continue;
    }

    const turn = await drive(order, won, lease, flight);
    if (turn.ended === 'lost' && following) throw turn.error;
    following = turn.ended === 'fenced';
    attempt = turn.ended === 'done' ? turn.attempt : following ? await reread(won) : null;
  }
}

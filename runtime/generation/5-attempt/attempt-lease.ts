import pRetry from 'p-retry';
import { MediaError, messageOf } from '../../../sdk/errors.js';
import type { Attempt, AttemptProgress, Lease } from '../../store/ledger.js';
import { storeError } from '../../store/store-error.js';
import type { Services } from '../generation-call.js';

/** This process's right to drive an attempt. */
export interface Hold {
  /** The row, as far as it is written. */
  readonly attempt: Attempt;
  /** Fires when another holder has the attempt. */
  readonly lost: AbortSignal;
  /** Throws once the hold is lost. */
  write(changes: Partial<AttemptProgress>): Promise<void>;
  /** Stops renewing the lease. */
  end(): void;
}

/** A minute by default: longer than a database's failover, yet a full disk is reported in good time. */
const OUTAGE_LEASES = 4;

/** Repeats a step through an outage of the store. A lease that runs out meanwhile is only lost if it is taken. */
export function persist<T>({ leaseMs, lifecycle }: Services, step: () => Promise<T>): Promise<T> {
  return pRetry(() => step().catch((error: unknown) => Promise.reject(storeError(error))), {
    retries: Number.POSITIVE_INFINITY,
    minTimeout: 50,
    maxTimeout: 1000,
    maxRetryTime: leaseMs * OUTAGE_LEASES,
    randomize: true,
    shouldRetry: ({ error }) => (error as MediaError).transient && !lifecycle.halted.aborted,
  });
}

export function holdAttempt(services: Services, taken: Attempt, lease: Lease): Hold {
  const { backend, logger } = services;
  const attempt = { ...taken };
  const lost = new AbortController();

  async function update(changes: Partial<AttemptProgress>): Promise<void> {
    if (await backend.ledger.update(attempt.id, lease, changes)) return;
    // A renewal that crosses our own last write finds no holder, and that is no loss.
    if (attempt.holder === null) return;
    lost.abort(new MediaError('CONFLICT', 'Another process took the attempt over.'));
  }

  const renewal = setInterval(() => {
    update({}).catch((error: unknown) =>
      logger.warn({ attemptId: attempt.id, reason: messageOf(error) }, 'could not renew a lease'),
    );
  }, lease.ms / 3);

  return {
    attempt,
    lost: lost.signal,
    async write(changes) {
      await persist(services, () => update(changes));
      lost.signal.throwIfAborted();
      Object.assign(attempt, changes);
    },
    end: () => clearInterval(renewal),
  };
}

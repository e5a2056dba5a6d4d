import PQueue from 'p-queue';
import { abortable } from '../../concurrency/abortable.js';
import type { Slot } from '../../config/slot.js';

/** Runs `work` when the slot's provider account has room. The signals end only the wait. */
export type Permits = <T>(slot: Slot, signals: readonly AbortSignal[], work: () => Promise<T>) => Promise<T>;

export function createPermits(): Permits {
  const queues = new Map<string, PQueue>();
  return (slot, signals, work) => {
    const queue = queues.get(slot.account) ?? new PQueue();
    queues.set(slot.account, queue);
    // Set each time, so that a reloaded limit takes effect.
    queue.concurrency = slot.concurrency;
    return abortable(signals, ({ commit }) =>
      queue.add(async () => {
        commit();
        return work();
      }),
    );
  };
}

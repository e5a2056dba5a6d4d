import { once } from 'node:events';

/** Requests that have arrived, and are kept waiting for their answers. */
export interface MockHold {
  /** Resolves when the first of them has arrived. */
  reached: Promise<void>;
  /** Answers them, and holds no more. */
  release(): void;
}

/** What a stand-in for a provider does to the next requests of a step, in the order it was planned. */
export type Plan<T> = { step: string; times: number; value: T }[];

export function takeNext<T>(plan: Plan<T>, step: string): T | undefined {
  const next = plan.find((entry) => entry.step === step && entry.times > 0);
  if (next) next.times -= 1;
  return next?.value;
}

/** Plans a wait that lasts until the hold is released. */
export function planHold(holds: Plan<() => Promise<void>>, step: string, times: number): MockHold {
  const gate = new EventTarget();
  const reached = once(gate, 'reached').then(() => {});
  const released = once(gate, 'released');
  async function wait(): Promise<void> {
    gate.dispatchEvent(new Event('reached'));
    await released;
  }
  const entry = { step, times, value: wait };
  holds.push(entry);
  function release(): void {
    entry.times = 0;
    gate.dispatchEvent(new Event('released'));
  }
  return { reached, release };
}

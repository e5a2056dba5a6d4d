import { MediaError } from '../../../sdk/errors.js';
import { type AbortSource, onAbort } from '../../concurrency/abortable.js';

/** Fewer than a pool has connections, so that one session's batch leaves some for everyone else. */
export const LOOK_UPS_AT_ONCE = 4;

/**
 * How many of a session's misses on one slot go on to the later stages together. Far more than any provider takes at
 * once. The rest wait here, where a call needs a third of the memory.
 */
export const MISSES_AT_ONCE = 1000;

/** A waiting call takes some kilobytes, so this many still fit in an ordinary heap. */
export const MAX_WAITING_CALLS = 100_000;

export function tooManyWaiting(): MediaError {
  const message = `${MAX_WAITING_CALLS} calls are waiting already, so this one was refused. Send it again later.`;
  return new MediaError('RATE_LIMITED', message);
}

/** Runs a limited amount of work for each key, in the order that it came. */
export interface KeyedQueue {
  <T>(key: string, stop: AbortSource, work: () => Promise<T>): Promise<T>;
  /** Whether work for this key would have to wait. */
  isFull(key: string): boolean;
}

interface Line {
  running: number;
  waiting: Set<() => void>;
}

export function createWaitingLines(atOnce: number, closing: AbortSignal): KeyedQueue {
  const lines = new Map<string, Line>();
  let waitingCount = 0;

  function wait({ waiting }: Line, stop: AbortSource): Promise<void> {
    for (const source of [stop, closing]) source.throwIfAborted();
    if (waitingCount >= MAX_WAITING_CALLS) throw tooManyWaiting();
    return new Promise((resolve, reject) => {
      function leave(): void {
        waiting.delete(start);
        waitingCount--;
        for (const stopListening of listening) stopListening();
      }
      function start(): void {
        leave();
        resolve();
      }
      function refuse(reason: unknown): void {
        leave();
        reject(reason);
      }
      const listening = [onAbort(stop, refuse), onAbort(closing, refuse)];
      waiting.add(start);
      waitingCount++;
    });
  }

  function passOn(key: string, line: Line): void {
    const [next] = line.waiting;
    if (next) next();
    else if (--line.running === 0) lines.delete(key);
  }

  async function run<T>(key: string, stop: AbortSource, work: () => Promise<T>): Promise<T> {
    const line = lines.get(key) ?? { running: 0, waiting: new Set() };
    lines.set(key, line);
    if (line.running < atOnce) line.running++;
    else await wait(line, stop);
    try {
      return await work();
    } finally {
      // SQLite is synchronous, so without `setImmediate` a long queue would starve the event loop.
      if (line.waiting.size > 0) setImmediate(passOn, key, line);
      else passOn(key, line);
    }
  }

  return Object.assign(run, { isFull: (key: string) => (lines.get(key)?.running ?? 0) >= atOnce });
}

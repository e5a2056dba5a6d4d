import { MediaError } from '../../../sdk/errors.js';
import { onAbort } from '../../concurrency/abortable.js';

/** Fewer than a pool has connections, so that one session's batch leaves some for everyone else. */
const LOOK_UPS_AT_ONCE = 4;

/** A waiting call takes some kilobytes, so this many still fit in an ordinary heap. */
export const MAX_WAITING_CALLS = 100_000;

export function tooManyWaiting(): MediaError {
  const message = `${MAX_WAITING_CALLS} calls are waiting already, so this one was refused. Send it again later.`;
  return new MediaError('RATE_LIMITED', message);
}

/** Runs a session's look-ups a few at a time. Without it, a large batch would fill the database's queue and the event loop. */
export type LookUpQueue = <T>(sessionId: string, signal: AbortSignal, work: () => Promise<T>) => Promise<T>;

interface Lane {
  running: number;
  waiting: Set<() => void>;
}

export function createLookUpQueue(closing: AbortSignal): LookUpQueue {
  const lanes = new Map<string, Lane>();
  let waitingCount = 0;

  function wait({ waiting }: Lane, signal: AbortSignal): Promise<void> {
    for (const source of [signal, closing]) source.throwIfAborted();
    if (waitingCount >= MAX_WAITING_CALLS) throw tooManyWaiting();
    return new Promise((resolve, reject) => {
      function leave(): void {
        waiting.delete(start);
        waitingCount--;
        for (const stop of stops) stop();
      }
      function start(): void {
        leave();
        resolve();
      }
      const stops = [signal, closing].map((source) =>
        onAbort(source, (reason) => {
          leave();
          reject(reason);
        }),
      );
      waiting.add(start);
      waitingCount++;
    });
  }

  function passOn(sessionId: string, lane: Lane): void {
    const [next] = lane.waiting;
    if (next) next();
    else if (--lane.running === 0) lanes.delete(sessionId);
  }

  return async (sessionId, signal, work) => {
    const lane = lanes.get(sessionId) ?? { running: 0, waiting: new Set() };
    lanes.set(sessionId, lane);
    if (lane.running < LOOK_UPS_AT_ONCE) lane.running++;
    else await wait(lane, signal);
    try {
      return await work();
    } finally {
      // SQLite answers without ever leaving the microtask queue, so a backlog has to let the event loop turn.
      if (lane.waiting.size > 0) setImmediate(passOn, sessionId, lane);
      else passOn(sessionId, lane);
    }
  };
}

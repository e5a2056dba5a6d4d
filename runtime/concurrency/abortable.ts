import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';

export interface Abortable {
  /** Fires with the reason of the first source that does. */
  signal: AbortSignal;
  /** The point of no return: throws if aborted, and otherwise lets the work finish whatever comes. */
  commit(): void;
}

/**
 * Rejects as soon as a source fires, without waiting for `work` to notice. `AbortSignal.any` is no
 * substitute: on Node 20 it leaks a little for each call that shares a long-lived signal.
 */
export function abortable<T>(
  sources: readonly (AbortSignal | undefined)[],
  work: (guard: Abortable) => Promise<T>,
): Promise<T> {
  const signals = sources.filter((source) => source !== undefined);
  const fired = signals.find((source) => source.aborted);
  if (fired) return Promise.reject(fired.reason);

  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    function detach(): void {
      for (const source of signals) source.removeEventListener('abort', abort);
    }
    function abort(this: AbortSignal): void {
      detach();
      reject(this.reason);
      controller.abort(this.reason);
    }
    function commit(): void {
      controller.signal.throwIfAborted();
      detach();
    }
    for (const source of signals) {
      // Any number of calls may share a signal, and each removes its listener.
      setMaxListeners(0, source);
      source.addEventListener('abort', abort);
    }
    work({ signal: controller.signal, commit }).then(resolve, reject).finally(detach);
  });
}

export function pause(ms: number, ...sources: AbortSignal[]): Promise<void> {
  return abortable(sources, ({ signal }) => setTimeout(ms, undefined, { signal }));
}

/** Gives `work` a signal that fires after `ms`, or with a source, and waits for it to wind up. */
export async function withDeadline<T>(
  ms: number,
  expired: () => Error,
  sources: readonly AbortSignal[],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const timer = globalThis.setTimeout(() => deadline.abort(expired()), ms);
  let running: Promise<T> | undefined;
  try {
    return await abortable([deadline.signal, ...sources], ({ signal }) => {
      running = work(signal);
      return running;
    });
  } catch (error) {
    if (running) return await running;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

import { setTimeout } from 'node:timers/promises';

export interface Abortable {
  /** Fires with the reason of the first source that does. */
  signal: AbortSignal;
  /** The point of no return: throws if aborted, and otherwise lets the work finish whatever comes. */
  commit(): void;
}

type AbortListener = (reason: unknown) => void;

const listeners = new WeakMap<AbortSignal, Set<AbortListener>>();

/**
 * Gives a function that stops listening. A signal searches its whole list for each listener that is added
 * or removed, which is too slow for the thousands of calls that share one, so they share one listener too.
 */
export function onAbort(signal: AbortSignal, listener: AbortListener): () => void {
  const known = listeners.get(signal);
  const all = known ?? new Set();
  if (!known) {
    listeners.set(signal, all);
    const tellAll = (): void => {
      for (const one of all) one(signal.reason);
    };
    signal.addEventListener('abort', tellAll, { once: true });
  }
  all.add(listener);
  return () => void all.delete(listener);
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
    const stops = signals.map((source) => onAbort(source, abort));
    function detach(): void {
      for (const stop of stops) stop();
    }
    function abort(reason: unknown): void {
      detach();
      reject(reason);
      controller.abort(reason);
    }
    function commit(): void {
      controller.signal.throwIfAborted();
      detach();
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

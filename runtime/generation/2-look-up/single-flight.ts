import type { Progress } from '../../../sdk/index.js';
import type { Lifecycle } from '../../concurrency/lifecycle.js';
import type { AudioListener } from '../5-attempt/call-wire.js';

/** One call that waits for a result. */
export interface Waiter {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
  onAudio?: AudioListener;
}

/** The work on one key that all of this process's identical calls share. */
export interface Flight {
  /** Fires, with a {@link Dropped}, when the last waiter leaves. Each asking gives the current one. */
  unwanted(): AbortSignal;
  report(progress: Progress): void;
  /** Names the earliest waiter as the one who pays, and gives it. */
  charge(): Waiter | undefined;
}

/** Ends a flight that nobody wanted, before it sent anything. */
export class Dropped extends Error {}

/** Joins the flight for `key`, or starts it with `fly`. */
export type Flights<T> = (
  key: string,
  waiter: Waiter,
  fly: (flight: Flight) => Promise<T>,
) => Promise<{ result: T; paid: boolean }>;

class SharedFlight<T> implements Flight {
  readonly result: Promise<T>;
  payer: Waiter | undefined;
  readonly #waiters = new Set<Waiter>();
  #unwanted: AbortController | undefined;
  #progress: Progress | undefined;

  constructor(first: Waiter, fly: (flight: Flight) => Promise<T>) {
    this.#waiters.add(first);
    this.result = fly(this);
  }

  unwanted(): AbortSignal {
    this.#unwanted ??= new AbortController();
    if (this.#waiters.size === 0) this.#unwanted.abort(new Dropped());
    return this.#unwanted.signal;
  }

  report(progress: Progress): void {
    if (progress.phase === this.#progress?.phase && progress.percent === this.#progress.percent) return;
    this.#progress = progress;
    for (const waiter of this.#waiters) waiter.onProgress(progress);
  }

  charge(): Waiter | undefined {
    [this.payer] = this.#waiters;
    return this.payer;
  }

  join(waiter: Waiter): void {
    if (this.#waiters.size === 0) this.#unwanted = undefined;
    this.#waiters.add(waiter);
    if (this.#progress) waiter.onProgress(this.#progress);
  }

  leave(waiter: Waiter): void {
    this.#waiters.delete(waiter);
    if (this.#waiters.size === 0) this.#unwanted?.abort(new Dropped());
  }
}

export function createFlights<T>(lifecycle: Lifecycle): Flights<T> {
  const flights = new Map<string, SharedFlight<T>>();

  function board(key: string, waiter: Waiter, fly: (flight: Flight) => Promise<T>): SharedFlight<T> {
    const running = flights.get(key);
    running?.join(waiter);
    if (running) return running;
    const flight = new SharedFlight(waiter, (self) => fly(self).finally(() => flights.delete(key)));
    flights.set(key, flight);
    lifecycle.track(flight.result);
    return flight;
  }

  return async (key, waiter, fly) => {
    for (;;) {
      waiter.signal.throwIfAborted();
      const flight = board(key, waiter, fly);
      const leave = (): void => flight.leave(waiter);
      waiter.signal.addEventListener('abort', leave);
      // A progress listener may have aborted during boarding.
      if (waiter.signal.aborted) leave();
      try {
        return { result: await flight.result, paid: flight.payer === waiter };
      } catch (error) {
        // This waiter came just as the flight was given up, so it starts another.
        if (!(error instanceof Dropped)) throw error;
      } finally {
        waiter.signal.removeEventListener('abort', leave);
      }
    }
  };
}

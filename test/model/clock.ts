import { isPostgres } from '../processes/database.js';
import { query } from '../support/postgres.js';

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** No other timer has this length, so the clock knows a slot's deadline by it. It never passes by itself. */
export const SLOT_TIMEOUT_MS = 987_654;

export type Clock = Awaited<ReturnType<typeof takeOverClock>>;

/** Hides PostgreSQL's own clock, in this one database, behind one that runs ahead. */
function shiftDatabaseClock(url: string, offsetMs: number) {
  return query(
    url,
    `CREATE OR REPLACE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
      AS $$ SELECT pg_catalog.clock_timestamp() + interval '${offsetMs} milliseconds' $$;
    ALTER DATABASE ${new URL(url).pathname.slice(1)} SET search_path = public, pg_catalog`,
  );
}

/** Moves the time of this process and of the database at `location`. Timers and I/O stay real. */
export async function takeOverClock(location: string) {
  const { now } = Date;
  const { setTimeout } = globalThis;
  let deadlines: (() => void)[] = [];
  let offsetMs = 0;

  Date.now = () => now() + offsetMs;
  globalThis.setTimeout = Object.assign((callback: () => void, ms?: number, ...args: []) => {
    if (ms === SLOT_TIMEOUT_MS) deadlines.push(callback);
    return setTimeout(callback, ms, ...args);
  }, setTimeout);

  async function advance(ms: number) {
    offsetMs += ms;
    if (isPostgres(location)) await shiftDatabaseClock(location, offsetMs);
  }
  // Every run begins just after midnight, so a day never ends in the middle of a step.
  await advance(DAY_MS - (now() % DAY_MS) + 60_000);

  return {
    advance,
    /** Times out every attempt that is running. */
    passDeadlines() {
      for (const expire of deadlines) expire();
      deadlines = [];
    },
    restore() {
      Date.now = now;
      globalThis.setTimeout = setTimeout;
    },
  };
}

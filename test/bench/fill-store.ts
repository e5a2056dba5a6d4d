import Sqlite from 'better-sqlite3';
import { query } from '../support/postgres.js';
import { ours } from './harness.js';

export const FILES = Number(process.env.BENCH_FILES ?? 1_000_000);
export const SESSIONS = 1000;
export const PRICING = 'pricing = { perImage = 0.04 }\n';

export const isPostgres = (location: string) => location.startsWith('postgres');

/** Runs statements on a connection of its own, and gives the rows of the last. */
export async function runSql(location: string, statements: string[]) {
  let found: Record<string, unknown>[] = [];
  if (isPostgres(location)) {
    for (const statement of statements) found = await query(location, statement);
    return found;
  }
  const db = new Sqlite(location);
  db.exec('PRAGMA cache_size = -500000; PRAGMA synchronous = OFF');
  try {
    for (const text of statements) {
      const statement = db.prepare(text);
      if (statement.reader) found = statement.all() as typeof found;
      else statement.run();
    }
    return found;
  } finally {
    db.close();
  }
}

const numbers = (from: number, to: number) =>
  `(WITH RECURSIVE up(n) AS (SELECT ${from} UNION ALL SELECT n + 1 FROM up WHERE n < ${to}) SELECT n FROM up) AS up`;

const SESSION = `'s' || CAST(n % ${SESSIONS} AS TEXT)`;

/** Copies a table's real row once for each of `copies`. Every column that `changes` does not name keeps its value. */
async function copy(location: string, table: string, changes: Record<string, string>, where = 'TRUE') {
  const [real] = await runSql(location, [`SELECT * FROM ${table} LIMIT 1`]);
  const columns = Object.keys(real ?? {}).filter((column) => column !== 'seq' && column !== 'body');
  const values = columns.map((column) => changes[column] ?? `original.${column}`);
  await runSql(location, [
    `INSERT INTO ${table} (${columns}) SELECT ${values}
      FROM (SELECT * FROM ${table} LIMIT 1) AS original, copies WHERE ${where}`,
  ]);
}

/** Leaves a filled database as its own upkeep would. */
export const tidy = (location: string) =>
  runSql(location, [isPostgres(location) ? 'VACUUM ANALYZE' : 'PRAGMA wal_checkpoint(TRUNCATE)']);

/**
 * Makes one real generation in the session `s`, and copies its attempt until there are `attempts`, a second apart.
 * They are spread over the sessions `s0` to `s999`, each its own payer. The running totals do not count them yet.
 * The table `copies` keeps each one's number `n`, `hash` and `session`.
 */
export async function fillLedger(url: string, location: string, attempts: number) {
  const host = await ours(url, location, PRICING);
  await host.ctx.images.generate({ prompt: '2000 bytes of a harbour at dusk' });
  await host.close();

  const hash = isPostgres(location)
    ? "encode(sha256(CAST(CAST(n AS TEXT) AS BYTEA)), 'hex')"
    : 'lower(hex(randomblob(32)))';
  await runSql(location, [
    `CREATE TABLE copies AS SELECT n, ${hash} AS hash, ${SESSION} AS session FROM ${numbers(2, attempts)}`,
    `INSERT INTO media_sessions (id, incarnation, state) SELECT ${SESSION}, 1, 'active' FROM ${numbers(1, SESSIONS)}`,
  ]);
  await copy(location, 'media_attempts', {
    id: 'hash',
    prompt_hash: 'hash',
    session_id: 'session',
    payer: 'session',
    created_at: `original.created_at - CAST(${attempts} - n AS BIGINT) * 1000`,
  });
}

/** Fills the ledger, and gives each attempt a file. The copies have no bytes, and one in a hundred is unused. */
export async function fillStore(url: string, location: string, files: number) {
  await fillLedger(url, location, files);
  const isUsed = 'n % 100 <> 0';
  await runSql(location, [
    `INSERT INTO media_labels (media_id, session_id, label, folded)
      SELECT hash, session, 'A harbour at dusk, number ' || n, 'a harbour at dusk, number ' || n
      FROM copies WHERE ${isUsed}`,
  ]);
  await copy(location, 'media_assets', {
    id: 'hash',
    prompt_hash: 'hash',
    owner_session_id: `CASE WHEN ${isUsed} THEN session END`,
    // The older half share one time, which is the hard case for reading in order of age.
    created_at: `original.created_at - ${files} + CASE WHEN 2 * n > ${files} THEN n ELSE 0 END`,
  });
  await copy(location, 'media_refs', { media_id: 'hash', session_id: 'session' }, isUsed);
  await tidy(location);
}

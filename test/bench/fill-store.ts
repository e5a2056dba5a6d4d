import Sqlite from 'better-sqlite3';
import { query } from '../support/postgres.js';
import { ours } from './harness.js';

export const SESSIONS = 1000;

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

/**
 * Makes one real generation in the session `s`, and copies its rows until there are `files` files and attempts.
 * The copies have no bytes. They are spread over the sessions `s0` to `s999`, and one in a hundred is unused.
 * The table `copies` keeps each one's number `n`, `hash` and `session`.
 */
export async function fillStore(url: string, location: string, files: number) {
  const host = await ours(url, location);
  await host.ctx.images.generate({ prompt: '2000 bytes of a harbour at dusk' });
  await host.close();

  const numbers = (from: number, to: number) =>
    `(WITH RECURSIVE up(n) AS (SELECT ${from} UNION ALL SELECT n + 1 FROM up WHERE n < ${to}) SELECT n FROM up) AS up`;
  const session = `'s' || CAST(n % ${SESSIONS} AS TEXT)`;
  const hash = isPostgres(location)
    ? "encode(sha256(CAST(CAST(n AS TEXT) AS BYTEA)), 'hex')"
    : 'lower(hex(randomblob(32)))';
  const isUsed = 'n % 100 <> 0';
  await runSql(location, [
    `CREATE TABLE copies AS SELECT n, ${hash} AS hash, ${session} AS session FROM ${numbers(2, files)}`,
    `INSERT INTO media_sessions (id, incarnation, state) SELECT ${session}, 1, 'active' FROM ${numbers(1, SESSIONS)}`,
    `INSERT INTO media_labels (media_id, session_id, label, folded)
      SELECT hash, session, 'A harbour at dusk, number ' || n, 'a harbour at dusk, number ' || n
      FROM copies WHERE ${isUsed}`,
  ]);

  /** Every column that `changes` does not name keeps the real row's value. */
  async function copy(table: string, changes: Record<string, string>, where = 'TRUE') {
    const [real] = await runSql(location, [`SELECT * FROM ${table} LIMIT 1`]);
    const columns = Object.keys(real ?? {}).filter((column) => column !== 'seq' && column !== 'body');
    const values = columns.map((column) => changes[column] ?? `original.${column}`);
    await runSql(location, [
      `INSERT INTO ${table} (${columns}) SELECT ${values}
        FROM (SELECT * FROM ${table} LIMIT 1) AS original, copies WHERE ${where}`,
    ]);
  }
  // The older half share one time, which is the hard case for reading in order of age.
  const earlier = `original.created_at - ${files} + CASE WHEN 2 * n > ${files} THEN n ELSE 0 END`;
  const owner = `CASE WHEN ${isUsed} THEN session END`;
  await copy('media_assets', {
    id: 'hash',
    prompt_hash: 'hash',
    owner_session_id: owner,
    created_at: earlier,
  });
  await copy('media_refs', { media_id: 'hash', session_id: 'session' }, isUsed);
  await copy('media_attempts', {
    id: 'hash',
    prompt_hash: 'hash',
    session_id: 'session',
    created_at: earlier,
  });
  await runSql(location, isPostgres(location) ? ['VACUUM ANALYZE'] : ['PRAGMA wal_checkpoint(TRUNCATE)']);
}

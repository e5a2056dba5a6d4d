import type { Pool, PoolClient } from 'pg';
import { isMediaError } from '../../../sdk/errors.js';
import { sha256 } from '../bytes.js';
import { storeClosed, storeError } from '../store-error.js';
import { type Database, type Dialect, rows, type Step, type Steps } from './database.js';
import { migrate, needsMigration } from './schema.js';

/** The server ends a transaction that is silent for this long, so a frozen process cannot keep its locks. */
const STALLED_TRANSACTION_MS = 10_000;
const CONNECT_TIMEOUT_MS = 30_000;
const INT8_TYPE = 20;

/** Above this, locks are shared between names, because the server has room for only a few thousand. */
const LOCK_SLOTS = 1024;
/** The first half of our advisory keys, which keeps them apart from a host's own. */
const LOCK_CLASS = 0x6d77;

const dialect: Dialect = {
  now: 'CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)',
  serial: 'BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY',
  blob: 'BYTEA',
  scratchTable: 'UNLOGGED TABLE',
  holdRows: 'FOR KEY SHARE',
  findTable: 'SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?',
  *lock(names) {
    const slots = new Set(names.map((name) => Number.parseInt(sha256(name).slice(0, 6), 16) % LOCK_SLOTS));
    // Always in the same order, so that two batches cannot wait for each other.
    const sorted = [...slots].sort((a, b) => a - b);
    const sql = `SELECT pg_advisory_xact_lock(${LOCK_CLASS}, slot) FROM unnest(CAST(? AS INTEGER[])) AS slot`;
    yield* rows(sql, `{${sorted.join(',')}}`);
  },
};

function numbered(sql: string): string {
  let count = 0;
  return sql.replaceAll('?', () => `$${++count}`);
}

async function execute(client: PoolClient, step: Step): Promise<unknown> {
  if ('sql' in step) return (await client.query(numbered(step.sql), [...step.values])).rows;
  // A slow effect, such as a large S3 upload, must not look like a frozen process.
  const heartbeat = setInterval(() => client.query('SELECT 1').catch(() => {}), STALLED_TRANSACTION_MS / 3);
  try {
    return await step.effect();
  } finally {
    clearInterval(heartbeat);
  }
}

async function drive<T>(client: PoolClient, steps: Steps<T>): Promise<T> {
  let next = steps.next();
  while (!next.done) next = steps.next(await execute(client, next.value));
  return next.value;
}

async function driveAtomically<T>(client: PoolClient, steps: Steps<T>): Promise<T> {
  await client.query(
    `BEGIN ISOLATION LEVEL READ COMMITTED;
     SET LOCAL idle_in_transaction_session_timeout = ${STALLED_TRANSACTION_MS}`,
  );
  try {
    const result = await drive(client, steps);
    await client.query('COMMIT');
    return result;
  } catch (error) {
    await client.query('ROLLBACK').catch(() => {});
    throw error;
  }
}

async function createPool(url: string, maxConnections: number | undefined): Promise<Pool> {
  const { default: pg } = await import('pg');
  const types = new pg.TypeOverrides();
  types.setTypeParser(INT8_TYPE, Number);
  const pool = new pg.Pool({
    connectionString: url,
    max: maxConnections,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    allowExitOnIdle: true,
    types,
  });
  // A lost connection fails its next query. Unheard, the event would end the process.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));
  return pool;
}

export async function openPostgresDatabase(url: string, maxConnections?: number): Promise<Database> {
  const pool = await createPool(url, maxConnections);

  async function perform<T>(driver: typeof drive, steps: Steps<T>): Promise<T> {
    let client: PoolClient | undefined;
    try {
      client = await pool.connect();
      const result = await driver(client, steps);
      client.release();
      return result;
    } catch (error) {
      // After anything but a refusal of our own, the connection is not trusted again.
      client?.release(!isMediaError(error));
      throw storeError(error);
    }
  }

  try {
    if (await perform(drive, needsMigration(dialect))) await perform(driveAtomically, migrate(dialect));
  } catch (error) {
    await pool.end();
    throw error;
  }

  const running = new Set<Promise<unknown>>();
  let closed = false;
  async function tracked<T>(driver: typeof drive, steps: Steps<T>): Promise<T> {
    if (closed) throw storeClosed();
    const work = perform(driver, steps);
    running.add(work);
    return work.finally(() => running.delete(work));
  }

  return {
    dialect,
    run: (steps) => tracked(drive, steps),
    transaction: (steps) => tracked(driveAtomically, steps),
    insideForeignTransaction: () => false,
    async close() {
      closed = true;
      // A pool that is ending never serves those who still wait for a connection.
      await Promise.allSettled(running);
      await pool.end();
    },
  };
}

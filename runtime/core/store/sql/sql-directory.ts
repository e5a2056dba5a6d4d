import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { MediaError } from '../../../../sdk/errors.js';
import { createAsyncScope } from '../../concurrency/async-scope.js';
import { createKeyedMutex } from '../../concurrency/keyed-mutex.js';
import { createLeases } from '../../concurrency/leases.js';
import { idsIn } from '../../validation/find-refs.js';
import type { RecordChange, SessionDirectory, SessionRecord } from '../session-directory.js';
import {
  among,
  conditions,
  type Database,
  firstRow,
  fromJson,
  insertRows,
  queriesOn,
  raw,
  rows,
  type Steps,
  sql,
  tableOf,
  toJson,
} from './database.js';

/** Longer than a fork or an import of any real size holds a session. */
const MAX_LOCK_WAIT_MS = 120_000;
const MAX_PAUSE_MS = 100;

interface HeldLock {
  id: string;
  token: string;
  released: boolean;
}

interface SessionLocks {
  /** The same database, but a transaction begun under a lock fails if that lock has been lost. */
  fenced: Database;
  /** `leaseMs` is how long a dead process keeps a lock. */
  withLease(leaseMs: number): SessionDirectory['withLock'];
}

/**
 * A session's lock is a leased row. It holds no connection, so work under it cannot exhaust the pool,
 * and a dead or frozen holder loses it in the same way on both databases.
 */
export function createSessionLocks(database: Database): SessionLocks {
  const { now, holdRows } = database.dialect;
  const held = createAsyncScope<readonly HeldLock[]>();
  const inTurn = createKeyedMutex();

  function* take(lock: HeldLock, leaseMs: number): Steps<boolean> {
    const insert = `INSERT INTO media_session_locks (id, holder, lease_until) VALUES (?, ?, ${now} + ?)
      ON CONFLICT (id) DO NOTHING RETURNING id`;
    if (yield* firstRow(insert, lock.id, lock.token, leaseMs)) return true;
    // A delete waits for a transaction that the old holder has begun. On PostgreSQL an update would not.
    const expired = `DELETE FROM media_session_locks WHERE id = ? AND lease_until <= ${now} RETURNING id`;
    return (yield* firstRow(expired, lock.id)) !== undefined && (yield* take(lock, leaseMs));
  }

  async function acquire(lock: HeldLock, leaseMs: number): Promise<void> {
    const giveUpAt = performance.now() + Math.max(MAX_LOCK_WAIT_MS, 2 * leaseMs);
    for (let pauseMs = 2; performance.now() < giveUpAt; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
      if (await database.run(take(lock, leaseMs))) return;
      await setTimeout(pauseMs * (0.5 + Math.random()));
    }
    throw new MediaError('CONFLICT', `Session "${lock.id}" stayed locked by another process. Try again.`);
  }

  function* whileHeld<T>(locks: readonly HeldLock[], steps: Steps<T>): Steps<T> {
    for (const { id, token, released } of locks) {
      const query = `SELECT 1 FROM media_session_locks WHERE id = ? AND holder = ? ${holdRows}`;
      if (released || (yield* firstRow(query, id, token))) continue;
      const message = `This process stalled, and lost the lock of session "${id}". Try again.`;
      throw new MediaError('STORE_ERROR', message, { transient: true });
    }
    return yield* steps;
  }

  async function renew(tokens: readonly string[], leaseMs: number): Promise<string[]> {
    const renewal = sql`UPDATE media_session_locks SET lease_until = ${raw(now)} + ${leaseMs}
      WHERE holder ${among(tokens)} RETURNING holder`;
    const renewed = await database.run(rows<{ holder: string }>(renewal), { urgent: true });
    return renewed.map(({ holder }) => holder);
  }

  /** A failure to renew or release is safe to ignore: the lease expires, and `fenced` then refuses its holder's writes. */
  function withLease(leaseMs: number): SessionDirectory['withLock'] {
    const leases = createLeases({
      everyMs: leaseMs / 3,
      renew: (tokens) => renew(tokens, leaseMs),
      onFailure() {},
    });
    return (id, work) =>
      inTurn(id, async () => {
        const lock = { id, token: randomUUID(), released: false };
        await acquire(lock, leaseMs);
        const stopRenewing = leases.keep(lock.token);
        try {
          return await held.run([...(held.current() ?? []), lock], work);
        } finally {
          lock.released = true;
          stopRenewing();
          const release = rows('DELETE FROM media_session_locks WHERE id = ? AND holder = ?', id, lock.token);
          await database.run(release, { urgent: true }).catch(() => {});
        }
      });
  }

  const fenced: Database = {
    ...database,
    transaction: (steps, options) => database.transaction(whileHeld(held.current() ?? [], steps), options),
  };
  return { fenced, withLease };
}

type SessionColumns = Omit<SessionRecord, 'plugins'> & { plugins: string | null };

const SELECT_SESSIONS = sql`SELECT id, incarnation, state, plugins, owner_token_hash AS "ownerTokenHash" FROM media_sessions`;

function toSession(row: SessionColumns): SessionRecord {
  return { ...row, plugins: fromJson(row.plugins) };
}

function* remove(id: string): Steps<void> {
  yield* rows(sql`DELETE FROM media_record_files
    WHERE record_seq IN (SELECT seq FROM media_records WHERE session_id = ${id})`);
  yield* rows('DELETE FROM media_records WHERE session_id = ?', id);
  yield* rows('DELETE FROM media_sessions WHERE id = ?', id);
}

/** Notes which files each record names, so that a listing need not read every record. A deletion still reads them. */
export function* indexRecords(
  records: readonly { seq: number; sessionId: string; value: unknown }[],
): Steps<void> {
  const entries = records.flatMap(({ seq, sessionId, value }) =>
    [...new Set(idsIn([{ value }]))].map((id) => [seq, id, sessionId]),
  );
  yield* insertRows('media_record_files (record_seq, media_id, session_id)', entries);
}

function writeRecord(id: string, change: RecordChange): Steps<{ seq: number } | undefined> {
  const { collection, key, value } = change;
  if (value === undefined) {
    return firstRow(sql`DELETE FROM media_records
      WHERE session_id = ${id} AND collection = ${collection} AND key = ${key} RETURNING seq`);
  }
  return firstRow(sql`INSERT INTO media_records (session_id, collection, key, value)
    VALUES (${id}, ${collection}, ${key}, ${JSON.stringify(value)})
    ON CONFLICT (session_id, collection, key) DO UPDATE SET value = excluded.value RETURNING seq`);
}

function* write(sessionId: string, changes: readonly RecordChange[]): Steps<void> {
  const written = new Map<number, unknown>();
  for (const change of changes) {
    const row = yield* writeRecord(sessionId, change);
    if (row) written.set(row.seq, change.value);
  }
  yield* rows(sql`DELETE FROM media_record_files
    WHERE record_seq IN (SELECT CAST(key AS BIGINT) FROM ${tableOf([...written.keys()])})`);
  yield* indexRecords([...written].map(([seq, value]) => ({ seq, sessionId, value })));
}

export function createSqlDirectory(
  database: Database,
  withLock: SessionDirectory['withLock'],
): SessionDirectory {
  const { all, atomic, first } = queriesOn(database);
  return {
    async get(id) {
      const row = await first<SessionColumns>(sql`${SELECT_SESSIONS} WHERE id = ${id}`);
      return row ? toSession(row) : null;
    },
    list: async () => (await all<SessionColumns>(sql`${SELECT_SESSIONS} ORDER BY seq`)).map(toSession),
    async save({ id, incarnation, state, plugins, ownerTokenHash }) {
      const saved = rows(sql`INSERT INTO media_sessions (id, incarnation, state, plugins, owner_token_hash)
        VALUES (${id}, ${incarnation}, ${state}, ${toJson(plugins)}, ${ownerTokenHash})
        ON CONFLICT (id) DO UPDATE SET incarnation = excluded.incarnation, state = excluded.state,
          plugins = excluded.plugins, owner_token_hash = excluded.owner_token_hash`);
      await database.transaction(saved, { durable: true });
    },
    remove: atomic(remove, { durable: true }),
    async records(id, { collection, key, limit = Number.MAX_SAFE_INTEGER } = {}) {
      const where = conditions({ 'session_id =': id, 'collection =': collection, 'key =': key });
      const query = sql`SELECT collection, key, value FROM media_records WHERE ${where} ORDER BY seq LIMIT ${limit}`;
      const found = await all<{ collection: string; key: string; value: string }>(query);
      return found.map((row) => ({ ...row, value: JSON.parse(row.value) }));
    },
    write: atomic(write, { durable: true }),
    withLock,
  };
}

export type UnreleasedSessions = ReturnType<typeof createUnreleasedSessions>;

/** The ids of deleted sessions whose files may still be claimed. No new session may take one yet. */
export function createUnreleasedSessions(database: Database) {
  const { givesRow } = queriesOn(database);
  return {
    async add(id: string): Promise<void> {
      const query = 'INSERT INTO media_unreleased_sessions (id) VALUES (?) ON CONFLICT DO NOTHING';
      await database.transaction(rows(query, id), { durable: true });
    },
    has: (id: string): Promise<boolean> =>
      givesRow(sql`SELECT 1 FROM media_unreleased_sessions WHERE id = ${id}`),
    async delete(id: string): Promise<void> {
      await database.transaction(rows('DELETE FROM media_unreleased_sessions WHERE id = ?', id));
    },
  };
}

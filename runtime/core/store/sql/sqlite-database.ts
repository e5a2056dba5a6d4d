import { closeSync, fdatasync, openSync, realpathSync } from 'node:fs';
import { promisify } from 'node:util';
import Sqlite from 'better-sqlite3';
import { OutdatedStore, rethrowAsStoreError, storeClosed, storeError } from '../store-error.js';
import type { Database, Dialect, Step, Steps, WriteOptions } from './database.js';
import { migrate, needsMigration } from './schema.js';
import type { SqliteConnection } from './sqlite-connection.js';

const syncData = promisify(fdatasync);

const dialect: Dialect = {
  name: 'sqlite',
  now: 'mediawire_now()',
  serial: 'INTEGER PRIMARY KEY',
  blob: 'BLOB',
  scratchTable: 'TABLE',
  holdRows: '',
  findTable: "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?",
  resultFiles: "SELECT value ->> 'id' AS id FROM json_each(result, '$.assets')",
  // BEGIN IMMEDIATE has locked the whole database already.
  *lock() {},
};

/**
 * Gives a function that resolves once every earlier commit is on the disk. It syncs the write-ahead log, as
 * `synchronous = FULL` would, but off the event loop, and once for all the commits that wait together. SQLite takes no
 * lock on that file, so closing it here releases none.
 */
function logSyncer(path: string): () => Promise<void> {
  let running: Promise<void> | undefined;
  let next: Promise<void> | undefined;
  async function sync(): Promise<void> {
    try {
      const log = openSync(path, 'r+');
      await syncData(log).finally(() => closeSync(log));
    } catch (error) {
      // The last connection has closed, and synced the log into the database.
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
  }
  function begin(): Promise<void> {
    next = undefined;
    running = sync().finally(() => {
      running = undefined;
    });
    return running;
  }
  return () => {
    // A sync that is under way may have begun before this commit, so it waits for the next.
    next ??= running?.then(begin, begin);
    return next ?? begin();
  };
}

export function openSqliteDatabase({ db, release }: SqliteConnection, mayUpgrade = true): Database {
  const statements = new Map<string, Sqlite.Statement>();
  let closed = false;
  // SQLite lives on this machine, so its clock is the process's own.
  db.function('mediawire_now', () => BigInt(Date.now()));

  function execute(step: Step): unknown {
    if ('effect' in step) return step.effect();
    if ('together' in step) return step.together.map(execute).at(-1);
    let statement = statements.get(step.sql);
    if (!statement) {
      statement = db.prepare(step.sql);
      statements.set(step.sql, statement);
    }
    if (statement.reader) return statement.all(step.values);
    statement.run(step.values);
    return [];
  }

  function runSteps<T>(steps: Steps<T>): T {
    let next = steps.next();
    while (!next.done) next = steps.next(execute(next.value));
    return next.value;
  }

  // Inside a host's own transaction, better-sqlite3 makes this a savepoint.
  const runAtomically = db.transaction(runSteps).immediate as typeof runSteps;

  function perform<T>(driver: typeof runSteps, steps: Steps<T>): T {
    if (closed) throw storeClosed();
    try {
      return driver(steps);
    } catch (error) {
      throw storeError(error);
    }
  }

  const syncLog = logSyncer(db.memory ? '' : `${realpathSync(db.name)}-wal`);
  /** A commit reaches the operating system at once, and the disk only when asked, which takes far longer. */
  async function commit<T>(driver: typeof runSteps, steps: Steps<T>, options?: WriteOptions): Promise<T> {
    const result = perform(driver, steps);
    if (options?.durable && !db.memory && !db.inTransaction) await syncLog().catch(rethrowAsStoreError);
    return result;
  }

  if (perform(runSteps, needsMigration(dialect))) {
    if (!mayUpgrade) throw new OutdatedStore();
    perform(runAtomically, migrate(dialect));
  }

  return {
    dialect,
    run: (steps, options) => commit(runSteps, steps, options),
    transaction: (steps, options) => commit(runAtomically, steps, options),
    insideForeignTransaction: () => db.inTransaction,
    async close() {
      closed = true;
      release();
    },
  };
}

/**
 * A database in memory, so that the memory store runs the same SQL as the others.
 * It has nothing to close, and goes with the last reference to it.
 */
export function openPrivateDatabase(): Database {
  return { ...openSqliteDatabase({ db: new Sqlite(':memory:'), release() {} }), async close() {} };
}

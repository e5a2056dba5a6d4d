import type { MediaStore } from '../../../sdk/index.js';
import { type Tables, withTables } from '../backend.js';
import type { ByteStore } from '../bytes.js';
import { createMediaStore } from '../media-store.js';
import type { Database } from './database.js';
import { createSessionLocks } from './session-locks.js';
import { createSqlCatalog } from './sql-catalog.js';
import { createSqlDirectory } from './sql-directory.js';
import { createSqlFileRows } from './sql-file-rows.js';
import { createSqlLedger } from './sql-ledger.js';
import { createSqlPluginFileMetadata } from './sql-plugin-file-metadata.js';

/** Joins a migrated database and a place for bytes into a store. */
export function createSqlStore(database: Database, bytes: ByteStore): MediaStore {
  const { fenced, withLock } = createSessionLocks(database);
  const tables: Tables = {
    ledger: createSqlLedger(database),
    fileMetadata: createSqlPluginFileMetadata(fenced),
    fileRows: createSqlFileRows(fenced),
    openDirectory: (leaseMs) => createSqlDirectory(fenced, (id, work) => withLock(id, leaseMs, work)),
  };
  return withTables(createMediaStore(createSqlCatalog(fenced, bytes), bytes), tables, bytes);
}

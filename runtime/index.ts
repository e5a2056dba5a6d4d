/**
 * What a host needs: the runtime and its stores.
 * @module mediawire
 */
export { createMemoryMediaStore } from './store/memory-store.js';
export { createPgMediaStore, type PgMediaStoreOptions } from './store/postgres-store.js';
export type * from './store/session-directory.js';
export { acquireSqliteConnection, type SqliteConnection } from './store/sql/sqlite-connection.js';
export { createSqliteMediaStore, type SqliteMediaStoreOptions } from './store/sqlite-store.js';

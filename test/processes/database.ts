import { createPgMediaStore, createSqliteMediaStore } from '../../runtime/index.js';

export const isPostgres = (location: string) => location.startsWith('postgres');

/** Opens the store at a SQLite path or a PostgreSQL URL. */
export async function openStoreAt(location: string, maxConnections?: number) {
  return isPostgres(location)
    ? createPgMediaStore(location, { maxConnections })
    : createSqliteMediaStore(location);
}

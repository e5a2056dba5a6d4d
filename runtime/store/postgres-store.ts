import { z } from 'zod';
import type { MediaStore } from '../../sdk/index.js';
import { parseInput } from './identifiers.js';
import { openPostgresDatabase } from './sql/postgres-database.js';
import { createRowBytes } from './sql/row-bytes.js';
import { createSqlStore } from './sql/sql-store.js';

/** Options of {@link createPgMediaStore}. */
export interface PgMediaStoreOptions {
  /** The size of the connection pool. Default 10; one is enough to work. */
  maxConnections?: number;
}

/** A store in PostgreSQL, which processes on many machines may share. */
export async function createPgMediaStore(
  databaseUrl: string,
  options: PgMediaStoreOptions = {},
): Promise<MediaStore> {
  const database = await openPostgresDatabase(
    parseInput(z.string().min(1), databaseUrl, 'The database URL'),
    parseInput(z.int().positive().optional(), options.maxConnections, 'maxConnections'),
  );
  return createSqlStore(database, createRowBytes(database));
}

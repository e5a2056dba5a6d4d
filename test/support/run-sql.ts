import Sqlite from 'better-sqlite3';
import { query } from './postgres.js';

/** Changes a SQLite file or a PostgreSQL database behind its store's back. */
export async function runSql(location: string, statements: string[]) {
  const sql = statements.join(';\n');
  if (location.startsWith('postgres')) await query(location, sql);
  else new Sqlite(location).exec(sql).close();
}

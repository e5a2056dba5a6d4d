import { backendOf } from '../../runtime/store/backend.js';
import { attemptColumns, attemptRows } from '../../runtime/store/sql/ledger/attempt-rows.js';
import type { MediaStore } from '../../sdk/index.js';

/** Every attempt that was submitted, oldest first, whole. */
export function submittedAttempts(store: MediaStore) {
  const { database } = backendOf(store);
  const sql = `SELECT ${attemptColumns(database.dialect)} FROM media_attempts WHERE submits > 0 ORDER BY seq`;
  return database.run(attemptRows(sql));
}

/* What front ends may use of the store. The other files are its insides. */
export { READ_CHUNK_BYTES, sha256 } from './bytes.js';
export { isFinished } from './job-rows.js';
export { foldForSearch, searchWordsOf, shortened, toLabel } from './labels.js';
export { createMemoryMediaStore } from './memory-store.js';
export { withPin } from './pins.js';
export { createPgMediaStore, openPgStore, type PgMediaStoreOptions } from './postgres/postgres-store.js';
export type { RenewingS3Options, S3Options } from './postgres/s3-options.js';
export type * from './session-directory.js';
export { createSqliteMediaStore, readSqliteStore, type SqliteMediaStoreOptions } from './sqlite-store.js';
export { rethrowAsStoreError, storeError } from './store-error.js';
export { createRangeReader, onlyRange } from './third-party.js';
export { type VerifyReport, verifyStore } from './verify.js';

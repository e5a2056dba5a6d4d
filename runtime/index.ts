/**
 * What a host needs: the runtime and its stores.
 * @module mediawire
 */
export type { Budget } from './config/slot.js';
export { createRuntime } from './create-runtime.js';
export type { Gateway, GatewayResult } from './generation/gateway.js';
export type { ActionDescription } from './plugins/describe-action.js';
export { type LoadPluginOptions, loadPlugin } from './plugins/load-plugin.js';
export type { PluginTrust } from './plugins/plugin-set.js';
export type * from './runtime-types.js';
export type { ImportFile, ImportSource } from './sessions/import-files.js';
export type { ContextOptions } from './sessions/plugin-context.js';
export type { Session } from './sessions/session.js';
export type { Job } from './sessions/session-jobs.js';
export type { BudgetSource, BudgetStatus, BudgetSubject } from './spending/budgets.js';
export type { UnknownOutcome, UsageFilter, UsageReport, UsageTotals } from './spending/usage-report.js';
export type { JobStatus } from './store/job-rows.js';
export { createMemoryMediaStore } from './store/memory-store.js';
export { createPgMediaStore, type PgMediaStoreOptions } from './store/postgres-store.js';
export type { RenewingS3Options, S3Options } from './store/s3-options.js';
export type * from './store/session-directory.js';
export { acquireSqliteConnection, type SqliteConnection } from './store/sql/sqlite-connection.js';
export { createSqliteMediaStore, type SqliteMediaStoreOptions } from './store/sqlite-store.js';

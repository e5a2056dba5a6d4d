/**
 * What a host needs: the runtime and its stores.
 * @module mediawire
 */
export type { Budget } from './core/config/slot.js';
export type { Gateway, GatewayResult } from './core/generation/gateway.js';
export type { BudgetSource, BudgetStatus, BudgetSubject } from './core/ledger/budgets.js';
export type { UsageFilter } from './core/ledger/ledger.js';
export type { UnknownOutcome, UsageReport, UsageTotals } from './core/ledger/usage-report.js';
export type { ActionDescription } from './core/plugins/describe-action.js';
export { type LoadPluginOptions, loadPlugin, type PluginTrust } from './core/plugins/load-plugin.js';
export { createMemoryMediaStore } from './core/store/memory-store.js';
export { createPgMediaStore, type PgMediaStoreOptions } from './core/store/postgres/postgres-store.js';
export type { RenewingS3Options, S3Options } from './core/store/postgres/s3-options.js';
export type * from './core/store/session-directory.js';
export { acquireSqliteConnection, type SqliteConnection } from './core/store/sql/sqlite-connection.js';
export { createSqliteMediaStore, type SqliteMediaStoreOptions } from './core/store/sqlite-store.js';
export { createRuntime } from './create-runtime.js';
export type { ImportFile, ImportSource } from './features/sessions/import-media.js';
export type { ContextOptions } from './features/sessions/plugin-context.js';
export type { Job, Session, StartOptions } from './features/sessions/session.js';
export type * from './runtime-types.js';

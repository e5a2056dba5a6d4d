import { randomUUID } from 'node:crypto';
import { createMemoryMediaStore, createPgMediaStore, type PgMediaStoreOptions } from 'mediawire';
import type { MediaStore } from 'mediawire/sdk';
import { expect, onTestFinished } from 'vitest';
import type { AttemptDraft, Candidacy } from '../../runtime/core/ledger/ledger.js';
import { backendOf, storeInternals } from '../../runtime/core/store/backend.js';
import { addNotes, indexNotes } from '../../runtime/core/store/metadata.js';
import type { Dialect } from '../../runtime/core/store/sql/database.js';
import { version1 } from '../../runtime/core/store/sql/migrations/version-1.js';
import { openPrivateDatabase } from '../../runtime/core/store/sql/sqlite-database.js';
import { backends, postgres, type TestBackend } from '../support/backends.js';
import { query } from '../support/postgres.js';

export const bytesOf = (text: string) => new TextEncoder().encode(text);

/** Only the public methods, as in a store that somebody else wrote. */
export function thirdPartyStore() {
  return Object.fromEntries(Object.entries(createMemoryMediaStore())) as unknown as MediaStore;
}

/** What a runtime makes of a store. A third-party one gets its tables in memory. */
export const anyBackendOf = (store: MediaStore) =>
  backendOf(store, storeInternals(store) ? undefined : openPrivateDatabase());

export const tableBackends: TestBackend[] = [
  ...backends,
  {
    name: 'a third-party store',
    create: async () => ({ location: '', open: async () => thirdPartyStore() }),
  },
];

export const lease = { token: 'holder', ms: 600_000 };

export function draft(fields: Partial<AttemptDraft> = {}): AttemptDraft {
  return {
    id: randomUUID(),
    scope: 's1:1',
    pluginId: 'p',
    promptHash: 'h',
    sessionId: 's1',
    kind: 'image',
    slot: 'image',
    provider: 'openai',
    model: 'm',
    ...{
      payer: 's1',
      runId: null,
      fallbackFor: '',
      account: 'a',
      wholeHash: null,
      estimate: null,
      plan: null,
    },
    live: true,
    warnings: [],
    ...fields,
  };
}

/** Stands for election with no rivals and no limits, unless they are given. */
export function candidacy(attempt: AttemptDraft, rest: Partial<Candidacy> = {}): Candidacy {
  return { draft: attempt, lease, rivalHashes: [], askedAt: Number.POSITIVE_INFINITY, limits: [], ...rest };
}

/** The store at a PostgreSQL URL that is not a test database's own. It is closed after the test. */
export async function openAt(url: string, options?: PgMediaStoreOptions) {
  const store = await createPgMediaStore(url, options);
  onTestFinished(() => store.close?.());
  return store;
}

/** PostgreSQL, reached at the address that `via` gives for each new database. */
export function postgresVia(
  via: (url: string) => Promise<string>,
  options?: PgMediaStoreOptions,
): TestBackend {
  return {
    name: 'postgres',
    async create() {
      const location = await via((await postgres.create()).location);
      return { location, open: () => openAt(location, options) };
    },
  };
}

export const databaseOf = (store: MediaStore) => storeInternals(store)?.database ?? expect.unreachable();

/** Gives a PostgreSQL database the empty tables of schema version 1. */
export async function createVersion1(url: string) {
  const types = {
    serial: 'BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY',
    blob: 'BYTEA',
    scratchTable: 'TABLE',
  };
  const marker =
    'CREATE TABLE media_schema (version INTEGER PRIMARY KEY); INSERT INTO media_schema VALUES (1)';
  await query(url, [...version1(types as Dialect), marker].join(';'));
}

export function saveNotes(database, holder, refs) {
  function* steps() {
    yield* indexNotes(yield* addNotes(holder, refs));
  }
  return database.transaction(steps());
}

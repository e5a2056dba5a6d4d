import { join } from 'node:path';
import {
  createMemoryMediaStore,
  createPgMediaStore,
  createSqliteMediaStore,
  type PgMediaStoreOptions,
  type SqliteMediaStoreOptions,
} from 'mediawire';
import type { MediaStore } from 'mediawire/sdk';
import { onTestFinished } from 'vitest';
import { createDatabase } from './postgres.js';
import { tempFolder } from './temp-folder.js';

export interface TestDatabase {
  /** Each call is a restart or a second process. The store is closed after the test. */
  open(options?: PgMediaStoreOptions & SqliteMediaStoreOptions): Promise<MediaStore>;
  /** The SQLite path or the PostgreSQL URL, for a child process. */
  location: string;
}

export interface TestBackend {
  name: string;
  /** An empty database that lives as long as the current test. */
  create(): Promise<TestDatabase>;
}

const postgresServer = process.env.MEDIAWIRE_TEST_POSTGRES ?? '';

/** For `describe.runIf`. Where it is false, the global set-up has said why. */
export const hasPostgres = postgresServer !== '';

function closedAfterTest(store: MediaStore) {
  onTestFinished(() => store.close?.());
  return store;
}

export const memory: TestBackend = {
  name: 'memory',
  async create() {
    const store = createMemoryMediaStore();
    return { location: '', open: async () => store };
  },
};

export const sqlite: TestBackend = {
  name: 'sqlite',
  async create() {
    const location = join(tempFolder(), 'media.db');
    return { location, open: async (options) => closedAfterTest(createSqliteMediaStore(location, options)) };
  },
};

export const postgres: TestBackend = {
  name: 'postgres',
  async create() {
    const { url, drop } = await createDatabase(postgresServer);
    onTestFinished(drop);
    return {
      location: url,
      open: async (options) => closedAfterTest(await createPgMediaStore(url, options)),
    };
  },
};

export const durableBackends = hasPostgres ? [sqlite, postgres] : [sqlite];

export const backends = [memory, ...durableBackends];

/** A new, empty store, for a test that opens it only once. */
export async function openStore(backend: TestBackend) {
  return (await backend.create()).open();
}

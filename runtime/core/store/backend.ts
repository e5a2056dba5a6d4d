import { hasCode, MediaError } from '../../../sdk/errors.js';
import type { MediaStore } from '../../../sdk/index.js';
import type { Ledger } from '../ledger/ledger.js';
import { createSqlLedger } from '../ledger/sql/index.js';
import type { ByteStore } from './bytes.js';
import { type Capacity, watchCapacity } from './capacity.js';
import type { Catalog, StoredFile } from './catalog.js';
import type { CheckedReads } from './checked-reads.js';
import { createFileRows, type FileRows, filesHolder } from './file-rows.js';
import { createJobRows, type JobRows } from './job-rows.js';
import { createSqlLabels, type Labels } from './labels.js';
import { createPluginFileMetadata, type OutsideFiles, type PluginFileMetadata } from './metadata.js';
import { pinFor } from './pins.js';
import type { SessionDirectory } from './session-directory.js';
import { createSessionFiles, forgetDescriptions, type SessionFiles } from './session-files.js';
import type { Database } from './sql/database.js';
import {
  createSessionLocks,
  createSqlDirectory,
  createUnreleasedSessions,
  type UnreleasedSessions,
} from './sql/sql-directory.js';
import { overriding, viewOfThirdParty } from './third-party.js';

/** What the runtime keeps beside a store's files. */
export interface Tables {
  /**
   * The built-in store's own database. For a third-party store, the one that `ledger` names.
   * A transaction that is begun under a session's lock fails if that lock has been lost.
   */
  database: Database;
  ledger: Ledger;
  fileMetadata: PluginFileMetadata;
  sessionFiles: SessionFiles;
  unreleasedSessions: UnreleasedSessions;
  fileRows: FileRows;
  labels: Labels;
  jobs: JobRows;
  /** `leaseMs` is how long a dead process keeps a session's lock. */
  openDirectory(leaseMs: number): SessionDirectory;
}

export function createTables(database: Database, outside?: OutsideFiles): Tables {
  const { fenced, withLease } = createSessionLocks(database);
  return {
    database: fenced,
    ledger: createSqlLedger(database),
    fileMetadata: createPluginFileMetadata(fenced, outside),
    sessionFiles: createSessionFiles(fenced),
    unreleasedSessions: createUnreleasedSessions(fenced),
    fileRows: createFileRows(fenced),
    labels: createSqlLabels(fenced),
    jobs: createJobRows(fenced),
    openDirectory: (leaseMs) => createSqlDirectory(fenced, withLease(leaseMs)),
  };
}

/** What the runtime may reach of a built-in store, beyond the public methods. */
export interface StoreInternals extends Tables, Pick<CheckedReads<StoredFile>, 'inspect'> {
  catalog: Catalog;
  bytes: ByteStore;
  /** The store's own methods, by which a host's replacement of one is known. */
  methods?: MediaStore;
}

/** A store together with its tables. A third-party store has no `catalog` and no `bytes`. */
export interface Backend extends Tables, Partial<Pick<StoreInternals, 'catalog' | 'bytes'>> {
  /** The host's store, watched for puts that fail, and with every read checked. */
  store: MediaStore;
  /** The very object that the host gave. */
  hostStore: MediaStore;
  capacity: Capacity;
  /** Releases a session's claims, and all that the tables know of it. */
  releaseSession(sessionId: string): Promise<void>;
  /** Closes what was opened for it. A store that the host gave stays open. */
  close(): Promise<void>;
}

// A property, so that a host's `{ ...store, put: logged }` keeps the ledger and sessions that it has.
const INTERNALS = Symbol('mediawire.store');

type BuiltInStore = MediaStore & { [INTERNALS]?: StoreInternals };

/** A built-in store's internals, or `undefined` for a third-party store. */
export function storeInternals(store: BuiltInStore): StoreInternals | undefined {
  return store[INTERNALS];
}

/** Whether this is a built-in store in which the host has replaced none of these methods. */
export function hasOwnMethods(store: MediaStore, ...names: (keyof MediaStore)[]): boolean {
  const own = storeInternals(store)?.methods;
  return own !== undefined && names.every((name) => own[name] === store[name]);
}

async function releaseEverywhere(store: MediaStore, tables: Tables, sessionId: string): Promise<void> {
  await store.releaseSession(sessionId);
  // An id with a colon belongs to a pin or another internal holder, which has no rows in these tables.
  if (sessionId.includes(':')) return;
  await tables.jobs.release(sessionId);
  for (const attemptId of await tables.ledger.release(sessionId))
    await store.releaseSession(pinFor(attemptId));
  await tables.database.transaction(forgetDescriptions(sessionId));
  await tables.fileRows.remove({ sessionId });
  await store.releaseSession(filesHolder(sessionId));
}

export function withInternals(store: MediaStore, internals: StoreInternals): MediaStore {
  const builtIn: BuiltInStore = {
    ...store,
    releaseSession: (sessionId) => releaseEverywhere(store, internals, sessionId),
    [INTERNALS]: internals,
  };
  internals.methods = { ...builtIn };
  return builtIn;
}

const thirdPartySessionFiles = new WeakMap<MediaStore, SessionFiles>();

/**
 * Found from the store alone, because public functions such as `latestPictures` are given no runtime. A third-party
 * store has them only while a runtime is open on it.
 */
export function sessionFilesOf(store: MediaStore): SessionFiles | undefined {
  return thirdPartySessionFiles.get(store) ?? storeInternals(store)?.sessionFiles;
}

function thirdPartyBackend(hostStore: MediaStore, database: Database): Backend {
  const view = viewOfThirdParty(hostStore, database);
  const capacity = watchCapacity(view.store, undefined);
  const store = overriding(view.store, { put: capacity.put });
  const tables = createTables(database, view.files);
  thirdPartySessionFiles.set(store, tables.sessionFiles).set(hostStore, tables.sessionFiles);
  return {
    ...tables,
    store,
    hostStore,
    capacity,
    releaseSession: (id) => releaseEverywhere(store, tables, id),
    close() {
      if (thirdPartySessionFiles.get(hostStore) === tables.sessionFiles)
        thirdPartySessionFiles.delete(hostStore);
      return database.close();
    },
  };
}

/** With `ledger`, the tables are there, and the store is used through its public methods alone. */
export function backendOf(hostStore: MediaStore, ledger?: Database): Backend {
  if (ledger) return thirdPartyBackend(hostStore, ledger);
  const internals = storeInternals(hostStore);
  if (!internals)
    throw new MediaError('INVALID_REQUEST', 'A third-party store needs a database for its ledger.');
  const capacity = watchCapacity(hostStore, internals.bytes);
  const store = overriding(hostStore, { put: capacity.put });
  return {
    ...internals,
    store,
    hostStore,
    capacity,
    releaseSession: (id) => store.releaseSession(id),
    async close() {},
  };
}

/** Gives a fork a reference to every file that its parent owns or references, under the same plugin. */
export async function copyRefs(store: MediaStore, fromSessionId: string, toSessionId: string): Promise<void> {
  const parts = storeInternals(store);
  if (parts) return parts.catalog.copyRefs(fromSessionId, toSessionId);

  // The public methods cannot list one session's references, so this reads everyone's.
  const referenced = (await store.listRefs()).filter(({ sessionId }) => sessionId === fromSessionId);
  const owned = await store.listByMetadata(fromSessionId, {});
  const held = new Map([
    ...owned.map(({ id, ownerPluginId }) => [id, ownerPluginId] as const),
    ...referenced.map(({ mediaId, pluginId }) => [mediaId, pluginId] as const),
  ]);
  for (const [id, pluginId] of held) {
    await store.addRef(id, toSessionId, pluginId ?? undefined).catch((error: unknown) => {
      if (!hasCode(error, 'NOT_FOUND')) throw error;
    });
  }
}

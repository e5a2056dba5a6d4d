import type { MediaStore } from '../../sdk/index.js';
import type { ByteStore } from './bytes.js';
import { type FileRows, filesHolder } from './file-rows.js';
import type { Ledger } from './ledger.js';
import { createMemoryTables } from './memory/memory-tables.js';
import { pinFor } from './pins.js';
import type { PluginFileMetadata } from './plugin-file-metadata.js';
import type { SessionDirectory } from './session-directory.js';

/** What a built-in store keeps beside its files, in the same database. */
export interface Tables {
  ledger: Ledger;
  fileMetadata: PluginFileMetadata;
  fileRows: FileRows;
  /** `leaseMs` is how long a dead process keeps a session's lock. */
  openDirectory(leaseMs: number): SessionDirectory;
}

/** A store together with its tables. */
export interface Backend extends Tables {
  store: MediaStore;
  /** Absent for a third-party store, whose tables are in memory and forget at a restart. */
  bytes?: ByteStore;
  /** Releases a session's claims, and all that the tables know of it. */
  releaseSession(sessionId: string): Promise<void>;
}

// A property rather than a WeakMap, so that it survives a host's `{ ...store, put: logged }`.
const BUILT_IN = Symbol('mediawire.builtIn');

type BuiltInStore = MediaStore & { [BUILT_IN]?: { tables: Tables; bytes: ByteStore } };

async function releaseEverywhere(store: MediaStore, tables: Tables, sessionId: string): Promise<void> {
  await store.releaseSession(sessionId);
  // A holder with a colon is a pin or the like, and has no rows.
  if (sessionId.includes(':')) return;
  for (const attemptId of await tables.ledger.release(sessionId))
    await store.releaseSession(pinFor(attemptId));
  await tables.fileMetadata.release(sessionId);
  await tables.fileRows.remove({ sessionId });
  await store.releaseSession(filesHolder(sessionId));
}

export function withTables(store: MediaStore, tables: Tables, bytes: ByteStore): MediaStore {
  const builtIn: BuiltInStore = {
    ...store,
    releaseSession: (sessionId) => releaseEverywhere(store, tables, sessionId),
    [BUILT_IN]: { tables, bytes },
  };
  return builtIn;
}

export function backendOf(store: BuiltInStore): Backend {
  const builtIn = store[BUILT_IN];
  if (builtIn) {
    return {
      ...builtIn.tables,
      store,
      bytes: builtIn.bytes,
      releaseSession: (id) => store.releaseSession(id),
    };
  }
  const tables = createMemoryTables(store);
  return { ...tables, store, releaseSession: (id) => releaseEverywhere(store, tables, id) };
}

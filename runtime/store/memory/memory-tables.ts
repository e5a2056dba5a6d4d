import type { MediaRef, MediaStore } from '../../../sdk/index.js';
import { createKeyedMutex } from '../../concurrency/keyed-mutex.js';
import type { FileRow, FileRowQuery, FileRows } from '../file-rows.js';
import type { Ledger } from '../ledger.js';
import type { PluginFileMetadata } from '../plugin-file-metadata.js';
import type { SessionDirectory, SessionRecord, SessionRow } from '../session-directory.js';
import { Grouped } from './grouped.js';
import { createMemoryLedger } from './memory-ledger.js';

function createMemoryNotes(store: MediaStore): PluginFileMetadata {
  const fileMetadata = new Grouped<{ pluginId: string; ref: MediaRef }>();

  function add(sessionId: string, pluginId: string, ref: MediaRef): void {
    const key = `${ref.id}${pluginId}`;
    if (!fileMetadata.get(sessionId, key))
      fileMetadata.set(sessionId, key, { pluginId, ref: structuredClone(ref) });
  }

  return {
    async add({ sessionId, pluginId }, refs) {
      for (const ref of refs) add(sessionId, pluginId, ref);
    },
    holds: async ({ sessionId, pluginId }, id) =>
      fileMetadata.get(sessionId, `${id}${pluginId}`) !== undefined && store.isReferencedBy(id, sessionId),
    async list({ sessionId, pluginId }) {
      const readable: MediaRef[] = [];
      for (const note of fileMetadata.values(sessionId)) {
        if (note.pluginId !== pluginId || !(await store.isReferencedBy(note.ref.id, sessionId))) continue;
        readable.push(structuredClone(note.ref));
      }
      return readable;
    },
    async copy(fromSessionId, toSessionId) {
      for (const { pluginId, ref } of fileMetadata.values(fromSessionId)) add(toSessionId, pluginId, ref);
    },
    release: async (sessionId) => fileMetadata.clear(sessionId),
  };
}

function createMemoryFileRows(): FileRows {
  const rows = new Map<string, FileRow>();
  const keyOf = (row: FileRow): string => `${row.id}\0${row.sessionId ?? ''}`;

  function matching(query: FileRowQuery): FileRow[] {
    const wanted = Object.entries(query).filter(([, value]) => value !== undefined);
    return [...rows.values()].filter((row) =>
      wanted.every(([key, value]) => row[key as keyof FileRow] === value),
    );
  }

  return {
    async save(added) {
      for (const row of added) rows.set(keyOf(row), { ...row });
    },
    find: async (query) => matching(query).map((row) => ({ ...row })),
    async remove(query) {
      for (const row of matching(query)) rows.delete(keyOf(row));
    },
  };
}

function createMemoryDirectory(): SessionDirectory {
  const sessions = new Map<string, SessionRecord>();
  const records = new Grouped<SessionRow>();

  return {
    get: async (id) => structuredClone(sessions.get(id) ?? null),
    list: async () => structuredClone([...sessions.values()]),
    save: async (session) => void sessions.set(session.id, structuredClone(session)),
    async remove(id) {
      sessions.delete(id);
      records.clear(id);
    },
    async records(id, { collection, key, limit } = {}) {
      const candidates =
        collection !== undefined && key !== undefined
          ? [records.get(id, `${collection}\0${key}`) ?? []].flat()
          : records.values(id);
      const rows = candidates.filter(
        (row) => row.collection === (collection ?? row.collection) && row.key === (key ?? row.key),
      );
      return structuredClone(rows.slice(0, limit));
    },
    async write(id, changes) {
      for (const { collection, key, value } of structuredClone(changes)) {
        if (value === undefined) records.delete(id, `${collection}\0${key}`);
        else records.set(id, `${collection}\0${key}`, { collection, key, value });
      }
    },
    withLock: createKeyedMutex(),
  };
}

/** The tables of the memory store, and of any third-party store. */
export function createMemoryTables(store: MediaStore): {
  ledger: Ledger;
  fileMetadata: PluginFileMetadata;
  fileRows: FileRows;
  openDirectory(): SessionDirectory;
} {
  const directory = createMemoryDirectory();
  return {
    ledger: createMemoryLedger(),
    fileMetadata: createMemoryNotes(store),
    fileRows: createMemoryFileRows(),
    openDirectory: () => directory,
  };
}

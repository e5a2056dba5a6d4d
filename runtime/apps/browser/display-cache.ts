import type { MediaRef } from '../../../sdk/media-store.js';
import { BlockedError, transact } from './database.js';

/** A fault of the display cache. It holds no exception text and no URL, so it is safe to log. */
export interface CacheDiagnostic {
  operation: 'read' | 'write' | 'delete';
  problem: 'invalid-record' | 'blocked' | 'full' | 'failed';
  mediaId: string;
}

interface CacheRecord {
  id: string;
  blob: Blob;
  /** Tells two writes of one file apart, since a transaction cannot wait for a hash. */
  stamp: number;
  /** Absent from a record of release 0.1.0, which counts as the oldest. */
  savedAt?: number;
}

/** Neither call ever rejects. */
interface DisplayCache {
  read(ref: MediaRef): Promise<Blob | undefined>;
  write(ref: MediaRef, blob: Blob): Promise<void>;
}

export function essenceOf(mime: string): string {
  return mime.replace(/;.*/s, '').trim().toLowerCase();
}

export function hasShapeOf(blob: Blob, ref: MediaRef): boolean {
  return blob.size === ref.size && essenceOf(blob.type) === essenceOf(ref.mime);
}

/** Plain HTTP on a LAN has no Web Crypto. There, size and type are the whole check. */
export async function hasContentOf(blob: Blob, ref: MediaRef): Promise<boolean> {
  if (!crypto.subtle) return true;
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', await blob.arrayBuffer()));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('') === ref.id;
}

function isRecordOf(value: unknown, ref: MediaRef): value is CacheRecord {
  const { id, blob, stamp } = Object(value) as Partial<CacheRecord>;
  return id === ref.id && Number.isFinite(stamp) && blob instanceof Blob && hasShapeOf(blob, ref);
}

function problemOf(error: unknown): CacheDiagnostic['problem'] {
  if (error instanceof BlockedError) return 'blocked';
  return error instanceof DOMException && error.name === 'QuotaExceededError' ? 'full' : 'failed';
}

/** Counts each file as at least 4 KiB, which also bounds the number of records. */
function weightOf(blob: Blob | undefined): number {
  return Math.max(blob?.size ?? 0, 4096);
}

/** The ids to remove so that the newest records fit. Any script of the origin may have written a record. */
function oldestBeyond(values: readonly unknown[], maxBytes: number): string[] {
  const records = values.map((value): Partial<CacheRecord> => Object(value));
  let total = 0;
  return records
    .sort((a, b) => (b.savedAt ?? 0) - (a.savedAt ?? 0))
    .flatMap(({ id, blob }) => {
      total += weightOf(blob);
      return total > maxBytes && typeof id === 'string' ? [id] : [];
    });
}

export function createDisplayCache(
  maxBytes: number,
  onDiagnostic: (diagnostic: CacheDiagnostic) => void,
): DisplayCache {
  // In a microtask, so that a listener that throws cannot fail a download.
  const report = (diagnostic: CacheDiagnostic): void => queueMicrotask(() => onDiagnostic(diagnostic));

  const reporting =
    (operation: CacheDiagnostic['operation'], mediaId: string) =>
    (error: unknown): undefined =>
      void report({ operation, problem: problemOf(error), mediaId });

  /** Reads and changes a record in one transaction, so that no other tab writes in between. */
  function change(id: string, decide: (current: unknown, store: IDBObjectStore) => void): Promise<unknown> {
    return transact('media', 'readwrite', (store) => {
      const request = store.get(id);
      request.onsuccess = () => decide(request.result, store);
      return request;
    });
  }

  async function discard(ref: MediaRef, invalid: unknown): Promise<undefined> {
    report({ operation: 'read', problem: 'invalid-record', mediaId: ref.id });
    const invalidStamp = isRecordOf(invalid, ref) ? invalid.stamp : undefined;
    await change(ref.id, (current, store) => {
      if (!isRecordOf(current, ref) || current.stamp === invalidStamp) store.delete(ref.id);
    }).catch(reporting('delete', ref.id));
  }

  // Trimming reads every record, so it makes room for many writes. A page's first write always trims.
  const headroom = maxBytes / 16;
  let room = 0;

  async function keepWithinLimit(written: Blob): Promise<void> {
    room -= weightOf(written);
    if (room >= 0) return;
    room = headroom;
    await transact('media', 'readwrite', (store) => {
      const request = store.getAll();
      request.onsuccess = () => {
        for (const id of oldestBeyond(request.result, maxBytes - headroom)) store.delete(id);
      };
      return request;
    });
  }

  return {
    async read(ref) {
      const found: unknown = await transact('media', 'readonly', (store) => store.get(ref.id)).catch(
        reporting('read', ref.id),
      );
      if (found === undefined) return undefined;
      // A blob whose file the browser has lost fails only when it is read.
      const isValid = isRecordOf(found, ref) && (await hasContentOf(found.blob, ref).catch(() => false));
      return isValid ? found.blob : discard(ref, found);
    },
    async write(ref, blob) {
      // One file must not push out all the others.
      if (blob.size > maxBytes / 2) return;
      const record: CacheRecord = { id: ref.id, blob, stamp: Math.random(), savedAt: Date.now() };
      await change(ref.id, (current, store) => {
        if (!isRecordOf(current, ref)) store.put(record, ref.id);
      })
        .then(() => keepWithinLimit(blob))
        .catch(reporting('write', ref.id));
    },
  };
}

export async function clearCache(ids?: readonly string[]): Promise<void> {
  await transact('media', 'readwrite', (store) => {
    if (ids) for (const id of ids) store.delete(id);
    else store.clear();
    return store.count();
  });
}

import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import type { MediaAssetRecord, MediaClaim, MediaStore } from '../../../sdk/index.js';
import { identifierSchema, isMediaId, mediaNotFound, mimeSchema } from '../validation/identifiers.js';
import { parseInput } from '../validation/parse-input.js';
import { createTables, withInternals } from './backend.js';
import type { ByteStore, StagedBytes } from './bytes.js';
import { type Catalog, type ClaimedAs, createSqlCatalog, type NewAsset, type StoredFile } from './catalog.js';
import { createCheckedReads } from './checked-reads.js';
import { runCleanup } from './cleanup.js';
import { filterByMetadata, storedMetadata } from './metadata.js';
import type { Database } from './sql/database.js';
import { rethrowAsStoreError, storeError } from './store-error.js';

const holderSchema = z.object({ sessionId: identifierSchema, pluginId: identifierSchema.optional() });
const claimsSchema = z.array(holderSchema.extend({ id: z.string() }));

function checkedSession(sessionId: string): string {
  return parseInput(identifierSchema, sessionId, 'The session id');
}

/** A stream's own failure, such as an abort, reaches the caller unchanged: the store is not to blame. */
async function stage(bytes: ByteStore, content: Parameters<MediaStore['put']>[0]): Promise<StagedBytes> {
  if (content instanceof Uint8Array) return bytes.stage(content).catch(rethrowAsStoreError);
  const stream: unknown = content instanceof Blob ? content.stream() : content;
  if (!(stream instanceof ReadableStream)) {
    throw new MediaError('INVALID_REQUEST', 'The content must be a Uint8Array, a Blob or a ReadableStream.');
  }
  let streamFailed = false;
  async function* bytesOnly(chunks: AsyncIterable<unknown>): AsyncIterable<Uint8Array> {
    try {
      for await (const chunk of chunks) {
        if (!(chunk instanceof Uint8Array)) {
          throw new MediaError(
            'INVALID_REQUEST',
            'The stream must give Uint8Array chunks. Encode text first.',
          );
        }
        yield chunk;
      }
    } catch (error) {
      streamFailed = true;
      throw error;
    }
  }
  return bytes.stage(bytesOnly(stream)).catch((error: unknown) => {
    throw streamFailed ? error : storeError(error);
  });
}

async function insert(catalog: Catalog, asset: NewAsset): Promise<MediaAssetRecord> {
  try {
    return await catalog.insert(asset);
  } catch (error) {
    if (await asset.bytes.recover?.(error)) return insert(catalog, asset);
    throw error;
  }
}

/** Joins a migrated database and a place for bytes into a store. Its rules are the same on all backends. */
export function createSqlStore(database: Database, bytes: ByteStore): MediaStore {
  const tables = createTables(database);
  const catalog = createSqlCatalog(tables.database, bytes);
  const reads = createCheckedReads<StoredFile>({
    find: (id) => catalog.storedFile(id),
    read: (file) => bytes.read(file).catch(rethrowAsStoreError),
    open: (file, range) => bytes.open(file, range).catch(rethrowAsStoreError),
    async setDamaged(file, damaged) {
      // With the wrong folder every file seems lost, and each would be paid for again.
      bytes.assertInPlace?.();
      await catalog.setDamaged(file, damaged);
    },
  });

  async function claim(claims: readonly MediaClaim[], as: ClaimedAs): Promise<void> {
    const checked = parseInput(claimsSchema, claims, 'The claim');
    const impossible = checked.find(({ id }) => !isMediaId(id));
    if (impossible) throw mediaNotFound(impossible.id.slice(0, 64));
    await catalog.claim(checked, as);
  }

  let closing: Promise<void> | undefined;
  const store: MediaStore = {
    async put(blob, mime, meta, initialRef) {
      const kept = meta === undefined ? undefined : storedMetadata(meta);
      const asset = {
        mime: parseInput(mimeSchema, mime, 'The type'),
        meta: kept,
        promptHash: isMediaId(kept?.promptHash) ? kept.promptHash : undefined,
        initialRef: parseInput(holderSchema.optional(), initialRef, 'The initial reference'),
      };
      const staged = await stage(bytes, blob);
      try {
        const first = await insert(catalog, { ...asset, bytes: staged });
        return { id: first.id, mime: first.mime, size: first.size, ...(first.meta && { meta: first.meta }) };
      } finally {
        await staged.finish().catch(rethrowAsStoreError);
      }
    },
    get: reads.get,
    openReadStream: reads.openReadStream,
    // A string that is not a hash is treated like any other unknown id.
    exists: reads.exists,
    delete: async (id) => void (isMediaId(id) && (await catalog.remove(id, 'always'))),
    lookup: async (id) => (isMediaId(id) ? catalog.lookup(id) : null),
    recordOwnership: (id, sessionId, pluginId) =>
      claim([{ id, sessionId, pluginId }], { owner: true, ref: false }),
    addRef: (id, sessionId, pluginId) => claim([{ id, sessionId, pluginId }], { owner: false, ref: true }),
    claimAssets: (claims) => claim(claims, { owner: true, ref: true }),
    removeRef: async (id, sessionId) =>
      void (isMediaId(id) && (await catalog.removeRef(id, checkedSession(sessionId)))),
    releaseSession: async (sessionId) => catalog.release(checkedSession(sessionId)),
    isReferencedBy: async (id, sessionId) =>
      isMediaId(id) && catalog.isReferencedBy(id, checkedSession(sessionId)),
    listAssets: () => catalog.listAssets(),
    async listByMetadata(sessionId, filter) {
      const promptHash = isMediaId(filter?.promptHash) ? filter.promptHash : undefined;
      const owned = await catalog.listAssets(checkedSession(sessionId), promptHash);
      return reads.withoutFalseHits(filterByMetadata(owned, filter), filter);
    },
    listRefs: () => catalog.listRefs(),
    cleanup: (protectedIds, policy) => runCleanup({ catalog, database }, protectedIds, policy),
    close() {
      closing ??= database.close().finally(() => bytes.close?.());
      return closing;
    },
  };
  return withInternals(store, { ...tables, catalog, bytes, inspect: reads.inspect });
}

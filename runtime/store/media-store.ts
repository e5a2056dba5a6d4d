import { z } from 'zod';
import { MediaError } from '../../sdk/errors.js';
import type { ByteRange, MediaAssetLookup, MediaClaim, MediaRef, MediaStore } from '../../sdk/index.js';
import { identifierSchema, isMediaId, mediaIdSchema, mediaNotFound } from '../validation/identifiers.js';
import { parseInput } from '../validation/parse-input.js';
import type { ByteStore, StagedBytes } from './bytes.js';
import type { Catalog } from './catalog.js';
import { filterByMetadata, storedMetadata } from './metadata.js';
import { rethrowAsStoreError, storeError } from './store-error.js';

const holderSchema = z.object({ sessionId: identifierSchema, pluginId: identifierSchema.optional() });
const claimsSchema = z.array(holderSchema.extend({ id: mediaIdSchema }));
const refSchema = z.object({ id: mediaIdSchema });
const rangeSchema = z.object({ start: z.int().nonnegative(), end: z.int().nonnegative().optional() });

/** Printable ASCII only, because the type is sent back in a header. */
export const mimeSchema = z
  .string()
  .max(255)
  .regex(/^ *[\w.+-]+\/[\w.+-]+ *(;[ -~]*)?$/, 'must be a MIME type, such as image/png');

function checkedId(id: string): string {
  return parseInput(mediaIdSchema, id, 'The media id');
}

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
        if (chunk instanceof Uint8Array) yield chunk;
        else
          throw new MediaError(
            'INVALID_REQUEST',
            'The stream must give Uint8Array chunks. Encode text first.',
          );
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

function rangeWithin(range: ByteRange, size: number): Required<ByteRange> {
  const { start, end = size - 1 } = parseInput(rangeSchema, range, 'The range');
  if (start < size && start <= end) return { start, end: Math.min(end, size - 1) };
  throw new MediaError(
    'INVALID_REQUEST',
    `The range ${start}-${end} selects none of the file's ${size} bytes.`,
  );
}

/** Every rule of {@link MediaStore} that is the same on all backends. */
export function createMediaStore(catalog: Catalog, bytes: ByteStore): Omit<MediaStore, 'cleanup'> {
  async function existing(ref: MediaRef): Promise<MediaAssetLookup> {
    const { id } = parseInput(refSchema, ref, 'The MediaRef');
    const asset = await catalog.lookup(id);
    if (!asset) throw mediaNotFound(id);
    return asset;
  }

  async function claim(claims: readonly MediaClaim[], as: { owner: boolean; ref: boolean }): Promise<void> {
    await catalog.claim(parseInput(claimsSchema, claims, 'The claim'), as);
  }

  let closing: Promise<void> | undefined;
  const store: Omit<MediaStore, 'cleanup'> = {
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
        const first = await catalog.insert({ ...asset, bytes: staged });
        return { id: first.id, mime: first.mime, size: first.size, ...(first.meta && { meta: first.meta }) };
      } finally {
        await staged.finish().catch(rethrowAsStoreError);
      }
    },
    get: async (ref) => bytes.read((await existing(ref)).id).catch(rethrowAsStoreError),
    exists: async (id) => (await catalog.lookup(checkedId(id))) !== null,
    delete: async (id) => void (await catalog.remove(checkedId(id), 'always')),
    lookup: async (id) => catalog.lookup(checkedId(id)),
    recordOwnership: (id, sessionId, pluginId) =>
      claim([{ id, sessionId, pluginId }], { owner: true, ref: false }),
    addRef: (id, sessionId, pluginId) => claim([{ id, sessionId, pluginId }], { owner: false, ref: true }),
    claimAssets: (claims) => claim(claims, { owner: true, ref: true }),
    removeRef: async (id, sessionId) =>
      void (await catalog.removeRef(checkedId(id), checkedSession(sessionId))),
    releaseSession: async (sessionId) => catalog.release(checkedSession(sessionId)),
    isReferencedBy: async (id, sessionId) => catalog.isReferencedBy(checkedId(id), checkedSession(sessionId)),
    listAssets: () => catalog.listAssets(),
    async listByMetadata(sessionId, filter) {
      const promptHash = isMediaId(filter?.promptHash) ? filter.promptHash : undefined;
      return filterByMetadata(await catalog.listOwned(checkedSession(sessionId), promptHash), filter);
    },
    listRefs: () => catalog.listRefs(),
    close() {
      closing ??= catalog.close().finally(() => bytes.close?.());
      return closing;
    },
  };

  const { stream } = bytes;
  if (stream) {
    store.openReadStream = async (ref, range) => {
      const { id, size } = await existing(ref);
      return stream(id, range && rangeWithin(range, size)).catch(rethrowAsStoreError);
    };
  }
  return store;
}

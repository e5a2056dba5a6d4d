/*
 * A third-party store offers only the public methods of `MediaStore`. The runtime works with a view of it that checks
 * reads as a built-in store does, and keeps what the store has no place for in the ledger's database.
 */
import { Readable } from 'node:stream';
import type { ByteRange, MediaAssetRecord, MediaRef, MediaStore } from '../../../sdk/index.js';
import { createKeyedMutex } from '../concurrency/keyed-mutex.js';
import { webStream } from './bytes.js';
import { type CheckedFile, type CheckedReads, createCheckedReads } from './checked-reads.js';
import type { OutsideFiles } from './metadata.js';
import { among, type Database, type Fragment, rows, sql, tableOf } from './sql/database.js';

/** A view of `store` with some methods replaced. A spread would lose the methods of a class instance. */
export function overriding(store: MediaStore, replacements: Partial<MediaStore>): MediaStore {
  return new Proxy(replacements as MediaStore, {
    get(_, key) {
      if (Object.hasOwn(replacements, key)) return Reflect.get(replacements, key);
      const member: unknown = Reflect.get(store, key);
      return typeof member === 'function' ? member.bind(store) : member;
    },
  });
}

type Chunks = AsyncIterable<Uint8Array>;

/** Opens a file. It may ignore the range, as a store that was written without ranges does. */
type Open = (range?: Required<ByteRange>) => Chunks | Promise<Chunks>;

export async function* onlyRange(whole: Chunks, { start, end }: Required<ByteRange>): Chunks {
  let offset = 0;
  for await (const chunk of whole) {
    if (offset + chunk.length > start) yield chunk.subarray(Math.max(0, start - offset), end + 1 - offset);
    offset += chunk.length;
    if (offset > end) return;
  }
}

async function givesOneByte(chunks: Chunks): Promise<boolean> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > 1) break;
  }
  return size === 1;
}

/**
 * Reads part of a file of two bytes or more, from one store. A stream does not say where it starts, so the
 * first use asks for one byte to learn whether the store honours ranges. If not, it reads from the beginning.
 */
export function createRangeReader(): (open: Open, range: Required<ByteRange>) => Promise<Chunks> {
  let honoursRanges: boolean | undefined;
  return async (open, range) => {
    honoursRanges ??= await givesOneByte(await open({ start: 0, end: 0 }));
    return honoursRanges ? open(range) : onlyRange(await open(), range);
  };
}

type Marks = ReturnType<typeof createMarks>;

/** A set of file ids that outlives the process. */
function createMarks(database: Database, mark: 'damaged' | 'recorded') {
  const marked = (ids: readonly string[]): Fragment =>
    sql`FROM media_file_marks WHERE mark = ${mark} AND media_id ${among(ids)}`;
  return {
    async among(ids: readonly string[]): Promise<Set<string>> {
      if (ids.length === 0) return new Set();
      const found = await database.run(rows<{ id: string }>(sql`SELECT media_id AS id ${marked(ids)}`));
      return new Set(found.map(({ id }) => id));
    },
    async add(ids: readonly string[]): Promise<void> {
      if (ids.length === 0) return;
      const insert = sql`INSERT INTO media_file_marks (media_id, mark)
        SELECT key, ${mark} FROM ${tableOf(ids)} WHERE TRUE ON CONFLICT DO NOTHING`;
      await database.run(rows(insert));
    },
    async remove(ids: readonly string[]): Promise<void> {
      await database.run(rows(sql`DELETE ${marked(ids)}`));
    },
  };
}

async function isMarked(marks: Marks | undefined, id: string): Promise<boolean> {
  return (await marks?.among([id]))?.size === 1;
}

type ThirdPartyFile = CheckedFile & MediaRef;

function refOf({ id, mime, size }: MediaRef): MediaRef {
  return { id, mime, size };
}

/** Without `damaged`, what a read finds is not remembered. */
export function thirdPartyReads(store: MediaStore, damaged?: Marks): CheckedReads<ThirdPartyFile> {
  const readRange = createRangeReader();
  return createCheckedReads<ThirdPartyFile>({
    async find(id) {
      const asset = await store.lookup(id);
      return asset && { ...refOf(asset), damaged: await isMarked(damaged, id) };
    },
    async read(file) {
      const content = await store.get(refOf(file));
      return content instanceof Uint8Array ? content : new Uint8Array(await content.arrayBuffer());
    },
    async open(file, range) {
      const open = store.openReadStream?.bind(store, refOf(file));
      if (!open) return { stream: new Blob([await store.get(refOf(file))]).stream() };
      const isPart = range && range.end - range.start + 1 < file.size;
      if (!isPart) return { stream: await open() };
      const part = await readRange(open, range);
      return { stream: part instanceof ReadableStream ? part : webStream(Readable.from(part)) };
    },
    setDamaged: async ({ id }, isDamaged) => (isDamaged ? damaged?.add([id]) : damaged?.remove([id])),
  });
}

/** A third-party store may ignore a put of an id that it has. So delete the file, put it, and restore its claims. */
async function replaceBytes(store: MediaStore, ref: MediaRef, put: () => Promise<unknown>): Promise<void> {
  const asset = await store.lookup(ref.id);
  const references = (await store.listRefs()).filter(({ mediaId }) => mediaId === ref.id);
  await store.delete(ref.id);
  await put();
  if (asset?.ownerSessionId) {
    await store.recordOwnership(ref.id, asset.ownerSessionId, asset.ownerPluginId ?? undefined);
  }
  for (const { sessionId, pluginId } of references)
    await store.addRef(ref.id, sessionId, pluginId ?? undefined);
}

function withCheckedReads(store: MediaStore, damaged: Marks): MediaStore {
  const reads = thirdPartyReads(store, damaged);
  const mending = createKeyedMutex();
  return overriding(store, {
    get: reads.get,
    openReadStream: store.openReadStream && reads.openReadStream,
    exists: async (id) => ((await isMarked(damaged, id)) ? reads.exists(id) : store.exists(id)),
    async listByMetadata(sessionId, filter) {
      const found = await store.listByMetadata(sessionId, filter);
      const suspects = await damaged.among(found.map(({ id }) => id));
      return suspects.size > 0 ? reads.withoutFalseHits(found, filter) : found;
    },
    async put(content, mime, meta, initialRef) {
      const ref = await store.put(content, mime, meta, initialRef);
      if (content instanceof ReadableStream || !(await isMarked(damaged, ref.id))) return ref;
      await mending(ref.id, async () => {
        if (await reads.exists(ref.id)) return;
        await replaceBytes(store, ref, () => store.put(content, ref.mime, ref.meta, initialRef));
        await damaged.remove([ref.id]);
      });
      return ref;
    },
  });
}

/** A file as the view's `listByMetadata` gives it. */
export interface ListedFile extends MediaAssetRecord {
  /** Its owner got it before this ledger knew of it, as under an earlier release. Its metadata is the only record. */
  predatesLedger?: boolean;
}

/**
 * A file's stored metadata names its first saver only by id, which a later session may reuse. So it counts only until
 * the ledger sees the file's owner come or go. From then on, the ledger's own tables say who saved what.
 */
function withOwnersRecorded(store: MediaStore, recorded: Marks): MediaStore {
  return overriding(store, {
    async listByMetadata(sessionId, filter): Promise<ListedFile[]> {
      const found = await store.listByMetadata(sessionId, filter);
      const known = await recorded.among(found.map(({ id }) => id));
      return found.map((file) => ({ ...file, predatesLedger: !known.has(file.id) }));
    },
    async claimAssets(claims) {
      const ownerless: string[] = [];
      for (const { id } of claims) if (!(await store.lookup(id))?.ownerSessionId) ownerless.push(id);
      await recorded.add(ownerless);
      await store.claimAssets(claims);
    },
    async releaseSession(sessionId) {
      // A pin, like any holder with a colon, owns nothing.
      const owned = sessionId.includes(':') ? [] : await store.listByMetadata(sessionId, {});
      await recorded.add(owned.map(({ id }) => id));
      await store.releaseSession(sessionId);
    },
  });
}

export function viewOfThirdParty(
  hostStore: MediaStore,
  database: Database,
): { store: MediaStore; files: OutsideFiles } {
  const damaged = createMarks(database, 'damaged');
  const recorded = createMarks(database, 'recorded');
  const view = withOwnersRecorded(withCheckedReads(hostStore, damaged), recorded);

  async function forget(ids: readonly string[]): Promise<void> {
    await damaged.remove(ids);
    await recorded.remove(ids);
  }

  return {
    store: overriding(view, {
      delete: (id) => view.delete(id).then(() => forget([id])),
      async cleanup(protectedIds, policy) {
        const result = await view.cleanup(protectedIds, policy);
        if (policy?.dryRun === false) await forget(result.deletedIds);
        return result;
      },
    }),
    files: {
      isDamaged: (id) => isMarked(damaged, id),
      async readableSize(sessionId, id) {
        const file = await view.lookup(id);
        const isReadable =
          file && (file.ownerSessionId === sessionId || (await view.isReferencedBy(id, sessionId)));
        return isReadable ? file.size : undefined;
      },
    },
  };
}

import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { hasCode, MediaError } from '../../../sdk/errors.js';
import type { ByteRange, FileHandle, FileStore, MediaStore } from '../../../sdk/index.js';
import { sniffMime } from '../../core/formats/mime.js';
import { type Content, putPinned } from '../../core/media/media-context.js';
import { readStream } from '../../core/media/read-media.js';
import type { Backend } from '../../core/store/backend.js';
import { sha256 } from '../../core/store/bytes.js';
import { type FileRow, type FileRowQuery, filesHolder } from '../../core/store/file-rows.js';
import { toLabel } from '../../core/store/labels.js';
import { pinFor } from '../../core/store/pins.js';
import type { SessionDirectory } from '../../core/store/session-directory.js';
import { identifierSchema, mimeSchema } from '../../core/validation/identifiers.js';
import { parseInput } from '../../core/validation/parse-input.js';
import { DELETE_FROM_SESSION, NAME_ATTACHMENT, type OwnFileStore, SHARE_WITH_FORK } from './session-files.js';

/** A row as callers see it. It leaves out the content's hash, which would let others test for the file. */
function fileHandle(store: MediaStore, row: FileRow): FileHandle {
  const { mediaId, sessionId, attachedAs: _, ...described } = row;
  const ref = { id: mediaId, mime: row.mimeType, size: row.size };

  async function* read(range?: ByteRange): AsyncIterable<Uint8Array> {
    yield* await readStream(store, ref, range);
  }

  return { ...described, ...(sessionId && { sessionId }), stream: () => read(), streamRange: read };
}

/** Stands in a row for "no session", because a query takes `undefined` to mean any session. */
const NO_SESSION = '';

const optionalIdentifier = identifierSchema.optional();
const fileSchema = z.object({
  name: optionalIdentifier,
  sessionId: identifierSchema.default(NO_SESSION),
  messageId: optionalIdentifier,
  namespace: optionalIdentifier,
  allowed: z.boolean().default(false),
});

/** The store shares a file's first type with everyone, so prefer the sniffed type to a sender's own. */
async function storedType(content: Content, declared: string): Promise<string> {
  const sniffed = content instanceof Uint8Array ? await sniffMime(content) : undefined;
  return sniffed && /^(image|audio)\//.test(sniffed) ? sniffed : declared;
}

/**
 * Files as rows that point at content-addressed bytes. A session holds one reference to each content
 * that it has rows for. That reference is added and dropped only under the session's lock, which must
 * be re-entrant within one async flow, and hold across processes.
 */
export function createFileStore(
  backend: Backend,
  sessions: Pick<SessionDirectory, 'get' | 'withLock'>,
): FileStore {
  const { store, fileRows, labels } = backend;

  function underLock<T>(sessionId: string | undefined, work: () => Promise<T>): Promise<T> {
    return sessions.withLock(sessionId || filesHolder(undefined), work);
  }

  async function find(query: FileRowQuery): Promise<FileRow[]> {
    // No row holds such a value, and PostgreSQL would fail on some of them.
    const possible = Object.values(query).every((value) => optionalIdentifier.safeParse(value).success);
    return possible ? fileRows.find(query) : [];
  }

  async function findNamed(name: string, namespace: string | undefined): Promise<FileRow[]> {
    return (await find({ name, namespace })).filter((row) => row.namespace === namespace);
  }

  /** One handle for each id. A row outlives bytes that were deleted by force, and is then no file. */
  async function* handlesOf(rows: readonly FileRow[]): AsyncIterable<FileHandle> {
    const seen = new Set<string>();
    for (const row of rows) {
      if (seen.has(row.id) || !(await store.isReferencedBy(row.mediaId, filesHolder(row.sessionId))))
        continue;
      seen.add(row.id);
      yield fileHandle(store, row);
    }
  }

  async function firstOf(rows: readonly FileRow[]): Promise<FileHandle | null> {
    for await (const handle of handlesOf(rows)) return handle;
    return null;
  }

  async function refuseIfDeleting(sessionId: string | undefined): Promise<void> {
    if (!sessionId || (await sessions.get(sessionId))?.state !== 'deleting') return;
    throw new MediaError('CONFLICT', `Session "${sessionId}" is being deleted. Use another session.`);
  }

  function releaseIfUnused({ mediaId, sessionId = NO_SESSION }: FileRow): Promise<void> {
    return underLock(sessionId, async () => {
      const remaining = await fileRows.find({ sessionId, mediaId });
      if (remaining.length === 0) await store.removeRef(mediaId, filesHolder(sessionId));
    });
  }

  /** The reference comes first, so that a crash leaves spare bytes and never a row without any. */
  async function save(row: FileRow): Promise<void> {
    await refuseIfDeleting(row.sessionId);
    await store.addRef(row.mediaId, filesHolder(row.sessionId));
    try {
      if (row.sessionId) await labels.add(row.sessionId, [{ mediaId: row.mediaId, label: row.name ?? '' }]);
      await fileRows.save([row]);
    } catch (error) {
      await releaseIfUnused(row).catch(() => {});
      throw error;
    }
  }

  /** Takes over the id of the file that has this name. Resolves to the rows that gave way. */
  function saveNamed(row: FileRow, name: string): Promise<FileRow[]> {
    return sessions.withLock(`media-name:${sha256(`${row.namespace ?? ''}\0${name}`)}`, async () => {
      const replaced = await findNamed(name, row.namespace);
      row.id = replaced[0]?.id ?? row.id;
      await save(row);
      for (const { id, sessionId = NO_SESSION } of replaced) {
        if (sessionId !== row.sessionId) await fileRows.remove({ id, sessionId });
      }
      return replaced;
    });
  }

  async function removeRows(query: FileRowQuery): Promise<void> {
    for (const row of await find(query)) {
      await underLock(row.sessionId, async () => {
        await fileRows.remove({ id: row.id, sessionId: row.sessionId ?? NO_SESSION });
        await releaseIfUnused(row);
      });
    }
  }

  const files: OwnFileStore = {
    async put(name, mimeType, data, options) {
      const file = parseInput(fileSchema, { ...options, name }, 'The file');
      parseInput(mimeSchema, mimeType, 'The type');
      await refuseIfDeleting(file.sessionId);
      const pin = pinFor();
      try {
        const content = data instanceof Uint8Array ? data : ReadableStream.from(data);
        const type = await storedType(content, mimeType);
        const { id: mediaId, size } = await putPinned(backend, pin, content, type);
        const createdAt = new Date().toISOString();
        const row: FileRow = { ...file, id: randomUUID(), mediaId, mimeType, size, createdAt };
        const replaced = await underLock(row.sessionId, async () =>
          name === undefined ? save(row) : saveNamed(row, name),
        );
        for (const old of replaced ?? []) await releaseIfUnused(old);
        return fileHandle(store, row);
      } finally {
        // A pin that stays behind expires.
        await store.releaseSession(pin).catch(() => {});
      }
    },

    // An absent id or name would select every row.
    get: async (id) => firstOf(await find({ id: id ?? '' })),
    getByName: async (name, namespace) => firstOf(await findNamed(name ?? '', namespace)),

    async *list({ sessionId, messageId, namespace } = {}) {
      yield* handlesOf(await find({ sessionId, messageId, namespace }));
    },

    delete: (id) => removeRows({ id: id ?? '' }),
    [DELETE_FROM_SESSION]: (id, sessionId) => removeRows({ id, sessionId }),

    withSessionLock: underLock,

    [NAME_ATTACHMENT]: (id, sessionId, name) =>
      underLock(sessionId, async () => {
        const [row] = await find({ id, sessionId });
        if (!row) return;
        await fileRows.save([{ ...row, attachedAs: toLabel(name) }]);
        await labels.add(sessionId, [{ mediaId: row.mediaId, label: name }]);
      }),

    [SHARE_WITH_FORK]: (fromSessionId, toSessionId) =>
      underLock(toSessionId, async () => {
        const rows = await fileRows.find({ sessionId: fromSessionId });
        const shared = new Set<string>();
        for (const mediaId of new Set(rows.map((row) => row.mediaId))) {
          if (!(await store.isReferencedBy(mediaId, filesHolder(fromSessionId)))) continue;
          try {
            await store.addRef(mediaId, filesHolder(toSessionId));
            shared.add(mediaId);
          } catch (error) {
            if (!hasCode(error, 'NOT_FOUND')) throw error;
          }
        }
        const kept = rows.filter((row) => shared.has(row.mediaId));
        await fileRows.save(kept.map((row) => ({ ...row, sessionId: toSessionId })));
      }),
  };
  return files;
}

import { randomBytes, timingSafeEqual } from 'node:crypto';
import { MediaError } from '../../../sdk/errors.js';
import type { FileStore, Logger } from '../../../sdk/index.js';
import { createAsyncScope } from '../../core/concurrency/async-scope.js';
import type { LiveSession } from '../../core/media/caller.js';
import type { Backend } from '../../core/store/backend.js';
import { sha256 } from '../../core/store/bytes.js';
import type { SessionDirectory, SessionRecord } from '../../core/store/session-directory.js';
import { rethrowAsStoreError } from '../../core/store/store-error.js';
import { identifierSchema } from '../../core/validation/identifiers.js';

/** Everywhere that a session has something. */
export interface SessionStores {
  directory: SessionDirectory;
  backend: Backend;
  files: FileStore | null;
  logger: Logger;
}

/** Pins and other internal holders have a colon in their id, so they cannot collide with a session. */
export const sessionIdSchema = identifierSchema.refine((id) => !id.includes(':'), 'must not hold a colon');

export function newSessionRecord(
  id: string,
  { plugins = null, ownerTokenHash = null }: Partial<SessionRecord>,
): SessionRecord {
  // Random, because a deleted session leaves no counter behind.
  return { id, incarnation: randomBytes(6).readUIntBE(0, 6), state: 'active', plugins, ownerTokenHash };
}

export function isSameSession(stored: SessionRecord | null, known: SessionRecord): stored is SessionRecord {
  return stored?.state === 'active' && stored.incarnation === known.incarnation;
}

export function liveSession(directory: SessionDirectory, opened: SessionRecord): LiveSession {
  const { id, incarnation } = opened;
  let record = opened;

  async function current(): Promise<SessionRecord> {
    const stored = await directory.get(id);
    if (!isSameSession(stored, opened)) {
      throw new MediaError('CONFLICT', `Session "${id}" was deleted or rebuilt. Open it again.`);
    }
    record = stored;
    return record;
  }

  return {
    id,
    incarnation,
    get record() {
      return record;
    },
    current,
    whileCurrent: (work) => directory.withLock(id, async () => work(await current())),
  };
}

/** The runtime's view of a directory: its errors are coded, and work under a lock may take that lock again. */
export function reentrantDirectory(directory: SessionDirectory): SessionDirectory {
  const context = createAsyncScope<readonly { id: string; held: boolean }[]>();
  return {
    get: (id) => directory.get(id).catch(rethrowAsStoreError),
    list: () => directory.list().catch(rethrowAsStoreError),
    save: (session) => directory.save(session).catch(rethrowAsStoreError),
    remove: (id) => directory.remove(id).catch(rethrowAsStoreError),
    records: (id, query) => directory.records(id, query).catch(rethrowAsStoreError),
    write: (id, changes) => directory.write(id, changes).catch(rethrowAsStoreError),
    withLock(id, work) {
      // Work that was started under a lock can outlive it, so each entry says whether it still counts.
      const locks = (context.current() ?? []).filter(({ held }) => held);
      if (locks.some((lock) => lock.id === id)) return work();
      return directory.withLock(id, async () => {
        const lock = { id, held: true };
        try {
          return await context.run([...locks, lock], work);
        } finally {
          lock.held = false;
        }
      });
    },
  };
}

/** The token names its session, and has 256 random bits, so a plain hash of it is as good as a slow one. */
export function newOwnerToken(sessionId: string): { token: string; hash: string } {
  const token = `mw.${Buffer.from(sessionId).toString('base64url')}.${randomBytes(32).toString('base64url')}`;
  return { token, hash: sha256(token) };
}

/** The session that a token claims to be of. Only its hash proves that. */
export function sessionIdIn(token: string): string | undefined {
  const [, encoded] = /^mw\.([\w-]+)\./.exec(token) ?? [];
  return encoded && sessionIdSchema.safeParse(Buffer.from(encoded, 'base64url').toString()).data;
}

/** Compares in constant time. */
export function matchesHash(token: string, hash: string | null): boolean {
  const [given, stored] = [Buffer.from(sha256(token)), Buffer.from(hash ?? '')];
  return given.length === stored.length && timingSafeEqual(given, stored);
}

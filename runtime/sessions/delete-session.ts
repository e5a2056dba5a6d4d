import { messageOf } from '../../sdk/errors.js';
import { SHARE_WITH_FORK } from '../attachments/file-store.js';
import { listSessionFiles } from '../attachments/list-session-files.js';
import type { SessionRecord } from '../store/session-directory.js';
import type { SessionStores } from './live-session.js';

async function releaseMedia({ backend, files }: SessionStores, id: string): Promise<void> {
  await backend.releaseSession(id);
  // The built-in file store's rows went with the release.
  if (!files || SHARE_WITH_FORK in files) return;
  for (const file of await listSessionFiles(files, id)) await files.delete(file.id);
}

/**
 * Runs under the session's lock. The data goes first: if that fails the session stands, and can still
 * read its media. Claims that cannot be released afterwards show in the library as held.
 */
export async function deleteSession(stores: SessionStores, session: SessionRecord): Promise<void> {
  const { directory, logger } = stores;
  await directory.save({ ...session, state: 'deleting' });
  try {
    await directory.remove(session.id);
  } catch (error) {
    await directory.save(session);
    throw error;
  }
  await releaseMedia(stores, session.id).catch((error: unknown) =>
    logger.warn({ sessionId: session.id, reason: messageOf(error) }, "could not release a session's media"),
  );
}

/** Leaves a later session with the same id alone, and finishes a deletion that a crash cut short. */
export function deleteIncarnation(stores: SessionStores, { id, incarnation }: SessionRecord): Promise<void> {
  return stores.directory.withLock(id, async () => {
    const stored = await stores.directory.get(id);
    if (stored?.incarnation === incarnation) await deleteSession(stores, stored);
  });
}

/** Runs under the session's lock. Where the id is free, it clears what a crash left of its last holder. */
export async function activeSession(stores: SessionStores, id: string): Promise<SessionRecord | null> {
  const session = await stores.directory.get(id);
  if (session?.state === 'active') return session;
  // Claims stay, since a host may record them before it opens the session. Notes are never the new one's.
  await (session ? deleteSession(stores, session) : stores.backend.fileMetadata.release(id));
  return null;
}

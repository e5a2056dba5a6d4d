import { MediaError, messageOf } from '../../../sdk/errors.js';
import type { MediaRef } from '../../../sdk/index.js';
import type { LiveSession } from '../../core/media/caller.js';
import { copyRefs } from '../../core/store/backend.js';
import { withPin } from '../../core/store/pins.js';
import type { SessionRecord } from '../../core/store/session-directory.js';
import { copyDescriptions, forgetDescriptions } from '../../core/store/session-files.js';
import { objectsIn } from '../../core/validation/find-refs.js';
import { forkFiles, listSessionFiles, SHARE_WITH_FORK } from '../attachments/session-files.js';
import {
  claimImported,
  DEFAULT_IMPORT_COLLECTION,
  type ImportSource,
  stageFiles,
  writeIndex,
} from './import-media.js';
import { newSessionRecord, type SessionStores } from './live-session.js';

async function releaseMedia({ backend, files }: SessionStores, id: string): Promise<void> {
  await backend.releaseSession(id);
  // The built-in file store's rows went with the release.
  if (files && !(SHARE_WITH_FORK in files)) {
    for (const file of await listSessionFiles(files, id)) await files.delete(file.id);
  }
  await backend.unreleasedSessions.delete(id);
}

/** Blocks reuse of the id until its files are released. Resolves to whether that worked. */
function markUnreleased({ backend }: SessionStores, id: string): Promise<boolean> {
  return backend.unreleasedSessions.add(id).then(
    () => true,
    () => false,
  );
}

function warnUnreleased({ logger }: SessionStores, sessionId: string, error: unknown): void {
  logger.warn({ sessionId, reason: messageOf(error) }, "could not release a session's media");
}

/**
 * Runs under the session's lock. The data goes first: if that fails the session stands, and can still
 * read its media. Claims that cannot be released afterwards show in the library as held.
 */
async function deleteSession(stores: SessionStores, session: SessionRecord): Promise<void> {
  const { directory } = stores;
  const deleting: SessionRecord = { ...session, state: 'deleting' };
  await directory.save(deleting);
  const isMarked = await markUnreleased(stores, session.id);
  try {
    await directory.remove(session.id);
  } catch (error) {
    await directory.save(session);
    throw error;
  }
  await releaseMedia(stores, session.id).catch(async (error: unknown) => {
    warnUnreleased(stores, session.id, error);
    // Without the mark, only the directory can record that the deletion is unfinished.
    if (!isMarked) await directory.save({ ...deleting, ownerTokenHash: null });
  });
}

/** Leaves a later session with the same id alone, and finishes a deletion that was cut short. */
export function deleteIncarnation(stores: SessionStores, { id, incarnation }: SessionRecord): Promise<void> {
  return stores.directory.withLock(id, async () => {
    const stored = await stores.directory.get(id);
    if (stored?.incarnation === incarnation) await deleteSession(stores, stored);
    else if (!stored && (await stores.backend.unreleasedSessions.has(id))) {
      await releaseMedia(stores, id).catch((error: unknown) => warnUnreleased(stores, id, error));
    }
  });
}

/**
 * Gives the active session, under its lock. If there is none, it clears what an earlier session with this id left, and
 * throws if it cannot, because the next session could read those files.
 */
async function activeSession(stores: SessionStores, id: string): Promise<SessionRecord | null> {
  const { directory, backend } = stores;
  const session = await directory.get(id);
  if (session?.state === 'active') return session;
  if (session || (await backend.unreleasedSessions.has(id))) {
    await releaseMedia(stores, id);
    if (session) await directory.remove(id);
  } else {
    // Keep the claims, since a host may record them before it opens the session. Drop only the metadata.
    await backend.database.transaction(forgetDescriptions(id));
  }
  return null;
}

function idTaken(id: string): MediaError {
  return new MediaError('CONFLICT', `Session "${id}" exists already. Choose another id.`);
}

async function copyInto(stores: SessionStores, parent: SessionRecord, child: SessionRecord): Promise<void> {
  const { directory, backend, files } = stores;
  await backend.database.transaction(
    copyDescriptions(parent.id, child.id, { withLabels: backend.labels.enabled }),
  );
  await copyRefs(backend.store, parent.id, child.id);
  await backend.ledger.inherit(parent, child);

  const newFileIds = files && (await forkFiles(files, parent.id, child.id));
  // Refs are not checked again: a file that is gone shows as unavailable in both sessions.
  const records = structuredClone(await directory.records(parent.id));
  for (const object of newFileIds?.size ? objectsIn(records) : []) {
    if (typeof object.fileId === 'string') object.fileId = newFileIds?.get(object.fileId) ?? object.fileId;
  }
  await directory.write(child.id, records);
}

export async function forkSession(
  stores: SessionStores,
  parent: LiveSession,
  id: string,
  ownerTokenHash: string | null = null,
): Promise<SessionRecord> {
  const { directory } = stores;
  // Asked before locking too, so that two sessions forking onto each other's ids cannot deadlock.
  if ((await directory.get(id))?.state === 'active') throw idTaken(id);

  return parent.whileCurrent((source) =>
    directory.withLock(id, async () => {
      if (await activeSession(stores, id)) throw idTaken(id);
      const child = newSessionRecord(id, { plugins: source.plugins, ownerTokenHash });
      // Until it is whole it counts as being deleted, so a crash never leaves half a fork in use.
      const unfinished: SessionRecord = { ...child, state: 'deleting' };
      await directory.save(unfinished);
      try {
        await copyInto(stores, source, child);
        await directory.save(child);
        return child;
      } catch (error) {
        await deleteSession(stores, unfinished).catch(() => undefined);
        throw error;
      }
    }),
  );
}

interface Opening {
  plugins?: readonly string[];
  /** Imported only into a new session. */
  media?: ImportSource;
  ownerTokenHash?: string;
  payer?: string;
  /** Refuse an id that is taken. */
  mustBeNew?: boolean;
}

async function create(
  stores: SessionStores,
  session: SessionRecord,
  refs: ReadonlyMap<string, MediaRef> | undefined,
): Promise<SessionRecord> {
  await stores.directory.save(session);
  if (!refs) return session;
  try {
    await writeIndex(stores, session.id, DEFAULT_IMPORT_COLLECTION, refs);
    await claimImported(stores, session.id, refs);
    return session;
  } catch (error) {
    await deleteSession(stores, session).catch(() => undefined);
    throw error;
  }
}

export async function openSession(
  stores: SessionStores,
  id: string,
  opening: Opening,
): Promise<SessionRecord> {
  const { directory, backend, logger } = stores;
  const { plugins, media, payer, mustBeNew } = opening;
  const known = await directory.get(id);
  const exists = known?.state === 'active';
  const hasPayer = async (session: SessionRecord): Promise<boolean> =>
    payer === undefined || (await backend.ledger.payerOf(session)) === payer;
  if (exists && !plugins && !mustBeNew && (await hasPayer(known))) return known;

  function open(refs?: ReadonlyMap<string, MediaRef>): Promise<SessionRecord> {
    return directory.withLock(id, async () => {
      const existing = await activeSession(stores, id);
      if (existing && mustBeNew) throw idTaken(id);
      const session = existing
        ? { ...existing, plugins: plugins ?? existing.plugins }
        : newSessionRecord(id, opening);
      // First, so that a new session never spends as anyone else.
      if (payer !== undefined) await backend.ledger.setPayer(session, payer);
      if (!existing) return create(stores, session, refs);
      if (JSON.stringify(session) !== JSON.stringify(existing)) await directory.save(session);
      return session;
    });
  }

  if (media === undefined || exists) return open();
  return withPin(backend.store, logger, async (pin) => open(await stageFiles(backend, pin, media)));
}

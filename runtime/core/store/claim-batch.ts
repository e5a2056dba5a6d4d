import type { MediaRef } from '../../../sdk/media-store.js';
import { markCollected } from '../ledger/sql/holder-writes.js';
import { type Backend, hasOwnMethods } from './backend.js';
import type { Catalog } from './catalog.js';
import { addLabels, type FileLabel } from './labels.js';
import { addNotes, indexNotes } from './metadata.js';
import { pinFor } from './pins.js';
import { addSessionFiles } from './session-files.js';
import { rows, type Steps, together } from './sql/database.js';

/** Files that one plugin gets in one session, all together or not at all. */
interface Batch {
  holder: { sessionId: string; pluginId: string };
  /** What `ctx.media.list` will show, with their metadata. */
  listed: readonly MediaRef[];
  /** Only kept. */
  unlisted: readonly string[];
  labels: readonly FileLabel[];
  /** The attempts whose pins hold these files. */
  attemptIds: readonly string[];
}

function* describe({ holder, listed, labels }: Batch): Steps<Steps<unknown>[]> {
  return [indexNotes(yield* addNotes(holder, listed)), addLabels(holder.sessionId, labels)];
}

function* unpin(attemptId: string): Steps<void> {
  yield* rows('DELETE FROM media_refs WHERE session_id = ?', pinFor(attemptId));
  yield* markCollected(attemptId);
}

/** The catalog of a built-in store, unless the host has replaced a method that a claim should go through. */
function ownCatalog({ catalog, hostStore }: Backend): Catalog | undefined {
  return hasOwnMethods(hostStore, 'claimAssets', 'releaseSession') ? catalog : undefined;
}

/**
 * Runs under the session's lock. A built-in store does it in one transaction, which also releases the attempts' pins.
 * Resolves to whether they were released.
 */
export async function claimBatch(backend: Backend, batch: Batch): Promise<boolean> {
  const { holder, listed, unlisted, attemptIds } = batch;
  const claims = [...new Set([...listed.map(({ id }) => id), ...unlisted])].map((id) => ({ id, ...holder }));
  const types = addSessionFiles(holder.sessionId, listed, unlisted);
  const catalog = ownCatalog(backend);
  if (catalog) {
    function* withTheClaim(): Steps<Steps<unknown>[]> {
      return [types, ...(yield* describe(batch)), ...attemptIds.map(unpin)];
    }
    await catalog.claim(claims, { owner: true, ref: true }, withTheClaim());
    return true;
  }

  function* afterTheClaim(): Steps<unknown> {
    return yield* together(...(yield* describe(batch)));
  }
  // First, so that the session never holds a file without its own type for it.
  await backend.database.transaction(types);
  await backend.store.claimAssets(claims);
  await backend.database.transaction(afterTheClaim());
  return false;
}

import { MediaError } from '../../../sdk/errors.js';
import type { MediaStore } from '../../../sdk/index.js';
import { allFinished } from '../concurrency/all-finished.js';
import { type StoreInternals, storeInternals } from './backend.js';
import type { Measure, Temporary } from './bytes.js';
import type { StoredFile } from './catalog.js';
import type { Damage } from './checked-reads.js';
import { storeError } from './store-error.js';
import { thirdPartyReads } from './third-party.js';

/** How many files one query asks about. */
const BATCH_IDS = 200;
/** A small file costs mostly waiting, for a disk or a bucket. */
const FILES_AT_ONCE = 8;

/** A running put keeps writing to its temporary file, so one that is idle this long was left by a crash. */
const STALE_TEMPORARY_MS = 60 * 60 * 1000;

/** What {@link verifyStore} found. */
export interface VerifyReport {
  /** How many files were hashed again. */
  checked: number;
  /** Ids that have a record and no bytes. */
  missing: string[];
  /** Ids whose bytes no longer hash to the id. */
  corrupt: string[];
  /** Ids that have bytes and no record. */
  orphans: string[];
  /** What a crashed write left behind: files relative to the media folder, or uploads in PostgreSQL. */
  staleTemporaries: string[];
  /** Whether a repair was asked for, and so everything listed here has been removed. */
  repaired: boolean;
}

/** A third-party store shows only its records, and only all at once. */
async function rehashThirdPartyFiles(store: MediaStore, report: VerifyReport): Promise<void> {
  const { inspect } = thirdPartyReads(store);
  for (const asset of await store.listAssets()) {
    const file = { ...asset, damaged: false };
    // A second look leaves out a file that was deleted or put meanwhile.
    const damage = (await inspect(file)) && (await store.exists(file.id)) && (await inspect(file));
    if (damage) report[damage].push(file.id);
    report.checked += 1;
  }
}

async function rehashFiles({ catalog, bytes, inspect }: StoreInternals, report: VerifyReport): Promise<void> {
  /** Looks again, and gives the damage only if no put or delete touched the file meanwhile. */
  async function confirmDamage(file: Measure): Promise<Damage | undefined> {
    const revision = await catalog.revisionOf(file.id);
    if (revision === null) return undefined;
    const damage = await inspect({ ...file, revision, damaged: true });
    if (!damage) return undefined;
    if (!report.repaired) return (await catalog.revisionOf(file.id)) === revision ? damage : undefined;
    bytes.assertInPlace?.();
    return (await catalog.remove(file.id, { revision })) ? damage : undefined;
  }

  async function rehash(files: readonly StoredFile[]): Promise<void> {
    const damages = await allFinished(files.map(inspect));
    for (const [index, file] of files.entries()) {
      const damage = damages[index] && (await confirmDamage(file));
      if (damage) report[damage].push(file.id);
      report.checked += 1;
    }
  }

  for await (const page of catalog.storedFiles(BATCH_IDS)) {
    while (page.length > 0) await rehash(page.splice(0, FILES_AT_ONCE));
  }
}

async function findLeftovers({ catalog, bytes }: StoreInternals, report: VerifyReport): Promise<void> {
  async function findOrphans(ids: readonly string[]): Promise<void> {
    for (const id of await catalog.unrecorded(ids)) {
      if (await catalog.checkOrphan(id, { remove: report.repaired })) report.orphans.push(id);
    }
  }

  async function checkTemporary({ path, modifiedAt, remove }: Temporary): Promise<void> {
    if (modifiedAt > Date.now() - STALE_TEMPORARY_MS) return;
    if (report.repaired) await remove();
    report.staleTemporaries.push(path);
  }

  const ids: string[] = [];
  for await (const entry of bytes.inventory?.() ?? []) {
    if (typeof entry !== 'string') await checkTemporary(entry);
    else if (ids.push(entry) === BATCH_IDS) await findOrphans(ids.splice(0));
  }
  await findOrphans(ids);
}

/**
 * Compares a store's records with its bytes, while others go on using it. A repair removes what it finds,
 * so that a request whose file was lost is generated anew.
 */
export async function verifyStore(
  store: MediaStore,
  options: { repair?: boolean } = {},
): Promise<VerifyReport> {
  const repair = options.repair === true;
  const parts = storeInternals(store);
  if (repair && !parts) {
    const message = 'Only a built-in store can be repaired safely. Verify without repair, and delete by id.';
    throw new MediaError('INVALID_REQUEST', message);
  }
  if (repair) parts?.catalog.assertCanDelete();

  const report = {
    checked: 0,
    missing: [],
    corrupt: [],
    orphans: [],
    staleTemporaries: [],
    repaired: repair,
  };
  try {
    if (parts) {
      await rehashFiles(parts, report);
      await findLeftovers(parts, report);
    } else await rehashThirdPartyFiles(store, report);
  } catch (error) {
    throw storeError(error);
  }
  return report;
}

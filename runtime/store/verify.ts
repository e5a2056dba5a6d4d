import { createHash } from 'node:crypto';
import { hasCode, MediaError } from '../../sdk/errors.js';
import type { MediaRef, MediaStore } from '../../sdk/index.js';
import { type StoreInternals, storeInternals } from './backend.js';
import type { Inventory } from './bytes.js';
import { storeError } from './store-error.js';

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
  /** Files that a crashed write left behind, relative to the media folder. */
  staleTemporaries: string[];
  /** Whether a repair was asked for, and so everything listed here has been removed. */
  repaired: boolean;
}

interface Verification {
  store: MediaStore;
  /** Absent for a third-party store, which shows only its records. */
  parts: StoreInternals | undefined;
  assets: readonly MediaRef[];
  inventory: Inventory;
  repair: boolean;
  report: VerifyReport;
}

type Damage = 'missing' | 'corrupt';

async function damageOf(store: MediaStore, ref: MediaRef): Promise<Damage | undefined> {
  const hash = createHash('sha256');
  try {
    const content = await (store.openReadStream ? store.openReadStream(ref) : store.get(ref));
    if (content instanceof Uint8Array) hash.update(content);
    else for await (const chunk of content instanceof Blob ? content.stream() : content) hash.update(chunk);
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND')) return 'missing';
    // A file that cannot be read right now is not known to be damaged.
    throw error;
  }
  return hash.digest('hex') === ref.id ? undefined : 'corrupt';
}

/** Looks again, and gives the damage only if no put or delete touched the file meanwhile. */
async function confirmDamage(
  { store, parts, repair }: Verification,
  ref: MediaRef,
): Promise<Damage | undefined> {
  if (!parts) return (await store.exists(ref.id)) ? damageOf(store, ref) : undefined;
  const { catalog, bytes } = parts;
  const revision = await catalog.revisionOf(ref.id);
  if (revision === null) return undefined;
  const damage = await damageOf(store, ref);
  if (!damage) return undefined;
  if (!repair) return (await catalog.revisionOf(ref.id)) === revision ? damage : undefined;
  bytes.assertInPlace?.();
  return (await catalog.remove(ref.id, { revision })) ? damage : undefined;
}

async function rehashFiles(verification: Verification): Promise<void> {
  const { store, assets, report } = verification;
  for (const asset of assets) {
    const damage = (await damageOf(store, asset)) && (await confirmDamage(verification, asset));
    if (damage) report[damage].push(asset.id);
    report.checked += 1;
  }
}

async function findOrphans({ parts, assets, inventory, repair, report }: Verification): Promise<void> {
  const recorded = new Set(assets.map(({ id }) => id));
  for (const id of inventory.ids) {
    if (!recorded.has(id) && (await parts?.catalog.checkOrphan(id, { remove: repair })))
      report.orphans.push(id);
  }
}

async function findStaleTemporaries({ inventory, repair, report }: Verification): Promise<void> {
  for (const { path, modifiedAt, remove } of inventory.temporaries) {
    if (modifiedAt > Date.now() - STALE_TEMPORARY_MS) continue;
    if (repair) await remove();
    report.staleTemporaries.push(path);
  }
}

const STEPS = [rehashFiles, findOrphans, findStaleTemporaries];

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
    const assets = await store.listAssets();
    const inventory = (await parts?.bytes.inventory?.()) ?? { ids: [], temporaries: [] };
    for (const step of STEPS) await step({ store, parts, assets, inventory, repair, report });
  } catch (error) {
    throw storeError(error);
  }
  return report;
}

import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import type { MediaCleanupResult, MediaLifecyclePolicy } from '../../../sdk/index.js';
import type { Backend } from '../../core/store/backend.js';
import { PIN_LIFETIME_MS, PIN_PREFIX } from '../../core/store/pins.js';
import { isAmong } from '../../core/store/sql/sql-library.js';
import { filesPassing, scanFiles, type Usage, usageOf } from './file-scan.js';
import { type LibraryStores, type NamedFile, refuseIfIncomplete, scanRecords } from './reference-scan.js';

/*
 * A plan is a digest of the ids that a deletion would take. The server keeps nothing, so a plan
 * holds across restarts and processes, for as long as the same files are selected.
 */

const IDS_PER_TURN = 20_000;

export const planSchema = z.string().regex(/^[0-9a-f]{64}$/, 'must be the "plan" of an earlier reply');

export async function planOf(ids: readonly string[]): Promise<string> {
  const digest = createHash('sha256');
  for (let start = 0; start < ids.length; start += IDS_PER_TURN) {
    digest.update(ids.slice(start, start + IDS_PER_TURN).join(''));
    await setImmediate();
  }
  return digest.digest('hex');
}

function planChanged(count: number): MediaError {
  const problem = `the files to delete are no longer those that were confirmed (there are ${count} now)`;
  const remedy = 'Look again, and confirm the new plan';
  return new MediaError('CONFLICT', `Nothing was deleted, because ${problem}. ${remedy}.`);
}

/** Each call of `cleanup` reads the whole store, and holds its `onlyIds` twice. This keeps both costs small. */
const IDS_PER_CLEANUP = 100_000;

const EXPIRE_PINS = { sessionIdPrefix: PIN_PREFIX, maxAgeMs: PIN_LIFETIME_MS };

/** `claimed`: it was unused in the scan, and a session or a write took it before the deletion. */
type SkipReason = 'not_found' | 'in_use' | 'held' | 'claimed';

export interface Removal {
  deletedIds: string[];
  bytesDeleted: number;
  skipped: { id: string; reason: SkipReason }[];
}

type Deleted = Pick<MediaCleanupResult, 'deletedIds' | 'bytesDeleted' | 'expiredRefs'>;

interface Selection {
  scanLimit: number;
  /** Delete only if this digest still matches the selected files. */
  plan?: string;
}

function addTo(ids: Set<string>): (files: readonly NamedFile[]) => void {
  return (files) => {
    for (const { id } of files) ids.add(id);
  };
}

async function cleanUp(
  { store, labels }: Backend,
  named: ReadonlySet<string>,
  policy: MediaLifecyclePolicy,
): Promise<MediaCleanupResult> {
  const result = await store.cleanup(named, policy);
  if (policy.dryRun === false) await labels.forget(result.deletedIds);
  return result;
}

/**
 * Deletes no file but these, and empties the list. It goes through cleanup, which looks at each file's
 * claims again under that file's lock. `keptIds` are those that it spared.
 */
async function deleteOnly(
  backend: Backend,
  named: ReadonlySet<string>,
  ids: string[],
  expireRefs?: MediaLifecyclePolicy['expireRefs'],
): Promise<{ result: MediaCleanupResult; keptIds: string[] }> {
  const keptIds: string[] = [];
  const sum: Deleted = { deletedIds: [], bytesDeleted: 0, expiredRefs: [] };
  const policy = { dryRun: false, maxBytes: 0, ...(expireRefs && { expireRefs }) };

  async function deleteNext(): Promise<MediaCleanupResult> {
    const onlyIds = ids.splice(0, IDS_PER_CLEANUP);
    const part = await cleanUp(backend, named, { ...policy, onlyIds });
    const deleted = new Set(part.deletedIds);
    for (const id of onlyIds) if (!deleted.has(id)) keptIds.push(id);
    sum.deletedIds = sum.deletedIds.concat(part.deletedIds);
    sum.expiredRefs = sum.expiredRefs.concat(part.expiredRefs);
    sum.bytesDeleted += part.bytesDeleted;
    return part;
  }

  while (ids.length > IDS_PER_CLEANUP) await deleteNext();
  const last = await deleteNext();
  const deleted = sum.deletedIds.length;
  const before = { scanned: last.retained + deleted, totalBytes: last.bytesRetained + sum.bytesDeleted };
  return { result: { ...last, ...sum, ...before, deleted }, keptIds };
}

/** Takes the file and every reference to it, whoever uses it. */
export async function removeByForce({ store, labels }: Backend, id: string): Promise<Removal> {
  const asset = await store.lookup(id);
  if (!asset) return { deletedIds: [], bytesDeleted: 0, skipped: [{ id, reason: 'not_found' }] };
  await store.delete(id);
  await labels.forget([id]);
  return { deletedIds: [id], bytesDeleted: asset.size, skipped: [] };
}

/** Deletes those of `ids` that nothing uses. With no `ids`, every such file. */
export async function removeUnused(
  stores: LibraryStores,
  { ids, plan, scanLimit }: Selection & { ids?: readonly string[] },
): Promise<Removal> {
  const { backend } = stores;
  const named = new Set<string>();
  const unused: string[] = [];
  const scan = await scanFiles(stores, scanLimit, {
    onNamed: addTo(named),
    onUnused: ids ? undefined : (found) => unused.push(...found),
  });
  refuseIfIncomplete(scan);
  if (plan !== undefined && plan !== scan.plan) throw planChanged(scan.totals.unusedCount);

  const usages = new Map<string, Usage['usage']>();
  for await (const file of ids ? filesPassing(scan, isAmong(ids)) : []) {
    usages.set(file.id, (await usageOf(stores, scan, file)).usage);
  }
  const onlyIds = ids?.filter((id) => usages.get(id) === 'unused') ?? unused;
  const { result, keptIds } = await deleteOnly(backend, named, onlyIds);
  const { deletedIds, bytesDeleted } = result;

  async function whySkipped(id: string): Promise<SkipReason> {
    if (usages.get(id) === 'used') return 'in_use';
    if (usages.get(id) === 'held') return 'held';
    return (await backend.store.exists(id)) ? 'claimed' : 'not_found';
  }

  const skipped: Removal['skipped'] = [];
  for (const id of new Set(ids?.filter((id) => !deletedIds.includes(id)) ?? keptIds)) {
    skipped.push({ id, reason: await whySkipped(id) });
  }
  return { deletedIds, bytesDeleted, skipped };
}

export async function applyPolicy(
  stores: LibraryStores,
  { scanLimit, plan, ...rules }: Selection & MediaLifecyclePolicy,
): Promise<MediaCleanupResult> {
  const { backend } = stores;
  const named = new Set<string>();
  refuseIfIncomplete(await scanRecords(stores, scanLimit, addTo(named)));
  const policy = { ...rules, expireRefs: EXPIRE_PINS };
  if (plan === undefined || policy.dryRun) return cleanUp(backend, named, policy);

  const { deletedIds: toDelete } = await cleanUp(backend, named, { ...policy, dryRun: true });
  if ((await planOf(toDelete)) !== plan) throw planChanged(toDelete.length);
  return (await deleteOnly(backend, named, toDelete, EXPIRE_PINS)).result;
}

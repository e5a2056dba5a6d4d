import type { MediaStore } from '../../../sdk/index.js';
import { type ReferenceScan, refuseIfIncomplete } from './reference-scan.js';

/** `claimed`: it was unused in the scan, and a session or a write took it before the deletion. */
type SkipReason = 'not_found' | 'in_use' | 'held' | 'claimed';

export interface Removal {
  deletedIds: string[];
  bytesDeleted: number;
  skipped: { id: string; reason: SkipReason }[];
}

/** Takes the file and every reference to it, whoever uses it. */
export async function removeByForce(store: MediaStore, id: string): Promise<Removal> {
  const asset = await store.lookup(id);
  if (!asset) return { deletedIds: [], bytesDeleted: 0, skipped: [{ id, reason: 'not_found' }] };
  await store.delete(id);
  return { deletedIds: [id], bytesDeleted: asset.size, skipped: [] };
}

/** Deletes those of `ids` that nothing uses. With no `ids`, every such file. */
export async function removeUnused(
  store: MediaStore,
  scan: ReferenceScan,
  ids?: readonly string[],
): Promise<Removal> {
  refuseIfIncomplete(scan);
  const usages = new Map(scan.files.map(({ asset, usage }) => [asset.id, usage]));
  const onlyIds = [...(ids ?? usages.keys())].filter((id) => usages.get(id) === 'unused');
  // Through cleanup, because it looks at each file's claims again under that file's lock.
  const { deletedIds, bytesDeleted } = await store.cleanup(scan.protectedIds, {
    dryRun: false,
    maxBytes: 0,
    onlyIds,
  });

  async function whySkipped(id: string): Promise<SkipReason> {
    if (usages.get(id) === 'used') return 'in_use';
    if (usages.get(id) === 'held') return 'held';
    return (await store.exists(id)) ? 'claimed' : 'not_found';
  }

  const deleted = new Set(deletedIds);
  const skipped: Removal['skipped'] = [];
  for (const id of new Set(ids ?? onlyIds)) {
    if (!deleted.has(id)) skipped.push({ id, reason: await whySkipped(id) });
  }
  return { deletedIds, bytesDeleted, skipped };
}

import { isMediaError } from '../../../../../sdk/errors.js';
import type { PackFolder } from '../../../../features/assets/build/pack-folder.js';
import { listTakes } from '../../../../features/assets/build/takes.js';
import type { Manifest } from '../../../../features/assets/manifest/asset.js';
import { openOutputs } from '../../../../features/assets/outputs/check-outputs.js';
import { reportsOf } from '../../../../features/assets/outputs/report.js';
import type { RouteContext } from '../../../http/route-context.js';
import type { AssetDetail, SheetItem } from './page-data.js';
import { openHost, planOf } from './plan.js';
import { entryIn } from './survey.js';

function outputsOf(manifest: Manifest, pack: PackFolder, name: string): AssetDetail['outputs'] {
  const project = openOutputs(manifest, {}, pack);
  const wanted = project?.wanted().filter(({ names }) => names.includes(name)) ?? [];
  return wanted.flatMap((output) => {
    const files = project?.folderOf(output).intactFiles(output.hash);
    return reportsOf(output, 'kept', files?.length ? files : undefined).map(({ path, size }) => ({
      path,
      size,
    }));
  });
}

async function takesOf(
  context: RouteContext,
  manifest: Manifest,
  pack: PackFolder,
  name: string,
): Promise<AssetDetail['takes']> {
  // Listing copies each take into the store, which going through a set must not do for every asset.
  const { chosen, others = [] } = pack.recordOf(name) ?? {};
  if (others.length === 0 && (chosen?.lastTake ?? chosen?.take) === 1) return [];
  return (await listTakes(manifest, name, await openHost(context))).map(({ refs, ...take }) => ({
    ...take,
    files: refs.map(({ id, mime }) => ({ id, mime, url: `/_studio/files/${id}` })),
  }));
}

/** All that the review shows of one asset. `isQueued`: a task for it is in the queue. */
export async function detailOf(
  context: RouteContext,
  manifest: Manifest,
  pack: PackFolder,
  item: SheetItem,
  isQueued: boolean,
): Promise<AssetDetail> {
  const { name } = item;
  const notes: string[] = [];

  /** One part that cannot be had, such as the price of a fixed take, leaves the rest. */
  async function unlessRefused<T>(read: () => Promise<T> | T): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!isMediaError(error)) throw error;
      notes.push(error.message);
      return undefined;
    }
  }

  const isReady = item.state === 'ready';
  const files = entryIn(pack, name)?.files ?? [];
  return {
    item,
    notes,
    takes: (isReady && (await unlessRefused(() => takesOf(context, manifest, pack, name)))) || [],
    // While its next take is being made, that one would be priced, at nothing.
    reroll:
      isReady && !isQueued
        ? await unlessRefused(() => planOf(context, manifest, { type: 'reroll', name }))
        : undefined,
    outputs: (await unlessRefused(() => outputsOf(manifest, pack, name))) ?? [],
    isEdited: item.isBlocked && files.some(({ path, sha256 }) => (pack.contentAt(path) ?? sha256) !== sha256),
  };
}

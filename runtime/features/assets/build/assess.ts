import { join } from 'node:path';
import { MediaError } from '../../../../sdk/errors.js';
import type { Metadata } from '../../../../sdk/index.js';
import type { Slot } from '../../../core/config/slot.js';
import { KINDS } from '../../../core/kinds/index.js';
import { sha256 } from '../../../core/store/bytes.js';
import { canonicalJson } from '../../../core/validation/plain-json.js';
import type { Asset, FileAsset, FileSource } from '../manifest/asset.js';
import { lfsError, type Take } from '../pack/pack-format.js';
import { mapFiles, packKeyOf } from '../pack/request-key.js';
import { fallbackThatMade, slotChange, whyOutdated } from './made-by.js';
import { type HeldRecord, LFS_POINTER, type PackFolder } from './pack-folder.js';
import { linkError } from './pack-writer.js';
import { hashesOf, keyOf, takesFor, takesIn } from './record.js';

/** Enough of a hash to name a take, and too long to be a take's number. */
export const SHORT_HASH_LENGTH = 10;

/** Any asset of a manifest. One with a `file` is copied, and never generated. */
export type ListedAsset = Asset & Partial<Pick<FileAsset, 'file'>>;

/** An asset, with its request as it stands now that the files it references are known. */
export interface Target {
  asset: ListedAsset;
  request: Metadata;
  key: string;
  /** Its slot and then the fallbacks. Empty where `llm.toml` has no working slot for it. */
  slots: readonly Slot[];
  refresh?: boolean;
  force?: boolean;
  /** The command names it, and does not merely cover the whole manifest. */
  isNamed?: boolean;
  assumesKeys?: boolean;
  /** In a plan, stands for the folder: the file that a referenced asset will have, where that is known. */
  fileOf?: PackFolder['fileOf'];
}

/** Why an asset needs work. */
export interface Work {
  status: 'to-make';
  reason: string;
  /** Set where the chosen take is still right, and only the folder is not. */
  restores?: Take;
  /** The files in its place that are none of its takes. */
  inTheWay: string[];
}

type Assessment = { status: 'kept'; record: HeldRecord } | { status: 'failed'; error: MediaError } | Work;

/** The content of an asset that another references. */
export type HashOf = (name: string) => string | undefined;

export function targetOf(asset: ListedAsset, hashOf: HashOf): Target {
  const request = mapFiles<FileSource>(asset.kind, asset.request, (file) =>
    'asset' in file ? hashOf(file.asset) : file.sha256,
  );
  return { asset, request, key: packKeyOf({ kind: asset.kind, request }), slots: [] };
}

export function hashesIn(folder: PackFolder): HashOf {
  return (name) => folder.fileOf(name)?.sha256;
}

function isSame(a: unknown, b: unknown): boolean {
  return a === b || canonicalJson(a)?.normalize() === canonicalJson(b)?.normalize();
}

/** The fields that differ. For a field of files, the files. */
function changesOf({ asset, request }: Target, { kind, request: earlier = {} }: Take): string {
  if (kind !== asset.kind) return 'kind';
  const changes = Object.keys({ ...request, ...earlier }).flatMap((field) => {
    if (isSame(request[field], earlier[field])) return [];
    if (!(field in KINDS[asset.kind].fileFields)) return field === 'presetId' ? 'slot' : field;
    const [now = [], before = []] = [request, earlier].map((side) => [side[field] ?? []].flat());
    const sources = [asset.request[field] ?? []].flat() as FileSource[];
    if (now.length !== before.length) return field;
    return sources
      .filter((_, at) => now[at] !== before[at])
      .map((file) => ('asset' in file ? file.asset : file.path));
  });
  return changes.join(', ');
}

/** Why a take will not do for a target. */
export function whyUnfit(target: Target, take: Take): string | undefined {
  const { asset, key, slots, refresh, assumesKeys = false } = target;
  if (asset.file)
    return hashesOf(take).join() === asset.file.sha256 ? undefined : `${asset.file.path} changed`;
  if (take.byHand) return undefined;
  const change = slotChange(take, slots);
  if (keyOf(take) !== key) return `${changesOf(target, take)} changed${change ? ` (${change})` : ''}`;
  if (asset.take !== undefined && asset.take !== take.take) return 'take changed';
  return whyOutdated(take, slots, assumesKeys) ?? (refresh ? change : undefined);
}

/** Set for an adopted take whose request has changed. The record notes it, so that the file can follow a rename. */
export function keptFor({ asset, key }: Target, take: Take): string | undefined {
  return take.byHand && !asset.file && keyOf(take) !== key ? sha256(key) : undefined;
}

/** What an author should know of a take that is kept. */
export function warningsFor(target: Target, take: Take): string[] {
  const { slots } = target;
  if (keptFor(target, take)) {
    const remedy =
      '"mediawire adopt" accepts it for the new request, and "mediawire reroll --plan" prices another';
    return [`It was made by hand, so it is kept, although its request changed. ${remedy}.`];
  }
  // A fallback is often a cheaper stand-in, which an author should not ship unawares.
  const fallback = fallbackThatMade(take, slots);
  const remedy = `"mediawire reroll" asks "${slots[0]?.name}" again`;
  return fallback ? [`It was made by the fallback "${fallback.name}". ${remedy}.`] : [];
}

function conflictError(target: Target, record: HeldRecord, rival: Take): MediaError {
  const { asset, key } = target;
  const numbered = takesFor(key, takesIn(record));
  const [ours, theirs] = [record.chosen, rival].map((take) => {
    const id = numbered.includes(take) ? take.take : hashesOf(take).join().slice(0, SHORT_HASH_LENGTH);
    return `mediawire pick "${asset.name}" ${id}`;
  });
  const remedy = `For the side that Git calls ours, run: ${ours}; for theirs: ${theirs}`;
  const [oursFits, theirsFits] = [record.chosen, rival].map((take) => !whyUnfit(target, take));
  const advice =
    oursFits === theirsFits ? '' : ` Only ${oursFits ? 'ours' : 'theirs'} fits the request as it is now.`;
  return new MediaError(
    'CONFLICT',
    `Two branches chose different takes.${advice} Picking one is free. ${remedy}`,
  );
}

/** The paths that hold the asset's files now, and those that a new result could land on. */
export function pathsOf({ asset }: Target, folder: PackFolder): string[] {
  const paths = folder.pathsOf(folder.recordOf(asset.name));
  const { family = 'image' } = KINDS[asset.kind];
  for (let index = paths.length; index < Number(asset.request.n ?? 1); index++) {
    paths.push(...folder.filesAt(asset.name, index, family));
  }
  return paths;
}

/** Why the folder does not hold a record's chosen take as the manifest wants it. */
function whyUnsettled(target: Target, record: HeldRecord, folder: PackFolder): string | undefined {
  const { asset } = target;
  const broken = folder.brokenFileOf(folder.entryOf(record));
  const content = broken && folder.contentAt(broken.path);
  if (content) {
    const other = record.others.find((take) => hashesOf(take).includes(content));
    return other ? `its file was take ${other.take}, which is not the chosen one` : 'its file was edited';
  }
  if (broken) return 'its file is missing';
  if (record.isMerged) return 'its record was merged';
  if (record.name !== asset.name) return 'it was renamed';
  if (record.chosen.keptFor !== keptFor(target, record.chosen))
    return 'its request changed, and its file stays';
  return isSame(asset.metadata, record.metadata) && !record.recorded ? undefined : 'metadata changed';
}

/** Compares what the manifest asks for with what the folder holds. It needs no store and no key. */
export function assess(target: Target, folder: PackFolder): Assessment {
  const failed = (error: MediaError): Assessment => ({ status: 'failed', error });
  const link = folder.linkAbove(target.asset.name);
  if (link) return failed(linkError(folder, link));
  const record = folder.recordOf(target.asset.name);
  // The manifest says which file such an asset is, so its conflict settles itself.
  if (record?.rival && !target.asset.file) return failed(conflictError(target, record, record.rival));

  const staleness = record ? whyUnfit(target, record.chosen) : 'new';
  const reason = staleness ?? whyUnsettled(target, record as HeldRecord, folder);
  if (!reason) return { status: 'kept', record: record as HeldRecord };

  const paths = pathsOf(target, folder);
  const pointer = !record?.isMerged && paths.find((path) => folder.contentAt(path) === LFS_POINTER);
  if (pointer) return failed(lfsError(join(folder.path, pointer)));
  const own = new Set([
    undefined,
    LFS_POINTER,
    target.asset.file?.sha256,
    ...takesIn(record).flatMap(hashesOf),
  ]);
  const inTheWay = target.force ? [] : paths.filter((path) => !own.has(folder.contentAt(path)));
  return { status: 'to-make', reason, restores: staleness ? undefined : record?.chosen, inTheWay };
}

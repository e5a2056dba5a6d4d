import { join } from 'node:path';
import { MediaError } from '../../../../sdk/errors.js';
import type { MediaRef } from '../../../../sdk/index.js';
import { KINDS } from '../../../core/kinds/index.js';
import type { Manifest } from '../manifest/asset.js';
import { assetNamed } from '../manifest/select-assets.js';
import { startOutputs } from '../outputs/build-outputs.js';
import { type OutputProject, openOutputs, planOutputs } from '../outputs/check-outputs.js';
import type { PackEntry, Take } from '../pack/pack-format.js';
import { assess, hashesIn, pathsOf, type Target, whyUnfit } from './assess.js';
import { slotChange, voiceWarnings } from './made-by.js';
import {
  type BuildHost,
  createMaker,
  describeFile,
  estimateTake,
  findStored,
  generateTake,
  installTake,
  type Maker,
  type NamedBytes,
  readLocalFile,
  setAside,
  takeByHand,
} from './maker.js';
import { type HeldRecord, openPackFolder, type PackFolder } from './pack-folder.js';
import { foreignFileError, withLockedPack } from './pack-writer.js';
import { hashesOf, isSameTake, lastNumber, takesFor, takesIn } from './record.js';
import { type AssetReport, type BuildReport, builtReport } from './report.js';
import { checkBuild, selectScope, withFileAssets } from './survey.js';
import { refOf } from './take-history.js';

/** One take of an asset. `refs` are empty where this machine does not have it. */
export interface ListedTake {
  take: number;
  isChosen: boolean;
  byHand?: boolean;
  refs: MediaRef[];
}

/** The first of `assets` is the one whose take was chosen. The others are what that makes stale. */
export type TakeReport = Pick<BuildReport, 'assets' | 'cost' | 'possibleCost' | 'outputs'>;

/** One asset, and all that choosing among its takes needs. */
interface Choice extends Maker {
  target: Target;
  record?: HeldRecord;
  /** Those of its request as it stands, and those made by hand. */
  takes: Take[];
  /** The assets that it references, directly or not. */
  references: Target[];
}

function openChoice(manifest: Manifest, name: string, maker: Maker, force?: boolean): Choice {
  const { run, folder } = maker;
  const names = [assetNamed(withFileAssets(manifest), name).name];
  const scope = selectScope(manifest, { names, force }, run.config);
  const references = scope.assets.map((asset) => scope.target(asset, hashesIn(folder)));
  const target = references.pop() as Target;
  const { asset, key } = target;
  if (asset.file) {
    const problem = `"${asset.name}" is the file ${asset.file.path}`;
    throw new MediaError('INVALID_REQUEST', `${problem}. Change that file, and build.`);
  }
  const record = folder.recordOf(asset.name);
  return { ...maker, target, record, takes: takesFor(key, takesIn(record)), references };
}

function refuseFixedTake({ asset }: Target): void {
  if (asset.take === undefined) return;
  const problem = `${asset.place('take')} fixes the take of "${asset.name}"`;
  throw new MediaError('INVALID_REQUEST', `${problem}. Change the number there, or remove the line.`);
}

/** A new take is of the request that a build would make, so that must be built. Its own file may be missing. */
function requireUpToDate({ target: own, references, folder }: Choice): void {
  refuseFixedTake(own);
  for (const target of [...references, own]) {
    const found = assess(target, folder);
    if (found.status === 'failed') throw found.error;
    if (found.status === 'kept') continue;
    if (found.inTheWay[0]) throw foreignFileError(folder, target.asset, found.inTheWay[0]);
    if (found.restores && target === own) continue;
    const problem = `"${target.asset.name}" is not up to date (${found.reason})`;
    throw new MediaError('CONFLICT', `${problem}. First run: mediawire build "${own.asset.name}"`);
  }
}

/** The assets that reference this one, directly or through others, where each on the way `follows`. */
function dependentsOf(manifest: Manifest, name: string, follows?: (name: string) => boolean): string[] {
  const affected = new Set([name]);
  for (const { name: other, needs } of manifest.assets.values()) {
    if (needs.some((needed) => affected.has(needed)) && (follows?.(other) ?? true)) affected.add(other);
  }
  return [...affected].slice(1);
}

async function staleDependents(manifest: Manifest, name: string, folder: PackFolder): Promise<AssetReport[]> {
  const names = new Set(dependentsOf(manifest, name));
  if (names.size === 0) return [];
  const { assets } = await checkBuild(manifest, { names: [...names] }, undefined, folder);
  return assets.filter((report) => names.has(report.name) && report.status === 'to-make');
}

type Chosen = { entry: PackEntry } & Partial<AssetReport>;

function choose(
  manifest: Manifest,
  name: string,
  host: BuildHost,
  force: boolean | undefined,
  chooser: (choice: Choice, project?: OutputProject) => Promise<Chosen>,
): Promise<TakeReport> {
  return withLockedPack(manifest.folder, host.run.config, async (folder) => {
    const choice = openChoice(manifest, name, createMaker(host, folder), force);
    const selection = { names: [choice.target.asset.name], signal: host.run.policy.signal };
    const project = openOutputs(manifest, selection, folder);
    const { entry, ...notes } = await chooser(choice, project);
    const report = { ...builtReport('made', manifest.folder, entry), cost: 0, ...notes };
    const stale = await staleDependents(manifest, entry.name, folder);
    const outputs = project && (await startOutputs(project).finish());
    return { assets: [report, ...stale], ...(await host.run.total()), outputs };
  });
}

/** The takes of this asset that only the store or Git lists, as after version 1, which recorded no others. */
async function unlistedTakes({ target, takes, history }: Choice): Promise<Take[]> {
  const former = await history.formerTakes(target.key);
  return former
    .filter(({ name, take }) => name === target.asset.name && !takes.some((known) => isSameTake(known, take)))
    .map(({ take }) => take);
}

/** A number that this machine has used before would give that take again, although its record is gone. */
async function nextNumber(choice: Choice): Promise<number> {
  return lastNumber([...choice.takes, ...(await unlistedTakes(choice))]) + 1;
}

/** What {@link rerollAsset} would cost, and what it would make stale. It sends and writes nothing. */
export async function planReroll(
  manifest: Manifest,
  name: string,
  host: BuildHost,
  force?: boolean,
): Promise<TakeReport & { stale: string[] }> {
  const choice = openChoice(manifest, name, createMaker(host, openPackFolder(manifest.folder)), force);
  requireUpToDate(choice);
  const { target, folder } = choice;
  const take = await nextNumber(choice);
  const { requests, cost, resent } = await estimateTake(choice, target, take);
  const warnings = voiceWarnings(target.asset, target.slots[0]);
  const report = { name: target.asset.name, take, reason: `take ${take}`, requests, cost, resent, warnings };

  // What a person made is kept, and so is whatever references only that.
  const stale = dependentsOf(manifest, report.name, (other) => {
    const chosen = folder.recordOf(other)?.chosen;
    return chosen !== undefined && !chosen.byHand;
  });
  return { assets: [{ ...report, status: 'to-make' }], cost: cost ?? 0, stale };
}

/** Makes an asset's next take, and chooses it. */
export function rerollAsset(
  manifest: Manifest,
  name: string,
  host: BuildHost,
  force?: boolean,
): Promise<TakeReport> {
  return choose(manifest, name, host, force, async (choice, project) => {
    requireUpToDate(choice);
    const { target, takes } = choice;
    // This fails, before anything is paid, where the outputs could not be made.
    if (project) await planOutputs(project, [{ name: target.asset.name, status: 'to-make' }]);
    const record = choice.record as HeldRecord;
    const { chosen } = record;
    const {
      take,
      cost,
      warnings = [],
    } = await generateTake(choice, target, { take: await nextNumber(choice) });
    if (take.placeholder && !chosen.placeholder) {
      const problem = `The new take is a placeholder, so take ${chosen.take} stays`;
      throw new MediaError('CONFLICT', `${problem}. ${await setAside(choice, record, take)}`);
    }
    const entry = await installTake(choice, target, take);

    const change = slotChange(chosen, target.slots);
    if (change) warnings.push(`Take ${chosen.take} came from another slot: ${change}.`);
    const twin = takes.find((known) => isSameTake(known, take));
    if (twin)
      warnings.push(`The new take is the same file as take ${twin.take}. Change the request, or its seed.`);
    return { entry, cost, warnings };
  });
}

async function takeNamed(choice: Choice, id: number | string): Promise<Take> {
  const { target, record, takes, history } = choice;
  const isNamed = (take: Take): boolean =>
    typeof id === 'number' ? take.take === id : hashesOf(take).join().startsWith(id);
  const found =
    (typeof id === 'number' ? takes : [...takes, ...takesIn(record)]).find(isNamed) ??
    (await unlistedTakes(choice)).find(isNamed) ??
    (typeof id === 'number' ? await findStored(choice, target, id) : undefined);
  if (found && (await history.isAvailable(found))) return found;

  const { name } = target.asset;
  const last = lastNumber(takes);
  if (found || (typeof id === 'number' && id <= last)) {
    const where = found ? (await history.whereIs(found)).sentence : 'Pick it in the clone that made it.';
    throw new MediaError('NOT_CACHED', `Take ${id} of "${name}" cannot be restored. ${where}`);
  }
  const known = last > 0 ? `its last is ${last}` : 'none is made for its request yet';
  throw new MediaError('NOT_CACHED', `"${name}" has no take ${id}: ${known}.`);
}

/** A plan skips what references an asset in conflict, so it may not have shown these yet. */
function conflictsLeft({ records }: PackFolder): string | undefined {
  const left = [...records.values()].filter(({ rival }) => rival).length;
  if (left === 0) return undefined;
  const problem = `${left === 1 ? 'Another asset is' : `${left} more assets are`} in a merge conflict`;
  return `${problem}. Before you commit, run "mediawire build --plan" again.`;
}

/** Chooses a take by its number, or by the start of its hash. It never pays, and it settles a merge conflict. */
export function pickTake(
  manifest: Manifest,
  name: string,
  id: number | string,
  host: BuildHost,
  force?: boolean,
): Promise<TakeReport> {
  return choose(manifest, name, host, force, async (choice) => {
    const { target, record, folder } = choice;
    if (typeof id === 'number' && (!Number.isInteger(id) || id < 1)) {
      throw new MediaError('INVALID_REQUEST', `There is no take ${id}. Takes count from 1.`);
    }
    if (!record?.rival) refuseFixedTake(target);
    const take = await takeNamed(choice, id);
    const spare = (await unlistedTakes(choice)).flatMap(hashesOf);
    const moved = record?.rival && folder.pathsOf({ ...record, chosen: record.rival });
    const entry = await installTake(choice, target, take, { spare, moved });
    const staleness = whyUnfit(target, take);
    const warnings = [
      staleness && `The next build replaces it: ${staleness}.`,
      conflictsLeft(folder),
    ].flatMap((warning) => warning ?? []);
    return { entry, warnings: warnings.length > 0 ? warnings : undefined };
  });
}

/** The files that a person has put in an asset's place, by their position among its files. */
function editedFiles({ target, record, folder }: Choice): Map<number, string> {
  const { name, kind } = target.asset;
  const own = new Set([undefined, ...(record ? hashesOf(record.chosen) : [])]);
  const current = pathsOf(target, folder);
  const edited = new Map<number, string>();
  for (let index = 0; index < (record?.chosen.files.length ?? 1); index++) {
    const paths = [
      ...current.slice(index, index + 1),
      ...folder.filesAt(name, index, KINDS[kind].family ?? 'image'),
    ];
    const path = paths.find((each) => !own.has(folder.contentAt(each, true)));
    if (path) edited.set(index, path);
  }
  return edited;
}

/** Makes a file the asset's chosen take: the one given, or else what lies in its place in the pack. */
export function adoptFile(
  manifest: Manifest,
  name: string,
  given: NamedBytes | undefined,
  host: BuildHost,
  force?: boolean,
): Promise<TakeReport> {
  return choose(manifest, name, host, force, async (choice) => {
    const { target, record, folder, history } = choice;
    const edited = given ? new Map<number, string>() : editedFiles(choice);
    const adopted = new Map<number, NamedBytes>(given ? [[0, given]] : []);
    for (const [index, path] of edited) adopted.set(index, await readLocalFile(join(folder.path, path)));
    if (adopted.size === 0 && !record?.chosen.byHand) {
      const problem = `No file of "${target.asset.name}" in ${folder.path} was edited`;
      throw new MediaError('INVALID_REQUEST', `${problem}. Name the file to adopt after the asset's name.`);
    }

    const files = [...(record?.chosen.files ?? [])];
    for (const [index, file] of adopted) {
      const described = await describeFile(target, file);
      await history.add(described, file.data);
      files[index] = described;
    }
    const take = takeByHand(target, files);
    const entry = await installTake(choice, target, take, { moved: [...edited.values()] });
    await history.keep(entry.name, take);
    return { entry };
  });
}

/** An asset's takes, in order. The session can read each of their `refs`. */
export async function listTakes(manifest: Manifest, name: string, host: BuildHost): Promise<ListedTake[]> {
  const choice = openChoice(manifest, name, createMaker(host, openPackFolder(manifest.folder)), true);
  requireUpToDate(choice);
  const hasGaps = choice.takes.length < lastNumber(choice.takes);
  const takes = [...(hasGaps ? await unlistedTakes(choice) : []), ...choice.takes];
  const byNumber = new Map(takes.map((take) => [take.take, take]));
  const listed: ListedTake[] = [];
  for (const take of [...byNumber.values()].sort((a, b) => a.take - b.take)) {
    const refs = (await choice.history.fetch(take)) ? take.files.map(refOf) : [];
    listed.push({ take: take.take, isChosen: take === choice.record?.chosen, byHand: take.byHand, refs });
  }
  return listed;
}

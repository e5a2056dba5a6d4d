import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { MediaError } from '../../../../sdk/errors.js';
import type { Config } from '../../../core/config/slot.js';
import { sha256 } from '../../../core/store/bytes.js';
import type { Manifest } from '../manifest/asset.js';
import { matchNames, withReferences } from '../manifest/select-assets.js';
import type { Take, TakeFile } from '../pack/pack-format.js';
import {
  assess,
  type HashOf,
  type ListedAsset,
  type Target,
  targetOf,
  type Work,
  warningsFor,
} from './assess.js';
import { slotChange, slotsOf } from './made-by.js';
import { type HeldRecord, openPackFolder, type PackFolder, placeOf } from './pack-folder.js';
import { foreignFileError } from './pack-writer.js';
import { hashesOf } from './record.js';
import {
  type AssetReport,
  addCosts,
  type BuildReport,
  builtReport,
  failedReport,
  skippedReport,
} from './report.js';

/** Files are hashed synchronously, so other work gets its turn after this long. */
const YIELD_MS = 20;

/** Which assets to work on, and how far to go. */
export interface Selection {
  /** Names, folders or globs. What they reference is built too. Default: all. */
  names?: readonly string[];
  /** Also remake the named assets whose slot has changed. */
  refresh?: boolean;
  /** Replace the named assets' files even where someone else wrote or edited them, and buy those that are lost. */
  force?: boolean;
  /** For a check that has no keys, and must judge as if it had. */
  assumesKeys?: boolean;
}

/** The selected assets in build order, and how each becomes a {@link Target}. */
export interface Scope {
  assets: ListedAsset[];
  target(asset: ListedAsset, hashOf: HashOf): Target;
}

/** What making an asset will take. `take` is set where the result is known beforehand. */
type Forecast = Pick<AssetReport, 'requests' | 'cost' | 'resent' | 'warnings'> & { take?: Take };
export type Forecaster = (target: Target, work: Work) => Promise<Forecast>;

/** The manifest with its files among its assets, since a build treats both alike. */
export function withFileAssets(manifest: Manifest): Manifest & { assets: ReadonlyMap<string, ListedAsset> } {
  const files = [...manifest.files].map(([name, asset]): [string, ListedAsset] => [
    name,
    { ...asset, input: {}, request: { file: asset.file.sha256 }, needs: [] },
  ]);
  return { ...manifest, assets: new Map([...files, ...manifest.assets]) };
}

export function selectScope(manifest: Manifest, selection: Selection, config: Config | undefined): Scope {
  const { names = [], refresh, force, assumesKeys } = selection;
  const whole = withFileAssets(manifest);
  const selected = matchNames(whole, names);
  const slots = new Map<string, Target['slots']>();
  return {
    assets: withReferences(whole, selected),
    target(asset, hashOf) {
      const id = `${asset.kind} ${asset.presetId ?? ''}`;
      if (!slots.has(id)) slots.set(id, slotsOf(config, asset.kind, asset.presetId));
      const flags = selected.has(asset.name) ? { refresh, force, isNamed: names.length > 0 } : {};
      return { ...targetOf(asset, hashOf), slots: slots.get(id) ?? [], assumesKeys, ...flags };
    },
  };
}

/** The records that belong to nothing in the manifest. A row that is left out still has its own. */
export function straysIn(folder: PackFolder, { assets, files, skipped }: Manifest): HeldRecord[] {
  const places = new Set(
    [...assets.keys(), ...files.keys(), ...skipped.map(({ name }) => name)].map(placeOf),
  );
  return [...folder.records].flatMap(([place, record]) => (places.has(place) ? [] : record));
}

export function unlistedIn(folder: PackFolder, manifest: Manifest): string[] {
  return straysIn(folder, manifest).flatMap(({ name, recorded }) => (recorded ? [] : name));
}

export function keptReport(target: Target, record: HeldRecord, folder: PackFolder): AssetReport {
  const warnings = warningsFor(target, record.chosen);
  return {
    ...builtReport('kept', folder.path, folder.entryOf(record)),
    slotChange: slotChange(record.chosen, target.slots),
    warnings: warnings.length > 0 ? warnings : undefined,
  };
}

/** Goes through the assets in order, and says what a build would do with each. It changes nothing in the pack. */
export async function walkAssets(
  manifest: Manifest,
  scope: Scope,
  folder: PackFolder,
  forecast: Forecaster,
): Promise<BuildReport> {
  const reports = new Map<string, AssetReport>();
  const files = new Map<string, TakeFile | undefined>();
  /** A stand-in hash for each asset that is not made yet. Equal requests get equal ones. */
  const unmade = new Map<string, string>();
  const hashOf: HashOf = (name) => files.get(name)?.sha256 ?? unmade.get(name);

  async function visit(asset: ListedAsset): Promise<AssetReport> {
    const { name, needs } = asset;
    const needed = needs.map((other) => reports.get(other));
    const skipped = skippedReport(name, needed);
    if (skipped) return skipped;
    const target = scope.target(asset, hashOf);
    const found = assess(target, folder);
    if (found.status === 'failed') return failedReport(name, found.error);
    if (found.status === 'kept') {
      files.set(name, found.record.chosen.files[0]);
      return keptReport(target, found.record, folder);
    }
    try {
      const { take, ...price } = await forecast({ ...target, fileOf: (other) => files.get(other) }, found);
      files.set(name, take?.files[0]);
      unmade.set(name, asset.file?.sha256 ?? `unmade ${asset.take ?? 1} ${sha256(target.key)}`);
      return { name, status: 'to-make', reason: found.reason, ...price };
    } catch (error) {
      return failedReport(name, error);
    }
  }

  let yieldAt = performance.now() + YIELD_MS;
  for (const asset of scope.assets) {
    reports.set(asset.name, await visit(asset));
    if (performance.now() > yieldAt) yieldAt = await setImmediate(performance.now() + YIELD_MS);
  }
  folder.saveHashes();
  const assets = [...reports.values()];
  const unlisted = unlistedIn(folder, manifest);
  const cost = assets.reduce((sum, asset) => addCosts(sum, asset.cost), 0);
  return { assets, cost, leftOut: manifest.skipped, unlisted, pruned: [] };
}

/** With no store to ask, a missing file is taken to come back, and a file that some asset has chosen to have moved. */
function assumeRecovery(folder: PackFolder): Forecaster {
  let chosen: Set<string | undefined> | undefined;
  return async ({ asset }, { restores, inTheWay }) => {
    for (const path of inTheWay) {
      chosen ??= new Set([...folder.records.values()].flatMap((record) => hashesOf(record.chosen)));
      if (restores || !chosen.has(folder.contentAt(path))) throw foreignFileError(folder, asset, path);
    }
    return { take: restores };
  };
}

/**
 * Says which assets are up to date, from the manifest and the folder alone: no store, key or runtime.
 * With `config`, it also compares them with the slots.
 */
export function checkBuild(
  manifest: Manifest,
  selection: Selection = {},
  config?: Config,
  folder: PackFolder = openPackFolder(manifest.folder),
): Promise<BuildReport> {
  return walkAssets(manifest, selectScope(manifest, selection, config), folder, assumeRecovery(folder));
}

function strayProblem(record: HeldRecord, folder: PackFolder): string | undefined {
  if (record.isMerged) return 'Its record has a merge conflict. Keep one side of it, and of its file.';
  const broken = folder.brokenFileOf(folder.entryOf(record));
  const remedy = 'Restore it from version control, or delete it and its record';
  return broken && `${join(folder.path, broken.path)} is missing or altered. ${remedy}.`;
}

/**
 * Like {@link checkBuild}, for CI: it hashes every file. With no names, it also checks the records that the manifest
 * does not build, since they ship too.
 */
export async function checkFrozen(
  manifest: Manifest,
  selection: Selection,
  config?: Config,
): Promise<BuildReport> {
  const folder = openPackFolder(manifest.folder, { hashesAll: true });
  const report = await checkBuild(manifest, { ...selection, assumesKeys: true }, config, folder);
  if (selection.names?.length) return report;

  const unlisted = new Set(report.unlisted);
  const unbuilt = straysIn(folder, { ...manifest, skipped: [] }).flatMap((record) => {
    const problem = unlisted.has(record.name)
      ? 'It is no longer in the manifest. Run "mediawire build --prune".'
      : strayProblem(record, folder);
    return problem ? failedReport(record.name, new MediaError('CONFLICT', problem)) : [];
  });
  return { ...report, assets: [...report.assets, ...unbuilt], unlisted: [] };
}

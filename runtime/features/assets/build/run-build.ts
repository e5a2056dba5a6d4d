import { join } from 'node:path';
import { isMediaError, MediaError } from '../../../../sdk/errors.js';
import { allFinished } from '../../../core/concurrency/all-finished.js';
import { createKeyedQueue, type KeyedQueue } from '../../../core/concurrency/keyed-queue.js';
import type { Slot } from '../../../core/config/slot.js';
import type { Manifest } from '../manifest/asset.js';
import { createOwnerFinder } from '../manifest/select-assets.js';
import { type OutputBuild, startOutputs } from '../outputs/build-outputs.js';
import { type OutputOptions, openOutputs, planOutputs } from '../outputs/check-outputs.js';
import type { PackEntry } from '../pack/pack-format.js';
import { assess, hashesIn, type ListedAsset, type Target, type Work, warningsFor } from './assess.js';
import { whyNoReplacement } from './find-take.js';
import { slotChange } from './made-by.js';
import { type BuildHost, createMaker, generateTake, installTake, type Purchase, setAside } from './maker.js';
import type { HeldRecord } from './pack-folder.js';
import { checkUnchanged, removeRecord, withLockedPack } from './pack-writer.js';
import { type Build, openBuild, type PlanOptions, pricePlan } from './plan-build.js';
import { keyOf, takesFor } from './record.js';
import {
  type AssetReport,
  addCosts,
  type BuildReport,
  builtReport,
  failedReport,
  skippedReport,
} from './report.js';
import { keptReport, straysIn, unlistedIn } from './survey.js';

/** Assets in work beyond a slot's `concurrency`, so that it stays busy while finished ones are written. */
const SPARE_ASSETS = 4;

/** Reported each time that an asset which needed work is finished. */
export interface BuildProgress {
  /** Kept assets count as done from the start. */
  done: number;
  total: number;
  spent: number;
  asset: AssetReport;
}

export interface BuildOptions extends PlanOptions, Pick<OutputOptions, 'env' | 'onOutput'> {
  /** Remove the assets that the manifest no longer lists. */
  prune?: boolean;
  /** Called once everything is checked, and before anything is paid for. */
  onPlan?(plan: BuildReport): void | Promise<void>;
  onProgress?(progress: BuildProgress): void;
}

type Turns = <T>(slot: Slot | undefined, work: () => Promise<T>) => Promise<T>;

/** Lets as much work run for each slot as its `concurrency` allows, and `spare` more. */
function createTurns(spare: number): Turns {
  const queues = new Map<Slot | undefined, KeyedQueue>();
  // A stop leaves the queue alone, since each asset that waits must still be reported as not made.
  const never = new AbortController().signal;
  return (slot, work) => {
    const queue = queues.get(slot) ?? createKeyedQueue((slot?.concurrency ?? 1) + spare, never);
    queues.set(slot, queue);
    return queue('', never, work);
  };
}

/** Gives the function that generates a take. */
function createBuyer(build: Build): (target: Target, number: number) => Promise<Purchase> {
  const purchases = new Map<string, Promise<Purchase>>();
  /** The error of each slot that has no valid key or no credit. Every further request would get the same. */
  const stopped = new Map<Slot | undefined, MediaError>();
  const inTurn = createTurns(0);

  async function buy(target: Target, number: number): Promise<Purchase> {
    const [slot] = target.slots;
    const refusal = stopped.get(slot);
    try {
      return await generateTake(build, target, { take: number, cacheOnly: refusal !== undefined });
    } catch (error) {
      if (refusal || !isMediaError(error)) throw refusal ?? error;
      if (error.reason === 'auth' || error.reason === 'credit') stopped.set(slot, error);
      throw error;
    }
  }

  // Equal requests share one call, and its failure too: a second try could be a second charge.
  return async (target, number) => {
    const id = `${number} ${target.key}`;
    const shared = purchases.get(id);
    if (shared) return { ...(await shared), cost: 0 };
    const purchase = inTurn(target.slots[0], () => buy(target, number));
    purchases.set(id, purchase);
    return purchase;
  };
}

/** Gives the function that brings one asset up to date, once those that it references are. */
function createAssetBuilder(
  build: Build,
  movedFrom: Set<HeldRecord>,
): (asset: ListedAsset) => Promise<AssetReport> {
  const { folder, scope, run, findTake } = build;
  const buy = createBuyer(build);
  // The runtime enforces the slot's limits. This keeps waiting calls from holding their references in memory.
  const inTurn = createTurns(SPARE_ASSETS);

  /** A fallback has answered for paid art. Its take is listed, to be picked, and the chosen one stays. */
  async function refuseStandIn(target: Target, { take }: Purchase): Promise<void> {
    const record = folder.recordOf(target.asset.name);
    const change = whyNoReplacement(target, record?.chosen, take);
    if (!record || !change) return;
    const remedy = await setAside(build, record, take);
    throw new MediaError('CONFLICT', `A fallback answered, and ${change}. ${remedy}`);
  }

  async function make(target: Target, work: Work, notes: Partial<AssetReport>): Promise<PackEntry> {
    run.policy.signal?.throwIfAborted();
    checkUnchanged(folder, target.asset.name);
    const { spare, ...source } = await findTake(target, work);
    if ('take' in source) {
      const { take, from } = source;
      Object.assign(notes, { cost: 0, warnings: take.byHand ? warningsFor(target, take) : take.warnings });
      const inherited = from ? takesFor(keyOf(take), from.others) : [];
      const entry = await installTake(build, target, take, { spare, inherited });
      if (from) movedFrom.add(from);
      return entry;
    }
    const generated = await buy(target, source.number);
    Object.assign(notes, { cost: generated.cost, warnings: generated.warnings });
    await refuseStandIn(target, generated);
    return installTake(build, target, generated.take, { spare });
  }

  async function bringUpToDate(target: Target): Promise<AssetReport> {
    const { name } = target.asset;
    const work = assess(target, folder);
    if (work.status === 'failed') return failedReport(name, work.error);
    if (work.status === 'kept') return keptReport(target, work.record, folder);

    // What was paid is reported even where the take then cannot be put in place.
    const notes: Partial<AssetReport> = {};
    try {
      const entry = await make(target, work, notes);
      const made = builtReport('made', folder.path, entry);
      return { ...made, reason: work.reason, slotChange: slotChange(entry, target.slots), ...notes };
    } catch (error) {
      if (run.policy.signal?.aborted)
        return { name, status: 'to-make', reason: work.reason, cost: notes.cost };
      return { ...failedReport(name, error), cost: notes.cost };
    }
  }

  return (asset) => {
    const target = scope.target(asset, hashesIn(folder));
    return inTurn(target.slots[0], () => bringUpToDate(target));
  };
}

/** Makes every asset that the plan does not keep, each as soon as those that it references are in place. */
function makeAssets(
  { scope, folder }: Build,
  plan: BuildReport,
  buildAsset: (asset: ListedAsset) => Promise<AssetReport>,
  { onProgress }: BuildOptions,
  outputs: OutputBuild | undefined,
): Promise<AssetReport[]> {
  const planned = new Map(plan.assets.map((report) => [report.name, report]));
  const outcomes = new Map<string, Promise<AssetReport>>();
  let done = plan.assets.filter(({ status }) => status === 'kept').length;
  let spent = 0;

  async function settle(asset: ListedAsset): Promise<AssetReport> {
    const expected = planned.get(asset.name) as AssetReport;
    const needed = await Promise.all(asset.needs.map((name) => outcomes.get(name)));
    const isUntouched = expected.status === 'kept' && needed.every((report) => report?.status === 'kept');
    if (isUntouched) return expected;
    if (needed.some((report) => report?.status === 'to-make')) return { ...expected, cost: undefined };

    // What the plan did not price is not bought, even if its obstacle has gone since.
    const isRefused = expected.status === 'failed' || expected.status === 'skipped';
    const report = skippedReport(asset.name, needed) ?? (isRefused ? expected : await buildAsset(asset));
    spent = addCosts(spent, report.cost);
    if (report.status === 'to-make') return report;
    if (expected.status !== 'kept') done++;
    onProgress?.({ done, total: scope.assets.length, spent, asset: report });
    return report;
  }

  function announce(report: AssetReport): AssetReport {
    const record = report.file === undefined ? undefined : folder.recordOf(report.name);
    if (record) outputs?.add({ ...folder.entryOf(record), name: report.name });
    return report;
  }

  for (const asset of scope.assets) outcomes.set(asset.name, settle(asset).then(announce));
  return allFinished([...outcomes.values()]);
}

/** Gives the reports of the records that could not be removed. */
async function removeRecords(
  records: readonly HeldRecord[],
  { manifest, folder, run, history }: Build,
  force?: boolean,
): Promise<AssetReport[]> {
  const ownerOf = createOwnerFinder(manifest);
  const failures: AssetReport[] = [];
  for (const record of records) {
    if (run.policy.signal?.aborted) break;
    try {
      for (const path of folder.pathsOf(record).map((inPack) => join(folder.path, inPack))) {
        const owner = ownerOf(path);
        if (owner)
          throw new MediaError('CONFLICT', `${path} is the file of "${owner}". Move it out of the pack.`);
      }
      await history.keep(record.name, record.chosen);
      removeRecord(folder, record, force);
    } catch (error) {
      failures.push(failedReport(record.name, error));
    }
  }
  return failures;
}

/**
 * Brings the folder up to date with the manifest. An asset that fails is reported, and the rest go on.
 * Once the host's signal fires, what is not done stays `to-make`, and the next build continues.
 */
export function runBuild(
  manifest: Manifest,
  host: BuildHost,
  options: BuildOptions = {},
): Promise<BuildReport> {
  return withLockedPack(manifest.folder, host.run.config, async (folder) => {
    const build = openBuild(manifest, createMaker(host, folder), options);
    const project = openOutputs(manifest, { ...options, signal: host.run.policy.signal }, folder);
    const plan = await pricePlan(build, true);
    if (project) plan.outputs = await planOutputs(project, plan.assets);
    await options.onPlan?.(plan);

    const movedFrom = new Set<HeldRecord>();
    const outputs = project && startOutputs(project);
    const assets = await makeAssets(build, plan, createAssetBuilder(build, movedFrom), options, outputs);

    // A record that its files were moved away from has nothing left to list.
    const isLeftBehind = (record: HeldRecord): boolean =>
      movedFrom.has(record) && folder.pathsOf(record).every((path) => !folder.contentAt(path));
    const unwanted = straysIn(folder, manifest).filter(
      (record) => !record.recorded && (options.prune || isLeftBehind(record)),
    );
    const failures = await removeRecords(unwanted, build, options.force);

    return {
      assets: [...assets, ...failures],
      ...(await host.run.total()),
      leftOut: plan.leftOut,
      unlisted: unlistedIn(folder, manifest),
      pruned: plan.unlisted.filter((name) => !folder.recordOf(name)),
      outputs: await outputs?.finish(),
    };
  });
}

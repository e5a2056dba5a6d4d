import { resolve } from 'node:path';
import { messageOf } from '../../../../../sdk/errors.js';
import { sha256 } from '../../../../core/store/index.js';
import { canonicalJson } from '../../../../core/validation/plain-json.js';
import { hashesIn, targetOf } from '../../../../features/assets/build/assess.js';
import type { BuildHost, NamedBytes } from '../../../../features/assets/build/maker.js';
import type { PackFolder } from '../../../../features/assets/build/pack-folder.js';
import { isLocked } from '../../../../features/assets/build/pack-writer.js';
import { type AssetReport, addCosts, failedReport } from '../../../../features/assets/build/report.js';
import { runBuild } from '../../../../features/assets/build/run-build.js';
import {
  adoptFile,
  pickTake,
  rerollAsset,
  type TakeReport,
} from '../../../../features/assets/build/takes.js';
import type { Asset, Manifest } from '../../../../features/assets/manifest/asset.js';
import { readManifest } from '../../../../features/assets/manifest/read-manifest.js';
import { Refusal } from '../../../http/failure.js';
import type { RouteContext } from '../../../http/route-context.js';
import { versionOf } from '../status.js';
import { isPending, type Purchase, type Run, type Task } from './page-data.js';
import { fingerprintOf, openHost, planOf, refuseUnlessShown, selectionOf } from './plan.js';
import { MANIFEST_PATH, PACK_FOLDER, SESSION_ID, type Surveyor } from './survey.js';

/** The pack records no failure, so the session does. One record holds them all, since cleanup reads only so many. */
const COLLECTION = 'studio:asset-failures';

/** What a task did with an asset. `isReroll` is set where it tried for another take. */
export type Outcome = AssetReport & { isReroll?: boolean };

export type OutcomeOf = (asset: Asset) => Outcome | undefined;

interface Failure {
  fingerprint: string;
  report: Outcome;
}

/** Several projects may share a store. */
const recordKey = (): string => sha256(resolve(PACK_FOLDER));

/**
 * Changes with the request, the files that it references, and any build of the asset, whoever ran it. For a refusal
 * by a budget or a slot's settings, it changes with the configuration too.
 */
function circumstancesOf(asset: Asset, { code }: Outcome, pack: PackFolder, configVersion: string): string {
  const hashOf = hashesIn(pack);
  const config = code === 'BUDGET_EXCEEDED' || code === 'CONFIG_ERROR' ? { config: configVersion } : {};
  return sha256(
    canonicalJson({
      key: targetOf(asset, hashOf).key,
      take: asset.take,
      built: hashOf(asset.name),
      ...config,
    }),
  );
}

/** Gives why an asset failed, for as long as that still holds. */
async function readFailures({ runtime, features }: RouteContext, pack: PackFolder): Promise<OutcomeOf> {
  const session = await runtime.getSession(SESSION_ID);
  const record = (await session?.records(COLLECTION))?.find(({ key }) => key === recordKey());
  const failures = new Map(
    ((record?.value ?? []) as Failure[]).map((failure) => [failure.report.name, failure]),
  );
  const version = versionOf(features.slots.config);
  return (asset) => {
    const { fingerprint, report } = failures.get(asset.name) ?? {};
    return report && fingerprint === circumstancesOf(asset, report, pack, version) ? report : undefined;
  };
}

/** Records the failures among a task's outcomes. An asset with no outcome keeps its earlier one, if that still holds. */
async function saveFailures(
  context: RouteContext,
  manifest: Manifest,
  outcomes: ReadonlyMap<string, Outcome>,
  pack: PackFolder,
): Promise<void> {
  const earlier = await readFailures(context, pack);
  const version = versionOf(context.features.slots.config);
  const failures = [...manifest.assets.values()].flatMap((asset): Failure[] => {
    const report = outcomes.get(asset.name) ?? earlier(asset);
    return report?.status === 'failed'
      ? [{ fingerprint: circumstancesOf(asset, report, pack, version), report }]
      : [];
  });
  const session = await context.runtime.getSession(SESSION_ID);
  await session?.commit([
    { collection: COLLECTION, key: recordKey(), value: failures.length > 0 ? failures : undefined },
  ]);
}

/** Far more than a person queues by hand. It bounds the adopted files that wait in memory. */
const MAX_WAITING = 500;

const NOTHING_DONE = { done: 0, made: 0, failed: 0, spent: 0, possiblySpent: 0, unpriced: 0, outdated: 0 };

interface Order {
  id: string;
  task: Task;
  /** Of the plan that the person saw. */
  fingerprint?: string;
  /** To adopt. Default: the edited one in the pack. */
  file?: NamedBytes;
}

/**
 * All that the studio writes to the pack, one task at a time, whatever becomes of the page. They are not jobs: a job
 * may be taken over after a restart or by another machine, and would then spend with no plan shown, or without the folder.
 */
interface Queue {
  /** Oldest first, since the queue was last empty. */
  runs: Run[];
  /** Grows with each task that ends. */
  ended: number;
  isLockedElsewhere(): boolean;
  /** Settles once the order is accepted or refused. The same id gives the same run. */
  add(order: Order): Promise<Run>;
  /** Stops the running task, and drops those that wait. */
  stop(): void;
  /** What the running task has done, and what failed before it. */
  readOutcomes(): Promise<OutcomeOf>;
}

/** A task at work. */
interface Work {
  order: Order;
  run: Run;
  manifest: Manifest;
  host: BuildHost;
  onOutcome(outcome: Outcome): void;
}

const isPurchase = (task: Task): task is Purchase => task.type === 'build' || task.type === 'reroll';

function count(run: Run, { name, status, cost }: Outcome): void {
  if (status === 'made') run.made++;
  else if (status !== 'kept') run.failed++;
  if (status === 'made' && cost === undefined) run.unpriced++;
  run.done = Math.min(run.done + 1, run.total);
  run.latest = name;
  run.spent = addCosts(run.spent, cost);
}

/** A purchase's plan is checked again, since anything may have changed while it waited. */
async function perform(
  context: RouteContext,
  { order, manifest, host, onOutcome }: Work,
): Promise<TakeReport> {
  const { task, fingerprint, file } = order;
  switch (task.type) {
    case 'build':
      return runBuild(manifest, host, {
        ...selectionOf(task),
        env: context.features.env,
        onPlan: ({ assets }) =>
          refuseUnlessShown(fingerprintOf(assets, manifest, host.run.config), fingerprint),
        onProgress: ({ asset }) => onOutcome(asset),
      });
    case 'reroll':
      refuseUnlessShown((await planOf(context, manifest, task)).fingerprint, fingerprint);
      return rerollAsset(manifest, task.name, host);
    case 'pick':
      return pickTake(manifest, task.name, task.take, host);
    case 'adopt':
      return adoptFile(manifest, task.name, file, host);
  }
}

async function performAndReport(context: RouteContext, work: Work): Promise<void> {
  const { run, host, onOutcome } = work;
  const { task } = run;
  try {
    const { assets, outputs } = await perform(context, work);
    const [chosen, ...outdated] = assets;
    const failedOutputs = (outputs?.files ?? []).flatMap(({ path, error }) =>
      error ? `${path}: ${error}` : [],
    );
    run.warnings = [...failedOutputs, ...(outputs?.warnings ?? [])];
    if (task.type === 'build' || !chosen) return;
    onOutcome(chosen);
    run.warnings.unshift(...(chosen.warnings ?? []));
    run.outdated = outdated.length;
  } catch (error) {
    if (host.run.policy.signal?.aborted) return;
    run.error = messageOf(error);
    if (task.type === 'reroll') onOutcome({ ...failedReport(task.name, error), isReroll: true });
  } finally {
    // The ledger also knows what was sent and then stopped, or failed.
    ({ cost: run.spent, possibleCost: run.possiblySpent } = await host.run.total());
  }
}

export function createQueue(context: RouteContext, surveyor: Surveyor): Queue {
  const { lifecycle } = context.features;
  const accepted = new Map<string, Promise<Run>>();
  /** What the running task has done so far, which neither the survey nor the saved failures have yet. */
  const outcomes = new Map<string, Outcome>();
  let stopping = new AbortController();
  let last: Promise<void> = Promise.resolve();

  async function takeTurn(order: Order, run: Run, signal: AbortSignal): Promise<void> {
    function onOutcome(outcome: Outcome): void {
      count(run, outcome);
      if (outcome.status !== 'skipped') outcomes.set(outcome.name, outcome);
    }
    try {
      signal.throwIfAborted();
      run.state = 'running';
      const manifest = readManifest(MANIFEST_PATH);
      const host = await openHost(context, { signal, maxCost: run.limit, capSource: 'shown' });
      await performAndReport(context, { order, run, manifest, host, onOutcome });
      await saveFailures(context, manifest, outcomes, surveyor.pack());
    } catch (error) {
      if (!signal.aborted) run.error ??= messageOf(error);
    }
    outcomes.clear();
    run.state = signal.aborted && run.done < run.total ? 'stopped' : 'ended';
    queue.ended++;
  }

  function refuseIfBusy({ type, name }: Task): void {
    const pending = queue.runs.filter(isPending);
    const refuse = (problem: string): never => {
      throw new Refusal(409, 'CONFLICT', `${problem}. Try again when it has ended.`);
    };
    if (queue.isLockedElsewhere()) refuse('Another build is writing to the pack');
    if (pending.some(({ task }) => task.type === type && task.name === name))
      refuse('That is in the queue already');
    if (pending.length >= MAX_WAITING) refuse(`The queue is full, with ${MAX_WAITING} tasks`);
  }

  async function accept(order: Order): Promise<Run> {
    const { id, task } = order;
    refuseIfBusy(task);
    const plan = isPurchase(task) ? await planOf(context, readManifest(MANIFEST_PATH), task) : undefined;
    if (plan) refuseUnlessShown(plan.fingerprint, order.fingerprint);
    // Another tab may have been quicker meanwhile.
    refuseIfBusy(task);
    const total = plan ? plan.steps.length + plan.blocked.length : 1;
    const run: Run = {
      ...NOTHING_DONE,
      id,
      task,
      state: 'queued',
      total,
      limit: plan?.cost ?? 0,
      warnings: [],
    };
    queue.runs = queue.runs.some(isPending) ? [...queue.runs, run] : [run];
    const signal = AbortSignal.any([stopping.signal, lifecycle.closing]);
    last = lifecycle.track(last.then(() => takeTurn(order, run, signal)));
    return run;
  }

  const queue: Queue = {
    runs: [],
    ended: 0,
    isLockedElsewhere: () => !queue.runs.some(isPending) && isLocked(PACK_FOLDER),
    add(order) {
      const run = accepted.get(order.id) ?? accept(order);
      accepted.set(order.id, run);
      run.catch(() => accepted.delete(order.id));
      return run;
    },
    stop() {
      for (const run of queue.runs.filter(isPending)) run.state = 'stopping';
      stopping.abort();
      stopping = new AbortController();
    },
    async readOutcomes() {
      // Copied first: a task that ends during the read is then in one of the two.
      const current = new Map(outcomes);
      const failureOf = await readFailures(context, surveyor.pack());
      return (asset) => current.get(asset.name) ?? failureOf(asset);
    },
  };
  return queue;
}

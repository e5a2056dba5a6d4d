import { messageOf } from '../../../../sdk/errors.js';
import type { Asset, Manifest } from '../../../build/manifest/asset.js';
import { readManifest } from '../../../build/manifest/read-manifest.js';
import { type AssetReport, addCosts } from '../../../build/report.js';
import type { TakeReport } from '../../../build/takes.js';
import { canonicalJson } from '../../../validation/canonical-json.js';
import { Refusal } from '../../failure.js';
import type { RouteContext } from '../../route-context.js';
import { openCappedHost, openHost } from './build-host.js';
import type { Plan, Run, Task } from './page-data.js';
import { MANIFEST_PATH } from './project-files.js';
import type { OutcomeOf } from './sheet.js';
import { shownPlan } from './shown-plan.js';
import { planTask, runTask } from './tasks.js';

/**
 * Builds and rerolls, which go on whatever becomes of the page. They are not jobs: a job may be taken over
 * after a restart or by another machine, and would then spend with no plan shown, or without the folder.
 */
export interface Runs {
  /** The last one, until it is dismissed. */
  readonly latest: Run | undefined;
  /** Settles once the plan is confirmed or refused. The same id gives the same run. */
  start(id: string, task: Task, fingerprint: string): Promise<Run>;
  stop(id: string): void;
  dismiss(id: string): void;
  outcomeOf: OutcomeOf;
}

/** Runs what writes to the pack, or refuses while something else does. */
export type Exclusive = <T>(work: () => Promise<T>) => Promise<T>;

function confirmed(plan: Plan, fingerprint: string): Plan {
  if (plan.fingerprint === fingerprint) return plan;
  const message = 'The assets or their slots have changed since the plan was shown, so nothing was bought.';
  throw new Refusal(409, 'confirmation_required', message);
}

function count(run: Run, { name, status, cost, warnings = [] }: AssetReport): void {
  if (status === 'made') run.made++;
  else if (status !== 'kept') run.failed++;
  if (status === 'made' && cost === undefined) run.unpriced++;
  if (run.task.type === 'reroll') run.warnings = warnings;
  run.latest = name;
  run.spent = addCosts(run.spent, cost);
}

export function createRuns(context: RouteContext, exclusive: Exclusive): Runs {
  const { internals } = context;
  const starts = new Map<string, Promise<Run>>();
  /** The pack records no failure, so they are kept here, for as long as the request stays the same. */
  const outcomes = new Map<string, { request: string; report: AssetReport }>();
  let latest: { run: Run; controller: AbortController } | undefined;

  function remember(manifest: Manifest, report: AssetReport): void {
    const { request } = manifest.assets.get(report.name) as Asset;
    if (report.status === 'skipped') outcomes.delete(report.name);
    else outcomes.set(report.name, { request: canonicalJson(request), report });
  }

  async function perform(
    id: string,
    task: Task,
    fingerprint: string,
    onStart: (run: Run) => void,
  ): Promise<void> {
    const manifest = readManifest(MANIFEST_PATH);
    const check = (found: TakeReport): Plan =>
      confirmed(shownPlan(found, manifest, internals.config), fingerprint);
    const plan = check(await planTask(task, manifest, await openHost(context)));
    const controller = new AbortController();
    const signal = AbortSignal.any([controller.signal, internals.lifecycle.closing]);
    const run: Run = {
      ...{ id, task, state: 'running', total: plan.toMake + plan.blocked, limit: plan.cost },
      ...{ done: 0, made: 0, failed: 0, spent: 0, unpriced: 0, outdated: 0, warnings: [] },
    };

    try {
      run.outdated = await runTask(task, manifest, await openCappedHost(context, plan, signal), {
        // Checked again, now that a build has the folder's lock.
        onPlan(found) {
          check(found);
          for (const { name } of found.assets) outcomes.delete(name);
          latest = { run, controller };
          onStart(run);
        },
        onProgress({ asset, done }) {
          run.done = done - plan.kept;
          count(run, asset);
          remember(manifest, asset);
        },
      });
    } catch (error) {
      if (latest?.run !== run) throw error;
      if (!signal.aborted) run.error = messageOf(error);
    }
    // From here on, the pack itself tells what was made.
    for (const [name, { report }] of outcomes) if (report.status !== 'failed') outcomes.delete(name);
    run.state = signal.aborted && run.done < run.total ? 'stopped' : 'ended';
  }

  return {
    get latest() {
      return latest?.run;
    },
    start(id, task, fingerprint) {
      const started =
        starts.get(id) ??
        new Promise<Run>((resolve, reject) => {
          exclusive(() => perform(id, task, fingerprint, resolve)).catch(reject);
        });
      starts.set(id, started);
      started.catch(() => starts.delete(id));
      return started;
    },
    stop(id) {
      if (latest?.run.id === id) latest.controller.abort();
    },
    dismiss(id) {
      if (latest?.run.id === id && latest.run.state !== 'running') latest = undefined;
    },
    outcomeOf({ name, request }) {
      const known = outcomes.get(name);
      return known && known.request === canonicalJson(request) ? known.report : undefined;
    },
  };
}

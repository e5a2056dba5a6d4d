import { MediaError } from '../../../../sdk/errors.js';
import { loadConfig } from '../../../core/config/load-config.js';
import type { Config } from '../../../core/config/slot.js';
import type { BuildHost } from '../../../features/assets/build/maker.js';
import { openPackFolder } from '../../../features/assets/build/pack-folder.js';
import { tidyFolder } from '../../../features/assets/build/pack-writer.js';
import type { BuildReport } from '../../../features/assets/build/report.js';
import { checkBuild, checkFrozen } from '../../../features/assets/build/survey.js';
import type { Manifest } from '../../../features/assets/manifest/asset.js';
import { readManifest } from '../../../features/assets/manifest/read-manifest.js';
import { updateOutputs } from '../../../features/assets/outputs/build-outputs.js';
import {
  checkFrozenOutputs,
  type OutputOptions,
  openOutputs,
  planOutputs,
} from '../../../features/assets/outputs/check-outputs.js';
import {
  checkCurrent,
  checkMaxSize,
  describeOutcome,
  describeOutputs,
  describePlan,
  showAssets,
  showNotices,
  showOutputProgress,
  showProgress,
} from '../build-output.js';
import { loadEnvFile } from '../env-file.js';
import { configPath, EXIT, type Invocation, lacksConfig, manifestPath } from '../invocation.js';
import type { SpendingFlags } from '../with-runtime.js';

/** The flags that `build`, `reroll`, `pick` and `adopt` share. */
export interface AssetFlags extends SpendingFlags {
  file?: string;
  session: string;
  force?: boolean;
}

type Call = Invocation<
  AssetFlags & { refresh?: boolean; prune?: boolean; offline?: boolean; maxSize?: number }
>;

/** Only to compare the pack with, so a project with no `llm.toml` can still be checked. */
function readSlots(call: Call): Promise<Config> | undefined {
  if (lacksConfig(call)) return undefined;
  const path = configPath(call);
  loadEnvFile(path, call.env);
  return loadConfig(path, call.env);
}

/** Prints the report, and gives the exit status for failures and for `--max-size`. */
function finish({ terminal, options }: Call, report: BuildReport, summary: string): number {
  const { assets, outputs } = report;
  showNotices(terminal, report);
  if (options.json) terminal.json(report);
  else terminal.print(summary);
  if (outputs && outputs.files.length + outputs.stale.length > 0 && !options.json)
    terminal.print(describeOutputs(outputs, !options.plan && !options.frozen));
  const fits = !outputs || checkMaxSize(terminal, outputs, options.maxSize);
  const hasFailures = [...assets, ...(outputs?.files ?? [])].some(({ status }) => status === 'failed');
  return fits && !hasFailures ? EXIT.ok : EXIT.failed;
}

function finishFrozen(call: Call, manifest: Manifest, report: BuildReport): number {
  const { terminal, args: names, options } = call;
  const project = openOutputs(manifest, { names });
  const outputs = project && checkFrozenOutputs(project, options.maxSize !== undefined);
  const stale = report.assets.filter(({ status }) => status === 'to-make');
  for (const { name, reason } of stale) terminal.error(`${name} is out of date: ${reason}.`);
  const { length } = report.assets.filter(({ status }) => status !== 'kept');
  const verdict = `${length} of ${report.assets.length} are not up to date.${stale.length > 0 ? ' Run "mediawire build", and commit the folder.' : ''}`;
  const placeholders = report.assets.filter(({ placeholder }) => placeholder).length;
  const caveat = placeholders === 1 ? ' 1 is a placeholder.' : ` ${placeholders} are placeholders.`;
  const praise = `${report.assets.length} up to date.${placeholders > 0 ? caveat : ''}`;
  const areOutputsCurrent = !outputs || checkCurrent(terminal, outputs);
  const status = finish(call, { ...report, outputs }, length === 0 ? praise : verdict);
  return length === 0 && areOutputsCurrent ? status : EXIT.failed;
}

async function finishPlan(call: Call, manifest: Manifest, plan: BuildReport): Promise<number> {
  const { terminal, args: names, options, env } = call;
  const project = openOutputs(manifest, { names, env });
  const outputs = project && (await planOutputs(project, plan.assets));
  const files = (outputs?.files ?? []).map(({ path, status }) => ({ name: path, status }));
  const shown = [...plan.assets, ...files].filter(({ status }) => status !== 'kept' || options.verbose);
  if (!options.json) showAssets(terminal, shown);
  return finish(call, { ...plan, outputs }, describePlan(plan));
}

function outputOptions({ args: names, env, terminal }: Call): OutputOptions {
  return { names, env, onOutput: (progress) => showOutputProgress(terminal, progress) };
}

async function planOrBuild(call: Call, manifest: Manifest, host: BuildHost): Promise<number> {
  const { args: names, terminal, options } = call;
  const { limitWarnings, planBuild } = await import('../../../features/assets/build/plan-build.js');
  async function warnAbout(plan: BuildReport): Promise<void> {
    for (const warning of await limitWarnings(manifest, host, plan)) terminal.warning(warning);
  }

  if (options.plan) {
    const plan = await planBuild(manifest, host, { ...options, names });
    const status = await finishPlan(call, manifest, plan);
    await warnAbout(plan);
    return status;
  }
  const { runBuild } = await import('../../../features/assets/build/run-build.js');
  const report = await runBuild(manifest, host, {
    ...options,
    ...outputOptions(call),
    onPlan(plan) {
      terminal.note(describePlan(plan));
      return warnAbout(plan);
    },
    onProgress: (progress) => showProgress(terminal, progress),
  });
  const status = finish(call, report, describeOutcome(report));
  host.run.policy.signal?.throwIfAborted();
  return status;
}

export async function build(call: Call): Promise<number> {
  const { args: names, options } = call;
  const manifest = readManifest(manifestPath(call));
  if (options.maxSize !== undefined && manifest.outputs.length === 0) {
    const message = `--max-size measures outputs, and ${manifest.path} has no [[outputs]].`;
    throw new MediaError('INVALID_REQUEST', message);
  }
  const selection = { ...options, names };
  const config = await readSlots(call);
  if (options.frozen) return finishFrozen(call, manifest, await checkFrozen(manifest, selection, config));

  // Most builds have nothing to do, and those load no plugin and open no store.
  const folder = openPackFolder(manifest.folder);
  const found = await checkBuild(manifest, selection, config, folder);
  const due = found.assets.filter(({ status }) => status !== 'kept');
  if (due.length > 0 || (options.prune && !options.plan && found.unlisted.length > 0)) {
    // Files that people made need no slot.
    const needsSlots = !options.offline && due.some(({ name }) => !manifest.files.has(name));
    const { withRun } = await import('../with-runtime.js');
    return withRun(call, (run, runtime) => planOrBuild(call, manifest, { runtime, run }), {
      config: config || needsSlots ? undefined : { toml: '' },
      // A slot that is free may have a fallback that is not.
      maxCost: options.offline ? 0 : options.maxCost,
      onProgress: undefined,
    });
  }

  if (options.plan) return finishPlan(call, manifest, found);
  await tidyFolder(folder, config);
  const signal = manifest.outputs.length > 0 ? call.trapInterrupt() : undefined;
  const outputs = await updateOutputs(manifest, folder, { ...outputOptions(call), signal });
  const status = finish(call, { ...found, outputs }, describeOutcome(found));
  return signal?.aborted ? EXIT.interrupted : status;
}

import { MediaError } from '../../../../sdk/errors.js';
import { SHORT_HASH_LENGTH } from '../../../features/assets/build/assess.js';
import { readLocalFile } from '../../../features/assets/build/maker.js';
import { limitWarnings } from '../../../features/assets/build/plan-build.js';
import { formatCost } from '../../../features/assets/build/report.js';
import {
  adoptFile,
  pickTake,
  planReroll,
  rerollAsset,
  type TakeReport,
} from '../../../features/assets/build/takes.js';
import { readManifest } from '../../../features/assets/manifest/read-manifest.js';
import { describePlan, showNotices } from '../build-output.js';
import { EXIT, type Invocation, manifestPath } from '../invocation.js';
import { counted } from '../syntax/quantities.js';
import type { Terminal } from '../terminal.js';
import { withRun } from '../with-runtime.js';
import type { AssetFlags } from './build.js';

type Call = Invocation<AssetFlags>;

function showStale(terminal: Terminal, names: string[], verb: string): void {
  if (names.length === 0) return;
  terminal.print(`"mediawire build" ${verb} ${counted(names.length, 'asset')} up to date with it:`);
  terminal.table(names.map((name) => ['', name]));
}

/** Prints what was chosen, and gives the exit status. */
function showChoice({ terminal, options }: Call, report: TakeReport): number {
  const [asset, ...others] = report.assets;
  showNotices(terminal, report);
  if (options.json) terminal.json(report);
  else if (asset) {
    const spent = asset.cost === undefined ? '' : ` ${formatCost(asset.cost)} spent.`;
    const stale = others.map(({ name }) => name);
    terminal.print(`${asset.file} is now take ${asset.take}.${spent}`);
    showStale(terminal, stale, 'will bring');
  }
  return report.outputs?.files.some(({ status }) => status === 'failed') ? EXIT.failed : EXIT.ok;
}

export function reroll(call: Call): Promise<number> {
  const { args, options, terminal } = call;
  const [name = ''] = args;
  const manifest = readManifest(manifestPath(call));

  return withRun(call, async (run, runtime) => {
    const host = { runtime, run };
    if (!options.plan) return showChoice(call, await rerollAsset(manifest, name, host, options.force));
    const plan = await planReroll(manifest, name, host, options.force);
    showNotices(terminal, plan);
    if (options.json) terminal.json(plan);
    else {
      terminal.print(describePlan(plan));
      showStale(terminal, plan.stale, 'would then bring');
    }
    for (const warning of await limitWarnings(manifest, host, plan)) terminal.warning(warning);
    return EXIT.ok;
  });
}

function parseTake(written: string): number | string {
  const text = written.trim().toLowerCase();
  if (/^[0-9a-f]+$/.test(text) && text.length >= SHORT_HASH_LENGTH) return text;
  if (/^\d+$/.test(text)) return Number(text);
  const remedy = `Write its number, such as 1, or the first ${SHORT_HASH_LENGTH} digits of its hash`;
  throw new MediaError('INVALID_REQUEST', `"${written}" is not a take. ${remedy}.`);
}

export function pick(call: Call): Promise<number> {
  const { args, options } = call;
  const [name = '', written = ''] = args;
  const take = parseTake(written);
  const manifest = readManifest(manifestPath(call));
  return withRun(call, async (run, runtime) =>
    showChoice(call, await pickTake(manifest, name, take, { runtime, run }, options.force)),
  );
}

export async function adopt(call: Call): Promise<number> {
  const [name = '', path] = call.args;
  const manifest = readManifest(manifestPath(call));
  const file = path === undefined ? undefined : await readLocalFile(path);
  return withRun(call, async (run, runtime) =>
    showChoice(call, await adoptFile(manifest, name, file, { runtime, run }, call.options.force)),
  );
}

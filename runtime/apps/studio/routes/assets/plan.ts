import type { Config } from '../../../../core/config/slot.js';
import { sha256 } from '../../../../core/store/index.js';
import { canonicalJson } from '../../../../core/validation/plain-json.js';
import { madeByOf, slotsOf } from '../../../../features/assets/build/made-by.js';
import type { BuildHost } from '../../../../features/assets/build/maker.js';
import { limitWarnings, type PlanOptions, planBuild } from '../../../../features/assets/build/plan-build.js';
import type { AssetReport } from '../../../../features/assets/build/report.js';
import { withFileAssets } from '../../../../features/assets/build/survey.js';
import { planReroll } from '../../../../features/assets/build/takes.js';
import type { Asset, Manifest } from '../../../../features/assets/manifest/asset.js';
import { openOutputs, planOutputs } from '../../../../features/assets/outputs/check-outputs.js';
import type { RunPolicy } from '../../../../features/sessions/plugin-context.js';
import { Refusal } from '../../../http/failure.js';
import type { RouteContext } from '../../../http/route-context.js';
import type { Plan, Purchase } from './page-data.js';
import { SESSION_ID } from './survey.js';

export async function openHost(
  { runtime, features: { sessions } }: RouteContext,
  policy?: RunPolicy,
): Promise<BuildHost> {
  return { runtime, run: sessions.run(await sessions.open(SESSION_ID), policy) };
}

/** It never forces, so a file that someone edited stays. */
export function selectionOf({ name, refresh }: Purchase & { type: 'build' }): PlanOptions {
  return { names: name === undefined ? [] : [name], refresh };
}

function sumOf(reports: readonly AssetReport[], figure: 'requests' | 'resent'): number {
  return reports.reduce((sum, report) => sum + (report[figure] ?? 0), 0);
}

/** Covers what would be asked for, of which slot, and at what price. A new take's number is no part of that. */
export function fingerprintOf(reports: readonly AssetReport[], manifest: Manifest, config: Config): string {
  const { assets } = withFileAssets(manifest);
  const steps = reports.filter(({ status }) => status === 'to-make');
  const described = steps.map(({ name, requests, cost, resent }) => {
    const { kind, request, presetId, take } = assets.get(name) as Asset;
    const slots = slotsOf(config, kind, presetId).map((slot) => madeByOf(slot, request));
    return { name, requests, cost, resent, kind, request, take, slots };
  });
  return sha256(canonicalJson(described));
}

export function refuseUnlessShown(fingerprint: string, shown: string | undefined): void {
  if (fingerprint === shown) return;
  const message =
    'The assets, their slots or their prices have changed since the price was shown, so nothing was bought.';
  throw new Refusal(409, 'confirmation_required', message);
}

async function countOutputs(
  context: RouteContext,
  manifest: Manifest,
  selection: PlanOptions,
  assets: AssetReport[],
): Promise<number> {
  const project = openOutputs(manifest, { ...selection, env: context.features.env });
  if (!project) return 0;
  const { files, stale } = await planOutputs(project, assets);
  return files.filter(({ status }) => status === 'to-make').length + stale.length;
}

/** What a purchase would make and cost, in the form that a person is asked to confirm. */
export async function planOf(context: RouteContext, manifest: Manifest, purchase: Purchase): Promise<Plan> {
  const host = await openHost(context);
  const found =
    purchase.type === 'reroll'
      ? await planReroll(manifest, purchase.name, host)
      : { ...(await planBuild(manifest, host, selectionOf(purchase))), stale: [] };
  const { assets, cost } = found;
  const steps = assets.filter(({ status }) => status === 'to-make');
  const unpriced = steps.filter((step) => step.cost === undefined);
  const blocked = assets.filter(({ status }) => status === 'failed' || status === 'skipped');
  return {
    fingerprint: fingerprintOf(assets, manifest, host.run.config),
    steps: steps.map(({ name, reason, cost }) => ({ name, reason, cost })),
    kept: assets.length - steps.length - blocked.length,
    blocked: blocked.map(({ name, error, reason }) => ({ name, why: error ?? reason })),
    requests: sumOf(steps, 'requests'),
    unpriced: sumOf(unpriced, 'requests'),
    resent: sumOf(steps, 'resent'),
    cost,
    outputs:
      purchase.type === 'build' ? await countOutputs(context, manifest, selectionOf(purchase), assets) : 0,
    outdated: found.stale.length,
    warnings: [
      ...new Set(steps.flatMap(({ warnings = [] }) => warnings)),
      ...(await limitWarnings(manifest, host, found)),
    ],
  };
}

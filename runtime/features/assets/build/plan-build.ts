import { hasCode, MediaError, messageOf } from '../../../../sdk/errors.js';
import type { Estimate } from '../../../../sdk/index.js';
import type { Slot } from '../../../core/config/slot.js';
import { checkMedia } from '../../../core/formats/check-media.js';
import type { Quote } from '../../../core/generation/estimate.js';
import { KINDS } from '../../../core/kinds/index.js';
import type { Asset, FileSource, Manifest } from '../manifest/asset.js';
import { createProblems } from '../manifest/problems.js';
import { createTakeFinder, type TakeFinder } from './find-take.js';
import { voiceWarnings } from './made-by.js';
import {
  type BuildHost,
  createMaker,
  estimateTake,
  findStored,
  type Maker,
  readProjectFile,
} from './maker.js';
import { openPackFolder } from './pack-folder.js';
import { type BuildReport, formatCost } from './report.js';
import { type Forecaster, type Scope, type Selection, selectScope, walkAssets } from './survey.js';

export interface PlanOptions extends Selection {
  /** Do all that is free, and fail each asset that would be bought. The run needs a cap of 0, which bars paid fallbacks. */
  offline?: boolean;
}

/** All that planning and running one build work with. */
export interface Build extends Maker {
  manifest: Manifest;
  scope: Scope;
  findTake: TakeFinder;
  offline?: boolean;
}

export function openBuild(manifest: Manifest, maker: Maker, options: PlanOptions): Build {
  const scope = selectScope(manifest, options, maker.run.config);
  return { ...maker, manifest, scope, findTake: createTakeFinder(manifest, maker), offline: options.offline };
}

function offlineError({ cost }: Partial<Estimate> = {}): MediaError {
  const price = cost === undefined ? '' : `, for ${formatCost(cost)}`;
  return new MediaError('NOT_CACHED', `It would have to be bought${price}, and --offline buys nothing.`);
}

function whyUnpayable(slots: readonly Slot[], cost: number | undefined, { run }: Maker): string | undefined {
  const [slot] = slots;
  if (slots.every(({ keyProblem }) => keyProblem)) return slot?.keyProblem;
  const { maxCost, capSource } = run.policy;
  if (maxCost === undefined || capSource === 'shown' || cost !== undefined) return undefined;
  const remedy = 'Give it "pricing": with maxPerCall if the cost varies, or { perCall = 0 } if it is free';
  return `--max-cost cannot be enforced, because the cost of slot "${slot?.name}" is not known in advance. ${remedy}`;
}

/**
 * Prices what is to be made. What would make a call fail at once, such as a missing slot or a reference
 * that is no picture, is thrown here for all assets together, before any of them is paid for.
 * A missing key counts only with `willPay`, so that a price can be had before a key.
 */
export async function pricePlan(build: Build, willPay = false): Promise<BuildReport> {
  const { manifest, scope, folder, run, findTake, offline } = build;
  const problems = createProblems();
  const seen = new Set<string>();
  function isFirst(what: string): boolean {
    return !seen.has(what) && Boolean(seen.add(what));
  }

  /** Hundreds of assets may share a mistake, so it is reported only for the first. */
  function report({ name, place }: Asset, problem: string): void {
    if (isFirst(`problem ${problem}`)) problems.add(place(), `${name}: ${problem}`);
  }

  async function checkProjectFiles({ kind, input, place }: Asset): Promise<void> {
    for (const [field, { family }] of Object.entries(KINDS[kind].fileFields)) {
      for (const source of [input[field] ?? []].flat() as FileSource[]) {
        if (!('path' in source) || !isFirst(`file ${source.path}`)) continue;
        const { data, mimeType } = await readProjectFile(source);
        await checkMedia(family, data, mimeType).catch(() =>
          problems.add(place(field), `${source.path} is not a whole ${family} file. Use one that opens`),
        );
      }
    }
  }

  const forecast: Forecaster = async (target, work) => {
    const { asset, key, slots } = target;
    run.policy.signal?.throwIfAborted();
    const source = await findTake(target, work);
    if ('take' in source) return { requests: 0, cost: 0, take: source.take };
    const estimate = (): Promise<Quote> => estimateTake(build, target, source.number);
    const known = offline ? await estimate().catch(() => undefined) : undefined;
    if (known?.cached) return { requests: 0, cost: 0, take: await findStored(build, target, source.number) };
    if (offline && known?.cost !== 0) throw offlineError(known);
    const warnings = voiceWarnings(asset, slots[0]);
    if (!isFirst(`request ${source.number} ${key}`)) return { requests: 0, cost: 0, warnings };
    await checkProjectFiles(asset);
    try {
      const { cached, requests, cost, resent } = known ?? (await estimate());
      // Until an asset's references exist, there is no telling whether it is cached.
      const isCertain = asset.needs.every((name) => target.fileOf?.(name));
      const refusal = willPay && !cached && isCertain && whyUnpayable(slots, cost, build);
      if (refusal) report(asset, refusal);
      return { requests, cost, resent: resent || undefined, warnings: cached ? undefined : warnings };
    } catch (error) {
      if (!hasCode(error, 'CONFIG_ERROR') && !hasCode(error, 'INVALID_REQUEST')) throw error;
      report(asset, messageOf(error));
      return {};
    }
  };

  const plan = await walkAssets(manifest, scope, folder, forecast);
  run.policy.signal?.throwIfAborted();
  problems.throwIfAny();
  return plan;
}

/** What a build would keep, what it would make and why, and the cost. It sends nothing, and leaves the pack alone. */
export function planBuild(
  manifest: Manifest,
  host: BuildHost,
  options: PlanOptions = {},
): Promise<BuildReport> {
  return pricePlan(openBuild(manifest, createMaker(host, openPackFolder(manifest.folder)), options));
}

/** Says where `--max-cost` or a budget would refuse part of a plan. */
export function limitWarnings(
  manifest: Manifest,
  { run }: BuildHost,
  { assets }: Pick<BuildReport, 'assets'>,
): Promise<string[]> {
  const planned = assets.flatMap(({ name, requests, cost }) => {
    const asset = manifest.assets.get(name);
    return asset ? { kind: asset.kind, presetId: asset.presetId, requests, cost } : [];
  });
  return run.planWarnings(planned);
}

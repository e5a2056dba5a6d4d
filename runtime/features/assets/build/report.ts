import { join } from 'node:path';
import { isMediaError, messageOf } from '../../../../sdk/errors.js';
import type { MediaErrorCode } from '../../../../sdk/index.js';
import type { SkippedAsset } from '../manifest/asset.js';
import type { OutputsReport } from '../outputs/report.js';
import type { PackEntry } from '../pack/pack-format.js';

export type AssetStatus = 'kept' | 'made' | 'to-make' | 'failed' | 'skipped';

/** What a plan expects of one asset, or what a build did with it. */
export interface AssetReport {
  name: string;
  status: AssetStatus;
  /** Its first file, where the folder has the right one. */
  file?: string;
  take?: number;
  /** That file is a free stand-in. */
  placeholder?: boolean;
  /** Why it is made or skipped. */
  reason?: string;
  /** How many requests to a provider it needs. Only in a plan. */
  requests?: number;
  /** Absent where the slot has no `pricing`. */
  cost?: number;
  /** How many of those were sent before and cut off, so that they may be billed twice. */
  resent?: number;
  error?: string;
  code?: MediaErrorCode;
  warnings?: string[];
  /** How today's slot differs from the one that made it. */
  slotChange?: string;
}

/** What a plan or a build gives. */
export interface BuildReport {
  /** In build order. */
  assets: AssetReport[];
  /** Of the assets whose cost is known. After a build, it is the ledger's figure. */
  cost: number;
  /** What the requests whose outcome is unknown may have cost besides. Only after a build. */
  possibleCost?: number;
  /** Rows that the manifest leaves out for now. What the pack has of them stays. */
  leftOut: readonly SkippedAsset[];
  /** Assets in the pack that the manifest no longer lists. */
  unlisted: string[];
  /** Those of them that were removed. */
  pruned: string[];
  /** Absent where the manifest has none. */
  outputs?: OutputsReport;
}

export function builtReport(status: 'kept' | 'made', folder: string, entry: PackEntry): AssetReport {
  const { name, files, take, placeholder } = entry;
  return { name, status, file: join(folder, files[0]?.path ?? ''), take, placeholder };
}

export function failedReport(name: string, error: unknown): AssetReport {
  const code = isMediaError(error) ? error.code : undefined;
  return { name, status: 'failed', error: messageOf(error), code };
}

/** The report of an asset that references one which failed or was skipped, if it does. */
export function skippedReport(
  name: string,
  needed: readonly (AssetReport | undefined)[],
): AssetReport | undefined {
  const cause = needed.find((report) => report?.status === 'failed' || report?.status === 'skipped');
  if (!cause) return undefined;
  const fate = cause.status === 'failed' ? 'failed' : 'was skipped';
  return { name, status: 'skipped', reason: `${cause.name} ${fate}` };
}

/** Two decimals, and more only for what would otherwise read as nothing. */
export function formatCost(cost: number): string {
  return cost > 0 && cost < 0.01 ? cost.toPrecision(2) : cost.toFixed(2);
}

/** Rounded, so that ten times 0.1 is 1. */
export function addCosts(a: number, b = 0): number {
  return Math.round((a + b) * 1e9) / 1e9;
}

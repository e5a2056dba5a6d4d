import {
  type AssetReport,
  type AssetStatus,
  type BuildReport,
  formatCost,
} from '../../features/assets/build/report.js';
import type { BuildProgress } from '../../features/assets/build/run-build.js';
import type { OutputProgress, OutputsReport } from '../../features/assets/outputs/report.js';
import { groupBy } from '../../features/assets/pack/group-by.js';
import { counted, listNames } from './syntax/quantities.js';
import type { Terminal } from './terminal.js';

/** One line for each distinct message, so that a mistake which all assets share is read once. */
function byMessage(
  assets: readonly AssetReport[],
  messagesOf: (asset: AssetReport) => string[] | string | undefined,
): string[] {
  const said = assets.flatMap((asset) =>
    [messagesOf(asset) ?? []].flat().map((text) => ({ ...asset, text })),
  );
  const groups = groupBy(said, ({ text }) => text);
  return [...groups].map(([text, group]) => `${listNames(group.map(({ name }) => name))}: ${text}`);
}

/** A limit refuses each asset with other figures, so one refusal stands for them all. */
function describeFailures(reports: readonly AssetReport[]): string[] {
  const messageOf = ({ error, code }: AssetReport): string | undefined =>
    error && (code ? `${error} (${code})` : error);
  const refused = reports.filter(({ code }) => code === 'BUDGET_EXCEEDED');
  const [first] = refused;
  if (!first || refused.length === 1) return byMessage(reports, messageOf);
  const others = reports.filter(({ code }) => code !== 'BUDGET_EXCEEDED');
  const names = listNames(refused.slice(1).map(({ name }) => name));
  return [
    ...byMessage([...others, first], messageOf),
    `${names}: also over a spending limit. "mediawire build --plan" shows what the rest costs.`,
  ];
}

/** Such as "2 made" and "198 kept". */
function countsOf(reports: readonly { status: AssetStatus }[]): string[] {
  const statuses: AssetStatus[] = ['made', 'to-make', 'kept', 'failed', 'skipped'];
  return statuses.flatMap((status) => {
    const { length } = reports.filter((report) => report.status === status);
    return length > 0 ? `${length} ${status.replace('-', ' ')}` : [];
  });
}

function tally(assets: readonly AssetReport[]): string {
  return countsOf(assets).join(', ') || 'No assets';
}

function priceOf({ requests, cost }: AssetReport): string {
  if (requests === 0) return 'free';
  if (cost !== undefined) return formatCost(cost);
  return requests === undefined ? '' : 'no price';
}

/** Such as "12 to make, 195 kept. 11 requests, costing 0.44." */
export function describePlan({ assets, cost }: Pick<BuildReport, 'assets' | 'cost'>): string {
  const sum = (some: readonly AssetReport[]): number =>
    some.reduce((total, { requests = 0 }) => total + requests, 0);
  const [requests, unpriced] = [sum(assets), sum(assets.filter((asset) => asset.cost === undefined))];
  if (requests === 0) return `${tally(assets)}. Nothing to pay.`;
  const price =
    unpriced === requests
      ? 'of unknown cost: set "pricing" on the slots to see it'
      : `costing ${formatCost(cost)}${unpriced > 0 ? `, and more for the ${unpriced} that have no price` : ''}`;
  const resent = assets.reduce((total, asset) => total + (asset.resent ?? 0), 0);
  const again =
    resent > 0 ? ` ${counted(resent, 'request')} would be paid for again, after being cut off.` : '';
  return `${tally(assets)}. ${counted(requests, 'request')}, ${price}.${again}`;
}

export function showAssets(terminal: Terminal, assets: readonly AssetReport[]): void {
  terminal.table(
    assets.map((asset) => [
      asset.status.replace('-', ' '),
      asset.name,
      priceOf(asset),
      `${asset.reason ?? ''}${asset.resent ? ' (cut off before)' : ''}`,
    ]),
  );
}

/** A terminal gets one line that keeps changing, and a log gets a line for each asset. */
export function showProgress(terminal: Terminal, { done, total, spent, asset }: BuildProgress): void {
  const line = `${done}/${total}, ${formatCost(spent)} spent, ${asset.name}`;
  if (asset.status === 'failed' || asset.status === 'skipped') terminal.note(`${line} ${asset.status}`);
  else terminal.status(line);
}

/** Everything that needs the reader's attention, on standard error. */
export function showNotices(terminal: Terminal, report: Partial<BuildReport>): void {
  const { assets = [], leftOut = [], unlisted = [], pruned = [], outputs } = report;
  for (const line of byMessage(assets, ({ warnings }) => warnings)) terminal.warning(line);
  const changes = byMessage(assets, ({ slotChange }) => slotChange);
  for (const line of changes)
    terminal.warning(`${line}. Kept; "build --refresh --plan" shows the cost of remaking.`);
  const omissions = leftOut.map(({ name, reason }) => ({ name, status: 'skipped', reason }) as const);
  for (const line of byMessage(omissions, ({ reason }) => `left out. ${reason}`)) terminal.warning(line);
  if (pruned.length > 0) terminal.note(`Removed ${listNames(pruned)}.`);
  if (unlisted.length > 0) {
    terminal.warning(
      `${listNames(unlisted)}: no longer in the manifest. --prune removes what is not listed.`,
    );
  }
  for (const warning of outputs?.warnings ?? []) terminal.warning(warning);
  const files = (outputs?.files ?? []).map((file) => ({ ...file, name: file.path }));
  for (const line of describeFailures([...assets, ...files])) terminal.error(line);
  const skips = byMessage(assets, ({ status, reason }) =>
    status === 'skipped' ? `skipped, because ${reason}.` : undefined,
  );
  for (const line of skips) terminal.note(line);
}

export function describeOutcome({ assets, cost, possibleCost }: BuildReport): string {
  const unpriced = assets.filter((asset) => asset.status === 'made' && asset.cost === undefined).length;
  const rest = unpriced > 0 ? `, not counting ${counted(unpriced, 'asset')} with no price` : '';
  const doubt = possibleCost
    ? ` Requests that were cut off may have cost ${formatCost(possibleCost)} more.`
    : '';
  return `${tally(assets)}. ${formatCost(cost)} spent${rest}.${doubt}`;
}

const LARGEST_LISTED = 10;

/** In thousands, as `--max-size 15MB` and download sizes count. */
function formatDownload(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 3);
  return `${(bytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

/** Such as "Outputs: 2 made, 198 kept, 1 removed. 12.4 MB." */
export function describeOutputs({ files, stale, size }: OutputsReport, isDone: boolean): string {
  const counts = countsOf(files);
  if (stale.length > 0) counts.push(`${stale.length} ${isDone ? 'removed' : 'to remove'}`);
  const isWhole = files.every(({ status }) => status === 'made' || status === 'kept');
  return `Outputs: ${counts.join(', ')}. ${formatDownload(size)}${isWhole ? '' : ' so far'}.`;
}

export function showOutputProgress(terminal: Terminal, { made, size, path }: OutputProgress): void {
  terminal.status(`${counted(made, 'output')} made, ${formatDownload(size)}, ${path}`);
}

/** Says where the outputs are over `--max-size`, with the largest of them, and gives whether they fit. */
export function checkMaxSize(
  terminal: Terminal,
  { files, size }: OutputsReport,
  maxSize = Infinity,
): boolean {
  if (size <= maxSize) return true;
  const over = `${formatDownload(size - maxSize)} over --max-size`;
  terminal.error(`The outputs take ${formatDownload(size)}, which is ${over}. The largest:`);
  const largest = files.toSorted((a, b) => (b.size ?? 0) - (a.size ?? 0)).slice(0, LARGEST_LISTED);
  for (const file of largest) terminal.note(`${formatDownload(file.size ?? 0).padStart(10)}  ${file.path}`);
  return false;
}

/** Names the outputs that a build would change, and gives whether there are none. */
export function checkCurrent(terminal: Terminal, { files, stale }: OutputsReport): boolean {
  const paths = [...files.flatMap(({ path, status }) => (status === 'kept' ? [] : path)), ...stale];
  if (paths.length > 0) terminal.error(`${listNames(paths)}: out of date. Run "mediawire build --offline".`);
  return paths.length === 0;
}

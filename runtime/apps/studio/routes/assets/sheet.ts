import { z } from 'zod';
import { KIND_NAMES } from '../../../../core/kinds/index.js';
import { foldForSearch, searchWordsOf, shortened } from '../../../../core/store/index.js';
import type { PackFolder } from '../../../../features/assets/build/pack-folder.js';
import { type AssetReport, skippedReport } from '../../../../features/assets/build/report.js';
import type { Asset } from '../../../../features/assets/manifest/asset.js';
import type { AssetState, Sheet, SheetItem, StateGroup } from './page-data.js';
import type { OutcomeOf } from './queue.js';
import { entryIn, MANIFEST_PATH, type Survey } from './survey.js';

export const sheetQuery = z.object({
  q: z.string().max(256).default(''),
  kind: z.enum(['', ...KIND_NAMES]).default(''),
  state: z.enum(['', 'ready', 'to-make', 'failed']).default(''),
  offset: z.coerce.number().int().min(0).default(0),
  limit: z.coerce.number().int().min(1).max(200).default(48),
  /** Finds what no stamp shows: a change to a referenced file or to a file of the pack. */
  rescan: z.stringbool().default(false),
});

type SheetQuery = z.infer<typeof sheetQuery>;

export interface Row {
  asset: Asset;
  report: AssetReport;
  isBlocked: boolean;
  failedTake?: string;
}

/** The survey, with what only a task can know: which requests failed, and what is made since. */
export function rowsOf({ assets }: Survey, outcomeOf: OutcomeOf): Map<string, Row> {
  const rows = new Map<string, Row>();
  for (const { asset, report: found } of assets) {
    const needed = asset.needs.map((name) => rows.get(name)?.report);
    const outcome = outcomeOf(asset);
    const built = outcome?.isReroll ? undefined : outcome;
    const report = found.status === 'to-make' ? (skippedReport(asset.name, needed) ?? built ?? found) : found;
    const failedTake = outcome?.isReroll && found.status === 'kept' ? outcome.error : undefined;
    rows.set(asset.name, { asset, report, failedTake, isBlocked: found.status === 'failed' });
  }
  return rows;
}

function groupsOf({ report: { status }, failedTake }: Row): StateGroup[] {
  if (status === 'kept' || status === 'made') return failedTake ? ['ready', 'failed'] : ['ready'];
  return [status === 'to-make' ? status : 'failed'];
}

const canRefresh = ({ report }: Row): boolean => report.status === 'kept' && report.slotChange !== undefined;

function linesOf({ input }: Asset): Record<string, unknown>[] {
  return Array.isArray(input.script) ? input.script : [input];
}

function wordsOf(asset: Asset): string {
  return linesOf(asset)
    .map(({ prompt, text }) => prompt ?? text ?? '')
    .join('\n');
}

/** Who speaks: the `speaker` of its metadata, or else its voices. */
function speakerOf(asset: Asset): string {
  const voices = linesOf(asset).map(({ voice }) => asset.metadata?.speaker ?? voice ?? asset.input.voice);
  return [...new Set(voices.filter((voice) => typeof voice === 'string'))].join(', ');
}

function stateOf({ status }: AssetReport, isBuilt: boolean): AssetState {
  if (status === 'to-make') return isBuilt ? 'stale' : 'new';
  return status === 'kept' || status === 'made' ? 'ready' : status;
}

export function itemOf(row: Row, pack: PackFolder): SheetItem {
  const { asset, report, isBlocked, failedTake } = row;
  const { name, kind } = asset;
  const entry = entryIn(pack, name);
  const state = stateOf(report, entry !== undefined);
  const slotWarning = report.slotChange && `It is kept, but its slot differs: ${report.slotChange}.`;
  return {
    ...{ name, kind, state, isBlocked, failedTake, take: entry?.take, canRefresh: canRefresh(row) },
    why: state === 'ready' || state === 'new' ? undefined : (report.error ?? report.reason),
    words: wordsOf(asset),
    speaker: speakerOf(asset) || undefined,
    place: asset.place(),
    references: asset.needs,
    files: (entry?.files ?? []).map(({ sha256: id, mime }) => ({
      id,
      mime,
      url: `/_studio/assets/file?${new URLSearchParams({ name, id })}`,
    })),
    madeBy: entry?.byHand ? 'a person' : entry?.madeBy && `${entry.madeBy.provider}/${entry.madeBy.model}`,
    warnings: [...new Set([entry?.warnings ?? [], report.warnings ?? [], slotWarning || []].flat())],
  };
}

function matcher({ q, kind, state }: SheetQuery): (row: Row) => boolean {
  const words = searchWordsOf(q);
  return (row) => {
    const { asset } = row;
    if ((kind && asset.kind !== kind) || (state && !groupsOf(row).includes(state))) return false;
    if (words.length === 0) return true;
    const text = foldForSearch([asset.name, wordsOf(asset), speakerOf(asset), asset.input.voice].join(' '));
    return words.every((word) => text.includes(word));
  };
}

/** An offset past the end gives the last page, since a build empties the list of what is to make. */
export function pageOf(
  survey: Survey,
  rows: readonly Row[],
  packOf: () => PackFolder,
  query: SheetQuery,
): Sheet {
  const refreshable = rows.filter(canRefresh).length;
  const counts = { all: rows.length, ready: 0, 'to-make': 0, failed: 0, refreshable };
  for (const group of rows.flatMap(groupsOf)) counts[group]++;
  const matches = rows.filter(matcher(query));
  const { limit } = query;
  const offset = Math.min(query.offset, Math.floor(Math.max(matches.length - 1, 0) / limit) * limit);
  const { isMissing, problems, unlisted } = survey;
  const items = matches.slice(offset, offset + limit).map((row) => itemOf(row, packOf()));
  return {
    ...{ manifest: MANIFEST_PATH, isMissing, problems, unlisted, counts, offset, total: matches.length },
    items: items.map((item) => ({ ...item, words: shortened(item.words) })),
    before: matches[offset - 1]?.asset.name,
    after: matches[offset + limit]?.asset.name,
  };
}

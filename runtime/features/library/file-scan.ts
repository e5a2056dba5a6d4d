import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Backend } from '../../core/store/backend.js';
import { type Database, insertRows, rows, type SqlValue, toJson } from '../../core/store/sql/database.js';
import {
  countFiles,
  type FileRange,
  type FileTest,
  findMentions,
  indexedMentions,
  isFree,
  isFreeByIndex,
  type LibraryFile,
  type Mention,
  noFile,
  readFiles,
  spansOf,
  sumFiles,
  tally,
  within,
} from '../../core/store/sql/sql-library.js';
import { type AgeSpan, SCAN_BATCH } from '../../core/store/sql/sql-scans.js';
import { openPrivateDatabase } from '../../core/store/sql/sqlite-database.js';
import { type LibraryStores, type NamedFile, type RecordScan, scanRecords } from './reference-scan.js';

/** Copies what a third-party store lists into a database in memory, where the library's SQL can read it. */
async function mirrorStore({ store, database }: Backend): Promise<Database> {
  const mirror = openPrivateDatabase();
  async function fill<T>(into: string, items: readonly T[], toRow: (item: T) => SqlValue[]): Promise<void> {
    for (let start = 0; start < items.length; start += SCAN_BATCH) {
      await mirror.transaction(insertRows(into, items.slice(start, start + SCAN_BATCH).map(toRow)));
      await setImmediate();
    }
  }

  await fill(
    'media_assets (id, mime, size, owner_session_id, created_at, meta, revision)',
    await store.listAssets(),
    (file) => {
      const createdAt = Date.parse(file.createdAt) || 0;
      return [file.id, file.mime, file.size, file.ownerSessionId || null, createdAt, toJson(file.meta), 0];
    },
  );
  const refs = await store.listRefs();
  await fill('media_refs (media_id, session_id, created_at)', refs, (ref) => [ref.mediaId, ref.sessionId, 0]);
  const labels = await database.run(
    rows<object>('SELECT media_id, session_id, label, folded FROM media_labels ORDER BY seq'),
  );
  await fill('media_labels (media_id, session_id, label, folded)', labels, Object.values);
  return mirror;
}

export interface Usage {
  usage: 'used' | 'unused' | 'held' | 'unknown';
  /** The current sessions that own the file, reference it or name it in a record. */
  usedBy: string[];
}

export interface Totals {
  count: number;
  bytes: number;
  unusedCount: number;
  unusedBytes: number;
}

/** What one scan found. It holds sums and the edges of ranges, and no list of files. */
export interface FileScan extends RecordScan {
  /** Where the files' rows are: the store's own database, or a copy of a third-party store's lists. */
  database: Database;
  /** Newest first. */
  ranges: (FileRange & { count: number })[];
  /** How many files are older than the last range. None after a full scan. */
  olderCount: number;
  totals: Totals;
  /** A digest of the ids of the unused files. */
  plan: string;
  /** ISO 8601. */
  scannedAt: string;
}

/** For a deletion, which needs the ids that a listing only counts. */
interface ScanListeners {
  onNamed?(files: readonly NamedFile[]): void;
  onUnused?(ids: readonly string[]): void;
}

/** Has the database sum the files a range at a time. */
async function tallySpans(
  database: Database,
  spans: AsyncIterable<AgeSpan>,
  { mentions = [], isUnused, onUnused }: { mentions?: Mention[]; isUnused: FileTest } & ScanListeners,
): Promise<Omit<FileScan, keyof RecordScan>> {
  const ranges: FileScan['ranges'] = [];
  const totals: Totals = { count: 0, bytes: 0, unusedCount: 0, unusedBytes: 0 };
  const digest = createHash('sha256');
  for await (const span of spans) {
    const range = { ...span, mentions: within(span, mentions) };
    const { count, bytes, freeCount, freeBytes, freeIds } = await tally(database, range, isUnused);
    ranges.push({ ...range, count });
    totals.count += count;
    totals.bytes += bytes;
    totals.unusedCount += freeCount;
    totals.unusedBytes += freeBytes;
    digest.update(freeIds);
    onUnused?.(freeIds.split(' ').slice(0, -1));
  }
  const scannedAt = new Date().toISOString();
  return { database, ranges, olderCount: 0, totals, plan: digest.digest('hex'), scannedAt };
}

/** Reads every record and every file's row. */
export async function scanFiles(
  stores: LibraryStores,
  scanLimit: number,
  { onNamed, onUnused }: ScanListeners = {},
): Promise<FileScan> {
  const { backend } = stores;
  const database = backend.catalog ? backend.database : await mirrorStore(backend);
  const mentions: Mention[] = [];
  const records = await scanRecords(stores, scanLimit, async (named) => {
    onNamed?.(named);
    for (const mention of await findMentions(database, named)) mentions.push(mention);
  });
  const isUnused = records.gaps.length > 0 ? noFile : isFree;
  return { ...records, ...(await tallySpans(database, spansOf(database), { mentions, isUnused, onUnused })) };
}

/**
 * Gives a full scan's totals and plan, and only its first range. It takes what records name from an index, which only
 * a built-in store with built-in sessions has. Nothing is ever deleted on its word.
 */
export async function scanNewestFiles(database: Database, scanLimit: number): Promise<FileScan> {
  const ranges: FileScan['ranges'] = [];
  for await (const span of spansOf(database)) {
    const range = { ...span, mentions: await indexedMentions(database, span) };
    ranges.push({ ...range, count: await countFiles(database, range, []) });
    break;
  }
  const ownerless = await tallySpans(database, spansOf(database, true), { isUnused: isFreeByIndex });
  const totals = { ...ownerless.totals, ...(await sumFiles(database)) };
  const olderCount = Math.max(0, totals.count - (ranges[0]?.count ?? 0));
  return { ...ownerless, activeIds: new Set(), gaps: [], scanLimit, ranges, totals, olderCount };
}

/** Newest first. */
export async function* filesPassing(
  { database, ranges }: FileScan,
  test: FileTest,
): AsyncIterable<LibraryFile> {
  for (const range of ranges) yield* await readFiles(database, range, [test]);
}

export async function usageOf(
  { directory }: LibraryStores,
  { activeIds, gaps }: FileScan,
  { holders }: LibraryFile,
): Promise<Usage> {
  const usedBy: string[] = [];
  for (const holder of holders) {
    if (holder.includes(':')) continue;
    // A session that was opened after the scan must not look like one that is gone.
    if (activeIds.has(holder) || (await directory.get(holder))?.state === 'active') usedBy.push(holder);
  }
  if (holders.size > 0) return { usage: usedBy.length > 0 ? 'used' : 'held', usedBy };
  return { usage: gaps.length > 0 ? 'unknown' : 'unused', usedBy };
}

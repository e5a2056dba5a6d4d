import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Backend } from '../../core/store/backend.js';
import { type Database, rows, type SqlValue, type Steps, toJson } from '../../core/store/sql/database.js';
import {
  countFiles,
  type FileRange,
  findMentions,
  indexedMentions,
  isFree,
  isFreeByIndex,
  type Mention,
  spansOf,
  sumFiles,
  tally,
  within,
} from '../../core/store/sql/sql-library.js';
import { SCAN_BATCH } from '../../core/store/sql/sql-scans.js';
import { openPrivateDatabase } from '../../core/store/sql/sqlite-database.js';
import { type LibraryStores, type NamedFile, type RecordScan, scanRecords } from './reference-scan.js';

async function insertAll<T>(
  database: Database,
  table: string,
  items: readonly T[],
  toRow: (item: T) => Record<string, SqlValue>,
): Promise<void> {
  function* insert(batch: readonly T[]): Steps<void> {
    for (const row of batch.map(toRow)) {
      const columns = Object.keys(row);
      const statement = `INSERT OR IGNORE INTO ${table} (${columns}) VALUES (${columns.map(() => '?')})`;
      yield* rows(statement, ...Object.values(row));
    }
  }
  for (let start = 0; start < items.length; start += SCAN_BATCH) {
    await database.transaction(insert(items.slice(start, start + SCAN_BATCH)));
    await setImmediate();
  }
}

/** Copies what a third-party store lists into a database in memory, where the library's SQL can read it. */
async function mirrorStore({ store, database }: Backend): Promise<Database> {
  const mirror = openPrivateDatabase();
  await insertAll(mirror, 'media_assets', await store.listAssets(), (asset) => ({
    id: asset.id,
    mime: asset.mime,
    size: asset.size,
    owner_session_id: asset.ownerSessionId || null,
    created_at: Date.parse(asset.createdAt) || 0,
    revision: 0,
    meta: toJson(asset.meta),
  }));
  await insertAll(mirror, 'media_refs', await store.listRefs(), ({ mediaId, sessionId }) => ({
    media_id: mediaId,
    session_id: sessionId,
    created_at: 0,
  }));
  const labels = await database.run(rows<Record<string, SqlValue>>('SELECT * FROM media_labels'));
  await insertAll(mirror, 'media_labels', labels, (label) => label);
  return mirror;
}

export type FileUse = 'used' | 'unused' | 'held' | 'unknown';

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

export function fileUseOf(
  holders: ReadonlySet<string>,
  usedBy: readonly string[],
  scan: RecordScan,
): FileUse {
  if (usedBy.length > 0) return 'used';
  if (holders.size > 0) return 'held';
  return scan.gaps.length > 0 ? 'unknown' : 'unused';
}

/** Reads every record, and has the database sum the files a range at a time. */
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

  const ranges: FileScan['ranges'] = [];
  const totals: Totals = { count: 0, bytes: 0, unusedCount: 0, unusedBytes: 0 };
  const digest = createHash('sha256');
  for await (const span of spansOf(database)) {
    const range = { ...span, mentions: within(span, mentions) };
    const { count, bytes, freeCount, freeBytes, freeIds } = await tally(database, range, isFree);
    ranges.push({ ...range, count });
    totals.count += count;
    totals.bytes += bytes;
    if (records.gaps.length > 0) continue;
    totals.unusedCount += freeCount;
    totals.unusedBytes += freeBytes;
    digest.update(freeIds);
    onUnused?.(freeIds.split(' ').slice(0, -1));
  }
  const scannedAt = new Date().toISOString();
  return { ...records, database, ranges, olderCount: 0, totals, plan: digest.digest('hex'), scannedAt };
}

/**
 * Gives a full scan's totals and plan, and only its first range. It takes what records name from an index, which only
 * a built-in store with built-in sessions has. Nothing is ever deleted on its word.
 */
export async function scanNewestFiles(
  { backend: { database } }: LibraryStores,
  scanLimit: number,
): Promise<FileScan> {
  const ranges: FileScan['ranges'] = [];
  for await (const span of spansOf(database)) {
    const range = { ...span, mentions: await indexedMentions(database, span) };
    ranges.push({ ...range, count: await countFiles(database, range, []) });
    break;
  }

  const totals: Totals = { ...(await sumFiles(database)), unusedCount: 0, unusedBytes: 0 };
  const digest = createHash('sha256');
  for await (const span of spansOf(database, true)) {
    const unused = await tally(database, { ...span, mentions: [] }, isFreeByIndex);
    totals.unusedCount += unused.freeCount;
    totals.unusedBytes += unused.freeBytes;
    digest.update(unused.freeIds);
  }
  return {
    ...{ isActive: new Map(), gaps: [], scanLimit, database, ranges, totals },
    olderCount: Math.max(0, totals.count - (ranges[0]?.count ?? 0)),
    plan: digest.digest('hex'),
    scannedAt: new Date().toISOString(),
  };
}

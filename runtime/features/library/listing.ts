import { foldForSearch, nameIn, type SessionLabel, searchWordsOf } from '../../core/store/labels.js';
import {
  countFiles,
  either,
  type FileKind,
  type FileTest,
  idStartsWith,
  isAmong,
  isFree,
  isHeldBy,
  isHeldByAny,
  isLabelled,
  isOfKind,
  type LibraryFile,
  mayBeNamedOnly,
  readFiles,
} from '../../core/store/sql/sql-library.js';
import { type FileScan, filesPassing, type Usage, usageOf } from './file-scan.js';
import type { LibraryStores } from './reference-scan.js';

/** Fewer digits than this are more likely a word, such as "cafe" or "2024". */
const START_OF_ID = /^[0-9a-f]{6,64}$/;

export interface LibraryItem extends Usage, Partial<Pick<SessionLabel, 'label' | 'slot' | 'model' | 'cost'>> {
  id: string;
  mime: string;
  kind: FileKind;
  size: number;
  /** ISO 8601. */
  createdAt: string;
  name?: string;
}

interface Filter {
  kind?: FileKind;
  usage?: 'unused' | 'in-use';
  q?: string;
  session?: string;
}

/** One scan, ready to be filtered and paged many times. */
export interface Listing {
  scan: FileScan;
  /** Newest first. `total` is how many files pass the filter. */
  page(filter: Filter, offset: number, limit: number): Promise<{ items: LibraryItem[]; total: number }>;
}

/** A file that a host stored itself has no label, and is shown by the name in its metadata. */
async function isNamed(scan: FileScan, words: readonly string[], session?: string): Promise<FileTest | null> {
  const ids: string[] = [];
  for await (const { id, meta } of filesPassing(scan, mayBeNamedOnly(session))) {
    const name = foldForSearch(nameIn(meta) ?? '');
    if (words.every((word) => name.includes(word))) ids.push(id);
  }
  return ids.length > 0 ? isAmong(ids) : null;
}

/** Gives null where no file can pass. */
async function testsFor(filter: Filter, scan: FileScan, hasLabels: boolean): Promise<FileTest[] | null> {
  const { kind, usage, session } = filter;
  const tests: FileTest[] = [];
  if (kind) tests.push(isOfKind(kind));
  if (usage === 'unused') {
    if (scan.gaps.length > 0) return null;
    tests.push(isFree);
  }
  if (usage === 'in-use') tests.push(isHeldByAny(scan.activeIds));
  if (session) tests.push(await isHeldBy(scan.database, session));

  const words = searchWordsOf(filter.q ?? '');
  if (words.length === 0) return tests;
  const text = words.join(' ');
  const labelled = hasLabels ? await isLabelled(scan.database, words, session) : null;
  const named = hasLabels ? await isNamed(scan, words, session) : null;
  const ways = [START_OF_ID.test(text) ? idStartsWith(text) : null, labelled, named].filter(
    (way) => way !== null,
  );
  return ways.length > 0 ? [...tests, ways.reduce(either)] : null;
}

/** Each file's first label, or the first that the search matched. */
function labelsToShow(labels: readonly SessionLabel[], words: readonly string[]): Map<string, SessionLabel> {
  const matching = labels.filter(({ label }) => words.every((word) => foldForSearch(label).includes(word)));
  return new Map([...matching, ...labels].reverse().map((label) => [label.mediaId, label]));
}

export function createListing(stores: LibraryStores, scan: FileScan): Listing {
  const { labels } = stores.backend;
  const { database, ranges } = scan;
  /** The last filter, and how many files of each range passed it, so that turning a page reads one range. */
  let last: { key: string; tests: FileTest[] | null; counts: Map<number, number> } | undefined;

  async function toItems(files: readonly LibraryFile[], filter: Filter): Promise<LibraryItem[]> {
    const ids = files.map(({ id }) => id);
    const shown = labelsToShow(await labels.find(ids, filter.session), searchWordsOf(filter.q ?? ''));
    const items: LibraryItem[] = [];
    for (const file of files) {
      const { id, mime, kind, size, createdAt, meta } = file;
      const { mediaId: _, sessionId: __, ...label } = shown.get(id) ?? ({} as Partial<SessionLabel>);
      const name = nameIn(meta);
      items.push({
        ...{ id, mime, kind, size, createdAt: new Date(createdAt).toISOString() },
        ...(name && { name }),
        ...label,
        ...(await usageOf(stores, scan, file)),
      });
    }
    return items;
  }

  return {
    scan,
    async page(filter, offset, limit) {
      const key = JSON.stringify(filter);
      if (last?.key !== key)
        last = { key, tests: await testsFor(filter, scan, labels.enabled), counts: new Map() };
      const { tests, counts } = last;
      if (!tests) return { items: [], total: 0 };

      const items: LibraryItem[] = [];
      let total = 0;
      for (const [index, range] of ranges.entries()) {
        const known = tests.length > 0 ? counts.get(index) : range.count;
        const reachesPage = (count: number): boolean => total + count > offset && items.length < limit;
        // A range that the page reads is counted again, so that the total agrees with what is shown.
        const count =
          known === undefined || reachesPage(known) ? await countFiles(database, range, tests) : known;
        counts.set(index, count);
        if (count > 0 && reachesPage(count)) {
          const part = { offset: Math.max(0, offset - total), limit: limit - items.length };
          items.push(...(await toItems(await readFiles(database, range, tests, part), filter)));
        }
        total += count;
      }
      return { items, total: total + scan.olderCount };
    },
  };
}

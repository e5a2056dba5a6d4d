import { baseMime } from '../../formats/mime.js';
import type { FileUse, ReferenceScan, ScanGap, ScannedFile } from './reference-scan.js';

export const FILE_KINDS = ['image', 'audio', 'video', 'other'] as const;

type FileKind = (typeof FILE_KINDS)[number];

interface LibraryItem {
  id: string;
  mime: string;
  kind: FileKind;
  size: number;
  /** ISO 8601. */
  createdAt: string;
  name?: string;
  usage: FileUse;
  usedBy: string[];
}

/** What one scan found, ready to be filtered and paged many times. */
export interface Listing {
  /** Newest first. */
  items: LibraryItem[];
  /** Of the whole store, whatever the filter. */
  totals: { count: number; bytes: number; unusedCount: number; unusedBytes: number };
  scan: { complete: boolean; scannedAt: string; scanLimit: number; gaps: ScanGap[] };
}

function toItem({ asset, usage, usedBy }: ScannedFile): LibraryItem {
  const { id, mime, size, createdAt, meta } = asset;
  const [family] = baseMime(mime).split('/');
  const kind = FILE_KINDS.find((known) => known === family) ?? 'other';
  const name = [meta?.name, meta?.fileName, meta?.filename].find((given) => typeof given === 'string');
  return { id, mime, kind, size, createdAt, ...(name && { name }), usage, usedBy };
}

function bytesOf(items: readonly LibraryItem[]): number {
  return items.reduce((total, { size }) => total + size, 0);
}

export function toListing({ files, gaps, scanLimit }: ReferenceScan): Listing {
  // ISO times sort as text, and the sort is stable, so of two with one time the later stored is first.
  const items = files
    .map(toItem)
    .reverse()
    .sort((a, b) => (a.createdAt > b.createdAt ? -1 : Number(a.createdAt < b.createdAt)));
  const unused = items.filter(({ usage }) => usage === 'unused');
  return {
    items,
    totals: {
      count: items.length,
      bytes: bytesOf(items),
      unusedCount: unused.length,
      unusedBytes: bytesOf(unused),
    },
    scan: { complete: gaps.length === 0, scannedAt: new Date().toISOString(), scanLimit, gaps },
  };
}

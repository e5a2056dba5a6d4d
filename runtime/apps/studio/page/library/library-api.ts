import { useRef } from 'preact/hooks';
import { request } from '../api/request.js';
import { formatCost } from '../ui/format.js';
import { type Loaded, useLoad } from '../ui/hooks.js';
import { PAGE_SIZE } from '../ui/paging.js';

export interface Item {
  id: string;
  mime: string;
  kind: 'image' | 'audio' | 'video' | 'other';
  size: number;
  createdAt: string;
  name?: string;
  label?: string;
  slot?: string;
  model?: string;
  cost?: number;
  usage: 'used' | 'unused' | 'held' | 'unknown';
  usedBy: string[];
}

export interface Listing {
  items: Item[];
  total: number;
  offset: number;
  totals: { count: number; bytes: number; unusedCount: number; unusedBytes: number };
  /** Stands for the files that `totals` counts as unused. */
  plan: string;
  scan: { complete: boolean };
}

export interface Query {
  q: string;
  session: string;
  kind: Item['kind'] | '';
  usage: 'unused' | 'in-use' | '';
  offset: number;
}

export interface Removal {
  deletedIds: string[];
  bytesDeleted: number;
  skipped: { id: string; reason: 'not_found' | 'in_use' | 'held' | 'claimed' }[];
}

export type RemovalRequest = { ids: string[]; force?: boolean } | { unused: true; plan: string };

export const nameOf = ({ id, label, name }: Pick<Item, 'id' | 'label' | 'name'>): string =>
  label || name || id.slice(0, 12);

/** About what fits on a tile before its name is cut off. */
const SHOWN_LENGTH = 24;

function sharedLength(one: readonly string[], other: readonly string[]): number {
  return one.findIndex((character, at) => character !== other[at]);
}

/** Leaves out the middle of what a name shares with another on the page, so that the part which differs shows. */
export function distinctName(item: Item, others: readonly Item[]): string {
  const name = [...nameOf(item)];
  const [closest = name] = others
    .map((other) => [...nameOf(other)])
    .sort((a, b) => sharedLength(name, b) - sharedLength(name, a));
  const shared = sharedLength(name, closest);
  if (shared <= SHOWN_LENGTH) return name.join('');
  // After a label's own ellipsis, two texts line up only at their ends.
  const isCut = name.slice(0, shared).includes('…');
  const differsAt = isCut ? name.length - sharedLength(name.toReversed(), closest.toReversed()) - 1 : shared;
  const wordStart = name.findLastIndex((character, at) => at < differsAt && /[\s/]/.test(character)) + 1;
  const rest = name.slice(Math.max(wordStart, differsAt - SHOWN_LENGTH / 2));
  return `${name.slice(0, SHOWN_LENGTH / 2).join('')}… ${rest.join('')}`;
}

export function usersOf({ usage, usedBy }: Item): string {
  return {
    used: `Used by ${usedBy.join(', ')}`,
    unused: 'No session uses it',
    held: 'Held by a running write, or by a session that is gone',
    unknown: 'Not every session could be checked',
  }[usage];
}

/** How a generated file was made. Empty for any other. */
export function originOf({ slot, model, cost }: Item): string {
  return [slot, model, cost !== undefined && `cost ${formatCost(cost)}`].filter(Boolean).join(' · ');
}

/** `refresh` scans again, where the server would answer from its last scan. */
export function listFiles({ offset, ...filters }: Query, refresh: boolean): Promise<Listing> {
  const query = { ...filters, limit: `${PAGE_SIZE}`, offset: `${offset}`, refresh: refresh ? '1' : '' };
  return request('GET', `/api/media/library?${new URLSearchParams(query)}`);
}

export const ALL_FILES: Query = { q: '', session: '', kind: '', usage: '', offset: 0 };

/** A deletion can empty the last page. The one before is then shown. */
async function lastPageUpTo(query: Query, refresh: boolean): Promise<Listing> {
  const listing = await listFiles(query, refresh);
  if (listing.items.length > 0 || listing.total === 0) return listing;
  return listFiles({ ...query, offset: Math.floor((listing.total - 1) / PAGE_SIZE) * PAGE_SIZE }, false);
}

/** The first look and each `reload` scan afresh, or what was generated a moment ago would be missing. */
export function useListing(query: Query): Loaded<Listing> {
  const needsScan = useRef(true);
  const loaded = useLoad(async () => {
    const listing = await lastPageUpTo(query, needsScan.current);
    needsScan.current = false;
    return listing;
  }, [JSON.stringify(query)]);

  function reload(): void {
    needsScan.current = true;
    loaded.reload();
  }
  return { ...loaded, reload };
}

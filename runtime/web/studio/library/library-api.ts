import { request } from '../api/request.js';

export const PAGE_SIZE = 48;

export interface Item {
  id: string;
  mime: string;
  kind: 'image' | 'audio' | 'video' | 'other';
  size: number;
  createdAt: string;
  name?: string;
  usage: 'used' | 'unused' | 'held' | 'unknown';
  usedBy: string[];
  /** Signed, for an hour. */
  url: string;
}

export interface Listing {
  items: Item[];
  total: number;
  offset: number;
  totals: { count: number; bytes: number; unusedCount: number; unusedBytes: number };
  scan: { complete: boolean };
}

export interface Query {
  kind: Item['kind'] | '';
  usage: 'unused' | 'in-use' | '';
  offset: number;
  /** Whether to scan again, where the server would answer from its last scan. */
  refresh: boolean;
}

export interface Removal {
  deletedIds: string[];
  bytesDeleted: number;
  skipped: { id: string; reason: 'not_found' | 'in_use' | 'held' | 'claimed' }[];
}

export type RemovalRequest = { ids: string[]; force?: boolean } | { unused: true };

export const nameOf = ({ id, name }: Pick<Item, 'id' | 'name'>): string => name ?? id.slice(0, 12);

export function listFiles({ kind, usage, offset, refresh }: Query): Promise<Listing> {
  const query = { kind, usage, limit: `${PAGE_SIZE}`, offset: `${offset}`, refresh: refresh ? '1' : '' };
  return request('GET', `/api/media/library?${new URLSearchParams(query)}`);
}

export function deleteFiles(body: RemovalRequest): Promise<Removal> {
  return request('POST', '/api/media/library/delete', body);
}

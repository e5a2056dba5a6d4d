import { useRef, useState } from 'preact/hooks';
import { type Loaded, useLoad } from '../api/use-load.js';
import { type Listing, listFiles, PAGE_SIZE, type Query } from './library-api.js';
import type { Renew } from './use-signed-url.js';

export interface BrowsedListing extends Loaded<Listing> {
  query: Query;
  /** Changes the query, and loads it. */
  browse(change: Partial<Query>): void;
  renew: Renew;
}

/** A deletion can empty the last page. The one before is then shown. */
async function lastPageUpTo(query: Query): Promise<Listing> {
  const listing = await listFiles(query);
  if (listing.items.length > 0 || listing.total === 0) return listing;
  return listFiles({ ...query, offset: Math.floor((listing.total - 1) / PAGE_SIZE) * PAGE_SIZE });
}

export function useListing(): BrowsedListing {
  // The first look scans afresh, or what was generated a moment ago would be missing.
  const [query, setQuery] = useState<Query>({ kind: '', usage: '', offset: 0, refresh: true });
  const loaded = useLoad(() => lastPageUpTo(query), [query]);
  const renewal = useRef<Promise<Listing>>();

  // All the URLs of a page expire together, so they share one listing.
  async function renew(id: string): Promise<string | undefined> {
    renewal.current ??= lastPageUpTo({ ...query, refresh: true }).finally(() => {
      renewal.current = undefined;
    });
    return (await renewal.current).items.find((item) => item.id === id)?.url;
  }

  return { ...loaded, query, renew, browse: (change) => setQuery({ ...query, refresh: false, ...change }) };
}

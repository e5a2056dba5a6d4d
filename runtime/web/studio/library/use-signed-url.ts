import { useRef, useState } from 'preact/hooks';
import { UNAVAILABLE_URL } from '../../browser/index.js';
import type { Item } from './library-api.js';

/** Gives a newly signed URL for a file, or nothing if it is gone. */
export type Renew = (id: string) => Promise<string | undefined>;

/** A URL that fails sooner than this after its renewal has not expired. */
const FRESH_MS = 60_000;

/**
 * Keeps the item's first URL, so that a new listing does not load every picture again.
 * `retry` is for when it fails, and says whether there is another to show.
 */
export function useSignedUrl(item: Item, renew: Renew): [url: string, retry: () => boolean] {
  const [url, setUrl] = useState(item.url);
  const renewedAt = useRef(0);

  function retry(): boolean {
    if (Date.now() - renewedAt.current < FRESH_MS) return false;
    renewedAt.current = Date.now();
    void renew(item.id)
      .catch(() => undefined)
      .then((renewed) => setUrl(renewed ?? UNAVAILABLE_URL));
    return true;
  }
  return [url, retry];
}

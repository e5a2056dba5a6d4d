import { useEffect, useState } from 'preact/hooks';
import { KIND_FILTERS, PAGE_SIZE, type Query, USAGE_FILTERS } from './library-api.js';

function queryInAddress(): Query {
  const given = new URLSearchParams(location.hash.split('?')[1]);
  const oneOf = <Value extends string>(name: string, known: Record<Value, string>): Value | '' =>
    (Object.keys(known) as Value[]).find((value) => value === given.get(name)) ?? '';
  const page = Number(/^[1-9]\d{0,6}$/.exec(given.get('page') ?? '') ?? 1);
  return {
    q: given.get('q') ?? '',
    session: given.get('session') ?? '',
    kind: oneOf('kind', KIND_FILTERS),
    usage: oneOf('usage', USAGE_FILTERS),
    offset: (page - 1) * PAGE_SIZE,
  };
}

function addressOf({ offset, ...filters }: Query): string {
  const page = offset > 0 ? `${Math.floor(offset / PAGE_SIZE) + 1}` : '';
  const search = new URLSearchParams(Object.entries({ ...filters, page }).filter(([, value]) => value));
  return `#library${`${search}` && `?${search}`}`;
}

/** The filters and the page live in the address, so that a reload keeps them. A new filter starts at page 1. */
export function useAddressQuery(): [Query, (change: Partial<Query>) => void] {
  const [query, setQuery] = useState(queryInAddress);

  useEffect(() => {
    const follow = (): void => setQuery(queryInAddress());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);

  function browse(change: Partial<Query>): void {
    const next = { ...query, offset: 0, ...change };
    history.replaceState(null, '', addressOf(next));
    setQuery(next);
  }
  return [query, browse];
}

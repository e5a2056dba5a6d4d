import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Button } from './controls.js';
import { formatNumber } from './format.js';
import { focusSoon, useDebounced, useWindowEvent } from './hooks.js';

export const PAGE_SIZE = 48;

/** The longest search that the server takes. */
const MAX_SEARCH_LENGTH = 256;

export type Paged<Filters> = Filters & { offset: number };

/** A list's filters, its page and its open item. They live in the address, so a reload keeps them. */
export interface Address<Filters> {
  query: Paged<Filters>;
  /** Empty where no item is open. */
  opened: string;
  /** Goes to the top of another page. */
  turnTo(offset: number): void;
  /** Ties a control to one filter. A new value starts at page 1. */
  filter<Name extends keyof Filters>(
    name: Name,
  ): { value: Filters[Name]; onChange(value: Filters[Name]): void };
  /** The first one adds a step to the history, so that Back closes it. */
  open(item: string, offset?: number): void;
  close(): void;
}

/** The value where it is a known one, and otherwise no filter. */
export function oneOf<Value extends string>(given: string | null, known: Record<Value, string>): Value | '' {
  return (Object.keys(known) as Value[]).find((value) => value === given) ?? '';
}

export function useAddress<Filters>(
  view: string,
  filtersIn: (given: URLSearchParams) => Filters,
): Address<Filters> {
  type Place = Pick<Address<Filters>, 'query' | 'opened'>;

  function read(): Place {
    const given = new URLSearchParams(location.hash.split('?')[1]);
    const page = Number(/^[1-9]\d{0,6}$/.exec(given.get('page') ?? '') ?? 1);
    return {
      query: { ...filtersIn(given), offset: (page - 1) * PAGE_SIZE },
      opened: given.get('open') ?? '',
    };
  }
  const [place, setPlace] = useState(read);
  const latest = useRef(place);

  function go(next: Place, how: 'pushState' | 'replaceState' = 'replaceState'): void {
    const { offset, ...filters } = next.query;
    const page = offset > 0 ? `${Math.floor(offset / PAGE_SIZE) + 1}` : '';
    const parts = Object.entries({ ...filters, page, open: next.opened }).filter(([, value]) => value);
    const search = `${new URLSearchParams(parts as string[][])}`;
    const state = how === 'pushState' ? { isOpened: true } : history.state;
    history[how](state, '', `#${view}${search && `?${search}`}`);
    latest.current = next;
    setPlace(next);
  }

  useWindowEvent('hashchange', () => {
    if (location.hash.split('?')[0] !== `#${view}`) return;
    const next = read();
    // Going through the items may have turned pages, and closing the last one stays on its page.
    go(latest.current.opened && !next.opened ? { ...latest.current, opened: '' } : next);
  });

  const browse = (change: object): void =>
    go({ query: { ...place.query, offset: 0, ...change }, opened: '' });

  return {
    ...place,
    turnTo(offset) {
      browse({ offset });
      scrollTo(0, 0);
    },
    filter: (name) => ({ value: place.query[name], onChange: (value) => browse({ [name]: value }) }),
    open: (opened, offset = place.query.offset) =>
      go({ query: { ...place.query, offset }, opened }, latest.current.opened ? 'replaceState' : 'pushState'),
    close: () => (history.state?.isOpened ? history.back() : go({ ...latest.current, opened: '' })),
  };
}

interface PagerProps {
  listing: { offset: number; total: number; items: readonly unknown[] };
  onMove(offset: number): void;
}

export function Pager({ listing, onMove }: PagerProps): JSX.Element {
  const { offset, total, items } = listing;
  const end = offset + items.length;

  // A button that became `disabled` on the last page would drop the keyboard's focus.
  function move(to: number): void {
    if (to >= 0 && to < total) onMove(to);
  }

  return (
    <nav class="row pager" aria-label="Pages">
      <Button label="Previous" isBusy={offset === 0} onClick={() => move(offset - PAGE_SIZE)} />
      <span class="muted" role="status">
        {formatNumber(offset + 1)}–{formatNumber(end)} of {formatNumber(total)}
      </span>
      <Button label="Next" isBusy={end >= total} onClick={() => move(end)} />
    </nav>
  );
}

/** Follows the last tile, so that the keyboard need not go back through them all. */
export function NextPage({ listing, onMove }: PagerProps): JSX.Element | null {
  const end = listing.offset + listing.items.length;
  if (end >= listing.total) return null;

  function turn(): void {
    onMove(end);
    focusSoon(() => document.querySelector<HTMLElement>('main .list-bar .pager > :last-child'));
  }
  return <Button class="next-page" label="Next page" onClick={turn} />;
}

export function SearchBox({ value, onChange }: { value: string; onChange(text: string): void }): JSX.Element {
  const [typed, setTyped] = useState(value);
  const settled = useDebounced(typed);

  useEffect(() => void (settled !== value && onChange(settled)), [settled]);
  useEffect(() => void (value !== settled && setTyped(value)), [value]);

  return (
    <input
      type="search"
      aria-label="Search"
      placeholder="Search"
      maxLength={MAX_SEARCH_LENGTH}
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

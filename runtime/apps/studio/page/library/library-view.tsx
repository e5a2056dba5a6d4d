import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { request, storedUrl } from '../api/request.js';
import { DownloadButton } from '../media/download.js';
import { Cover, mediaClient, Player } from '../media/player.js';
import { Button, Segments, Select } from '../ui/controls.js';
import { Dialog } from '../ui/dialog.js';
import { formatBytes, formatNumber, formatTime } from '../ui/format.js';
import { focusSoon } from '../ui/hooks.js';
import { EmptyState, Failure, Notice, PageHeader, PathName, Terms } from '../ui/layout.js';
import { NextPage, oneOf, Pager, SearchBox, useAddress } from '../ui/paging.js';
import { DeleteDialog, type Doomed, type Outcome, RemovalReport, SelectionBar } from './delete-dialog.js';
import {
  distinctName,
  type Item,
  type Listing,
  nameOf,
  originOf,
  type Query,
  type Removal,
  type RemovalRequest,
  useListing,
  usersOf,
} from './library-api.js';

const BADGES: Record<Item['usage'], [label: string, tone: string]> = {
  used: ['in use', 'good'],
  unused: ['unused', ''],
  held: ['held', 'fresh'],
  unknown: ['unknown', 'fresh'],
};

function UsageBadge({ item }: { item: Item }): JSX.Element {
  const [label, tone] = BADGES[item.usage];
  return <span class={`badge ${tone}`}>{label}</span>;
}

interface TileProps {
  item: Item;
  /** Those on its page. */
  neighbours: readonly Item[];
  isSelected: boolean;
  onToggle(): void;
  onOpen(): void;
}

function Tile({ item, neighbours, isSelected, onToggle, onOpen }: TileProps): JSX.Element {
  const name = nameOf(item);
  const origin = originOf(item);
  return (
    <li class="card tile">
      <button type="button" class="bare cover" aria-label={`Open ${name}`} onClick={onOpen}>
        <Cover file={item} />
      </button>
      <div class="about tight">
        <label class="row" title={name}>
          <input type="checkbox" aria-label={`Select ${name}`} checked={isSelected} onChange={onToggle} />
          <span class={item.label || item.name ? 'name clamp' : 'name clamp mono'}>
            <PathName name={distinctName(item, neighbours)} />
          </span>
        </label>
        {origin && <small>{origin}</small>}
        <p class="row">
          <UsageBadge item={item} /> <small>{formatBytes(item.size)}</small>
        </p>
        <small class="clip">{usersOf(item)}</small>
      </div>
    </li>
  );
}

/** The dialog's heading may cut off a longer name. */
const HEADING_LENGTH = 80;

interface ItemDialogProps {
  item: Item;
  onDelete(): void;
  onClose(): void;
}

function ItemDialog({ item, onDelete, onClose }: ItemDialogProps): JSX.Element {
  const name = nameOf(item);
  const facts = {
    Label: name.length > HEADING_LENGTH && name,
    Use: [<UsageBadge key="badge" item={item} />, ` ${usersOf(item)}`],
    'Made by': originOf(item),
    File: `${item.mime} · ${formatBytes(item.size)} · ${formatTime(item.createdAt)}`,
    Id: <span class="mono">{item.id}</span>,
  };
  return (
    <Dialog title={name} size="wide" onClose={onClose}>
      <div class="stage">
        <Player url={storedUrl(item.id)} mime={item.mime} name={name} />
      </div>
      <Terms look="facts" values={facts} />
      <div class="row end">
        <Button icon="trash" label="Delete" onClick={onDelete} />
        <DownloadButton file={{ ...item, name }} />
      </div>
    </Dialog>
  );
}

const KIND_FILTERS: Record<Query['kind'], string> = {
  '': 'All',
  image: 'Images',
  audio: 'Audio',
  video: 'Video',
  other: 'Other',
};
const USAGE_FILTERS: Record<Query['usage'], string> = {
  '': 'Any use',
  'in-use': 'In use',
  unused: 'Unused',
};

function filtersIn(given: URLSearchParams): Omit<Query, 'offset'> {
  return {
    q: given.get('q') ?? '',
    session: given.get('session') ?? '',
    kind: oneOf(given.get('kind'), KIND_FILTERS),
    usage: oneOf(given.get('usage'), USAGE_FILTERS),
  };
}

const optionFor = (session: string): [string, string] => [session, session || 'All sessions'];

function Totals({ totals, scan }: Listing): JSX.Element {
  return (
    <>
      <Terms
        look="figures"
        values={{
          Files: formatNumber(totals.count),
          Size: formatBytes(totals.bytes),
          'Unused files': formatNumber(totals.unusedCount),
          'Can be freed': formatBytes(totals.unusedBytes),
        }}
      />
      {!scan.complete && (
        <Notice tone="warning">
          Some sessions are too large to check, or could not be read. No file counts as unused.
        </Notice>
      )}
    </>
  );
}

function NoFiles({ isFiltered }: { isFiltered: boolean }): JSX.Element {
  return isFiltered ? (
    <EmptyState icon="grid" title="No file matches">
      Try other words, or fewer filters.
    </EmptyState>
  ) : (
    <EmptyState icon="grid" title="The store is empty">
      Whatever you <a href="#generate">generate</a> or <a href="#attach">attach</a> is listed here.
    </EmptyState>
  );
}

export function LibraryView({ sessionIds }: { sessionIds: readonly string[] }): JSX.Element {
  const address = useAddress('library', filtersIn);
  const { query, filter, turnTo } = address;
  const { value: listing, error, reload } = useListing(query);
  const [refreshes, setRefreshes] = useState(0);
  const [ticked, setTicked] = useState<Item[]>([]);
  const [toDelete, setDoomed] = useState<Doomed>();
  const [outcome, setOutcome] = useState<Outcome>();
  const report = useRef<HTMLDivElement>(null);
  const items = listing?.items ?? [];
  const onPage = (wanted: string): Item | undefined => items.find(({ id }) => id === wanted);
  const hasUnused = listing !== undefined && listing.totals.unusedCount > 0;
  const sessions = [...new Set(['', ...sessionIds, query.session])];
  const opened = onPage(address.opened);
  const selected = ticked.map((item) => onPage(item.id) ?? item);
  const isTicked = (item: Item): boolean => ticked.some(({ id }) => id === item.id);

  useEffect(() => setOutcome(undefined), [JSON.stringify(query)]);

  function toggle(item: Item): void {
    setTicked(isTicked(item) ? ticked.filter(({ id }) => id !== item.id) : [...ticked, item]);
  }

  /** New tiles, so that a picture that failed is tried again. */
  function refresh(): void {
    setRefreshes(refreshes + 1);
    reload();
  }

  async function remove(asked: RemovalRequest): Promise<void> {
    const removal = await request<Removal>('POST', '/api/media/library/delete', asked).finally(reload);
    // A copy that stays is never shown, since access is checked first.
    mediaClient.clearCache(removal.deletedIds).catch(() => {});
    setOutcome({ ...removal, items: [...items, ...ticked] });
    if (address.opened) address.close();
    setTicked([]);
    focusSoon(() => report.current);
  }

  return (
    <>
      <PageHeader title="Stored media" summary="Every file of every session, newest first.">
        <Button icon="refresh" label="Refresh" onClick={refresh} />
        <Button icon="trash" label="Delete unused" disabled={!hasUnused} onClick={() => setDoomed(listing)} />
      </PageHeader>
      <div class="stack">
        <Failure error={error} onRetry={refresh} />
        {listing && <Totals {...listing} />}
        <div class="row wrap toolbar">
          <SearchBox {...filter('q')} />
          <Select aria-label="Used by" options={sessions.map(optionFor)} {...filter('session')} />
          <Segments label="Kind" options={KIND_FILTERS} {...filter('kind')} />
          <Segments label="Use" options={USAGE_FILTERS} {...filter('usage')} />
        </div>
        <div class="row wrap apart list-bar">
          {listing && items.length > 0 && <Pager listing={listing} onMove={turnTo} />}
          <SelectionBar
            selected={selected}
            elsewhere={ticked.filter(({ id }) => !onPage(id)).length}
            onDelete={() => setDoomed(selected)}
            onClear={() => setTicked([])}
          />
          <div ref={report} class="live" role="status" tabIndex={-1}>
            {outcome && <RemovalReport {...outcome} />}
          </div>
        </div>
        {listing?.total === 0 && <NoFiles isFiltered={listing.totals.count > 0} />}
        <ul key={refreshes} class="tiles" aria-label="Files">
          {items.map((item) => (
            <Tile
              key={item.id}
              item={item}
              neighbours={items}
              isSelected={isTicked(item)}
              onToggle={() => toggle(item)}
              onOpen={() => address.open(item.id)}
            />
          ))}
        </ul>
        {listing && <NextPage listing={listing} onMove={turnTo} />}
      </div>
      {opened && <ItemDialog item={opened} onDelete={() => setDoomed([opened])} onClose={address.close} />}
      {toDelete && <DeleteDialog toDelete={toDelete} remove={remove} onClose={() => setDoomed(undefined)} />}
    </>
  );
}

import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { useMediaClient } from '../media/media-context.js';
import { EmptyState } from '../ui/empty-state.js';
import { Figures } from '../ui/figures.js';
import { formatBytes, formatNumber } from '../ui/format.js';
import { Icon } from '../ui/icon.js';
import { Failure, Notice } from '../ui/notice.js';
import { PageHeader } from '../ui/page-header.js';
import { DeleteDialog, type Doomed } from './delete-dialog.js';
import { FilterGroup } from './filter-group.js';
import { ItemDialog } from './item-dialog.js';
import { deleteFiles, type Item, type Listing, type RemovalRequest } from './library-api.js';
import { Pager } from './pager.js';
import { type Outcome, RemovalReport } from './removal-report.js';
import { Tile } from './tile.js';
import { useListing } from './use-listing.js';

const KINDS = { '': 'All', image: 'Images', audio: 'Audio', video: 'Video', other: 'Other' };
const USAGES = { '': 'Any use', 'in-use': 'In use', unused: 'Unused' };

function Totals({ totals, scan }: Listing): JSX.Element {
  return (
    <>
      <Figures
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
      Try another kind or use.
    </EmptyState>
  ) : (
    <EmptyState icon="grid" title="The store is empty">
      Whatever you <a href="#generate">generate</a> or <a href="#attach">attach</a> is listed here.
    </EmptyState>
  );
}

export function LibraryView(): JSX.Element {
  const client = useMediaClient();
  const { value: listing, error, reload, query, browse, renew } = useListing();
  const [ticked, setTicked] = useState<string[]>([]);
  const [opened, setOpened] = useState<Item>();
  const [doomed, setDoomed] = useState<Doomed>();
  const [outcome, setOutcome] = useState<Outcome>();
  const items = listing?.items ?? [];
  // Only what is on this page, so that nothing out of sight is deleted.
  const selected = items.filter(({ id }) => ticked.includes(id));

  function toggle(id: string): void {
    setTicked(ticked.includes(id) ? ticked.filter((other) => other !== id) : [...ticked, id]);
  }

  async function remove(request: RemovalRequest): Promise<void> {
    const removal = await deleteFiles(request);
    // A copy that stays is never shown, since access is checked first.
    client.clearCache(removal.deletedIds).catch(() => {});
    setOutcome({ ...removal, items });
    setOpened(undefined);
    setTicked([]);
    browse({});
  }

  return (
    <>
      <PageHeader title="Stored media" summary="Every file of every session, newest first.">
        <button type="button" onClick={() => browse({ refresh: true })}>
          <Icon name="refresh" /> Refresh
        </button>
        <button
          type="button"
          disabled={!listing?.totals.unusedCount}
          onClick={() => setDoomed(listing?.totals)}
        >
          <Icon name="trash" /> Delete unused
        </button>
      </PageHeader>
      <div class="stack">
        <Failure error={error} onRetry={reload} />
        {listing && <Totals {...listing} />}
        <div class="row toolbar">
          <FilterGroup
            label="Kind"
            options={KINDS}
            value={query.kind}
            onChange={(kind) => browse({ kind, offset: 0 })}
          />
          <FilterGroup
            label="Use"
            options={USAGES}
            value={query.usage}
            onChange={(usage) => browse({ usage, offset: 0 })}
          />
          {selected.length > 0 && (
            <button type="button" class="danger" onClick={() => setDoomed(selected)}>
              Delete {selected.length} selected
            </button>
          )}
        </div>
        <div class="live" role="status">
          {outcome && <RemovalReport {...outcome} />}
        </div>
        {listing?.total === 0 && <NoFiles isFiltered={listing.totals.count > 0} />}
        <ul class="tiles" aria-label="Files">
          {items.map((item) => (
            <Tile
              key={item.id}
              item={item}
              renew={renew}
              isSelected={ticked.includes(item.id)}
              onToggle={() => toggle(item.id)}
              onOpen={() => setOpened(item)}
            />
          ))}
        </ul>
        {listing && items.length > 0 && <Pager listing={listing} onMove={(offset) => browse({ offset })} />}
      </div>
      {opened && (
        <ItemDialog
          item={opened}
          renew={renew}
          onDelete={() => setDoomed([opened])}
          onClose={() => setOpened(undefined)}
        />
      )}
      {doomed && <DeleteDialog doomed={doomed} remove={remove} onClose={() => setDoomed(undefined)} />}
    </>
  );
}

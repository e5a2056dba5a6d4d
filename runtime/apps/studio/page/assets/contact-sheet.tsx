import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { MediaKind } from '../../../../../sdk/requests.js';
import type { AssetState, Sheet, SheetItem, ShownFile, StateGroup } from '../../routes/assets/page-data.js';
import { thumbnailOf } from '../media/player.js';
import { Button, Icon, OnceButton, Segments, Select } from '../ui/controls.js';
import { formatCount, formatNumber } from '../ui/format.js';
import { useInView } from '../ui/hooks.js';
import { EmptyState, Notice, PathName, Terms } from '../ui/layout.js';
import { type Address, NextPage, oneOf, Pager, SearchBox } from '../ui/paging.js';

export interface Filters {
  q: string;
  kind: Exclude<MediaKind, 'transcription'> | '';
  state: StateGroup | '';
}

const KIND_FILTERS: Record<Filters['kind'], string> = {
  '': 'All kinds',
  image: 'Images',
  speech: 'Speech',
  music: 'Music',
  sound: 'Sounds',
  video: 'Video',
};

const KINDS = Object.entries(KIND_FILTERS) as [Filters['kind'], string][];

const STATE_FILTERS: Record<Filters['state'], string> = {
  '': 'All',
  ready: 'Up to date',
  'to-make': 'To make',
  failed: 'Failed',
};

export function filtersIn(given: URLSearchParams): Filters {
  return {
    q: given.get('q') ?? '',
    kind: oneOf(given.get('kind'), KIND_FILTERS),
    state: oneOf(given.get('state'), STATE_FILTERS),
  };
}

const MARKS: Record<AssetState, [label: string, tone: string]> = {
  ready: ['up to date', 'good'],
  new: ['not built', ''],
  stale: ['stale', 'warning'],
  failed: ['failed', 'bad'],
  skipped: ['skipped', 'bad'],
};

export function StateMark({ item }: { item: SheetItem }): JSX.Element {
  const [label, tone] = item.failedTake ? ['new take failed', 'bad'] : MARKS[item.state];
  return <span class={`badge ${tone}`}>{item.isBlocked ? 'left alone' : label}</span>;
}

/** Gives whether a file is being dragged over an element, and that element's handlers. */
export function useDrop(onFile: (file: File) => void): [boolean, JSX.DOMAttributes<HTMLElement>] {
  const [isOver, setOver] = useState(false);
  return [
    isOver,
    {
      onDragOver(event) {
        if (!event.dataTransfer?.types.includes('Files')) return;
        event.preventDefault();
        setOver(true);
      },
      onDragLeave: () => setOver(false),
      onDrop(event) {
        const [file] = event.dataTransfer?.files ?? [];
        event.preventDefault();
        setOver(false);
        if (file) onFile(file);
      },
    },
  ];
}

/** A picture's thumbnail, once it comes near the screen. Anything else shows its words: a video's first frame can take megabytes. */
function AssetCover({ item }: { item: SheetItem }): JSX.Element {
  const { kind, words, speaker, files } = item;
  const url = files[0]?.url;
  const [frame, isInView] = useInView<HTMLDivElement>();
  const [hasFailed, setFailed] = useState(false);
  const isVisual = kind === 'image' || kind === 'video';

  if (kind === 'image' && url && !hasFailed) {
    return (
      <div ref={frame} class="picture">
        {isInView && (
          <img
            src={thumbnailOf(url)}
            draggable={false}
            decoding="async"
            alt=""
            onError={() => setFailed(true)}
          />
        )}
      </div>
    );
  }
  return (
    <div class="stand-in sunken minor">
      <Icon name={hasFailed ? 'missing' : isVisual ? kind : 'audio'} />{' '}
      <span class="clamp">
        {speaker && <strong>{speaker} </strong>}
        {words}
      </span>
    </div>
  );
}

/** It loads nothing until it is pressed. */
function ListenButton({ file, name }: { file: ShownFile; name: string }): JSX.Element {
  const audio = useRef<HTMLAudioElement>(null);
  const [state, setState] = useState<'Play' | 'Stop' | 'Broken'>('Play');

  function toggle(): void {
    audio.current?.pause();
    if (state === 'Stop' || !audio.current) return;
    audio.current.currentTime = 0;
    // A failure is shown through `onError`.
    audio.current.play().catch(() => {});
  }

  return (
    <>
      <Button class="small listen" label={state} aria-label={`${state} ${name}`} onClick={toggle} />
      {/* biome-ignore lint/a11y/useMediaCaption: the tile shows the clip's words. */}
      <audio
        ref={audio}
        src={file.url}
        preload="none"
        hidden
        onPlay={() => setState('Stop')}
        onPause={(event) => setState(event.currentTarget.error ? 'Broken' : 'Play')}
        onError={() => setState('Broken')}
      />
    </>
  );
}

interface AssetTileProps {
  item: SheetItem;
  /** A task for it is in the queue. */
  isQueued: boolean;
  onOpen(): void;
  onDrop(file: File): void;
}

function AssetTile({ item, isQueued, onOpen, onDrop }: AssetTileProps): JSX.Element {
  const { name, kind, state, take = 1, files, warnings } = item;
  const remark = item.why ?? item.failedTake ?? warnings[0];
  const [isOver, dropHandlers] = useDrop(onDrop);
  const [file] = files;
  // A file that could not be loaded is tried again once a build has brought it back.
  const fileKey = `${file?.id} ${state === 'ready'}`;
  return (
    <li class={`card tile asset ${isOver ? 'dragging' : ''}`} {...dropHandlers}>
      <button type="button" class="bare cover" aria-label={`Open ${name}`} data-name={name} onClick={onOpen}>
        <AssetCover key={fileKey} item={item} />
      </button>
      <div class="about tight">
        {/* It is never cut off, since names in a set often differ only at their ends. */}
        <span class="name" title={name}>
          <PathName name={name} />
        </span>
        <p class="row wrap">
          {isQueued ? <span class="badge fresh">in the queue</span> : <StateMark item={item} />}
          {kind === 'video' && <small>video</small>}
          {take > 1 && <small>take {take}</small>}
          {file && kind !== 'image' && kind !== 'video' && (
            <ListenButton key={fileKey} file={file} name={name} />
          )}
        </p>
        {remark && <small class="clamp">{remark}</small>}
      </div>
    </li>
  );
}

interface ContactSheetProps {
  sheet: Sheet;
  address: Address<Filters>;
  /** The names that have a task in the queue. */
  queued: ReadonlySet<string | undefined>;
  onDrop(name: string, file: File): void;
  onRefresh(): void;
}

export function ContactSheet({ sheet, address, queued, onDrop, onRefresh }: ContactSheetProps): JSX.Element {
  const { counts, items, unlisted } = sheet;
  const { filter, turnTo, open } = address;

  return (
    <>
      <Terms
        look="figures"
        values={{
          Assets: formatNumber(counts.all),
          'Up to date': formatNumber(counts.ready),
          'To make': formatNumber(counts['to-make']),
          Failed: formatNumber(counts.failed),
        }}
      />
      {counts.refreshable > 0 && (
        <Notice tone="info">
          <p>
            The slot has changed for {formatCount(counts.refreshable, 'asset')}. A build keeps what was paid
            for.
          </p>
          <OnceButton label="Remake with today’s slots…" onClick={onRefresh} />
        </Notice>
      )}
      {unlisted > 0 && (
        <Notice tone="warning">
          <p>
            The pack also holds {formatCount(unlisted, 'asset')} that the manifest no longer lists.{' '}
            <code>mediawire build --prune</code> removes what is not listed.
          </p>
        </Notice>
      )}
      <div class="row wrap toolbar">
        <SearchBox {...filter('q')} />
        <Select aria-label="Kind" options={KINDS} {...filter('kind')} />
        <Segments label="State" options={STATE_FILTERS} {...filter('state')} />
      </div>
      {items.length === 0 ? (
        <EmptyState icon="image" title="No asset matches">
          Try other words, or fewer filters.
        </EmptyState>
      ) : (
        <div class="row wrap apart list-bar">
          <Pager listing={sheet} onMove={turnTo} />
        </div>
      )}
      <ul class="tiles" aria-label="Assets">
        {items.map((item) => (
          <AssetTile
            key={item.name}
            item={item}
            isQueued={queued.has(item.name)}
            onOpen={() => open(item.name)}
            onDrop={(file) => onDrop(item.name, file)}
          />
        ))}
      </ul>
      <NextPage listing={sheet} onMove={turnTo} />
    </>
  );
}

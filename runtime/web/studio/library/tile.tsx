import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { UNAVAILABLE_URL } from '../../browser/index.js';
import { kindOf, Unavailable } from '../media/player.js';
import { formatBytes } from '../ui/format.js';
import { Icon } from '../ui/icon.js';
import { type Item, nameOf } from './library-api.js';
import { UsageBadge, usersOf } from './usage-badge.js';
import { type Renew, useSignedUrl } from './use-signed-url.js';

interface TileProps {
  item: Item;
  renew: Renew;
  isSelected: boolean;
  onToggle(): void;
  onOpen(): void;
}

/** Only pictures load here. The server has no thumbnails, so everything else waits until it is opened. */
function Cover({ item, renew }: Pick<TileProps, 'item' | 'renew'>): JSX.Element {
  const [url, retry] = useSignedUrl(item, renew);
  const [isUndecodable, setUndecodable] = useState(false);
  if (url === UNAVAILABLE_URL) return <Unavailable />;
  if (item.kind === 'image' && !isUndecodable) {
    return (
      <img loading="lazy" decoding="async" src={url} alt="" onError={() => retry() || setUndecodable(true)} />
    );
  }
  return (
    <div class="stand-in">
      <Icon name={kindOf(item.mime)} /> <span class="clip">{item.mime}</span>
    </div>
  );
}

export function Tile({ item, renew, isSelected, onToggle, onOpen }: TileProps): JSX.Element {
  const name = nameOf(item);
  return (
    <li class="card tile">
      <button type="button" class="bare cover" aria-label={`Open ${name}`} onClick={onOpen}>
        <Cover item={item} renew={renew} />
      </button>
      <div class="about">
        <label class="row">
          <input type="checkbox" aria-label={`Select ${name}`} checked={isSelected} onChange={onToggle} />
          <span class={item.name ? 'clip' : 'clip mono'}>{name}</span>
        </label>
        <p class="row">
          <UsageBadge item={item} /> <small>{formatBytes(item.size)}</small>
        </p>
        <small class="clip">{usersOf(item)}</small>
      </div>
    </li>
  );
}

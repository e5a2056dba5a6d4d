import type { JSX } from 'preact';
import { Player } from '../media/player.js';
import { Dialog } from '../ui/dialog.js';
import { formatBytes, formatTime } from '../ui/format.js';
import { Icon } from '../ui/icon.js';
import { type Item, nameOf } from './library-api.js';
import { UsageBadge, usersOf } from './usage-badge.js';
import { type Renew, useSignedUrl } from './use-signed-url.js';

interface ItemDialogProps {
  item: Item;
  renew: Renew;
  onDelete(): void;
  onClose(): void;
}

export function ItemDialog({ item, renew, onDelete, onClose }: ItemDialogProps): JSX.Element {
  const [url, retry] = useSignedUrl(item, renew);
  const name = nameOf(item);
  return (
    <Dialog title={name} wide onClose={onClose}>
      <div class="stage">
        <Player url={url} mime={item.mime} name={name} retry={retry} />
      </div>
      <dl class="facts">
        <dt>Use</dt>
        <dd>
          <UsageBadge item={item} /> {usersOf(item)}
        </dd>
        <dt>File</dt>
        <dd>
          {item.mime} · {formatBytes(item.size)} · {formatTime(item.createdAt)}
        </dd>
        <dt>Id</dt>
        <dd class="mono">{item.id}</dd>
      </dl>
      <div class="row end">
        <button type="button" onClick={onDelete}>
          <Icon name="trash" /> Delete
        </button>
        <a class="button" href={url} download={name}>
          <Icon name="download" /> Download
        </a>
      </div>
    </Dialog>
  );
}

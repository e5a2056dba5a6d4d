import type { JSX } from 'preact';
import { ConfirmDialog } from '../ui/confirm-dialog.js';
import { formatBytes, formatCount } from '../ui/format.js';
import { Notice } from '../ui/notice.js';
import { type Item, type Listing, nameOf, type RemovalRequest } from './library-api.js';
import { usersOf } from './usage-badge.js';

/** Some files, or all that are unused. */
export type Doomed = Item[] | Listing['totals'];

interface DeleteDialogProps {
  doomed: Doomed;
  remove(request: RemovalRequest): Promise<void>;
  onClose(): void;
}

function ForceDialog({
  item,
  remove,
  onClose,
}: Omit<DeleteDialogProps, 'doomed'> & { item: Item }): JSX.Element {
  return (
    <ConfirmDialog
      title={`Force the deletion of ${nameOf(item)}?`}
      verb="Delete by force"
      onConfirm={() => remove({ ids: [item.id], force: true })}
      onClose={onClose}
    >
      <Notice tone="warning">{usersOf(item)}.</Notice>
      <p>
        Sessions keep their records, and show “media unavailable” in its place. Asking for it again is a new,
        paid request.
      </p>
      <label class="row">
        <input type="checkbox" required /> Delete it even if it is needed
      </label>
    </ConfirmDialog>
  );
}

export function DeleteDialog({ doomed, remove, onClose }: DeleteDialogProps): JSX.Element {
  if (!Array.isArray(doomed)) {
    return (
      <ConfirmDialog
        title={`Delete ${formatCount(doomed.unusedCount, 'unused file')}?`}
        verb="Delete"
        onConfirm={() => remove({ unused: true })}
        onClose={onClose}
      >
        <p>This frees {formatBytes(doomed.unusedBytes)}, whatever the filters show, and cannot be undone.</p>
      </ConfirmDialog>
    );
  }

  const needed = doomed.filter(({ usage }) => usage !== 'unused');
  if (doomed.length === 1 && needed[0])
    return <ForceDialog item={needed[0]} remove={remove} onClose={onClose} />;
  return (
    <ConfirmDialog
      title={`Delete ${formatCount(doomed.length, 'file')}?`}
      verb="Delete"
      onConfirm={() => remove({ ids: doomed.map(({ id }) => id) })}
      onClose={onClose}
    >
      <p>This cannot be undone.</p>
      {needed.length > 0 && (
        <Notice tone="warning">
          {formatCount(needed.length, 'file')} may be needed, and will be skipped. To force a deletion, choose
          that file alone.
        </Notice>
      )}
    </ConfirmDialog>
  );
}

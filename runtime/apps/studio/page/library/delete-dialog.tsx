import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { codeOf } from '../api/request.js';
import { Button } from '../ui/controls.js';
import { ConfirmDialog, Dialog } from '../ui/dialog.js';
import { formatBytes, formatCount } from '../ui/format.js';
import { Notice } from '../ui/layout.js';
import {
  ALL_FILES,
  type Item,
  type Listing,
  listFiles,
  nameOf,
  type Removal,
  type RemovalRequest,
  usersOf,
} from './library-api.js';

interface SelectionBarProps {
  selected: Item[];
  /** How many of them are not on this page. */
  elsewhere: number;
  onDelete(): void;
  onClear(): void;
}

/** Offers to delete only what can be deleted. */
export function SelectionBar(props: SelectionBarProps): JSX.Element | null {
  const { selected, elsewhere, onDelete, onClear } = props;
  const count = selected.filter(({ usage }) => usage === 'unused').length;
  if (selected.length === 0) return null;
  const share = count < selected.length ? `${count} of ${selected.length}` : count;
  return (
    <div class="row wrap">
      {elsewhere > 0 && <small>{elsewhere} not on this page</small>}
      {count === 0 ? (
        <small>No selected file is unused. To force a deletion, open the file.</small>
      ) : (
        <Button class="danger" label={`Delete ${share} selected`} onClick={onDelete} />
      )}
      <Button class="quiet" label="Clear" onClick={onClear} />
    </div>
  );
}

/** Some files, or all that a listing counts as unused. */
export type Doomed = Item[] | Listing;

interface DeleteDialogProps<What = Doomed> {
  toDelete: What;
  remove(request: RemovalRequest): Promise<void>;
  onClose(): void;
}

function ForceDialog({ toDelete: item, remove, onClose }: DeleteDialogProps<Item>): JSX.Element {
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

/** Deletes the files that the question counted and no others. Where they have changed, it asks again. */
function UnusedDialog({ toDelete, remove, onClose }: DeleteDialogProps<Listing>): JSX.Element {
  const [{ totals, plan }, setAsked] = useState(toDelete);

  async function confirm(): Promise<void> {
    try {
      await remove({ unused: true, plan });
    } catch (error) {
      if (codeOf(error) !== 'CONFLICT') throw error;
      setAsked(await listFiles(ALL_FILES, true));
      throw new Error(
        'Nothing was deleted, because the unused files have changed. Check the new count, and confirm again.',
      );
    }
  }

  if (totals.unusedCount === 0) {
    return (
      <Dialog title="No file is unused any more" onClose={onClose}>
        <p>They were deleted elsewhere, or have come into use. Nothing was deleted here.</p>
      </Dialog>
    );
  }
  return (
    <ConfirmDialog
      title={`Delete ${formatCount(totals.unusedCount, 'unused file')}?`}
      verb="Delete"
      onConfirm={confirm}
      onClose={onClose}
    >
      <p>This frees {formatBytes(totals.unusedBytes)}, whatever the filters show, and cannot be undone.</p>
    </ConfirmDialog>
  );
}

export function DeleteDialog({ toDelete, remove, onClose }: DeleteDialogProps): JSX.Element {
  if (!Array.isArray(toDelete)) return <UnusedDialog {...{ toDelete, remove, onClose }} />;
  const ids = toDelete.filter(({ usage }) => usage === 'unused').map(({ id }) => id);
  if (ids.length === 0 && toDelete[0])
    return <ForceDialog toDelete={toDelete[0]} remove={remove} onClose={onClose} />;
  return (
    <ConfirmDialog
      title={`Delete ${formatCount(ids.length, 'file')}?`}
      verb="Delete"
      onConfirm={() => remove({ ids })}
      onClose={onClose}
    >
      <p>This cannot be undone.</p>
      {ids.length < toDelete.length && (
        <Notice tone="warning">
          {formatCount(toDelete.length - ids.length, 'other file')} may be needed, and will stay. To force a
          deletion, open the file.
        </Notice>
      )}
    </ConfirmDialog>
  );
}

const REASONS: Record<Removal['skipped'][number]['reason'], string> = {
  not_found: 'it was gone already',
  in_use: 'a session uses it',
  held: 'a write or a deleted session holds it',
  claimed: 'a session claimed it just now',
};

export interface Outcome extends Removal {
  /** For the names. */
  items: Item[];
}

export function RemovalReport({ deletedIds, bytesDeleted, skipped, items }: Outcome): JSX.Element {
  return (
    <Notice tone={skipped.length > 0 ? 'warning' : 'info'}>
      <div>
        <p>
          Deleted {formatCount(deletedIds.length, 'file')}, and freed {formatBytes(bytesDeleted)}.
        </p>
        <ul>
          {skipped.map(({ id, reason }) => (
            <li key={id}>
              Skipped {nameOf(items.find((item) => item.id === id) ?? { id })}: {REASONS[reason]}.
            </li>
          ))}
        </ul>
      </div>
    </Notice>
  );
}

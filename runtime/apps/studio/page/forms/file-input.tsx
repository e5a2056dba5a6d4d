import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { MediaRef } from '../../../browser/index.js';
import { request, sessionPath, upload } from '../api/request.js';
import { ALL_FILES, distinctName, type Item, nameOf, useListing } from '../library/library-api.js';
import { Cover } from '../media/player.js';
import { useSessionId } from '../shell/drafts.js';
import { FileButton, Icon, IconButton, Segments } from '../ui/controls.js';
import { Dialog } from '../ui/dialog.js';
import { useOperation } from '../ui/hooks.js';
import { Failure } from '../ui/layout.js';
import { Pager, SearchBox } from '../ui/paging.js';
import type { Field, PickedFile } from './field.js';

interface FilePickerProps {
  field: Field;
  onPick(file: PickedFile): void;
  onClose(): void;
}

const SCOPES = { own: 'This session', all: 'All sessions' };

/** A stored file or an upload. Either way the session then has it, so a request may name it. */
function FilePicker({ field: { label, accept }, onPick, onClose }: FilePickerProps): JSX.Element {
  const sessionId = useSessionId();
  const [query, setQuery] = useState({ ...ALL_FILES, kind: accept ?? ALL_FILES.kind, session: sessionId });
  const { value: listing, error, reload } = useListing(query);
  const adding = useOperation();
  const path = `/_studio${sessionPath(sessionId)}/files`;

  function add(name: string, store: () => Promise<MediaRef>): void {
    adding.run(async () => {
      onPick({ ...(await store()), name });
      onClose();
    });
  }

  function pick(file: File): void {
    const about = new URLSearchParams({ name: file.name, ...(accept && { accept }) });
    add(file.name, () => upload(`${path}?${about}`, file));
  }

  function choose(item: Item): void {
    const about = new URLSearchParams({ name: nameOf(item), stored: item.id });
    add(nameOf(item), () => request('POST', `${path}?${about}`));
  }

  return (
    <Dialog title={`${label}: choose a file`} size="wide" onClose={onClose}>
      <div class="row wrap toolbar">
        <SearchBox value={query.q} onChange={(q) => setQuery((last) => ({ ...last, q, offset: 0 }))} />
        <Segments
          label="Whose files"
          options={SCOPES}
          value={query.session ? 'own' : 'all'}
          onChange={(scope) => setQuery({ ...query, session: scope === 'own' ? sessionId : '', offset: 0 })}
        />
        <FileButton label="Upload" accept={accept && `${accept}/*`} isBusy={adding.busy} onFiles={pick} />
      </div>
      <Failure error={adding.error} />
      <Failure error={error} onRetry={reload} />
      {listing && listing.total > listing.items.length && (
        <Pager listing={listing} onMove={(offset) => setQuery({ ...query, offset })} />
      )}
      {listing?.total === 0 && (
        <p class="muted">No stored file matches. Upload one, or search all sessions.</p>
      )}
      <ul key={listing?.offset} class="tiles choices" aria-label="Stored files">
        {listing?.items.map((item) => (
          <li key={item.id} class="card tile">
            <button
              type="button"
              class="bare"
              aria-label={`Choose ${nameOf(item)}`}
              onClick={() => choose(item)}
            >
              <div class="cover">
                <Cover file={item} />
              </div>
              <div class="about tight">
                <span class="name clamp">{distinctName(item, listing.items)}</span>
              </div>
            </button>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}

interface FileInputProps {
  field: Field;
  files: PickedFile[];
  onChange(files: PickedFile[]): void;
}

export function FileInput({ field, files, onChange }: FileInputProps): JSX.Element {
  const [isPicking, setPicking] = useState(false);
  const opener = useRef<HTMLButtonElement>(null);

  function add(file: PickedFile): void {
    if (field.control === 'file') onChange([file]);
    else if (!files.some(({ id }) => id === file.id)) onChange([...files, file]);
  }

  function remove(file: PickedFile): void {
    opener.current?.focus();
    onChange(files.filter((other) => other !== file));
  }

  return (
    <>
      {files.length > 0 && (
        <ul class="tight">
          {files.map((file) => (
            <li key={file.id} class="chip row">
              <span class="preview sunken">
                <Cover file={file} />
              </span>
              <div class="clip">{file.name}</div>
              <IconButton icon="close" label={`Remove ${file.name}`} onClick={() => remove(file)} />
            </li>
          ))}
        </ul>
      )}
      <button ref={opener} type="button" class="small" onClick={() => setPicking(true)}>
        <Icon name="plus" /> {field.control === 'files' ? 'Add a file' : 'Choose a file'}
      </button>
      {isPicking && <FilePicker field={field} onPick={add} onClose={() => setPicking(false)} />}
    </>
  );
}

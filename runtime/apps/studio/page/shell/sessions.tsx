import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { SessionSummary, Status } from '../../routes/page-data.js';
import { codeOf, request, sessionPath } from '../api/request.js';
import { IconButton, OnceButton, Select } from '../ui/controls.js';
import { ConfirmDialog } from '../ui/dialog.js';
import { type Loaded, useOperation } from '../ui/hooks.js';
import { Failure, Notice } from '../ui/layout.js';
import { forgetDrafts, keep, recall } from './drafts.js';

const FIRST_SESSION = 'studio';
const REMEMBERED = 'studio.session';

export interface Sessions {
  ids: string[];
  /** Absent until the list has loaded. */
  current?: SessionSummary;
  /** The session that this tab was in, if something else has deleted it. */
  lost?: string;
  /** How many this tab has deleted. */
  deletions: number;
  reload(): void;
  choose(id: string): void;
  create(id: string): Promise<void>;
  remove(id: string): Promise<void>;
}

const createSession = (id: string): Promise<unknown> => request('POST', '/api/sessions', { id });

/** The page needs a session, so this makes the first one. */
export async function loadStatus(): Promise<Status> {
  const status = await request<Status>('GET', '/_studio/status');
  if (status.sessions.length > 0) return status;
  await createSession(FIRST_SESSION).catch((error: unknown) => {
    const madeByAnotherTab = codeOf(error) === 'CONFLICT';
    if (!madeByAnotherTab) throw error;
  });
  return request('GET', '/_studio/status');
}

export function useSessions({ value: status, reload }: Loaded<Status>): Sessions {
  const [chosen, setChosen] = useState(() => recall(REMEMBERED));
  const [shown, setShown] = useState<string>();
  const [lost, setLost] = useState<string>();
  const [deletions, setDeletions] = useState(0);
  const sessions = status?.sessions ?? [];
  const named = (wanted?: string): SessionSummary | undefined => sessions.find(({ id }) => id === wanted);
  const current = named(chosen) ?? named(shown) ?? sessions[0];

  useEffect(() => {
    if (!current) return;
    if (shown !== undefined && !named(shown)) setLost(shown);
    setShown(current.id);
    setChosen(current.id);
    keep(REMEMBERED, current.id);
  }, [current?.id]);

  function choose(id: string): void {
    setChosen(id);
    setLost(undefined);
  }

  return {
    ...{ current, lost, deletions, reload, choose },
    ids: sessions.map(({ id }) => id),
    async create(id) {
      await createSession(id);
      choose(id);
      reload();
    },
    async remove(id) {
      await request('DELETE', `/api${sessionPath(id)}`);
      forgetDrafts(id);
      setShown(undefined);
      setDeletions(deletions + 1);
      reload();
    },
  };
}

export function LostSession({ lost, current, create }: Sessions): JSX.Element | null {
  const creating = useOperation();
  if (lost === undefined) return null;
  const recreate = (): void => creating.run(() => create(lost));
  return (
    <>
      <Notice tone="warning">
        <p>
          The session “{lost}” was deleted elsewhere. This tab is now in “{current?.id}”, and has kept what
          you typed.
        </p>
        <OnceButton label="Create it again, with your drafts" isBusy={creating.busy} onClick={recreate} />
      </Notice>
      <Failure error={creating.error} />
    </>
  );
}

export function SessionPicker({
  ids,
  current,
  reload,
  choose,
  create,
  remove,
}: Sessions): JSX.Element | null {
  const [dialog, setDialog] = useState<'new' | 'delete'>();
  const close = (): void => setDialog(undefined);
  if (!current) return null;
  const options = ids.map((id) => [id] as const);

  return (
    <div class="session-picker">
      <label for="session" class="minor">
        Session
      </label>
      <Select id="session" options={options} value={current.id} onFocus={reload} onChange={choose} />
      <IconButton icon="plus" label="New session" onClick={() => setDialog('new')} />
      <IconButton icon="trash" label="Delete session" onClick={() => setDialog('delete')} />

      {dialog === 'new' && (
        <ConfirmDialog
          title="New session"
          verb="Create"
          tone="primary"
          onConfirm={(form) => create(String(form.get('name')).trim())}
          onClose={close}
        >
          <div class="field">
            <label for="session-name">Name</label>
            <input id="session-name" name="name" type="text" required autofocus autocomplete="off" />
            <small>A session has its own files and records, and pays for each request once.</small>
          </div>
        </ConfirmDialog>
      )}
      {dialog === 'delete' && (
        <ConfirmDialog
          title={`Delete the session “${current.id}”?`}
          verb="Delete session"
          onConfirm={() => remove(current.id)}
          onClose={close}
        >
          <p>
            Its takes, messages and records go for good, and its requests will be paid for again. Its files
            stay in Stored media until you delete them there.
          </p>
        </ConfirmDialog>
      )}
    </div>
  );
}

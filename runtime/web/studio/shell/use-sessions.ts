import { useState } from 'preact/hooks';
import { ApiError, request, sessionPath } from '../api/request.js';
import { useLoad } from '../api/use-load.js';
import { readPreference, writePreference } from './preferences.js';

const FIRST_SESSION = 'studio';
const REMEMBERED = 'studio.session';

export interface Sessions {
  ids: string[];
  /** Absent until the list has loaded. */
  current?: string;
  /** Changes when a session is deleted, since its id may come back as a new session. */
  deletions: number;
  error: unknown;
  reload(): void;
  choose(id: string): void;
  create(id: string): Promise<void>;
  remove(id: string): Promise<void>;
}

const createSession = (id: string): Promise<unknown> => request('POST', '/api/sessions', { id });

async function listSessions(): Promise<string[]> {
  const ids = await request<string[]>('GET', '/_studio/sessions');
  if (ids.length > 0) return ids;
  await createSession(FIRST_SESSION).catch((error: unknown) => {
    const madeByAnotherTab = error instanceof ApiError && error.code === 'CONFLICT';
    if (!madeByAnotherTab) throw error;
  });
  return [FIRST_SESSION];
}

export function useSessions(): Sessions {
  const [chosen, setChosen] = useState<string>();
  const [deletions, setDeletions] = useState(0);

  const { value, error, reload } = useLoad(async () => {
    // The studio works without the browser's database. It then forgets the choice between visits.
    const [ids, remembered] = await Promise.all([listSessions(), readPreference(REMEMBERED).catch(() => {})]);
    return { ids, remembered, deletions };
  }, [deletions]);
  const ids = value?.ids ?? [];

  function choose(id: string): void {
    setChosen(id);
    writePreference(REMEMBERED, id).catch(() => {});
  }

  return {
    ...{ ids, error, reload, choose },
    current: ids.find((id) => id === (chosen ?? value?.remembered)) ?? ids[0],
    deletions: value?.deletions ?? 0,
    async create(id) {
      await createSession(id);
      choose(id);
      reload();
    },
    async remove(id) {
      await request('DELETE', `/api${sessionPath(id)}`);
      setDeletions(deletions + 1);
    },
  };
}

import { createContext } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import { transact } from '../../../browser/database.js';
import { ifStorageWorks, randomId } from '../../../browser/follow-action.js';
import type { Status } from '../../routes/page-data.js';

/** A view of one session stays mounted while another shows. */
export interface SessionViewProps {
  status: Status;
  /** Only the view that shows holds media, and it reads its data again each time it comes back. */
  isShown: boolean;
}

export const SessionId = createContext('');

/** The id of the session whose view this is part of. */
export const useSessionId = (): string => useContext(SessionId);

// The studio's key-value store, on the display cache's connection. Unlike the cache, it rejects when that fails.

export function readPreference(key: string): Promise<unknown> {
  return transact('values', 'readonly', (store) => store.get(key));
}

export async function writePreference(key: string, value: unknown): Promise<void> {
  await transact('values', 'readwrite', (store) =>
    value === undefined ? store.delete(key) : (store.put(value, key) as IDBRequest),
  );
}

/**
 * Each tab has its own value, which no other tab can erase. A new tab starts from the last that any tab kept.
 * Without storage, what was typed lasts as long as the view.
 */
export function recall(key: string): string | undefined {
  const value = ifStorageWorks(() => sessionStorage.getItem(key) ?? localStorage.getItem(key)) ?? undefined;
  if (value !== undefined) ifStorageWorks(() => sessionStorage.setItem(key, value));
  return value;
}

export function keep(key: string, value: string): void {
  ifStorageWorks(() => sessionStorage.setItem(key, value));
  ifStorageWorks(() => localStorage.setItem(key, value));
}

export const draftKeyOf = (sessionId: string, name = ''): string => `studio.draft:${sessionId}:${name}`;

/** Other tabs keep theirs. */
export function forgetDrafts(sessionId: string): void {
  ifStorageWorks(() => {
    for (const storage of [sessionStorage, localStorage]) {
      const keys = Object.keys(storage).filter((key) => key.startsWith(draftKeyOf(sessionId)));
      for (const key of keys) storage.removeItem(key);
    }
  });
  writePreference(draftKeyOf(sessionId, `files ${TAB_ID}`), undefined).catch(() => {});
}

/** It outlasts a reload. */
export const TAB_ID = ifStorageWorks(() => sessionStorage.getItem('studio.tab')) ?? randomId();
ifStorageWorks(() => sessionStorage.setItem('studio.tab', TAB_ID));

type Change<T> = Partial<T> | ((last: T) => Partial<T>);

/** State that outlasts a reload and a change of session. Each change is written at once, even after the view has gone. */
export function useDraft<T extends object>(key: string, initial: T): [T, (change: Change<T>) => void] {
  const [draft, setDraft] = useState<T>(() => ({
    ...initial,
    ...ifStorageWorks(() => JSON.parse(recall(key) ?? '{}')),
  }));
  const latest = useRef(draft);

  function update(change: Change<T>): void {
    const changed = typeof change === 'function' ? change(latest.current) : change;
    latest.current = { ...latest.current, ...changed };
    keep(key, JSON.stringify(latest.current));
    setDraft(latest.current);
  }
  return [draft, update];
}

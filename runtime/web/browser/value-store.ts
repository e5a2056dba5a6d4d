import type { Database } from './database.js';

/** The page's own small values, such as preferences. Unlike the cache, it rejects when the database fails. */
export interface ValueStore {
  /** Gives `undefined` for a key that is not set. */
  get(key: string): Promise<unknown>;
  set(key: string, value: unknown): Promise<void>;
  delete(key: string): Promise<void>;
}

export function createValueStore({ transact }: Database): ValueStore {
  return {
    get: (key) => transact('values', 'readonly', (store) => store.get(key)),
    async set(key, value) {
      await transact('values', 'readwrite', (store) => store.put(value, key));
    },
    delete: (key) => transact('values', 'readwrite', (store) => store.delete(key)),
  };
}

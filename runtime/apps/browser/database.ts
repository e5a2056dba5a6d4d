const NAME = 'mediawire';
// Version 1 is the empty database that any script makes by opening the name alone.
const VERSION = 2;
const STORES = ['media', 'values'] as const;

/** An open that is queued behind another tab's blocked request gets no event at all. */
const OPEN_TIMEOUT_MS = 3000;

export class BlockedError extends Error {
  override readonly name = 'BlockedError';
  override readonly message =
    'Another tab holds a different version of the browser database. Close that tab.';
}

/** Calls `onEnd` once this attempt is of no more use: it failed, or its connection closed. */
function open(onEnd: () => void): Promise<IDBDatabase> {
  const request = indexedDB.open(NAME, VERSION);
  let abandoned = false;

  return new Promise((resolve, reject) => {
    // An open request cannot be cancelled, and another would queue behind it. So callers get this failure until it
    // ends.
    const abandon = (): void => {
      abandoned = true;
      reject(new BlockedError());
    };
    const timer = setTimeout(abandon, OPEN_TIMEOUT_MS);
    request.onblocked = abandon;
    request.onupgradeneeded = () => {
      if (abandoned) return request.transaction?.abort();
      for (const name of STORES) {
        if (!request.result.objectStoreNames.contains(name)) request.result.createObjectStore(name);
      }
    };
    request.onerror = (event) => {
      clearTimeout(timer);
      event.preventDefault();
      onEnd();
      reject(request.error);
    };
    request.onsuccess = () => {
      clearTimeout(timer);
      const connection = request.result;
      const release = (): void => {
        connection.close();
        onEnd();
      };
      if (abandoned) return release();
      connection.onversionchange = release;
      connection.onclose = release;
      resolve(connection);
    };
  });
}

/** Every client of the page, and the studio's drafts, share this connection. It opens on first use. */
let current: Promise<IDBDatabase> | undefined;

function forget(attempt: Promise<IDBDatabase>): void {
  if (current === attempt) current = undefined;
}

async function begin(store: string, mode: IDBTransactionMode): Promise<IDBTransaction> {
  const attempt: Promise<IDBDatabase> = current ?? open(() => forget(attempt));
  current = attempt;
  const connection = await attempt;
  try {
    return connection.transaction(store, mode);
  } catch (error) {
    // A handle can be closed without an event. The next operation opens a new one.
    connection.close();
    forget(attempt);
    throw error;
  }
}

/** Settles when the transaction does, with the result of the request that `work` returns. */
export async function transact<T>(
  store: (typeof STORES)[number],
  mode: IDBTransactionMode,
  work: (store: IDBObjectStore) => IDBRequest<T>,
): Promise<T> {
  const transaction = await begin(store, mode);
  const request = work(transaction.objectStore(store));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error ?? new DOMException('', 'AbortError'));
  });
}

import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';

/** One request that a model sent. It has no status until it is answered. */
export interface SeenRequest {
  method: string;
  status?: number;
}

/** What Node's `fetch` publishes. Only the second channel has a `response`. */
interface FetchMessage {
  request: { method: string };
  response: { statusCode: number };
}

const watching = new AsyncLocalStorage<SeenRequest[]>();
const records = new WeakMap<object, SeenRequest>();
let isSubscribed = false;

function subscribeOnce(): void {
  if (isSubscribed) return;
  isSubscribed = true;
  subscribe('undici:request:create', (message) => {
    const seen = watching.getStore();
    if (!seen) return;
    const { request } = message as FetchMessage;
    const record = { method: request.method };
    records.set(request, record);
    seen.push(record);
  });
  // A reply arrives in the context of its connection, which an earlier call may have opened.
  subscribe('undici:request:headers', (message) => {
    const { request, response } = message as FetchMessage;
    const record = records.get(request);
    if (record) record.status = response.statusCode;
  });
}

/**
 * Runs `call`, and adds to `seen` each request that it sends through Node's `fetch`.
 * A model owns its `fetch`, and its errors do not say what it had sent before.
 */
export function watchRequests<T>(seen: SeenRequest[], call: () => T): T {
  subscribeOnce();
  return watching.run(seen, call);
}

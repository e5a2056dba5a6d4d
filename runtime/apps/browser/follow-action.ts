import type { Metadata } from '../../../sdk/media-store.js';
import type { Progress } from '../../../sdk/requests.js';

interface ServerEvent {
  name: string;
  data: string;
  id?: string;
}

/** Reads events as our server writes them, until the reply ends or breaks. `EventSource` cannot send a token. */
export async function* eventsOf({ body }: Response): AsyncIterable<ServerEvent> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let pending = '';
  try {
    for (;;) {
      const chunk = await reader?.read().catch(() => undefined);
      if (chunk?.value === undefined) return;
      pending += chunk.value;
      if (!chunk.value.includes('\n')) continue;
      const blocks = pending.split('\n\n');
      pending = blocks.pop() ?? '';
      for (const block of blocks) {
        const [, name, data, id] = /^event: (\w+)\ndata: ([^\n]*)(?:\nid: (\w+))?$/.exec(block) ?? [];
        if (name && data) yield { name, data, id };
      }
    }
  } finally {
    reader?.cancel().catch(() => {});
  }
}

const FIRST_RETRY_MS = 250;
const SLOWEST_RETRY_MS = 5000;

/** What a proxy, or the server itself, answers during a restart or under load. */
const TRANSIENT_STATUSES = [429, 502, 503, 504];

/** Where a session's jobs are, and who listens to one. */
interface FollowOptions {
  sessionId: string;
  /** Where the routes are mounted. Default: the page's own origin. */
  baseUrl?: string;
  /** Needed on every profile but `self`. */
  ownerToken?: string;
  /** Hears each `ctx.emit`, from the job's first. */
  onEvent?(name: string, data: unknown): void;
  onProgress?(progress: Progress, metadata?: Metadata): void;
  /** Stops following. The job goes on. */
  signal?: AbortSignal;
}

/** A refusal by the server, or a job's own failure. It has the other fields of the error's body too. */
class JobError extends Error {
  declare readonly code: string;

  constructor({ error, ...details }: { error: string }) {
    super(error);
    Object.assign(this, details);
  }
}

function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    function end(): void {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve();
    }
    const timer = setTimeout(end, ms);
    signal?.addEventListener('abort', end);
  });
}

/** Sends a request about a session until it is answered. Only for one that is safe to repeat. */
async function sendUntilAnswered(
  { sessionId, baseUrl = '', ownerToken, signal }: FollowOptions,
  path: string,
  init: RequestInit,
): Promise<Response> {
  const url = `${baseUrl.replace(/\/$/, '')}/api/sessions/${encodeURIComponent(sessionId)}/${path}`;
  // Built outside the loop, so that a header that cannot be sent is not taken for a lost connection.
  const request = new Request(url, { ...init, signal, cache: 'no-store' });
  if (ownerToken) request.headers.set('authorization', `Bearer ${ownerToken}`);

  for (let pauseMs = FIRST_RETRY_MS; ; pauseMs = Math.min(2 * pauseMs, SLOWEST_RETRY_MS)) {
    const response = await fetch(request.clone()).catch(() => undefined);
    signal?.throwIfAborted();
    if (response?.ok) return response;
    if (response && !TRANSIENT_STATUSES.includes(response.status)) {
      const unexplained = { error: `The server answered ${response.status}.`, code: 'internal' };
      throw new JobError(await response.json().catch(() => unexplained));
    }
    await response?.body?.cancel().catch(() => {});
    await pause(Math.max(pauseMs, Number(response?.headers.get('retry-after')) * 1000 || 0), signal);
  }
}

/** Follows a job to its result, and after a lost connection goes on from the last event that it saw. */
async function followJob<Result>(jobId: string, options: FollowOptions): Promise<Result> {
  const { onEvent, onProgress, signal } = options;
  let lastId = '0';
  for (;;) {
    const headers = { accept: 'text/event-stream', 'last-event-id': lastId };
    const response = await sendUntilAnswered(options, `jobs/${encodeURIComponent(jobId)}`, { headers });
    for await (const event of eventsOf(response)) {
      signal?.throwIfAborted();
      const body = JSON.parse(event.data);
      if (event.name === 'result') return body.result;
      if (event.name === 'error') throw new JobError(body);
      lastId = event.id ?? lastId;
      const { name, data, metadata, ...progress } = body;
      if (event.name === 'emit') onEvent?.(name, data);
      if (event.name === 'progress') onProgress?.(progress, metadata);
    }
    await pause(FIRST_RETRY_MS, signal);
  }
}

/** Options of {@link followAction}. */
export interface FollowActionOptions extends FollowOptions {
  /** The job's id, in ASCII. Default: a random one, which the tab remembers until the job ends. */
  id?: string;
}

/** `crypto.randomUUID` is missing from a page that is served over plain HTTP. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(16)).join('-');
}

/** A browser may refuse its storage, or it may be full. */
export function ifStorageWorks<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/**
 * Starts `<pluginId>/<name>` as a job, follows it, and gives its result. The same call after a reload follows the
 * same job from its first event. It rejects with an `Error` that has the server's `code`.
 */
export async function followAction<Result = unknown>(
  action: string,
  input: unknown,
  options: FollowActionOptions,
): Promise<Result> {
  const body = JSON.stringify(input ?? {});
  const memo = `mediawire:job:${JSON.stringify([options.baseUrl, options.sessionId, action, options.id])}${body}`;
  // Without storage, a reload starts a second job, which shares the first one's generations.
  const id = options.id ?? ifStorageWorks(() => sessionStorage.getItem(memo)) ?? randomId();
  const forget = (): void => ifStorageWorks(() => sessionStorage.removeItem(memo));
  ifStorageWorks(() => sessionStorage.setItem(memo, id));

  try {
    await sendUntilAnswered(options, `actions/${action.split('/').map(encodeURIComponent).join('/')}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', prefer: 'respond-async', 'idempotency-key': id },
      body,
    });
    const result = await followJob<Result>(id, options);
    forget();
    return result;
  } catch (error) {
    // After an abort, or a listener's own error, the job is still there to come back to.
    if (error instanceof JobError) forget();
    throw error;
  }
}

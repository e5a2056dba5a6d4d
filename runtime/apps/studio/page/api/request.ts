import { randomId } from '../../../browser/follow-action.js';
import { MAX_UPLOAD_BYTES, type Offer, type RefusalBody } from '../../routes/page-data.js';
import { formatBytes } from '../ui/format.js';

export class ApiError extends Error {
  /** Absent where the server did not answer, and so may or may not have done it. */
  declare readonly code?: string;
  declare readonly fields?: Record<string, string>;
  declare readonly offer?: Offer;

  constructor({ error, ...details }: RefusalBody) {
    super(error);
    Object.assign(this, details);
  }
}

export const codeOf = (error: unknown): string | undefined =>
  error instanceof ApiError ? error.code : undefined;

export const sessionPath = (id: string): string => `/sessions/${encodeURIComponent(id)}`;

export const storedUrl = (id: string): string => `/_studio/files/${encodeURIComponent(id)}`;

/** For a reply with no body, such as that to HEAD. */
const GONE = 'This file is no longer stored.';

function noAnswer(): never {
  throw new ApiError({ error: 'The server did not answer. Check that "mediawire studio" is still running.' });
}

/** Gives the JSON of a successful response, or throws an {@link ApiError}. */
async function send<T>(path: string, init: RequestInit): Promise<T> {
  const response = await fetch(path, init).catch(noAnswer);
  if (!response.ok) {
    const error = response.status === 404 ? GONE : `The server answered ${response.status}.`;
    throw new ApiError(await response.json().catch(() => ({ error })));
  }
  if (response.status === 204 || init.method === 'HEAD') return undefined as T;
  return response.json().catch(noAnswer);
}

export function request<T>(
  method: 'GET' | 'HEAD' | 'POST' | 'DELETE',
  path: string,
  body?: unknown,
  headers?: Record<string, string>,
): Promise<T> {
  return send(path, {
    method,
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
}

export async function upload<T>(path: string, file: File): Promise<T> {
  if (file.size <= MAX_UPLOAD_BYTES) return send(path, { method: 'POST', body: file });
  throw new Error(
    `“${file.name}” is ${formatBytes(file.size)}, and the limit is ${formatBytes(MAX_UPLOAD_BYTES)}.`,
  );
}

/** Retries are few and quick, so that no request is sent long after the user has given up. */
const RETRY_PAUSES_MS = [300, 1200];

/** The ids of the jobs whose start got no answer, by their requests. */
const unanswered = new Map<string, string>();

/** The server acts once on an id, so the request can be repeated where its reply is lost. */
export async function postOnce<T>(path: string, body: unknown, id: string): Promise<T> {
  const post = (): Promise<T> => request('POST', path, body, { 'idempotency-key': id });
  for (const pauseMs of RETRY_PAUSES_MS) {
    try {
      return await post();
    } catch (error) {
      if (codeOf(error)) throw error;
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
  }
  return post();
}

/** Starts a job or a build. If an earlier start of the same request got no answer, it reuses that id, so it runs once. */
export async function startOnce<T>(path: string, body: unknown): Promise<T> {
  const asked = JSON.stringify([path, body]);
  const id = unanswered.get(asked) ?? randomId();
  unanswered.delete(asked);
  return postOnce<T>(path, body, id).catch((error: unknown) => {
    if (!codeOf(error)) unanswered.set(asked, id);
    throw error;
  });
}

/** The body of every refusal. `file` names a refused attachment. */
export interface Refusal {
  error: string;
  code?: string;
  file?: string;
}

export class ApiError extends Error {
  readonly code?: string;
  readonly file?: string;

  constructor({ error, code, file }: Refusal) {
    super(error);
    this.code = code;
    this.file = file;
  }
}

export const sessionPath = (id: string): string => `/sessions/${encodeURIComponent(id)}`;

/** Gives a successful response, or throws an {@link ApiError}. */
export async function send(path: string, body: unknown, init: RequestInit): Promise<Response> {
  const headers = { 'content-type': 'application/json', ...init.headers };
  const response = await fetch(path, { ...init, headers, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError({
      error: 'The server did not answer. Check that "mediawire studio" is still running.',
    });
  });
  if (response.ok) return response;
  throw new ApiError(
    await response.json().catch(() => ({ error: `The server answered ${response.status}.` })),
  );
}

export async function request<T>(
  method: 'GET' | 'POST' | 'DELETE',
  path: string,
  body?: unknown,
): Promise<T> {
  const response = await send(path, body, { method });
  return response.status === 204 ? (undefined as T) : response.json();
}

import type { Progress } from '../../../../sdk/requests.js';
import { eventsOf } from '../../browser/server-events.js';
import { ApiError, send } from './request.js';

export async function requestWithProgress<T>(
  path: string,
  body: unknown,
  signal: AbortSignal,
  onProgress: (progress: Progress) => void,
): Promise<T> {
  const response = await send(path, body, {
    method: 'POST',
    headers: { accept: 'text/event-stream' },
    signal,
  });
  for await (const { name, data } of eventsOf(response)) {
    if (name === 'result') return JSON.parse(data).result;
    if (name === 'error') throw new ApiError(JSON.parse(data));
    if (name === 'progress') onProgress(JSON.parse(data));
  }
  throw new ApiError({
    error: 'The connection was lost. Send the same request again to collect its result.',
  });
}

import type { Progress } from '../../../../sdk/requests.js';
import { ApiError, send } from './request.js';

/** `EventSource` cannot post, and would send a paid request again after a dropped connection. */
async function* eventsOf({ body }: Response): AsyncIterable<{ name: string; data: string }> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let pending = '';
  for (;;) {
    const chunk = await reader?.read().catch(() => undefined);
    if (chunk?.value === undefined) return;
    pending += chunk.value;
    if (!chunk.value.includes('\n')) continue;
    const blocks = pending.split('\n\n');
    pending = blocks.pop() ?? '';
    for (const block of blocks) {
      const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(block) ?? [];
      if (name && data) yield { name, data };
    }
  }
}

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
    onProgress(JSON.parse(data));
  }
  throw new ApiError({
    error: 'The connection was lost. Send the same request again to collect its result.',
  });
}

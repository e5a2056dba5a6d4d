import { createMemoryMediaStore, createRuntime, type RuntimeOptions } from 'mediawire';
import { stringify } from 'smol-toml';
import { onTestFinished } from 'vitest';
import { serve } from './serve.js';

/** A real runtime with one slot, named for its kind. */
export async function oneSlot(kind: string, wire: string, slot: object = {}, options: RuntimeOptions = {}) {
  const { providerRequestMetadata: extras, ...rest } = slot as { providerRequestMetadata?: object };
  const table = {
    provider: 'mock',
    model: 'm',
    ...rest,
    providerRequestMetadata: { ...extras, [`${kind}Wire`]: wire },
  };
  const runtime = await createRuntime({
    config: { toml: stringify({ covel: { [kind]: table } }) },
    env: { MOCK_API_KEY: 'test-key' },
    store: options.store ?? createMemoryMediaStore(),
    plugins: [{ id: 'p' }],
    ...options,
  });
  onTestFinished(() => runtime.close({ timeoutMs: 0 }));
  return { runtime, ctx: (await runtime.openSession('s')).context('p') };
}

export type Answer = [status: number, body: unknown, headers?: Record<string, string>];

/** A provider on loopback that gives these answers in order, and then repeats the last. */
export async function serveAnswers(...answers: Answer[]) {
  const requests: { method?: string; path?: string; body: string }[] = [];
  const { url } = await serve(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const count = requests.push({ method: request.method, path: request.url, body });
    const [status, reply, headers] = answers[Math.min(count, answers.length) - 1] as Answer;
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(reply instanceof Uint8Array ? reply : JSON.stringify(reply).replaceAll('ORIGIN', url));
  });
  return { url, requests, submits: () => requests.filter(({ method }) => method === 'POST').length };
}

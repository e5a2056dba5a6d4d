import type { WireConfig, WireContext } from 'mediawire/sdk';
import { expect } from 'vitest';
import { serveProviderMocks } from '../support/provider-mocks/index.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

export const apiKey = 'test-key';

/** The mocks' ids, which differ from one job to the next. */
const JOB_ID = /[0-9a-f-]{32,36}/;

async function bodyOf(request: Request) {
  if (request.method === 'GET') return undefined;
  if (!request.headers.get('content-type')?.startsWith('multipart/')) return request.json();
  const fields = [...(await request.formData())].map(async ([name, value]) => [
    name,
    typeof value === 'string' ? value : { name: value.name, type: value.type, bytes: await value.bytes() },
  ]);
  return (await Promise.all(fields)).sort(([a], [b]) => String(a).localeCompare(String(b)));
}

async function sentBy(act: (url: string) => Promise<unknown>) {
  const sent: object[] = [];
  const { url } = await serveProviderMocks(async (request) => {
    const { pathname, searchParams } = new URL(request.url);
    // The clients never ask for a model's schema before they submit.
    if (request.method === 'GET' && /^\/(api\/openapi|v1\/models)\//.test(pathname)) return undefined;
    sent.push({
      method: request.method,
      path: pathname.replace(JOB_ID, 'ID'),
      query: Object.fromEntries(searchParams),
      keys: ['authorization', 'x-goog-api-key', 'xi-api-key'].map((name) => request.headers.get(name)),
      body: await bodyOf(request.clone()),
    });
    return undefined;
  });
  await act(url);
  return sent;
}

type Step = (config: WireConfig, input: never, context: WireContext) => Promise<object>;

/** Calls a wire's method, and polls until it gives a result. */
export function through<Wire extends { poll?: Step }>(wire: Wire, method: keyof Wire, params: object) {
  return async (config: WireConfig) => {
    let reply = await (wire[method] as Step)(config, params as never, wireContext());
    while ('task' in reply) reply = await (wire.poll as Step)(config, reply.task as never, wireContext());
    return reply;
  };
}

/** Both must succeed against the mocks, with the same requests in the same order. */
export async function expectSameRequests(
  official: (url: string) => Promise<unknown>,
  ours: (config: WireConfig) => Promise<unknown>,
) {
  const theirs = await sentBy(official);
  expect(theirs).not.toEqual([]);
  expect(await sentBy((baseUrl) => ours(wireConfig({ baseUrl, apiKey })))).toEqual(theirs);
}

import { createMemoryMediaStore, createRuntime, type RuntimeOptions } from 'mediawire';
import { createHttpApp, type HttpAppOptions } from 'mediawire/http';
import { definePlugin, type MediaStore, type PluginContext, z } from 'mediawire/sdk';
import { samplePng } from 'mediawire/testing';
import { onTestFinished } from 'vitest';
import { internalsOf } from '../../runtime/create-runtime.js';
import { ledgerFor } from '../support/rig.js';

export const OPERATOR = 'operator-token';
export const SECRETS = { operatorToken: OPERATOR, tokenSecret: 'token-secret' };

export const PROFILES = {
  self: {},
  'browser-private': { env: { NODE_ENV: 'production' } },
  demo: { tier: 'demo' },
  commercial: { tier: 'commercial' },
} satisfies Record<string, RuntimeOptions>;

export interface Sent {
  token?: string;
  json?: unknown;
  body?: RequestInit['body'];
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** A client of an app or of a real server. A route is written as in the docs: `POST /api/sessions`. */
export function clientOf(fetcher: (path: string, init: RequestInit) => Response | Promise<Response>) {
  async function send(route: string, { token, json, headers, ...rest }: Sent = {}) {
    const [method, path = ''] = route.split(' ');
    return fetcher(path, {
      ...{ method, body: JSON.stringify(json), duplex: 'half', ...rest },
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
    });
  }
  async function call(route: string, sent?: Sent) {
    const reply = await send(route, sent);
    const text = await reply.text();
    const isJson = text && reply.headers.get('content-type')?.includes('json');
    return { status: reply.status, headers: reply.headers, body: isJson ? JSON.parse(text) : text };
  }
  return {
    send,
    call,
    newSession: async (id: string): Promise<string> =>
      (await call('POST /api/sessions', { token: OPERATOR, json: { id } })).body.ownerToken,
    upload: (sessionId: string, sent: Sent = {}) =>
      call(`POST /api/media?sessionId=${sessionId}`, {
        ...{ body: samplePng(), ...sent },
        headers: { 'content-type': 'image/png', ...sent.headers },
      }),
    signedUrl: async (sessionId: string, id: string, token = OPERATOR): Promise<string> =>
      (await call(`GET /api/sessions/${sessionId}/media-token?id=${id}`, { token })).body.url,
  };
}

export const bytesOf = async (reply: Response) => new Uint8Array(await reply.arrayBuffer());

/** A store with only the public methods, as a third party would write it. */
export function thirdParty(changes: (inner: MediaStore) => Partial<MediaStore> = () => ({})) {
  const inner = createMemoryMediaStore();
  return { ...Object.fromEntries(Object.entries(inner)), ...changes(inner) } as MediaStore;
}

type Setup = RuntimeOptions & { http?: Partial<HttpAppOptions>; action?: (ctx: PluginContext) => unknown };

/** An app on a new runtime with the session `s`. `test/echo` gives back its text; `test/run` is `action`. */
export async function openApp({ http, action = () => {}, ...options }: Setup = {}) {
  const plugin = definePlugin({
    id: 'test',
    setup(host) {
      host.registerAction('echo', { input: z.object({ text: z.string() }), run: (_, { text }) => text });
      host.registerAction('run', { run: action });
    },
  });
  const store = options.store ?? createMemoryMediaStore();
  const runtime = await createRuntime({
    config: { toml: '' },
    env: {},
    plugins: [plugin],
    ledger: ledgerFor(store),
    ...options,
    store,
  });
  onTestFinished(() => runtime.close({ timeoutMs: 0 }));
  const app = createHttpApp({ runtime, ...SECRETS, ...http });
  const client = clientOf(app.request);
  const owner = await client.newSession('s');

  /** Stores a file for the session `s`, past the upload rules. */
  async function stored(bytes: Uint8Array, mime = 'image/png') {
    const { id } = await store.put(bytes, mime);
    await store.claimAssets([{ id, sessionId: 's' }]);
    return { id, url: await client.signedUrl('s', id) };
  }
  return { ...client, app, runtime, store, owner, stored, directory: internalsOf(runtime).directory };
}

import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { Hono } from 'hono';
import type { SessionRecord } from 'mediawire';
import { createHttpApp } from 'mediawire/http';
import type { MediaStore } from 'mediawire/sdk';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createMediaTokens } from '../../runtime/apps/http/access.js';
import { backends, openStore, sqlite } from '../support/backends.js';
import { hasS3, postgresWithS3 } from '../support/s3.js';
import { bytesOf, clientOf, OPERATOR, openApp, SECRETS, thirdParty } from './harness.js';

const CONTENT = Uint8Array.from({ length: 1000 }, (_, index) => index % 251);

const ignoringRanges = () =>
  thirdParty((inner) => ({
    async openReadStream(ref) {
      const bytes = (await inner.get(ref)) as Uint8Array;
      return ReadableStream.from([0, 300, 600, 900].map((start) => bytes.subarray(start, start + 300)));
    },
  }));

const givingBlobs = () =>
  thirdParty((inner) => ({
    openReadStream: undefined,
    get: async (ref) => new Blob([await inner.get(ref)]),
  }));

async function expectRangedReads(store: MediaStore) {
  const api = await openApp({ store });
  const file = await api.runtime.files?.put(undefined, 'audio/wav', CONTENT, { allowed: true });
  for (const url of [(await api.stored(CONTENT, 'audio/wav')).url, `/media/${file?.id}`]) {
    for (const [range, status, start, end] of [
      ['bytes=0-1', 206, 0, 1],
      ['bytes=-100', 206, 900, 999],
      ['bytes=250-650', 206, 250, 650],
      ['bytes=999-', 206, 999, 999],
      ['bytes=0-5000', 206, 0, 999],
      ['bytes=0-1,5-6', 200, 0, 999],
      ['', 200, 0, 999],
    ] as const) {
      const reply = await api.send(`GET ${url}`, { headers: { range } });
      const head = await api.send(`HEAD ${url}`, { headers: { range } });
      expect([range, reply.status, await bytesOf(reply)]).toEqual([
        range,
        status,
        CONTENT.slice(start, end + 1),
      ]);
      expect(reply.headers.get('content-length')).toBe(`${end - start + 1}`);
      expect(reply.headers.get('content-range')).toBe(status === 206 ? `bytes ${start}-${end}/1000` : null);
      expect([head.status, [...head.headers], head.body]).toEqual([status, [...reply.headers], null]);
    }
    const past = await api.send(`GET ${url}`, { headers: { range: 'bytes=1000-' } });
    expect([past.status, past.headers.get('content-range')]).toEqual([416, 'bytes */1000']);
    const etag = `${(await api.send(`HEAD ${url}`)).headers.get('etag')}`;
    expect((await api.send(`GET ${url}`, { headers: { 'if-none-match': etag } })).status).toBe(304);
  }
  expect(await api.call(`GET ${(await api.stored(new Uint8Array())).url}`)).toMatchObject({
    status: 200,
    body: '',
  });
}

describe('Range, HEAD and 304', () => {
  test.each(backends)('work on $name', async (backend) => expectRangedReads(await openStore(backend)));
  test('work on a store that ignores the range', () => expectRangedReads(ignoringRanges()));
  test('work on a store that only gives whole Blobs', () => expectRangedReads(givingBlobs()));

  describe.runIf(hasS3())('with S3', () => {
    const backend = postgresWithS3();
    test('work', async () => expectRangedReads(await openStore(backend)));
  });

  test('any Range header gets bytes that agree with the headers, or 416', async () => {
    const api = await openApp({ store: ignoringRanges() });
    const { url } = await api.stored(CONTENT);
    const bound = fc.oneof(fc.constant(''), fc.nat(1100), fc.constant('9'.repeat(400)), fc.integer());
    const ranges = fc.oneof(
      fc.tuple(bound, bound).map(([first, last]) => `bytes=${first}-${last}`),
      fc.string().map((text) => `bytes=${text}`),
    );
    const property = fc.asyncProperty(ranges, async (range) => {
      const reply = await api.send(`GET ${url}`, { headers: { range } });
      const [, first = '', last = ''] = /^bytes=(\d*)-(\d*)$/.exec(range.trim()) ?? [];
      const isRange = first ? !last || +first <= +last : last !== '';
      const selects = (at: number) => (first ? at >= +first && (!last || at <= +last) : at >= 1000 - +last);
      const expected = isRange ? CONTENT.filter((_, at) => selects(at)) : CONTENT;
      if (expected.length === 0) return void expect(reply.status).toBe(416);
      expect([reply.status, reply.headers.get('content-length')]).toEqual([
        isRange ? 206 : 200,
        `${expected.length}`,
      ]);
      expect(Buffer.compare(await bytesOf(reply), expected)).toBe(0);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test('the ETag is the quoted id, and conditions are honoured without opening the file', async () => {
    const openReadStream = vi.fn(async () => new Blob([CONTENT]).stream());
    const api = await openApp({ store: thirdParty(() => ({ openReadStream })) });
    const { id, url } = await api.stored(CONTENT);
    const status = async (method: string, headers: Record<string, string>) =>
      (await api.call(`${method} ${url}`, { headers })).status;

    for (const tag of [`"${id}"`, `"other", W/"${id}"`, '*']) {
      expect(await status('GET', { 'if-none-match': tag, range: 'bytes=0-1' })).toBe(304);
    }
    expect(await status('HEAD', { 'if-none-match': '"other"' })).toBe(200);
    expect(await status('HEAD', { 'if-range': `"${id}"`, range: 'bytes=0-1' })).toBe(206);
    expect(await status('HEAD', { 'if-range': '"other"', range: 'bytes=0-1' })).toBe(200);
    expect(openReadStream).not.toHaveBeenCalled();
  });
});

describe.each([
  ['streamed', thirdParty],
  ['buffered', givingBlobs],
])('a %s read', (_, createStore) => {
  test.each([
    ['image/svg+xml', true],
    ['IMAGE/Svg+XML; charset=utf-8', true],
    ['text/html', true],
    ['application/pdf', true],
    ['audio/x+xml', true],
    ['image/png; a=b, text/html', true],
    ['Image/PNG; note=kept', false],
    ['audio/ogg; codecs=opus', false],
    ['video/mp4', false],
  ])('of %s keeps its type, and is sandboxed in every reply: %s', async (mime, isSandboxed) => {
    const api = await openApp({ store: createStore() });
    const { url } = await api.stored(CONTENT, mime);
    expect((await api.call(`GET ${url}`)).headers.get('content-type')).toBe(mime);
    for (const headers of [{}, { range: 'bytes=0-1' }, { range: 'bytes=-0' }, { 'if-none-match': '*' }]) {
      const reply = await api.call(`GET ${url}`, { headers: headers as Record<string, string> });
      expect(reply.headers.get('x-content-type-options')).toBe('nosniff');
      expect(reply.headers.get('content-disposition')).toBe(isSandboxed ? 'attachment' : null);
      expect(reply.headers.get('content-security-policy')).toBe(isSandboxed ? 'sandbox' : null);
    }
  });
});

describe('a signed URL', () => {
  test('is given only for a file that the session holds, and a foreign file looks missing', async () => {
    const api = await openApp();
    await api.newSession('other');
    const { id } = await api.stored(CONTENT);
    const ask = (wanted: string) => api.call(`GET /api/sessions/other/media-token?id=${wanted}`);
    const foreign = await ask(id);
    await api.store.addRef(id, 'other');
    expect((await ask(id)).body.url).toMatch(new RegExp(`^/api/media/${id}\\?token=[\\w.-]+$`));
    await api.store.delete(id);
    expect([foreign.status, foreign.body]).toEqual([404, (await ask(id)).body]);
    expect((await ask('short')).status).toBe(400);
  });

  test("lasts five minutes, and the library's an hour", async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const api = await openApp();
    const urls = [
      (await api.stored(CONTENT)).url,
      (await api.call('GET /api/media/library')).body.items[0].url,
    ];
    const signedAt = Date.now();
    const statusesAfter = (ms: number) => {
      vi.setSystemTime(signedAt + ms);
      return Promise.all(urls.map(async (url) => (await api.call(`GET ${url}`)).status));
    };
    expect(await statusesAfter(299_999)).toEqual([200, 200]);
    expect(await statusesAfter(300_000)).toEqual([401, 200]);
    expect(await statusesAfter(3_599_999)).toEqual([401, 200]);
    expect(await statusesAfter(3_600_000)).toEqual([401, 401]);
  });

  test('of the library is refused where there is no library', async () => {
    const personal = await openApp();
    await personal.stored(CONTENT);
    const [{ url }] = (await personal.call('GET /api/media/library')).body.items;
    const hosted = await openApp({ tier: 'demo' });
    await hosted.stored(CONTENT);
    expect((await hosted.call(`GET ${url}`, { token: OPERATOR })).status).toBe(401);
  });

  test('stops working with the claim, and is no key to a rebuilt session', async () => {
    const api = await openApp();
    const { id, url } = await api.stored(CONTENT);
    await api.store.releaseSession('s');
    expect((await api.call(`GET ${url}`, { headers: { 'if-none-match': '*' } })).status).toBe(404);
    await api.call('DELETE /api/sessions/s');
    await api.newSession('s');
    await api.store.addRef(id, 's');
    expect((await api.call(`GET ${url}`)).status).toBe(404);
  });

  test('stops working as soon as a deletion of its session begins', async () => {
    const { call, stored, directory } = await openApp();
    const { url } = await stored(CONTENT);
    await directory.save({ ...((await directory.get('s')) as SessionRecord), state: 'deleting' });
    expect((await call(`GET ${url}`)).status).toBe(404);
  });

  test('opens no other file, and no change to its token passes', async () => {
    const api = await openApp();
    const [{ id, url }, other] = [await api.stored(CONTENT), await api.stored(CONTENT.slice(1))];
    const [path, token = ''] = url.split('?token=');
    const forged = createMediaTokens('another secret').sign(id, { scope: 'media-library:' });
    for (const wrong of [
      url.replace(id, other.id),
      path,
      `${path}?token=${forged}`,
      '/api/media/x?token=.',
    ]) {
      expect((await api.call(`GET ${wrong}`)).status).toBe(401);
    }
    const edits = [fc.nat(token.length), fc.nat(3), fc.string({ unit: 'grapheme', maxLength: 3 })] as const;
    const property = fc.asyncProperty(...edits, async (at, dropped, added) => {
      const changed = token.slice(0, at) + added + token.slice(at + dropped);
      const { status } = await api.call(`GET ${path}?token=${encodeURIComponent(changed)}`);
      expect(status).toBe(changed === token ? 200 : 401);
    });
    await fc.assert(property, { seed: 2, numRuns: 500 });
  });

  test('to bytes that are gone gets 404, with no path off self', async () => {
    const database = await sqlite.create();
    const api = await openApp({ store: await database.open(), tier: 'demo' });
    const file = await api.runtime.files?.put(undefined, 'image/png', CONTENT, { allowed: true });
    const { url } = await api.stored(CONTENT);
    rmSync(join(dirname(database.location), 'media'), { recursive: true });
    for (const address of [url, `/media/${file?.id}`]) {
      const { status, body } = await api.call(`GET ${address}`);
      expect([status, body.error.includes(dirname(database.location))]).toEqual([404, false]);
    }
  });

  test.each(['/', '/tenants/:tenant', 'stripped'])("works from a host's app, mounted at %s", async (at) => {
    const { app, runtime, stored } = await openApp();
    const { id } = await stored(CONTENT);
    const host = new Hono();
    if (at !== 'stripped') host.route(at, app);
    else host.mount('/tenants/a', createHttpApp({ runtime, ...SECRETS, publicPath: '/tenants/a/' }).fetch);
    host.get('/api/own', (c) => c.text('own'));

    const prefix = at === '/' ? '' : '/tenants/a';
    const { call } = clientOf(host.request);
    const { url } = (await call(`GET ${prefix}/api/sessions/s/media-token?id=${id}`)).body;
    expect(await bytesOf(await host.request(url))).toEqual(CONTENT);
    expect(await call(`GET ${prefix}/api/media/${id}`)).toMatchObject({
      status: 401,
      body: { code: 'unauthorized' },
    });
    const headers = { origin: 'https://page.example' };
    expect((await call(`GET ${url}`, { headers })).status).toBe(403);
    expect((await call('GET /api/own', { headers })).body).toBe('own');
  });
});

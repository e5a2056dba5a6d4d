import { build } from 'esbuild';
import { fileStoreContract, samplePng } from 'mediawire/testing';
import { beforeAll, describe, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { root } from '../project/source-files.js';
import { needs } from '../support/needs.js';
import { serve } from '../support/serve.js';
import { LAN_HOST, sharedChromium } from '../web/chromium.js';
import { blob, inline, MIB, pdf } from './fixtures.js';

/** The store in a page, seen from Node, where the contract runs. It only carries calls and bytes across. */
function storeIn(page) {
  const handleOf = (file) => {
    async function* read(range) {
      yield Uint8Array.from(await page.evaluate(([key, range]) => readHandle(key, range), [file.key, range]));
    }
    return file && { ...file, stream: () => read(), streamRange: read };
  };
  const ask = async (method, ...args) =>
    handleOf(
      await page.evaluate(async ([method, args]) => described(await files[method](...args)), [method, args]),
    );
  return {
    async put(name, type, data, options) {
      const chunks = [];
      try {
        for await (const chunk of Symbol.asyncIterator in data ? data : [data])
          chunks.push(Buffer.from(chunk).toString('base64'));
      } catch {
        chunks.push('not base64, so the stream fails here!');
      }
      return handleOf(await page.evaluate((args) => putChunks(...args), [name, type, chunks, options]));
    },
    get: (id) => ask('get', id),
    getByName: (name, namespace) => ask('getByName', name, namespace),
    delete: (id) => ask('delete', id),
    async *list(filter) {
      yield* (await page.evaluate((filter) => Array.fromAsync(files.list(filter), described), filter)).map(
        handleOf,
      );
    },
  };
}

const BRIDGE = `
  const handles = [];
  window.files = isSecureContext && mediawire.createOpfsFileStore();
  window.described = (file) => file && { ...JSON.parse(JSON.stringify(file)), key: handles.push(file) - 1 };
  window.readHandle = async (key, range) =>
    (await Array.fromAsync(range ? handles[key].streamRange(range) : handles[key].stream())).flatMap((chunk) => [...chunk]);
  window.putChunks = async (name, type, chunks, options) => {
    async function* stream() {
      for (const chunk of chunks) yield Uint8Array.from(atob(chunk), (letter) => letter.charCodeAt(0));
    }
    return described(await files.put(name, type, stream(), options));
  };`;

describe.runIf(needs('chromium'))('a page with no server', () => {
  const openProfile = sharedChromium();
  let script: string;
  beforeAll(async () => {
    const attachments = manifest.exports['./attachments'].browser.replace('/dist', '');
    const contents = `export * from '${attachments}'; export * from 'mediawire/browser';`;
    const stdin = { contents, resolveDir: root };
    script =
      (await build({ stdin, bundle: true, globalName: 'mediawire', write: false })).outputFiles[0].text +
      BRIDGE;
  });

  async function openSite() {
    const { url } = await serve((request, response) => {
      const isScript = request.url === '/page.js';
      response.setHeader('content-type', `text/${isScript ? 'javascript' : 'html'}; charset=utf-8`);
      response.end(isScript ? script : '<!doctype html><script src="/page.js"></script>');
    });
    const profile = await openProfile();
    return async (host = '127.0.0.1') => {
      const page = await profile.newPage();
      await page.goto(url.replace('127.0.0.1', host));
      return page;
    };
  }

  const ingest = (page, content) =>
    page.evaluate(
      (content) => mediawire.ingestMedia(content, 's', files).catch((error) => error.reason ?? error.stack),
      content,
    );

  test('passes the contract', async () => {
    const page = await (await openSite())();
    for (const { name, run } of fileStoreContract(() => storeIn(page), { full: true })) {
      await expect(run(), name).resolves.toBeUndefined();
      await page.evaluate(async () =>
        (await navigator.storage.getDirectory())
          .removeEntry('mediawire', { recursive: true })
          .catch(() => {}),
      );
    }
  });

  test('attaches files, and after a reload sends them to a model and shows them', async () => {
    const page = await (await openSite())();
    const photo = inline('image', 'image/png', samplePng(), 'photo.png');
    const report = inline('document', 'application/pdf', pdf);
    const content = await ingest(page, [photo, report, inline('document', 'text/csv', 'café')]);
    expect(await ingest(page, [{ ...report, mimeType: 'image/png' }])).toBe('unreadable');
    await page.reload();

    const seen = await page.evaluate(async (content) => {
      const history = [{ id: 'm', content }];
      const [outgoing] = mediawire.spliceMedia(history, await mediawire.resolveSessionMedia(history, files));
      const client = mediawire.createMediaClient({ files });
      const url = await client.mediaUrl(content[0].fileId);
      await Object.assign(new Image(), { src: url }).decode();
      const secret = await files.put(undefined, 'image/png', Uint8Array.of(1));
      const hidden = await Promise.all([secret.id, 'unknown'].map(client.mediaUrl));
      const isRemembered = url === (await client.mediaUrl(content[0].fileId));
      const blocks = mediawire.toAnthropicContent(outgoing.content);
      return { blocks, url, isRemembered, hidden: hidden.map((url) => url === mediawire.UNAVAILABLE_URL) };
    }, content);
    expect(seen).toMatchObject({
      blocks: [photo.data, report.data, 'café'].map((data) => ({ source: { data } })),
      url: expect.stringMatching(/^blob:/),
      isRemembered: true,
      hidden: [true, true],
    });
  });

  test('keeps the old file when a reload cuts its replacement short', async () => {
    const page = await (await openSite())();
    await page.evaluate(`putChunks('a', 'text/plain', [btoa('old')]).then(() => new Promise((halfWritten) => {
      files.put('a', 'text/plain', (async function* () { yield Uint8Array.of(1); await new Promise(halfWritten); })());
    })).then(() => {})`);
    await page.reload();
    expect(await page.evaluate(() => Array.fromAsync(files.list(), (file) => file.size))).toEqual([3]);
  });

  test('holds one quota across tabs', async () => {
    const openTab = await openSite();
    const [first, second] = [await openTab(), await openTab()];
    // The first tab fills the session while it holds the lock, once the second is waiting for it.
    await first.evaluate(
      (size) =>
        new Promise((held) => {
          files.withSessionLock('s', async () => {
            held();
            while ((await navigator.locks.query()).pending.length === 0);
            await files.put(undefined, 'text/plain', new Uint8Array(size), { sessionId: 's' });
          });
        }),
      50 * MIB,
    );
    expect(await ingest(second, [blob(1)])).toBe('session-quota');
  });

  test('says that plain HTTP has no file system', async () => {
    const page = await (await openSite())(LAN_HOST);
    await expect(page.evaluate(() => mediawire.createOpfsFileStore())).rejects.toThrow('over https');
  });
});

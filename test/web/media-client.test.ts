import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { needs } from '../support/needs.js';
import { eventually, LAN_HOST } from './chromium.js';
import { sharedClient } from './open-client.js';

describe.runIf(needs('chromium'))('the browser client', () => {
  const openClient = sharedClient();

  it('checks access before it looks in the cache', async () => {
    const { openTab, runtime, store, ref } = await openClient();
    const { show } = await openTab();
    await runtime.openSession('stranger');
    expect([await show(), await show()]).toEqual(['network', 'cache']);

    expect(await show(ref, 'stranger')).toBe('missing');
    await store.delete(ref.id);
    expect(await show()).toBe('missing');
  });

  it("sends the owner's token where the deployment asks for one", async () => {
    const secrets = { operatorToken: 'o'.repeat(40), tokenSecret: 's'.repeat(40) };
    const { openTab, session } = await openClient({ tier: 'demo' }, secrets);
    const { page, show } = await openTab();
    expect(await show()).toBe('denied');

    await page.evaluate(
      (tokens) => {
        window.client = mediawire.createMediaClient({
          baseUrl: `${origin}/`,
          ownerToken: async (id) => tokens[id],
        });
      },
      { studio: await session.issueOwnerToken() },
    );
    expect(await show()).toBe('network');
  });

  it('renews a URL that expires before it is fetched', async () => {
    const { page, show, downloads } = await (await openClient()).openTab();
    onTestFinished(() => void vi.useRealTimers());
    const sixMinutesPass = (route) => {
      vi.setSystemTime(Date.now() + 6 * 60_000);
      return route.continue();
    };
    await page.route('**/api/media/*', sixMinutesPass, { times: 1 });

    expect(await show()).toBe('network');
    expect(new Set(downloads).size).toBe(2);
  });

  it.each([
    [
      'mismatch',
      (route, bytes) => route.fulfill({ contentType: 'image/png', body: Buffer.from(bytes).reverse() }),
    ],
    ['unreachable', (route) => route.abort()],
    ['denied', (route) => route.fulfill({ status: 401 })],
  ])('gives the placeholder, and caches nothing, for a download that is: %s', async (reason, answer) => {
    const { openTab, bytes } = await openClient();
    const { page, show } = await openTab();
    await page.route('**/api/media/*', (route) => answer(route, bytes));
    expect(await show()).toBe(reason);
    await page.unrouteAll();
    expect(await show()).toBe('network');
  });

  it('works over plain HTTP, without Web Crypto', async () => {
    const { openTab, server, ref } = await openClient();
    const { page, show } = await openTab(server.url.replace('127.0.0.1', LAN_HOST));
    expect(await page.evaluate(() => typeof crypto.subtle)).toBe('undefined');
    expect([await show(), await show()]).toEqual(['network', 'cache']);
    expect(await show({ ...ref, size: ref.size + 1 })).toBe('mismatch');
  });

  it('releases object URLs one by one, on abort and on close', async () => {
    const { openTab, ref } = await openClient();
    const { page } = await openTab();
    const counts = await page.evaluate(async (ref) => {
      const [first] = await Promise.all([client.resolve('studio', ref), client.resolve('studio', ref)]);
      const counts = [liveUrls.size];
      first.release();
      counts.push(liveUrls.size);

      // The abort comes after the network's part, while the cached record is checked.
      const controller = new AbortController();
      const digest = crypto.subtle.digest.bind(crypto.subtle);
      crypto.subtle.digest = (...args) => controller.abort('left') ?? digest(...args);
      counts.push(await client.resolve('studio', ref, controller).catch((reason) => reason), liveUrls.size);

      client.close();
      return [...counts, liveUrls.size];
    }, ref);
    expect(counts).toEqual([2, 1, 'left', 1, 0]);
  });

  it("never gives SVG or HTML the page's origin", async () => {
    const { openTab, ctx } = await openClient();
    const { page, show } = await openTab();
    const drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>';
    const svg = await ctx.media.put(Buffer.from(drawing), 'image/svg+xml');
    const html = await ctx.media.put(Buffer.from('<p>Hello</p>'), 'text/html');
    const urlOf = (ref) => page.evaluate(async (ref) => (await client.resolve('studio', ref)).url, ref);

    expect(await show(svg)).toBe('network');
    expect(await urlOf(svg)).toMatch(/^data:image\/svg\+xml/);
    const typeOf = async (url) => (await fetch(url)).headers.get('content-type');
    expect(await page.evaluate(typeOf, await urlOf(html))).toBe('application/octet-stream');
  });

  it('fetches an attachment once, until it is released, and does not remember a failure', async () => {
    const { openTab, runtime, bytes } = await openClient();
    const { id } = await runtime.files.put(undefined, 'image/png', bytes, { allowed: true });
    const { page, downloads } = await openTab();
    const twice = () => page.evaluate((id) => Promise.all([client.mediaUrl(id), client.mediaUrl(id)]), id);

    await page.route('**/media/*', (route) => route.abort(), { times: 1 });
    expect(decodeURIComponent((await twice())[0])).toContain('Media unavailable');

    const urls = new Set([...(await twice()), ...(await twice())]);
    expect([...urls]).toEqual([expect.stringMatching(/^blob:/)]);
    expect(downloads).toHaveLength(2);

    await page.evaluate((id) => client.releaseMediaUrl(id), id);
    await eventually(() => page.evaluate(() => liveUrls.size)).toBe(0);
    await runtime.files.delete(id);
    expect(decodeURIComponent((await twice())[0])).toContain('Media unavailable');
  });
});

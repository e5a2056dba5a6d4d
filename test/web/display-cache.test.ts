import { samplePng } from 'mediawire/testing';
import { describe, expect, it } from 'vitest';
import { needs } from '../support/needs.js';
import { eventually } from './chromium.js';
import { sharedClient } from './open-client.js';

const stampOf = ({ page }, { id }) => page.evaluate(async (id) => (await record('get', id))?.stamp, id);
const opensOf = ({ page }) => page.evaluate(() => connections.length);

const plant = ({ page }, ref, bytes, stamp: number) =>
  page.evaluate(
    ([{ id, mime }, bytes, stamp]) =>
      record('put', { id, stamp, blob: new Blob([bytes], { type: mime }) }, id),
    [ref, bytes, stamp],
  );

describe.runIf(needs('chromium'))('the display cache', () => {
  const openClient = sharedClient();

  /** A tab whose client has made the database. */
  async function openWarm() {
    const host = await openClient();
    const tab = await host.openTab();
    await tab.page.evaluate(() => mediawire.readPreference('any'));
    return { ...host, tab };
  }

  it('serves a second tab what the first downloaded', async () => {
    const { openTab } = await openClient();
    const [first, second] = [await openTab(), await openTab()];
    expect([await first.show(), await first.show(), await second.show()]).toEqual([
      'network',
      'cache',
      'cache',
    ]);
    expect([first.downloads.length, second.downloads.length]).toEqual([1, 0]);
  });

  it('removes its oldest files to stay within its size, and takes none that would fill it', async () => {
    const { tab, ctx } = await openWarm();
    await tab.page.evaluate(() => {
      window.client = mediawire.createMediaClient({ maxCacheBytes: 100_000 });
    });
    const refs = [];
    for (const bytes of [30_000, 30_001, 30_002, 30_003, 60_000]) {
      const ref = await ctx.media.put(samplePng(bytes, { bytes }), 'image/png');
      refs.push(ref);
      await tab.show(ref);
      await tab.show(ref);
    }
    const kept = await tab.page.evaluate(() => record('getAllKeys'));
    expect(refs.map(({ id }) => kept.includes(id))).toEqual([false, true, true, true, false]);
  });

  it('keeps the first record when two tabs download at once', async () => {
    const { openTab, ref } = await openClient();
    const [slow, fast] = [await openTab(), await openTab()];
    let stamp: number | undefined;
    await slow.page.route('**/api/media/*', async (route) => {
      await fast.show();
      stamp = await stampOf(fast, ref);
      await route.continue();
    });

    expect(await slow.show()).toBe('network');
    expect(stamp).toBeTypeOf('number');
    expect(await stampOf(slow, ref)).toBe(stamp);
  });

  it.each(['not a record', 'no blob', 'another id', 'another size', 'another type', 'other bytes'])(
    'replaces a corrupt record from the network: %s',
    async (fault) => {
      const { tab, ref, bytes } = await openWarm();
      await tab.page.evaluate(
        ([{ id, mime: type }, bytes, fault]) => {
          const valid = { id, stamp: 1, blob: new Blob([bytes], { type }) };
          const records = {
            'not a record': null,
            'no blob': { ...valid, blob: bytes },
            'another id': { ...valid, id: '0'.repeat(64) },
            'another size': { ...valid, blob: new Blob([bytes.slice(1)], { type }) },
            'another type': { ...valid, blob: new Blob([bytes], { type: 'text/html' }) },
            'other bytes': { ...valid, blob: new Blob([bytes.toReversed()], { type }) },
          };
          return record('put', records[fault], id);
        },
        [ref, bytes, fault],
      );

      expect([await tab.show(), await tab.show()]).toEqual(['network', 'cache']);
      expect(await tab.diagnostics()).toEqual([
        { operation: 'read', problem: 'invalid-record', mediaId: ref.id },
      ]);
    },
  );

  it('spares a valid record that another tab wrote while the invalid one was checked', async () => {
    const { tab, openTab, ref, bytes } = await openWarm();
    const other = await openTab();
    await plant(tab, ref, bytes.toReversed(), 1);
    await tab.page.exposeFunction('repair', () => plant(other, ref, bytes, 2));
    await tab.page.evaluate(() => {
      crypto.subtle.digest = async (...args) => {
        delete crypto.subtle.digest;
        await repair();
        return crypto.subtle.digest(...args);
      };
    });

    expect(await tab.show()).toBe('network');
    expect(await stampOf(tab, ref)).toBe(2);
  });

  it('shows a download that cannot be cached, and reports no detail of the fault', async () => {
    const { tab, ref } = await openWarm();
    await tab.page.evaluate(() => {
      IDBDatabase.prototype.transaction = () => {
        throw new DOMException('/api/media/x?token=secret', 'QuotaExceededError');
      };
    });

    expect(await tab.show()).toBe('network');
    await eventually(tab.diagnostics).toEqual([
      { operation: 'read', problem: 'full', mediaId: ref.id },
      { operation: 'write', problem: 'full', mediaId: ref.id },
    ]);
  });

  it('counts a write as done only when its transaction completes', async () => {
    const { tab } = await openWarm();
    const outcome = await tab.page.evaluate(() => {
      const { put } = IDBObjectStore.prototype;
      IDBObjectStore.prototype.put = function (...args) {
        const request = put.apply(this, args);
        request.addEventListener('success', () => this.transaction.abort());
        return request;
      };
      return mediawire.writePreference('theme', 'dark').catch((error) => error.name);
    });
    expect(outcome).toBe('AbortError');
  });

  it('shares one connection among clients and preferences, and opens another once it is closed', async () => {
    const tab = await (await openClient()).openTab();
    const theme = () => tab.page.evaluate(() => mediawire.readPreference('theme'));
    await Promise.all([tab.show(), tab.page.evaluate(() => mediawire.writePreference('theme', 'dark'))]);
    await tab.page.evaluate(() => mediawire.createMediaClient().clearCache());
    expect([await theme(), await opensOf(tab)]).toEqual(['dark', 1]);

    await tab.page.evaluate(() => connections[0].result.close());
    await expect(theme()).rejects.toThrow('InvalidStateError');
    expect([await theme(), await opensOf(tab)]).toEqual(['dark', 2]);
  });

  it('fails a blocked upgrade at once, queues no other, and abandons it', async () => {
    const { openTab, ref } = await openClient();
    const [old, tab] = [await openTab(), await openTab()];
    await old.page.evaluate(async () => {
      window.held = await database(1);
    });
    // With no timers, only the blocked event can end the wait.
    await tab.page.evaluate(() => {
      window.setTimeout = () => 0;
    });

    expect([await tab.show(), await tab.show(), await opensOf(tab)]).toEqual(['network', 'network', 1]);
    expect(await tab.diagnostics()).toContainEqual({
      operation: 'read',
      problem: 'blocked',
      mediaId: ref.id,
    });

    await old.page.evaluate(() => held.close());
    await eventually(() => tab.page.evaluate(() => connections[0].readyState)).toBe('done');
    const version = await old.page.evaluate(async () => {
      const connection = await database();
      connection.close();
      return connection.version;
    });
    expect(version).toBe(1);
    await eventually(tab.show).toBe('cache');
  });

  it("does not wait for ever behind another tab's blocked upgrade", async () => {
    const { openTab } = await openClient();
    const [other, tab] = [await openTab(), await openTab()];
    await other.page.evaluate(async () => {
      window.held = await database(1);
      await new Promise((resolve) => indexedDB.open('mediawire', 9).addEventListener('blocked', resolve));
    });
    expect(await tab.show()).toBe('network');
  });

  it('lets go of its connection on a version change, and retries after a failed open', async () => {
    const { tab, openTab } = await openWarm();
    const newer = await openTab();
    await newer.page.evaluate(async () => (await database(9)).close());
    expect(await tab.show()).toBe('network');
    expect((await tab.diagnostics())[0]).toMatchObject({ operation: 'read', problem: 'failed' });

    await newer.page.evaluate(() => settled(indexedDB.deleteDatabase('mediawire')));
    await eventually(tab.show).toBe('cache');
  });

  it('forgets the files that it is told to, or all', async () => {
    const { tab, ref } = await openWarm();
    const afterClearing = async (ids?: string[]) => {
      await tab.page.evaluate((ids) => client.clearCache(ids), ids);
      return tab.show();
    };
    await tab.show();
    expect(await afterClearing(['another'])).toBe('cache');
    expect(await afterClearing([ref.id])).toBe('network');
    expect(await afterClearing()).toBe('network');
  });
});

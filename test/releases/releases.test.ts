import { cpSync, existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { createHttpApp } from 'mediawire/http';
import { MockAgent } from 'undici';
import { describe, expect, it, onTestFinished } from 'vitest';
import { backendOf } from '../../runtime/core/store/backend.js';
import { gather } from '../../runtime/core/store/bytes.js';
import { internalsOf } from '../../runtime/create-runtime.js';
import { createLibrary } from '../../runtime/features/library/library.js';
import { read, root } from '../project/source-files.js';
import { durableBackends, type TestBackend } from '../support/backends.js';
import { query } from '../support/postgres.js';
import { sha256 } from '../support/sha256.js';
import { harp, laterRequests, requests, runtimeOn, TASK } from './contents.js';

const versions = readdirSync(import.meta.dirname).filter((name) =>
  existsSync(join(import.meta.dirname, name, 'llm.toml')),
);

/** Opens a copy of what a release stored, with no way to reach a provider. */
async function reopen(version: string, backend: TestBackend, { sql = '', toml = '' } = {}) {
  const recorded = (name: string) => `test/releases/${version}/${name}`;
  const { location, open } = await backend.create();
  if (backend.name === 'postgres') await query(location, read(recorded('postgres.sql')));
  else cpSync(join(root, recorded('sqlite')), dirname(location), { recursive: true });
  if (sql && backend.name === 'postgres') await query(location, sql);
  else if (sql) new Sqlite(location).exec(sql).close();

  const offline = new MockAgent();
  offline.disableNetConnect();
  const { wire, heard } = harp({ finishes: true });
  const runtime = await runtimeOn(await open(), `${read(recorded('llm.toml'))}\n${toml}`, wire, {
    network: { dispatcher: offline },
  });
  onTestFinished(() => runtime.close());
  return { runtime, heard, expected: JSON.parse(read(recorded(`${backend.name}.json`))) };
}

it('has the first release on record', () => expect(versions).toContain('0.1.0'));

describe.each(versions)('what %s stored', (version) => {
  describe.each(durableBackends)('on $name', (backend) => {
    it.each(['story', 'fork'])('answers each request in session "%s" from the cache', async (id) => {
      const { runtime, expected } = await reopen(version, backend);
      const session = await runtime.getSession(id);
      const results = { ...(await requests(session)), ...(expected.later && (await laterRequests(session))) };

      for (const [name, { usage: _, ...result }] of Object.entries({
        ...expected.results,
        ...expected.later,
      })) {
        const origin = { source: 'store', slot: expect.any(String) };
        expect(results[name], name).toEqual({ ...result, ...origin, cached: true });
        for (const ref of result.refs ?? [])
          expect(sha256(await session.context('tales').media.get(ref))).toBe(ref.id);
      }
      expect((await runtime.usage()).total).toEqual({ possibleCost: 0, ...expected.usage });
    });

    it('collects the job that was left running', async () => {
      const { runtime, heard } = await reopen(version, backend);
      const { music } = (await runtime.getSession('story')).context('tales');
      expect((await music.generate({ prompt: 'slow' })).refs).toHaveLength(1);
      expect(heard).toEqual({ submits: 0, tasks: [TASK] });
    });

    it.each(['story', 'fork'])(
      'finds the files of session "%s" by each key of their metadata',
      async (id) => {
        const { runtime, expected } = await reopen(version, backend);
        const { media } = (await runtime.getSession(id)).context('tales');
        const all = await media.list();
        expect(all).toEqual(expected.listed);
        for (const [key, value] of all.flatMap(({ meta }) => Object.entries(meta))) {
          const matching = all.filter(({ meta }) => meta[key] === value);
          if (typeof value !== 'object') expect(await media.list({ [key]: value }), key).toEqual(matching);
        }
      },
    );

    it('lists a file that only a record names as used', async () => {
      const sql = 'DELETE FROM media_refs; UPDATE media_assets SET owner_session_id = NULL';
      const { runtime, expected } = await reopen(version, backend, { sql });
      const { items } = await createLibrary(internalsOf(runtime)).list();
      const cover = items.find(({ id }) => id === expected.results.picture.refs[0].id);
      expect(cover.usedBy.toSorted()).toEqual(['fork', 'story']);
    });

    it('totals the files that were there, and those that come and go', async () => {
      const { runtime } = await reopen(version, backend);
      const { store } = runtime;
      await store.delete((await store.listAssets())[0].id);
      for (const text of ['once', 'twice', 'twice']) await store.put(Buffer.from(text), 'text/plain');
      const files = await store.listAssets();
      expect((await createLibrary(internalsOf(runtime)).list()).totals).toMatchObject({
        count: files.length,
        bytes: files.reduce((sum, { size }) => sum + size, 0),
      });
    });

    it('keeps records, notes, attachments and credentials', async () => {
      const { runtime, expected } = await reopen(version, backend);
      const session = await runtime.getSession('story');
      const { media, data } = session.context('tales');
      expect(await media.list()).toEqual(expected.listed);
      expect(await data.get('cover')).toMatchObject({ id: expected.results.picture.refs[0].id });
      expect(await session.records('messages')).toEqual([
        { key: 'm1', value: { content: [expected.attachment] } },
      ]);

      const file = await runtime.files.get(expected.attachment.fileId);
      expect(sha256(await gather(file.stream()))).toBe(expected.photoHash);

      const app = createHttpApp({ runtime, operatorToken: 'o'.repeat(32), tokenSecret: 's'.repeat(32) });
      const headers = { authorization: `Bearer ${expected.ownerToken}` };
      expect((await app.request('/api/sessions/story', { method: 'DELETE', headers })).status).toBe(401);
      expect((await app.request('/api/sessions/fork', { method: 'DELETE', headers })).status).toBe(204);
    });
  });
});

describe.each(versions.filter((version) => version !== '0.1.0'))('what %s stored', (version) => {
  it.each(durableBackends)("keeps its jobs and its payer's spending on $name", async (backend) => {
    // The finished job would have expired by now.
    const sql = `UPDATE media_jobs SET expires_at = ${Date.now() + 3_600_000} WHERE expires_at IS NOT NULL`;
    const { runtime, expected } = await reopen(version, backend, { sql });
    const [session, fork] = [await runtime.getSession('story'), await runtime.getSession('fork')];
    expect(await session.jobs()).toEqual(expected.jobs);
    expect([await session.budgets(), await fork.budgets()]).toEqual([expected.budgets, expected.budgets]);

    runtime.work();
    for (const id of ['finished', 'waiting']) {
      const events = [];
      const job = await session.follow(id, { onEvent: (...event) => events.push(event) });
      expect(job).toMatchObject({
        status: 'done',
        result: { refs: [{ id: expected.results.picture.refs[0].id }] },
      });
      expect(events).toEqual([['title', 'a harbour at dusk']]);
    }
  });
});

describe.each(durableBackends)('the ledger of 0.1.0 on $name', (backend) => {
  it('counts against a budget that is added now', async () => {
    const toml = '[[mediawire.budgets]]\nlimit = 5\nper = "payer"';
    const { runtime, expected } = await reopen('0.1.0', backend, { toml });
    expect(expected.usage.usage.cost).toBeGreaterThan(0);
    expect(await (await runtime.getSession('story')).budgets()).toMatchObject([
      { spent: expected.usage.usage.cost },
    ]);
    expect(await backendOf(runtime.store).ledger.recountTotals(false)).toBe(0);
  });

  it('loses its queued rows, and keeps its doubts', async () => {
    const leftOver = (id: string, live: number, state: string, submits: number, error: string) =>
      `INSERT INTO media_attempts (id, scope, plugin_id, prompt_hash, live, session_id, kind, slot, provider, model, state, submits, created_at, error)
        VALUES ('${id}', 'x', 'tales', '${id}', ${live}, 'story', 'image', 'image', 'mock', 'm', '${state}', ${submits}, 1, ${error});`;
    const lost = `'{"code":"OUTCOME_UNKNOWN","message":"It broke off."}'`;
    const sql =
      leftOver('q', 1, 'queued', 0, 'NULL') +
      leftOver('u', 0, 'unknown', 1, lost) +
      leftOver('f', 0, 'failed', 1, lost);
    const { runtime } = await reopen('0.1.0', backend, { sql });
    const { ledger } = backendOf(runtime.store);
    expect(await Promise.all(['q', 'u', 'f'].map(ledger.get))).toMatchObject([
      null,
      { billed: 'maybe' },
      { billed: 'no' },
    ]);
    expect((await runtime.usage()).unknown).toMatchObject([{ attemptId: 'u', reason: 'It broke off.' }]);
  });
});

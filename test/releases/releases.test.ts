import { cpSync, existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createHttpApp } from 'mediawire/http';
import { MockAgent } from 'undici';
import { describe, expect, it, onTestFinished } from 'vitest';
import { gather, sha256 } from '../../runtime/store/bytes.js';
import { read, root } from '../project/source-files.js';
import { durableBackends, type TestBackend } from '../support/backends.js';
import { query } from '../support/postgres.js';
import { harp, requests, runtimeOn, TASK } from './contents.js';

const versions = readdirSync(import.meta.dirname).filter((name) =>
  existsSync(join(import.meta.dirname, name, 'llm.toml')),
);

/** Opens a copy of what a release stored, with no way to reach a provider. */
async function reopen(version: string, backend: TestBackend) {
  const recorded = (name: string) => `test/releases/${version}/${name}`;
  const { location, open } = await backend.create();
  if (backend.name === 'postgres') await query(location, read(recorded('postgres.sql')));
  else cpSync(join(root, recorded('sqlite')), dirname(location), { recursive: true });

  const offline = new MockAgent();
  offline.disableNetConnect();
  const { wire, heard } = harp({ finishes: true });
  const runtime = await runtimeOn(await open(), read(recorded('llm.toml')), wire, offline);
  onTestFinished(() => runtime.close());
  return { runtime, heard, expected: JSON.parse(read(recorded(`${backend.name}.json`))) };
}

it('has the first release on record', () => expect(versions).toContain('0.1.0'));

describe.each(versions)('what %s stored', (version) => {
  describe.each(durableBackends)('on $name', (backend) => {
    it.each(['story', 'fork'])('answers each request in session "%s" from the cache', async (id) => {
      const { runtime, expected } = await reopen(version, backend);
      const session = await runtime.getSession(id);
      const results = await requests(session);

      for (const [name, { usage: _, ...result }] of Object.entries(expected.results)) {
        const origin = result.refs && { source: 'store', slot: expect.any(String) };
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

import { createMemoryMediaStore } from 'mediawire';
import { samplePng } from 'mediawire/testing';
import { describe, expect, it, vi } from 'vitest';
import { backendOf } from '../../runtime/core/store/backend.js';
import { internalsOf } from '../../runtime/create-runtime.js';
import { matchesHash } from '../../runtime/features/sessions/live-session.js';
import { backends, sqlite } from '../support/backends.js';
import { failure, heldBy, idsOf, rig, sweep, thirdParty } from '../support/rig.js';

const png = samplePng(1);
const ownDirectory = () => backendOf(createMemoryMediaStore()).openDirectory(1000);

describe.each(backends)('a session on $name', (backend) => {
  it('keeps its plugins, records and hashed credential across a restart', async () => {
    const { runtime, restart, ctx } = await rig({ backend });
    const token = await (await runtime.openSession('s', { plugins: ['p'] })).issueOwnerToken();
    await ctx.data.set('b', { text: 'nul \0 stays' });
    await ctx.data.set('a', null);
    await ctx.data.set('gone', 1);
    await ctx.data.delete('gone');

    const later = await restart();
    expect(await later.ctx.data.list()).toEqual([
      { key: 'b', value: { text: 'nul \0 stays' } },
      { key: 'a', value: null },
    ]);
    expect([await later.ctx.data.get('a'), await later.ctx.data.get('gone')]).toEqual([null, undefined]);
    expect(await later.session.records('plugin:p')).toHaveLength(2);
    expect(() => later.session.context('q')).toThrow('not enabled');
    const record = await internalsOf(later.runtime).directory.get('s');
    expect(JSON.stringify(record)).not.toContain(token);
    expect([token, `${token}x`].map((one) => matchesHash(one, record.ownerTokenHash))).toEqual([true, false]);
    expect(await later.runtime.getSession('never')).toBeNull();
  });

  it('is created once by callers that arrive together', async () => {
    const { runtime, restart } = await rig({ backend });
    const runtimes = [runtime, runtime, (await restart()).runtime];
    const sessions = await Promise.all(runtimes.map((one) => one.openSession('new')));
    await Promise.all(sessions.map((one, key) => one.commit([{ collection: 'c', key: `${key}`, value: 1 }])));
    expect(await sessions[0]?.records('c')).toHaveLength(3);
  });

  it('rewrites every ref in a commit from the store, however deep', async () => {
    const { ctx, session } = await rig({ backend });
    const { id, size } = await ctx.media.put(png, 'image/png');
    const given = { id, mime: 'IMAGE/PNG', size: 1, url: '/signed', meta: { of: { id, mime: 'image/png' } } };
    await session.commit([{ collection: 'messages', key: '1', value: { blocks: [[{ picture: given }]] } }]);
    const ref = { id, mime: 'image/png', size };
    expect(await session.records('messages')).toEqual([
      { key: '1', value: { blocks: [[{ picture: { ...ref, meta: { of: ref } } }]] } },
    ]);
    expect(given.url).toBe('/signed');
  });

  it('rejects a commit whole for a missing, foreign or mistyped ref, or for what is not JSON', async () => {
    const { ctx, contextIn, session } = await rig({ backend });
    const own = await ctx.media.put(png, 'image/png');
    const foreign = await (await contextIn('t')).media.put(samplePng(2), 'image/png');
    const deep = JSON.parse(`${'['.repeat(200)}${']'.repeat(200)}`);
    for (const [value, code] of [
      [{ ...own, id: 'e'.repeat(64) }, 'NOT_FOUND'],
      [foreign, 'NOT_FOUND'],
      [{ ...own, mime: 'text/html' }, 'INVALID_REQUEST'],
      [png, 'INVALID_REQUEST'],
      [deep, 'INVALID_REQUEST'],
    ]) {
      const changes = [own, { nested: [value] }].map((value, key) => ({
        collection: 'c',
        key: `${key}`,
        value,
      }));
      expect((await failure(session.commit(changes))).code).toBe(code);
      expect((await failure(ctx.data.set('k', value))).code).toBe(code);
    }
    expect([await session.records('c'), await ctx.data.list()]).toEqual([[], []]);
  });

  it("forks with the parent's files, notes, records and hits, though a file is gone", async () => {
    const { ctx, session, store, provider } = await rig({ backend });
    const made = await ctx.images.generate({ prompt: 'boats', n: 2, metadata: { kind: 'scene' } });
    const lost = await ctx.media.put(png, 'image/png');
    await ctx.data.set('all', [...made.refs, lost]);
    await store.delete(lost.id);

    const fork = await session.fork('child');
    await session.delete();
    expect((await sweep(store)).deleted).toBe(0);
    const inFork = fork.context('p');
    expect(await inFork.data.get('all')).toEqual([...made.refs, lost]);
    expect(await inFork.media.list({ kind: 'scene' })).toEqual(made.refs);
    const hit = await inFork.images.generate({ prompt: 'boats', n: 2 });
    expect([hit.cached, idsOf(hit), provider.charges]).toEqual([true, idsOf(made), 1]);
    expect((await failure(fork.fork('child'))).code).toBe('CONFLICT');
  });

  it('gives an id to only one of two forks that ask together', async () => {
    const { runtime, session } = await rig({ backend });
    const parents = [session, await runtime.openSession('t')];
    const forks = await Promise.allSettled(parents.map((parent) => parent.fork('child')));
    expect(forks.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { code: 'CONFLICT' } },
    ]);
  });

  it('leaves nothing to a session that is rebuilt under its id', async () => {
    const { ctx, session, runtime, store } = await rig({ backend });
    const { refs } = await ctx.images.generate({ prompt: 'boats' });
    await ctx.data.set('k', refs);
    await session.delete();
    const rebuilt = (await runtime.openSession('s')).context('p');
    await rebuilt.data.set('new', 1);
    await session.delete();

    expect([await rebuilt.data.list(), await rebuilt.media.list()]).toEqual([[{ key: 'new', value: 1 }], []]);
    expect(await store.listRefs()).toEqual([]);
    for (const stale of [() => ctx.data.list(), () => ctx.data.set('k', 1), () => session.fork()]) {
      expect((await failure(stale())).code).toBe('CONFLICT');
    }
    expect((await rebuilt.images.generate({ prompt: 'boats' })).cached).toBe(false);
  });
});

it.each(['', 'a:b', 'x'.repeat(257), 'nul\0', 7])('refuses the session id %j', async (id) => {
  const { runtime, session } = await rig();
  expect((await failure(runtime.openSession(id))).code).toBe('INVALID_REQUEST');
  expect((await failure(session.fork(id))).code).toBe('INVALID_REQUEST');
});

describe("with a host's own directory", () => {
  it('keeps sessions there, and forks on a third-party store', async () => {
    const sessions = ownDirectory();
    const { ctx, session, store } = await rig({ backend: sqlite, wrap: thirdParty, sessions });
    const ref = await ctx.media.put(png, 'image/png');
    await session.fork('child');
    expect((await sessions.list()).map(({ id }) => id)).toEqual(['s', 'child']);
    expect(await heldBy(store, 'child')).toEqual([ref.id]);
  });

  it('can still read its media when its data could not be deleted', async () => {
    const sessions = { ...ownDirectory(), remove: () => Promise.reject(new Error('down')) };
    const { ctx, session } = await rig({ sessions });
    const ref = await ctx.media.put(png, 'image/png');
    expect((await failure(session.delete())).code).toBe('STORE_ERROR');
    expect(await ctx.media.get(ref)).toHaveLength(ref.size);
  });

  it('is deleted, with a warning, when only the release fails', async () => {
    const logger = { debug() {}, info() {}, warn: vi.fn(), error() {} };
    const wrap = (store) => ({ ...store, releaseSession: vi.fn(store.releaseSession) });
    const { ctx, session, runtime, contextIn, store } = await rig({ wrap, logger });
    await ctx.media.put(png, 'image/png', { secret: 'of the last owner' });
    store.releaseSession.mockRejectedValueOnce(new Error('down'));
    await session.delete();
    expect(await runtime.getSession('s')).toBeNull();
    expect(await (await contextIn('s')).media.list()).toEqual([]);
    expect(logger.warn).toHaveBeenCalledWith({ sessionId: 's', reason: 'down' }, expect.any(String));
  });

  it('shows nobody a fork before its records are there', async () => {
    const real = ownDirectory();
    const seen = [];
    async function write(id, changes) {
      seen.push(await runtime.getSession(id));
      return real.write(id, changes);
    }
    const { session, runtime } = await rig({ sessions: { ...real, write } });
    await session.fork('child');
    expect(seen).toEqual([null]);
  });

  it('leaves no half fork, and finishes a deletion that a crash cut short', async () => {
    const real = ownDirectory();
    const write = (id, changes) =>
      id === 'child' ? Promise.reject(new Error('down')) : real.write(id, changes);
    const { ctx, session, runtime, store } = await rig({ sessions: { ...real, write } });
    await ctx.data.set('k', await ctx.media.put(png, 'image/png'));
    await failure(session.fork('child'));
    expect([await real.get('child'), await heldBy(store, 'child')]).toEqual([null, []]);

    await real.save({ ...(await real.get('s')), state: 'deleting' });
    expect(await runtime.getSession('s')).toBeNull();
    expect(await (await runtime.openSession('s')).records('plugin:p')).toEqual([]);
    expect(await store.listRefs()).toEqual([]);
  });
});

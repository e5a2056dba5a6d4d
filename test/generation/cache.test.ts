import { samplePng, sampleWav } from 'mediawire/testing';
import { describe, expect, it } from 'vitest';
import { backends, sqlite } from '../support/backends.js';
import { heldBy, idsOf, mockSlots, ownSlots, pinsIn, rig, sweep, thirdParty } from '../support/rig.js';

const prompt = 'a harbour at dusk';

describe.each(backends)('hits on $name', (backend) => {
  it('pays once, and the hit after a restart carries its own metadata', async () => {
    const { ctx, provider, restart, store } = await rig({ backend });
    const first = await ctx.images.generate({ prompt, n: 3, negativePrompt: 'fog', metadata: { kind: 'a' } });
    const again = await (await restart()).ctx.images.generate({
      prompt,
      n: 3,
      negativePrompt: 'fog',
      metadata: { kind: 'b', pluginId: 'q', promptHash: 'forged' },
    });

    expect(first).toMatchObject({ cached: false, usage: { images: 3 } });
    expect(first.warnings).toHaveLength(1);
    expect(again).toEqual({
      refs: first.refs.map((ref) => ({ ...ref, meta: { ...ref.meta, kind: 'b' } })),
      warnings: first.warnings,
      source: 'store',
      slot: 'image',
      promptHash: first.promptHash,
      cached: true,
    });
    expect(first.refs[0]?.meta).toMatchObject({ pluginId: 'p', width: expect.any(Number) });
    expect(provider.charges).toBe(1);
    expect(await store.listByMetadata('s', { promptHash: first.promptHash, pluginId: 'p' })).toHaveLength(3);
    expect(await pinsIn(store)).toEqual([]);
  });

  it('keeps what a plugin generated before it threw', async () => {
    const results: boolean[] = [];
    const plugin = {
      id: 'p',
      setup: (host) =>
        host.registerAction('go', {
          async run(ctx) {
            results.push((await ctx.speech.generate({ text: 'Hello.' })).cached);
            throw new Error('too late');
          },
        }),
    };
    const { session, provider, restart } = await rig({ backend, plugins: [plugin] });
    await expect(session.run('p/go')).rejects.toMatchObject({ code: 'PLUGIN_ERROR' });
    await expect((await restart()).session.run('p/go')).rejects.toThrow('too late');
    expect(results).toEqual([false, true]);
    expect(provider.charges).toBe(1);
  });

  it("hits on bytes that another session stored first, and never shows that session's metadata", async () => {
    const { ctx, contextIn, provider, session } = await rig({ backend, mock: { deterministic: true } });
    const theirs = await ctx.images.generate({ prompt, metadata: { secret: 'theirs' } });
    const other = await contextIn('t');
    const mine = await other.images.generate({ prompt, metadata: { kind: 'mine' } });
    await session.delete();
    const hit = await other.images.generate({ prompt });

    expect(idsOf(mine)).toEqual(idsOf(theirs));
    expect([mine.cached, hit.cached, provider.charges]).toEqual([false, true, 2]);
    expect(JSON.stringify([mine, hit, await other.media.list()])).not.toContain('theirs');
    expect(await other.media.list({ kind: 'mine' })).toEqual(mine.refs);
  });

  it('hits on twins in one batch', async () => {
    let calls = 0;
    const twin = { kind: 'bytes', bytes: samplePng(1), mime: 'image/png' } as const;
    const generate = async () => ({ images: [twin, twin], warnings: [`call ${++calls}`] });
    const { ctx } = await rig({
      backend,
      config: { toml: ownSlots() },
      wires: { image: [{ id: 'own', generate }] },
    });
    const first = await ctx.images.generate({ prompt, n: 2 });
    expect(await ctx.images.generate({ prompt, n: 2 })).toMatchObject({ cached: true, refs: first.refs });
    expect([first.refs.length, calls]).toEqual([2, 1]);
  });

  it.each([
    ['', 2],
    ['reuse = "shared"', 1],
  ])('speaks one line in two sessions with "%s" for %i submits', async (slot, submits) => {
    const { ctx, contextIn, provider } = await rig({ backend, slot });
    await ctx.speech.generate({ text: 'Hello.', metadata: { secret: 'theirs' } });
    const other = await contextIn('t');
    const { refs } = await other.speech.generate({ text: 'Hello.' });
    expect(provider.charges).toBe(submits);
    expect(JSON.stringify(refs)).not.toContain('theirs');
    expect((await other.media.get(refs[0])).length).toBe(refs[0]?.size);
  });

  it('buys each take once, and keeps both', async () => {
    const { ctx, provider } = await rig({ backend });
    const ids = [];
    for (const take of [1, 2, 2, undefined]) ids.push(...idsOf(await ctx.images.generate({ prompt, take })));
    expect(ids).toEqual([ids[0], ids[1], ids[1], ids[0]]);
    expect([provider.charges, (await ctx.media.list()).length]).toEqual([2, 2]);
  });

  it('generates the whole batch anew when one of its files was deleted', async () => {
    const { ctx, provider, store } = await rig({ backend });
    const first = await ctx.images.generate({ prompt, n: 2 });
    await store.delete(first.refs[0].id);
    const second = await ctx.images.generate({ prompt, n: 2 });
    expect([second.cached, provider.charges]).toEqual([false, 2]);
    expect(idsOf(second)).not.toContain(first.refs[1]?.id);
    expect(idsOf(await ctx.images.generate({ prompt, n: 2 }))).toEqual(idsOf(second));
  });

  it('returns a short batch with a warning, and never adds two of them up to a hit', async () => {
    const { ctx, provider } = await rig({ backend });
    provider.misbehave('submit', 'fewer', 2);
    const short = await ctx.images.generate({ prompt, n: 2 });
    await ctx.images.generate({ prompt, n: 2 });
    const whole = await ctx.images.generate({ prompt, n: 2 });
    expect(short).toMatchObject({ refs: [{}], warnings: [expect.stringContaining('returned 1')] });
    expect([whole.cached, whole.refs.length, provider.charges]).toEqual([false, 2, 3]);
  });

  it('leaves no cache entry on bytes that cleanup deleted with their session', async () => {
    const { ctx, contextIn, session, store, provider } = await rig({ backend, slot: 'reuse = "shared"' });
    const made = await Promise.all(['one', 'two', 'three'].map((prompt) => ctx.images.generate({ prompt })));
    const other = await contextIn('t');
    await other.images.generate({ prompt: 'one' });
    await session.delete();

    expect((await sweep(store)).deleted).toBe(2);
    expect(await heldBy(store, 't')).toEqual(idsOf(made[0]));
    const again = await other.images.generate({ prompt: 'two' });
    expect([again.cached, provider.charges]).toEqual([false, 4]);
    expect((await other.media.get(again.refs[0])).length).toBe(again.refs[0]?.size);
  });

  it("transcribes once, by the audio's hash", async () => {
    const { ctx, provider } = await rig({ backend });
    const data = sampleWav(1, { seconds: 2 });
    const first = await ctx.speech.transcribe({ audio: { data, mimeType: 'audio/wav', fileName: 'a.mp3' } });
    const byRef = await ctx.speech.transcribe({ audio: await ctx.media.put(data, 'audio/wav') });
    expect(first.text).not.toBe('');
    expect(byRef).toEqual({ ...first, cached: true, source: 'store', usage: undefined });
    expect([provider.chargesFor('a.wav'), provider.charges]).toEqual([1, 1]);
  });
});

describe('what decides a hit', () => {
  it('misses on a rebound slot, and hits when it is bound back', async () => {
    const { ctx, provider, restart } = await rig();
    const first = await ctx.images.generate({ prompt });
    const toml = mockSlots(provider.url).replace('gpt-image-1', 'another-model');
    expect((await (await restart({ config: { toml } })).ctx.images.generate({ prompt })).cached).toBe(false);
    const back = await restart({ env: { MOCK_API_KEY: 'a-rotated-key' } });
    expect(await back.ctx.images.generate({ prompt })).toMatchObject({ cached: true, refs: first.refs });
  });

  it('keeps plugins apart, and lets none plant a hit', async () => {
    const { ctx, session, provider } = await rig();
    const { promptHash } = await session.context('q').images.generate({ prompt });
    await ctx.media.put(samplePng('planted'), 'image/png', { promptHash, pluginId: 'p' });
    expect(await ctx.images.generate({ prompt })).toMatchObject({ cached: false, promptHash });
    expect(provider.charges).toBe(2);
  });

  it('finds files that the host stored with the two keys itself', async () => {
    const { contextIn, ctx, store } = await rig();
    const { promptHash } = await (await contextIn('t')).images.generate({ prompt });
    const { id } = await store.put(samplePng('old'), 'image/png', { promptHash, pluginId: 'p', old: true });
    await store.recordOwnership(id, 's', 'p');
    expect(await ctx.images.generate({ prompt })).toMatchObject({ cached: true, refs: [{ id }] });
  });

  it('hits on a third-party store after a restart, in the same order, split requests too', async () => {
    const { ctx, provider, restart } = await rig({ backend: sqlite, wrap: thirdParty, slot: 'maxBatch = 3' });
    const requests = [3, 5].map((n) => ({ prompt, n, metadata: { n } }));
    const before = await Promise.all(requests.map((request) => ctx.images.generate(request)));
    const after = (await restart()).ctx;
    expect(new Set(idsOf({ refs: await after.media.list({ n: 3 }) }))).toEqual(new Set(idsOf(before[0])));
    for (const [index, request] of requests.entries()) {
      expect(await after.images.generate(request)).toMatchObject({ cached: true, refs: before[index]?.refs });
    }
    expect(provider.charges).toBe(3);
  });

  it('writes nothing on a hit', async () => {
    let writes = 0;
    const count =
      (method) =>
      (...given) => {
        writes++;
        return method(...given);
      };
    const { ctx } = await rig({
      wrap: (store) => ({
        ...store,
        claimAssets: count(store.claimAssets),
        releaseSession: count(store.releaseSession),
      }),
    });
    await ctx.images.generate({ prompt, n: 4 });
    expect(writes).toBe(2);
    await ctx.images.generate({ prompt, n: 4 });
    expect(writes).toBe(2);
  });
});

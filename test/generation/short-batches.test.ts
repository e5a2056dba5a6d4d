import { describe, expect, it, vi } from 'vitest';
import { featuresOf } from '../../runtime/runtime-features.js';
import { rigWith, slot } from '../spending/rig.js';
import { backends } from '../support/backends.js';
import { rig } from '../support/rig.js';

const request = { prompt: 'a harbour', n: 2 };

/** Leaves one picture of two paid for, and not collected. */
async function abandon({ ctx, runtime, provider }, more = {}) {
  provider.misbehave('submit', 'fewer');
  const hold = provider.hold('submit');
  const gaveUp = new AbortController();
  const first = ctx.images.generate({ ...request, ...more, signal: gaveUp.signal });
  await vi.waitUntil(() => provider.charges === 1, 20_000);
  gaveUp.abort();
  await expect(first).rejects.toThrow();
  hold.release();
  await vi.waitUntil(async () => (await runtime.usage()).total.done === 1, 20_000);
}

describe.each(backends)('a short batch that nobody collected, on $name', (backend) => {
  it.each([false, true])('goes to the next call alone, unless its file is gone: %s', async (isGone) => {
    const made = await rig({ backend });
    const { ctx, store, provider, contextIn } = made;
    await abandon(made);
    if (isGone) await store.delete((await store.listAssets())[0].id);
    expect(await (await contextIn('t')).images.estimate(request)).toMatchObject({ cached: false });

    const next = await ctx.images.generate(request);
    expect([next.refs.length, provider.charges]).toEqual(isGone ? [2, 2] : [1, 1]);
    expect([(await ctx.images.generate(request)).refs.length, provider.charges]).toEqual([2, 2]);
  });

  it('is free, even to a budget that has no room for the request', async () => {
    const made = await rig({ backend, slot: 'pricing = { perImage = 1 }', budgets: () => [{ limit: 2 }] });
    await abandon(made);
    expect(await made.ctx.images.estimate(request)).toMatchObject({ cached: true, cost: 0 });
    expect([(await made.ctx.images.generate(request)).refs.length, made.provider.charges]).toEqual([1, 1]);
  });
});

it.each(['', 'maxBatch = 1'])(
  "a fallback's short batch is found through the first slot: %s",
  async (limit) => {
    const made = await rigWith(
      (url, backupUrl) =>
        slot('image', url, `fallback = "spare"\n${limit}`, 'another') +
        slot('spare', backupUrl, 'tag = "image"'),
    );
    await abandon({ ...made, provider: made.backup }, { presetId: 'spare' });
    const { refs, warnings } = await made.ctx.images.generate(request);
    expect(warnings).toContain('Slot "spare" made this, as a fallback for slot "image".');
    expect([refs.length, made.provider.charges, made.backup.charges]).toEqual([1, 0, 1]);
  },
);

it("a run that asks again gets a new batch, though all its calls count from one moment, as a studio job's do", async () => {
  const { runtime, provider } = await rig();
  const { sessions } = featuresOf(runtime);
  const run = sessions.run((await sessions.list())[0], { askedAt: Date.now() - 60_000 });
  provider.misbehave('submit', 'fewer');
  await run.generate('image', request);
  expect([(await run.generate('image', request)).refs.length, provider.charges]).toEqual([2, 2]);
});

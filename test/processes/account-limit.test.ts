import { describe, expect, it } from 'vitest';
import { durableBackends, sqlite, type TestBackend } from '../support/backends.js';
import { startLimitedProvider } from '../support/limited-provider.js';
import { createRig } from './rig.js';

/** Three processes ask for six pictures each, all at once. */
async function crowd(backend: TestBackend, url: string, slots = '') {
  const rig = await createRig(backend);
  const workers = await Promise.all([1, 2, 3].map(() => rig.start({ url, slots })));
  const calls = workers.flatMap((worker, at) =>
    [1, 2, 3, 4, 5, 6].map((n) => worker.ask('generate', 's', { presetId: 'inline', prompt: `${at} ${n}` })),
  );
  await Promise.all(calls);
  return (await rig.runtime.usage()).total;
}

describe('three processes on one account', () => {
  it.each([
    ['a few requests at once', { atOnce: 4, workMs: 300 }],
    ['a few in each period, and names no wait', { perWindow: 8, windowMs: 1500 }],
  ])('lose no call to a provider that allows %s', async (_name, limits) => {
    const provider = await startLimitedProvider(limits);
    expect(await crowd(sqlite, provider.url)).toMatchObject({ attempts: 18, done: 18 });
    expect([provider.accepted, provider.refused > 0]).toEqual([18, true]);
  });

  it.each(durableBackends)('get no 429 under accountLimit on $name', async (backend) => {
    const provider = await startLimitedProvider({ atOnce: 4, workMs: 300 });
    await crowd(backend, provider.url, 'accountLimit = { concurrency = 4 }');
    expect([provider.accepted, provider.refused]).toEqual([18, 0]);
  });
});

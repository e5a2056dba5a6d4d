import { linkSync, readdirSync, renameSync, statfsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { acquireSqliteConnection } from 'mediawire';
import { samplePng } from 'mediawire/testing';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { sqlite } from '../support/backends.js';
import { ownSlots, rig } from '../support/rig.js';

// A test can neither mount a small disk nor be Windows, so these calls stand in for them.
vi.mock('node:fs', async (original) => {
  const real = await original<typeof import('node:fs')>();
  const { renameSync, statfsSync, linkSync } = real;
  return { ...real, renameSync: vi.fn(renameSync), statfsSync: vi.fn(statfsSync), linkSync: vi.fn(linkSync) };
});
// Nor has this file system hard links, so every file gets its name by a rename.
beforeEach(() => void vi.mocked(linkSync).mockImplementation(refuse));
afterEach(() => vi.resetAllMocks());

const MIB = 1024 ** 2;

function refuse(): never {
  throw Object.assign(new Error('EPERM: operation not permitted, rename'), { code: 'EPERM' });
}

it.each([
  { size: MIB / 2, atOnce: 1, disk: 20 * MIB },
  { size: 3 * MIB, atOnce: 8, disk: 70 * MIB },
])(
  'refuses before paying when the disk fills while puts succeed, $atOnce at once',
  async ({ size, atOnce, disk }) => {
    let free = disk;
    vi.mocked(statfsSync).mockImplementation(() => ({ blocks: disk, bfree: free, bavail: free, bsize: 1 }));
    const rename = vi.mocked(renameSync).getMockImplementation();
    vi.mocked(renameSync).mockImplementation((from, to) => {
      if (free < size) throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
      free -= size;
      rename(from, to);
    });
    const generate = vi.fn(async (_, { prompt }) => ({
      images: [{ kind: 'bytes', bytes: samplePng(prompt, { bytes: size }), mime: 'image/png' }],
    }));
    const { ctx } = await rig({
      backend: sqlite,
      config: { toml: ownSlots(`concurrency = ${atOnce}`) },
      wires: { image: [{ id: 'own', generate }] },
    });

    const calls = Array.from({ length: 60 }, (_, n) => ctx.images.generate({ prompt: `picture ${n}` }));
    const refusals = (await Promise.allSettled(calls)).flatMap(({ reason }) => reason ?? []);
    expect(refusals.length).toBeGreaterThan(0);
    for (const error of refusals)
      expect(error).toMatchObject({ billed: 'no', message: expect.stringContaining('bytes free') });
    expect(generate).toHaveBeenCalledTimes(60 - refusals.length);

    free = disk * 2;
    await ctx.images.generate({ prompt: 'after making room' });
  },
);

it('keeps a file whose rename is refused for a moment', async () => {
  const { ctx } = await rig({ backend: sqlite });
  vi.mocked(renameSync).mockImplementationOnce(refuse).mockImplementationOnce(refuse);
  const ref = await ctx.media.put(samplePng(1), 'image/png');
  expect(await ctx.media.get(ref)).toHaveLength(ref.size);
});

it('stores a file again while another program keeps it open', async () => {
  const { open, location } = await sqlite.create();
  const store = await open();
  const { id } = await store.put(samplePng(1), 'image/png');
  vi.mocked(renameSync).mockImplementation(refuse);
  await store.put(samplePng(1), 'image/png', undefined, { sessionId: 's' });
  expect(await store.isReferencedBy(id, 's')).toBe(true);
  expect(readdirSync(join(dirname(location), 'media'))).toEqual([id.slice(0, 2), 'used-by-media.db']);
});

it('keeps a file that a repair took for an orphan before it had its row', async () => {
  const store = await (await sqlite.create()).open();
  const real = await vi.importActual<typeof import('node:fs')>('node:fs');
  vi.mocked(linkSync).mockImplementation((from, to) => {
    real.linkSync(from, to);
    real.rmSync(to);
  });
  expect(await store.get(await store.put(samplePng(1), 'image/png'))).toEqual(new Uint8Array(samplePng(1)));
});

it('asks SQLite for the full flush that macOS needs', async () => {
  const { db, release } = acquireSqliteConnection((await sqlite.create()).location);
  expect(db.pragma('fullfsync', { simple: true })).toBe(1);
  release();
});

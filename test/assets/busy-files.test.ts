import { existsSync, renameSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { assetProject, picture, run } from './asset-project.js';

// A test cannot be Windows, so this call stands in for it.
vi.mock('node:fs', async (original) => {
  const real = await original<typeof import('node:fs')>();
  return { ...real, renameSync: vi.fn(real.renameSync) };
});

test('a build outlasts a program that holds a file of the pack open', async () => {
  const { mock } = await assetProject({ 'assets.toml': picture('a') });
  const rename = vi.mocked(renameSync).getMockImplementation();
  const refused: string[] = [];
  vi.mocked(renameSync).mockImplementation((from, to) => {
    if (!`${to}`.endsWith('a.png')) return rename(from, to);
    refused.push(`${to}`);
    throw Object.assign(new Error('resource busy or locked'), { code: 'EBUSY' });
  });

  expect((await run('build')).having('made')).toEqual(['a']);
  expect([refused.length, existsSync('assets/a.png'), mock.charges]).toEqual([1, true, 1]);
});

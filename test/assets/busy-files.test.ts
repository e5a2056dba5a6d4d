import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { assetProject, picture, run } from './asset-project.js';

// A test cannot be Windows, so this call stands in for it.
vi.mock('node:fs', async (original) => {
  const real = await original<typeof import('node:fs')>();
  return { ...real, renameSync: vi.fn(real.renameSync) };
});

afterEach(() => vi.resetAllMocks());

/** Refuses the first move onto the asset's file. */
function holdOnce(meanwhile = (_path) => {}) {
  const rename = vi.mocked(renameSync).getMockImplementation();
  const refused = vi.fn(meanwhile);
  vi.mocked(renameSync).mockImplementation((from, to) => {
    if (!`${to}`.endsWith('a.png') || refused.mock.calls.length > 0) return rename(from, to);
    refused(to);
    throw Object.assign(new Error('resource busy or locked'), { code: 'EBUSY' });
  });
  return refused;
}

test('a build outlasts a program that holds a file of the pack open', async () => {
  const { mock } = await assetProject({ 'assets.toml': picture('a') });
  const refused = holdOnce();
  expect((await run('build')).having('made')).toEqual(['a']);
  expect([refused.mock.calls.length, existsSync('assets/a.png'), mock.charges]).toEqual([1, true, 1]);
});

test('a build does not replace what that program saves', async () => {
  await assetProject({ 'assets.toml': picture('a') });
  holdOnce((path) => writeFileSync(path, 'retouched'));
  expect((await run('build')).having('failed')).toEqual(['a']);
  expect(readFileSync('assets/a.png', 'utf8')).toBe('retouched');
});

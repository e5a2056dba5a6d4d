import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTestHost, samplePng } from 'mediawire/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { mediawire, writeFiles } from '../cli/project.js';
import { dropDatabase, edit, hashOf, picture, run } from './asset-project.js';
import { commit, git, gitProject, gitSucceeds } from './git-project.js';

const HERO = 'assets/hero.png';

async function shared(toml = picture('hero'), options = {}) {
  const project = await gitProject({ 'assets.toml': toml }, options);
  expect((await run('build')).status).toBe(0);
  project.push();
  return project;
}

/** Two clones have each made a take 2, and the second has pushed it. Leaves us in the first. */
async function twoRerolls(options = {}) {
  const project = await shared(undefined, options);
  await run('reroll', 'hero');
  const ours = hashOf(HERO);
  project.clone();
  await run('reroll', 'hero');
  const theirs = hashOf(HERO);
  project.push();
  project.first();
  expect(ours).not.toBe(theirs);
  return { ...project, ours, theirs };
}

describe("a teammate's take 2", () => {
  test('comes back after its file is deleted, and never my own rejected take 2', async () => {
    const { mock, theirs } = await twoRerolls();
    git('checkout', '.');
    git('pull');
    rmSync(HERO);
    expect([(await run('build')).status, hashOf(HERO), mock.charges]).toEqual([0, theirs, 3]);
    expect(git('status', '--short')).toBe('');
  });

  test('is missed, with the price of another, where there is no Git to find it in', async () => {
    const { mock } = await twoRerolls();
    git('checkout', '.');
    git('pull');
    for (const path of [HERO, '.git']) rmSync(path, { recursive: true });
    const { status, err } = await run('build');
    expect(err).toMatch(/chosen take is missing.*new take for 0\.10, run: mediawire build "hero" --force/);
    expect([status, existsSync(HERO), mock.charges]).toEqual([1, false, 3]);
    expect([(await run('build', 'hero', '--force')).report.cost, mock.charges]).toEqual([0.1, 4]);
  });

  test.each([
    ['merge', {}],
    ['diff3', {}],
    ['merge', { lfs: true }],
  ])('conflicts with mine, and either can be picked for free (%s, %o)', async (style, options) => {
    const { mock, ours, theirs } = await twoRerolls(options);
    commit();
    expect(gitSucceeds('-c', `merge.conflictStyle=${style}`, 'pull')).toBe(false);
    dropDatabase();
    for (const flags of [[], ['--frozen']]) {
      const { err, status } = await run('build', ...flags);
      expect([status, err]).toEqual([1, expect.stringMatching(/hero: .*pick "hero" 2; .*pick "hero" 3/)]);
    }
    expect([(await run('pick', 'hero', '3')).status, hashOf(HERO)]).toEqual([0, theirs]);
    expect((await run('build', '--frozen')).status).toBe(0);
    commit();
    expect([(await run('pick', 'hero', '2')).status, hashOf(HERO), mock.charges]).toEqual([0, ours, 3]);
  });

  test('is put in place where only its record was kept from the merge', async () => {
    const { mock, theirs } = await twoRerolls();
    commit();
    gitSucceeds('pull');
    git('checkout', '--theirs', 'assets/hero.asset.json');
    expect([(await run('build')).status, hashOf(HERO), mock.charges]).toEqual([0, theirs, 3]);
  });
});

test('two branches that each add an asset merge with no conflict in the pack', async () => {
  const { mock } = await shared();
  git('checkout', '-b', 'side');
  edit('assets.toml', /^/, picture('a'));
  await run('build');
  commit();
  git('checkout', 'main');
  edit('assets.toml', /$/, picture('b'));
  await run('build');
  commit();
  expect(gitSucceeds('merge', 'side')).toBe(true);
  expect([(await run('build', '--frozen')).status, mock.charges]).toEqual([0, 3]);
});

/** Both branches make their edit and build. Leaves us in the merge. */
async function conflictOf(change: (branch: string) => unknown, style = 'merge') {
  for (const branch of ['side', 'main']) {
    git('checkout', '-B', branch, 'origin/main');
    await change(branch);
    expect((await run('build')).status).toBe(0);
    commit();
  }
  expect(gitSucceeds('-c', `merge.conflictStyle=${style}`, 'merge', 'side')).toBe(false);
}

test.each([
  ['items.csv', 'sword', 'merge', 2],
  ['items.csv', 'sword', 'diff3', 2],
  ['assets.toml', 'A hero', 'merge', 4],
  ['assets.toml', 'kind = "image"', 'merge', 2],
  ['llm.toml', 'A note', 'merge', 2],
])(
  'a merge conflict in %s at "%s" (%s) is named, and its marks are not bought',
  async (path, at, style, line) => {
    const rows = '[[rows]]\nfrom = "items.csv"\nname = "icons/{id}"\nkind = "image"\nprompt = "A {id}"\n';
    const toml = `[assets.hero]\nkind = "image"\nprompt = """\nA hero\n"""\n${rows}`;
    const { mock, push } = await gitProject({ 'assets.toml': toml, 'items.csv': 'id,price\nsword\n' });
    edit('llm.toml', /^/, 'note = """\nA note\n"""\n');
    push();
    await conflictOf((branch) => edit(path, at, `${at} #${branch}`), style);
    const before = mock.charges;
    for (const flags of [['--plan'], [], ['--frozen']]) {
      const { status, err } = await mediawire(['build', ...flags]);
      expect(err).toContain(`${path} holds an unresolved merge conflict at line ${line}`);
      expect([status === 0, mock.charges]).toEqual([false, before]);
    }
  },
);

test('a pick warns of the conflicts that are left, and the plan says which side of them fits', async () => {
  const { mock } = await shared(picture('hero') + picture('sad', 'sad', 'references = ["hero"]'));
  await conflictOf(async () => {
    dropDatabase();
    await run('reroll', 'hero');
  });
  const before = mock.charges;
  const [, theirs] = /theirs: mediawire pick "hero" (\w+)/.exec((await run('build', '--plan')).err) ?? [];
  expect((await run('pick', 'hero', theirs)).err).toMatch(/Another asset is in a merge conflict/);

  const { err } = await run('build', '--plan');
  const [, fitting] = /Only theirs fits.*theirs: mediawire pick "sad" (\w+)/.exec(err) ?? [];
  expect(await run('pick', 'sad', fitting)).toMatchObject({ status: 0, err: '' });
  expect([(await run('build', '--frozen')).status, mock.charges]).toEqual([0, before]);
});

test('what a stash or another branch holds is not bought again by a clone with no store', async () => {
  const { mock } = await shared();
  edit('assets.toml', /$/, picture('stashed'));
  await run('build');
  const stashed = hashOf('assets/stashed.png');
  git('stash', '--include-untracked');
  dropDatabase();
  edit('assets.toml', /$/, picture('stashed'));
  expect([(await run('build')).status, hashOf('assets/stashed.png'), mock.charges]).toEqual([0, stashed, 2]);
});

describe('on a fresh clone', () => {
  async function icons() {
    const project = await shared(picture('icons/sword', 'A sword') + picture('icons/axe', 'An axe'));
    await run('reroll', 'icons/axe');
    project.push();
    project.clone();
    edit('assets.toml', /icons\//g, 'items/');
    return { ...project, axe: hashOf('assets/icons/axe.png') };
  }

  test('a folder that is moved with its records is up to date at once', async () => {
    const { mock, axe } = await icons();
    git('mv', 'assets/icons', 'assets/items');
    expect(await run('build', '--frozen')).toMatchObject({ status: 0, err: '' });
    expect([hashOf('assets/items/axe.png'), mock.charges]).toEqual([axe, 3]);
  });

  test('files that are moved without their records are recognised, with no Git', async () => {
    const { mock, axe } = await icons();
    rmSync('.git', { recursive: true });
    cpSync('assets/icons', 'assets/items', { recursive: true, filter: (path) => !path.endsWith('.json') });
    for (const name of ['sword', 'axe']) rmSync(`assets/icons/${name}.png`);
    expect((await run('build', '--offline')).assets['items/axe']).toMatchObject({ status: 'made', take: 2 });
    expect([hashOf('assets/items/axe.png'), mock.charges]).toEqual([axe, 3]);
    expect([(await run('build', '--frozen')).status, existsSync('assets/icons')]).toEqual([0, false]);
  });

  test('a deleted pack comes back from Git with its chosen takes', async () => {
    const { mock, axe } = await icons();
    rmSync('assets', { recursive: true });
    expect([(await run('build')).status, hashOf('assets/items/axe.png'), mock.charges]).toEqual([0, axe, 3]);
  });

  test.each([{}, { lfs: true }])('pick restores a take from an earlier commit (%o)', async (options) => {
    const { mock, push, clone } = await shared(undefined, options);
    const first = hashOf(HERO);
    await run('reroll', 'hero');
    push();
    clone();
    expect([(await run('pick', 'hero', '1')).status, hashOf(HERO), mock.charges]).toEqual([0, first, 2]);
  });

  test('pick says where a take is that LFS cannot fetch', async () => {
    const { push, clone, remote } = await shared(undefined, { lfs: true });
    const at = git('rev-parse', '--short=10', 'HEAD').trim();
    await run('reroll', 'hero');
    push();
    clone();
    rmSync(join(remote, 'lfs'), { recursive: true });
    expect((await run('pick', 'hero', '1')).err).toContain(`assets/hero.png in commit ${at}`);
  });

  test('an LFS pointer is named as one, and nothing is bought over it', async () => {
    const { mock, clone } = await shared(undefined, { lfs: true });
    vi.stubEnv('GIT_LFS_SKIP_SMUDGE', '1');
    clone();
    for (const command of ['build', 'build --force', 'build --frozen', 'reroll hero --force', 'adopt hero']) {
      const { status, err } = await run(...command.split(' '));
      expect([command, status, err]).toEqual([command, 1, expect.stringContaining('Run "git lfs pull"')]);
    }
    const host = await createTestHost({ plugins: [{ id: 'game', pack: 'assets' }] });
    onTestFinished(() => host.close());
    await expect(host.ctx.assets.get('hero')).rejects.toThrow('git lfs pull');
    git('lfs', 'pull');
    expect([(await run('build', '--frozen')).status, mock.charges]).toEqual([0, 1]);
  });
});

test('files and folders whose names are in NFD are found, and get no lookalike', async () => {
  const { mock } = await gitProject({ 'assets.toml': picture('été/café') });
  await run('build');
  dropDatabase();
  const nfd = (path: string) => path.normalize('NFD');
  for (const name of readdirSync('assets/été')) renameSync(`assets/été/${name}`, `assets/été/${nfd(name)}`);
  renameSync('assets/été', nfd('assets/été'));
  const before = readdirSync('assets', { recursive: true });

  expect([(await run('build')).having('kept'), mock.charges]).toEqual([['été/café'], 1]);
  await run('reroll', 'été/café');
  expect(readdirSync('assets', { recursive: true })).toEqual(before);
  const host = await createTestHost({ plugins: [{ id: 'game', pack: 'assets' }] });
  onTestFinished(() => host.close());
  expect((await host.ctx.assets.get('été/café')).id).toBe(hashOf(nfd('assets/été/café.png')));
});

describe('during a build', () => {
  test("a teammate's choice that arrives is not undone, and what waits for it is not bought", async () => {
    const { mock, first, clone, push } = await shared(
      picture('hero') + picture('sad', 'sad', 'references = "hero"'),
    );
    await run('reroll', 'hero');
    push();
    clone();
    await run('pick', 'hero', '1');
    const theirs = hashOf(HERO);
    push();
    first();
    edit('assets.toml', 'prompt = "hero"', 'prompt = "an older hero"');
    const hold = mock.hold('submit');
    const building = run('build');
    await hold.reached;
    git('pull');
    hold.release();
    expect((await building).assets).toMatchObject({
      hero: { code: 'CONFLICT', cost: 0.1 },
      sad: { status: 'skipped' },
    });
    expect([hashOf(HERO), git('status', '--short', 'assets')]).toEqual([theirs, '']);
    expect([(await run('build', 'hero')).report.cost, mock.charges]).toEqual([0, 4]);
  });

  test('that was suspended until it lost its lock, the later work and its lock are left alone', async () => {
    const { mock } = await gitProject({ 'assets.toml': picture('hero') });
    const hold = mock.hold('submit');
    const suspended = run('build');
    await hold.reached;
    rmSync('assets/.pack-lock');
    writeFiles('.', { 'mine.png': samplePng('mine') });
    await run('adopt', 'hero', 'mine.png');
    writeFileSync('assets/.pack-lock', '1 elsewhere');
    hold.release();
    expect((await suspended).assets.hero.status).toBe('failed');
    expect([hashOf(HERO), readFileSync('assets/.pack-lock', 'utf8')]).toEqual([
      hashOf('mine.png'),
      '1 elsewhere',
    ]);
  });
});

test('the empty lock that a full disk leaves holds nobody up', async () => {
  await gitProject({ 'assets.toml': picture('hero'), 'assets/.pack-lock': '', 'assets/.pack-temp-1': '' });
  expect((await run('build')).status).toBe(0);
  expect(readdirSync('assets')).toEqual(['hero.asset.json', 'hero.png', 'pack.json']);
});

import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTestHost, samplePng } from 'mediawire/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { dropDatabase, hashOf, run } from '../assets/asset-project.js';
import { commit, git, gitProject, gitSucceeds } from '../assets/git-project.js';
import { enterProject, mediawire } from '../cli/project.js';
import { tone, wav } from '../transform/samples.js';
import { assetProject, build, edit, filesIn, picture, readJson, table } from './project.js';

// Outputs, together with what else a team does to a pack.

const CAST = `[vars]\nstyle = "Ink"\n[[rows]]\nfrom = "cast.csv"\neach = { mood = ["calm", "sad"] }
name = "cast/{who}/{mood}"\nkind = "image"\nprompt = "{who}, {mood}. {style}"\n`;
const SHIPPED = table('cast', 'format = "webp"') + table('cast', 'atlas = "sheet"\nwidth = 8');
const PROJECT = {
  'assets.toml': `types = "names.ts"\n${CAST}${SHIPPED}`,
  'cast.csv': 'who\nann\nmara\ntom\n',
};

const frames = () => Object.keys(readJson('public/sheet.json').frames);
const contents = () => filesIn('public').map((path) => [path, hashOf(`public/${path}`)]);

async function expectFrozen() {
  expect(await mediawire(['build', '--frozen'])).toMatchObject({ status: 0, err: '' });
}

test('committed outputs come through a merge for nothing, and no plugin buys meanwhile', async () => {
  const { mock } = await gitProject(PROJECT);
  await build();
  commit();
  git('switch', '--create', 'other');
  edit('cast.csv', 'ann', 'abe\nann');
  await build();
  await run('reroll', 'cast/tom/sad');
  const rerolled = hashOf('public/cast/tom/sad.webp');
  commit();
  git('switch', 'main');
  edit('cast.csv', 'tom', 'tom\nzoe');
  await build();
  commit();
  expect(gitSucceeds('merge', 'other')).toBe(false);
  const host = await createTestHost({ plugins: [{ id: 'game', pack: 'public' }] });
  onTestFinished(() => host.close());
  await expect(host.ctx.images.generate({ prompt: 'ann, sad. Ink' })).rejects.toThrow(/merge conflict/);

  dropDatabase();
  const merged = await build();
  expect([merged.status, merged.outputs.warnings, mock.charges]).toEqual([0, [], 11]);
  expect([frames().length, hashOf('public/cast/tom/sad.webp')]).toEqual([10, rerolled]);
  await expectFrozen();
});

test('outputs follow a rename, an adopted file, a pick and a file that replaces its row', async () => {
  const { mock } = await assetProject({ ...PROJECT, 'drawn.png': samplePng('drawn') });
  await build();
  const before = contents();
  await run('adopt', 'cast/ann/sad', 'drawn.png');
  expect(contents()).not.toEqual(before);
  await expectFrozen();
  await run('pick', 'cast/ann/sad', '1');
  expect(contents()).toEqual(before);

  await run('adopt', 'cast/ann/sad', 'drawn.png');
  const adopted = hashOf('public/cast/ann/sad.webp');
  edit('assets.toml', '{who}/{mood}"', '{mood}/{who}"');
  edit('assets.toml', '[[rows]]', '[assets."cast/calm/tom"]\nfile = "./drawn.png"\n[[rows]]');
  dropDatabase();
  expect((await build('--prune')).outputs.stale).toHaveLength(6);
  expect(['sad/ann', 'calm/tom'].map((name) => hashOf(`public/cast/${name}.webp`))).toEqual([
    adopted,
    adopted,
  ]);
  expect([frames(), mock.charges]).toEqual([expect.arrayContaining(['cast/sad/ann']), 6]);
  const index = readJson('public/outputs.json');
  const listed = index.assets
    .find(({ name }) => name === 'cast/sad/ann')
    .files.map((path) => ({ ...index.files.find((file) => file.path === path), path: `public/${path}` }));
  expect(listed).toMatchObject([
    { path: 'public/cast/sad/ann.webp', size: readFileSync('public/cast/sad/ann.webp').length },
    { path: 'public/sheet.json' },
    { path: 'public/sheet.png' },
  ]);
  await expectFrozen();
});

test('a pack of version 1 gets its outputs in the build that converts it', async () => {
  cpSync(join(import.meta.dirname, '../releases/0.2.0/pack'), enterProject(), { recursive: true });
  edit('assets.toml', /$/, table('**', 'format = "webp"'));
  expect((await build()).having('made')).toEqual(
    ['base.webp', 'edits/cafe.2.webp', 'edits/cafe.webp', 'talk.wav'].map((path) => `public/${path}`),
  );
  await expectFrozen();
});

test("an asset's own file is never taken for an output, which a later recipe would remove", async () => {
  const logo = '[assets.logo]\nfile = "./public/logo.png"\n';
  enterProject({ 'assets.toml': logo + table('**'), 'public/logo.png': samplePng('logo') });
  expect((await build()).err).toMatch(/logo\.png is the file of "logo"/);
  edit('assets.toml', /$/, 'format = "webp"');
  expect((await build()).status).toBe(0);
  expect(filesIn('public')).toEqual(['logo.png', 'logo.webp', 'outputs.json']);
});

test('a reroll whose output needs ffmpeg stops before paying, and one whose output fails says so', async () => {
  const line = '[assets.line]\nkind = "speech"\ntext = "Hello there."\n';
  const { mock } = await assetProject({ 'assets.toml': line + picture('a') });
  await build();
  edit('assets.toml', /$/, table('line', 'format = "ogg"'));
  vi.stubEnv('FFMPEG_PATH', 'missing');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { err } = await mediawire(['reroll', 'line']);
  expect([err, mock.charges]).toEqual([expect.stringContaining('needs ffmpeg'), 2]);

  edit('assets.toml', /$/, table('a', '', '.'));
  writeFileSync('a.png', 'mine');
  expect(await mediawire(['reroll', 'a'])).toMatchObject({
    status: 1,
    err: expect.stringMatching(/in the way/),
  });
});

test.each(['assets', 'public'])(
  'pick settles a conflict in a project whose plugin ships %s',
  async (pack) => {
    const { mock } = await gitProject({
      'assets.toml': picture('hero') + table('hero', 'format = "webp"'),
      'game.mjs': `export default { id: 'game', pack: new URL('./${pack}', import.meta.url) };`,
    });
    edit('llm.toml', /^/, '[mediawire]\nplugins = ["./game.mjs"]\n');
    await build();
    commit();
    for (const branch of ['ours', 'theirs']) {
      git('switch', '--create', branch, 'main');
      await run('reroll', 'hero');
      commit();
    }
    expect(gitSucceeds('merge', 'ours')).toBe(false);
    const [, take] =
      /for theirs: mediawire pick "hero" (\d)/.exec((await build()).err) ?? expect.unreachable();
    expect([(await run('pick', 'hero', take)).status, mock.charges]).toEqual([0, 3]);
    expect(git('diff', 'ours', '--', '*.png', '*.webp')).toBe('');
    await expectFrozen();
  },
);

test.each(['ours', 'theirs'])(
  'an atlas is whole after both sides rerolled a frame, and %s is picked',
  async (side) => {
    const { mock } = await gitProject(PROJECT);
    await build();
    commit();
    const files = filesIn('public');
    for (const branch of ['theirs', 'ours']) {
      git('switch', '--create', branch, 'main');
      await run('reroll', 'cast/tom/sad');
      commit();
    }
    expect(gitSucceeds('merge', 'theirs')).toBe(false);
    const { err } = await mediawire(['build', '--plan']);
    const [, take] = new RegExp(`${side}(?:, run)?: mediawire pick "cast/tom/sad" (\\d)`).exec(err);
    expect([(await run('pick', 'cast/tom/sad', take)).status, mock.charges]).toEqual([0, 8]);
    expect([filesIn('public'), git('diff', side, '--', 'public')]).toEqual([files, '']);
  },
);

test('--frozen fails, and a build mends it, where a merge has dropped one of the files of an atlas', async () => {
  await assetProject(PROJECT);
  await build();
  const before = contents();
  edit('public/outputs.json', /,\n\{"path":"sheet.png".*\}/, '');
  rmSync('public/sheet.png');
  expect((await mediawire(['build', '--frozen'])).status).not.toBe(0);
  await build();
  expect(contents()).toEqual(before);
});

test('subtitles keep the written words through a respelling, a recast and a recording', async () => {
  const line = '[assets.line]\nkind = "speech"\nvoice = "mara"\ntext = "Hello, Siobhan."\n';
  const scene = '[assets.scene]\nkind = "speech"\nscript = [{ text = "Siobhan?" }, { text = "Yes." }]\n';
  const { mock } = await assetProject({
    'assets.toml': line + scene + table('**', 'subtitles = "srt"'),
    'actor.wav': wav(1, tone(0.1)),
  });
  edit('llm.toml', /(\[covel.speech]\n)/, '$1defaults = { format = "wav" }\n');
  async function expectBuilt(charges: number) {
    const { status, err } = await build();
    expect([status, mock.charges], err).toEqual([0, charges]);
    expect(readFileSync('public/line.srt', 'utf8')).toContain('Hello, Siobhan.');
    expect(readFileSync('public/scene.srt', 'utf8')).toMatch(/Siobhan\?.*Yes\./s);
    await expectFrozen();
  }
  await expectBuilt(3);
  edit('llm.toml', /(\[covel.speech]\n)/, '$1pronounce = { Siobhan = "shiv-AWN" }\n');
  await expectBuilt(5);
  edit('llm.toml', /(\[covel.speech]\n)/, '$1voices = { mara = "nova" }\n');
  await expectBuilt(6);
  for (const name of ['line', 'scene']) await run('adopt', name, 'actor.wav');
  await expectBuilt(6);
  expect(hashOf('public/line.wav')).toBe(hashOf('actor.wav'));
});

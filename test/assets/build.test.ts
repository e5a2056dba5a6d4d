import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { createRuntime } from 'mediawire';
import { samplePng } from 'mediawire/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openRun } from '../../runtime/create-runtime.js';
import { runBuild } from '../../runtime/features/assets/build/run-build.js';
import { readManifest } from '../../runtime/features/assets/manifest/read-manifest.js';
import { KEY, mediawire, writeFiles } from '../cli/project.js';
import { tempFolder } from '../support/temp-folder.js';
import {
  assetProject,
  dropDatabase,
  edit,
  hashOf,
  LINES,
  packEntry,
  picture,
  records,
  run,
  STORY,
} from './asset-project.js';

const KEYLESS_SLOT =
  '[covel.paid]\nprovider = "openai"\nmodel = "m"\ntag = "image"\npricing = { perImage = 0.5 }\n';

const VECTOR_SLOT =
  '[covel.vector]\nprovider = "vector"\nmodel = "m"\nproviderRequestMetadata = { imageWire = "vector/draw" }\n';

const changeModel = () => edit('llm.toml', 'model = "m"', 'model = "placeholder"');

/** Leaves the image slot with no key, and a placeholder to fall back on. */
function useOfflineFallback() {
  const standIn =
    'provider = "offline"\nmodel = "art"\nproviderRequestMetadata = { imageWire = "offline/art" }';
  edit(
    'llm.toml',
    '[covel.image]',
    `[mediawire]\nplugins = ["offline"]\n[covel.art]\n${standIn}\ndefaults = { size = "16x16" }\n[covel.image]\nfallback = "art"`,
  );
  rmSync('.env');
}

/** An address on this machine would be asked even with no key. */
function loseKey() {
  useOfflineFallback();
  edit('llm.toml', /baseUrl = .*/, 'baseUrl = "https://provider.invalid"');
}

async function built(files?: Parameters<typeof assetProject>[0]) {
  const { mock } = await assetProject(files);
  expect(await run('build')).toMatchObject({ status: 0 });
  const before = mock.charges;
  return { mock, bought: () => mock.charges - before };
}

test('a plan gives reasons and the cost, counts equal requests once, and leaves no trace', async () => {
  const { mock } = await assetProject();
  const { out, status } = await mediawire(['build', '--plan']);
  expect(status).toBe(0);
  expect(out).toMatchInlineSnapshot(`
    "to make  mara/neutral  0.10      new
    to make  mara/sad      0.10      new
    to make  lines/001     no price  new
    to make  lines/002     no price  new
    to make  lines/003     free      new
    5 to make. 4 requests, costing 0.20, and more for the 2 that have no price.
    "
  `);
  expect(mock.requests).toEqual([]);
  expect(existsSync('assets') || existsSync('.mediawire')).toBe(false);
});

test('a build costs what its plan said, and sends each reference', async () => {
  const { mock } = await assetProject();
  const plan = await run('build', '--plan');
  const { report, assets, err } = await run('build');

  expect([report.cost, plan.report.cost, mock.charges]).toEqual([0.2, 0.2, 4]);
  expect(assets['mara/sad']).toMatchObject({ status: 'made', file: 'assets/mara/sad.png', cost: 0.1 });
  expect(readdirSync('assets')).toEqual(['lines', 'mara', 'pack.json']);
  expect(packEntry('mara/sad').request.references).toEqual([
    hashOf('assets/mara/neutral.png'),
    hashOf('style.png'),
  ]);
  expect(mock.requests.find(({ path }) => path.endsWith('/edits')).body.image).toHaveLength(2);
  expect(err).toMatch(/^5\/5, 0\.20 spent, \w+\/\w+$/m);
  expect(err).not.toContain('\x1b');
});

test("assets are made side by side, within the slot's concurrency", async () => {
  const { mock } = await assetProject({ 'assets.toml': [...'abcdef'].map((name) => picture(name)).join('') });
  edit('llm.toml', '[covel.image]', '[covel.image]\nconcurrency = 2');
  const hold = mock.hold('submit', 2);
  const building = run('build');
  await vi.waitUntil(() => mock.charges >= 2, 30_000);
  // Long enough for a third request to arrive, were it sent.
  await setTimeout(100);
  expect(mock.charges).toBe(2);
  hold.release();
  expect([(await building).status, mock.charges]).toEqual([0, 6]);
});

test('a fresh clone with no database and no key builds for nothing, and changes nothing', async () => {
  const { bought } = await built();
  const before = records();
  dropDatabase();
  rmSync('.env');
  writeFileSync('lines.csv', `\ufeff${LINES.replaceAll(',', ' ; ').replaceAll('\n', '\r\n')}`);

  expect(await mediawire(['build'])).toMatchObject({ status: 0, out: '5 kept. 0.00 spent.\n', err: '' });
  expect([bought(), existsSync('.mediawire')]).toEqual([0, false]);
  expect(records()).toEqual(before);
});

test('a clone in which Git writes CRLF is up to date, SVG files included', async () => {
  const svg =
    '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8">\n<rect width="8" height="8"/>\n</svg>\n';
  const plugin = `export default { id: 'vector', setup(host) {
    const bytes = Buffer.from(${JSON.stringify(svg)});
    const images = [{ kind: 'bytes', bytes, mime: 'image/svg+xml' }];
    host.registerWires({ image: [{ id: 'draw', generate: async () => ({ images }) }] });
  } };`;
  const drawn = picture('drawn', 'A\\nlogo', 'slot = "vector"');
  const traced = '[assets.traced]\nkind = "image"\nprompt = """\nTwo\nlines"""\nreferences = "./logo.svg"\n';
  await assetProject({ ...STORY, 'logo.svg': svg, 'index.mjs': plugin });
  edit('assets.toml', /^/, drawn + traced);
  edit('llm.toml', /^/, '[mediawire]\nplugins = ["./index.mjs"]\n');
  edit('llm.toml', /$/, VECTOR_SLOT);
  expect((await run('build')).assets).toMatchObject({
    drawn: { file: 'assets/drawn.svg' },
    traced: { status: 'made' },
  });

  const git = (...args: string[]) => execFileSync('git', args, { stdio: 'pipe' });
  git('init');
  git('add', '.');
  git('-c', 'core.autocrlf=true', 'checkout-index', '--all', '--prefix=clone/');
  expect(readFileSync('clone/logo.svg', 'utf8')).toContain('\r\n');
  expect(await run('build', '--frozen', '--file', 'clone/assets.toml')).toMatchObject({ status: 0, err: '' });
});

test('editing one row buys one line, and undoing the edit buys nothing, even in a fresh clone', async () => {
  const { mock, bought } = await built();
  const before = packEntry('lines/001');
  dropDatabase();
  edit('lines.csv', 'Hello.', 'Good evening.');
  const { having, assets } = await run('build');
  expect(having('made')).toEqual(['lines/001']);
  expect([assets['lines/001'].reason, bought(), mock.chargesFor('Good evening.')]).toEqual([
    'text changed',
    1,
    1,
  ]);

  writeFileSync('lines.csv', LINES);
  expect((await run('build', '--plan')).assets['lines/001']).toMatchObject({ requests: 0, cost: 0 });
  await run('build');
  expect([bought(), packEntry('lines/001')]).toEqual([1, before]);
});

test('renumbered rows and renamed assets keep their results, with no database', async () => {
  const { bought } = await built();
  const [hello, yes, sad] = ['lines/001.mp3', 'lines/002.mp3', 'mara/sad.png'].map((path) =>
    hashOf(`assets/${path}`),
  );
  dropDatabase();
  writeFileSync('lines.csv', 'id,speaker,line\n001,tom,Yes.\n002,mara,Hello.\n003,mara,Hello.\n');
  edit('assets.toml', /mara\//g, 'cast/');

  expect((await run('build', '--prune')).report).toMatchObject({
    pruned: ['mara/neutral', 'mara/sad'],
    unlisted: [],
  });
  expect(['lines/001.mp3', 'lines/002.mp3', 'cast/sad.png'].map((path) => hashOf(`assets/${path}`))).toEqual([
    yes,
    hello,
    sad,
  ]);
  expect([bought(), readdirSync('assets')]).toEqual([0, ['cast', 'lines', 'pack.json']]);
});

test('a changed reference makes what uses it stale', async () => {
  await built();
  edit('assets.toml', '"Mara"', '"Mara, older"');
  expect((await run('build', '--plan')).assets['mara/sad']).toMatchObject({
    reason: 'mara/neutral changed',
    cost: 0.1,
  });
  edit('assets.toml', '"Mara, older"', '"Mara"');
  writeFileSync('style.png', samplePng('another style'));
  expect((await run('build')).assets['mara/sad']).toMatchObject({
    status: 'made',
    reason: 'style.png changed',
  });
});

test('names select assets, with what they reference', async () => {
  await assetProject();
  expect((await run('build', '*/sad')).having('made')).toEqual(['mara/neutral', 'mara/sad']);
  expect((await run('build', 'mara/sadd')).err).toContain('Did you mean "mara/sad"?');
});

test('further pictures are numbered, and go when the request no longer makes them', async () => {
  await built({ 'assets.toml': picture('a', 'a', 'n = 2') });
  expect(readdirSync('assets')).toEqual(['a.2.png', 'a.asset.json', 'a.png', 'pack.json']);
  edit('assets.toml', 'n = 2', '');
  await run('build');
  expect(readdirSync('assets')).toEqual(['a.asset.json', 'a.png', 'pack.json']);
});

test('assets that share one edited text buy it once, and the store keeps their old take once', async () => {
  const toml = (text: string) =>
    `[[rows]]\neach = { id = ["a", "b", "c"] }\nname = "{id}"\nkind = "image"\nprompt = "${text}"`;
  const { bought } = await built({ 'assets.toml': toml('before') });
  writeFileSync('assets.toml', toml('after'));
  expect([(await run('build')).having('made').length, bought()]).toEqual([3, 1]);
  const runtime = await createRuntime({ env: {} });
  onTestFinished(() => runtime.close());
  const kept = await (await runtime.openSession('cli')).context('mediawire').data.list();
  expect(kept).toMatchObject([{ value: { takes: [{ request: { prompt: 'before' } }] } }]);
});

test('changing metadata is free', async () => {
  const { bought } = await built({ 'assets.toml': picture('a', 'a', 'metadata = { layer = 1 }') });
  dropDatabase();
  edit('assets.toml', 'layer = 1', 'layer = 2');
  await run('build');
  expect([packEntry('a').metadata, bought()]).toEqual([{ layer: 2 }, 0]);
});

describe('before paying', () => {
  test('it checks slots and referenced files too', async () => {
    const toml =
      picture('a') + picture('b', 'b', 'slot = "nowhere"') + picture('c', 'c', 'references = ["./c.png"]');
    const { mock } = await assetProject({ 'assets.toml': toml, 'c.png': 'text' });
    const { status, err } = await run('build');
    expect(err).toMatch(/line 5: b: .*nowhere.*line 12: c\.png is not a whole image/s);
    expect([status, mock.charges]).toEqual([1, 0]);
  });

  test('it checks for keys, which a plan does not need', async () => {
    const { mock } = await assetProject({ 'assets.toml': picture('a') + picture('b', 'b', 'slot = "paid"') });
    edit('llm.toml', /$/, KEYLESS_SLOT);
    expect((await run('build', '--plan')).report.cost).toBe(0.6);
    expect((await run('build')).err).toMatch(/Nothing was built.*line 5: b: .*OPENAI_API_KEY/s);
    expect(mock.charges).toBe(0);
  });

  test('it refuses --max-cost where a slot has no price', async () => {
    const { mock } = await assetProject();
    expect((await run('build', '--max-cost', '5')).err).toContain('slot "speech" is not known in advance');
    expect(mock.charges).toBe(0);
  });

  test('it refuses a folder that another build is writing to', async () => {
    const { mock } = await assetProject({ 'assets.toml': picture('a') });
    const hold = mock.hold('submit');
    const first = run('build');
    await hold.reached;
    expect((await run('build')).err).toContain('Another build is writing');
    hold.release();
    expect([(await first).status, mock.charges]).toEqual([0, 1]);
  });
});

describe('a failure', () => {
  test('names its asset, skips what depends on it, and lets the rest finish', async () => {
    const { mock } = await assetProject();
    edit('llm.toml', /(\[covel.image\][^[]*)baseUrl = "[^"]*"/, `$1baseUrl = "${mock.url}/nowhere"`);
    const { status, having, err } = await run('build');
    expect([status, having('failed'), having('skipped'), having('made').length]).toEqual([
      1,
      ['mara/neutral'],
      ['mara/sad'],
      3,
    ]);
    expect(err).toMatch(/^error: mara\/neutral: .*\nmara\/sad: skipped, because mara\/neutral failed\.$/m);

    edit('llm.toml', '/nowhere', '');
    expect((await run('build')).having('made')).toEqual(['mara/neutral', 'mara/sad']);
  });

  test('that may have been billed is not repeated for an equal request', async () => {
    const twins = Array.from({ length: 20 }, (_, index) => picture(`twin${index}`, 'twin'));
    const { mock } = await assetProject({ 'assets.toml': twins.join('') });
    mock.misbehave('submit', 'drop', 1);
    expect([(await run('build')).having('failed').length, mock.charges]).toEqual([20, 1]);
  });

  test('that may have been billed is told to the author, and not shipped to players', async () => {
    const { mock } = await assetProject({ 'assets.toml': picture('a') });
    mock.misbehave('submit', 'drop', 1);
    expect((await mediawire(['build'])).out).toMatch(/0\.00 spent\. .* may have cost 0\.10 more/);
    expect((await mediawire(['build', '--plan'])).out).toContain('1 request would be paid for again');
    expect((await run('build')).err).toMatch(/^warning: a: .*may have been billed/m);
    expect(packEntry('a').warnings).toBeUndefined();
  });

  test('of the key stops the build from asking that slot again', async () => {
    const toml = Array.from({ length: 20 }, (_, index) => picture(`p${index}`)).join('');
    const { mock } = await assetProject({ 'assets.toml': toml, '.env': 'MOCK_API_KEY=wrong' });
    edit('llm.toml', '[covel.image]', '[covel.image]\nconcurrency = 2');
    expect([(await run('build')).having('failed').length, mock.requests.length]).toEqual([20, 2]);
  });

  test('keeps the earlier file', async () => {
    const { mock } = await built({ 'assets.toml': picture('a') });
    const before = packEntry('a');
    edit('assets.toml', 'prompt = "a"', 'prompt = "b"');
    mock.misbehave('submit', 'moderation', 1);
    expect((await run('build')).assets.a).toMatchObject({ status: 'failed', code: 'PROVIDER_REFUSED' });
    expect([packEntry('a'), hashOf('assets/a.png')]).toEqual([before, before.files[0].sha256]);
  });
});

test("a stopped build's total has what was sent, and the next collects that for nothing", async () => {
  const { mock } = await assetProject({
    'assets.toml': picture('a') + picture('b', 'b', 'references = "a"'),
  });
  const runtime = await createRuntime({ env: { MOCK_API_KEY: KEY } });
  onTestFinished(() => runtime.close());
  const stop = new AbortController();
  const build = async (signal?: AbortSignal) =>
    runBuild(readManifest('assets.toml'), { runtime, run: await openRun(runtime, 'cli', { signal }) });

  const hold = mock.hold('submit');
  const stopped = build(stop.signal);
  await hold.reached;
  stop.abort();
  hold.release();
  expect([(await stopped).cost, mock.charges]).toEqual([0.1, 1]);
  expect([(await build()).cost, mock.charges]).toEqual([0.1, 2]);
  expect((await build()).assets.map(({ status }) => status)).toEqual(['kept', 'kept']);
});

test('--offline recovers what it can with no key and no llm.toml, and fails for the rest', async () => {
  const { bought } = await built({ 'assets.toml': picture('a') });
  for (const path of ['.env', 'llm.toml', '.mediawire']) rmSync(path, { recursive: true });
  writeFileSync('assets.toml', picture('renamed', 'a') + picture('b'));
  expect(await run('build', '--offline')).toMatchObject({
    status: 1,
    assets: { renamed: { status: 'made' }, b: { code: 'NOT_CACHED' } },
  });
  expect(bought()).toBe(0);
});

test('an offline build prices each asset once', async () => {
  await assetProject({ 'assets.toml': picture('a') });
  edit('llm.toml', 'perImage = 0.1', 'perCall = 0');
  const runtime = await createRuntime({ env: { MOCK_API_KEY: KEY } });
  onTestFinished(() => runtime.close());
  const host = { runtime, run: await openRun(runtime, 'cli', { maxCost: 0 }) };
  const estimate = vi.spyOn(host.run, 'estimate');
  const { assets } = await runBuild(readManifest('assets.toml'), host, { offline: true });
  expect([assets[0].status, estimate.mock.calls.length]).toEqual(['made', 1]);
});

test('--max-cost stops the spending, and the next build continues', async () => {
  const { mock } = await assetProject({
    'assets.toml': ['a', 'b', 'c'].map((name) => picture(name)).join(''),
  });
  const capped = await run('build', '--max-cost', '0.25');
  expect([capped.status, capped.report.cost, mock.charges]).toEqual([1, 0.2, 2]);
  expect(capped.err).toContain('BUDGET_EXCEEDED');
  expect([(await run('build')).report.cost, mock.charges]).toEqual([0.1, 3]);
});

test('a cap that refuses many assets is explained once', async () => {
  await assetProject({
    'assets.toml': ['a', 'b', 'c'].map((name, n) => picture(name, name, `n = ${n + 1}`)).join(''),
  });
  const { err, having } = await run('build', '--max-cost', '0.05');
  expect(err.match(/^error: .*/gm)).toEqual([
    expect.stringMatching(/^error: a: .*0\.05 left.*needs 0\.10.*BUDGET_EXCEEDED/),
    expect.stringMatching(/^error: b, c: also over a spending limit.*build --plan/),
  ]);
  expect(having('failed')).toEqual(['a', 'b', 'c']);
});

test('a budget stops it too, and what is free is still done', async () => {
  const { bought } = await built({ 'assets.toml': picture('a') });
  edit('llm.toml', /$/, '[[mediawire.budgets]]\nlimit = 0.2\nslots = ["image"]\n');
  writeFileSync('assets.toml', picture('b') + picture('c') + picture('renamed', 'a'));
  const { status, assets, report } = await run('build');
  expect([assets.b.code, assets.c.code].sort()).toEqual(['BUDGET_EXCEEDED', undefined]);
  expect([status, assets.renamed.status, report.cost, bought()]).toEqual([1, 'made', 0.1, 1]);
});

describe('a changed slot', () => {
  test('is reported, and remade only with --refresh. Changing it back is free', async () => {
    const { bought } = await built();
    const paid = hashOf('assets/mara/sad.png');
    dropDatabase();
    changeModel();
    const { having, err } = await run('build');
    expect([having('kept').length, bought()]).toEqual([5, 0]);
    expect(err).toContain('mara/neutral, mara/sad: made by mock/m, and the slot is now mock/placeholder');

    expect((await run('build', '--refresh')).having('made')).toEqual(['mara/neutral', 'mara/sad']);
    edit('llm.toml', 'placeholder', 'm');
    await run('build', '--refresh');
    expect([bought(), hashOf('assets/mara/sad.png')]).toEqual([2, paid]);
  });

  test.each([
    ['another model', changeModel, 'mock/placeholder'],
    ['a fallback, where the slot has no key', loseKey, 'offline/art'],
  ])('does not replace paid art after an edit either: %s', async (_, changeSlot, model) => {
    const { bought } = await built();
    const paid = hashOf('assets/mara/neutral.png');
    changeSlot();
    edit('assets.toml', '"Mara"', '"Mara, older"');
    for (const flags of [['--plan'], []]) {
      expect(await run('build', ...flags)).toMatchObject({
        status: 1,
        err: expect.stringContaining(`${model} would replace what mock/m made`),
        assets: { 'mara/neutral': { code: 'CONFLICT' }, 'mara/sad': { status: 'skipped' } },
      });
    }
    expect([hashOf('assets/mara/neutral.png'), bought()]).toEqual([paid, 0]);
    expect((await run('build', 'mara/neutral', '--refresh')).having('made')).toEqual(['mara/neutral']);
  });

  test('is not what a fallback is: that is pointed out, and never replaces a missing file', async () => {
    await built({ 'assets.toml': picture('a') });
    useOfflineFallback();
    edit('assets.toml', /$/, picture('b'));
    for (const path of ['.mediawire', 'assets/a.png']) rmSync(path, { recursive: true });
    expect((await run('build')).assets).toMatchObject({ a: { status: 'failed' }, b: { status: 'made' } });
    edit('llm.toml', /baseUrl = .*/, 'baseUrl = "https://provider.invalid"');
    expect((await run('build', 'b', '--refresh')).err).toMatch(
      /^warning: b: It was made by the fallback "art"/,
    );
  });

  test('does not stand in for a missing file', async () => {
    const { bought } = await built({ 'assets.toml': picture('a') });
    dropDatabase();
    changeModel();
    rmSync('assets/a.png');
    expect((await run('build')).assets.a.error).toContain('chosen take is missing');
    expect(bought()).toBe(0);
  });
});

describe('--frozen', () => {
  test.each([
    ['nothing', () => {}, 0, /^$/],
    ['an edited row', () => edit('lines.csv', 'Hello', 'Hi'), 1, /lines\/001 is out of date: text changed/],
    [
      'a new row',
      () => writeFileSync('lines.csv', `${LINES}004,tom,No.`),
      1,
      /lines\/004 is out of date: new/,
    ],
    [
      'a missing file',
      () => rmSync('assets/mara/sad.png'),
      1,
      /mara\/sad is out of date: its file is missing/,
    ],
    ['an altered file', () => writeFileSync('assets/mara/sad.png', 'x'), 1, /sad\.png was edited/],
    ['a deleted row', () => edit('lines.csv', /001.*\n/, ''), 1, /^error: lines\/001: .*--prune/],
    ['no pack', () => rmSync('assets', { recursive: true }), 1, /mara\/neutral is out of date/],
  ])('with no key, slot or database, judges %s', async (_, change, status, message) => {
    await built();
    for (const path of ['.env', 'llm.toml', '.mediawire']) rmSync(path, { recursive: true });
    change();
    const before = readdirSync('.', { recursive: true });
    expect(await run('build', '--frozen')).toMatchObject({ status, err: expect.stringMatching(message) });
    expect(readdirSync('.', { recursive: true })).toEqual(before);
  });
});

describe('files', () => {
  test('a deleted one comes back from the store', async () => {
    const { bought } = await built();
    const before = hashOf('assets/mara/neutral.png');
    rmSync('assets/mara', { recursive: true });
    await run('build');
    expect([hashOf('assets/mara/neutral.png'), bought()]).toEqual([before, 0]);
  });

  test('so does a deleted folder, with no key', async () => {
    const { bought } = await built();
    for (const path of ['.env', 'assets']) rmSync(path, { recursive: true });
    expect([(await run('build')).having('made').length, bought()]).toEqual([5, 0]);
  });

  test("someone else's is not overwritten, and nothing is paid for its place", async () => {
    const { mock } = await assetProject({
      'assets.toml': picture('a'),
      'assets/a.png': 'mine',
      'assets/a.psd': 'mine',
    });
    expect((await run('build', '--prune')).assets.a.error).toContain('a.png is in the way');
    expect([readFileSync('assets/a.png', 'utf8'), mock.charges]).toEqual(['mine', 0]);
    expect((await run('build', '--force', '--prune')).status).toBe(0);
    expect(readdirSync('assets')).toEqual(['a.asset.json', 'a.png', 'a.psd', 'pack.json']);
  });

  test('one that appears during the call is not overwritten either', async () => {
    const { mock } = await assetProject({ 'assets.toml': picture('a') });
    const hold = mock.hold('submit');
    const building = run('build');
    await hold.reached;
    writeFiles('.', { 'assets/a.png': 'mine' });
    hold.release();
    expect((await building).assets.a).toMatchObject({ status: 'failed', cost: 0.1 });
    expect(readFileSync('assets/a.png', 'utf8')).toBe('mine');
  });

  test.each([
    ['remade', picture('a', 'changed'), ['a.asset.json', 'a.png', 'pack.json']],
    ['pruned', '', ['pack.json']],
  ])('an edited one is %s only with --force', async (_, toml, left) => {
    await built({ 'assets.toml': picture('a') });
    writeFiles('.', { 'assets/a.png': 'retouched', 'assets.toml': toml });
    expect(await run('build', '--prune', '--refresh')).toMatchObject({
      status: 1,
      err: expect.stringContaining('was edited'),
    });
    expect(readFileSync('assets/a.png', 'utf8')).toBe('retouched');
    expect([(await run('build', '--prune', '--force')).status, readdirSync('assets')]).toEqual([0, left]);
  });

  test('an unlisted asset stays until --prune, which spares what was only not selected', async () => {
    await built();
    edit('lines.csv', /001.*\n/, '');
    expect((await run('build')).err).toContain('lines/001: no longer in the manifest');
    expect(readdirSync('assets/lines')).toHaveLength(6);
    await run('build', 'mara', '--prune');
    expect(readdirSync('assets/lines')).toEqual(['002.asset.json', '002.mp3', '003.asset.json', '003.mp3']);
  });

  test('none is written through a link that leaves the folder', async () => {
    await assetProject(STORY);
    const outside = tempFolder();
    mkdirSync('assets');
    symlinkSync(outside, 'assets/mara');
    expect((await run('build', '--force')).assets['mara/neutral'].error).toContain('out of assets');
    expect(readdirSync(outside)).toEqual([]);
  });

  test('a pack.json with a merge conflict is not taken for an empty one', async () => {
    const { bought } = await built();
    edit('assets/pack.json', '{\n', '{\n<<<<<<< HEAD\n');
    expect([(await run('build')).err, bought()]).toEqual([expect.stringContaining('merge conflict'), 0]);
  });
});

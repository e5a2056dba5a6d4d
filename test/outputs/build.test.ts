import { cpSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import ts from 'typescript';
import { describe, expect, test, vi } from 'vitest';
import { enterProject, mediawire, writeFiles } from '../cli/project.js';
import { manualExamples } from '../project/examples.js';
import { compilerOptions, root } from '../project/source-files.js';
import { needs } from '../support/needs.js';
import { listen, openHost, pixelsOf, png, rect, tone, wav } from '../transform/samples.js';
import { assetProject, build, drawn, edit, filesIn, picture, readJson, table } from './project.js';

const ICONS = picture('icons/sword', 'A secret sword') + picture('icons/shield', 'A secret shield');
const WEBP = table('icons/**', 'width = [8, 16]\nformat = "webp"');
const FOUR = ['shield-16', 'shield-8', 'sword-16', 'sword-8'].map((name) => `public/icons/${name}.webp`);

const icons = (more = WEBP) => assetProject({ 'assets.toml': ICONS + more });

test('a plan lists the outputs, a build makes them, and the next build nothing', async () => {
  await icons();
  expect((await build('--plan')).having('to-make')).toEqual(FOUR);
  expect((await mediawire(['build', '--plan'])).out).toContain('Outputs: 4 to make');
  expect(existsSync('public')).toBe(false);

  const { having, outputs } = await build();
  expect(having('made')).toEqual(FOUR);
  expect((await pixelsOf('public/icons/sword-16.webp')).size[0]).toBe(16);
  expect(outputs.size).toBe(
    filesIn('public').reduce((sum, path) => sum + statSync(`public/${path}`).size, 0),
  );
  expect(readFileSync('public/outputs.json', 'utf8')).not.toContain('secret');

  const times = () => filesIn('public').map((path) => statSync(`public/${path}`).mtimeMs);
  const before = times();
  expect((await mediawire(['build'])).out).toMatch(/Outputs: 4 kept\. [\d.]+ kB/);
  expect(times()).toEqual(before);
});

test('a changed prompt remakes its own outputs, and a changed recipe buys nothing', async () => {
  const { mock } = await icons();
  await build();
  edit('assets.toml', 'secret sword', 'rusty sword');
  expect((await build('--plan')).having('to-make')).toEqual(FOUR.slice(2));
  expect((await build()).having('made')).toEqual(FOUR.slice(2));
  edit('assets.toml', '[8, 16]', '[8, 12]');
  const { having, outputs } = await build();
  expect(having('made')).toEqual(['public/icons/shield-12.webp', 'public/icons/sword-12.webp']);
  expect(outputs.stale.sort()).toEqual([FOUR[0], FOUR[2]]);
  expect(filesIn('public')).toHaveLength(5);
  expect(mock.charges).toBe(3);
});

test('outputs are made while another asset is still being bought', async () => {
  const { mock } = await icons();
  const hold = mock.hold('submit');
  const building = build();
  await vi.waitFor(() => expect(filesIn('public/icons')).toHaveLength(2), 10_000);
  hold.release();
  expect((await building).having('made')).toEqual(FOUR);
});

test('a reroll and a pick bring the outputs along', async () => {
  await icons();
  await build();
  const first = readFileSync(FOUR[2]);
  await mediawire(['reroll', 'icons/sword']);
  expect(readFileSync(FOUR[2])).not.toEqual(first);
  await mediawire(['pick', 'icons/sword', '1']);
  expect(readFileSync(FOUR[2])).toEqual(first);
});

test('a build of some names leaves the outputs of the others as they are', async () => {
  await icons();
  await build();
  edit('assets.toml', '"webp"', '"png"');
  await build('icons/sword');
  expect(filesIn('public/icons')).toEqual(['shield-16.webp', 'shield-8.webp', 'sword-16.png', 'sword-8.png']);
  await build();
  expect(filesIn('public/icons').filter((name) => name.endsWith('webp'))).toEqual([]);
});

test('a file that someone else wrote is neither replaced nor removed', async () => {
  await icons();
  writeFiles('.', { [FOUR[0]]: 'mine', 'public/icons/notes.txt': 'mine' });
  const blocked = await build();
  expect([blocked.status, blocked.having('failed')]).toEqual([1, [FOUR[0]]]);
  expect(blocked.err).toMatch(/shield-16\.webp.*did not write/);

  writeFileSync(FOUR[1], 'retouched');
  edit('assets.toml', 'to = "public"', 'to = "web"');
  expect((await build()).err).toMatch(/shield-8\.webp.*stays because it was edited/);
  expect(filesIn('public')).toEqual(['icons/notes.txt', 'icons/shield-16.webp', 'icons/shield-8.webp']);
  expect(readFileSync(FOUR[0], 'utf8')).toBe('mine');

  writeFileSync('assets.toml', ICONS);
  await build();
  expect(filesIn('web')).toEqual([]);
});

test('an edited output is made again, and the edit is kept aside', async () => {
  await icons();
  await build();
  const made = readFileSync(FOUR[0]);
  writeFileSync(FOUR[0], made.toReversed());
  rmSync(FOUR[3]);
  await build('icons/sword');
  const { having, err } = await build();
  expect([having('made'), readFileSync(FOUR[0])]).toEqual([[FOUR[0]], made]);
  expect(readFileSync(/kept as (\S+)\. /.exec(err)[1])).toEqual(Buffer.from(made.toReversed()));
});

test('an index that is lost, or in a merge conflict, is written again', async () => {
  await icons();
  await build();
  const index = readFileSync('public/outputs.json', 'utf8');
  rmSync('public/outputs.json');
  expect((await build()).status).toBe(0);
  expect(readFileSync('public/outputs.json', 'utf8')).toBe(index);

  const [line] = /^\{"path".*\n/m.exec(index);
  const theirs = line
    .replace(/"sha256":"\w+/, `"sha256":"${'0'.repeat(64)}`)
    .replace(/"from":"\w+/, '"from":"theirs');
  edit('public/outputs.json', line, `<<<<<<< HEAD\n${line}=======\n${theirs}>>>>>>> theirs\n`);
  expect((await build()).having('kept')).toEqual(FOUR);
  expect(readFileSync('public/outputs.json', 'utf8')).toBe(index);
});

test('a fresh clone with no key passes --frozen, and makes every output with --offline', async () => {
  const { folder, mock } = await assetProject({ 'assets.toml': `types = "names.ts"\n${ICONS}${WEBP}` });
  await build();
  enterProject();
  for (const path of ['assets', 'assets.toml']) cpSync(`${folder}/${path}`, path, { recursive: true });
  expect((await build('--frozen')).status).toBe(0);
  expect((await build('--frozen', '--max-size', '1MB')).err).toContain('--offline');
  expect(await build('--offline')).toMatchObject({ status: 0 });
  for (const path of [...FOUR, 'names.ts'])
    expect(readFileSync(path)).toEqual(readFileSync(`${folder}/${path}`));
  expect(mock.charges).toBe(2);
});

test("--frozen accepts another encoder's outputs, and refuses outdated ones", async () => {
  await assetProject({ 'assets.toml': `types = "names.ts"\n${ICONS}${WEBP}` });
  await build();
  edit('public/outputs.json', /"engine":"sharp/g, '"engine":"another sharp');
  expect((await build('--frozen')).status).toBe(0);
  expect((await build()).having('made')).toEqual(FOUR);

  edit('assets.toml', '[8, 16]', '[8, 16]\nquality = 50');
  const outdated = await build('--frozen');
  expect([outdated.status, outdated.having('to-make')]).toEqual([1, ['names.ts', ...FOUR]]);
  await build();
  writeFileSync(FOUR[0], readFileSync(FOUR[0]).toReversed());
  expect((await build('--frozen')).having('to-make')).toEqual([FOUR[0]]);
});

test('--max-size fails above the total, and lists the largest', async () => {
  await icons(table('icons/**', 'width = [8, 200]'));
  const { size } = (await build()).outputs;
  expect((await build('--max-size', `${size}B`)).status).toBe(0);
  for (const flags of [[], ['--frozen']]) {
    const { status, err } = await build(...flags, '--max-size', `${size - 1}B`);
    expect(status).toBe(1);
    expect(err).toMatch(/over --max-size[\s\S]*-200\.png[\s\S]*-200\.png[\s\S]*-8\.png/);
  }
});

test.each([
  [table('icon/**'), /line \d+: No asset matches "icon\/\*\*"/],
  [table('icons', 'widht = 8'), /"widht" is not a field.*Did you mean "width"/],
  [table('icons', 'format = "gif"'), /"format".*one of png, webp/],
  [table('icons', 'width = 8\nfit = "cover"'), /needs both/],
  [table('icons', 'width = [8, 16]\nheight = [1, 2, 3]'), /equally long/],
  [table('icons', '', 'assets/small'), /holds the originals/],
  [table('icons', 'atlas = "../sheet"'), /"atlas" a file name/],
  [table('icons', 'format = "ogg"'), /recipe for sounds, and takes only pictures/],
  [
    `[assets.hum]\nkind = "sound"\nprompt = "Hum"\nloop = true\n${table('hum', 'format = "m4a"')}`,
    /is a loop/,
  ],
  [table('icons', 'atlas = "outputs"'), /name of an index/],
  [table('icons', 'width = 8') + table('icons/sword', 'width = 9'), /sword\.png is also made in another way/],
])('a mistake in a table stops the build before it pays: %#', async (tables, message) => {
  const { mock } = await icons(tables);
  expect((await mediawire(['build'])).err).toMatch(message);
  expect(mock.charges).toBe(0);
});

test('"!" leaves an asset out, and two manifests cannot share a folder', async () => {
  await icons(table(['icons', '!icons/sword'], 'width = 8') + table('icons/sword', 'width = 9'));
  await build();
  expect((await pixelsOf('public/icons/sword.png')).size[0]).toBe(9);
  writeFiles('.', { 'other/assets.toml': ICONS + table('icons', '', '../public') });
  expect((await build('--file', 'other/assets.toml')).err).toMatch(/assets\.toml writes to public/);
});

test('expressions that are trimmed by folder keep the face in one place', async () => {
  const face = rect('red', 20, 20, 10);
  const { art, listed } = drawn({
    'mara/calm.png': await png(face),
    'mara/waving.png': await png(face + rect('blue', 5, 10, 4)),
    'tom/calm.png': await png(face),
  });
  await assetProject({ ...art, 'assets.toml': listed + table('**', 'trim = "folder"') });
  await build();
  for (const name of ['calm', 'waving']) {
    const { size, at } = await pixelsOf(`public/mara/${name}.png`);
    expect([size, at(15, 10), at(14, 10)[3]]).toEqual([[25, 20], [255, 0, 0, 255], 0]);
  }
  expect((await pixelsOf('public/tom/calm.png')).size).toEqual([10, 10]);

  writeFileSync('art/mara/waving.png', await png(face + rect('blue', 0, 10, 4)));
  expect((await build()).having('made')).toEqual(['public/mara/calm.png', 'public/mara/waving.png']);
  expect((await pixelsOf('public/mara/calm.png')).size).toEqual([30, 20]);
});

test("the manual's manifest builds on placeholders, which have no colour to remove", async () => {
  enterProject();
  await mediawire(['init']);
  const { code } = manualExamples('toml assets').find(({ name }) => name.includes('shipping'));
  const pictures = code.replace(/\[\[outputs\]\]\nassets = "lines.*/s, '');
  writeFiles('.', { 'assets.toml': pictures, 'lines.csv': 'id,line\n001,Hello.' });
  expect((await build()).having('made')).toEqual(
    ['cast.json', 'cast.png', 'icons/sword-128.webp', 'icons/sword-64.webp'].map((path) => `public/${path}`),
  );
});

test('--frozen notices metadata that the index does not have yet', async () => {
  await icons();
  await build();
  edit('assets.toml', 'secret sword"', 'secret sword"\nmetadata = { rare = true }');
  const outdated = readFileSync('public/outputs.json');
  await build();
  writeFileSync('public/outputs.json', outdated);
  expect((await build('--frozen')).having('to-make')).toEqual(['public/outputs.json']);
});

test('a plugin can ship an output folder in place of the originals, and buys nothing', async () => {
  const edited = picture(
    'icons/broken',
    'Broken',
    'references = ["icons/sword"]\nmetadata = { rare = true }',
  );
  await icons(edited + WEBP);
  await build();
  const { host } = await openHost({ plugins: [{ id: 'game', pack: resolve('public') }] });
  const { assets, images, media } = host.ctx;
  expect(await assets.list()).toEqual(['icons/broken', 'icons/shield', 'icons/sword']);
  const sword = await assets.get('icons/sword');
  expect(Buffer.from(await media.get(sword))).toEqual(readFileSync('public/icons/sword-8.webp'));
  const { refs, source } = await images.generate({ prompt: 'Broken', references: [sword] });
  expect([source, refs[0].meta]).toMatchObject(['pack', { asset: 'icons/broken', rare: true, width: 8 }]);
  expect(host.submits.total).toBe(0);
});

test('a picture that ships only in an atlas is not bought again by the plugin', async () => {
  await icons(table('icons/**', 'atlas = "icons"'));
  await build();
  const { host } = await openHost({ plugins: [{ id: 'game', pack: resolve('public') }] });
  const refusal = { code: 'NOT_FOUND', message: expect.stringContaining('only a frame of an atlas') };
  await expect(host.ctx.images.generate({ prompt: 'A secret sword' })).rejects.toMatchObject(refusal);
  await expect(host.ctx.assets.get('icons/sword')).rejects.toMatchObject(refusal);
  expect([await host.ctx.assets.list(), host.submits.total]).toEqual([[], 0]);
});

test.each(['ts', 'js'])(
  'with a .%s types module, a misspelt name does not compile',
  { timeout: 120_000 },
  async (extension) => {
    await assetProject({
      'assets.toml': `types = "src/assets.${extension}"\n${ICONS}${WEBP}`,
      'package.json': '{ "type": "module" }',
      'src/game.ts': `import type { AssetsContext } from 'mediawire/sdk';
import { assets } from './assets.js';
export const path: 'icons/sword-16.webp' = assets['icons/sword'].outputs[1].path;
export const width: 16 = assets['icons/sword'].outputs[1].width;
export const good = (pack: AssetsContext) => pack.get('icons/sword');
export const inPage = assets['icons/swrod'];
export const inPlugin = (pack: AssetsContext) => pack.get('icons/sheild');`,
    });
    await build();
    const paths = { 'mediawire/sdk': [`${root}/sdk/context.ts`] };
    const program = ts.createProgram([resolve('src/game.ts')], {
      ...compilerOptions(),
      paths,
      allowJs: true,
      types: [],
      rootDir: '/',
    });
    const errors = ['game.ts', `assets.${extension}`].flatMap((name) =>
      program.getSemanticDiagnostics(program.getSourceFile(resolve(`src/${name}`))),
    );
    expect(errors.map(({ file, start }) => file.getLineAndCharacterOfPosition(start).line + 1)).toEqual([
      6, 7,
    ]);

    edit('assets.toml', `src/assets.${extension}`, 'src/game.ts');
    expect((await build()).err).toMatch(/game\.ts, which mediawire did not write/);
  },
);

const LINE = '[assets.line]\nkind = "speech"\ntext = "Hello there."\n';

test('without ffmpeg, a build that needs it stops before paying, and one that only copies sound goes on', async () => {
  const { mock } = await assetProject({
    'assets.toml': ICONS + LINE + table('**', 'format = ["webp", "ogg"]'),
  });
  const env = { FFMPEG_PATH: 'missing' };
  expect((await mediawire(['build'], { env })).err).toMatch(/needs ffmpeg.*apt install ffmpeg/);
  expect(mock.charges).toBe(0);
  edit('assets.toml', ', "ogg"', '');
  expect((await mediawire(['build'], { env })).status).toBe(0);
  const [copy] = filesIn('public').filter((path) => path.startsWith('line.'));
  expect(readFileSync(`public/${copy}`)).toEqual(readFileSync(`assets/${copy}`));
});

describe.runIf(needs('ffmpeg'))('sound', () => {
  test('lines of unequal loudness come out even, and a damaged one fails alone', async () => {
    const lines = Array.from({ length: 10 }, (_, n) => [
      `${n}.wav`,
      wav(0.6, tone(0.9 / 1.6 ** n, 300 + 100 * n)),
    ]);
    const { art, listed } = drawn({
      ...Object.fromEntries(lines),
      'empty.wav': wav(0.6, tone(0.5)).fill(7, 20, 22),
    });
    await assetProject({ ...art, 'assets.toml': listed + table('**', 'loudness = -18\nformat = "flac"') });
    const { having } = await build();
    expect([having('failed'), having('made').length]).toEqual([['public/empty.flac'], 10]);
    for (const { loudness } of await Promise.all(having('made').map((path) => listen(readFileSync(path))))) {
      expect(Math.abs(loudness + 18)).toBeLessThanOrEqual(1);
    }
  });

  test('cues and subtitles follow a trim, and a loop is not trimmed', async () => {
    const late = wav(2, (time) => (time > 1 ? tone(0.05)(time) : 0));
    const wires = `const file = { data: Buffer.from('${late.toString('base64')}', 'base64'), mimeType: 'audio/wav' };
export default { id: 'late', setup: (host) => host.registerWires({
  speech: [{ id: 'say', synthesize: async () => ({ audio: file, cues: [{ start: 1, end: 1.5, text: 'Hello there.' }] }) }],
  sound: [{ id: 'hum', compose: async () => ({ audio: file }) }],
}) };`;
    const slot = (kind: string, wire: string) =>
      `[covel.${kind}]\nprovider = "late"\nmodel = "m"\nproviderRequestMetadata = { ${kind}Wire = "late/${wire}" }\n`;
    const hum = '[assets.hum]\nkind = "sound"\nprompt = "A hum"\nloop = true\n';
    const recipe = 'trimSilence = true\nloudness = -18\nformat = "ogg"\nsubtitles = "vtt"';
    enterProject({
      'late.mjs': wires,
      'llm.toml': `[mediawire]\nplugins = ["./late.mjs"]\n${slot('speech', 'say')}${slot('sound', 'hum')}`,
      'assets.toml': `${LINE}timestamps = true\n${hum}${table('**', recipe)}`,
    });
    const { err, having } = await build();
    expect(having('made'), err).toEqual(['public/hum.ogg', 'public/line.ogg', 'public/line.vtt']);
    expect(readFileSync('public/line.vtt', 'utf8')).toContain('00:00:00.020 --> 00:00:00.520\nHello there.');
    expect(readJson('public/outputs.json').assets[1].cues).toMatchObject([{ start: 0.02, end: 0.52 }]);
    expect((await listen(readFileSync('public/line.ogg'))).samples.length).toBeLessThan(25_000);
    expect((await listen(readFileSync('public/hum.ogg'))).samples).toHaveLength(48_000);

    edit('public/line.vtt', /\n/g, '\r\n');
    expect((await mediawire(['build', '--frozen'], { env: { FFMPEG_PATH: 'missing' } })).status).toBe(0);
  });
});

import fs, { existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { basename } from 'node:path';
import { createSqliteMediaStore } from 'mediawire';
import { samplePng } from 'mediawire/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { lockFolder } from '../../runtime/features/assets/build/pack-writer.js';
import { edit, hashOf, packEntry, picture, STORY } from '../assets/asset-project.js';
import { enterProject, KEY, mediawire, mockSetUp, writeFiles } from '../cli/project.js';
import { durableBackends } from '../support/backends.js';
import { needs } from '../support/needs.js';
import { eventually } from './chromium.js';
import { hasText, isDecoded, isInSight, isPlayable, PHONE, sharedAssets } from './open-studio.js';

const PAIR =
  picture('mara/neutral', 'Mara') + picture('mara/sad', 'Mara, sad', 'references = ["mara/neutral"]');

const ASKS_AGAIN = { code: 'confirmation_required' };

const REFUSED = /failed\s+\S.*(moderation|safety|refused)/is;

const fakeSlot = (kind: string) =>
  `[covel.${kind}]\nprovider = "test"\nmodel = "test"\nproviderRequestMetadata = { ${kind}Wire = "fake" }\n`;

describe.runIf(needs('chromium'))('the Assets view', () => {
  const openAssets = sharedAssets();
  const { openStudio } = openAssets;

  describe.each(durableBackends)('on $name', (backend) => {
    it('plans, builds through a lost reply and a reload, rerolls once on a double click, and picks back for nothing', async () => {
      const { page, mock, press, button, tile, dialog, status, loseReplies } = await openAssets(
        { 'assets.toml': PAIR },
        { backend },
      );
      await hasText(tile('mara/sad'), 'not built');
      await press('Plan a build…');
      await hasText(
        dialog('Build the assets'),
        /2 assets to make, with 2 requests.*mara\/neutral new\s+0.10/s,
      );
      expect(mock.requests).toEqual([]);

      const hold = mock.hold('submit');
      await loseReplies('**/assets/runs', 1);
      await press('Build for 0.20');
      await hasText(status, 'Building 0/2 · 0.00 of 0.20 spent');
      await page.reload();
      await hasText(status, 'Building 0/2');
      hold.release();
      await hasText(status, '2 made. 0.20 spent.');
      await isDecoded(tile('mara/sad').locator('img'));
      const first = hashOf('assets/mara/neutral.png');

      await press('Open mara/neutral');
      await button('Another take for 0.10').dblclick();
      await hasText(status, 'has a new take. 0.10 spent. 1 asset made from it is now stale.');
      for (const name of ['Take 1', 'Take 2']) await isDecoded(page.getByRole('img', { name }));
      await hasText(tile('mara/sad'), /stale\s+mara\/neutral changed/);
      expect([mock.charges, packEntry('mara/neutral').take]).toEqual([3, 2]);

      await press('Pick take 1');
      await hasText(page.getByRole('figure', { name: 'Take 1' }), 'in the pack');
      await hasText(tile('mara/sad'), 'up to date');
      expect([mock.charges, hashOf('assets/mara/neutral.png')]).toEqual([3, first]);
      await press('Pick take 2');
      await hasText(
        dialog('mara/neutral'),
        'Take 2 is in the pack for mara/neutral, at no cost. 1 asset made from it is now stale.',
      );
      expect(mock.charges).toBe(3);
    });

    it('shows a failure and its reason in a studio that is started later', async () => {
      const { mock, build, store, server } = await openAssets({ 'assets.toml': PAIR }, { backend });
      mock.misbehave('submit', 'moderation');
      await build('Build for 0.20', '2 failed or skipped');
      await server.close();

      const { page, visit } = await openStudio({ config: 'llm.toml', env: { MOCK_API_KEY: KEY }, store });
      await visit('assets');
      await hasText(page.locator('.tile').first(), REFUSED);
      await hasText(page.locator('.tile').last(), /skipped\s+mara\/neutral failed/);
    });
  });

  it('asks again when the manifest or a slot has changed since the plan, even at the same price', async () => {
    const { page, mock, press, runtime, dialog, status, server } = await openAssets({
      'assets.toml': picture('boat'),
    });
    // The page does not hear of the edits, as in the moment before it next asks.
    const json = await (await fetch(`${server.url}/_studio/assets/activity`)).json();
    await page.route('**/assets/activity', (route) => route.fulfill({ json }));
    const agree = async (label: string) => {
      const [reply] = await Promise.all([page.waitForResponse('**/assets/runs'), press(label)]);
      return reply.json();
    };
    await press('Plan a build…');
    await hasText(dialog('Build the assets'), '1 asset to make');
    edit('assets.toml', 'prompt = "boat"', 'prompt = "ship"');
    expect(await agree('Build for 0.10')).toMatchObject(ASKS_AGAIN);
    await hasText(dialog('Build the assets'), /The plan has changed.*1 asset to make/s);

    edit('llm.toml', 'model = "m"', 'model = "other"');
    await runtime.reload();
    writeFileSync('assets.toml', picture('boat', 'ship') + picture('gull'));
    expect(await agree('Build for 0.10')).toMatchObject(ASKS_AGAIN);
    await hasText(dialog('Build the assets'), '2 assets to make');
    edit('llm.toml', 'model = "other"', 'model = "m"');
    await runtime.reload();
    expect([await agree('Build for 0.20'), mock.charges]).toMatchObject([ASKS_AGAIN, 0]);

    await press('Build for 0.20');
    await dialog('Build the assets').waitFor({ state: 'detached' });
    await page.unroute('**/assets/activity');
    await hasText(status, '2 made');
    expect(mock.charges).toBe(2);
  });

  it('shows a plan that changes while it is open, and sells it only once that is noted', async () => {
    const { press, button, status } = await openAssets({ 'assets.toml': picture('boat') });
    await press('Plan a build…');
    await button('Build for 0.10').waitFor();
    writeFileSync('assets.toml', picture('boat') + picture('gull'));
    await eventually(() => button('Build for 0.20').getAttribute('aria-disabled')).toBe('true');
    await press('Go on with it');
    await press('Build for 0.20');
    await hasText(status, '2 made');
  });

  it("holds a build to its plan's cost where a dearer fallback would answer, and caps nothing else", async () => {
    const slots = (toml: string) => {
      const image = toml.slice(0, toml.indexOf('[covel.speech]'));
      const dear = image
        .replace('image]', 'dear]\ntag = "image"')
        .replace('"m"', '"dear"')
        .replace('= 0.1', '= 5');
      return `${image}fallback = "dear"\n${dear}${fakeSlot('speech')}`;
    };
    const { mock, build, tile, ctx } = await openAssets(
      { 'assets.toml': `${picture('boat')}[assets.hello]\nkind = "speech"\ntext = "Hello."` },
      { slots },
    );
    mock.misbehave('submit', 'no-credit');
    await build('Build for 0.10 and more', '1 made, 1 failed');
    await hasText(tile('boat'), 'The accepted price of 0.10 has 0.10 left');
    expect(mock.chargesFor('boat')).toBe(0);
    await ctx.images.generate({ prompt: 'a gull', presetId: 'dear' });
    expect(mock.chargesFor('a gull')).toBe(1);
  });

  it('warns beside the plan of a speaker that has no voice, once for all their lines', async () => {
    const line = (name: string) => `[assets.${name}]\nkind = "speech"\ntext = "${name}"\nvoice = "finn"\n`;
    const { press, dialog } = await openAssets(
      { 'assets.toml': line('hello') + line('bye') },
      { slots: (toml) => toml.replace('[covel.speech]', '[covel.speech]\nvoices = { Mara = "nova" }') },
    );
    await press('Plan a build…');
    await hasText(dialog('Build the assets'), '2 assets to make');
    expect(await dialog('Build the assets').getByText('The speaker "finn" is not mapped').count()).toBe(1);
  });

  it('warns beside the plan of a build or another take where a budget would refuse part of it', async () => {
    const { page, mock, press, button, dialog, status } = await openAssets(
      { 'assets.toml': `${PAIR}[assets.hello]\nkind = "speech"\ntext = "Hello."` },
      { slots: (toml) => `${toml}[[mediawire.budgets]]\nlimit = 0.15\n` },
    );
    await press('Plan a build…');
    await hasText(
      dialog('Build the assets'),
      /will refuse slot "speech".*0.15 left, and this plan needs 0.20/s,
    );
    expect(mock.requests).toEqual([]);
    await press('Cancel');

    await press('Open mara/neutral');
    await press('Build this asset…');
    await button('Build for 0.10').waitFor();
    expect(await page.getByText('The budget of').count()).toBe(0);
    await press('Build for 0.10');
    await hasText(status, '1 made');
    await hasText(dialog('mara/neutral'), '0.05 left, and this plan needs 0.10');
    expect(mock.charges).toBe(1);
  });

  it('marks what failed and what that skipped until the request changes, and builds one asset alone', async () => {
    const { page, mock, press, build, tile, names, status } = await openAssets({ 'assets.toml': PAIR });
    mock.misbehave('submit', 'moderation');
    await build('Build for 0.20', '0 made, 2 failed or skipped');
    await page.reload();
    await hasText(tile('mara/neutral'), REFUSED);
    await hasText(tile('mara/sad'), /skipped\s+mara\/neutral failed/);

    edit('assets.toml', 'prompt = "Mara"', 'prompt = "Mara, a keeper"');
    await hasText(tile('mara/sad'), 'not built');
    await press('Open mara/neutral');
    await press('Build this asset…');
    await press('Build for 0.10');
    await hasText(status, '1 made');
    await press('Close');
    await page.getByRole('radio', { name: 'To make' }).check();
    await eventually(names).toEqual(['mara/sad']);
    expect(mock.charges).toBe(1);
  });

  it('keeps a failure through a build of another asset, and through a second try that is stopped', async () => {
    const { page, mock, press, build, tile, status } = await openAssets({ 'assets.toml': picture('boat') });
    mock.misbehave('submit', 'moderation');
    await build('Build for 0.10', '1 failed');
    writeFileSync('assets.toml', picture('boat') + picture('gull'));
    await press('Open gull');
    await press('Build this asset…');
    await press('Build for 0.10');
    await hasText(status, '1 made');
    await press('Close');
    await hasText(tile('boat'), REFUSED);

    const hold = mock.hold('submit');
    await build('Build for 0.10', 'Building 0/1');
    await press('Stop');
    await hasText(status, /Stopping|Stopped/);
    hold.release();
    await hasText(status, 'Stopped: 0 made');
    await page.reload();
    await hasText(tile('boat'), REFUSED);
  });

  it('drops a failure once the command line has built the asset, or its reference is another file', async () => {
    const { mock, press, build, tile } = await openAssets({ 'assets.toml': picture('mara/neutral', 'Mara') });
    await build('Build for 0.10', '1 made');
    writeFileSync('assets.toml', PAIR + picture('boat'));
    mock.misbehave('submit', 'moderation', 2);
    await build('Build for 0.20', '2 failed');
    for (const name of ['mara/sad', 'boat']) await hasText(tile(name), REFUSED);

    expect((await mediawire(['build', 'boat'])).status).toBe(0);
    expect((await mediawire(['reroll', 'mara/neutral'])).status).toBe(0);
    rmSync('assets/boat.png');
    await press('Refresh');
    await hasText(tile('boat'), /stale\s+its file is missing/);
    await hasText(tile('mara/sad'), 'not built');
  });

  it('sends nothing more once the studio closes, and frees the folder', async () => {
    const { mock, build, runtime } = await openAssets({ 'assets.toml': PAIR });
    const hold = mock.hold('submit');
    await build('Build for 0.20', 'Building 0/2');
    await eventually(() => mock.charges).toBe(1);
    const closed = runtime.close();
    hold.release();
    await closed;
    expect([mock.charges, existsSync('assets/.pack-lock')]).toEqual([1, false]);
  });

  it('leaves a file that someone edited, even one edited after the plan was shown', async () => {
    const { page, mock, press, button, build, tile, dialog, status } = await openAssets({
      'assets.toml': picture('boat') + picture('gull'),
    });
    await build('Build for 0.20');
    await press('Open boat');
    await button('Another take for 0.10').waitFor();
    const retouched = samplePng('retouched');
    writeFileSync('assets/boat.png', retouched);
    await press('Another take for 0.10');
    await hasText(dialog('boat'), 'was edited after it was built');
    await press('Close');

    writeFileSync('assets.toml', picture('boat', 'ship') + picture('gull', 'tern'));
    await hasText(tile('gull'), /stale\s+prompt changed/);
    await hasText(tile('boat'), /left alone\s+assets\/boat.png was edited/);
    await build('Build for 0.10', '1 made, 1 failed');
    expect([mock.charges, readFileSync('assets/boat.png')]).toEqual([3, Buffer.from(retouched)]);
    expect([await page.getByRole('dialog').count(), await status.count()]).toEqual([0, 1]);
  });

  it('waits for a build from the command line, and then shows its files and shares its takes', async () => {
    const { mock, files } = await mockSetUp();
    enterProject({ ...files, 'assets.toml': picture('boat') });
    const store = await createSqliteMediaStore('shared.db');
    onTestFinished(() => store.close());
    const { page, visit, press, button } = await openStudio({
      config: 'llm.toml',
      env: { MOCK_API_KEY: KEY },
      store,
    });
    await visit('assets');
    await press('Plan a build…');
    await button('Build for 0.10').waitFor();

    const hold = mock.hold('submit');
    const building = mediawire(['build', '--database', 'shared.db']);
    await eventually(() => mock.charges).toBe(1);
    await press('Build for 0.10');
    await hasText(page.getByRole('dialog'), 'Another build is writing to the pack');
    await press('Cancel');
    await hasText(page.getByRole('main'), 'Its results will show when it has ended');
    hold.release();
    expect((await building).status).toBe(0);
    await isDecoded(page.locator('.tile img'));

    expect((await mediawire(['reroll', 'boat', '--database', 'shared.db'])).status).toBe(0);
    await press('Open boat');
    await press('Pick take 1');
    await hasText(page.getByRole('figure', { name: 'Take 1' }), 'in the pack');
    expect(mock.charges).toBe(2);
  });

  it('tells how to start with no manifest, and lists its problems by file and line', async () => {
    const { page, button, names } = await openAssets();
    await hasText(page.getByRole('main'), /There is no assets.toml here.*mediawire init/s);
    const example = await page.locator('main pre').last().innerText();
    expect(await button('Plan a build…').count()).toBe(0);

    writeFiles('.', { ...STORY, 'lines.csv': 'id,speaker,line\n../1,mara,Hi\n' });
    edit('assets.toml', '["mara/neutral"', '["<b>mara/neutral"');
    const problems = page.getByRole('list', { name: 'Problems' }).getByRole('listitem');
    await eventually(() => problems.allInnerTexts()).toEqual([
      expect.stringMatching(/^assets.toml, line 4: .*"<b>mara\/neutral"/),
      expect.stringMatching(/^lines.csv, row 2: /),
    ]);
    writeFileSync('lines.csv', STORY['lines.csv']);
    await eventually(() => problems.count()).toBe(1);

    writeFileSync('assets.toml', example);
    await eventually(names).toEqual(['backgrounds/harbour', 'lines/welcome']);
    writeFiles('.', { 'assets/pack.json': '{' });
    await hasText(page.getByRole('alert'), 'pack.json is damaged');
  });

  it('loads speech and video only when asked, and serves only the listed bytes, by name and in ranges', async () => {
    const name = 'lines/#1 50% & é';
    const { page, server, press, button, build, tile, post } = await openAssets(
      {
        'assets.toml': `[assets."${name}"]\nkind = "speech"\ntext = "Hello."\n[assets.intro]\nkind = "video"\nprompt = "Waves"`,
      },
      { slots: (toml) => toml + fakeSlot('video') },
    );
    const asked: string[] = [];
    page.on('request', (request) => asked.push(request.url()));
    await build('Build at an unknown cost', 'not counting 2 assets with no price');
    await hasText(tile('intro'), 'up to date');
    await button(`Play ${name}`).waitFor();
    expect(asked.filter((url) => url.includes('name=lines'))).toEqual([]);
    await press(`Play ${name}`);
    await eventually(() =>
      tile(name)
        .locator('audio')
        .evaluate((audio) => audio.played.length),
    ).toBe(1);
    expect(asked.filter((url) => url.includes('name=intro'))).toEqual([]);
    await press('Open intro');
    await isPlayable(page.getByRole('dialog').locator('video'));
    await press('Close');

    const [{ path, sha256: id, size }] = packEntry(name).files;
    const get = (query, headers = {}) =>
      fetch(`${server.url}/_studio/assets/file?${new URLSearchParams(query)}`, { headers });
    const part = await get({ name, id }, { range: 'bytes=2-5' });
    expect(Buffer.from(await part.arrayBuffer())).toEqual(readFileSync(`assets/${path}`).subarray(2, 6));
    expect(Object.fromEntries(part.headers)).toMatchObject({
      'content-range': `bytes 2-5/${size}`,
      'x-content-type-options': 'nosniff',
      'cache-control': expect.stringContaining('immutable'),
    });
    const origin = { origin: 'https://elsewhere.example' };
    const refused = [
      await get({ name: '../llm.toml', id: hashOf('llm.toml') }),
      await get({ name: 'intro', id }),
      await get({ name, id }, origin),
      await post('plan', { type: 'build' }, origin),
      await post('plan', { type: 'build', force: true }),
    ];
    expect(refused.map(({ status }) => status)).toEqual([404, 404, 403, 403, 400]);
    writeFileSync(`assets/${path}`, Buffer.alloc(size));
    expect((await get({ name, id })).status).toBe(404);
    rmSync(`assets/${path}`);
    await press('Refresh');
    await hasText(tile(name), 'its file is missing');
    await build('Build for nothing', '1 made. 0.00 spent');
    expect([await button(`Play ${name}`).count(), await page.getByRole('alert').count()]).toEqual([1, 0]);
  });

  it('acts once on a start that is repeated after its build has failed', async () => {
    const { mock, post, status } = await openAssets({ 'assets.toml': picture('boat') });
    mock.misbehave('submit', 'moderation');
    const task = { type: 'build' };
    const { fingerprint } = await (await post('plan', task)).json();
    const start = () => post('runs', { task, fingerprint }, { 'idempotency-key': 'one' });
    await start();
    await hasText(status, '1 failed');
    expect(await (await start()).json()).toMatchObject({ state: 'ended', failed: 1 });
    expect(mock.requests).toHaveLength(1);
  });

  it('shows a page of 2,000 assets, loads only the pictures near the screen, and searches them all', async () => {
    const { page, build, press, names, focused, tile } = await openAssets({
      'assets.toml': picture('first', 'Straße'),
    });
    await build('Build for 0.10');
    const entry = packEntry('first');
    const bytes = readFileSync('assets/first.png');
    const all = Array.from({ length: 2000 }, (_, index) => `set/${`${index}`.padStart(4, '0')}`);
    const entries = all.map((name) => ({
      ...entry,
      name,
      files: [{ ...entry.files[0], path: `${name}.png` }],
    }));
    await page.goto('about:blank');
    writeFiles('.', {
      ...Object.fromEntries(all.map((name) => [`assets/${name}.png`, bytes])),
      'assets/pack.json': JSON.stringify({ version: 1, assets: entries }),
      'assets.toml': all.map((name) => picture(name, 'Straße')).join(''),
    });

    const asked: string[] = [];
    page.on('request', (request) => asked.push(request.url()));
    const count = (part: string) => asked.filter((url) => url.includes(part)).length;
    await page.setViewportSize(PHONE);
    await page.goBack();
    await isDecoded(tile('set/0000').locator('img'));
    await hasText(page.getByRole('main'), /Up to date\s+2,000.*1–48 of 2,000/s);
    expect(count('/assets/file')).toBeLessThan(12);
    expect(await page.locator('main *').count()).toBeLessThan(1200);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);

    await press('Next');
    await hasText(page.getByRole('main'), '49–96 of 2,000');
    expect([await focused(), count('rescan=true')]).toEqual(['Next', 1]);
    await page.getByRole('searchbox').fill('STRASSE 199');
    await eventually(async () => (await names()).length).toBe(12);
    await page.reload();
    await eventually(async () => (await names())[0]).toBe('set/0199');
  });

  it('reads a file of the pack again only when it has changed, even to the same size and date', async () => {
    const { server, build, press, tile } = await openAssets({
      'assets.toml': picture('boat') + picture('gull'),
    });
    await build('Build for 0.20', '2 made');
    const rescan = () => fetch(`${server.url}/_studio/assets?rescan=true`);
    const date = new Date('2020-01-01');
    utimesSync('assets/boat.png', date, date);
    await rescan();

    const open = vi.spyOn(fs, 'openSync');
    syncBuiltinESMExports();
    onTestFinished(() => {
      open.mockRestore();
      syncBuiltinESMExports();
    });
    writeFileSync('assets/boat.png', readFileSync('assets/boat.png').reverse());
    utimesSync('assets/boat.png', date, date);
    open.mockClear();
    await press('Refresh');
    await hasText(tile('boat'), 'was edited');
    const opened = open.mock.calls.map(([path]) => basename(`${path}`));
    expect(new Set(opened.filter((name) => name.endsWith('.png')))).toEqual(new Set(['boat.png']));
  });

  it('works by keyboard on a phone, where Enter twice builds nothing', async () => {
    const { page, mock, button, focused, status, dialog } = await openAssets({
      'assets.toml': picture('boat'),
    });
    const keys = async (...names: string[]) => {
      for (const name of names) await page.keyboard.press(name);
    };
    await page.setViewportSize(PHONE);
    const unlock = lockFolder('assets');
    await eventually(() => button('Plan a build…').getAttribute('aria-disabled')).toBe('true');
    unlock();
    await eventually(() => button('Plan a build…').getAttribute('aria-disabled')).toBe('false');

    await button('Open boat').press('Enter');
    await button('Build this asset…').press('Enter');
    await button('Build for 0.10').waitFor();
    await keys('Enter');
    await dialog('Build boat').waitFor({ state: 'hidden' });
    await eventually(() => button('Build this asset…').getAttribute('aria-disabled')).toBe('false');
    await keys('Enter');
    await isInSight(button('Build for 0.10'));
    await eventually(focused).toBe('Cancel');
    await keys('Tab', 'Enter');
    await hasText(status, '1 made');
    await eventually(focused).toBe('Another take for 0.10');
    await keys('Escape');
    await eventually(focused).toBe('Open boat');
    expect(mock.charges).toBe(1);
  });
});

import { MediaError } from 'mediawire/sdk';
import { describe, expect, it } from 'vitest';
import { needs } from '../support/needs.js';
import { eventually, LAN_HOST } from './chromium.js';
import { hasText, isDecoded, isPlayable, sharedStudio } from './open-studio.js';

const MARKUP = '<img src=x onerror="alert(1)"> a "harbour"';

describe.runIf(needs('chromium'))('generating in the studio', () => {
  const openStudio = sharedStudio();

  async function openForm() {
    const studio = await openStudio();
    await studio.visit('generate');
    const prompt = studio.page.getByLabel('Prompt');
    await prompt.fill(MARKUP);
    return { ...studio, prompt, take: (n: number) => studio.page.getByRole('figure', { name: `Take ${n}` }) };
  }

  it('shows progress, then the picture as generated, and as cached when asked again', async () => {
    const { page, fakes, press, prompt, take } = await openForm();
    fakes.image.reply({ polls: [40], warnings: ['The size was rounded.'] });
    const first = fakes.image.hold('poll');
    const second = fakes.image.hold('poll');
    await press('Generate');
    await first.reached;
    first.release();
    await hasText(take(1), 'The provider is working · 40%');
    expect(await page.getByRole('progressbar').getAttribute('value')).toBe('40');
    second.release();

    await hasText(take(1), /The size was rounded.*generated/s);
    await isDecoded(take(1).locator('img'));
    expect(await page.getByRole('article').getByRole('heading').innerText()).toBe(MARKUP);

    await prompt.press('Control+Enter');
    await hasText(take(1), 'cached');
    expect(fakes.image.calls).toHaveLength(1);
  });

  it('sets another take beside the first, and finds both after a reload', async () => {
    const { page, fakes, press, take } = await openForm();
    await press('Generate');
    await hasText(take(1), 'generated');
    await press('Another take');
    await hasText(take(2), 'generated');

    await page.reload();
    for (const n of [1, 2]) await isDecoded(take(n).locator('img'));
    const [left, right] = [await take(1).boundingBox(), await take(2).boundingBox()];
    expect(right.y).toBe(left.y);
    expect(right.x).toBeGreaterThan(left.x);
    expect(fakes.image.calls).toHaveLength(2);

    await page.setViewportSize({ width: 360, height: 700 });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  });

  it('stays usable while more takes run than a browser has connections', async () => {
    const { page, fakes, press, visit } = await openForm();
    const hold = fakes.image.hold('submit', 8);
    await press('Generate');
    for (let more = 0; more < 7; more++) await press('Another take');
    await visit('slots');
    await page.getByRole('table', { name: 'Slots' }).waitFor();
    hold.release();
    await visit('generate');
    await eventually(() => page.getByText('generated', { exact: true }).count()).toBe(8);
  });

  it('copies code that makes the same request', async () => {
    const { page, ctx, press, take } = await openForm();
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await page.getByText('Options').click();
    await page.getByLabel('Pictures').fill('2');
    await page.getByLabel('Background').selectOption({ label: 'opaque' });
    await press('Generate');
    await press('Another take');
    await hasText(take(2), 'generated');
    await press('Copy as code', take(2));
    await press('Copy');
    await page.getByText('Copied').waitFor();

    const code = await page.evaluate(() => navigator.clipboard.readText());
    expect(code).toMatch(/n: 2,.*background: "opaque",.*take: 2,/s);
    const run = new Function('ctx', `return (async () => { ${code} return [refs.length, cached]; })()`);
    expect(await run(ctx)).toEqual([2, true]);

    await page.keyboard.press('Escape');
    await eventually(() => page.evaluate(() => document.activeElement.ariaLabel)).toBe('Copy as code');
  });

  it('plays speech over plain HTTP, and selects the code where there is no clipboard', async () => {
    const { page, server, press } = await openStudio();
    await page.goto(server.url.replace('127.0.0.1', LAN_HOST));
    await page.getByLabel('Slot', { exact: true }).selectOption('speech');
    await page.getByLabel('Text').fill('Good evening.');
    await press('Generate');
    await isPlayable(page.locator('audio'));

    await press('Copy as code');
    await press('Copy');
    await eventually(() => page.evaluate(() => `${getSelection()}`)).toContain('ctx.speech.generate');
  });

  it('shows a failure with its code, and tries again only when asked', async () => {
    const { fakes, press, take } = await openForm();
    fakes.image.fail('submit', new MediaError('PROVIDER_REFUSED', 'No credit.'));
    await press('Generate');
    await hasText(take(1).getByRole('alert'), /No credit.*PROVIDER_REFUSED/);
    expect(fakes.image.calls).toHaveLength(1);
    await press('Try again');
    await hasText(take(1), 'generated');
  });

  it('collects a request that it stopped waiting for, without paying again', async () => {
    const { page, fakes, press, take } = await openForm();
    const hold = fakes.image.hold('submit');
    await press('Generate');
    await hold.reached;
    await press('Stop waiting');
    await page.getByText('No takes yet').waitFor();
    hold.release();
    await press('Generate');
    await isDecoded(take(1).locator('img'));
    expect(fakes.image.calls).toHaveLength(1);
  });

  it('says so when the server goes away', async () => {
    const { fakes, server, press, take } = await openForm();
    fakes.image.hold('submit');
    await press('Generate');
    await hasText(take(1), 'Sent to the provider');
    await server.close();
    await hasText(take(1), 'The connection was lost');
    await press('Try again');
    await hasText(take(1), 'The server did not answer');
  });

  it('releases its pictures on leaving, and shows the placeholder for one that was deleted', async () => {
    const { page, store, press, visit, take } = await openForm();
    const liveCount = () => page.evaluate(() => liveUrls.size);
    await press('Generate');
    await isDecoded(take(1).locator('img'));
    expect(await liveCount()).toBe(1);
    await visit('slots');
    await eventually(liveCount).toBe(0);

    await store.delete((await store.listAssets())[0].id);
    await visit('generate');
    await hasText(take(1), 'Media unavailable');
    await press('Generate');
    await isDecoded(take(1).locator('img'));
  });

  it('keeps takes apart by session, remembers the choice, and deletes a session after asking', async () => {
    const { page, runtime, press, take } = await openForm();
    const picker = page.getByRole('combobox', { name: 'Session' });
    await press('Generate');
    await hasText(take(1), 'generated');

    await press('New session');
    await page.getByLabel('Name').fill('a:b');
    await press('Create');
    await hasText(page.getByRole('dialog').getByRole('alert'), 'colon');
    await page.getByLabel('Name').fill('two / 2?');
    await press('Create');
    await page.getByText('No takes yet').waitFor();
    await eventually(() => picker.inputValue()).toBe('two / 2?');
    await page.reload();
    await eventually(() => picker.inputValue()).toBe('two / 2?');

    const deleteSession = async () => {
      await press('Delete session');
      await press('Delete session', page.getByRole('dialog'));
    };
    await deleteSession();
    await isDecoded(take(1).locator('img'));
    expect(await runtime.getSession('two / 2?')).toBeNull();
    await deleteSession();
    await page.getByText('No takes yet').waitFor();
    expect(await runtime.getSession('studio')).not.toBeNull();
  });
});

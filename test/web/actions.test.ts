import { definePlugin, z } from 'mediawire/sdk';
import { describe, expect, it } from 'vitest';
import storybook from '../../plugins-example/storybook/index.js';
import { needs } from '../support/needs.js';
import { eventually } from './chromium.js';
import { hasText, isDecoded, isPlayable, sharedStudio } from './open-studio.js';

const echo = definePlugin({
  id: 'echo',
  setup(host) {
    const input = z.object({
      title: z.string().max(20).describe('Shown on the cover'),
      pageCount: z.int().min(1).default(8),
      mood: z.enum(['calm', 'wild']).default('wild'),
      scale: z.number().nullable().optional(),
      colour: z.boolean().default(true),
      tags: z.array(z.string()).optional(),
    });
    host.registerAction('typed', { input, run: (_, given) => given });
    host.registerAction('free', { run: (_, given) => given });
  },
});

describe.runIf(needs('chromium'))("running a plugin's action in the studio", () => {
  const openStudio = sharedStudio();

  async function openAction(id: string) {
    const studio = await openStudio({ plugins: [storybook, echo] });
    await studio.visit('actions');
    await studio.page.getByRole('combobox', { name: 'Action' }).selectOption(id);
    const result = studio.page.getByRole('region', { name: 'Result' });
    const json = async () => JSON.parse(await result.locator('pre').innerText());
    return { ...studio, result, json };
  }

  it('shows its progress, then every file that it returns with its mark', async () => {
    const { page, fakes, press, result } = await openAction('storybook/scene');
    const hold = fakes.music.hold('submit');
    await page.getByRole('textbox', { name: 'Text' }).fill('The boats come home.');
    await press('Run');
    await result.getByRole('progressbar').waitFor();
    hold.release();

    await isDecoded(result.getByRole('img', { name: 'illustration' }));
    await isPlayable(result.getByRole('figure', { name: 'theme' }).locator('audio'));
    expect(await result.locator('.badge').allInnerTexts()).toEqual(Array(3).fill('generated'));
    await press('Run');
    await eventually(() => result.locator('.badge').allInnerTexts()).toEqual(Array(3).fill('cached'));
  });

  it('makes a typed form from the schema, with its defaults', async () => {
    const { page, press, json } = await openAction('echo/typed');
    await page.getByText('Shown on the cover').waitFor();
    await page.getByLabel('Title').fill('Tides');
    await press('Run');
    await eventually(json).toEqual({ title: 'Tides', pageCount: 8, mood: 'wild', colour: true });

    await page.getByLabel('Page count').fill('12');
    await page.getByLabel('Mood').selectOption({ label: 'calm' });
    await page.getByLabel('Scale').fill('0.5');
    await page.getByLabel('Colour').uncheck();
    await page.getByLabel('Tags').fill('["sea"]');
    await press('Run');
    const edited = { title: 'Tides', pageCount: 12, mood: 'calm', scale: 0.5, colour: false, tags: ['sea'] };
    await eventually(json).toEqual(edited);
    await press('Run');
    await eventually(json).toEqual(edited);
    await press('Copy as code');
    await hasText(page.getByRole('dialog'), /session\.run\("echo\/typed", \{\s+title: "Tides"/);
  });

  it('names a field that is wrong, and keeps what was typed', async () => {
    const { page, press } = await openAction('echo/typed');
    await page.getByLabel('Title').fill('A title that is far too long');
    await page.getByLabel('Tags').fill('sea');
    await press('Run');
    await hasText(page.getByRole('alert'), 'Tags is not valid JSON');
    await page.getByLabel('Tags').clear();
    await press('Run');
    await hasText(page.getByRole('region').getByRole('alert'), /title.*INVALID_REQUEST/);
    expect(await page.getByLabel('Title').inputValue()).toBe('A title that is far too long');
  });

  it('takes JSON for an action with no schema', async () => {
    const { page, press, json } = await openAction('echo/free');
    await page.getByLabel('Input').fill('[1, "<b>two</b>"]');
    await press('Run');
    await eventually(json).toEqual([1, '<b>two</b>']);
  });

  it('offers only the plugins that the session enables', async () => {
    const { page, runtime, visit } = await openStudio({ plugins: [storybook] });
    await runtime.openSession('studio', { plugins: [] });
    await visit('actions');
    await hasText(page.getByRole('main'), 'No plugin here has an action');
  });
});

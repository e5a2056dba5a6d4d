import { describe, expect, it } from 'vitest';
import { edit, picture } from '../assets/asset-project.js';
import { enterProject, KEY, mockSetUp } from '../cli/project.js';
import { needs } from '../support/needs.js';
import { eventually } from './chromium.js';
import { controlsOf, hasText, isDecoded, sharedStudio } from './open-studio.js';

describe.runIf(needs('chromium'))("the studio against a provider's bill", () => {
  const openStudio = sharedStudio();

  /** A picture costs 0.10. */
  async function openProject(view = 'generate', files = {}) {
    const { mock, files: setUp } = await mockSetUp();
    enterProject({ ...setUp, ...files });
    const studio = await openStudio({ config: 'llm.toml', env: { MOCK_API_KEY: KEY } });
    const { page, runtime } = studio;
    await studio.visit(view);
    if (view === 'generate') await page.getByLabel('Prompt').fill('a boat');
    return {
      ...{ ...studio, mock },
      question: page.getByRole('dialog').last(),
      take: (n: number) => page.getByRole('figure', { name: `Take ${n}` }),
      async changeSlot({ model = 'm', price = 2.5 }) {
        edit('llm.toml', 'model = "m"', `model = "${model}"`);
        edit('llm.toml', 'perImage = 0.1', `perImage = ${price}`);
        await runtime.reload();
      },
      /** The page hears of no change from here on, as in the moment before it next asks. */
      async freeze() {
        for (const path of ['status', 'assets/activity']) {
          const json = await (await fetch(`${studio.server.url}/_studio/${path}`)).json();
          await page.route(`**/_studio/${path}`, (route) => route.fulfill({ json }));
        }
      },
    };
  }

  describe.each([
    ['has not heard of it', true],
    ['has followed it', false],
  ])('after a change of slot, where the page %s', (_, isFrozen) => {
    it('asks with the new price at Generate, which had said "Already paid for"', async () => {
      const { page, mock, generate, press, button, question, changeSlot, freeze } = await openProject();
      await generate();
      await hasText(page.getByLabel('Estimate'), 'Already paid for');
      await page.getByText('Cost 0.10').waitFor();
      if (isFrozen) await freeze();
      await changeSlot({ model: 'dear' });
      await button(isFrozen ? 'Generate' : 'Generate for 2.50').click();
      await hasText(question, /now has the model dear.*About 2.50/s);
      expect(mock.charges).toBe(1);
      await press('Make it for 2.50');
      await page.getByText('Cost 2.50').waitFor();
      expect(mock.charges).toBe(2);
    });

    it('asks with the new price at Try again and at Another take', async () => {
      const { mock, generate, press, button, question, take, changeSlot, freeze } = await openProject();
      await generate();
      await hasText(take(1), 'Cost 0.10');
      mock.misbehave('submit', 'moderation');
      await press('Another take for 0.10');
      await button('Try again for 0.10').waitFor();
      if (isFrozen) await freeze();
      await changeSlot({});
      for (const verb of ['Try again', 'Another take']) {
        await press(isFrozen && verb === 'Try again' ? 'Try again for 0.10' : `${verb} for 2.50`);
        await hasText(question, /The price was 0.10.*Make it for 2.50/s);
        await press('Cancel');
      }
      expect(mock.charges).toBe(1);
    });

    it("asks with the new price at an asset's Another take", async () => {
      const { page, mock, press, button, question, changeSlot, freeze } = await openProject('assets', {
        'assets.toml': picture('boat'),
      });
      await press('Plan a build…');
      await press('Build for 0.10');
      await page.getByText('1 made').waitFor();
      await press('Open boat');
      await button('Another take for 0.10').waitFor();
      if (isFrozen) await freeze();
      await changeSlot({});
      await press(`Another take for ${isFrozen ? '0.10' : '2.50'}`);
      await hasText(question, /The plan has changed.*Make it for 2.50/s);
      expect(mock.charges).toBe(1);
    });
  });

  it('answers a press for a take that is on its card, though the page has not heard that its job ended', async () => {
    const { page, mock, generate, press, question, take, changeSlot, freeze } = await openProject();
    await page.route('**/api/sessions/*/jobs/*', () => {});
    await generate();
    await eventually(async () => {
      await page.evaluate(() => dispatchEvent(new Event('focus')));
      return page.getByText('Cost 0.10').count();
    }).toBe(1);
    await hasText(page.getByLabel('Estimate'), 'Already paid for');
    await freeze();
    await changeSlot({ model: 'dear' });
    await press('Generate');
    await hasText(question, /now has the model dear.*About 2.50/s);
    expect([mock.charges, await take(1).count()]).toEqual([1, 1]);
  });

  it("starts no second job for a take on its way, but makes a new model's take beside it", async () => {
    const { page, mock, session, generate, press, button, take, changeSlot } = await openProject();
    const hold = mock.hold('submit');
    await generate();
    await hold.reached;
    await hasText(take(1), 'Sent to the provider');
    await press('Generate');
    await button('Generate').click({ trial: true });
    expect(await session.jobs()).toHaveLength(1);
    await changeSlot({ model: 'dear' });
    await press('Generate for 2.50');
    await press('Make it for 2.50');
    await page.getByText('Cost 2.50').waitFor();
    hold.release();
    await page.getByText('Cost 0.10').waitFor();
    expect(mock.charges).toBe(2);
  });

  it('holds a take to the price that was shown, where a dearer fallback would answer', async () => {
    const { page, mock, runtime, generate, take } = await openProject();
    const dear = `[covel.dear]\ntag = "image"\nprovider = "mock"\nmodel = "dear"\nbaseUrl = "${mock.url}"\npricing = { perImage = 5 }\n`;
    edit('llm.toml', '[covel.speech]', `fallback = "dear"\n${dear}[covel.speech]`);
    await runtime.reload();
    mock.misbehave('submit', 'no-credit');
    await page.reload();
    await generate();
    await hasText(take(1), 'The accepted price of 0.10');
    expect(mock.charges).toBe(0);
  });

  it('shows totals that add up to the bill when a build is stopped and run again', async () => {
    const { page, mock, press } = await openProject('assets', {
      'assets.toml': picture('boat') + picture('gull') + picture('sail', 'Sail', 'references = ["boat"]'),
    });
    const status = page.getByRole('region', { name: 'Last build' });
    const hold = mock.hold('submit', 2);
    await press('Plan a build…');
    await press('Build for 0.30');
    await eventually(() => mock.charges).toBe(2);
    await press('Stop');
    await hasText(status, 'Stopping');
    hold.release();
    await hasText(status, 'Stopped: 0 made. 0.20 spent.');

    await press('Plan a build…');
    await press('Build for 0.10');
    await hasText(status, '3 made. 0.10 spent.');
    expect(mock.charges).toBe(3);
  });

  it('gives a collected take the cost that its first caller paid', async () => {
    const { mock, ctx, generate, take } = await openProject();
    const hold = mock.hold('submit');
    const leaving = new AbortController();
    const left = ctx.images.generate({ prompt: 'a boat', signal: leaving.signal }).catch(() => {});
    await hold.reached;
    leaving.abort();
    await left;
    hold.release();
    await generate();
    await hasText(take(1), /collected\s+Cost 0.10/);
    expect(mock.charges).toBe(1);
  });

  it('keeps both paid pictures when a provider twice gives one of three, each under a name of its own', async () => {
    const { page, mock, press, button, download, take } = await openProject();
    // The fault takes one picture off the batch, so two asked for are one given.
    mock.misbehave('submit', 'fewer', 2);
    await page.getByText('Options').click();
    await page.getByLabel('Pictures').fill('2');
    await press('Generate for 0.20');
    await hasText(take(1), 'generated');
    await press('Generate for 0.20');
    await eventually(() => page.getByText('Cost 0.10').count()).toBe(2);
    await page.reload();
    await eventually(() => take(1).count()).toBe(2);
    const files = [];
    for (const figure of await take(1).all()) {
      await isDecoded(figure.locator('img'));
      files.push(await download('Download', figure));
    }
    expect(files.map(({ name }) => name)).toEqual(['a boat.png', 'a boat (try 2).png']);
    expect([files[0].bytes.equals(files[1].bytes), mock.charges, await button('Try again').count()]).toEqual([
      false,
      2,
      0,
    ]);
  });

  it("makes a new take in a second tab, past the other tab's and the host's", async () => {
    const { page, server, mock, ctx, generate, press, take } = await openProject();
    await generate();
    await hasText(take(1), 'generated');
    const second = await page.context().newPage();
    await second.goto(server.url);
    await controlsOf(second).button('Another take for 0.10').waitFor();

    const hold = mock.hold('submit');
    await press('Another take for 0.10');
    await hold.reached;
    await ctx.images.generate({ prompt: 'a boat', take: 3 });
    await controlsOf(second).press('Another take for 0.10');
    hold.release();
    await hasText(second.getByRole('article'), /Take 1.*Take 2\s+generated.*Take 4\s+generated/s);
    expect(mock.charges).toBe(4);
  });
});

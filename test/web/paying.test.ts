import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sampleWav } from 'mediawire/testing';
import { describe, expect, it } from 'vitest';
import { durableBackends } from '../support/backends.js';
import { needs } from '../support/needs.js';
import { tempFolder } from '../support/temp-folder.js';
import { eventually } from './chromium.js';
import { hasText, isDecoded, SLOTS, sharedStudio } from './open-studio.js';

describe.runIf(needs('chromium'))('paying for takes in the studio', () => {
  const openStudio = sharedStudio();

  async function openForm(options = {}) {
    const studio = await openStudio(options);
    const { page } = studio;
    await studio.visit('generate');
    await page.getByLabel('Prompt').fill('a boat');
    return {
      ...studio,
      take: (n: number) => page.getByRole('figure', { name: `Take ${n}` }),
      marksByCard: () =>
        page
          .getByRole('article')
          .evaluateAll((cards) =>
            cards.map((card) => [...card.querySelectorAll('.badge')].map((mark) => mark.textContent)),
          ),
    };
  }

  describe.each(durableBackends)('on $name', (backend) => {
    it('finishes a slow take after a lost reply, a reload and a change of session, and a double click buys one more', async () => {
      const { page, runtime, session, fakes, button, generate, chooseSession, loseReplies, take } =
        await openForm({ backend });
      await runtime.openSession('other');
      const hold = fakes.image.hold('submit');
      await loseReplies('**/jobs', 1);
      await generate();
      await hasText(take(1), 'Sent to the provider');
      await page.reload();
      await hasText(take(1), 'Sent to the provider');
      await chooseSession('other');
      await page.getByText('No takes yet').waitFor();
      await chooseSession('studio');
      await hasText(take(1), 'Sent to the provider');
      hold.release();
      await hasText(take(1), /generated\s+Cost 0.04/);

      // The slowest double click: the first take has ended before the second press.
      await button('Another take').hover();
      for (const clickCount of [1, 2]) {
        await page.mouse.down({ clickCount });
        await page.mouse.up({ clickCount });
        await hasText(take(2), 'generated');
      }
      await button('Another take').click({ trial: true });
      expect([fakes.image.calls.length, (await session.jobs()).length]).toEqual([2, 2]);
    });
  });

  it('moves the seed on for another take, and copies the code that was run', async () => {
    const { page, fakes, generate, press, take } = await openForm();
    await page.getByText('Options').click();
    await page.getByLabel('Seed').fill('7');
    await generate();
    await hasText(take(1), 'generated');
    await press('Another take');
    await hasText(take(2), 'generated');
    expect(fakes.image.calls.map(({ seed }) => seed)).toEqual([7, 8]);
    await press('Copy as code', take(2));
    await hasText(page.getByRole('dialog'), /seed: 7,\s+take: 2/);
  });

  it('asks before paying a voice that may repeat itself, and says when it did', async () => {
    const { page, runtime, generate, press, take } = await openForm({
      config: { toml: SLOTS.replace('speechWire = "fake"', 'speechWire = "fixed"') },
    });
    let charges = 0;
    runtime.registerSpeechWire({
      id: 'fixed',
      async synthesize() {
        charges++;
        return { audio: { data: sampleWav('fixed'), mimeType: 'audio/wav' } };
      },
    });
    await page.reload();
    await page.getByLabel('Slot', { exact: true }).selectOption('speech');
    await page.getByLabel('Text', { exact: true }).fill('Good evening.');
    await generate();
    await hasText(take(1), 'generated');
    await press('Another take');
    await hasText(page.getByRole('dialog'), /may get the same file again.*About 0.04/s);
    expect(charges).toBe(1);

    await press('Make it');
    await hasText(take(2), 'same as take 1');
    await press('Another take');
    await hasText(page.getByRole('dialog'), 'has given the very same file');
    expect(charges).toBe(2);
  });

  it('keeps one card however a request is spelt, and every paid take when its slot changes', async () => {
    const config = join(tempFolder(), 'llm.toml');
    writeFileSync(config, SLOTS);
    const { page, runtime, fakes, generate, press, marksByCard } = await openForm({ config });
    const changeSlot = (lines: string) => {
      writeFileSync(config, SLOTS.replace('model = "test"', lines));
      return runtime.reload();
    };
    await generate();
    await eventually(marksByCard).toEqual([['generated']]);
    await page.getByText('Options').click();
    await page.getByLabel('Pictures').fill('1');
    await generate();
    await eventually(marksByCard).toEqual([['cached']]);

    await changeSlot('model = "test"\ndefaults = { quality = "high" }');
    await generate();
    await press('Make it for 0.04');
    await eventually(marksByCard).toEqual([['generated'], ['cached']]);
    await hasText(page.getByRole('article').first(), 'Quality: high');

    await changeSlot('model = "dearer"');
    await press('Another take', page.getByRole('article').last());
    await hasText(page.getByRole('dialog'), 'now has the model dearer');
    expect(fakes.image.calls).toHaveLength(2);
    await press('Make it');
    await eventually(marksByCard).toEqual([['generated'], ['generated'], ['cached']]);
    await page.reload();
    await eventually(marksByCard).toEqual([['generated'], ['generated'], ['cached']]);
    await hasText(page.getByRole('article').last(), 'Cost 0.04');
  });

  it('takes a voice’s alias for the voice, and asks before paying when the alias has moved', async () => {
    const config = join(tempFolder(), 'llm.toml');
    const cast = (voice: string) =>
      writeFileSync(config, SLOTS.replace('[covel.speech]', `$&\nvoices = { mara = "${voice}" }`));
    cast('alto');
    const { page, runtime, fakes, generate, press, marksByCard } = await openForm({ config });
    await page.getByLabel('Slot', { exact: true }).selectOption('speech');
    await page.getByLabel('Text', { exact: true }).fill('Good evening.');
    await page.getByText('Options').click();
    await page.getByLabel('Voice', { exact: true }).fill('alto');
    await generate();
    await eventually(marksByCard).toEqual([['generated']]);
    await page.getByLabel('Voice', { exact: true }).fill('mara');
    await generate();
    await eventually(marksByCard).toEqual([['cached']]);

    cast('bass');
    await runtime.reload();
    await press('Another take');
    await hasText(page.getByRole('dialog'), 'now has other settings');
    await press('Make it');
    await eventually(marksByCard).toEqual([['generated'], ['cached']]);
    expect(fakes.speech.calls.map(({ voice }) => voice)).toEqual(['alto', 'bass']);
  });

  it('cancels a take that waits for its turn for nothing, and offers that for no other', async () => {
    const toml = SLOTS.replace('[covel.image]', '$&\nconcurrency = 1');
    const { page, runtime, fakes, button, generate, press, take } = await openForm({ config: { toml } });
    const hold = fakes.image.hold('submit');
    await generate();
    await hasText(take(1), 'Sent to the provider');
    await press('Another take');
    await hasText(take(2), 'Waiting for its turn');
    expect(await button('Cancel', take(1)).count()).toBe(0);
    await press('Cancel', take(2));
    await hasText(take(2), 'cancelled');
    await press('Dismiss');
    await take(2).waitFor({ state: 'detached' });
    hold.release();
    await hasText(take(1), 'generated');
    await page.reload();
    await hasText(take(1), 'generated');
    expect([await take(2).count(), fakes.image.calls.length]).toEqual([0, 1]);
    expect((await runtime.usage()).total).toMatchObject({ usage: { cost: 0.04 }, possibleCost: 0 });
  });

  it('adds to a take that release 0.1.0 recorded', async () => {
    const { page, session, ctx, press, take, marksByCard } = await openForm();
    const input = { prompt: 'an old boat' };
    const { refs, promptHash } = await ctx.images.generate(input);
    const answer = { promptHash, refs, warnings: [], cached: false, answeredAt: '2020-01-01T00:00:00.000Z' };
    const value = { kind: 'image', slot: 'image', input, take: 1, model: 'test', ...answer };
    await session.commit([{ collection: 'studio:takes', key: `${promptHash} image`, value }]);
    await page.reload();
    await isDecoded(take(1).locator('img'));
    await press('Another take');
    await eventually(marksByCard).toEqual([['generated', 'generated']]);
  });

  it('shows what a slot with no key would cost through its fallback, and who made the take', async () => {
    const poster =
      '[covel.poster]\nprovider = "openai"\nmodel = "poster"\ntag = "image"\nfallback = "image"\n';
    const { page, generate, take } = await openForm({ config: { toml: poster + SLOTS } });
    await page.getByLabel('Slot', { exact: true }).selectOption('poster');
    await hasText(
      page.getByRole('form', { name: 'Request' }),
      /OPENAI_API_KEY.*add the provider in Slots.*About 0.04/s,
    );
    await generate();
    await hasText(take(1), /Slot "image" made this, as a fallback.*generated\s+Cost 0.04/s);
  });

  it('shows the estimate and the budget beside Generate, and the refusal once it is used up', async () => {
    const toml = `${SLOTS}[[mediawire.budgets]]\nlimit = 0.05\nper = "session"\n`;
    const { page, fakes, generate, press, visit, take } = await openForm({ config: { toml } });
    const estimate = page.getByLabel('Estimate');
    await hasText(estimate, /About 0.04\s+Budget: 0.05 left/);
    await generate();
    await hasText(estimate, /Already paid for\s+Budget: 0.01 left/);
    await press('Another take');
    await hasText(take(2), 'has 0.01 left, and this request needs 0.04');
    await page.getByLabel('Prompt').fill('two boats');
    await hasText(estimate, /About 0.04\s+Over budget: 0.01 left/);
    expect(fakes.image.calls).toHaveLength(1);

    await visit('slots');
    await hasText(
      page.getByRole('table', { name: 'Budgets' }),
      /This session\s+all\s+never\s+0.05 in total\s+0.04\s+0.01/,
    );
  });
});

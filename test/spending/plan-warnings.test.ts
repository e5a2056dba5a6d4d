import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { assetProject, edit, MANIFEST, picture, run, STORY } from '../assets/asset-project.js';
import { mediawire } from '../cli/project.js';
import { budget } from './rig.js';

/** Three pictures at 0.10 each. */
async function project(toml = '', more = '') {
  const manifest = [...'abc'].map((name) => picture(name)).join('') + more;
  const { mock } = await assetProject({ 'assets.toml': manifest });
  appendFileSync('llm.toml', toml);
  return mock;
}

async function warningsOf(...args: string[]) {
  const { status, err } = await run(...args, '--plan');
  expect(status).toBe(0);
  return err;
}

test('a plan warns when it is over --max-cost, and not when it fits exactly', async () => {
  const mock = await project();
  expect(await warningsOf('build', '--max-cost', '0.29')).toBe(
    "warning: This command's cap (--max-cost) has 0.29 left, and this plan needs 0.30. What does not fit will be refused.\n",
  );
  expect(await warningsOf('build', '--max-cost', '0.30')).toBe('');
  expect(mock.requests).toEqual([]);
  expect([(await run('build', '--max-cost', '0.30')).status, mock.charges]).toEqual([0, 3]);
});

test('every kind of plan is compared with what a budget has left', async () => {
  const mock = await project(budget(0.15, 'per = "plugin"'));
  edit('llm.toml', /^/, '[mediawire]\nplugins = ["offline"]\n');
  await run('build', 'a');
  const over = (cost: string) =>
    `warning: The budget of 0.15 in total for each plugin has 0.05 left, and this plan needs ${cost}. What does not fit will be refused.\n`;
  expect(await warningsOf('build')).toBe(over('0.20'));
  expect(await warningsOf('reroll', 'a')).toBe(over('0.10'));
  const { err } = await mediawire(['image', 'new', '--plan']);
  expect(err).toBe(over('0.10'));
  expect((await mediawire(['image', 'a', '--plan', '--max-cost', '0'])).err).toBe('');
  expect([(await run('build')).having('failed'), mock.charges]).toEqual([['b', 'c'], 1]);
});

test('a budget counts only its slots, and a limit names a slot that it cannot count', async () => {
  await project(budget(0, 'slots = ["speech"]'), '[assets.line]\nkind = "speech"\ntext = "Hello."\n');
  expect(await warningsOf('build', 'a')).toBe('');
  expect((await warningsOf('build', '--max-cost', '5')).trim().split('\n')).toEqual([
    expect.stringContaining('(--max-cost) will refuse slot "speech"'),
    expect.stringContaining('0.00 in total on speech will refuse slot "speech"'),
  ]);
});

test("a slot with no key is planned against its fallback's budget", async () => {
  const keyless = '[covel.paid]\ntag = "image"\nprovider = "openai"\nmodel = "m"\nfallback = "image"\n';
  await project(keyless + budget(0.05, 'slots = ["image"]'), picture('d', 'd', 'slot = "paid"'));
  expect(await warningsOf('build', 'd')).toContain('on image has 0.05 left, and this plan needs 0.10');
});

test('a build warns of what does not fit before it pays', async () => {
  await project(budget(0.15));
  const { err } = await mediawire(['build']);
  expect(err).toMatch(/has 0\.15 left, and this plan needs 0\.30\..*\n1\/3/s);
});

test('a plan gives the price and names a budget that cannot be read', async () => {
  await project(budget(5, 'period = "week"'));
  const { report, err } = await run('build', '--plan');
  expect([report.cost, err]).toEqual([0.3, expect.stringContaining('a budget cannot be read')]);
});

test('a refusal of a slot with no price names --max-cost where no budget covers the slot', async () => {
  await project(budget(5, 'slots = ["image"]'));
  const { status, err } = await mediawire(['speech', 'Hello.', '--max-cost', '2']);
  expect(status).not.toBe(0);
  expect(err).toContain(`This command's cap (--max-cost) covers slot "speech", which has no "pricing"`);
});

test('a plan warns of speakers that the slot gives no voice, while their lines are still to be bought', async () => {
  const line = (voice: string) => `[assets.${voice}]\nkind = "speech"\ntext = "Hi."\nvoice = "${voice}"\n`;
  await assetProject({ ...STORY, 'assets.toml': MANIFEST + line('alloy') });
  const warned = async () => (await warningsOf('build')).match(/(?<=^warning: ).*?"\w+"/gm);
  // With no table, a voice that the manifest itself names is taken for the provider's.
  expect(await warned()).toEqual([
    'lines/001: The speaker "mara"',
    'lines/002, lines/003: The speaker "tom"',
  ]);

  edit('llm.toml', '[covel.speech]', '[covel.speech]\nvoices = { Mara = "alloy", Tom = "echo" }');
  expect(await warned()).toBeNull();
  appendFileSync('assets.toml', line('finn'));
  expect(await warned()).toEqual(['finn: The speaker "finn"']);
  await run('build');
  expect(await warned()).toBeNull();
  expect(await warningsOf('reroll', 'finn')).toContain('finn: The speaker "finn" is not mapped');
  expect(await warningsOf('reroll', 'alloy')).toBe('');
});

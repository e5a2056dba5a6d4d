import { onTestFinished, vi } from 'vitest';
import { startMockProvider } from '../../runtime/testing/mock-provider.js';
import { type RigOptions, rig } from '../support/rig.js';

export const TASKS = 'providerRequestMetadata = { imageWire = "dashscope-wan" }';

/** One part of `speech` each, at 0.10. */
export const lines = (...names: string[]) =>
  names.map((name) => `This is the line called ${name}.`).join('\n\n');

export const budget = (limit: number, more = '') => `[[mediawire.budgets]]\nlimit = ${limit}\n${more}\n`;

export const slot = (name: string, url: string, more: string, model = name) =>
  `[covel.${name}]\nprovider = "mock"\nmodel = "${model}"\nbaseUrl = "${url}"\n${more}\n`;

/** Every request to `image`, `wan` and `speech` costs 0.10. `more` goes into each slot. */
export const pricedSlots = (url: string, more = '') =>
  slot('image', url, `pricing = { perImage = 0.10 }\n${more}`, 'gpt-image-1') +
  slot('wan', url, `pricing = { perImage = 0.10 }\n${TASKS}\n${more}`, 'wan2.7-image') +
  slot('speech', url, `pricing = { perCall = 0.10 }\nmaxTextLength = 40\n${more}`);

/** A rig whose `llm.toml` is written by `toml`. `backup` is a second provider, with a bill of its own. */
export async function rigWith(toml: (url: string, backupUrl: string) => string, options: RigOptions = {}) {
  const backup = await startMockProvider();
  onTestFinished(() => backup.close());
  const config = { toml: '' };
  const made = await rig({ ...options, config });
  async function rewrite(text: string) {
    config.toml = text;
    await made.runtime.reload();
  }
  await rewrite(toml(made.provider.url, backup.url));
  return { ...made, backup, rewrite };
}

export const pricedRig = (budgets = '', { slot: more, ...options }: RigOptions = {}) =>
  rigWith((url) => budgets + pricedSlots(url, more), options);

/** `ok` or the error's code, for each call. */
export const outcomes = (calls: Promise<unknown>[]) =>
  Promise.all(calls.map((call) => call.then(() => 'ok').catch(({ code }) => code)));

/** Moves this process's clock on. Timers and the database's clock stay real. */
export function skipAhead(ms: number) {
  const now = Date.now;
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => now() + ms);
  onTestFinished(() => spy.mockRestore());
}

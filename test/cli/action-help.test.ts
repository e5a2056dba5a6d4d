import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { enterProject, mediawire } from './project.js';

const PLUGIN = `import { z } from ${JSON.stringify(new URL('../../node_modules/zod/index.js', import.meta.url))};
export default (host) => {
  const input = z.object({
    text: z.string().describe('What happens'),
    maxCount: z.int().default(2),
    mood: z.enum(['calm', 'grim']).optional(),
    tags: z.array(z.string()).optional(),
  });
  host.registerAction('draw', { description: 'Draws a scene.', input, run() { throw new Error('It ran.'); } });
  host.registerAction('any', { run() {} });
};`;

const enter = () =>
  enterProject({ 'llm.toml': '[mediawire]\nplugins = ["./mine"]', 'mine/index.mjs': PLUGIN });

test.each(['mine/draw --help', '-h mine/draw', 'mine/draw --text a --help'])(
  '"run %s" lists the action’s flags, and runs nothing',
  async (args) => {
    enter();
    const { status, out } = await mediawire(['run', ...args.split(' ')]);
    expect([status, existsSync('.mediawire')]).toEqual([0, false]);
    expect(out).toContain('Usage: mediawire run mine/draw --text <string> [--max-count <integer>]');
    expect(out).toContain('Draws a scene.');
    expect(out).toMatch(/--text <string> +What happens \(required\)/);
    expect(out).toMatch(/--max-count <integer> +\(default: 2\)\n +--mood <calm\|grim>/);
  },
);

test('help says what else it can: of the command, of an action with no fields, and of a wrong name', async () => {
  enter();
  expect(await mediawire(['run', '--help'])).toMatchObject({
    status: 0,
    out: expect.stringContaining('--session'),
  });
  expect((await mediawire(['run', 'mine/any', '--help'])).out).toContain('mine/any [json]');
  expect(await mediawire(['run', 'mine/drwa', '--help'])).toMatchObject({
    status: 1,
    err: expect.stringContaining('Known actions: mine/draw, mine/any'),
  });
});

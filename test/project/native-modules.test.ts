import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { project, root } from '../cli/installed-copy.js';

const isNode20 = process.versions.node.startsWith('20.');

/** Runs a command where better-sqlite3 is as npm 12 leaves it: unpacked, and not built. */
function runUnbuilt(version: string) {
  const { cwd, start } = project({ 'llm.toml': '' });
  const unbuilt = join(cwd, 'node_modules/mediawire/dist/node_modules/better-sqlite3');
  cpSync(join(root, 'node_modules/better-sqlite3/lib'), join(unbuilt, 'lib'), { recursive: true });
  writeFileSync(join(unbuilt, 'package.json'), JSON.stringify({ version, main: 'lib/index.js' }));
  onTestFinished(() => rmSync(unbuilt, { recursive: true, force: true }));
  return start(['image', 'a harbour']).ended;
}

it('says in one line how to mend a better-sqlite3 that was not built', async () => {
  const { status, err } = await runUnbuilt('12.11.1');
  expect(status).not.toBe(0);
  const remedy = isNode20 ? 'npm rebuild better-sqlite3' : 'npm install better-sqlite3@13';
  expect(err.trim().split('\n')).toEqual([expect.stringContaining(remedy)]);
});

it.runIf(isNode20)('refuses better-sqlite3 13 on Node 20, where it would crash', async () => {
  expect((await runUnbuilt('13.2.0')).err).toContain('Run "npm install better-sqlite3@12"');
});

it('says in one line how to mend a sharp that cannot load', async () => {
  // As after --omit=optional. The native build alone is not enough: sharp would use its WebAssembly one, if installed.
  const program = `
    import Module from 'node:module';
    import { createTestHost, samplePng } from 'mediawire/testing';
    const { ctx, close } = await createTestHost();
    const ref = await ctx.media.put(samplePng(), 'image/png');
    const load = Module.prototype.require;
    Module.prototype.require = function (id) {
      return load.call(this, id.replace('@img/sharp-', '@img/omitted-'));
    };
    await ctx.media.transform(ref, { width: 8 }).catch(({ code, message }) => console.log(code, message));
    await close();`;
  const { out } = await project({ 'main.mjs': program }).node(['main.mjs']).ended;
  expect(out).toMatch(/^CONFIG_ERROR .*"npm install --include=optional"\.\n$/);
});

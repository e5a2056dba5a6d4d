import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { transformSync } from 'esbuild';
import { expect, it } from 'vitest';
import { project } from '../cli/installed-copy.js';
import { releasedExamples } from '../project/examples.js';
import { read, root } from '../project/source-files.js';

/** The first needs the servers that it names, and the second a browser. The manual's test compiles all of them. */
const ONLY_COMPILED = ['storage-1', 'studio-1'];

it('runs the examples of the 0.1.0 manual, unchanged', { timeout: 180_000 }, async () => {
  const runner = read('test/releases/programs/run-0.1.0.mjs');
  const examples = releasedExamples('0.1.0');
  expect(examples.map(({ name }) => name).filter((name) => !runner.includes(`'${name}'`))).toEqual(
    ONLY_COMPILED,
  );

  const programs = Object.fromEntries(
    examples.map(({ name, code }) => [`${name}.mjs`, transformSync(code, { loader: 'ts' }).code]),
  );
  const { cwd, node } = project({
    ...programs,
    'run.mjs': runner,
    'plugins/cast/index.mjs': programs['plugins-1.mjs'],
    'llm.toml': read('test/releases/programs/llm-0.1.0.toml'),
  });
  for (const name of ['undici', 'hono', '@ai-sdk/openai']) {
    const link = join(cwd, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, 'node_modules', name), link);
  }

  const secrets = { MEDIAWIRE_TOKEN_SECRET: 's'.repeat(32), MEDIAWIRE_OPERATOR_TOKEN: 'o'.repeat(32) };
  const { status, out, err } = await node(['--test-reporter=tap', 'run.mjs'], secrets).ended;
  expect(status, err + out).toBe(0);
  expect(Number(/^# pass (\d+)/m.exec(out)?.[1])).toBeGreaterThan(50);
});

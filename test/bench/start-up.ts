import assert from 'node:assert';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { against, interleave, median, report, scratch, slotsOn, spread } from './harness.js';

const root = fileURLToPath(new URL('../..', import.meta.url));

export async function startUp(url: string) {
  const folder = scratch();
  writeFileSync(join(folder, 'llm.toml'), slotsOn(url));
  const node = (cwd: string, ...given: string[]) =>
    execFileSync(process.execPath, given, { cwd, encoding: 'utf8' });
  const importing = (name: string, from: string) => () =>
    node(from, '--input-type=module', '-e', `import '${name}'`);
  const command = () => node(folder, join(root, 'dist/runtime/cli/main.js'), 'image', '2000 bytes', '--json');
  command();

  const times = await interleave(20, {
    ai: importing('ai', join(root, 'test/witnesses')),
    sdk: importing('mediawire/sdk', root),
    command: () => assert(JSON.parse(command()).cached),
  });
  report(
    'A whole process',
    `import 'ai' ${spread(times.ai)}, import 'mediawire/sdk' ${spread(times.sdk)}, cached image ${spread(times.command)}`,
    against('the SDK to ai', median(times.sdk) / median(times.ai), 'at most', 0.66),
    against('the command to ai', median(times.command) / median(times.ai), 'at most', 1.54),
  );
}

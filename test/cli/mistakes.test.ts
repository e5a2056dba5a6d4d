import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { enterProject, mediawire, mockSetUp } from './project.js';

test.each([
  [['gc', '--yes', '--database', ''], 2, /--database.*Give it a value/],
  [['doctor', '--config', ' '], 2, /--config.*Give it a value/],
  [['gc', '--yes', '--keep-recent', '500'], 2, /with its unit/],
  [['verify', '--database', 'backup.db'], 1, /no store at .*backup\.db\. Check --database/],
  [['usage', '--since', '1d', '--until', '7d'], 1, /Swap them/],
  [['run', 'a/b', '--out', '-'], 1, /Name a folder/],
  [['init', '--config', '.'], 1, /is a folder\. Write --config llm\.toml/],
])('%j is refused with a remedy, and writes nothing', async (args, status, message) => {
  enterProject();
  expect(await mediawire(args)).toMatchObject({ status, out: '', err: expect.stringMatching(message) });
  expect(readdirSync('.')).toEqual([]);
});

test('a size of zero needs no unit', async () => {
  enterProject();
  expect((await mediawire(['gc', '--max-size', '0'])).status).toBe(0);
});

test.each([
  ['Latin-1', Buffer.from('Un café', 'latin1'), /not UTF-8/],
  ['UTF-16', Buffer.from('\ufeffUn café', 'utf16le'), /not UTF-8/],
  ['too much', Buffer.alloc(32 * 2 ** 20 + 1, 'a'), /over 32 MiB/],
])('standard input in %s is refused before paying', async (_name, stdin, message) => {
  const { mock, files } = await mockSetUp();
  enterProject(files);
  expect(await mediawire(['speech', '-'], { stdin })).toMatchObject({
    status: 1,
    err: expect.stringMatching(message),
  });
  expect(mock.charges).toBe(0);
});

test('standard input with a byte order mark and CRLF is the same request', async () => {
  const { mock, files } = await mockSetUp();
  enterProject(files);
  await mediawire(['speech', 'Un\ncafé']);
  expect((await mediawire(['speech', '-'], { stdin: Buffer.from('\ufeffUn\r\ncafé\r\n') })).out).toContain(
    'cached',
  );
  expect(mock.charges).toBe(1);
});

test.each([
  ['run', 'storybook/scene'],
  ['image', 'x'],
])('%s names a misspelt [mediawire] table', async (...args) => {
  const { files } = await mockSetUp();
  enterProject({ ...files, 'llm.toml': `[Mediawire]\nplugins = ["storybook"]\n${files['llm.toml']}` });
  expect((await mediawire(args)).err).toContain('warning: "Mediawire" is not a known table');
});

test('run warns of a slot that may lose its key', async () => {
  const { files } = await mockSetUp();
  const toml = `[mediawire]\nplugins = ["storybook"]\n${files['llm.toml']}`;
  enterProject({ 'llm.toml': toml, '.env': files['.env'].toLowerCase() });
  expect((await mediawire(['run', 'storybook/scene', '--text', 'x'])).err).toContain(
    'though mock_api_key is',
  );
});

test.each([
  [{ DEPLOYMENT_TIER: 'demo' }, [/serve" would not start.*MEDIAWIRE_OPERATOR_TOKEN/]],
  [{ MEDIAWIRE_UPLOADS_PER_MINUTE: 'ten' }, [/serve" would not start.*whole number/]],
  [{ NODE_ENV: 'production' }, []],
])('doctor checks what the server needs: %j', async (env, messages) => {
  enterProject((await mockSetUp()).files);
  expect((await mediawire(['doctor', '--json'], { env })).json().problems).toEqual(
    messages.map((message) => ({ severity: 'warning', message: expect.stringMatching(message) })),
  );
});

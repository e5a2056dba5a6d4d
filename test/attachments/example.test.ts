import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('the example prints a history of refs, and three requests with lengths in place of data', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [
    '--import',
    'tsx',
    'docs/examples/attachments.ts',
  ]);
  const { persisted, requests } = JSON.parse(stdout);
  expect(persisted).toMatchObject([
    { value: { content: ['text', 'file-ref', 'file-ref', 'file-ref'].map((type) => ({ type })) } },
  ]);
  const filesIn = (request: unknown) => JSON.stringify(request).match(/<\d+ characters>/g)?.length;
  expect([requests.anthropic, requests.google, requests.openai].map(filesIn)).toEqual([3, 4, 2]);
  expect(stdout).not.toMatch(/[A-Za-z0-9+/]{60}/);
});

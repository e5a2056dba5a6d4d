import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createFolderFileStore } from 'mediawire/attachments';
import { fileStoreContract } from 'mediawire/testing';
import { describe, expect, test } from 'vitest';
import { tempFolder } from '../support/temp-folder.js';
import { all } from './fixtures.js';

describe('the contract', () => {
  const create = () => createFolderFileStore(join(tempFolder(), 'not yet made'));
  for (const { name, run } of fileStoreContract(create, { full: true })) test(name, run);
});

const pathsIn = (folder: string) =>
  readdirSync(join(folder, 'files')).map((name) => join(folder, 'files', name));

// Half the content; the content, the marker and the record; the old marker and the old content.
test.each([
  [1, 'old'],
  [2, 'old'],
  [3, 'old'],
  [4, 'old'],
  [5, 'new'],
  [6, 'new'],
])('a process that is killed at step %i of a put leaves the %s file whole', async (step, survivor) => {
  const folder = tempFolder();
  const options = { sessionId: 's', messageId: 'old' };
  await createFolderFileStore(folder).put('a', 'text/csv', Buffer.from('the old text'), options);
  const preload = ['--import', 'tsx', '--import', './test/support/loopback-only.ts'];
  const child = spawn(process.execPath, [...preload, 'test/attachments/dying-writer.ts', folder, `${step}`]);
  expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);

  const putAfterRestart = () => createFolderFileStore(folder).put('b', 'text/plain', Buffer.from('b'));
  const leftBehind = pathsIn(folder);
  await putAfterRestart();
  expect(pathsIn(folder), 'a put may still be running').toEqual(expect.arrayContaining(leftBehind));
  for (const path of pathsIn(folder)) utimesSync(path, 1, 1);
  await putAfterRestart();
  expect(pathsIn(folder)).toHaveLength(4);

  const files = await all(createFolderFileStore(folder).list({ sessionId: 's' }));
  expect(files).toMatchObject([{ messageId: survivor }]);
  expect(await text(files[0].stream())).toBe(`the ${survivor} text`);
});

test('stores that put one name at once leave one whole file', async () => {
  const folder = tempFolder();
  const putAs = (id: string) =>
    createFolderFileStore(folder).put('a', 'text/plain', Buffer.from(id), { sessionId: 's', messageId: id });
  await Promise.all([...'12345678'].map(putAs));
  const files = await all(createFolderFileStore(folder).list({ sessionId: 's' }));
  expect(files).toHaveLength(1);
  expect(await text(files[0].stream())).toBe(files[0].messageId);
});

test('names and ids are never paths', async () => {
  const parent = tempFolder();
  const files = createFolderFileStore(join(parent, 'store'));
  const name = '../../見積書.csv';
  const { id } = await files.put(name, 'text/csv', Buffer.from('a'), { sessionId: '../..', namespace: '..' });
  expect(await files.getByName(name, '..')).toMatchObject({ id, name });
  expect(await files.get(`../files/${id}`)).toBeNull();
  expect(readdirSync(parent)).toEqual(['store']);
});

test('content is a plain file, and damage to it or to its record is named', async () => {
  const folder = tempFolder();
  const files = createFolderFileStore(folder);
  const file = await files.put(undefined, 'text/csv', Buffer.from('a,b'));
  const [content, record] = ['.csv', '.json'].map((end) =>
    pathsIn(folder).find((path) => path.endsWith(end)),
  );
  expect(readFileSync(content, 'utf8')).toBe('a,b');
  writeFileSync(content, 'a');
  await expect(text(file.stream())).rejects.toThrow('.csv is damaged');
  writeFileSync(record, '{');
  await expect(files.get(file.id)).rejects.toThrow(`${file.id}.json is damaged`);
});

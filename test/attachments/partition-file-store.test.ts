import { join } from 'node:path';
import { createFolderFileStore, ingestMedia, partitionFileStore } from 'mediawire/attachments';
import { fileStoreContract } from 'mediawire/testing';
import { describe, expect, test, vi } from 'vitest';
import { OPERATOR, openApp } from '../http/harness.js';
import { tempFolder } from '../support/temp-folder.js';
import { all, hostFileStore, inline } from './fixtures.js';

describe('the contract', () => {
  const files = partitionFileStore(hostFileStore);
  for (const [index, { name, run }] of fileStoreContract(() => files, { full: true }).entries()) {
    test(name, () => files.partition.enter(`area-${index}`, run));
  }
});

test('no id resolves in another area, over HTTP or in the process', async () => {
  const root = tempFolder();
  const files = partitionFileStore((token) =>
    token === 'eve' ? null : createFolderFileStore(join(root, token)),
  );
  const { call } = await openApp({ files });
  const attach = (token: string) =>
    files.partition.enter(token, async () => {
      const json = { content: [inline('document', 'text/plain', token)] };
      return (await call('POST /api/sessions/s/messages', { token: OPERATOR, json })).body.content[0];
    });
  const [ann, bob] = await Promise.all(['ann', 'bob'].map(attach));

  for (const path of ['~bob/', '~eve/', '~ANN/', '~bob%2F..%2Fann/', '~/', '']) {
    expect((await call(`GET /media/${path}${ann.fileId}`)).status, path).toBe(404);
  }
  await files.partition.enter('bob', async () => {
    await files.delete(ann.fileId);
    expect(await all(files.list())).toMatchObject([{ id: bob.fileId }]);
    await expect(ingestMedia([ann], 's', files)).rejects.toMatchObject({ reason: 'unknown-ref' });
  });
  expect((await call(`GET /media/~ann/${ann.fileId}`)).body).toBe('ann');
});

test('outside a partition, attaching and forking fail and say why', async () => {
  const files = partitionFileStore(hostFileStore);
  const { runtime } = await openApp({ files });
  await expect(ingestMedia([inline('document', 'text/plain', 'a')], 's', files)).rejects.toThrow(
    'partition.enter',
  );
  await expect((await runtime.openSession('s')).fork()).rejects.toThrow('partition.enter');
});

test('only an area that was written to stays open, and a failed opening is tried again', async () => {
  const open = vi.fn(hostFileStore).mockRejectedValueOnce(new Error('down'));
  const files = partitionFileStore(open);
  const count = () => files.partition.enter('a', async () => (await all(files.list())).length);
  await expect(count()).rejects.toThrow('down');
  await count();
  await Promise.all([
    count(),
    files.partition.enter('a', () => files.put(undefined, 'text/plain', Buffer.from('a'))),
  ]);
  expect(await count()).toBe(1);
  expect(open).toHaveBeenCalledTimes(3);
});

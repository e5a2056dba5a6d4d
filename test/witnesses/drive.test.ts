import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { auth, drive as driveClient } from '@googleapis/drive';
import { describe, expect, it } from 'vitest';
import { createDriveFileStore } from '../../docs/examples/google-drive/drive-file-store.js';
import { driveError, serveDrive } from '../support/provider-mocks/drive.js';

async function open() {
  const mock = await serveDrive();
  const { clientId, clientSecret, refreshToken, apiUrl: rootUrl, tokenUrl } = mock.account;
  const oauth = new auth.OAuth2({
    clientId,
    clientSecret,
    endpoints: { oauth2TokenUrl: tokenUrl },
    forceRefreshOnFailure: true,
  });
  oauth.setCredentials({ refresh_token: refreshToken });
  const { files } = driveClient({ version: 'v3', auth: oauth, rootUrl });
  // Uploads take their address from the call's own options.
  const create = (requestBody: object, content = 'a') =>
    files.create({ requestBody, media: { body: Readable.from([Buffer.from(content)]) } }, { rootUrl });
  return { mock, files, create, rootUrl, store: createDriveFileStore(mock.account) };
}

describe("Drive's own client, against the mock", () => {
  it('creates a file under an id chosen first, replaces it, reads a range and deletes it', async () => {
    const { files, create, rootUrl } = await open();
    const [fileId] = (await files.generateIds({ count: 1 })).data.ids;
    await create({ id: fileId, name: 'März' });
    await expect(create({ id: fileId })).rejects.toMatchObject({ status: 409 });
    await files.update(
      { fileId, requestBody: { description: 'new' }, media: { body: '0123456789' } },
      { rootUrl },
    );
    expect((await files.get({ fileId, fields: 'name,size,description' })).data).toEqual({
      name: 'März',
      size: '10',
      description: 'new',
    });
    const part = await files.get(
      { fileId, alt: 'media' },
      { responseType: 'stream', headers: { range: 'bytes=2-4' } },
    );
    expect(await text(part.data)).toBe('234');
    await files.delete({ fileId });
    await expect(files.get({ fileId })).rejects.toMatchObject({ status: 404, message: 'notFound' });
  });

  it('pages, through a refused token and throttling', async () => {
    const { mock, files, create } = await open();
    for (const name of 'abcde') await create({ name, parents: ['folder'] });
    mock.revokeTokens();
    let requests = 0;
    mock.intercept = (_, answer) => (++requests === 4 ? driveError(429, 'rateLimitExceeded') : answer());
    let names = '';
    let pageToken: string | undefined;
    do {
      const { data } = await files.list({ q: "'folder' in parents and trashed = false", pageToken });
      names += data.files.map(({ name }) => name).join('');
      pageToken = data.nextPageToken;
    } while (pageToken);
    expect([names, mock.renewals]).toEqual(['abcde', 2]);
  });

  it('reads what the store wrote, and writes what the store reads', async () => {
    const { files, create, store } = await open();
    const { id: fileId } = await store.put(undefined, 'text/csv', Buffer.from('ours'), { sessionId: 's' });
    expect(await text((await files.get({ fileId, alt: 'media' }, { responseType: 'stream' })).data)).toBe(
      'ours',
    );
    const { data: metadata } = await files.get({ fileId, fields: 'description,appProperties,parents' });
    const theirs = await store.get((await create(metadata, 'theirs')).data.id);
    expect([theirs.sessionId, await text(theirs.stream())]).toEqual(['s', 'theirs']);
  });
});

import type { ServerResponse } from 'node:http';
import { inspect } from 'node:util';
import { createMemoryMediaStore } from 'mediawire';
import { ingestMedia } from 'mediawire/attachments';
import { expect, test } from 'vitest';
import { type Received, telegramInbox } from '../../plugins-example/telegram-inbox/index.js';
import { base64, MIB, recordingLogger } from '../attachments/fixtures.js';
import { openRuntime } from '../attachments/open-runtime.js';
import { serve } from '../support/serve.js';

const SECRET = 'marker-secret_of-the-bot';
const TOKEN = `123456:${SECRET}`;
const jpeg = Buffer.from('ffd8ffe000104a46494600', 'hex');
const photo = [
  { file_id: 'small', width: 90, height: 60 },
  { file_id: 'large', width: 1280, height: 853 },
  { file_id: 'medium', width: 320, height: 213 },
];

type Reply = (response: ServerResponse, url: string) => void;

const json =
  (status: number, body: object): Reply =>
  (response) =>
    response.writeHead(status).end(JSON.stringify(body));
const found = (size?: number) =>
  json(200, { ok: true, result: { file_path: 'files/file_0', file_size: size } });

async function setUp(options: { getFile?: Reply; file?: Reply; allowed?: boolean; token?: string } = {}) {
  const {
    getFile = found(),
    file = (response) => response.end(jpeg),
    allowed = true,
    token = TOKEN,
  } = options;
  const requests: string[] = [];
  const { url: apiRoot } = await serve(({ url = '' }, response) => {
    requests.push(url);
    (url.startsWith('/file/') ? file : getFile)(response, url);
  });
  const { logger, lines } = recordingLogger();
  const { runtime, files } = await openRuntime({
    store: createMemoryMediaStore(),
    plugins: [telegramInbox({ token, apiRoot })],
    network: { allowOrigins: allowed ? [apiRoot] : [] },
    logger,
  });
  const session = await runtime.openSession('chat-1');
  const receive = async (message?: object, signal?: AbortSignal) =>
    (await session.run('telegram-inbox/receive', { update_id: 1, message }, { signal })) as Received;
  return { receive, requests, files, lines };
}

test('downloads the largest photo in two steps, with the caption as the text', async () => {
  const { receive, requests, files } = await setUp();
  const { content } = await receive({ caption: 'What is this?', photo });
  expect(requests).toEqual([`/bot${TOKEN}/getFile?file_id=large`, `/file/bot${TOKEN}/files/file_0`]);
  expect(content).toEqual([
    { type: 'text', text: 'What is this?' },
    { type: 'image', name: 'photo.jpg', mimeType: 'image/jpeg', data: base64(jpeg) },
  ]);
  expect(await ingestMedia(content, 'chat-1', files)).toMatchObject([{ type: 'text' }, { type: 'file-ref' }]);
});

test.each([
  [{ voice: { file_id: 'v' } }, [{ type: 'audio', name: 'voice.ogg', mimeType: 'audio/ogg' }]],
  [
    { document: { file_id: 'd', file_name: 'bill.pdf', mime_type: 'application/pdf' } },
    [{ type: 'document', name: 'bill.pdf', mimeType: 'application/pdf' }],
  ],
  [{ text: 'Hello' }, [{ type: 'text', text: 'Hello' }]],
  [undefined, []],
])('reads %j', async (message, content) => {
  const { receive } = await setUp();
  expect(await receive(message)).toMatchObject({ content });
});

test('passes on a file of the largest size that can be attached', async () => {
  const { receive, files } = await setUp({ file: (response) => response.end(Buffer.alloc(8 * MIB)) });
  const { content } = await receive({ voice: { file_id: 'v' } });
  expect(await ingestMedia(content, 'chat-1', files)).toMatchObject([{ type: 'file-ref' }]);
});

test.each<[string, Parameters<typeof setUp>[0], string]>([
  [
    'a refusal',
    { getFile: json(400, { ok: false, description: 'Bad Request: file is too big' }) },
    'too big',
  ],
  [
    'a refusal that quotes the address',
    { getFile: (response, url) => json(404, { ok: false, description: `No ${url}` })(response, url) },
    'No /bot123456:…/getFile',
  ],
  ['a page in place of JSON', { getFile: (response, url) => response.end(`<p>${url}`) }, 'no path'],
  ['a declared size over the limit', { getFile: found(9 * MIB) }, '8 MiB'],
  ['a body over the limit', { file: (response) => response.end(Buffer.alloc(8 * MIB + 1)) }, '8 MiB'],
  ['an expired link', { file: json(404, {}) }, 'HTTP 404'],
  ['a dropped connection', { file: (response) => response.destroy() }, 'connection to Telegram failed'],
  ['an address that the host does not allow', { allowed: false }, 'allowOrigins'],
])('reports %s, keeps the caption and shows the token nowhere', async (_, options, words) => {
  const { receive, lines } = await setUp(options);
  const received = await receive({ caption: 'Look', photo });
  expect(received.failure).toMatch(/^"photo.jpg" could not be downloaded: /);
  expect(received.failure).toContain(words);
  expect(received.content).toEqual([
    { type: 'text', text: 'Look' },
    { type: 'text', text: `[${received.failure}]`, origin: 'robo' },
  ]);
  expect(inspect([received, lines], { depth: null })).not.toContain(SECRET);
});

test('an abort is not reported as a failed download', async () => {
  const caller = new AbortController();
  const { receive } = await setUp({ file: () => caller.abort(new Error('Stopped.')) });
  await expect(receive({ photo }, caller.signal)).rejects.toThrow('Stopped.');
});

test('names the setting when there is no token', async () => {
  const { receive } = await setUp({ token: ' ' });
  await expect(receive({ photo })).rejects.toThrow('Set TELEGRAM_BOT_TOKEN');
});

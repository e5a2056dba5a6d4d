import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createOpenAI } from '@ai-sdk/openai';
import { experimental_generateSpeech, experimental_transcribe, generateImage } from 'ai';
import { Hono } from 'hono';
import { sampleMp3, samplePng, sampleWav, startMockProvider } from 'mediawire/testing';
import OpenAI, { toFile } from 'openai';
import sharp from 'sharp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startServer } from '../../runtime/apps/http/start-server.js';
import { tempFolder } from '../support/temp-folder.js';
import { bytesOf, clientOf, OPERATOR, openApp, SECRETS } from './harness.js';

const prompt = 'a harbour';
const PATIENCE = { timeout: 20_000 };
const GENERATIONS = 'POST /v1/images/generations';
const decoded = ({ data }, index = 0) => Buffer.from(data[index].b64_json, 'base64');
const paid = ({ headers }) => [headers.get('mediawire-source'), headers.get('mediawire-cost')];
const warningsOf = ({ headers }) => JSON.parse(headers.get('mediawire-warnings') ?? '[]');

/** A real server in front of the mock provider, with each of the three clients at its defaults. */
async function serve({ toml = '', speech = '', ...setup } = {}) {
  const mock = await startMockProvider();
  onTestFinished(() => mock.close());
  const slot = (name: string, model: string, more = '') =>
    `[covel.${name}]\nprovider = "mock"\nmodel = "${model}"\nbaseUrl = "${mock.url}"\n${more}\n`;
  const slots = [
    slot('image', 'painter', 'pricing = { perImage = 0.1 }'),
    slot(
      'wan',
      'wan',
      'pricing = { perImage = 0.2 }\nproviderRequestMetadata = { imageWire = "dashscope-wan" }',
    ),
    slot('speech', 'reader', `pricing = { perCall = 0.01 }\n${speech}`),
    slot('transcription', 'whisper-1'),
  ];
  const api = await openApp({
    config: { toml: slots.join('') + toml },
    env: { PATH: process.env.PATH },
    ...setup,
  });
  const server = await startServer({ runtime: api.runtime, port: 0, graceMs: 0, ...SECRETS, ...setup.http });
  onTestFinished(() => server.close());
  const baseURL = `${server.url}/v1`;
  const curl = async (path: string, ...flags: string[]) => {
    const all = [
      '-s',
      '--noproxy',
      '*',
      '--retry',
      '2',
      '-w',
      '\n%{http_code}',
      `${baseURL}${path}`,
      ...flags,
    ];
    const { stdout } = await promisify(execFile)('curl', all);
    return { status: Number(stdout.slice(-3)), text: stdout.slice(0, -4) };
  };
  return {
    ...api,
    ...clientOf((path, init) => fetch(server.url + path, init)),
    ...{ mock, curl, baseURL },
    openai: new OpenAI({ baseURL, apiKey: 'any' }),
    sdk: createOpenAI({ baseURL, apiKey: 'any' }),
  };
}

/** The same request from each client. Each gives the picture in base64, or rejects with the status. */
function drawers({ openai, sdk, curl }) {
  return {
    openai: (text = prompt) =>
      openai.images.generate({ model: 'image', prompt: text }).then(
        ({ data }) => data[0].b64_json,
        ({ status }) => Promise.reject(status),
      ),
    'the AI SDK': (text = prompt) =>
      generateImage({ model: sdk.image('painter'), prompt: text }).then(
        ({ image }) => image.base64,
        ({ statusCode }) => Promise.reject(statusCode),
      ),
    async curl(text = prompt) {
      const { status, text: reply } = await curl(
        '/images/generations',
        '-d',
        JSON.stringify({ prompt: text, size: 'auto' }),
      );
      return status === 200 ? JSON.parse(reply).data[0].b64_json : Promise.reject(status);
    },
  };
}

describe('paying once', () => {
  test('twenty identical requests from three clients are one charge', async () => {
    const api = await serve();
    const clients = Object.values(drawers(api));
    const pictures = await Promise.all(Array.from({ length: 20 }, (_, index) => clients[index % 3]()));
    expect(new Set(pictures).size).toBe(1);
    expect((await sharp(Buffer.from(pictures[0], 'base64')).metadata()).format).toBe('png');
    expect(api.mock.charges).toBe(1);
  });

  test('the headers say what this call paid, and another take is another charge', async () => {
    const { call, mock } = await serve();
    expect(paid(await call(GENERATIONS, { json: { prompt } }))).toEqual(['provider', '0.1']);
    expect(paid(await call(GENERATIONS, { json: { prompt, n: null } }))).toEqual(['store', '0']);
    expect(paid(await call(GENERATIONS, { json: { prompt, take: 2 } }))).toEqual(['provider', '0.1']);
    expect(mock.charges).toBe(2);
  });

  test.each(['drop', 'gateway-timeout', 'not-media'])(
    'no client repeats a request after the fault "%s"',
    async (fault) => {
      const api = await serve();
      for (const [index, draw] of Object.values(drawers(api)).entries()) {
        api.mock.misbehave('submit', fault);
        await expect(draw(`boat ${index}`)).rejects.toBe(424);
        expect(api.mock.charges).toBe(index + 1);
      }
    },
  );

  test('a client that times out joins the running request', async () => {
    const { openai, mock } = await serve();
    const hold = mock.hold('submit');
    let tries = 0;
    const counting = (url, init) => {
      if (++tries === 2) hold.release();
      return fetch(url, {
        ...init,
        signal: tries === 1 ? AbortSignal.any([init.signal, gaveUp.signal]) : init.signal,
      });
    };
    const gaveUp = new AbortController();
    const drawing = openai.withOptions({ fetch: counting }).images.generate({ prompt });
    await vi.waitUntil(() => mock.charges === 1, PATIENCE);
    gaveUp.abort();
    expect(decoded(await drawing).length).toBeGreaterThan(0);
    expect([tries, mock.charges]).toEqual([2, 1]);
  });

  test('a repeat that is marked as one hears of the lost reply, at any server', async () => {
    const { call, app, mock } = await serve();
    mock.misbehave('submit', 'drop');
    await call(GENERATIONS, { json: { prompt } });
    const another = clientOf(app.request);
    const repeat = await another.call(GENERATIONS, {
      json: { prompt },
      headers: { 'x-stainless-retry-count': '1' },
    });
    expect(repeat).toMatchObject({
      status: 424,
      body: { error: { code: 'OUTCOME_UNKNOWN', billed: 'maybe' } },
    });
    expect([repeat.headers.get('x-should-retry'), mock.charges]).toEqual(['false', 1]);
  });

  test('a repeat gets the short batch that was paid for, and a person who asks again a new one', async () => {
    const { call, app, mock } = await serve();
    const another = clientOf(app.request);
    const json = { prompt, n: 2 };
    mock.misbehave('submit', 'fewer');
    const { data } = (await call(GENERATIONS, { json })).body;
    const marked = await call(GENERATIONS, { json, headers: { 'x-stainless-retry-count': '1' } });
    const unmarked = await another.call(GENERATIONS, { json });
    expect([data.length, marked.body.data, unmarked.body.data, mock.charges]).toEqual([1, data, data, 1]);
    expect(warningsOf(marked)).toEqual([expect.stringContaining('returned 1')]);
    expect([(await call(GENERATIONS, { json })).body.data.length, mock.charges]).toEqual([2, 2]);
  });

  test.each(['the same', 'another'])(
    'a reply lost while its client was away is reported by %s server, before anyone pays again',
    async (which) => {
      const { app, runtime, mock, call: callAnother } = await serve();
      const { call } = clientOf(app.request);
      const hold = mock.hold('submit');
      mock.misbehave('submit', 'drop');
      const gaveUp = new AbortController();
      const first = call(GENERATIONS, { json: { prompt }, signal: gaveUp.signal });
      await vi.waitUntil(() => mock.charges === 1, PATIENCE);
      gaveUp.abort();
      await first;
      hold.release();
      await vi.waitUntil(async () => (await runtime.usage()).total.unknown === 1, PATIENCE);

      const repeat = async () =>
        (await (which === 'another' ? callAnother : call)(GENERATIONS, { json: { prompt } })).status;
      expect([await repeat(), mock.charges]).toEqual([424, 1]);
      expect([await repeat(), mock.charges]).toEqual([200, 2]);
    },
  );
});

describe('pictures', () => {
  test('edits come as a form from either client, or as JSON, and are the same request', async () => {
    const { openai, sdk, call, mock } = await serve();
    const [first, second] = [samplePng(1), samplePng(2)];
    const image = await Promise.all([first, second].map((bytes) => toFile(bytes, 'a.png')));
    const edited = decoded(await openai.images.edit({ model: 'image', prompt, image }));
    expect(mock.requests.at(-1)).toMatchObject({ path: '/v1/images/edits', body: { image: [{}, {}] } });

    const fromSdk = await generateImage({
      model: sdk.image('image'),
      prompt: { text: prompt, images: [first, second] },
    });
    const images = [first, second].map((bytes) => ({
      image_url: `data:image/png;base64,${Buffer.from(bytes).toString('base64')}`,
    }));
    const { body } = await call('POST /v1/images/edits', { json: { prompt, images } });
    expect([Buffer.from(fromSdk.image.uint8Array), decoded(body)]).toEqual([edited, edited]);
    expect(mock.charges).toBe(1);
  });

  test('links, other formats and a stream all come from one purchase', async () => {
    const { openai, mock } = await serve();
    const request = { model: 'image', prompt, n: 2 };
    const inline = await openai.images.generate(request);
    expect(decoded(inline, 0)).not.toEqual(decoded(inline, 1));
    const { data } = await openai.images.generate({ ...request, response_format: 'url' });
    expect(Buffer.from(await bytesOf(await fetch(data[1].url)))).toEqual(decoded(inline, 1));

    const webp = await openai.images.generate({ ...request, output_format: 'webp', output_compression: 50 });
    expect([webp.output_format, (await sharp(decoded(webp)).metadata()).format]).toEqual(['webp', 'webp']);
    const events = [];
    for await (const event of await openai.images.generate({ ...request, stream: true })) events.push(event);
    expect(events).toMatchObject(
      inline.data.map((item) => ({ type: 'image_generation.completed', ...item })),
    );
    expect(mock.charges).toBe(1);
  });

  test('a field is passed on, reported or refused', async () => {
    const { call, mock } = await serve();
    const sent = await call(GENERATIONS, { json: { prompt, moderation: 'low', user: 'änn' } });
    expect(mock.requests.at(-1).body.moderation).toBe('low');
    expect(warningsOf(sent)).toEqual([expect.stringContaining('"user" was not sent')]);
    const other = await call(GENERATIONS, { json: { model: 'wan', prompt, moderation: 'low' } });
    expect(other.body.warnings).toContainEqual(expect.stringContaining('"moderation" was not sent'));

    for (const [route, json, status, param] of [
      [GENERATIONS, { prompt, providerOptions: { n: 9 } }, 400, 'providerOptions'],
      [GENERATIONS, { prompt, n: 'many' }, 400, 'n'],
      [GENERATIONS, { prompt, model: 'speech' }, 404, 'model'],
      [GENERATIONS, { prompt, background: 'transparent', output_format: 'jpeg' }, 400, 'output_format'],
      [GENERATIONS, [], 400, null],
      ['POST /v1/images/edits', { prompt }, 400, 'image'],
      ['POST /v1/images/edits', { prompt, images: [{ image_url: `${mock.url}/a.png` }] }, 400, 'images'],
      ['POST /v1/audio/transcriptions', { file: 'a.wav' }, 400, 'file'],
      ['POST /v1/chat/completions', {}, 404, null],
    ]) {
      const error = { message: expect.any(String), type: 'invalid_request_error', param };
      expect(await call(route, { json })).toMatchObject({ status, body: { error } });
    }
    const body = new FormData();
    for (let count = 0; count < 300; count++) body.append('image[]', '');
    expect((await call('POST /v1/images/edits', { body })).status).toBe(413);
    const twice = new FormData();
    for (const name of ['prompt', 'prompt[type]']) twice.append(name, prompt);
    expect((await call('POST /v1/images/edits', { body: twice })).body.error.message).toContain('both');
    const many = await call('POST /v1/images/edits', { json: { prompt, images: Array(201).fill(1) } });
    expect(many.body.error.message).toContain('200');
    expect(mock.charges).toBe(2);
  });

  test('a budget and a moderated prompt are errors that no client repeats', async () => {
    const { openai, mock } = await serve({
      toml: '[[mediawire.budgets]]\nlimit = 0.15\nslots = ["image", "wan"]',
    });
    await expect(openai.images.generate({ prompt, n: 2 })).rejects.toMatchObject({
      status: 402,
      code: 'BUDGET_EXCEEDED',
    });
    mock.misbehave('submit', 'moderation');
    await expect(openai.images.generate({ prompt })).rejects.toBeInstanceOf(OpenAI.BadRequestError);
    expect(mock.requests).toHaveLength(1);
  });
});

describe('speech and transcripts', () => {
  const speech = { model: 'speech', voice: 'alloy', input: 'The boats come home.' };

  test('speech is one charge for all three clients', async () => {
    const { openai, sdk, curl, mock } = await serve();
    await bytesOf(await openai.audio.speech.create(speech));
    const reply = await openai.audio.speech.create(speech);
    const clip = await bytesOf(reply);
    expect([reply.headers.get('content-type'), ...paid(reply)]).toEqual(['audio/mpeg', 'store', '0']);
    const { audio } = await experimental_generateSpeech({ model: sdk.speech('reader'), text: speech.input });
    const file = join(tempFolder(), 'a.mp3');
    await curl('/audio/speech', '-d', JSON.stringify(speech), '-o', file);
    expect([audio.uint8Array, new Uint8Array(readFileSync(file))]).toEqual([clip, clip]);
    expect(mock.charges).toBe(1);
  });

  test('pcm is bare samples, and a format that the provider lacks is converted', async () => {
    const wire = {
      id: 'wav-only',
      synthesize: async () => ({ audio: { data: sampleWav(1), mimeType: 'audio/wav' } }),
    };
    const { openai } = await serve({
      wires: { speech: [wire] },
      speech: 'providerRequestMetadata = { speechWire = "wav-only" }',
    });
    const mp3 = await openai.audio.speech.create(speech);
    expect([mp3.headers.get('content-type'), ...paid(mp3)]).toEqual(['audio/mpeg', 'provider', '0.01']);
    const pcm = await openai.audio.speech.create({ ...speech, response_format: 'pcm' });
    const wav = Buffer.from(sampleWav(1));
    const seconds = (wav.length - 44) / wav.readUInt32LE(28);
    expect(pcm.headers.get('content-type')).toBe('audio/pcm');
    expect((await bytesOf(pcm)).length).toBe(seconds * 24_000 * 2);
  });

  test.each([undefined, 'sse'])('speech is heard before its last part is made (%s)', async (format) => {
    const { openai, mock } = await serve({ speech: 'maxTextLength = 20\nconcurrency = 1' });
    const [first, second] = [mock.hold('submit'), mock.hold('submit')];
    const input = 'The boats come home. The lamps are lit.';
    const replying = openai.audio.speech.create({ ...speech, input, stream_format: format }).asResponse();
    await vi.waitUntil(() => mock.charges === 1, PATIENCE);
    first.release();
    const reply = await replying;
    const reader = reply.body.getReader();
    const chunks = [(await reader.read()).value];
    second.release();
    reader.releaseLock();
    for await (const chunk of reply.body) chunks.push(chunk);

    const events = `${Buffer.concat(chunks)}`.match(/(?<=^data: ).*/gm)?.map((data) => JSON.parse(data));
    const heard = format ? events.slice(0, -1).map(({ audio }) => Buffer.from(audio, 'base64')) : chunks;
    if (format) expect(events.at(-1).type).toBe('speech.audio.done');
    expect(Buffer.concat(heard).length).toBeGreaterThan(1.5 * sampleMp3(1).length);
    expect(mock.charges).toBe(2);
  });

  test('live speech that loses a part is cut off, and its repeat does not pay again', async () => {
    const { send, call, mock } = await serve({ speech: 'maxTextLength = 20\nconcurrency = 1' });
    const [first, second] = [mock.hold('submit'), mock.hold('submit')];
    const json = { ...speech, input: 'The boats come home. The lamps are lit.' };
    const replying = send('POST /v1/audio/speech', { json });
    await vi.waitUntil(() => mock.charges === 1, PATIENCE);
    mock.misbehave('submit', 'drop');
    first.release();
    const reply = await replying;
    second.release();
    await expect(reply.arrayBuffer()).rejects.toThrow();
    await call('POST /v1/audio/speech', { json }).catch(() => {});
    expect(mock.charges).toBe(2);
  });

  test('every format of a transcript comes from one purchase', async () => {
    const { openai, sdk, curl, mock } = await serve();
    const [audio, text] = [sampleWav(1), 'This is a mock transcript.'];
    const ask = async (more) =>
      openai.audio.transcriptions.create({ model: 'whisper-1', file: await toFile(audio, 'a.wav'), ...more });
    expect(await ask({})).toEqual({ text });
    expect(await ask({ response_format: 'text' })).toBe(`${text}\n`);
    expect(await ask({ response_format: 'srt' })).toMatch(/^1\r?\n00:00:00,000 --> /);
    expect(await ask({ response_format: 'vtt' })).toMatch(/^WEBVTT/);
    expect(await ask({ response_format: 'verbose_json', timestamp_granularities: ['word'] })).toMatchObject({
      segments: [{ id: 0, start: 0, text }],
      warnings: expect.arrayContaining(['Times are given for segments, not for words.']),
    });
    const events = [];
    for await (const event of await ask({ stream: true })) events.push(event);
    expect(events.at(-1)).toEqual({ type: 'transcript.text.done', text });

    const fromSdk = await experimental_transcribe({
      model: sdk.transcription('transcription'),
      audio,
      providerOptions: { openai: {} },
    });
    expect(fromSdk.segments).toMatchObject([{ text, startSecond: 0 }]);
    const file = join(tempFolder(), 'a.wav');
    writeFileSync(file, audio);
    expect(JSON.parse((await curl('/audio/transcriptions', '-F', `file=@${file}`)).text)).toEqual({ text });
    expect(mock.charges).toBe(1);
  });
});

describe('access', () => {
  test('a web page cannot spend through a personal server', async () => {
    const { call, app, mock } = await serve();
    for (const route of ['images/generations', 'images/edits', 'audio/speech', 'audio/transcriptions']) {
      const headers = { origin: 'https://page.example', 'content-type': 'text/plain' };
      const refused = await call(`POST /v1/${route}`, { json: { prompt }, headers });
      expect(refused).toMatchObject({ status: 403, body: { error: { type: 'permission_error' } } });
    }
    expect((await app.request('http://rebound.example/v1/models')).status).toBe(403);
    expect(mock.requests).toEqual([]);
  });

  test("on a hosted server the key is an owner's token, and one owner never gets another's result", async () => {
    const { call, newSession, owner, runtime, mock } = await serve({ tier: 'commercial' });
    const draw = (token, more = {}) => call(GENERATIONS, { token, json: { prompt, ...more } });
    const other = await newSession('other');
    const forged = other.replace(/\..*\./, owner.match(/\..*\./)[0]);
    for (const token of [undefined, 'sk-any', OPERATOR, forged]) expect((await draw(token)).status).toBe(401);
    expect((await call('GET /v1/models', { token: forged })).status).toBe(401);

    const { url } = (await draw(owner, { response_format: 'url' })).body.data[0];
    const images = [{ file_id: new URL(url).pathname.slice(-64) }];
    const edit = (token) => call('POST /v1/images/edits', { token, json: { prompt, images } });
    expect([(await edit(other)).status, (await edit(owner)).status]).toEqual([404, 200]);
    expect(paid(await draw(other))).toEqual(['provider', '0.1']);
    await (await runtime.getSession('s')).issueOwnerToken();
    expect([(await draw(owner)).status, mock.charges]).toEqual([401, 3]);
  });

  test('the rate limit holds, and tells clients when to come back', async () => {
    const { call } = await serve({ http: { rateLimits: { actions: 1 } } });
    await call(GENERATIONS, { json: { prompt } });
    const { status, headers } = await call(GENERATIONS, { json: { prompt } });
    expect([status, headers.get('x-should-retry'), headers.has('retry-after')]).toEqual([429, 'true', true]);
  });

  test('with no port and under a prefix, the client lists models, follows links and reads errors', async () => {
    const { app, runtime } = await serve();
    const host = new Hono().route('/assets', app);
    const fetch = async (url, init) => host.request(url, init);
    const openai = new OpenAI({ baseURL: 'http://localhost/assets/v1', apiKey: 'any', fetch });
    expect((await openai.models.list()).data.map(({ id }) => id)).toEqual([
      'image',
      'wan',
      'speech',
      'transcription',
      'painter',
      'reader',
      'whisper-1',
    ]);
    await expect(openai.models.retrieve('none')).rejects.toMatchObject({ status: 404, param: 'model' });
    const { data } = await openai.images.edit({
      prompt,
      image: await toFile(samplePng(), 'a.png'),
      response_format: 'url',
    });
    expect((await host.request(data[0].url)).headers.get('content-type')).toBe('image/png');
    expect((await runtime.usage()).groups).toMatchObject([{ sessionId: 'openai' }]);
  });
});

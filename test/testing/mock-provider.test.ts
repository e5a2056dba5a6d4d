import { fileTypeFromBuffer } from 'file-type';
import type { ImageWireResult, WireTask } from 'mediawire/sdk';
import {
  createTestHost,
  type MockFault,
  type MockProviderOptions,
  sampleWav,
  startMockProvider,
} from 'mediawire/testing';
import OpenAI from 'openai';
import { describe, expect, it, onTestFinished } from 'vitest';
import { dashscopeWan } from '../../wires/dashscope/wan.js';
import { enterProject, mediawire } from '../cli/project.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

const typeOf = async (bytes: Uint8Array | ArrayBuffer) => (await fileTypeFromBuffer(bytes))?.mime;
const typeAt = async (url = '') => typeOf(await (await fetch(url)).arrayBuffer());

async function start(options: MockProviderOptions = {}) {
  const mock = await startMockProvider({ apiKey: 'test-key', ...options });
  onTestFinished(mock.close);
  const client = new OpenAI({ baseURL: `${mock.url}/v1`, apiKey: 'test-key', maxRetries: 0 });
  const draw = async (prompt = 'a harbour', n = 1) =>
    (await client.images.generate({ model: 'gpt-image-2', prompt, n })).data ?? [];
  return { mock, client, draw };
}

it.each([
  ['A sword', 'green'],
  ['A green sword, on a flat Magenta background', 'magenta'],
  ['A black cat on a white background', 'white'],
  ['A coin, background #12ab9f', '#12ab9f'],
])('draws "%s" as a shape that removeColor = "%s" cuts out', async (prompt, removeColor) => {
  const { mock } = await start();
  const toml = `[covel.image]\nprovider = "openai"\nmodel = "m"\napiKey = "test-key"\nbaseUrl = "${mock.url}"`;
  const { ctx, close } = await createTestHost({ config: { toml } });
  onTestFinished(close);
  const { refs } = await ctx.images.generate({ prompt });
  const cutOut = await ctx.media.transform(refs[0], { removeColor, trim: true });
  expect([refs[0].meta, cutOut.meta]).toMatchObject([{ width: 16 }, { width: 8, height: 8 }]);
});

describe('under the official openai client', () => {
  it('draws fresh pictures for each charge, and bills by prompt', async () => {
    const { mock, draw } = await start({ imageBytes: 5000 });
    const pictures = [...(await draw('a', 2)), ...(await draw('a')), ...(await draw('b'))];
    expect(new Set(pictures.map((picture) => picture.b64_json)).size).toBe(4);
    const bytes = Buffer.from(pictures[0]?.b64_json ?? '', 'base64');
    expect([await typeOf(bytes), bytes.length]).toEqual(['image/png', 5000]);
    expect([mock.charges, ...['a', 'b', 'c'].map(mock.chargesFor)]).toEqual([3, 2, 1, 0]);
  });

  it('repeats itself when it is deterministic', async () => {
    const { draw } = await start({ deterministic: true });
    expect(await draw('a')).toEqual(await draw('a'));
    expect(await draw('a')).not.toEqual(await draw('b'));
  });

  it('gives links that need no key, misbehave and expire', async () => {
    const { mock, draw } = await start({ links: true });
    const url = (await draw())[0]?.url ?? '';
    mock.misbehave('download', 'unavailable');
    mock.misbehave('download', 'not-media');
    expect((await fetch(url)).status).toBe(503);
    expect([await typeAt(url), await typeAt(url)]).toEqual([undefined, 'image/png']);
    mock.expireLinks();
    expect((await fetch(url)).status).toBe(403);
    expect(mock.requests.map((request) => request.step)).toEqual(['submit', ...Array(4).fill('download')]);
  });

  it.each([
    [undefined, 'audio/mpeg'],
    ['wav', 'audio/wav'],
    ['pcm', 'audio/pcm'],
  ] as const)('speaks in format %s', async (response_format, type) => {
    const { client } = await start();
    const reply = await client.audio.speech.create({
      model: 'tts-1',
      voice: 'ash',
      input: 'Ahoy',
      response_format,
    });
    expect(reply.headers.get('content-type')).toBe(type);
    const bytes = await reply.arrayBuffer();
    if (response_format === 'pcm') expect(bytes.byteLength).toBe(12_000);
    else expect(await typeOf(bytes)).toBe(type);
  });

  it('transcribes', async () => {
    const { client } = await start();
    const request = { model: 'whisper-1', file: new File([sampleWav()], 'a.wav') };
    const { transcriptions } = client.audio;
    const { text, segments } = await transcriptions.create({ ...request, response_format: 'verbose_json' });
    expect(segments).toHaveLength(1);
    expect(await transcriptions.create({ ...request, response_format: 'text' })).toBe(`${text}\n`);
  });

  it.each<[MockFault, object, number]>([
    ['moderation', { constructor: OpenAI.BadRequestError, code: 'moderation_blocked' }, 0],
    ['bad-key', { constructor: OpenAI.AuthenticationError }, 0],
    ['no-credit', { constructor: OpenAI.RateLimitError, type: 'insufficient_quota' }, 0],
    ['throttle', { constructor: OpenAI.RateLimitError, code: 'rate_limit_exceeded' }, 0],
    ['unavailable', { status: 503 }, 0],
    ['gateway-timeout', { status: 504 }, 1],
    ['drop', { constructor: OpenAI.APIConnectionError }, 1],
    ['cut', { message: 'terminated' }, 1],
  ])('fails once with %s', async (fault, error, charges) => {
    const { mock, draw } = await start();
    mock.misbehave('submit', fault);
    await expect(draw()).rejects.toMatchObject(error);
    expect(mock.charges).toBe(charges);
    expect(await draw()).toHaveLength(1);
  });

  it.each<[MockFault, number, number]>([
    ['html', 0, 0],
    ['error-object', 0, 0],
    ['empty', 0, 0],
    ['fewer', 2, 1],
  ])('passes %s off as success', async (fault, pictures, charges) => {
    const { mock, draw } = await start();
    mock.misbehave('submit', fault);
    expect([(await draw('a', 3)).length, mock.charges]).toEqual([pictures, charges]);
  });

  it('throttles as often as it was told, in a way that the client waits out', async () => {
    const { mock, client } = await start();
    mock.misbehave('submit', 'throttle', 2);
    await client.images.generate({ model: 'm', prompt: 'a' }, { maxRetries: 2 });
    expect([mock.requests.length, mock.charges]).toEqual([3, 1]);
  });

  it('refuses what OpenAI refuses, free of charge', async () => {
    const { mock, client, draw } = await start();
    const refused = [
      draw('a', 11),
      client.images.generate({ model: 'gpt-image-2', prompt: 'a', response_format: 'url' }),
      client.audio.speech.create({ model: 'tts-1', voice: 'ash', input: 'a'.repeat(4097) }),
      client.withOptions({ apiKey: 'other' }).images.generate({ model: 'm', prompt: 'a' }),
      client.models.list(),
    ].map((call: Promise<unknown>) => call.catch((error) => error.status));
    expect([await Promise.all(refused), mock.charges]).toEqual([[400, 400, 400, 401, 404], 0]);
  });

  it('holds one charged request while others pass', async () => {
    const { mock, draw } = await start();
    const hold = mock.hold('submit');
    const held = draw('first').then(() => 'first');
    await hold.reached;
    expect(mock.charges).toBe(1);
    expect(await Promise.race([held, draw('second').then(() => 'second')])).toBe('second');
    hold.release();
    expect(await held).toBe('first');
  });

  it('refuses a fault that its step cannot show', async () => {
    const { mock } = await start();
    expect(() => mock.misbehave('download', 'fewer')).toThrow('applies to submit');
  });
});

describe.each(['wan2.2-t2i-flash', 'wan2.7-image'])('as DashScope, for %s', (model) => {
  async function submit(options: MockProviderOptions, fault?: MockFault) {
    const { mock } = await start(options);
    if (fault) mock.misbehave('submit', fault);
    const config = wireConfig({ baseUrl: mock.url });
    const submitted = await dashscopeWan.generate(config, { model, prompt: 'a', n: 2 }, wireContext());
    const { task } = submitted as WireTask<{ id: string }>;
    return { mock, poll: async () => dashscopeWan.poll?.(config, task, wireContext()) };
  }

  it('runs a task past empty and preview links to its pictures', async () => {
    const { mock, poll } = await submit({ pollsUntilDone: 2 });
    mock.misbehave('poll', 'empty-link');
    mock.misbehave('poll', 'preview-link');
    for (let count = 0; count < 3; count++) expect(await poll()).toHaveProperty('task');
    const { images } = (await poll()) as ImageWireResult;
    const types = await Promise.all(images.map((image) => image.kind === 'url' && typeAt(image.url)));
    expect([types, mock.chargesFor('a')]).toEqual([['image/png', 'image/png'], 1]);
  });

  it('returns fewer pictures', async () => {
    const { poll } = await submit({}, 'fewer');
    expect(await poll()).toMatchObject({ images: { length: 1 } });
  });

  it('keeps a failed task failed', async () => {
    const { mock, poll } = await submit({});
    mock.misbehave('poll', 'failed-task');
    await expect(poll()).rejects.toThrow('The job crashed');
    await expect(poll()).rejects.toThrow('The job crashed');
  });

  it("refuses in DashScope's shape", async () => {
    await expect(submit({}, 'no-credit')).rejects.toThrow(/no credit.*Arrearage/);
  });
});

describe('behind the speech slot that "add openai" writes', () => {
  async function addSlot(key = 'test-key') {
    const { mock } = await start();
    enterProject({ '.env': `OPENAI_API_KEY=${key}` });
    await mediawire(['add', 'openai', '--kind', 'speech', '--budget', '1', '--base-url', mock.url]);
    return { mock, speak: () => mediawire(['speech', 'Hello.', '--voice', 'coral']) };
  }

  it('speaks over a WebSocket, and charges once', async () => {
    const { mock, speak } = await addSlot();
    expect((await speak()).out).toMatch(/generated +audio\/wav/);
    expect((await speak()).out).toContain('cached');
    expect(mock.chargesFor('Hello.')).toBe(1);
    expect(mock.requests).toMatchObject([{ body: { session: { audio: { output: { voice: 'coral' } } } } }]);
  });

  it('refuses a wrong key at no charge', async () => {
    const { mock, speak } = await addSlot('wrong-key');
    expect([(await speak()).err, mock.charges]).toEqual([expect.stringContaining('invalid_api_key'), 0]);
  });

  it.each(['drop', 'cut'] as const)('charges for a %s', async (fault) => {
    const { mock, speak } = await addSlot();
    mock.misbehave('submit', fault);
    expect([(await speak()).err, mock.charges]).toEqual([expect.stringContaining('OUTCOME_UNKNOWN'), 1]);
  });

  it('closes while it holds an answer', async () => {
    const { mock, speak } = await addSlot();
    const { reached } = mock.hold('submit');
    const speaking = speak();
    await reached;
    await mock.close();
    expect([(await speaking).status, mock.charges]).toEqual([1, 1]);
  });
});

import { createAlibaba } from '@ai-sdk/alibaba';
import { createFal } from '@ai-sdk/fal';
import { createGoogle } from '@ai-sdk/google';
import { createReplicate } from '@ai-sdk/replicate';
import { createGateway } from 'ai';
import { sampleVideo } from 'mediawire/testing';
import { type AiSdkVideoModel, aiSdkImageWire, aiSdkVideoWire } from 'mediawire/wires';
import { describe, expect, it } from 'vitest';
import { dashscopeVideo } from '../../wires/dashscope/wan.js';
import { hasPostgres, postgres } from '../support/backends.js';
import { type Answer, oneSlot, serveAnswers } from '../support/one-slot.js';
import { serve } from '../support/serve.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

const apiKey = 'own-key-0123456789';
const prompt = 'a ferry leaves';
const file: Answer = [200, sampleVideo(), { 'content-type': 'video/mp4' }];

interface Provider {
  model(origin: string): AiSdkVideoModel;
  answers: [started: Answer, running: Answer, done: Answer];
  failed: Answer;
}

const prediction = (status: string, rest = {}): Answer => [
  200,
  { id: 'p', status, urls: { get: 'ORIGIN/predictions/p' }, ...rest },
];
const wanTask = (task_status: string, rest = {}): Answer => [
  200,
  { output: { task_id: 't', task_status, ...rest } },
];
const veo = (rest = {}): Answer => [200, { name: 'operations/o', ...rest }];

const PROVIDERS = {
  fal: {
    // The package has no setting for the address of its queue.
    model: (origin) =>
      createFal({
        apiKey,
        fetch: (url, init) => fetch(String(url).replace('https://queue.fal.run', origin), init),
      }).video('fal-ai/veo3.1/image-to-video'),
    answers: [
      [200, { request_id: 'r', response_url: 'https://queue.fal.run/fal-ai/veo3/requests/r' }],
      [400, { detail: 'Request is still in progress' }],
      [200, { video: { url: 'ORIGIN/a.mp4' } }],
    ],
    failed: [422, { error: { message: 'Flagged by the content policy', code: 422 } }],
  },
  replicate: {
    model: (baseURL) => createReplicate({ apiToken: apiKey, baseURL }).video('minimax/hailuo-02'),
    answers: [
      prediction('starting'),
      prediction('processing'),
      prediction('succeeded', { output: 'ORIGIN/a.mp4' }),
    ],
    failed: prediction('failed', { error: 'NSFW content detected' }),
  },
  alibaba: {
    model: (videoBaseURL) => createAlibaba({ apiKey, videoBaseURL }).video('wan2.7-t2v'),
    answers: [wanTask('PENDING'), wanTask('RUNNING'), wanTask('SUCCEEDED', { video_url: 'ORIGIN/a.mp4' })],
    failed: wanTask('FAILED', {
      code: 'DataInspectionFailed',
      message: 'Input data may contain inappropriate content.',
    }),
  },
  google: {
    model: (baseURL) => createGoogle({ apiKey, baseURL }).video('veo-3.1-generate-preview'),
    answers: [
      veo(),
      veo(),
      veo({
        done: true,
        response: {
          generateVideoResponse: { generatedSamples: [{ video: { uri: 'ORIGIN/a.mp4?alt=media' } }] },
        },
      }),
    ],
    failed: veo({ done: true, error: { code: 3, message: 'Blocked by the safety filter' } }),
  },
} satisfies Record<string, Provider>;

/** Starts a job. Each poll goes to a new model, with the task as the ledger would give it back. */
async function started({ model }: Provider, answers: Answer[], params = {}) {
  const provider = await serveAnswers(...answers);
  const wire = () => aiSdkVideoWire('sdk', model(provider.url));
  const reply = await wire().render(wireConfig(), { model: 'm', prompt, ...params }, wireContext());
  const saved = JSON.stringify('task' in reply && reply.task);
  return {
    ...provider,
    saved,
    poll: async () => wire().poll?.(wireConfig(), JSON.parse(saved), wireContext()),
  };
}

describe.each(Object.entries<Provider>(PROVIDERS))('a video model of @ai-sdk/%s', (_, provider) => {
  const [accepted, running, done] = provider.answers;

  it('is collected from its saved task, and no key is in the task or the link', async () => {
    const { poll, saved, submits } = await started(provider, [accepted, running, done, file]);
    expect(await poll()).toEqual({ task: JSON.parse(saved) });
    const result = await poll();
    expect(result).toHaveProperty('video');
    expect(saved + JSON.stringify(result)).not.toContain(apiKey);
    expect(submits()).toBe(1);
  });

  it.each<[string, Answer, object]>([
    ['throttled', [429, {}], { transient: true }],
    ['answered with 503', [503, {}], { transient: true }],
    ['answered with a web page', [200, Buffer.from('<h1>Sign in</h1>')], { transient: true }],
    ['refused its key', [401, {}], { status: 401, reason: 'auth' }],
  ])('keeps its task when a poll is %s', async (_, answer, error) => {
    const { poll } = await started(provider, [accepted, answer]);
    await expect(poll()).rejects.toMatchObject(error);
  });

  it('ends its task when the job is refused for its content', async () => {
    const { poll } = await started(provider, [accepted, provider.failed]);
    await expect(poll()).rejects.toMatchObject({ reason: 'moderation', transient: false });
  });

  it.runIf(hasPostgres)('is paid for once when another runtime finishes the job', async () => {
    const { url, submits } = await serveAnswers(accepted, [401, {}], done, file);
    const database = await postgres.create();
    async function generate() {
      const wires = { video: [aiSdkVideoWire('sdk', provider.model(url))] };
      const { ctx } = await oneSlot(
        'video',
        'sdk',
        { allowOrigins: [url] },
        { wires, store: await database.open() },
      );
      return ctx.video.generate({ prompt });
    }
    await expect(generate()).rejects.toMatchObject({ code: 'PROVIDER_REFUSED' });
    expect(await generate()).toMatchObject({ refs: [{ mime: 'video/mp4' }] });
    expect(submits()).toBe(1);
  });
});

it.each([
  [
    'fal',
    { resolution: '720p', aspect_ratio: '16:9', duration: '8s', image_url: 'data:image/png;base64,YQ==' },
  ],
  [
    'replicate',
    { input: { first_frame_image: 'data:image/png;base64,YQ==', resolution: '720p', duration: 8 } },
  ],
  ['google', { parameters: { resolution: '720p', aspectRatio: '16:9', durationSeconds: 8 } }],
] as const)("gives the request's inputs to %s in its own form", async (name, body) => {
  const image = { data: Buffer.from('a'), mimeType: 'image/png' };
  const params = { resolution: '720p', aspectRatio: '16:9', durationSeconds: 8, image };
  const { requests } = await started(PROVIDERS[name], PROVIDERS[name].answers, params);
  expect(JSON.parse(requests[0]?.body ?? '')).toMatchObject(body);
});

it.each<[string, (origin: string) => AiSdkVideoModel]>([
  ['has no input for it', () => createFal({ apiKey }).video('fal-ai/veo3')],
  [
    'has no schema that we can read',
    (baseURL) => createReplicate({ apiToken: apiKey, baseURL }).video('a/b'),
  ],
])('refuses a first frame for a model that %s', async (_, model) => {
  const { url, submits } = await serveAnswers([404, {}]);
  const params = { model: 'm', prompt, image: { data: Buffer.from('a'), mimeType: 'image/png' } };
  const call = aiSdkVideoWire('sdk', model(url)).render(wireConfig({ baseUrl: url }), params, wireContext());
  await expect(call).rejects.toMatchObject({
    code: 'INVALID_REQUEST',
    message: expect.stringContaining('inputNames'),
  });
  expect(submits()).toBe(0);
});

it.each([
  ['fal-ai/nano-banana-pro/edit', { image_urls: ['data:image/png;base64,YQ=='] }],
  ['fal-ai/flux-pro/kontext/max', { image_url: 'data:image/png;base64,YQ==' }],
])('gives a reference to %s under its own name', async (id, body) => {
  const { url, requests } = await serveAnswers([401, {}]);
  const wire = aiSdkImageWire('sdk', createFal({ apiKey, baseURL: url }).image(id));
  const references = [{ data: Buffer.from('a'), mimeType: 'image/png' }];
  await expect(
    wire.generate(wireConfig({ baseUrl: url }), { model: 'm', prompt, n: 1, references }, wireContext()),
  ).rejects.toThrow();
  expect(JSON.parse(requests[0].body)).toEqual({ prompt, num_images: 1, ...body });
});

it.each<[keyof typeof PROVIDERS, string, Answer, free: true | undefined]>([
  [
    'fal',
    "its model's 500",
    [500, { detail: 'Crashed' }, { 'x-fal-error-type': 'runner_server_error' }],
    true,
  ],
  ['fal', 'a 500 that keeps coming', [500, { detail: 'Crashed' }], undefined],
  ['replicate', 'aborted', prediction('aborted'), true],
  ['replicate', 'canceled', prediction('canceled'), undefined],
  ['alibaba', 'failed', PROVIDERS.alibaba.failed, true],
  [
    'google',
    'a filtered clip',
    veo({ done: true, response: { generateVideoResponse: { raiMediaFilteredCount: 1 } } }),
    true,
  ],
])('ends a task on %s after %s', async (name, _, answer, free) => {
  const { url } = await serveAnswers(PROVIDERS[name].answers[0], answer);
  const wire = aiSdkVideoWire('sdk', PROVIDERS[name].model(url));
  async function finish() {
    let reply = await wire.render(wireConfig(), { model: 'm', prompt }, wireContext());
    for (let polls = 0; polls < 10 && 'task' in reply; polls++)
      reply = await wire.poll(wireConfig(), reply.task, wireContext());
  }
  await expect(finish()).rejects.toMatchObject({ transient: false, status: undefined, free });
});

it.runIf(hasPostgres)("pays Vercel's gateway once when the reply to a start is lost", async () => {
  const keys: unknown[] = [];
  const { url } = await serve((request, response) => {
    const json = (body: object) =>
      response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
    const data = Buffer.from(sampleVideo()).toString('base64');
    if (request.url?.endsWith('/status'))
      return json({ status: 'completed', videos: [{ type: 'base64', data, mediaType: 'video/mp4' }] });
    return keys.push(request.headers['idempotency-key']) === 1
      ? response.destroy()
      : json({ operation: { id: 'job' } });
  });
  const wires = {
    video: [aiSdkVideoWire('sdk', createGateway({ apiKey, baseURL: url }).video('google/veo'))],
  };
  const { ctx, runtime } = await oneSlot(
    'video',
    'sdk',
    { baseUrl: url },
    { wires, store: await (await postgres.create()).open() },
  );
  expect(await ctx.video.generate({ prompt })).toMatchObject({ refs: [{ mime: 'video/mp4' }] });
  expect(keys).toEqual([expect.any(String), keys[0]]);
  expect((await runtime.usage()).unknown).toEqual([]);
});

it('refuses a model whose job could not be resumed', () => {
  const model = { specificationVersion: 'v4', provider: 'p', modelId: 'm' } as const;
  expect(() => aiSdkVideoWire('sdk', model)).toThrow('doStart and doStatus');
});

it.each([
  ['wan2.6-t2v', { resolution: '720p' }],
  ['wan2.7-t2v', { resolution: '1080p', aspectRatio: '9:16', durationSeconds: 8, seed: 1 }],
  [
    'wan3.0-video',
    { resolution: '480p', aspectRatio: '1:1', image: { data: Buffer.from('a'), mimeType: 'image/png' } },
  ],
])('dashscope-wan sends for %s what @ai-sdk/alibaba sends', async (model, params) => {
  const { url, requests } = await serveAnswers(wanTask('PENDING'));
  const theirs = aiSdkVideoWire('sdk', createAlibaba({ apiKey, videoBaseURL: url }).video(model));
  for (const wire of [theirs, dashscopeVideo]) {
    await wire.render(wireConfig({ baseUrl: url }), { model, prompt, ...params }, wireContext());
  }
  const [expected, sent] = requests.map(({ path, body }) => ({ path, body: JSON.parse(body) }));
  expect(sent).toEqual(expected);
});

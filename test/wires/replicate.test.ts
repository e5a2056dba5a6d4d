import { replicateMusic } from 'mediawire/wires';
import { describe, expect, it } from 'vitest';
import { replicateWires } from '../../wires/replicate/predictions.js';
import { ignored, itFails, type ScriptedReply, script } from '../support/provider-mocks/scripted.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

const model = 'owner/pictures';
const draw = (params = {}) =>
  replicateWires.image.generate(wireConfig(), { model, prompt: 'a fox', n: 1, ...params }, wireContext());
const say = (params = {}) =>
  replicateWires.speech.synthesize(wireConfig(), { model, text: 'Hello', ...params }, wireContext());
const compose = (params = {}) =>
  replicateMusic.compose(wireConfig(), { model, prompt: 'a waltz', ...params }, wireContext());
const task = { path: '/predictions/p1', count: 1, model };
const poll = async (job = task) => replicateWires.image.poll?.(wireConfig(), job, wireContext());

const created: ScriptedReply = [
  201,
  { id: 'p1', status: 'starting', urls: { get: 'https://elsewhere.test/p1' } },
];
const state = (status: string, more = {}): ScriptedReply => [
  200,
  { id: 'p1', status, output: null, error: null, ...more },
];
const link = (name: string) => `https://replicate.delivery/${name}`;
const named = (inputNames: object, more = {}) => ({ providerRequestMetadata: { inputNames, ...more } });

describe.each([
  ['image', () => draw()],
  ['speech', () => say()],
  ['music', () => compose()],
])('replicate %s submit', (_kind, call) => {
  itFails(call, [
    ['a bad input', 'PROVIDER_REFUSED', /text is required/, [422, { detail: 'input: text is required' }]],
    ['no credit', 'PROVIDER_REFUSED', /no credit/, [402, { detail: 'You have insufficient credit.' }]],
    ['throttling', 'RATE_LIMITED', /throttled/, [429, { detail: 'Request was throttled.' }]],
    ['an error under 200', 'PROVIDER_FAILED', /oops/, [200, { detail: 'oops' }]],
    ['an id that is a path', 'PROVIDER_FAILED', /"id"/, [201, { id: '../account' }]],
  ]);
});

describe('replicate', () => {
  it('returns neither an empty link nor a preview, and polls only the slot', async () => {
    const sent = script(
      created,
      state('processing', { output: [''] }),
      state('processing', { output: [link('preview')] }),
      state('succeeded', { output: [link('preview'), link('final')] }),
    );
    expect(await draw()).toEqual({ task, warnings: [] });
    expect([await poll(), await poll(), await poll()]).toEqual([
      { task },
      { task },
      { images: [{ kind: 'url', url: link('final') }] },
    ]);
    expect(sent.map(({ path }) => path)).toEqual([
      `/v1/models/${model}/predictions`,
      ...Array(3).fill('/v1/predictions/p1'),
    ]);
    expect(sent[3]?.headers.authorization).toBe('Bearer test-key');
  });

  it('runs a community model by its version', async () => {
    const version = 'a1'.repeat(32);
    const sent = script(created);
    await draw({ model: `someone/sketch:${version}` });
    expect(sent).toMatchObject([{ path: '/v1/predictions', body: { version, input: { prompt: 'a fox' } } }]);
  });

  it.each([
    [{ size: 'auto' }, {}, []],
    [{ n: 2, seed: 0, negativePrompt: 'rain' }, { num_outputs: 2, seed: 0, negative_prompt: 'rain' }, []],
    [{ size: '640x480', quality: 'high' }, { width: 640, height: 480 }, ignored('quality')],
    [{ size: '16:9' }, { aspect_ratio: '16:9' }, []],
    [
      { size: '640x480', model: 'black-forest-labs/flux-schnell' },
      { aspect_ratio: '4:3' },
      [expect.stringContaining('4:3')],
    ],
    [
      { size: '640x480', ...named({ size: 'aspect_ratio' }) },
      { aspect_ratio: '4:3' },
      [expect.stringContaining('4:3')],
    ],
    [{ size: '640x480', ...named({ size: 'resolution' }) }, { resolution: '640x480' }, []],
    [{ size: '640x480', seed: 1, ...named({ size: false, seed: false }) }, {}, ignored('seed', 'size')],
    [
      { seed: 1, ...named({ seed: 'noise.seed' }, { noise: { seed: 9, kind: 'a' } }) },
      { noise: { seed: 1, kind: 'a' } },
      [],
    ],
  ])('translates %j', async (params, input, warnings) => {
    const sent = script(created);
    expect((await draw(params)).warnings).toEqual(warnings);
    expect(sent[0]?.body).toEqual({ input: { prompt: 'a fox', ...input } });
  });

  it.each([
    ['bytedance/seedance-1-lite', 'image'],
    ['kwaivgi/kling-v2.5-turbo-pro', 'start_image'],
    ['luma/ray-flash-2-720p', 'start_image'],
    ['minimax/hailuo-02', 'first_frame_image'],
  ])('gives %s the first frame as %s', async (model, name) => {
    const sent = script(created);
    const image = { data: Buffer.from('quay'), mimeType: 'image/png' };
    await replicateWires.video.render(wireConfig(), { model, prompt: 'waves', image }, wireContext());
    expect(sent[0]?.body).toEqual({
      input: { prompt: 'waves', [name]: `data:image/png;base64,${btoa('quay')}` },
    });
  });

  it('translates speech and music', async () => {
    const sent = script(created, created);
    const spoken = await say({
      voice: 'Wise',
      speed: 2,
      instructions: 'calm',
      ...named({ voice: 'voice_id' }),
    });
    await compose({ durationSeconds: 8, lyrics: 'La' });
    expect(spoken.warnings).toEqual(ignored('instructions'));
    expect(sent.map(({ body }) => body)).toEqual([
      { input: { text: 'Hello', voice_id: 'Wise', speed: 2 } },
      { input: { prompt: 'a waltz', duration: 8, lyrics: 'La' } },
    ]);
  });

  it.each([
    [link('a'), { url: link('a') }],
    [{ prompt_npz: link('notes'), audio_out: link('a') }, { url: link('a') }],
    [`data:audio/wav;base64,${btoa('sound')}`, { data: Buffer.from('sound'), mimeType: 'audio/wav' }],
  ])('finds the audio in %j', async (output, audio) => {
    script(state('succeeded', { output }));
    expect(await replicateWires.speech.poll?.(wireConfig(), task, wireContext())).toEqual({ audio });
  });

  it.each([
    ['PROVIDER_REFUSED', /NSFW/, state('failed', { error: 'NSFW content detected.' })],
    ['PROVIDER_FAILED', /out of memory/, state('failed', { error: 'CUDA out of memory' })],
    [
      'PROVIDER_FAILED',
      /fetch https:\/\/a\.test\/x… …\)/,
      state('failed', { error: `fetch https://a.test/x?sig=1 ${'QUJD'.repeat(50)}` }),
    ],
    ['PROVIDER_FAILED', /canceled/, state('canceled', { output: [link('preview')] })],
    ['PROVIDER_FAILED', /at most 6/, state('failed', { error: 'safety_tolerance is at most 6' })],
    ['PROVIDER_FAILED', /aborted/, state('aborted')],
    ['PROVIDER_FAILED', /no file/, state('succeeded', { output: [''] })],
    ['PROVIDER_FAILED', /one hour/, state('succeeded', { data_removed: true })],
  ])('ends the task with %s: %s', async (code, message, reply) => {
    script(reply);
    await expect(poll()).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
      transient: false,
    });
  });

  it.each([200, 429, 502])('keeps the task when a poll gives a web page with HTTP %i', async (status) => {
    script([status, '<p>Later</p>']);
    await expect(poll()).rejects.toMatchObject({ transient: true });
  });

  itFails(() => draw({ model: 'flux' }), [['a model with no owner', 'CONFIG_ERROR', /owner\/name/]]);
  itFails(() => draw(named({ promt: 'text' })), [['a misspelt field', 'CONFIG_ERROR', /inputNames.*promt/]]);
});

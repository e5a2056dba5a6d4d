import { falMusic } from 'mediawire/wires';
import { describe, expect, it } from 'vitest';
import { falWires } from '../../wires/fal/queue.js';
import { ignored, itFails, type ScriptedReply, script } from '../support/provider-mocks/scripted.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

const model = 'fal-ai/flux/dev';
const draw = (params = {}) =>
  falWires.image.generate(wireConfig(), { model, prompt: 'a fox', n: 1, ...params }, wireContext());
const task = { path: '/fal-ai/flux/requests/r1', count: 2, model };
const poll = async () => falWires.image.poll?.(wireConfig(), task, wireContext());

const queued: ScriptedReply = [
  200,
  { request_id: 'r1', status: 'IN_QUEUE', status_url: 'https://elsewhere.test/r1' },
];
const completed = (more = {}): ScriptedReply => [200, { status: 'COMPLETED', ...more }];
const images = [{ url: 'https://fal.media/a' }, { url: 'https://fal.media/b' }];

describe.each([
  ['image', () => draw()],
  ['speech', () => falWires.speech.synthesize(wireConfig(), { model, text: 'Hello' }, wireContext())],
  ['music', () => falMusic.compose(wireConfig(), { model, prompt: 'a waltz' }, wireContext())],
])('fal %s submit', (_kind, call) => {
  itFails(call, [
    ['a bad key', 'PROVIDER_REFUSED', /key/, [401, { detail: 'No user found' }]],
    [
      'no credit',
      'PROVIDER_REFUSED',
      /no credit/,
      [403, { detail: 'User is locked. Reason: Exhausted balance.' }],
    ],
    ['throttling', 'RATE_LIMITED', /Slow down/, [429, { detail: 'Slow down' }]],
    ['an error under 200', 'PROVIDER_FAILED', /oops/, [200, { detail: 'oops' }]],
  ]);
});

describe('fal', () => {
  it("submits to the endpoint, and polls the app at the slot's address", async () => {
    const sent = script(queued, [202, { status: 'IN_PROGRESS' }], completed(), [200, { images }]);
    expect(await draw({ n: 2, size: '640x480' })).toEqual({ task, warnings: [] });
    expect(await poll()).toEqual({ task });
    expect(await poll()).toEqual({ images: images.map(({ url }) => ({ kind: 'url', url })) });
    expect(sent[0]?.body).toEqual({
      prompt: 'a fox',
      num_images: 2,
      image_size: { width: 640, height: 480 },
    });
    const status = `${task.path}/status?logs=0`;
    expect(sent.map(({ path }) => path)).toEqual([`/${model}`, status, status, task.path]);
    expect(sent[3]?.headers.authorization).toBe('Key test-key');
  });

  it('passes on a named size, and keeps the namespace of a workflow', async () => {
    const sent = script(queued);
    const result = await draw({ model: 'workflows/me/poster', size: 'square_hd' });
    expect(result).toMatchObject({ task: { path: '/workflows/me/poster/requests/r1' } });
    expect(sent[0]?.body).toEqual({ prompt: 'a fox', image_size: 'square_hd' });
  });

  it.each(['audio', 'audio_file', 'audio_url'])('finds audio under "%s"', async (key) => {
    script(completed(), [200, { seed: 1, [key]: images[0] }]);
    expect(await falMusic.poll?.(wireConfig(), task, wireContext())).toEqual({ audio: images[0] });
  });

  it('leaves out a picture that the safety checker blanked', async () => {
    script(completed(), [200, { images, has_nsfw_concepts: [true, false] }]);
    expect(await poll()).toMatchObject({
      images: [images[1]],
      warnings: [expect.stringContaining('blanked 1')],
    });
  });

  it.each<[string, RegExp, ScriptedReply, ScriptedReply]>([
    ['PROVIDER_REFUSED', /blanked/, completed(), [200, { images, has_nsfw_concepts: [true, true] }]],
    [
      'PROVIDER_REFUSED',
      /Field required/,
      completed({ error: '422' }),
      [422, { detail: [{ msg: 'Field required' }] }],
    ],
    ['PROVIDER_REFUSED', /Too wide/, completed(), [400, { detail: 'Too wide' }]],
    ['PROVIDER_FAILED', /runner_disconnected/, completed({ error_type: 'runner_disconnected' }), [503, {}]],
    ['PROVIDER_FAILED', /startup_timeout/, completed(), [504, {}, { 'x-fal-error-type': 'startup_timeout' }]],
    ['PROVIDER_FAILED', /Crashed/, completed(), [500, { detail: 'Crashed' }]],
    ['PROVIDER_FAILED', /no file/, completed(), [200, { images: [{ url: '' }] }]],
  ])('ends a completed task with %s: %s', async (code, message, ...replies) => {
    script(...replies);
    await expect(poll()).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
      transient: false,
      status: undefined,
    });
  });

  it('keeps the task when a gateway fails to deliver the result', async () => {
    script(completed(), [502, 'Bad Gateway']);
    await expect(poll()).rejects.toMatchObject({ transient: true });
  });

  itFails(
    () => draw({ model: 'fal-ai/../keys' }),
    [['a malformed model', 'CONFIG_ERROR', /not a fal model/]],
  );
});

describe("fal's models", () => {
  const image = { data: Buffer.from('quay'), mimeType: 'image/png' };
  const link = `data:image/png;base64,${btoa('quay')}`;
  const film = (params: object) =>
    falWires.video.render(wireConfig(), { model, prompt: 'a fox', ...params }, wireContext());

  it.each([
    [model, '16:9', { image_size: 'landscape_16_9' }, []],
    [model, '2:3', { image_size: { width: 688, height: 1024 } }, []],
    ['fal-ai/nano-banana', '16:9', { aspect_ratio: '16:9' }, []],
    ['fal-ai/nano-banana', '640x480', { aspect_ratio: '4:3' }, [expect.stringContaining('4:3')]],
    ['fal-ai/nano-banana', 'square_hd', {}, ignored('size')],
    ['someone/new', '1:1', { aspect_ratio: '1:1' }, []],
  ])('tells %s the size %s', async (model, size, input, warnings) => {
    const sent = script(queued);
    expect((await draw({ model, size })).warnings).toEqual(warnings);
    expect(sent[0]?.body).toEqual({ prompt: 'a fox', ...input });
  });

  it.each([
    [
      'fal-ai/veo3.1',
      { resolution: '720p', aspectRatio: '9:16' },
      { duration: '5s', resolution: '720p', aspect_ratio: '9:16' },
    ],
    ['fal-ai/kling-video/v2.6/pro/image-to-video', { image }, { duration: '5', start_image_url: link }],
    ['fal-ai/ltx-2/image-to-video', { image }, { duration: 5, image_url: link }],
    [
      'someone/new',
      { image, providerRequestMetadata: { durationFormat: 'string', inputNames: { image: 'still' } } },
      { duration: '5', still: link },
    ],
  ])('asks %s for a video in its own terms', async (model, params, input) => {
    const sent = script(queued);
    await film({ model, durationSeconds: 5, ...params });
    expect(sent[0]?.body).toEqual({ prompt: 'a fox', ...input });
  });

  itFails(
    () => film({ model: 'fal-ai/veo3.1', image }),
    [['a picture that the model would drop', 'INVALID_REQUEST', /does not take "image"/]],
  );
  itFails(
    () =>
      film({ model: 'fal-ai/veo3.1/image-to-video', image: { ...image, data: new Uint8Array(10_000_001) } }),
    [['a picture that is too large', 'INVALID_REQUEST', /over 10 MB/]],
  );
  itFails(
    () => film({ providerRequestMetadata: { durationFormat: '8s' } }),
    [['an unknown duration format', 'CONFIG_ERROR', /durationFormat.*string-with-unit/]],
  );

  it.each([
    ['fal-ai/elevenlabs/sound-effects/v2', { loop: true }, { text: 'rain', loop: true }, []],
    ['fal-ai/mmaudio-v2/text-to-audio', { loop: true }, { prompt: 'rain' }, ignored('loop')],
    ['fal-ai/mmaudio-v2/text-to-audio', { loop: false }, { prompt: 'rain' }, []],
    [
      'someone/new',
      { loop: true, providerRequestMetadata: { inputNames: { loop: 'tile' } } },
      { prompt: 'rain', tile: true },
      [],
    ],
  ])('honours or warns of a loop on %s, given %j', async (model, params, input, warnings) => {
    const sent = script(queued, queued);
    for (const wire of [falWires.sound, falMusic]) {
      const result = await wire.compose(wireConfig(), { model, prompt: 'rain', ...params }, wireContext());
      expect(result.warnings).toEqual(warnings);
    }
    expect(sent.map(({ body }) => body)).toEqual([input, input]);
  });

  it.each([
    ['video', falWires.video],
    ['audio', falMusic],
  ])('takes the %s from an output that holds other files too', async (key, wire) => {
    const file = (name: string) => ({ url: `https://fal.media/${name}` });
    script(completed(), [200, { image: file('cover'), audio: file('audio'), video: file('video') }]);
    expect(await wire.poll?.(wireConfig(), task, wireContext())).toEqual({ [key]: file(key) });
  });
});

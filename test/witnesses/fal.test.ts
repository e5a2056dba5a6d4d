import { createFalClient } from '@fal-ai/client';
import { falMusic } from 'mediawire/wires';
import { describe, expect, it } from 'vitest';
import { falWires } from '../../wires/fal/queue.js';
import { apiKey, expectSameRequests, through } from './compare.js';

const prompt = 'a harbour';
const image = { data: Buffer.from('quay'), mimeType: 'image/png' };

const subscribes = (model: string, input: object) => async (url: string) => {
  // The client has no setting for its address.
  const client = createFalClient({
    credentials: apiKey,
    requestMiddleware: async (request) => ({ ...request, url: request.url.replace(/^https:\/\/[^/]+/, url) }),
  });
  const { data } = await client.subscribe(model, { input, pollInterval: 1 });
  expect(JSON.stringify(data)).toContain(`${url}/files/`);
};

describe('the wires send what @fal-ai/client sends', () => {
  it.each([
    {
      model: 'fal-ai/flux/dev',
      ours: [falWires.image, 'generate', { prompt, n: 2, size: '16:9' }],
      theirs: { prompt, num_images: 2, image_size: 'landscape_16_9' },
    },
    {
      model: 'fal-ai/kokoro/american-english',
      ours: [
        falWires.speech,
        'synthesize',
        { text: 'Ahoy', providerRequestMetadata: { inputNames: { text: 'prompt' } } },
      ],
      theirs: { prompt: 'Ahoy' },
    },
    {
      model: 'fal-ai/stable-audio-25/text-to-audio',
      ours: [falMusic, 'compose', { prompt, durationSeconds: 20 }],
      theirs: { prompt, seconds_total: 20 },
    },
    {
      model: 'fal-ai/elevenlabs/sound-effects/v2',
      ours: [falWires.sound, 'compose', { prompt, durationSeconds: 2, loop: true }],
      theirs: { text: prompt, duration_seconds: 2, loop: true },
    },
    {
      model: 'fal-ai/veo3.1/image-to-video',
      ours: [falWires.video, 'render', { prompt, durationSeconds: 8, image }],
      theirs: { prompt, duration: '8s', image_url: `data:image/png;base64,${btoa('quay')}` },
    },
  ])('for $model', ({ model, ours: [wire, method, params], theirs }) =>
    expectSameRequests(subscribes(model, theirs), through(wire, method, { model, ...params })),
  );
});

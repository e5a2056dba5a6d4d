import { replicateMusic } from 'mediawire/wires';
import Replicate from 'replicate';
import { describe, expect, it } from 'vitest';
import { replicateWires } from '../../wires/replicate/predictions.js';
import { apiKey, expectSameRequests, through } from './compare.js';

const image = { data: Buffer.from('quay'), mimeType: 'image/png' };
const version = 'a1'.repeat(32);
const prompt = 'a harbour';

const predicts = (target: { model: string } | { version: string }, input: object) => async (url: string) => {
  const client = new Replicate({ auth: apiKey, baseUrl: `${url}/v1` });
  const finished = await client.wait(await client.predictions.create({ ...target, input }), { interval: 1 });
  expect(String(finished.output)).toContain(`${url}/files/`);
};

describe('the wires send what the replicate client sends', () => {
  it('for an official image model', () => {
    const model = 'black-forest-labs/flux-schnell';
    return expectSameRequests(
      predicts({ model }, { prompt, num_outputs: 2, aspect_ratio: '16:9' }),
      through(replicateWires.image, 'generate', { model, prompt, n: 2, size: '16:9' }),
    );
  });

  it('for a model with a version', () =>
    expectSameRequests(
      predicts({ version }, { prompt }),
      through(replicateWires.image, 'generate', { model: `someone/sketch:${version}`, prompt, n: 1 }),
    ));

  it('for speech', () =>
    expectSameRequests(
      predicts({ model: 'owner/speech' }, { text: 'Ahoy' }),
      through(replicateWires.speech, 'synthesize', { model: 'owner/speech', text: 'Ahoy' }),
    ));

  it.each([
    ['music', replicateMusic],
    ['sound', replicateWires.sound],
  ])('for %s', (name, wire) =>
    expectSameRequests(
      predicts({ model: `owner/${name}` }, { prompt, duration: 5 }),
      through(wire, 'compose', { model: `owner/${name}`, prompt, durationSeconds: 5 }),
    ),
  );

  it('for a video from a picture', () => {
    const model = 'bytedance/seedance-1-lite';
    return expectSameRequests(
      predicts({ model }, { prompt, duration: 5, image: `data:image/png;base64,${btoa('quay')}` }),
      through(replicateWires.video, 'render', { model, prompt, durationSeconds: 5, image }),
    );
  });
});

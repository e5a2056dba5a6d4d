/* Whatever is posted to OpenAI's routes gets a result, or a coded refusal that no client repeats. */
import fc from 'fast-check';
import { samplePng, sampleWav, startMockProvider } from 'mediawire/testing';
import { expect, onTestFinished, test } from 'vitest';
import { openApp } from '../http/harness.js';
import { mistyped, reshaped, runs } from './fuzzing.js';

const dataUrl = `data:image/png;base64,${Buffer.from(samplePng()).toString('base64')}`;
const drawing = {
  model: 'image',
  prompt: 'a',
  n: 1,
  size: 'auto',
  take: 1,
  output_compression: 50,
  stream: false,
};

const BODIES = {
  'images/generations': { ...drawing, style: 'vivid', response_format: 'url' },
  'images/edits': { ...drawing, images: [{ image_url: dataUrl }], mask: { image_url: dataUrl } },
  'audio/speech': {
    input: 'Ahoy',
    voice: { id: 'alloy' },
    speed: 1,
    instructions: 'Calm',
    response_format: 'wav',
  },
};

const FORMS = {
  'images/edits': { prompt: 'a', n: '1', stream: 'false', 'image[]': samplePng(), 'image[1]': samplePng(2) },
  'audio/transcriptions': {
    ...{ response_format: 'verbose_json', temperature: '0.5', 'timestamp_granularities[]': 'word' },
    ...{ 'chunking_strategy[type]': 'server_vad', language: 'en', file: sampleWav(1) },
  },
};

/** The fields as a form, with a file's bytes as `<name>` so that edits fall on the syntax. */
function formText(fields: object) {
  const parts = Object.entries(fields).map(([name, value]) => {
    const [file, content] = typeof value === 'string' ? ['', value] : ['; filename="a"', `<${name}>`];
    return `--edge\r\nContent-Disposition: form-data; name="${name}"${file}\r\n\r\n${content}\r\n`;
  });
  return `${parts.join('')}--edge--\r\n`;
}

/** Gives a function that posts a body, checks the reply, and gives its status. */
async function poster(route: string) {
  const mock = await startMockProvider();
  onTestFinished(() => mock.close());
  const slot = (kind: string) => `[covel.${kind}]\nprovider = "mock"\nmodel = "m"\nbaseUrl = "${mock.url}"\n`;
  const { call } = await openApp({
    config: { toml: ['image', 'speech', 'transcription'].map(slot).join('') },
    // A long run posts faster than the default allows, and a 429 would never reach the parser.
    http: { rateLimits: { actions: 1_000_000, uploads: 1_000_000 } },
  });
  return async (sent: object) => {
    const { status, body } = await call(`POST /v1/${route}`, sent);
    if (status !== 200) {
      const expected = {
        INVALID_REQUEST: 400,
        INVALID_MEDIA: 400,
        NOT_FOUND: 404,
        TOO_LARGE: 413,
        PROVIDER_REFUSED: 424,
      };
      expect(status, body.error.message).toBe(expected[body.error.code]);
    }
    return status;
  };
}

test.each(Object.entries(BODIES))('JSON for %s', async (route, json) => {
  const post = await poster(route);
  expect(await post({ json })).toBe(200);
  for (const field of Object.keys(json))
    await post({ json: { ...json, [field]: { length: { toString: 1 } } } });
  const bodies = fc.oneof(
    reshaped(json).map((edited) => JSON.stringify(edited)),
    mistyped(JSON.stringify(json)),
  );
  await fc.assert(
    fc.asyncProperty(bodies, async (body) => void (await post({ body }))),
    runs(150),
  );
});

test.each(Object.entries(FORMS))('a form for %s', async (route, fields) => {
  const post = await poster(route);
  const [text, type] = [formText(fields), 'boundary=edge'];
  const send = (form: string, parameter: string) =>
    post({
      body: new Blob(
        form
          .split(/<([\w[\]]+)>/)
          .map((piece, index) => (index % 2 && Object.hasOwn(fields, piece) ? fields[piece] : piece)),
      ),
      headers: { 'content-type': `multipart/form-data; ${parameter.replace(/[^ -~]/g, '')}` },
    });
  expect(await send(text, type)).toBe(200);
  const forms = fc.oneof(
    fc.tuple(mistyped(text), fc.constant(type)),
    fc.tuple(fc.constant(text), mistyped(type)),
  );
  await fc.assert(
    fc.asyncProperty(forms, async (form) => void (await send(...form))),
    runs(200),
  );
});

import assert from 'node:assert';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { createPgMediaStore, createRuntime, createSqliteMediaStore } from '../../dist/runtime/index.js';
import { sampleVideo, sampleWav } from '../../dist/runtime/testing/sample-media.js';
import { needs } from '../support/needs.js';
import { startS3 } from '../support/s3.js';
import { against, child, figure, inChild, MIB, report, scratch } from './harness.js';
import { addedMemory } from './memory.js';
import { listening } from './provider.js';
import { onPostgres } from './store.js';

const VIDEO_BYTES = 200e6;
const NARRATION_LENGTH = 200_000;
/** An audiobook's pace. */
const CHARACTERS_PER_SECOND = 15;

/** Replicate's format for video, where the prompt is the file's size, and OpenAI's for speech. */
export async function provider() {
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const name = request.url.split('/').at(-1);
    const answer = (body: object) =>
      response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
    if (name.endsWith('.mp4'))
      return response.end(
        sampleVideo(name, { width: 1280, height: 720, seconds: 240, bytes: Number.parseInt(name, 10) }),
      );
    if (request.method === 'GET')
      return answer({ id: name, status: 'succeeded', output: `${url}/${name}.mp4` });
    const { input } = await json(request);
    if (name === 'predictions') return answer({ id: input.prompt, status: 'starting' });
    response.end(sampleWav(input, { seconds: input.length / CHARACTERS_PER_SECOND }));
  });
  const url = await listening(server);
  return url;
}

async function contextOn(url: string, location: string, s3?: object) {
  const store = s3 ? await createPgMediaStore(location, { s3 }) : createSqliteMediaStore(location);
  const access = `provider = "mock"\nbaseUrl = "${url}"\napiKey = "mock-key"`;
  const toml = `[covel.speech]\n${access}\nmodel = "tts-1"
[covel.video]\n${access}\nmodel = "owner/video"\nproviderRequestMetadata = { videoWire = "replicate" }`;
  const runtime = await createRuntime({ store, config: { toml }, env: {} });
  return (await runtime.openSession('s')).context('mediawire');
}

export async function film(url: string, location: string, s3?: object) {
  const { video } = await contextOn(url, location, s3);
  await video.generate({ prompt: '2000000' });
  let size = 0;
  const added = await addedMemory(async () => {
    [{ size }] = (await video.generate({ prompt: `${VIDEO_BYTES}` })).refs;
  });
  assert.equal(size, VIDEO_BYTES);
  return { added, size };
}

function book(name: string, length: number) {
  const paragraph = (_: unknown, index: number) =>
    `${name} ${index} begins. ${'The last boats came home on the tide. '.repeat(3 + (index % 9))}`;
  return Array.from({ length: length / 100 }, paragraph)
    .join('\n\n')
    .slice(0, length);
}

export async function narrate(url: string, location: string, s3?: object) {
  const { speech } = await contextOn(url, location, s3);
  await speech.generate({ text: book('Preface', 5000), format: 'wav' });
  let size = 0;
  const added = await addedMemory(async () => {
    [{ size }] = (await speech.generate({ text: book('Paragraph', NARRATION_LENGTH), format: 'wav' })).refs;
  });
  assert.ok(size > 600e6);
  return { added, size };
}

async function onBothStores(work: string, role: string, target: number) {
  const { result: url, stop } = await child('long-media.provider');
  async function measure(store: string, location: string, s3?: object) {
    const { added, size } = await inChild(role, url, location, s3);
    report(
      `${work}, on ${store}`,
      `a file of ${figure(size / MIB)} MiB`,
      against('added memory in MiB', added, 'at most', target),
    );
  }
  try {
    await measure('SQLite', join(scratch(), 'media.db'));
    if (!needs('weed')) return;
    const s3 = await startS3();
    await onPostgres((location) => measure('PostgreSQL and S3', location, s3.options)).finally(s3.stop);
  } finally {
    stop();
  }
}

export const video = () => onBothStores('A video of 200 MB through generate', 'long-media.film', 64);

export const narration = () =>
  onBothStores('200,000 characters of narration as WAV', 'long-media.narrate', 100);

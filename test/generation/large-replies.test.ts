import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { base64Bytes, readJson, z } from 'mediawire/sdk';
import { samplePng } from 'mediawire/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { offerOutlets } from '../../sdk/overflow.js';
import { openaiImages } from '../../wires/openai/images.js';
import { oneSlot, serveAnswers } from '../support/one-slot.js';
import { failure } from '../support/rig.js';

const picture = Buffer.from(samplePng(1, { bytes: 9_000_000 }));
const id = createHash('sha256').update(picture).digest('hex');
const data = picture.toString('base64');

const REPLIES = {
  'openai-images': { data: [{ b64_json: data }] },
  a1111: { images: [data] },
  'gemini-images': {
    candidates: [
      { content: { parts: [{ inlineData: { mimeType: 'image/png', data }, thoughtSignature: data }] } },
    ],
  },
};

async function imagesOn(wire, reply = REPLIES[wire], options = {}) {
  const { url } = await serveAnswers([200, reply]);
  const { ctx, runtime } = await oneSlot('image', wire, { baseUrl: url }, options);
  return { generate: () => ctx.images.generate({ prompt: 'a harbour' }), runtime };
}

it.each(Object.keys(REPLIES))('stores a large picture from %s whole', async (wire) => {
  const { generate } = await imagesOn(wire);
  expect((await generate()).refs).toMatchObject([{ id, size: picture.length }]);
});

it('gives the gateway all of a large picture', async () => {
  const { runtime } = await imagesOn('openai-images');
  const { images } = await runtime.gateway.generateImage({ prompt: 'a harbour' });
  expect(picture.equals(images[0].bytes)).toBe(true);
});

it('keeps a large picture when the temporary folder cannot be written', async () => {
  vi.stubEnv('TMPDIR', '/dev/null/nowhere');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { generate } = await imagesOn('openai-images');
  expect((await generate()).refs[0].id).toBe(id);
});

it('refuses a large picture whose end is missing', async () => {
  const { generate } = await imagesOn('openai-images', { data: [{ b64_json: data.slice(0, -400) }] });
  expect(await failure(generate())).toMatchObject({ code: 'INVALID_MEDIA', billed: 'yes' });
});

it('gives all the bytes to a wire that wraps a built-in one, whatever its id', async () => {
  const seen = [];
  async function generate(...given) {
    const result = await openaiImages.generate(...given);
    seen.push(result.images[0].bytes.length);
    return result;
  }
  const wires = { image: [{ id: 'elevenlabs-speech', generate }] };
  await (await imagesOn('elevenlabs-speech', REPLIES['openai-images'], { wires })).generate();
  expect(seen).toEqual([picture.length]);
});

it('loses no byte of a file or of text, whenever the overflow stops taking them', async () => {
  const schema = z.object({ files: z.array(base64Bytes), text: z.string() });
  const sizes = fc.array(fc.integer({ min: 400_000, max: 1_700_000 }), { minLength: 1, maxLength: 2 });
  let overflowed = 0;
  const holds = fc.asyncProperty(sizes, fc.nat(8), fc.constantFrom('', '!'), async (given, writes, end) => {
    const files = given.map((size) => picture.subarray(size, 2 * size));
    const text = data.slice(0, 900_000) + end;
    const body = Buffer.from(JSON.stringify({ files: files.map((file) => file.toString('base64')), text }));
    const chunks = Array.from({ length: Math.ceil(body.length / 60_001) }, (_, n) =>
      body.subarray(n * 60_001, (n + 1) * 60_001),
    );
    const written = new Map<Uint8Array, Buffer[]>();
    let left = writes;
    function open() {
      const [head, parts] = [new Uint8Array(1), []];
      written.set(head, parts);
      const append = async (bytes) => left-- > 0 && parts.push(Buffer.from(bytes)) > 0;
      return { head, append, readAll: () => Buffer.concat(parts) };
    }
    const response = new Response(ReadableStream.from(chunks), { headers: { 'content-length': '20000000' } });
    const read = await readJson(offerOutlets(response, { openOverflow: open }), schema);
    overflowed += read.files.filter((file) => written.has(file)).length;
    const whole = read.files.map((file) => Buffer.concat(written.get(file) ?? [file]));
    return read.text === text && files.every((file, index) => file.equals(whole[index]));
  });
  await fc.assert(holds, { seed: 3, numRuns: 40 });
  expect(overflowed).toBeGreaterThan(10);
});

import fc from 'fast-check';
import { base64Bytes, readJson, z } from 'mediawire/sdk';
import { expect, it } from 'vitest';
import { splitJson } from '../../sdk/split-json.js';
import { failure } from '../support/rig.js';

const bytesOf = (size: number) => Buffer.alloc(size).map((_, at) => (at * 131) ^ (at >> 7));
const LONG = bytesOf(30_000).toString('base64');

function chunked(text: string, size: number) {
  const body = Buffer.from(text);
  return Array.from({ length: Math.ceil(body.length / size) }, (_, n) =>
    body.subarray(n * size, (n + 1) * size),
  );
}

const reply = (text: string, size = 5000) => new Response(ReadableStream.from(chunked(text, size)));
const chunkSize = fc.integer({ min: 300, max: 50_000 });

it('reads what JSON.parse reads, wherever long strings, escapes and chunk borders fall', async () => {
  const piece = fc.constantFrom(LONG, LONG, 'QQ==', 'QR==', '"', '\\', 'é', '-', '\n', 'A');
  const text = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(''));
  const leaf = fc.oneof(text, fc.constant(Array(9000).fill(1)));
  const value = fc.array(fc.oneof(leaf, fc.dictionary(text, leaf, { maxKeys: 2 })), { maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(value, chunkSize, fc.constantFrom('', '\ufeff'), async (given, size, mark) => {
      const json = JSON.stringify(given);
      return JSON.stringify(await readJson(reply(mark + json, size), z.unknown())) === json;
    }),
    { seed: 1, numRuns: 150 },
  );
});

it('decodes each base64 field, however it is padded or wrapped, and keeps long text beside it', async () => {
  const schema = z.object({ files: z.array(base64Bytes), signature: z.string().optional() });
  const spelling = fc.constantFrom(
    (bytes: Buffer) => bytes.toString('base64'),
    (bytes: Buffer) => bytes.toString('base64url'),
    (bytes: Buffer) => bytes.toString('base64').replace(/.{20000}/g, '$&\n'),
    (bytes: Buffer) => `data:image/png;base64,${bytes.toString('base64')}`,
  );
  const files = fc.array(fc.integer({ min: 1, max: 200_000 }).map(bytesOf), { maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(
      files,
      spelling,
      chunkSize,
      fc.option(fc.constant(LONG), { nil: undefined, freq: 2 }),
      async (given, spell, size, signature) => {
        const read = await readJson(
          reply(JSON.stringify({ files: given.map(spell), signature }), size),
          schema,
        );
        return read.signature === signature && given.every((bytes, index) => bytes.equals(read.files[index]));
      },
    ),
    { seed: 2, numRuns: 100 },
  );
});

it('keeps text whose padding ends a chunk and is followed by more', async () => {
  const text = `${LONG}QQ==${LONG}`;
  expect(await readJson(reply(`"${text}"`, LONG.length + 5), z.string())).toBe(text);
});

it('gives a string to a schema that prepares the field itself', async () => {
  const trimmed = z.preprocess((text: string) => text.trim(), base64Bytes);
  expect(await readJson(reply(`"${LONG}"`), trimmed)).toHaveLength(30_000);
});

it('keeps a long base64 string out of the text that is parsed', async () => {
  const { outline, files } = await splitJson(chunked(`{"a":"${LONG}"}`, 5000), 0);
  expect(outline.length).toBeLessThan(100);
  expect([...files.values()].map((bytes) => bytes.toString('base64'))).toEqual([LONG]);
});

it.each([`{"a":"${LONG}`, `{"a":"${LONG}"`, `"a"${LONG}"b"`, ''])(
  'refuses broken JSON %#',
  async (broken) => {
    expect((await failure(readJson(reply(broken), z.unknown()))).message).toContain('without JSON');
  },
);

it('gives text to a later branch of a union whose first took the bytes and failed', async () => {
  const file = z.object({ a: base64Bytes, kind: z.literal('file') });
  const read = await readJson(reply(`{"a":"${LONG}"}`), file.or(z.object({ a: z.unknown() })));
  expect(read.a === LONG).toBe(true);
});

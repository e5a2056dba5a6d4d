import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, statSync, write } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createSqliteMediaStore } from 'mediawire';
import { samplePng } from 'mediawire/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { oneSlot } from '../support/one-slot.js';
import { failure } from '../support/rig.js';
import { serve } from '../support/serve.js';
import { tempFolder } from '../support/temp-folder.js';

// A test cannot make a real disk fail for a moment.
vi.mock('node:fs', async (original) => {
  const real = await original<typeof import('node:fs')>();
  const { promisify } = await import('node:util');
  return { ...real, write: Object.assign(vi.fn(), { [promisify.custom]: vi.fn(promisify(real.write)) }) };
});
const writes = write[promisify.custom];

const pictureOf = (seed, bytes = 1_500_000) => Buffer.from(samplePng(seed, { bytes }));
const idOf = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** The provider sends the first megabyte of its reply, and the rest when the test says so. */
async function slowReply(pictures, { wrap = (store) => store, slot = {} } = {}) {
  const body = JSON.stringify({
    data: pictures.map((picture) => ({ b64_json: picture.toString('base64') })),
  });
  const go = new AbortController();
  const { url } = await serve(async (_, response) => {
    response.writeHead(200, { 'content-type': 'application/json' }).write(body.slice(0, 1_000_000));
    if (!go.signal.aborted) await once(go.signal, 'abort');
    response.end(body.slice(1_000_000));
  });
  const root = tempFolder();
  const store = createSqliteMediaStore(join(root, 'media.db'));
  onTestFinished(() => store.close());
  const { ctx } = await oneSlot('image', 'openai-images', { baseUrl: url, ...slot }, { store: wrap(store) });
  const files = (pattern) => readdirSync(root, { recursive: true }).filter((name) => pattern.test(name));
  return {
    ...{ ctx, files, finish: () => go.abort() },
    generate: (n = pictures.length) => ctx.images.generate({ prompt: 'a harbour', n }),
    begun: () =>
      vi.waitUntil(() => files(/tmp$/).some((name) => statSync(join(root, name)).size > 200_000), 20_000),
    async expectStored({ refs }, wanted) {
      expect(refs.map(({ id }) => id)).toEqual(wanted.map(idOf));
      for (const ref of refs) expect(idOf(await ctx.media.get(ref))).toBe(ref.id);
      expect([files(/tmp$/).length, files(/bin$/).length]).toEqual([0, wanted.length]);
    },
  };
}

it('writes pictures once, while their reply arrives', async () => {
  const pictures = [pictureOf(1), pictureOf(2, 700_001), pictureOf(3, 40_000)];
  const { generate, begun, finish, expectStored } = await slowReply(pictures);
  writes.mockClear();
  const drawing = generate();
  await begun();
  finish();
  await expectStored(await drawing, pictures);
  const written = writes.mock.calls.reduce((sum, [, , , length]) => sum + length, 0);
  expect(written).toBe(Buffer.concat(pictures).length);
});

it('keeps a paid picture whose early write failed', async () => {
  const { generate, finish, expectStored } = await slowReply([pictureOf(1)]);
  writes.mockRejectedValueOnce(Object.assign(new Error('no space left on device'), { code: 'ENOSPC' }));
  finish();
  await expectStored(await generate(), [pictureOf(1)]);
});

it('keeps a picture that proves too large for memory, and no picture that was not asked for', async () => {
  const pictures = [pictureOf(1, 9_000_000), pictureOf(2), pictureOf(3)];
  const { generate, finish, expectStored } = await slowReply(pictures);
  finish();
  await expectStored(await generate(2), pictures.slice(0, 2));
});

it('leaves nothing of a picture that is damaged, or whose reply never ends', async () => {
  const damaged = await slowReply([pictureOf(1).subarray(0, 1_200_000)]);
  damaged.finish();
  expect(await failure(damaged.generate())).toMatchObject({ code: 'INVALID_MEDIA' });
  const endless = await slowReply([pictureOf(1)], { slot: { timeoutMs: 1000 } });
  expect(await failure(endless.generate())).toMatchObject({ billed: 'maybe' });
  expect([damaged, endless].flatMap(({ files }) => files(/(tmp|bin)$/))).toEqual([]);
});

it("stores what a host's own put made of the bytes", async () => {
  const stamp = (bytes) => bytes.fill(7, 500_000, 500_010);
  const wrap = (store) => ({ ...store, put: (bytes, ...rest) => store.put(stamp(bytes), ...rest) });
  const { generate, finish, expectStored } = await slowReply([pictureOf(1)], { wrap });
  finish();
  await expectStored(await generate(), [stamp(pictureOf(1))]);
});

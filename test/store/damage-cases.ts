import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import type { ByteRange, MediaRef, MediaStore } from 'mediawire/sdk';
import { expect, it } from 'vitest';
import { sha256 } from '../../runtime/core/store/bytes.js';
import type { Damageable } from './verify-cases.js';

const DAMAGED = { code: 'STORE_ERROR', message: expect.stringMatching(/is damaged/), transient: false };
const PROMPT_HASH = sha256('a request');
const content = randomBytes(400_000);

export const DAMAGE = {
  cut: (bytes: Uint8Array) => new Uint8Array(bytes.subarray(0, Math.min(1_000, bytes.length - 1))),
  flipped: (bytes: Uint8Array) => new Uint8Array(bytes).map((byte, at) => (at === 40 ? byte ^ 1 : byte)),
  lengthened: (bytes: Uint8Array) => new Uint8Array(Buffer.concat([bytes, Buffer.from('more')])),
};

const stream = async (store: MediaStore, ref: MediaRef, range?: ByteRange) =>
  (await store.openReadStream?.(ref, range)) ?? expect.unreachable();

const READS = {
  get: (store: MediaStore, ref: MediaRef) => store.get(ref),
  stream: (store: MediaStore, ref: MediaRef) => stream(store, ref).then(buffer),
  'a range of everything': (store: MediaStore, ref: MediaRef) =>
    stream(store, ref, { start: 0 }).then(buffer),
};

export function damageCases(create: () => Promise<Damageable>, rangeStarts = [0, 300_000]) {
  async function stored() {
    const made = await create();
    const put = () => made.store.put(content, 'audio/wav', { promptHash: PROMPT_HASH });
    const ref = await put();
    await made.store.claimAssets([{ id: ref.id, sessionId: 's1' }]);
    const hits = async () => (await made.store.listByMetadata('s1', { promptHash: PROMPT_HASH })).length;
    return { ...made, put, ref, hits };
  }

  it('fails each whole read of a damaged file, which is no hit until a put mends it', async () => {
    const { store, overwrite, put, ref, hits } = await stored();
    for (const [kind, damage] of Object.entries(DAMAGE)) {
      for (const [name, read] of Object.entries(READS)) {
        await overwrite(ref.id, damage(content));
        await expect(read(store, ref), `${name}, ${kind}`).rejects.toMatchObject(DAMAGED);
        expect([await store.exists(ref.id), await hits()]).toEqual([false, 0]);
        await expect(stream(store, ref, { start: 0, end: 1 })).rejects.toMatchObject(DAMAGED);
        await put();
        expect(sha256((await read(store, ref)) as Uint8Array)).toBe(ref.id);
        expect([await store.exists(ref.id), await hits()]).toEqual([true, 1]);
      }
    }
    expect(await store.lookup(ref.id)).toMatchObject({ ownerSessionId: 's1' });
    expect(await store.listRefs()).toMatchObject([{ sessionId: 's1' }]);
  });

  it('never hands a reader as many bytes as a flipped file should have', async () => {
    const { store, overwrite, ref } = await stored();
    await overwrite(ref.id, DAMAGE.flipped(content));
    let received = 0;
    async function count() {
      for await (const chunk of await stream(store, ref)) received += chunk.length;
    }
    await expect(count()).rejects.toMatchObject(DAMAGED);
    expect(received).toBeLessThan(content.length);
  });

  it.each(rangeStarts)('notices a cut file in a range that starts at %i', async (start) => {
    const { store, overwrite, ref } = await stored();
    await overwrite(ref.id, DAMAGE.cut(content));
    await expect(stream(store, ref, { start, end: start + 1 }).then(buffer)).rejects.toMatchObject(DAMAGED);
    expect(await store.exists(ref.id)).toBe(false);
  });

  it('takes a file back as soon as it is restored, and a cancelled read for no damage', async () => {
    const { store, overwrite, lose, ref } = await stored();
    await (lose ? lose(ref.id) : overwrite(ref.id, 'x'));
    await expect(store.get(ref)).rejects.toMatchObject(lose ? { code: 'NOT_FOUND' } : DAMAGED);
    expect(await store.exists(ref.id)).toBe(false);
    await overwrite(ref.id, new Uint8Array(content));
    expect(await store.exists(ref.id)).toBe(true);

    const reader = (await stream(store, ref)).getReader();
    await Promise.all([reader.read(), reader.cancel()]);
    // Only a file that is noted as damaged is hashed by `exists`.
    await overwrite(ref.id, 'x');
    expect(await store.exists(ref.id)).toBe(true);
  });
}

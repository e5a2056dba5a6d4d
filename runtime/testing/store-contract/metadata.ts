import assert from 'node:assert/strict';
import type { MediaRef, Metadata } from '../../../sdk/index.js';
import { assertRefused, idsOf, putText, type Rules } from './rules.js';

export const metadataRules: Rules = {
  async 'keeps the type and metadata of the first save'(store) {
    const meta = { kind: 'cover', nested: { list: [1, 2.5, null, true, '港 🌅'] } };
    const first = await putText(store, 'a', meta);
    const before = await store.listAssets();
    assert.deepEqual(first.meta, meta);
    assert.deepEqual(await store.put(Buffer.from('a'), 'image/png', { kind: 'other' }), first);
    assert.deepEqual(await store.listAssets(), before);
  },

  async 'shares no metadata object with the caller'(store) {
    const meta = { kind: 'cover' };
    const ref = await putText(store, 'a', meta);
    for (const held of [meta, ref.meta, (await store.listAssets())[0]?.meta]) {
      Reflect.set(held ?? {}, 'kind', 'changed');
    }
    assert.deepEqual((await store.listAssets())[0]?.meta, { kind: 'cover' });
  },

  async "removes U+0000 from metadata, and leaves the caller's object alone"(store) {
    const given = (): Metadata => ({ 'k\0ey': 'va\0lue', deep: [{ '\0a': '\0' }], spelled: '\\u0000' });
    const stored = { key: 'value', deep: [{ a: '' }], spelled: '\\u0000' };
    const meta = given();
    assert.deepEqual((await putText(store, 'a', meta)).meta, stored);
    assert.deepEqual((await store.listAssets())[0]?.meta, stored);
    assert.deepEqual(meta, given());
  },

  async 'refuses metadata whose keys differ only in U+0000, and stores nothing'(store) {
    const meta = { deep: { key: 1, 'k\0ey': 2 } };
    await assertRefused(() => putText(store, 'a', meta, { sessionId: 's1' }), 'INVALID_REQUEST');
    assert.deepEqual([await store.listAssets(), await store.listRefs()], [[], []]);
  },

  async 'lists by metadata only what the session owns'(store) {
    const meta = { promptHash: 'f'.repeat(64), pluginId: 'p' };
    const owned = await putText(store, 'owned', meta);
    const referenced = await putText(store, 'referenced', meta);
    await putText(store, 'free', meta, { sessionId: 's1' });
    await store.recordOwnership(owned.id, 's1');
    await store.claimAssets(['s2', 's1'].map((sessionId) => ({ id: referenced.id, sessionId })));
    for (const filter of [{}, meta]) {
      assert.deepEqual(idsOf(await store.listByMetadata('s1', filter)), [owned.id]);
    }
    assert.deepEqual(await store.listByMetadata('s3', {}), []);
  },

  async 'matches metadata as a shallow subset, by ==='(store) {
    const day = await putText(store, 'day', { kind: 'scene', n: 1, lit: true, by: null, tags: ['x'] });
    const night = await putText(store, 'night', { kind: 'scene', n: 2, by: undefined });
    const bare = await putText(store, 'bare');
    await store.claimAssets([day, night, bare].map(({ id }) => ({ id, sessionId: 's1' })));
    const cases: [Metadata, MediaRef[]][] = [
      [{}, [day, night, bare]],
      [{ kind: 'scene' }, [day, night]],
      [{ kind: 'scene', n: 2 }, [night]],
      [{ kind: 'Scene' }, []],
      [{ n: '1' }, []],
      [{ lit: true }, [day]],
      [{ lit: 1 }, []],
      [{ by: null }, [day]],
      [{ by: undefined }, [night, bare]],
      [{ tags: ['x'] }, []],
    ];
    for (const [filter, expected] of cases) {
      const found = idsOf(await store.listByMetadata('s1', filter));
      assert.deepEqual({ filter, found }, { filter, found: idsOf(expected) });
    }
  },
};

import assert from 'node:assert/strict';
import type { MediaClaim, MediaErrorCode } from '../../../sdk/index.js';
import { assertRefused, contentOf, holdersOf, ownerOf, putText, type Rules, UNKNOWN } from './rules.js';

export const claimRules: Rules = {
  async 'keeps the first owner'(store) {
    const ref = await putText(store, 'a');
    await store.recordOwnership(ref.id, 's1', 'p1');
    await store.recordOwnership(ref.id, 's2', 'p2');
    assert.deepEqual(await ownerOf(store, ref), ['s1', 'p1']);
    assert.deepEqual(await holdersOf(store, ref), []);
    assert.equal(await store.isReferencedBy(ref.id, 's1'), true);
    assert.equal(await store.isReferencedBy(ref.id, 's2'), false);
  },

  async 'keeps one reference for each session, with the first plugin'(store) {
    const ref = await putText(store, 'a');
    for (const pluginId of ['p1', 'p2', undefined]) await store.addRef(ref.id, 's1', pluginId);
    for (const pluginId of [undefined, undefined, 'p1']) await store.addRef(ref.id, 's2', pluginId);
    assert.deepEqual(await holdersOf(store, ref), ['s1/p1', 's2/null']);
    assert.deepEqual(await ownerOf(store, ref), [null, null]);
    assert.equal(await store.isReferencedBy(ref.id, 's2'), true);
    for (const { createdAt } of await store.listRefs())
      assert.equal(createdAt, new Date(createdAt).toISOString());
  },

  async 'records an initial reference and no owner, for known content too'(store) {
    const ref = await putText(store, 'a', {}, { sessionId: 'media-pin:1', pluginId: 'p1' });
    await putText(store, 'a', {}, { sessionId: 'media-pin:1', pluginId: 'p2' });
    await putText(store, 'a', {}, { sessionId: 'media-pin:2' });
    assert.deepEqual(await holdersOf(store, ref), ['media-pin:1/p1', 'media-pin:2/null']);
    assert.deepEqual(await ownerOf(store, ref), [null, null]);
  },

  async 'removes one reference, and leaves the owner and the bytes'(store) {
    const ref = await putText(store, 'a');
    await store.claimAssets(['s1', 's2', 's3'].map((sessionId) => ({ id: ref.id, sessionId })));
    for (const sessionId of ['s1', 's2', 's2']) await store.removeRef(ref.id, sessionId);
    assert.deepEqual(await holdersOf(store, ref), ['s3/null']);
    assert.equal(await store.isReferencedBy(ref.id, 's1'), true);
    assert.equal(await store.isReferencedBy(ref.id, 's2'), false);
    assert.equal(String(await contentOf(store, ref)), 'a');
  },

  async 'claims a batch: a reference to each file, and ownership of those with no owner'(store) {
    const [free, taken] = [await putText(store, 'a'), await putText(store, 'b')];
    await store.recordOwnership(taken.id, 's2');
    await store.claimAssets([]);
    await store.claimAssets([free, taken, free].map(({ id }) => ({ id, sessionId: 's1', pluginId: 'p' })));
    assert.deepEqual(await ownerOf(store, free), ['s1', 'p']);
    assert.deepEqual(await ownerOf(store, taken), ['s2', null]);
    for (const ref of [free, taken]) assert.deepEqual(await holdersOf(store, ref), ['s1/p']);
  },

  async 'records nothing of a batch that has an unknown id, or U+0000 in an identifier'(store) {
    const [free, taken] = [await putText(store, 'a'), await putText(store, 'b')];
    await store.claimAssets([{ id: taken.id, sessionId: 's2' }]);
    const before = [await store.listAssets(), await store.listRefs()];
    const good = [free, taken].map(({ id }) => ({ id, sessionId: 's1' }));
    const cases: [MediaClaim, MediaErrorCode][] = [
      [{ id: UNKNOWN.id, sessionId: 's1' }, 'NOT_FOUND'],
      [{ id: free.id, sessionId: 's\0' }, 'INVALID_REQUEST'],
      [{ id: free.id, sessionId: 's3', pluginId: 'p\0' }, 'INVALID_REQUEST'],
    ];
    for (const [bad, code] of cases) {
      await assertRefused(() => store.claimAssets([...good, bad]), code);
      assert.deepEqual([await store.listAssets(), await store.listRefs()], before);
    }
  },

  async 'refuses an owner or a reference for an unknown id'(store) {
    await assertRefused(() => store.recordOwnership(UNKNOWN.id, 's1'), 'NOT_FOUND');
    await assertRefused(() => store.addRef(UNKNOWN.id, 's1'), 'NOT_FOUND');
    assert.deepEqual(await store.listRefs(), []);
  },

  async "releases a session's claims, and leaves the bytes and the claims of others"(store) {
    const [ours, theirs] = [await putText(store, 'a'), await putText(store, 'b')];
    await store.claimAssets(['s1', 's10'].map((sessionId) => ({ id: ours.id, sessionId, pluginId: 'p' })));
    await store.claimAssets(['s10', 's1'].map((sessionId) => ({ id: theirs.id, sessionId, pluginId: 'p' })));
    await store.releaseSession('s1');
    await store.releaseSession('s1');
    assert.deepEqual(await ownerOf(store, ours), [null, null]);
    assert.deepEqual(await ownerOf(store, theirs), ['s10', 'p']);
    for (const ref of [ours, theirs]) assert.deepEqual(await holdersOf(store, ref), ['s10/p']);
    assert.equal(String(await contentOf(store, ours)), 'a');

    await store.recordOwnership(ours.id, 's2');
    assert.deepEqual(await ownerOf(store, ours), ['s2', null]);
  },
};

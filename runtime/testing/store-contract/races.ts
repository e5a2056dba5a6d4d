import assert from 'node:assert/strict';
import { setImmediate, setTimeout } from 'node:timers/promises';
import type { MediaRef, MediaStore } from '../../../sdk/index.js';
import { contentOf, holdersOf, idsOf, ownerOf, putText, type Rules } from './rules.js';

/** Head starts, from one turn of the event loop to a few round trips to a server. */
const HEAD_STARTS_MS = [0, 1, 2, 3, 4, 6, 8, 12, 16];

const SESSIONS = ['s1', 's2', 's3', 's4', 's5', 's6'];

type Step = () => Promise<unknown>;

/** Runs `round` once for each order and head start, with the `race` that arranges them. */
async function inEveryOrder(
  round: (text: string, race: (a: Step, b: Step) => Promise<unknown>) => Promise<void>,
): Promise<void> {
  for (const ms of HEAD_STARTS_MS) {
    const late = (step: Step): Promise<unknown> => (ms === 0 ? setImmediate() : setTimeout(ms)).then(step);
    await round(`a leads by ${ms} ms`, (a, b) => Promise.all([a(), late(b)]));
    await round(`b leads by ${ms} ms`, (a, b) => Promise.all([b(), late(a)]));
  }
  await round('neither leads', (a, b) => Promise.all([a(), b()]));
}

function cleanAll(store: MediaStore): ReturnType<MediaStore['cleanup']> {
  return store.cleanup(new Set(), { maxBytes: 0, dryRun: false });
}

async function putMany(store: MediaStore, label: string, count: number): Promise<MediaRef[]> {
  const refs: MediaRef[] = [];
  for (let index = 0; index < count; index++) refs.push(await putText(store, `${label} ${index}`));
  return refs;
}

export const raceRules: Rules = {
  async 'gives simultaneous puts of one content the same record, and each its reference'(store) {
    const refs = await Promise.all(
      SESSIONS.map((sessionId) => putText(store, 'a', { sessionId }, { sessionId })),
    );
    const assets = await store.listAssets();
    assert.equal(assets.length, 1);
    for (const ref of refs) assert.deepEqual(ref.meta, assets[0]?.meta);
    assert.equal((await store.listRefs()).length, SESSIONS.length);
  },

  async 'gives a batch one owner when sessions claim it at once, in either order'(store) {
    const refs = await putMany(store, 'file', 6);
    await Promise.all(
      SESSIONS.map((sessionId, index) =>
        store.claimAssets((index % 2 ? refs : refs.toReversed()).map(({ id }) => ({ id, sessionId }))),
      ),
    );
    const owners = await Promise.all(refs.map((ref) => ownerOf(store, ref)));
    assert.equal(new Set(owners.map(String)).size, 1);
    assert.equal((await store.listRefs()).length, refs.length * SESSIONS.length);
  },

  'leaves a file whole or gone when a delete races a put': (store) =>
    inEveryOrder(async (text, race) => {
      const ref = await putText(store, text);
      await race(
        () => store.delete(ref.id),
        () => putText(store, text, {}, { sessionId: 's1' }),
      );
      const exists = await store.exists(ref.id);
      if (exists) assert.equal(String(await contentOf(store, ref)), text);
      assert.deepEqual(await holdersOf(store, ref), exists ? ['s1/null'] : []);
    }),

  'keeps a file that is put with a reference while a cleanup runs': (store) =>
    inEveryOrder(async (text, race) => {
      const ref = await putText(store, text);
      await race(
        () => cleanAll(store),
        () => putText(store, text, {}, { sessionId: 'media-pin:1' }),
      );
      assert.equal(String(await contentOf(store, ref)), text);
      assert.deepEqual(await holdersOf(store, ref), ['media-pin:1/null']);
    }),

  'keeps what is claimed while a cleanup runs, and reports what it really deleted': (store) =>
    inEveryOrder(async (label, race) => {
      const refs = await putMany(store, label, 4);
      // A cleanup begins with the oldest files, so these are the likeliest to be planned and still there.
      const batch = refs.slice(2);
      let claimed = true;
      let deletedIds: string[] = [];
      await race(
        async () => ({ deletedIds } = await cleanAll(store)),
        () =>
          store.claimAssets(batch.map(({ id }) => ({ id, sessionId: 's1' }))).catch((error) => {
            assert.equal(error?.code, 'NOT_FOUND');
            claimed = false;
          }),
      );
      for (const ref of batch) {
        assert.deepEqual(await holdersOf(store, ref), claimed ? ['s1/null'] : []);
        if (claimed) assert.equal((await contentOf(store, ref)).length, ref.size);
      }
      const left = new Set(idsOf(await store.listAssets()));
      assert.deepEqual(deletedIds.toSorted(), idsOf(refs.filter(({ id }) => !left.has(id))));
    }),
};

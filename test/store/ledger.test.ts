import { describe, expect, it } from 'vitest';
import { backendOf } from '../../runtime/store/backend.js';
import {
  type AttemptDraft,
  type AttemptProgress,
  FRESH_ATTEMPT,
  SHARED_SCOPE,
} from '../../runtime/store/ledger.js';
import { backends, openStore } from '../support/backends.js';
import { draft, lease } from './fixtures.js';

const result = { assets: [{ id: 'a'.repeat(64), mime: 'image/png', size: 1 }] };
const done = { state: 'done', submits: 1, result, usage: { cost: 0.04 }, warnings: ['w'] } as const;
const rival = { token: 'rival', ms: 600_000 };

describe.each(backends)('the ledger on $name', (backend) => {
  async function open() {
    const { ledger } = backendOf(await openStore(backend));
    async function add(fields: Partial<AttemptDraft>, changes: object) {
      const attempt = draft(fields);
      await ledger.open(attempt, lease);
      await ledger.update(attempt.id, lease, changes);
      return attempt;
    }
    return { ledger, add };
  }

  it('elects one of many attempts for a key', async () => {
    const { ledger } = await open();
    const opened = await Promise.all(Array.from({ length: 8 }, () => ledger.open(draft(), lease)));
    const winners = opened.filter((attempt) => attempt !== null);
    expect(winners).toEqual([
      {
        ...draft({ id: expect.any(String) }),
        ...FRESH_ATTEMPT,
        holder: lease.token,
        leaseExpired: false,
        takeovers: 0,
        createdAt: expect.any(Number),
      },
    ]);
    expect(await ledger.find(draft())).toEqual(winners[0]);
    for (const other of [{ scope: 's1:2' }, { pluginId: 'q' }, { promptHash: 'i' }]) {
      expect(await ledger.open(draft(other), lease)).not.toBeNull();
    }
  });

  it('keeps every field that the holder writes, and nothing that another does', async () => {
    const { ledger, add } = await open();
    const progress: Partial<AttemptProgress> = {
      state: 'saving',
      submits: 2,
      pinned: true,
      percent: 42.5,
      task: { id: 'nul \0' },
      outputs: [{ link: { url: 'https://example.com/a' } }],
      result,
      warnings: ['w'],
      usage: { cost: 0.04 },
      error: { code: 'TIMEOUT', message: 'late' },
    };
    const { id } = await add({}, progress);
    expect(await ledger.update(id, rival, { state: 'failed' })).toBe(false);
    expect(await ledger.update(id, lease, { task: undefined, state: undefined })).toBe(true);
    expect(await ledger.get(id)).toMatchObject(progress);
    await ledger.markCollected(id);
    expect(await ledger.get(id)).toMatchObject({ pinned: false });
  });

  it('gives an expired lease to one taker, and fences the old holder out', async () => {
    const { ledger, add } = await open();
    const { id } = await add({}, { state: 'pending', error: { code: 'TIMEOUT', message: 'late' } });
    expect(await ledger.takeOver(id, rival)).toBeNull();
    await ledger.update(id, { ...lease, ms: 0 }, {});
    expect(await ledger.get(id)).toMatchObject({ leaseExpired: true });

    const taken = await Promise.all([1, 2, 3].map(() => ledger.takeOver(id, rival)));
    expect(taken.filter(Boolean)).toMatchObject([{ holder: 'rival', takeovers: 1, error: null }]);
    expect(await ledger.update(id, lease, { state: 'done' })).toBe(false);
  });

  it('counts no takeover for a lease that was handed back, and lets nobody take a finished one', async () => {
    const { ledger, add } = await open();
    const handedBack = await add({}, { state: 'pending', holder: null });
    const finished = await add({ promptHash: 'i' }, { ...done, holder: null });
    expect(await ledger.takeOver(handedBack.id, rival)).toMatchObject({ takeovers: 0 });
    expect(await ledger.takeOver(finished.id, rival)).toBeNull();
  });

  it('frees the key of a retired attempt for good, and remembers its cost', async () => {
    const { ledger, add } = await open();
    const first = await add({}, done);
    expect(await ledger.lastSubmitted(first)).toBeNull();
    await ledger.retire(first.id);
    await ledger.update(first.id, lease, { live: true });
    await add({}, { state: 'failed', live: false });
    expect(await ledger.find(first)).toBeNull();
    expect(await ledger.lastSubmitted(first)).toMatchObject({
      id: first.id,
      result: null,
      usage: done.usage,
    });
  });

  it('gives a fork the finished results, at no cost', async () => {
    const { ledger, add } = await open();
    const finished = await add({}, done);
    const running = await add({ promptHash: 'i' }, { state: 'pending' });
    await ledger.inherit('s1:1', 's2:1', 's2');
    await ledger.inherit('s1:1', 's2:1', 's2');
    expect(await ledger.find({ ...finished, scope: 's2:1' })).toMatchObject({
      ...done,
      sessionId: 's2',
      submits: 0,
      usage: null,
    });
    expect(await ledger.find({ ...running, scope: 's2:1' })).toBeNull();
  });

  it("retires a released session's attempts but the shared ones, and names every pin", async () => {
    const { ledger, add } = await open();
    const pinned = await add({}, { ...done, pinned: true });
    const failed = await add({ promptHash: 'i' }, { state: 'failed', live: false, pinned: true });
    await add({ promptHash: 'j' }, done);
    const shared = await add({ scope: SHARED_SCOPE }, { ...done, pinned: true });
    expect((await ledger.release('s1')).sort()).toEqual([pinned.id, failed.id].sort());
    expect(await ledger.find(pinned)).toBeNull();
    expect(await ledger.find(shared)).toMatchObject({ result });
  });

  it('lists what was submitted, by session, plugin, slot and time', async () => {
    const { ledger, add } = await open();
    const a = await add({}, done);
    const b = await add({ sessionId: 's2', pluginId: 'q', slot: 'art' }, done);
    await add({ promptHash: 'never sent' }, {});
    const ids = async (filter: object) => (await ledger.spending(filter)).map(({ id }) => id);
    const tomorrow = new Date(Date.now() + 86_400_000);
    expect(await ids({ until: tomorrow })).toEqual([a.id, b.id]);
    expect(await ids({ since: tomorrow })).toEqual([]);
    for (const filter of [{ sessionId: 's2' }, { pluginId: 'q' }, { slot: 'art' }]) {
      expect(await ids(filter)).toEqual([b.id]);
    }
  });

  it('prunes old rows that hold neither a result nor a cost', async () => {
    const { ledger, add } = await open();
    const failed = await add({}, { state: 'failed', live: false, submits: 1 });
    await add({}, { state: 'failed', live: false, submits: 1, usage: { cost: 1 } });
    await add({}, { state: 'unknown', live: false, submits: 1 });
    await add({}, done);
    await add({ promptHash: 'waiting' }, {});
    expect(await ledger.prune(0)).toBe(0);
    expect(await ledger.prune(Date.now() + 86_400_000)).toBe(1);
    expect(await ledger.get(failed.id)).toBeNull();
  });
});

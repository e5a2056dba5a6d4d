import type { SessionRecord } from 'mediawire';
import { describe, expect, it, vi } from 'vitest';
import { copyRefs } from '../../runtime/core/store/backend.js';
import { type FileRow, filesHolder } from '../../runtime/core/store/file-rows.js';
import { pinFor } from '../../runtime/core/store/pins.js';
import { copyDescriptions, forgetDescriptions } from '../../runtime/core/store/session-files.js';
import { holdersOf } from '../../runtime/testing/store-contract/rules.js';
import { durableBackends, openStore } from '../support/backends.js';
import { putText } from '../support/stored.js';
import { anyBackendOf, candidacy, draft, lease, saveNotes, tableBackends } from './fixtures.js';

const session: SessionRecord = {
  id: 's1',
  incarnation: 1_800_000_000_000,
  state: 'active',
  plugins: null,
  ownerTokenHash: null,
};

const file: FileRow = {
  id: 'f1',
  mediaId: 'a'.repeat(64),
  mimeType: 'image/png',
  size: 3,
  allowed: false,
  createdAt: '2030-01-02T03:04:05.678Z',
};

describe.each(tableBackends)('the tables on $name', (backend) => {
  const open = async () => anyBackendOf(await openStore(backend));
  const key = { sessionId: 's1', pluginId: 'p' };

  it("keeps each plugin's first note on a file, while the session can read it", async () => {
    const { store, database, fileMetadata } = await open();
    const [a, b] = [await putText(store, 'a'), await putText(store, 'b')];
    await store.claimAssets([a, b].map(({ id }) => ({ id, sessionId: 's1' })));
    await saveNotes(database, key, [{ ...b, meta: { n: 1 } }, a]);
    await saveNotes(database, key, [{ ...b, meta: { n: 2 } }]);

    expect(await fileMetadata.list(key)).toEqual([{ ...b, meta: { n: 1 } }, a]);
    expect(await fileMetadata.holds(key, a.id)).toBe(true);
    expect(await fileMetadata.list({ ...key, pluginId: 'other' })).toEqual([]);
    expect(await fileMetadata.holds({ ...key, pluginId: 'other' }, a.id)).toBe(false);
    await store.delete(b.id);
    expect(await fileMetadata.list(key)).toEqual([a]);
    expect(await fileMetadata.holds(key, b.id)).toBe(false);
  });

  it('copies notes to a fork, which keeps them when the parent is released', async () => {
    const { store, database, fileMetadata } = await open();
    const ref = { ...(await putText(store, 'a')), meta: { n: 1 } };
    await store.claimAssets(['s1', 's2'].map((sessionId) => ({ id: ref.id, sessionId })));
    await saveNotes(database, key, [ref]);
    await database.transaction(copyDescriptions('s1', 's2'));
    await database.transaction(forgetDescriptions('s1'));
    expect(await fileMetadata.list(key)).toEqual([]);
    expect(await fileMetadata.list({ ...key, sessionId: 's2' })).toEqual([ref]);
  });

  it('gives a fork a reference to all that its parent owns or references', async () => {
    const { store } = await open();
    const [owned, both, referenced] = [
      await putText(store, 'a'),
      await putText(store, 'b'),
      await putText(store, 'c'),
    ];
    const foreign = await putText(store, 'd', {}, { sessionId: 'other' });
    for (const { id } of [owned, both]) await store.recordOwnership(id, 's1', 'owner');
    await store.addRef(both.id, 's1', 'referrer');
    await store.addRef(referenced.id, 's1');
    for (const parent of ['s1', 's1', 'empty']) await copyRefs(store, parent, 's2');
    await store.releaseSession('s1');
    const holders = await Promise.all([owned, both, referenced, foreign].map((ref) => holdersOf(store, ref)));
    expect(holders).toEqual([['s2/owner'], ['s2/referrer'], ['s2/null'], ['other/null']]);
  });

  it('saves, replaces, finds and removes file rows', async () => {
    const { fileRows } = await open();
    const named = { ...file, sessionId: 's1', name: 'a.png', namespace: 'ns', messageId: 'm' };
    const forked = { ...named, sessionId: 's2' };
    await fileRows.save([file, named, forked]);
    await fileRows.save([{ ...file, allowed: true }]);

    expect(await fileRows.find({ id: 'f1' })).toEqual([{ ...file, allowed: true }, named, forked]);
    expect(await fileRows.find({ name: 'a.png', namespace: 'ns', id: undefined })).toEqual([named, forked]);
    expect(await fileRows.find({ messageId: 'm', mediaId: file.mediaId, sessionId: 's2' })).toEqual([forked]);
    await fileRows.remove({ sessionId: 's1' });
    expect(await fileRows.find({ messageId: 'm' })).toEqual([forked]);
  });

  it('saves, replaces, lists and removes sessions with their records', async () => {
    const directory = (await open()).openDirectory(15_000);
    const changed = { ...session, state: 'deleting' as const, plugins: ['p'], ownerTokenHash: 'ab' };
    await directory.save(session);
    await directory.save({ ...session, id: 's2' });
    await directory.save(changed);
    await directory.write('s1', [{ collection: 'c', key: 'k', value: 1 }]);
    expect(await directory.list()).toEqual([changed, { ...session, id: 's2' }]);
    expect(await directory.get('s1')).toEqual(changed);

    await directory.remove('s1');
    expect(await directory.get('s1')).toBeNull();
    expect(await directory.records('s1')).toEqual([]);
  });

  it('keeps records unchanged, in the order that their keys were first written', async () => {
    const directory = (await open()).openDirectory(15_000);
    const b = { collection: 'c', key: 'b', value: { z: 'nul \0 half \ud800', a: [null] } };
    const a = { collection: 'd', key: 'a', value: null };
    await directory.write('s1', [{ ...b, value: 1 }, { ...a, key: 'gone' }, a]);
    await directory.write('s1', [b, { collection: 'd', key: 'gone' }]);

    expect(JSON.stringify(await directory.records('s1'))).toBe(JSON.stringify([b, a]));
    expect(await directory.records('s1', { collection: 'd' })).toEqual([a]);
    expect(await directory.records('s1', { collection: 'c', key: 'b' })).toEqual([b]);
    expect(await directory.records('s1', { limit: 1 })).toEqual([b]);
    expect(await directory.records('s2')).toEqual([]);
  });

  it("frees a session's lock when the work fails, and leaves other sessions free meanwhile", async () => {
    const directory = (await open()).openDirectory(600_000);
    const failing = directory.withLock('s1', () => directory.withLock('s2', () => Promise.reject('oops')));
    await expect(failing).rejects.toBe('oops');
    expect(await directory.withLock('s1', async () => 'again')).toBe('again');
  });

  it('forgets all that it knows of a released session', async () => {
    const { store, database, ledger, fileMetadata, fileRows, releaseSession } = await open();
    const attempt = draft();
    await ledger.elect(candidacy(attempt));
    await ledger.update(attempt.id, lease, { state: 'done', pinned: true });
    const ref = await putText(store, 'a', {}, { sessionId: pinFor(attempt.id) });
    await store.claimAssets(['s1', filesHolder('s1')].map((sessionId) => ({ id: ref.id, sessionId })));
    await saveNotes(database, key, [ref]);
    await fileRows.save([{ ...file, sessionId: 's1' }]);

    await releaseSession('s1');
    expect(await store.listRefs()).toEqual([]);
    expect(await ledger.find(attempt)).toBeNull();
    expect(await fileRows.find({})).toEqual([]);
    await store.addRef(ref.id, 's1');
    expect(await fileMetadata.list(key)).toEqual([]);
  });
});

describe.each(durableBackends)("a session's lock on $name", (backend) => {
  async function openTwo(leaseMs: number) {
    const { open } = await backend.create();
    const directory = async () => anyBackendOf(await open({ maxConnections: 1 })).openDirectory(leaseMs);
    return [await directory(), await directory()] as const;
  }

  it('loses no update between two stores, each with a pool of one connection', async () => {
    const directories = await openTwo(15_000);
    const increments = directories.flatMap((directory) =>
      Array.from({ length: 10 }, () =>
        directory.withLock('s1', async () => {
          const [count] = await directory.records('s1');
          await directory.write('s1', [{ collection: 'c', key: 'k', value: Number(count?.value ?? 0) + 1 }]);
        }),
      ),
    );
    await Promise.all(increments);
    expect(await directories[0].records('s1')).toMatchObject([{ value: 20 }]);
  });

  it('passes from a stalled holder to another, and refuses what the first writes then', async () => {
    const [stalled, other] = await openTwo(50);
    // With its timers stopped, the holder cannot renew the lease.
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const late = stalled.withLock('s1', async () => {
      await other.withLock('s1', () => other.write('s1', [{ collection: 'c', key: 'k', value: 'other' }]));
      await stalled.write('s1', [{ collection: 'c', key: 'k', value: 'stalled' }]);
    });
    await expect(late.finally(vi.useRealTimers)).rejects.toThrow(/lost the lock/);
    expect(await other.records('s1')).toMatchObject([{ value: 'other' }]);
  });
});

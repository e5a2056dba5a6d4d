import { describe, expect, it } from 'vitest';
import { durableBackends } from '../support/backends.js';
import { createRig, idsOf, type Rig, SHORT_LEASE_MS } from './rig.js';

const request = { presetId: 'task', prompt: 'a harbour at dusk', n: 2 };

const notes = async ({ session }: Rig) => (await session.records('notes')).map(({ key }) => key);

describe.each(durableBackends)('on $name', (backend) => {
  describe("a session's lock", () => {
    it('lets one process in at a time', async () => {
      const rig = await createRig(backend);
      const workers = await Promise.all([rig.start(), rig.start(), rig.start()]);

      await Promise.all(
        workers.flatMap((worker) => Array.from({ length: 30 }, () => worker.ask('count', 's'))),
      );

      expect(await rig.session.records('notes')).toEqual([{ key: 'count', value: 90 }]);
    });

    it("keeps another process's commit waiting, but not that of another session", async () => {
      const rig = await createRig(backend);
      const [holder, other] = await Promise.all([rig.start(), rig.start()]);
      const lock = holder.ask('lock', 's', 'first');
      await lock.reached('saving');

      const waiting = other.ask('commit', 's', 'second');
      await other.ask('commit', 'elsewhere', 'note');
      await lock.abort();
      await waiting;

      expect(await notes(rig)).toEqual(['first', 'second']);
    });

    it('is freed when its holder dies', async () => {
      const rig = await createRig(backend);
      const [holder, other] = await Promise.all([rig.start({ leaseMs: SHORT_LEASE_MS }), rig.start()]);
      await holder.ask('lock', 's', 'never').reached('saving');
      await holder.kill();

      await other.ask('commit', 's', 'after');
      expect(await notes(rig)).toEqual(['after']);
    });

    it('is taken from a frozen holder, which can write no more', async () => {
      const rig = await createRig(backend);
      const [holder, other] = await Promise.all([rig.start({ leaseMs: SHORT_LEASE_MS }), rig.start()]);
      const lock = holder.ask('lock', 's', 'stale');
      await lock.reached('saving');
      rig.freeze(holder);
      await other.ask('commit', 's', 'after');
      holder.wake();
      await lock.abort();

      await expect(lock).rejects.toMatchObject({ code: 'STORE_ERROR' });
      expect(await notes(rig)).toEqual(['after']);
    });
  });

  describe.each(['deleted', 'rebuilt'])('a session that another process %s', (fate) => {
    it.each(['submit', 'poll', 'download'] as const)(
      'gets nothing from a call held at its %s',
      async (step) => {
        const rig = await createRig(backend);
        const worker = await rig.start();
        const hold = rig.mock.hold(step);
        const call = worker.ask('generate', 's', request);
        await hold.reached;

        await rig.session.delete();
        if (fate === 'rebuilt') await rig.runtime.openSession('s');
        hold.release();

        await expect(call).rejects.toMatchObject({ code: 'CONFLICT' });
        await expect(worker.ask('generate', 's', request)).rejects.toMatchObject({ code: 'CONFLICT' });
        await rig.cleanUp();
        expect(await rig.store.listAssets()).toEqual([]);
        expect((await rig.runtime.usage()).total).toMatchObject({ attempts: 1, pending: 0 });
        expect(rig.mock.charges).toBe(1);
      },
    );
  });

  it("a rebuilt session buys its own result while the old one's is still on its way", async () => {
    const rig = await createRig(backend);
    const [old, fresh] = await Promise.all([rig.start(), rig.start()]);
    const poll = rig.mock.hold('poll');
    const stale = old.ask('generate', 's', request);
    await poll.reached;
    await rig.session.delete();

    const result = await fresh.ask('generate', 's', request);
    poll.release();
    await expect(stale).rejects.toMatchObject({ code: 'CONFLICT' });

    expect(result.cached).toBe(false);
    await rig.cleanUp();
    expect((await rig.store.listAssets()).map(({ id }) => id).sort()).toEqual(idsOf(result).sort());
  });

  it('a shared result outlives the session that was deleted while buying it', async () => {
    const rig = await createRig(backend);
    const worker = await rig.start();
    const shared = { ...request, presetId: 'shared' };
    const poll = rig.mock.hold('poll');
    const call = worker.ask('generate', 's', shared);
    await poll.reached;
    await rig.session.delete();
    poll.release();
    await expect(call).rejects.toMatchObject({ code: 'CONFLICT' });
    await rig.cleanUp();

    await rig.expectReadable(await worker.ask('generate', 'other', shared), 'other');
    expect(rig.mock.charges).toBe(1);
  });
});

import { describe, expect, it } from 'vitest';
import { durableBackends, sqlite } from '../support/backends.js';
import { createRig, idsOf, type Rig, until } from './rig.js';
import { sentences } from './slots.js';

const prompt = 'a harbour at dusk';
const task = { presetId: 'task', prompt, n: 2 };

const times = <T>(count: number, make: () => T) => Array.from({ length: count }, make);

/** A call that is held in its submit, and the same call in a second process. */
async function holderAndFollower(rig: Rig, request = task) {
  const [holder, follower] = await Promise.all([rig.start(), rig.start()]);
  const submit = rig.mock.hold('submit');
  const held = holder.ask('generate', 's', request);
  await submit.reached;
  const following = follower.ask('generate', 's', request);
  await following.reached('submitted');
  return { holder, held, following, submit };
}

describe.each(durableBackends)('on $name', (backend) => {
  it('two processes on a third-party store pay once, through their shared ledger', async () => {
    const rig = await createRig(sqlite);
    const { location: ledger } = await backend.create();
    const { held, following, submit } = await holderAndFollower({
      ...rig,
      start: () => rig.start({ ledger }),
    });
    submit.release();
    expect([idsOf(await following), rig.mock.charges]).toEqual([idsOf(await held), 1]);
    expect(await rig.states()).toEqual([]);
  });

  it.each([
    { kind: 'inline picture', request: { presetId: 'inline', prompt }, submits: 1 },
    { kind: 'task', request: task, submits: 1 },
    { kind: 'speech in three parts', request: { text: sentences('a tale', 3).join(' ') }, submits: 3 },
  ])('4 processes with 25 calls each buy one $kind, and get the same refs', async ({ request, submits }) => {
    const rig = await createRig(backend);
    const workers = await Promise.all(times(4, () => rig.start()));

    const results = await Promise.all(
      workers.flatMap((worker) => times(25, () => worker.ask('generate', 's', request))),
    );

    expect(rig.mock.requests.filter(({ step }) => step === 'submit')).toHaveLength(submits);
    expect(new Set(results.map(({ refs }) => JSON.stringify(refs))).size).toBe(1);
    const payers = results.filter(({ cached }) => !cached);
    expect(payers.length).toBeGreaterThanOrEqual(1);
    expect(payers.length).toBeLessThanOrEqual(submits);
    await rig.cleanUp();
    for (const result of payers) await rig.expectReadable(result);
    expect(await rig.pins()).toEqual([]);
  });

  it("a follower sees the holder's progress and then its result", async () => {
    const rig = await createRig(backend, { pollsUntilDone: 2 });
    const { held, following, submit } = await holderAndFollower(rig);
    const [firstPoll, secondPoll] = [rig.mock.hold('poll'), rig.mock.hold('poll')];
    const download = rig.mock.hold('download');

    submit.release();
    await Promise.all([firstPoll.reached, following.reached('polling')]);
    firstPoll.release();
    await until(() => expect(following.progress.at(-1)).toEqual({ phase: 'polling', percent: 0 }));
    secondPoll.release();
    await following.reached('saving');
    download.release();

    const { usage, ...bought } = await held;
    expect(usage).toEqual({ images: 2 });
    expect(await following).toEqual({ ...bought, cached: true, source: 'store' });
    expect([{ phase: 'queued' }, ...following.progress]).toEqual(held.progress);
  });

  it.each([
    ['submit', 'moderation', 1, 'PROVIDER_REFUSED'],
    ['submit', 'drop', 1, 'OUTCOME_UNKNOWN'],
    ['poll', 'failed-task', 1, 'PROVIDER_FAILED'],
    ['download', 'not-media', 1, 'INVALID_MEDIA'],
    ['download', 'unavailable', 100, 'DOWNLOAD_FAILED'],
  ] as const)("a follower gets the holder's error after %s: %s", async (step, fault, count, code) => {
    const rig = await createRig(backend);
    rig.mock.misbehave(step, fault, count);
    const { held, following, submit } = await holderAndFollower(rig);
    submit.release();

    const [own, followed] = await Promise.all([held, following].map((call) => call.catch((error) => error)));
    expect(own.code).toBe(code);
    expect(followed).toMatchObject({ code, message: own.message });
    expect(rig.mock.requests.filter((request) => request.step === 'submit')).toHaveLength(1);
    expect(await rig.claims()).toEqual([]);
  });

  it('a follower gets a short batch too, with its warning', async () => {
    const rig = await createRig(backend);
    rig.mock.misbehave('submit', 'fewer');
    const { held, following, submit } = await holderAndFollower(rig, { ...task, presetId: 'inline' });
    submit.release();

    const { refs, warnings } = await held;
    expect([refs.length, warnings.length]).toEqual([1, 1]);
    expect(await following).toMatchObject({ refs, warnings });
    expect(rig.mock.charges).toBe(1);
  });

  it('the caller who pays may leave, and nineteen in two processes get its picture', async () => {
    const rig = await createRig(backend);
    const { holder, held, following, submit } = await holderAndFollower(rig);
    const others = [following, ...times(18, () => holder.ask('generate', 's', task))];
    await Promise.all(others.map((call) => call.reached('submitted')));

    await held.abort();
    await expect(held).rejects.toThrow('The caller left.');
    submit.release();

    expect(new Set((await Promise.all(others)).map((result) => idsOf(result).join())).size).toBe(1);
    expect(rig.mock.charges).toBe(1);
  });

  it('a holder whose only caller left finishes for the follower', async () => {
    const rig = await createRig(backend);
    const { held, following, submit } = await holderAndFollower(rig);
    await held.abort();
    submit.release();

    await rig.expectReadable(await following);
    expect(rig.mock.charges).toBe(1);
  });

  it('a plugin that generated and then threw is not charged again after a restart', async () => {
    const rig = await createRig(backend);
    const first = await rig.start();
    await expect(first.ask('run', 's', 'artist/draw-and-throw', task)).rejects.toThrow('has a bug');
    await first.kill();
    await rig.cleanUp();

    const second = await rig.start();
    await expect(second.ask('run', 's', 'artist/draw-and-throw', task)).rejects.toThrow('has a bug');
    expect((await second.ask('generate', 's', task)).cached).toBe(true);
    expect(rig.mock.charges).toBe(1);
  });

  it.each([
    { presetId: 'task', charges: 2 },
    { presetId: 'shared', charges: 1 },
  ])('two sessions in two processes pay $charges on the slot $presetId', async ({ presetId, charges }) => {
    const rig = await createRig(backend);
    await Promise.all(
      ['one', 'two'].map(async (sessionId) => {
        const result = await (await rig.start()).ask('generate', sessionId, { ...task, presetId });
        await rig.expectReadable(result, sessionId);
      }),
    );
    expect(rig.mock.charges).toBe(charges);
  });

  describe('close', () => {
    it('hands a pending job to its follower, long before the lease would end', async () => {
      const rig = await createRig(backend);
      const { holder, held, following, submit } = await holderAndFollower(rig);
      const poll = rig.mock.hold('poll');
      submit.release();
      await poll.reached;

      // Neither this wait nor the lease could end within the test.
      await holder.ask('close', 600_000);

      await expect(held).rejects.toMatchObject({ code: 'CONFLICT' });
      await rig.expectReadable(await following);
      expect(rig.mock.charges).toBe(1);
    });

    it('waits for the answer to a submit, and saves its task for the next process', async () => {
      const rig = await createRig(backend);
      const { holder, following, submit } = await holderAndFollower(rig);
      const closed = holder.ask('close', 600_000);
      await expect(holder.ask('generate', 's', { ...task, take: 2 })).rejects.toMatchObject({
        code: 'CONFLICT',
      });
      submit.release();
      await closed;
      await holder.kill();

      await rig.expectReadable(await following);
      expect(rig.mock.charges).toBe(1);
    });

    it('reports a submit that outlasts its patience as unknown', async () => {
      const rig = await createRig(backend);
      const { holder, following } = await holderAndFollower(rig);
      await holder.ask('close', 0);

      await expect(following).rejects.toMatchObject({ code: 'OUTCOME_UNKNOWN' });
      expect((await rig.runtime.usage()).unknown).toHaveLength(1);
      expect(rig.mock.charges).toBe(1);
    });
  });
});

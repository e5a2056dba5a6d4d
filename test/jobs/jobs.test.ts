import { MediaError, z } from 'mediawire/sdk';
import { createTestHost, samplePng } from 'mediawire/testing';
import { describe, expect, test, vi } from 'vitest';
import { internalsOf } from '../../runtime/create-runtime.js';
import { durableBackends, sqlite } from '../support/backends.js';
import { failure, gate, sweep, thirdParty } from '../support/rig.js';
import {
  emitThen,
  finished,
  jobRig,
  pluginWith,
  sql,
  stopped,
  until,
  untilEvents,
  untilStatus,
} from './job-rig.js';

const echo = (_, input) => input;

async function scene(ctx, { prompt }) {
  ctx.emit('text', prompt);
  const { refs } = await ctx.images.generate({ prompt, presetId: 'wan', metadata: { part: 'picture' } });
  ctx.emit('picture', refs[0]);
  return refs[0];
}

describe.each(durableBackends)('on $name', (backend) => {
  test('another process follows events and progress in order, and reads the result', async () => {
    const { session, provider, restart } = await jobRig({ scene }, { backend });
    const other = (await restart()).session;
    const poll = provider.hold('poll');
    const started = await session.start('p/scene', { prompt: 'dusk' });
    expect(started).toEqual({ id: expect.any(String), action: 'p/scene', status: 'queued' });

    const heard = [];
    const following = other.follow(started.id, {
      onEvent: (name) => heard.push(name),
      onProgress: ({ phase }, metadata) => heard.push(`${metadata.part} ${phase}`),
    });
    await until(() => expect(heard).toContain('picture submitted'));
    expect(await other.job(started.id)).toMatchObject({
      status: 'running',
      progress: { metadata: { part: 'picture' } },
    });
    poll.release();

    const job = await following;
    expect(job).toEqual({
      ...started,
      status: 'done',
      result: expect.objectContaining({ mime: 'image/png' }),
    });
    expect([heard[0], ...heard.slice(-2)]).toEqual(['text', 'picture saving', 'picture']);
    expect(await other.jobs()).toEqual([job]);
    expect(provider.charges).toBe(1);
  });

  test('one id is one job, from any process, and only for the same request', async () => {
    const run = vi.fn(echo);
    const { session, restart, runtime } = await jobRig({ run, echo }, { backend });
    const other = (await restart()).session;
    await Promise.all([
      session.start('p/run', { a: 1, b: 2 }, { id: 'j' }),
      other.start('p/run', { b: 2, a: 1 }, { id: 'j' }),
    ]);
    await finished(session, { id: 'j' });
    expect(await other.start('p/run', { a: 1, b: 2 }, { id: 'j' })).toMatchObject({ status: 'done' });
    expect(run).toHaveBeenCalledOnce();
    expect((await failure(session.start('p/run', { a: 3 }, { id: 'j' }))).code).toBe('CONFLICT');
    expect((await failure(session.start('p/echo', { a: 1, b: 2 }, { id: 'j' }))).code).toBe('CONFLICT');

    const stranger = await runtime.openSession('t');
    expect([await stranger.job('j'), await stranger.jobs()]).toEqual([null, []]);
    expect((await finished(stranger, stranger.start('p/run', 'mine', { id: 'j' }))).result).toBe('mine');
  });

  test('a cancellation reaches the process that runs the job, and what was sent is kept', async () => {
    let signal: AbortSignal;
    async function draw(ctx) {
      signal = ctx.signal;
      await ctx.images.generate({ prompt: 'one' });
      await ctx.images.generate({ prompt: 'two' });
    }
    const { session, ctx, provider, restart } = await jobRig({ draw }, { backend });
    const submit = provider.hold('submit');
    const { id } = await session.start('p/draw');
    await until(() => expect(provider.charges).toBe(1));

    const cancelled = await (await restart()).session.cancel(id);
    expect(cancelled).toMatchObject({ status: 'cancelled', error: { billed: 'maybe' } });
    expect(cancelled.error.message).toContain('still billed');
    await until(() => expect(signal.aborted).toBe(true));
    submit.release();
    await ctx.images.generate({ prompt: 'one' });
    expect([provider.charges, (await session.job(id)).status]).toEqual([1, 'cancelled']);
  });

  test('closing hands a job back, however often, and its events come once', async () => {
    let runs = 0;
    async function slow(ctx) {
      const run = ++runs;
      ctx.emit('same');
      ctx.emit('same');
      ctx.emit('run', run);
      if (run < 7) await stopped(ctx);
      ctx.emit('last');
      return run;
    }
    const first = await jobRig({ slow }, { backend });
    const { id } = await first.session.start('p/slow');
    let { runtime, session } = first;
    for (let run = 1; run < 7; run++) {
      await untilEvents(first.store, 2 + run);
      await runtime.close();
      ({ runtime, session } = await first.restart());
      expect((await session.job(id)).status).toBe('queued');
      runtime.work();
    }
    const { result, events } = await finished(session, { id });
    expect(result).toBe(7);
    expect(events.map(([name, data]) => data ?? name)).toEqual(['same', 'same', 1, 2, 3, 4, 5, 6, 7, 'last']);
  });

  test('a process that has lost its job stores nothing more for it', async () => {
    const [stale, fresh] = [gate(), gate()];
    const racer = (name, { opened }) => ({
      async race(ctx) {
        ctx.emit('began', name);
        await opened;
        if (name === 'stale') return name;
        ctx.emit('ended', name);
        return name;
      },
    });
    const { session, store, restart, runtime } = await jobRig(racer('stale', stale), { backend });
    // As if the process were frozen: it neither renews nor hears that it has lost.
    const { jobs } = internalsOf(runtime).backend;
    jobs.renew = async (tokens) => tokens;
    const [finish, append] = [vi.spyOn(jobs, 'finish'), vi.spyOn(jobs, 'append')];
    const { id } = await session.start('p/race');
    await untilEvents(store, 1);
    await sql(store, 'UPDATE media_jobs SET lease_until = 0');
    (await restart({ plugins: [pluginWith(racer('fresh', fresh))] })).runtime.work();
    await untilEvents(store, 2);

    expect(await jobs.append(append.mock.calls[0][0], [{ id: 3, type: 'emit', json: '{}' }], [])).toBe(false);
    stale.open();
    await until(() => expect(finish).toHaveResolved());
    fresh.open();
    const { result, events } = await finished(session, { id });
    expect([result, events.join(' ')]).toEqual(['fresh', 'began,stale began,fresh ended,fresh']);
  });

  test('jobs go with their session, and not to a fork', async () => {
    const ended = gate();
    async function wait(ctx) {
      ctx.emit('secret');
      await stopped(ctx).then(ended.open);
    }
    const { session, runtime, store } = await jobRig({ wait }, { backend });
    await session.start('p/wait', null, { id: 'j' });
    await untilEvents(store, 1);
    expect(await (await session.fork()).jobs()).toEqual([]);
    const heard = gate();
    const following = failure(session.follow('j', { onEvent: heard.open }));
    await heard.opened;

    await session.delete();
    await ended.opened;
    expect((await following).code).toBe('NOT_FOUND');
    expect((await failure(session.jobs())).code).toBe('CONFLICT');
    expect(await (await runtime.openSession('s')).jobs()).toEqual([]);
    expect(await sql(store, 'SELECT key FROM media_jobs UNION SELECT job_key FROM media_job_events')).toEqual(
      [],
    );
  });

  test('a finished job expires, and its id is free again', async () => {
    const { session, runtime, store } = await jobRig({ say: (ctx, input) => ctx.emit(input) }, { backend });
    const expire = () => sql(store, 'UPDATE media_jobs SET expires_at = expires_at - 7 * 86400000');
    await finished(session, session.start('p/say', 'old', { id: 'j' }));
    await expire();
    expect([await session.job('j'), await session.jobs()]).toEqual([null, []]);
    expect((await finished(session, session.start('p/say', 'new', { id: 'j' }))).events).toEqual([
      ['new', undefined],
    ]);
    await expire();
    runtime.work();
    await untilEvents(store, 0);
  });

  test('a thousand followers of a job share their reads', async () => {
    const end = gate();
    const { session, restart } = await jobRig({ wait: emitThen('began', () => end.opened) }, { backend });
    const other = await restart();
    const { id } = await session.start('p/wait');
    const { jobs } = internalsOf(other.runtime).backend;
    const reads = [vi.spyOn(jobs, 'get'), vi.spyOn(jobs, 'events')];
    let heard = 0;
    const followers = Array.from({ length: 1000 }, () =>
      other.session.follow(id, { onEvent: () => heard++ }),
    );
    await until(() => expect(heard).toBe(1000));
    end.open();
    expect(new Set((await Promise.all(followers)).map(({ status }) => status))).toEqual(new Set(['done']));
    expect(reads.flatMap(({ mock }) => mock.calls).length).toBeLessThan(10);
  });
});

describe('a job', () => {
  test.each([
    ['an unknown action', ['p/none'], 'NOT_FOUND'],
    ['input that the schema refuses', ['p/typed', { text: 1 }], 'INVALID_REQUEST'],
    ['input that is not JSON', ['p/echo', new Map()], 'INVALID_REQUEST'],
    ['too much input', ['p/echo', 'x'.repeat(2 ** 20)], 'TOO_LARGE'],
    ['an empty id', ['p/echo', 1, { id: '' }], 'INVALID_REQUEST'],
    ['an id that no URL can hold', ['p/echo', 1, { id: '..' }], 'INVALID_REQUEST'],
  ])('is not stored with %s', async (_, args, code) => {
    const { session } = await jobRig({ echo, typed: { input: z.object({ text: z.string() }), run: echo } });
    expect((await failure(session.start(...args))).code).toBe(code);
    expect(await session.jobs()).toEqual([]);
  });

  test('is refused where its plugin is not enabled', async () => {
    const { runtime } = await jobRig({ echo });
    const session = await runtime.openSession('bare', { plugins: [] });
    expect((await failure(session.start('p/echo'))).code).toBe('CONFIG_ERROR');
  });

  test('gets what the schema makes of its input, on a third-party store too', async () => {
    const input = z.object({ at: z.coerce.date(), note: z.string().default('\0') });
    const { session } = await jobRig(
      { year: { input, run: (_, { at, note }) => [at.getUTCFullYear(), note] } },
      { wrap: thirdParty },
    );
    expect((await finished(session, session.start('p/year', { at: new Date(0) }))).result).toEqual([
      1970,
      '\0',
    ]);
  });

  test.each([
    ['throws', () => Promise.reject(new Error('Oops')), 'PLUGIN_ERROR'],
    [
      'throws an error that is not JSON',
      () => Promise.reject(new MediaError('TIMEOUT', 'Late.', { metadata: { n: 1n } })),
      'TIMEOUT',
    ],
    ['returns what is not JSON', () => 1n, 'INVALID_REQUEST'],
    ['returns too much', () => 'x'.repeat(2 ** 20), 'TOO_LARGE'],
    ['emits too large an event', (ctx) => ctx.emit('e', 'x'.repeat(2 ** 18)), 'TOO_LARGE'],
    ['emits too many events', (ctx) => Array.from({ length: 10_001 }, () => ctx.emit('e')), 'TOO_LARGE'],
  ])('fails if its action %s', async (_, run, code) => {
    const { session } = await jobRig({ run });
    expect(await finished(session, session.start('p/run'))).toMatchObject({
      status: 'failed',
      error: { code },
    });
  });

  test('keeps the details of a provider’s refusal', async () => {
    const { session, provider } = await jobRig({ scene });
    provider.misbehave('submit', 'moderation');
    const { error, events } = await finished(session, session.start('p/scene', { prompt: 'dusk' }));
    expect(error).toMatchObject({ name: 'MediaError', code: 'PROVIDER_REFUSED', billed: 'no' });
    expect(events).toEqual([['text', 'dusk']]);
  });

  test('cannot name another session’s file in its input, an event or its result', async () => {
    let ref: unknown;
    const emit = (ctx) => [ctx.emit('fine'), ctx.emit('stolen', { ref }), ctx.emit('late')];
    const { session, contextIn } = await jobRig({ echo, emit, give: () => [ref] });
    ref = await (await contextIn('t')).media.put(samplePng(), 'image/png');
    expect((await failure(session.start('p/echo', { ref }))).code).toBe('NOT_FOUND');
    expect(await finished(session, session.start('p/give'))).toMatchObject({ error: { code: 'NOT_FOUND' } });
    expect(await finished(session, session.start('p/emit'))).toMatchObject({
      error: { code: 'NOT_FOUND' },
      events: [['fine', undefined]],
    });
  });

  test('keeps the files that it names from a later import and a cleanup', async () => {
    let refs: Record<string, unknown>;
    const use = (ctx) => {
      ctx.emit('file', refs.event);
      return refs.result;
    };
    const { session, store } = await jobRig({ use }, { backend: sqlite });
    const names = ['input', 'event', 'result', 'unnamed'];
    refs = await session.importMedia(
      names.map((name) => ({ name, bytes: Buffer.from(name), mime: 'text/plain' })),
    );
    await finished(session, session.start('p/use', refs.input));
    await session.importMedia([]);
    await sweep(store);
    expect(await Promise.all(names.map((name) => store.exists(refs[name].id)))).toEqual([
      true,
      true,
      true,
      false,
    ]);
  });

  test('of a deleted session is neither shown nor run, though its row was left behind', async () => {
    const run = vi.fn();
    const queue = [];
    const { session, runtime, store } = await jobRig({ run }, { dispatch: (id) => queue.push(id) });
    await session.start('p/run', 'secret', { id: 'j' });
    await sql(store, 'CREATE TABLE left_behind AS SELECT * FROM media_jobs');
    await session.delete();
    const reopened = await runtime.openSession('s');
    await sql(store, 'INSERT INTO media_jobs SELECT * FROM left_behind');

    expect([await reopened.job('j'), await reopened.jobs()]).toEqual([null, []]);
    await runtime.runJob(queue[0]);
    expect(run).not.toHaveBeenCalled();
    expect(await sql(store, 'SELECT key FROM media_jobs')).toEqual([]);
  });

  test('stays done when it is cancelled too late', async () => {
    const { session } = await jobRig({ echo });
    const { id } = await finished(session, session.start('p/echo', null));
    expect(await session.cancel(id)).toEqual({ id, action: 'p/echo', status: 'done', result: null });
    expect((await failure(session.cancel('none'))).code).toBe('NOT_FOUND');
  });

  test('outlasts an outage of the store, and stops while it cannot renew its lease', async () => {
    const signals = [];
    async function wait(ctx) {
      ctx.emit('began');
      if (signals.push(ctx.signal) === 1) await stopped(ctx);
      return 'done';
    }
    const { session, runtime, store } = await jobRig({ wait }, { leaseMs: 300 });
    const { id } = await session.start('p/wait');
    await untilEvents(store, 1);
    await sql(store, 'ALTER TABLE media_jobs RENAME TO away');
    await until(() => expect(signals[0].aborted).toBe(true));
    await sql(store, 'ALTER TABLE away RENAME TO media_jobs');
    expect(await finished(session, { id })).toMatchObject({ result: 'done', events: [['began', undefined]] });
    await runtime.close();
  });

  test('can be an action of the host’s own, which is not listed', async () => {
    const { session, runtime } = await jobRig({});
    internalsOf(runtime).jobs.defineHostAction('who', { run: (ctx) => ctx.pluginId });
    expect((await finished(session, session.start('mediawire/who'))).result).toBe('mediawire');
    expect(runtime.actions()).toEqual([]);
  });
});

test('a session’s crowd of jobs is bounded, is listed in pages, and leaves room for another session', async () => {
  const end = gate();
  const wait = vi.fn(() => end.opened);
  const { session, runtime } = await jobRig({ wait, echo });
  for (let index = 0; index < 1000; index++) await session.start('p/wait', null, { id: `${index}` });
  expect((await failure(session.start('p/wait'))).message).toContain('1000 unfinished jobs');
  const other = await runtime.openSession('t');
  expect((await finished(other, other.start('p/echo'))).status).toBe('done');
  expect(wait).toHaveBeenCalledTimes(64);

  const ends = (page) => [page.length, page[0].id, page.at(-1).id];
  expect(ends(await session.jobs())).toEqual([100, '999', '900']);
  expect(ends(await session.jobs({ before: '900' }))).toEqual([100, '899', '800']);
  end.open();
  await untilStatus(session, '999', 'done');
  expect(wait).toHaveBeenCalledTimes(1000);
});

test('only a process that works, and has the action, takes an abandoned job', async () => {
  const { session, runtime, restart } = await jobRig({ wait: stopped }, { backend: sqlite });
  const { id } = await session.start('p/wait');
  await untilStatus(session, id, 'running');
  await runtime.close();

  const idle = await restart({ plugins: [pluginWith({ wait: () => 'idle', echo })] });
  const lacking = await restart({ plugins: [{ id: 'p' }], leaseMs: 30 });
  const looks = vi.spyOn(internalsOf(lacking.runtime).backend.jobs, 'due');
  lacking.runtime.work();
  await finished(idle.session, idle.session.start('p/echo'));
  await until(() => expect(looks.mock.calls.length).toBeGreaterThan(2));
  expect((await idle.session.job(id)).status).toBe('queued');

  (await restart({ plugins: [pluginWith({ wait: () => 'worker' })] })).runtime.work();
  expect((await finished(idle.session, { id })).result).toBe('worker');
});

describe('with a queue of the host’s own', () => {
  test('a job runs only when it is delivered, and once however often', async () => {
    const run = vi.fn(echo);
    const queue = [];
    const { session, runtime, restart } = await jobRig(
      { run },
      { backend: sqlite, dispatch: (id) => queue.push(id) },
    );
    const { id } = await session.start('p/run', 1);
    expect([queue.length, (await session.job(id)).status]).toEqual([1, 'queued']);
    const other = (await restart()).runtime;
    await Promise.all([runtime, other, runtime].map((worker) => worker.runJob(queue[0])));
    await other.runJob(queue[0]);
    expect([run.mock.calls.length, (await session.job(id)).result]).toEqual([1, 1]);
  });

  test('a delivery fails if the job is handed back or its action is missing', async () => {
    const queue = [];
    const { session, runtime, restart } = await jobRig(
      { wait: stopped },
      { backend: sqlite, dispatch: (id) => queue.push(id) },
    );
    const { id } = await session.start('p/wait');
    expect((await failure((await restart({ plugins: [{ id: 'p' }] })).runtime.runJob(queue[0]))).code).toBe(
      'NOT_FOUND',
    );
    const delivery = failure(runtime.runJob(queue[0]));
    await untilStatus(session, id, 'running');
    await runtime.close();
    expect((await delivery).code).toBe('CONFLICT');
  });

  test('a queue that is down leaves no job that its caller does not know of', async () => {
    const dispatch = vi.fn().mockRejectedValue(new Error('Redis is down'));
    const { session, runtime, store } = await jobRig({ echo }, { dispatch });
    expect((await failure(session.start('p/echo'))).code).toBe('STORE_ERROR');
    await failure(session.start('p/echo', 1, { id: 'named' }));
    expect(await session.jobs()).toMatchObject([{ id: 'named', status: 'queued' }]);

    dispatch.mockImplementation((id) => void runtime.runJob(id));
    await sql(store, 'UPDATE media_jobs SET due_at = due_at - 60000');
    runtime.work();
    expect((await finished(session, { id: 'named' })).result).toBe(1);
    expect(dispatch).toHaveBeenCalledTimes(3);
  });
});

test('outside a job, an event is checked and goes to the caller’s listener, whose failure is harmless', async () => {
  const host = await createTestHost({
    plugins: [
      pluginWith({
        say: (ctx) => {
          ctx.emit('text', { a: 1 });
          return 'said';
        },
      }),
    ],
  });
  const onEvent = vi.fn(() => Promise.reject(new Error('A bug')));
  expect([await host.run('say'), await host.run('say', null, { onEvent })]).toEqual(['said', 'said']);
  expect(onEvent.mock.calls).toEqual([['text', { a: 1 }]]);
  expect(() => host.ctx.emit('', 1)).toThrow('must not be empty');
  await finished(host.session, host.session.start('p/say'));
  expect(await host.leaks()).toEqual({ pins: [], timers: [] });
  await host.close();
});

test('actions are listed with the JSON Schema of what a caller sends', async () => {
  const input = z.object({ text: z.string().describe('What happens'), n: z.int().default(1) });
  const { runtime } = await jobRig({ typed: { description: 'Draws.', input, run: echo }, echo });
  expect(runtime.actions()).toMatchObject([
    {
      id: 'p/typed',
      description: 'Draws.',
      inputSchema: {
        type: 'object',
        required: ['text'],
        properties: { text: { description: 'What happens' } },
      },
    },
    { id: 'p/echo', inputSchema: { type: 'object' } },
  ]);
});

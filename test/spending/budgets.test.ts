import type { Runtime } from 'mediawire';
import { describe, expect, it, vi } from 'vitest';
import { internalsOf } from '../../runtime/create-runtime.js';
import { featuresOf } from '../../runtime/runtime-features.js';
import { durableBackends } from '../support/backends.js';
import { failure } from '../support/rig.js';
import { runSql } from '../support/run-sql.js';
import { budget, lines, outcomes, pricedRig, pricedSlots, rigWith, slot } from './rig.js';

const OVER = 'BUDGET_EXCEEDED';
const DAY_MS = 86_400_000;
const prompt = 'a harbour';

let drawn = 0;
const fresh = () => ({ prompt: `picture ${drawn++}` });

async function draw(runtime: Runtime, sessionId: string, payer?: string, pluginId = 'p') {
  const session = await runtime.openSession(sessionId, { payer });
  return (await outcomes([session.context(pluginId).images.generate(fresh())]))[0];
}

describe.each(durableBackends)('on $name', (backend) => {
  it('30 calls at once spend exactly the limit, and a refusal says what is left and when it resets', async () => {
    const { ctx, session, provider } = await pricedRig(budget(0.55, 'per = "payer"\nperiod = "day"'), {
      backend,
    });
    const ended = await outcomes(Array.from({ length: 30 }, () => ctx.images.generate(fresh())));
    expect([provider.charges, ended.filter((code) => code === OVER).length]).toEqual([5, 25]);

    const resetsAt = new Date((Math.floor(Date.now() / DAY_MS) + 1) * DAY_MS).toISOString();
    expect(await failure(ctx.images.generate(fresh()))).toMatchObject({
      billed: 'no',
      message: `The budget of 0.55 a day for payer "s" has 0.05 left, and this request needs 0.10. It resets at ${resetsAt}. Nothing was sent.`,
    });
    expect(await session.budgets()).toEqual([
      { limit: 0.55, spent: 0.5, remaining: 0.05, per: 'payer', period: 'day', resetsAt },
    ]);
  });

  it('a budget added later counts what its period holds of earlier spending', async () => {
    const { ctx, runtime, session, provider, database, rewrite } = await pricedRig('', { backend });
    for (let count = 0; count < 3; count++) await ctx.images.generate(fresh());
    const now = new Date();
    const monthStart = Date.UTC(now.getUTCFullYear(), now.getUTCMonth());
    await runSql(database.location, [
      `UPDATE media_attempts SET created_at = ${monthStart - 1} WHERE seq = 1`,
      `UPDATE media_attempts SET created_at = ${monthStart} WHERE seq = 2`,
    ]);
    await internalsOf(runtime).backend.ledger.recountTotals(true);

    const periods = ['total', 'month', 'day'].map((period) => budget(0.3, `period = "${period}"`));
    await rewrite(periods.join('') + pricedSlots(provider.url));
    expect(await session.budgets()).toMatchObject([
      { spent: 0.3 },
      { spent: 0.2, resetsAt: new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1)).toISOString() },
      { spent: now.getUTCDate() === 1 ? 0.2 : 0.1 },
    ]);
    expect(await draw(runtime, 's')).toBe(OVER);
    await rewrite(periods.slice(1).join('') + pricedSlots(provider.url));
    expect([await draw(runtime, 's'), await draw(runtime, 's')]).toEqual(['ok', OVER]);
    expect(provider.charges).toBe(4);
  });

  it.each([
    { limit: 0.1, today: 0, charges: 1, billed: 'maybe' },
    { limit: 0.2, today: 2, charges: 4, billed: undefined },
  ])(
    'a resend after midnight must fit the day that it is counted in, at $limit a day',
    async ({ limit, today, charges, billed }) => {
      const { ctx, runtime, provider, database } = await pricedRig(budget(limit, 'period = "day"'), {
        backend,
        slot: 'retryUnknown = true',
      });
      provider.misbehave('submit', 'drop');
      const submit = provider.hold('submit');
      const ending = ctx.images.generate({ prompt }).catch((error) => error);
      await submit.reached;
      await runSql(database.location, [`UPDATE media_attempts SET created_at = created_at - ${DAY_MS}`]);
      await internalsOf(runtime).backend.ledger.recountTotals(true);
      for (let count = 0; count < today; count++) await ctx.images.generate(fresh());

      submit.release();
      expect([(await ending).billed, provider.charges]).toEqual([billed, charges]);
    },
  );

  it('two repairs at once correct a lost total once', async () => {
    const { ctx, runtime, session, database } = await pricedRig(budget(1), { backend });
    await ctx.images.generate(fresh());
    await runSql(database.location, ['DELETE FROM media_spending']);
    const { reports } = featuresOf(runtime);
    await Promise.all([reports.verify({ repair: true }), reports.verify({ repair: true })]);
    expect(await session.budgets()).toMatchObject([{ spent: 0.1 }]);
  });

  it('a refusal frees its estimate, a doubt keeps it, and the totals agree with the attempts', async () => {
    const { ctx, runtime, session, provider } = await pricedRig(budget(0.2), { backend });
    for (const fault of ['moderation', 'no-credit', 'drop'] as const) {
      provider.misbehave('submit', fault);
      await failure(ctx.images.generate(fresh()));
    }
    expect(await session.budgets()).toMatchObject([{ spent: 0.1 }]);
    provider.misbehave('submit', 'throttle');
    expect([await draw(runtime, 's'), await draw(runtime, 's')]).toEqual(['ok', OVER]);
    expect(provider.charges).toBe(2);
    expect((await runtime.usage()).total).toMatchObject({ usage: { cost: 0.1 }, possibleCost: 0.1 });
    expect(await internalsOf(runtime).backend.ledger.recountTotals(false)).toBe(0);
  });

  it('a split request is admitted whole, less the parts that are paid for', async () => {
    const { ctx, runtime, session, provider } = await pricedRig(budget(0.4), {
      backend,
      slot: 'concurrency = 1',
    });
    expect((await failure(ctx.speech.generate({ text: lines('a', 'b', 'c', 'd', 'e') }))).code).toBe(OVER);
    expect(provider.requests).toEqual([]);
    await ctx.speech.generate({ text: lines('a', 'b') });

    const submit = provider.hold('submit');
    const narration = ctx.speech.generate({ text: lines('a', 'b', 'c', 'd') });
    await submit.reached;
    expect(await session.budgets()).toMatchObject([{ spent: 0.4 }]);
    const rival = draw(runtime, 'other');
    submit.release();
    await narration;
    expect([await rival, provider.charges]).toEqual([OVER, 4]);
  });
});

it.each([
  ['all', [OVER, OVER, OVER, OVER]],
  ['payer', [OVER, OVER, 'ok', OVER]],
  ['session', [OVER, 'ok', 'ok', OVER]],
  ['plugin', [OVER, OVER, OVER, 'ok']],
])('a budget per %s gives each of those a limit of its own', async (per, expected) => {
  const { runtime, provider } = await pricedRig(budget(0.1, `per = "${per}"`));
  await draw(runtime, 'a', 'ann');
  const ended = [
    await draw(runtime, 'a'),
    await draw(runtime, 'b', 'ann'),
    await draw(runtime, 'c', 'bo'),
    await draw(runtime, 'a', 'ann', 'q'),
  ];
  expect(ended).toEqual(expected);
  expect(provider.charges).toBe(1 + expected.filter((code) => code === 'ok').length);
});

it('a budget with slots counts and stops only those', async () => {
  const { ctx, runtime } = await pricedRig(budget(0.1, 'slots = "image"'));
  await ctx.speech.generate({ text: 'One.' });
  expect([await draw(runtime, 's'), await draw(runtime, 's')]).toEqual(['ok', OVER]);
  expect((await ctx.speech.generate({ text: 'Two.' })).cached).toBe(false);
});

it('hits, followers and resumed tasks are never refused', async () => {
  const { ctx, provider, restart, rewrite } = await pricedRig(budget(0.2));
  const submit = provider.hold('submit');
  const leader = ctx.images.generate({ prompt });
  await submit.reached;
  const task = { presetId: 'wan', prompt };
  const poll = provider.hold('poll');
  const first = await restart();
  const abandoned = outcomes([first.ctx.images.generate(task)]);
  await poll.reached;
  await first.runtime.close();
  await abandoned;
  poll.release();

  await rewrite(budget(0) + pricedSlots(provider.url));
  const other = (await restart()).ctx;
  const onProgress = vi.fn();
  const follower = other.images.generate({ prompt, onProgress });
  await vi.waitFor(() => expect(onProgress).toHaveBeenCalledWith({ phase: 'submitted' }), 30_000);
  submit.release();
  expect((await follower).refs).toEqual((await leader).refs);
  expect((await other.images.generate(task)).source).toBe('resumed');
  expect((await other.images.generate({ prompt })).source).toBe('store');
  expect(provider.charges).toBe(2);
});

it("a fork spends its parent's budget, and deleting sessions refunds nothing", async () => {
  const { runtime, session, provider } = await pricedRig(budget(0.2, 'per = "payer"'));
  const fork = await (await session.fork('child')).fork('grandchild');
  expect([await draw(runtime, 's'), await draw(runtime, 'grandchild'), await draw(runtime, 'child')]).toEqual(
    ['ok', 'ok', OVER],
  );
  await Promise.all([session.delete(), fork.delete()]);
  await runtime.pruneAttempts(new Date(Date.now() + DAY_MS));
  expect([await draw(runtime, 's'), await draw(runtime, 'child')]).toEqual([OVER, OVER]);
  expect(provider.charges).toBe(2);
});

it('calls that wait while their session is deleted do not spend as another payer', async () => {
  const { runtime, provider } = await pricedRig(budget(0.1, 'per = "payer"'), { slot: 'concurrency = 1' });
  const [busy, doomed] = [
    await runtime.openSession('busy'),
    await runtime.openSession('d', { payer: 'ann' }),
  ];
  await draw(runtime, 'd');
  const submit = provider.hold('submit');
  const blocker = busy.context('p').images.generate(fresh());
  await submit.reached;
  const onProgress = vi.fn();
  const waiting = outcomes([doomed.context('p').images.generate({ ...fresh(), onProgress })]);
  await vi.waitFor(() => expect(onProgress).toHaveBeenCalledWith({ phase: 'queued' }), 30_000);
  await doomed.delete();
  submit.release();
  await blocker;
  expect([await waiting, provider.charges]).toEqual([['CONFLICT'], 2]);
});

it('a limit that a reload lowers stops the calls that wait, and the parts of an admitted narration', async () => {
  const { ctx, provider, rewrite } = await pricedRig(budget(9), { slot: 'concurrency = 1' });
  const submit = provider.hold('submit');
  const narration = ctx.speech.generate({ text: lines('a', 'b', 'c') });
  await submit.reached;
  const ended = outcomes([narration, ctx.images.generate(fresh())]);
  await rewrite(budget(0.1) + pricedSlots(provider.url, 'concurrency = 1'));
  submit.release();
  expect([await ended, provider.charges]).toEqual([[OVER, OVER], 1]);
});

it('a script or a stream that would not fit is refused before its first word', async () => {
  const { ctx, provider } = await pricedRig(budget(0.2));
  const script = ['One.', 'Two.', 'Three.'].map((text) => ({ text }));
  async function listen() {
    for await (const chunk of (await ctx.speech.stream({ script })).audio) expect(chunk).toBeUndefined();
  }
  expect(await outcomes([ctx.speech.generate({ script }), listen()])).toEqual([OVER, OVER]);
  expect(provider.requests).toEqual([]);
  expect(await ctx.speech.estimate({ script })).toEqual({ cached: false, requests: 3, cost: 0.3 });
});

it('a narration that is aborted keeps only what it had sent', async () => {
  const { ctx, session, provider } = await pricedRig(budget(0.3), { slot: 'concurrency = 1' });
  const submit = provider.hold('submit');
  const stop = new AbortController();
  const ended = outcomes([ctx.speech.generate({ text: lines('a', 'b', 'c'), signal: stop.signal })]);
  await submit.reached;
  stop.abort();
  await ended;
  await vi.waitFor(async () => expect(await session.budgets()).toMatchObject([{ spent: 0.1 }]), 5000);
  submit.release();
  await ctx.speech.generate({ text: lines('a', 'b', 'c') });
  expect(provider.charges).toBe(3);
});

it('the real cost replaces maxPerCall once it is known', async () => {
  const pricing = 'pricing = { outputPerMToken = 100, maxPerCall = 0.25 }';
  const { ctx, runtime, session, provider } = await rigWith(
    (url) => budget(0.26) + slot('image', url, pricing, 'gpt-image-1'),
  );
  const submit = provider.hold('submit');
  const running = ctx.images.generate({ prompt });
  await submit.reached;
  expect(await draw(runtime, 's')).toBe(OVER);
  submit.release();
  await running;
  expect(await session.budgets()).toMatchObject([{ spent: 0.01 }]);
  expect([await draw(runtime, 's'), await draw(runtime, 's')]).toEqual(['ok', OVER]);
});

it('a narration that fails frees what it had set aside', async () => {
  const { ctx, session, provider } = await pricedRig(budget(0.3));
  provider.misbehave('submit', 'moderation');
  await failure(ctx.speech.generate({ text: lines('a', 'b', 'c') }));
  expect(await session.budgets()).toMatchObject([{ spent: 0.2 }]);
  await ctx.speech.generate({ text: lines('a', 'b', 'c') });
  expect(provider.charges).toBe(3);
});

it.each([
  [0.1, 1, 'maybe'],
  [0.2, 2, undefined],
])('under a limit of %s, retryUnknown is charged %s times', async (limit, charges, billed) => {
  const { ctx, session, provider } = await pricedRig(budget(limit), { slot: 'retryUnknown = true' });
  provider.misbehave('submit', 'drop');
  const ended = await ctx.images.generate({ prompt }).catch((error) => error);
  expect([provider.charges, ended.billed]).toEqual([charges, billed]);
  expect(await session.budgets()).toMatchObject([{ spent: limit }]);
});

it('the usage report gives the number of sends of an attempt that retryUnknown gave up on', async () => {
  const { ctx, runtime, provider } = await pricedRig(budget(0.2), { slot: 'retryUnknown = true' });
  provider.misbehave('submit', 'drop', 2);
  await failure(ctx.images.generate({ prompt }));
  expect(provider.charges).toBe(2);
  expect((await runtime.usage()).unknown).toMatchObject([
    { reason: expect.stringContaining('retryUnknown sent it 2 times.') },
  ]);
});

describe('on a shared slot', () => {
  it.each([{ prompt }, { text: lines('a', 'b') }])(
    'a payer with nothing left does not fail another who asks for %j too',
    async (request) => {
      const { runtime, contextIn, provider } = await pricedRig('', {
        slot: 'reuse = "shared"',
        budgets: ({ payer }) => [{ limit: payer === 'poor' ? 0 : 1, per: 'payer' }],
      });
      const [poor, rich] = [await contextIn('poor'), await contextIn('rich')];
      const ask = (ctx: typeof poor) =>
        request.text ? ctx.speech.generate(request) : ctx.images.generate({ prompt });
      expect((await outcomes([ask(poor), ask(rich)]))[1]).toBe('ok');
      expect((await ask(poor)).cached).toBe(true);
      expect((await runtime.usage()).groups).toMatchObject([{ payer: 'rich', done: provider.charges }]);
      expect(provider.charges).toBe(request.text ? 2 : 1);
    },
  );

  it("a refused resend tells a follower nothing of the payer's budget", async () => {
    const { contextIn, provider } = await pricedRig(budget(0.1, 'per = "payer"'), {
      slot: 'reuse = "shared"\nretryUnknown = true',
    });
    provider.misbehave('submit', 'drop');
    const submit = provider.hold('submit');
    const leader = failure((await contextIn('secret-payer')).images.generate({ prompt }));
    await submit.reached;
    const onProgress = vi.fn();
    const follower = failure((await contextIn('other')).images.generate({ prompt, onProgress }));
    await vi.waitFor(() => expect(onProgress).toHaveBeenCalled(), 30_000);
    submit.release();
    const { message, cause } = await follower;
    expect(JSON.stringify([message, cause])).not.toMatch(/secret-payer|Nothing was sent/);
    expect(message).toContain('would exceed a budget');
    expect([(await leader).billed, provider.charges]).toEqual(['maybe', 1]);
  });
});

it('the gateway counts against a budget for everything, and against no payer', async () => {
  const { runtime, provider } = await pricedRig(budget(0.2) + budget(0.1, 'per = "payer"'));
  const calls = Array.from({ length: 3 }, () => runtime.gateway.generateImage({ prompt }));
  expect((await outcomes(calls)).sort()).toEqual([OVER, 'ok', 'ok']);
  expect([await draw(runtime, 's'), provider.charges]).toEqual([OVER, 2]);
});

describe("the host's budgets", () => {
  it("hold beside the file's, and are asked for only when something would be bought", async () => {
    const budgets = vi.fn(async ({ payer }) => [
      { limit: payer === 'paying' ? 9 : 0.1, per: 'payer' as const },
    ]);
    const { ctx, runtime } = await pricedRig(budget(0.3), { budgets });
    await ctx.images.generate({ prompt });
    await ctx.images.generate({ prompt });
    await ctx.images.estimate(fresh());
    expect(budgets.mock.calls).toEqual([[{ payer: 's', sessionId: 's', pluginId: 'p' }]]);
    const ended = [await draw(runtime, 's')];
    for (let count = 0; count < 3; count++) ended.push(await draw(runtime, 'game', 'paying'));
    expect(ended).toEqual([OVER, 'ok', 'ok', OVER]);
  });

  it.each([
    ['rejects', () => Promise.reject(new Error('The plans are down.'))],
    ['gives nothing', () => undefined],
    ['gives NaN', () => [{ limit: Number.NaN }]],
    ['misspells a key', () => [{ limit: 1, periode: 'day' }]],
  ])('stop all buying when the function %s', async (_, budgets) => {
    const { ctx, provider } = await pricedRig('', { budgets: budgets as never });
    const error = await failure(ctx.images.generate({ prompt }));
    expect(error).toMatchObject({
      code: 'CONFIG_ERROR',
      billed: 'no',
      message: expect.stringContaining('"budgets"'),
    });
    expect(provider.requests).toEqual([]);
  });
});

describe('a budget fails closed', () => {
  it.each([
    ['', 'has no "pricing"'],
    ['pricing = {}', 'has no "pricing"'],
    ['pricing = { perKChars = 1 }', 'has no "pricing" for image'],
    ['pricing = { outputPerMToken = 40 }', 'maxPerCall'],
  ])('on a slot with "%s"', async (pricing, remedy) => {
    const { ctx, provider } = await rigWith((url) => budget(5) + slot('image', url, pricing));
    expect((await failure(ctx.images.generate({ prompt }))).message).toContain(remedy);
    expect(provider.requests).toEqual([]);
  });

  it('on a variable that is not set, and counts the budgets from 1', async () => {
    const { ctx, provider, rewrite } = await pricedRig();
    await rewrite(`${budget(5, `pluginId = "\${NOWHERE}"`)}${pricedSlots(provider.url)}`);
    const { message } = await failure(ctx.images.generate({ prompt }));
    expect([message, provider.charges]).toEqual([expect.stringContaining('budgets.1.pluginId" needs'), 0]);
  });

  it.each([
    '[[mediawire.budgets]]\nlimit = "5"',
    '[[mediawire.budgets]]\nlimit = -1',
    '[[mediawire.budgets]]\nlimit = nan',
    '[[mediawire.budgets]]\nlimt = 5',
    '[[mediawire.budgets]]\nper = "payer"',
    '[[mediawire.budgets]]\nlimit = 5\nperiod = "week"',
    '[[mediawire.budgets]]\nlimit = 5\nslots = ["imgae"]',
    '[[mediawire.budgets]]\nlimit = 5\nslots = []',
    '[[mediawire.budget]]\nlimit = 5',
    '[[Mediawire.Budgets]]\nlimit = 5',
    '[[covel.budgets]]\nlimit = 5',
    '[[budgets]]\nlimit = 5',
    '[mediawire]\nbudgets = 5',
  ])('on %j, and hits go on', async (written) => {
    const { ctx, provider, rewrite } = await pricedRig();
    await ctx.images.generate({ prompt });
    await rewrite(`${written}\n${pricedSlots(provider.url)}`);
    expect((await failure(ctx.images.generate(fresh()))).code).toBe('CONFIG_ERROR');
    expect([(await ctx.images.generate({ prompt })).cached, provider.charges]).toEqual([true, 1]);
  });

  it('and a free slot works under a spent one', async () => {
    const { runtime } = await rigWith((url) => budget(0) + slot('image', url, 'pricing = { perCall = 0 }'));
    expect(await draw(runtime, 's')).toBe('ok');
  });
});

import { fileURLToPath } from 'node:url';
import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { describe, expect, test } from 'vitest';
import { project } from '../cli/installed-copy.js';
import { mockSetUp } from '../cli/project.js';
import { finished, pluginWith, until } from '../jobs/job-rig.js';
import { submittedAttempts } from '../support/attempts.js';
import { durableBackends, sqlite } from '../support/backends.js';
import { failure, gate, mockSlots } from '../support/rig.js';
import { observedRig } from './observed-rig.js';

const prompt = 'a harbour at dusk';
const wan = { prompt, presetId: 'wan' };
const WAN_ATTEMPT = 'generate_content wan2.2-t2i-flash';
const inSpan = (name: string, work) =>
  trace.getTracer('host').startActiveSpan(name, (span) => work(span).finally(() => span.end()));
const linksOf = ({ links }) => links.map(({ context, attributes }) => [context.spanId, attributes]);

test('a purchase has its steps under the host’s span, one line and its cost, and a hit has only its span', async () => {
  const { ctx, store, provider, tree, spans, lines, totals } = await observedRig();
  await inSpan('request', () => ctx.images.generate(wan));
  await ctx.images.generate(wan);
  const [{ id }] = await submittedAttempts(store);

  expect(tree()).toEqual([
    { request: [{ 'mediawire image': ['wait', { [WAN_ATTEMPT]: ['submit', 'poll', 'store'] }] }] },
    'mediawire image',
  ]);
  const [attempt] = spans(WAN_ATTEMPT);
  expect(attempt.kind).toBe(SpanKind.CLIENT);
  expect(attempt.attributes).toEqual({
    'gen_ai.operation.name': 'generate_content',
    'gen_ai.provider.name': 'mock',
    'gen_ai.request.model': 'wan2.2-t2i-flash',
    'gen_ai.output.type': 'image',
    'server.address': '127.0.0.1',
    'server.port': Number(new URL(provider.url).port),
    'session.id': 's',
    'mediawire.kind': 'image',
    'mediawire.slot': 'wan',
    'mediawire.wire': 'dashscope-wan',
    'mediawire.plugin.id': 'p',
    'mediawire.attempt.id': id,
    'mediawire.role': 'sender',
    'mediawire.outcome': 'done',
    'mediawire.cost': 0.25,
  });
  expect(spans('mediawire image').map(linksOf)).toEqual([[], []]);
  expect(lines).toMatchObject([
    {
      level: 'info',
      message: 'bought a result',
      sessionId: 's',
      pluginId: 'p',
      slot: 'wan',
      attemptId: id,
      cost: 0.25,
    },
  ]);
  expect(await totals('mediawire.calls', 'mediawire.source')).toEqual({ provider: 1, store: 1 });
  expect(await totals('mediawire.cost', 'mediawire.billed')).toEqual({ yes: 0.25 });
  expect(await totals('mediawire.queue.duration', 'mediawire.queue')).toEqual({ process: 1 });
  expect(await totals('gen_ai.client.inference.duration', 'gen_ai.request.model')).toEqual({
    'wan2.2-t2i-flash': 1,
  });
});

test.each(durableBackends)(
  'on $name, followers here and in another runtime link to the sender',
  async (backend) => {
    const { ctx, restart, provider, spans, lines, totals } = await observedRig({ backend });
    const other = await restart();
    const hold = provider.hold('submit');
    const calls = [ctx.images.generate(wan)];
    await hold.reached;
    for (const follower of [ctx, other.ctx]) {
      const joined = gate();
      calls.push(
        follower.images.generate({ ...wan, onProgress: ({ phase }) => phase !== 'queued' && joined.open() }),
      );
      await joined.opened;
    }
    hold.release();
    await Promise.all(calls);

    const [attempt] = spans(WAN_ATTEMPT);
    const link = [attempt.parentSpanContext.spanId, { 'mediawire.attempt.id': lines[0].attemptId }];
    expect(spans('mediawire image').flatMap(linksOf)).toEqual([link, link]);
    expect([lines.length, provider.charges]).toEqual([1, 1]);
    expect(await totals('mediawire.cost', 'mediawire.billed')).toEqual({ yes: 0.25 });
  },
);

test('a task that another runtime collects is a trace of its own, is linked, and is counted once', async () => {
  const { ctx, runtime, restart, provider, spans, lines, totals } = await observedRig({ backend: sqlite });
  const hold = provider.hold('poll');
  const call = failure(ctx.images.generate(wan));
  await hold.reached;
  await runtime.close();
  await call;
  hold.release();
  const other = await restart();
  await inSpan('start-up', async () => other.runtime.work());
  await until(() => expect(spans(WAN_ATTEMPT)).toHaveLength(2));
  await other.ctx.images.generate(wan);

  const [sender, collector] = spans(WAN_ATTEMPT);
  expect(collector.attributes).toMatchObject({ 'mediawire.role': 'collector', 'session.id': 's' });
  expect(collector.parentSpanContext).toBeUndefined();
  expect(collector.links).toMatchObject([{ context: { spanId: sender.parentSpanContext.spanId } }]);
  expect(lines.filter(({ message }) => message === 'bought a result')).toHaveLength(1);
  expect(await totals('mediawire.attempts', 'mediawire.outcome')).toEqual({ interrupted: 1, done: 1 });
  expect(await totals('mediawire.cost', 'mediawire.billed')).toEqual({ yes: 0.25 });
});

describe('a failure', () => {
  test('that three calls share has one line, and an unknown outcome counts as a possible cost', async () => {
    const { ctx, provider, spans, lines, totals } = await observedRig();
    provider.misbehave('submit', 'drop');
    await Promise.all([1, 2, 3].map(() => failure(ctx.images.generate({ prompt }))));

    expect(lines).toMatchObject([
      {
        ...{ level: 'warn', message: 'an attempt failed', sessionId: 's', pluginId: 'p', slot: 'image' },
        ...{ attemptId: expect.any(String), code: 'OUTCOME_UNKNOWN', billed: 'maybe', possibleCost: 0.25 },
      },
    ]);
    for (const { status, attributes } of [spans('submit'), spans('mediawire image')].flat()) {
      expect([status.code, attributes['error.type']]).toEqual([SpanStatusCode.ERROR, 'OUTCOME_UNKNOWN']);
    }
    expect(await totals('mediawire.calls', 'error.type')).toEqual({ OUTCOME_UNKNOWN: 3 });
    expect(await totals('mediawire.unknown_outcomes', 'mediawire.slot')).toEqual({ image: 1 });
    expect(await totals('mediawire.cost', 'mediawire.billed')).toEqual({ maybe: 0.25 });
  });

  test('that is a refusal is counted by who refused, and has one line', async () => {
    const { ctx, provider, lines, totals } = await observedRig({ budgets: () => [{ limit: 0.25 }] });
    provider.misbehave('submit', 'moderation');
    await failure(ctx.images.generate({ prompt }));
    provider.misbehave('submit', 'throttle');
    await ctx.images.generate({ prompt });
    await failure(ctx.images.generate({ prompt: 'another' }));
    await failure(ctx.images.generate({ prompt: 'another', cacheOnly: true }));

    expect(await totals('mediawire.refusals', 'mediawire.refused_by')).toEqual({
      provider: 2,
      budget: 1,
      'cache-only': 1,
    });
    expect(lines.map(({ message, code, slot }) => [message, code, slot])).toEqual([
      ['an attempt failed', 'PROVIDER_REFUSED', 'image'],
      ['bought a result', undefined, 'image'],
      ['a call failed', 'BUDGET_EXCEEDED', 'image'],
      ['a call failed', 'NOT_CACHED', 'image'],
    ]);
    expect(await totals('mediawire.cost', 'mediawire.billed')).toEqual({ yes: 0.25 });
  });

  test('of the primary is told, though its fallback answers', async () => {
    const { restart, provider, lines, totals } = await observedRig();
    const toml = mockSlots(provider.url).replace('[covel.speech]', 'fallback = "wan"\n$&');
    const { ctx } = await restart({ config: { toml } });
    provider.misbehave('submit', 'no-credit');
    await ctx.images.generate({ prompt });
    expect(lines).toMatchObject([
      { message: 'an attempt failed', slot: 'image', reason: 'credit' },
      { message: 'bought a result', slot: 'wan' },
    ]);
    expect(await totals('mediawire.calls', 'mediawire.slot')).toEqual({ wan: 1 });
  });

  test('of the logger loses no result', async () => {
    const fail = () => {
      throw new Error('The log is full.');
    };
    const { ctx } = await observedRig({ logger: { debug: fail, info: fail, warn: fail, error: fail } });
    expect((await ctx.images.generate({ prompt })).source).toBe('provider');
  });
});

test('a split narration and a call of the gateway are one call each, and the cost is the ledger’s', async () => {
  const { ctx, runtime, restart, provider, lines, totals } = await observedRig();
  const toml = mockSlots(provider.url, 'pricing = { perCall = 0.25 }').replace(
    '"tts-1"',
    '$&\nmaxTextLength = 20',
  );
  const other = await restart({ config: { toml } });
  await other.ctx.speech.generate({ text: 'The boats are home. The lamps are lit. The town sleeps.' });
  await runtime.gateway.generateImage({ prompt });
  await failure(ctx.images.generate({ prompt, presetId: 'a name that a user typed' }));

  expect(provider.charges).toBe(4);
  expect(lines.filter(({ message }) => message === 'bought a result')).toHaveLength(4);
  expect(await totals('mediawire.calls', 'mediawire.slot')).toEqual({ speech: 1, image: 1, none: 1 });
  expect(await totals('mediawire.cost', 'mediawire.plugin.id')).toEqual({ p: 0.75, mediawire: 0.25 });
  expect((await runtime.usage()).total.usage.cost).toBe(1);
});

test('an answer from a pack is a call too', async () => {
  const pack = fileURLToPath(new URL('../releases/0.2.0/pack/assets', import.meta.url));
  const { ctx, tree, totals } = await observedRig({ plugins: [{ id: 'p', pack }] });
  await ctx.images.generate({ prompt: 'A harbour', size: '16x16' });
  expect(tree()).toEqual(['mediawire image']);
  expect(await totals('mediawire.calls', 'mediawire.source')).toEqual({ pack: 1 });
});

test('a job that had to wait stays in the trace that started it', async () => {
  const room = gate();
  const traceId = () => trace.getActiveSpan().spanContext().traceId;
  const { session } = await observedRig({ plugins: [pluginWith({ wait: () => room.opened, traceId })] });
  await inSpan('crowd', () => Promise.all(Array.from({ length: 64 }, () => session.start('p/wait'))));
  const [job, own] = await inSpan('late', async () => [await session.start('p/traceId'), traceId()]);
  room.open();
  expect((await finished(session, job)).result).toBe(own);
});

test('with no SDK, a purchase does not load the API', async () => {
  const script = `
    import { createRequire } from 'node:module';
    import { createRuntime } from 'mediawire';
    const runtime = await createRuntime({ env: { MOCK_API_KEY: 'key' } });
    const loaded = () => Object.keys(createRequire(import.meta.url).cache).some((path) => path.includes('@opentelemetry'));
    await runtime.gateway.generateImage({ prompt: 'a harbour' });
    const before = loaded();
    createRequire(import.meta.resolve('mediawire'))('@opentelemetry/api');
    console.log(before, loaded());
    await runtime.close();`;
  const { files } = await mockSetUp({ apiKey: 'key' });
  expect(await project({ ...files, 'host.mjs': script }).node(['host.mjs']).ended).toMatchObject({
    out: 'false true\n',
  });
});

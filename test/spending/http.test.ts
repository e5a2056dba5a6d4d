import { expect, it, vi } from 'vitest';
import { OPERATOR, openApp } from '../http/harness.js';
import { startMock } from '../processes/rig.js';
import { budget, pricedSlots, slot } from './rig.js';

async function appWith(toml: (url: string) => string, tier: 'self' | 'commercial' = 'commercial') {
  const mock = await startMock();
  const app = await openApp({
    tier,
    config: { toml: toml(mock.url) },
    action: (ctx) => ctx.images.generate({ prompt: 'a' }),
  });
  const route = 'POST /api/sessions/s/actions/test/run';
  const token = app.owner;

  /** The error as an owner reads it in a reply, in an event stream, in a job and in a job's events. */
  async function errorsShown() {
    const reply = await app.call(route, { token });
    expect(reply).toMatchObject({ status: 402, body: { code: 'BUDGET_EXCEEDED' } });
    const events = { token, headers: { accept: 'text/event-stream' } };
    const { job } = (await app.call(route, { token, headers: { prefer: 'respond-async' } })).body;
    const streams = [
      await app.call(route, events),
      await app.call(`GET /api/sessions/s/jobs/${job.id}`, events),
    ];
    const stored = await vi.waitFor(
      async () => (await app.call('GET /api/sessions/s/jobs', { token })).body.jobs[0].error.error,
    );
    const streamed = streams.map(
      ({ body }) => JSON.parse(/event: error\n(?:id: .*\n)?data: (.*)/.exec(body)?.[1] ?? '').error,
    );
    return [...new Set([reply.body.error, stored, ...streamed])];
  }
  return { ...app, mock, errorsShown };
}

it("an owner sees its payer's and session's budgets, the operator sees all, and a stranger none", async () => {
  const budgets = ['all', 'payer', 'session', 'plugin'].map((per) => budget(1, `per = "${per}"`)).join('');
  const { call, owner, newSession } = await appWith((url) => budgets + pricedSlots(url));
  await call('POST /api/sessions/s/actions/test/run', { token: owner });
  const read = (token?: string) => call('GET /api/sessions/s/budgets', { token });
  const standing = { limit: 1, spent: 0.1, remaining: 0.9, period: 'total' };

  expect((await read(owner)).body).toEqual({
    budgets: [
      { ...standing, per: 'payer' },
      { ...standing, per: 'session' },
    ],
  });
  expect((await read(OPERATOR)).body.budgets).toEqual(
    expect.arrayContaining([
      { ...standing, per: 'all' },
      { ...standing, per: 'plugin', pluginId: 'test' },
    ]),
  );
  expect([(await read()).status, (await read(await newSession('other'))).status]).toEqual([401, 401]);
});

it('the operator names the payer, and an owner cannot name another for a fork', async () => {
  const { call, mock } = await appWith((url) => budget(0.1, 'per = "payer"') + pricedSlots(url));
  const statuses = [];
  for (const id of ['one', 'two']) {
    const token = (await call('POST /api/sessions', { token: OPERATOR, json: { id, payer: 'ann' } })).body
      .ownerToken;
    statuses.push((await call(`POST /api/sessions/${id}/actions/test/run`, { token })).status);
    statuses.push((await call(`POST /api/sessions/${id}/fork`, { token, json: { payer: 'bo' } })).status);
  }
  expect([statuses, mock.charges]).toEqual([[200, 400, 402, 400], 1]);
});

it.each([
  ['all', "The server's budget does not allow this request."],
  ['plugin', "The server's budget does not allow this request."],
  ['payer', 'The budget of 0.07 in total for payer "s" has 0.07 left, and this request needs 0.10.'],
  ['session', 'The budget of 0.07 in total for session "s" has 0.07 left, and this request needs 0.10.'],
])('off self, a refusal by a budget per %s reads: %s', async (per, message) => {
  const { errorsShown } = await appWith((url) => budget(0.07, `per = "${per}"`) + pricedSlots(url));
  expect(await errorsShown()).toEqual([message]);
});

it("a refusal on a fallback does not tell an owner why the operator's first slot failed", async () => {
  const { errorsShown } = await appWith(
    (url) =>
      budget(0, 'per = "payer"') +
      slot('image', url, `fallback = "spare"\napiKey = "\${SECRET_NAME}"`) +
      slot('spare', url, 'tag = "image"\npricing = { perCall = 1 }'),
  );
  expect(await errorsShown()).toEqual([expect.stringMatching(/^The budget .* needs 1\.00\.$/)]);
});

it('on self, a refusal has all its figures', async () => {
  const { errorsShown } = await appWith((url) => budget(0.07) + pricedSlots(url), 'self');
  expect(await errorsShown()).toEqual([expect.stringContaining('0.07 in total has 0.07 left')]);
});

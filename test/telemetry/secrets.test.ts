import { createHttpApp } from 'mediawire/http';
import { expect, test } from 'vitest';
import { clientOf, OPERATOR, SECRETS } from '../http/harness.js';
import { finished, pluginWith, until } from '../jobs/job-rig.js';
import { sqlite } from '../support/backends.js';
import { taskWire } from '../support/job-provider.js';
import { failure, KEY } from '../support/rig.js';
import { serve } from '../support/serve.js';
import { observedRig } from './observed-rig.js';

const prompt = 'PRIVATE words. More PRIVATE words. The last PRIVATE words.';
const SECRET = /PRIVATE|SIGNATURE|sk-marker/i;

/** Fails at one step, and quotes the key, the prompt in its own spelling, and a signed link. */
async function echoingRig(failing: { step: 'submit' | 'poll' | 'download'; status: number }) {
  const { url } = await serve(async (request, response) => {
    await request.toArray();
    const step = request.method === 'POST' ? 'submit' : request.url.startsWith('/jobs') ? 'poll' : 'download';
    const link = `${url}/files/SIGNATURE.png?sig=SIGNATURE`;
    const message = `"${prompt.toLowerCase()}" with ${request.headers.authorization} at ${link}`;
    const fails = step === failing.step;
    response.writeHead(fails ? failing.status : 200, {
      'content-type': 'application/json',
      'retry-after': '0',
    });
    response.end(JSON.stringify(fails ? { error: { message, code: message } } : { id: 'j', links: [link] }));
  });
  const slot = (name: string, more: string) =>
    `[covel.${name}]\nprovider = "mock"\nmodel = "${name}"\nbaseUrl = "${url}"\n${more}\n`;
  const task = 'providerRequestMetadata = { imageWire = "task" }';
  const toml =
    slot('image', `${task}\nfallback = "spare"`) + slot('spare', task) + slot('speech', 'maxTextLength = 25');
  return observedRig({
    backend: sqlite,
    config: { toml },
    wires: { image: [taskWire] },
    plugins: [
      pluginWith({
        draw: (ctx) => ctx.images.generate({ prompt, take: 2, metadata: { prompt } }),
        fetch: (ctx) => ctx.media.ingestUrl(`${url}/files/a.png?sig=SIGNATURE`),
      }),
    ],
    network: { allowOrigins: [url] },
  });
}

test.each([
  { step: 'submit', status: 400 },
  { step: 'submit', status: 401 },
  { step: 'submit', status: 200 },
  { step: 'poll', status: 404 },
  { step: 'download', status: 403 },
] as const)('nothing secret is reported when a $step gets $status', async (failing) => {
  const { ctx, runtime, session, lines, everything } = await echoingRig(failing);
  const error = await failure(ctx.images.generate({ prompt }));
  if (failing.status === 400) expect(error.message).toMatch(SECRET);
  await failure(ctx.speech.generate({ text: prompt }));
  await failure(runtime.gateway.generateImage({ prompt }));
  await failure(runtime.gateway.synthesize({ text: prompt }));
  expect((await finished(session, session.start('p/draw'))).status).toBe('failed');
  await finished(session, session.start('p/fetch'));
  const app = createHttpApp({ runtime, ...SECRETS });
  const { call } = clientOf((path, init) => app.fetch(new Request(`http://localhost${path}`, init)));
  await call('POST /api/sessions/s/actions/p/draw', { token: OPERATOR, json: {} });

  expect(lines.map(({ message }) => message)).toEqual(
    expect.arrayContaining(['an attempt failed', 'a job failed', 'a request failed']),
  );
  if (failing.status === 401) expect(lines).toContainEqual(expect.objectContaining({ slot: 'spare' }));
  expect((await everything()).match(new RegExp(`.{0,200}(${SECRET.source})`, 'i'))?.[0]).toBeUndefined();
});

test('nothing secret is reported when an abandoned task fails in the hands of its collector', async () => {
  const { ctx, runtime, restart, lines, everything } = await echoingRig({ step: 'poll', status: 404 });
  await failure(
    ctx.images.generate({ prompt, onProgress: ({ phase }) => phase === 'polling' && runtime.close() }),
  );
  await runtime.close();
  (await restart()).runtime.work();
  await until(() => expect(lines.at(-1).message).toBe('could not collect an abandoned task'));
  expect(await everything()).not.toMatch(SECRET);
});

test('nothing secret is reported of a success with a signed link, or of a caller’s reason to abort', async () => {
  const { ctx, provider, everything } = await observedRig({ mock: { links: true, apiKey: KEY } });
  await ctx.images.generate({ prompt, metadata: { prompt } });
  const reason = new Error(prompt);
  await expect(ctx.images.generate({ prompt, signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
  expect(provider.requests.at(-1).path).toMatch(SECRET);
  expect(await everything()).toContain('bought a result');
  expect(await everything()).not.toMatch(SECRET);
});

test('an operator still reads what is wrong with the set-up', async () => {
  const plugins = [pluginWith({ draw: (ctx) => ctx.images.generate({ prompt }) })];
  const { session, lines } = await observedRig({ plugins, budgets: () => [{ limit: 0 }] });
  await finished(session, session.start('p/draw'));
  expect(lines.at(-1)).toMatchObject({
    message: 'a job failed',
    reason: expect.stringContaining('has 0.00 left'),
  });
});

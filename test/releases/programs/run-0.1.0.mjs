// Runs the examples of 0.1.0 in a project that has mediawire installed. What an example declares, it finds as a global.
import assert from 'node:assert/strict';
import { createMemoryMediaStore, createRuntime } from 'mediawire';
import { samplePng, wireConformance } from 'mediawire/testing';
import { MockAgent } from 'undici';

function run(name, declared = {}) {
  Object.assign(globalThis, declared);
  return import(`./${name}.mjs`);
}

const origin = 'https://example.com';
const dispatcher = new MockAgent();
dispatcher.disableNetConnect();
dispatcher.get(origin).intercept({ path: '/map.png' }).reply(200, Buffer.from(samplePng()));

const [scenes, cast, sdk, acme] = [
  await run('readme-1'),
  await run('plugins-1'),
  await run('providers-1'),
  await run('wires-1'),
];
const runtime = await createRuntime({
  plugins: [scenes, cast, sdk, acme].map((example) => example.default),
  network: { dispatcher, allowOrigins: [origin] },
});
const session = await runtime.openSession('examples');
const ctx = session.context('scenes');

assert.equal((await session.run('scenes/show', { text: 'A gull' })).voice.refs.length, 1);
assert.equal((await (await run('errors-1')).portrait(ctx, 'Mara')).mime, 'image/png');
await run('pay-once-1', { ctx });
assert.equal((await ctx.images.generate({ prompt: 'a harbour at dusk', take: 2 })).cached, true);
await run('pay-once-2');
const heard = [];
await run('plugins-2', { chapter: 'The boats come home.', play: (chunk) => heard.push(chunk) });
assert(heard.length > 0);
await run('plugins-3');
assert.equal((await ctx.data.get('world')).map.mime, 'image/png');
await run('hosting-1');
await run('hosting-2');
assert.equal((await (await run('http-1')).default.request('/assets/health')).status, 200);

const picture = { type: 'image', mimeType: 'image/png', data: Buffer.from(samplePng()).toString('base64') };
const { messages } = await run('attachments-1', { body: { content: [picture] } });
assert.equal(messages[0].content.at(-1).source.data, picture.data);
const chart = await runtime.files.put('chart.png', 'image/png', samplePng());
const history = [{ id: 'id-of-the-tool-message', role: 'tool', content: [] }];
const { outgoing } = await run('attachments-2', { chart, history, resolved: new Map() });
assert(JSON.stringify(outgoing).includes(picture.data));
await runtime.close();

// These register tests, whose failure sets the exit status.
const emptyRuntime = () => createRuntime({ config: { toml: '' }, store: createMemoryMediaStore() });
await run('attachments-3', { createEmptyStore: async () => (await emptyRuntime()).files });
await run('storage-2', { createEmptyStore: async () => createMemoryMediaStore() });
await run('testing-1');
await run('wires-4', { paint: acme.paint });

const [{ tunes }, { voice }, { acmeJobs }] = [
  await run('wires-2'),
  await run('wires-3'),
  await run('wires-5'),
];
const { test } = await import('node:test');
const checks = [
  ...wireConformance({ kind: 'music', createWire: () => tunes, fetch: acmeJobs }),
  ...wireConformance({
    kind: 'speech',
    createWire: () => voice,
    fetch: () => acmeJobs(new Request(`${origin}/tune.wav`)),
  }),
];
for (const { name, skip, run: check } of checks) test(name, { skip }, check);

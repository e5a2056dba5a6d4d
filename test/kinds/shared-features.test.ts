import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MediaError } from 'mediawire/sdk';
import { createTestHost, sampleVideo, sampleWav, type TestHostOptions } from 'mediawire/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { enterProject, mediawire } from '../cli/project.js';
import { askFor, hostedRig, hostedSlot } from '../support/hosted-slots.js';
import { serveProviderMocks } from '../support/provider-mocks/index.js';
import { failure } from '../support/rig.js';

async function testHost(options?: TestHostOptions) {
  const host = await createTestHost(options);
  onTestFinished(host.close);
  return host;
}

describe.each(['sound', 'video'] as const)('%s', (kind) => {
  it('counts against a budget by the second, and a hit is still served', async () => {
    const slot = 'pricing = { perSecond = 0.5 }\n[[mediawire.budgets]]\nlimit = 3\n';
    const file = { sound: sampleWav, video: sampleVideo }[kind](0, { seconds: 4 });
    const intercept = ({ url }: Request) => (url.includes('/files/') ? new Response(file) : undefined);
    const { ctx, runtime, mocks } = await hostedRig('fal', kind, { slot, intercept });
    await askFor(kind, ctx, { durationSeconds: 4 });
    const error = await failure(askFor(kind, ctx, { durationSeconds: 4, take: 2 }));
    expect(error).toMatchObject({ code: 'BUDGET_EXCEEDED', billed: 'no' });
    expect(await askFor(kind, ctx, { durationSeconds: 4 })).toMatchObject({ cached: true });
    expect([mocks.submits(), (await runtime.usage()).total.usage.cost]).toEqual([1, 2]);
  });

  it('falls back from a slot with no credit, and is then a hit', async () => {
    const backup = await serveProviderMocks();
    const slot = `fallback = "backup"\n${hostedSlot('replicate', kind, backup.url).replace(`covel.${kind}`, 'covel.backup')}`;
    const intercept = () =>
      Response.json({ detail: 'User is locked. Reason: Exhausted balance.' }, { status: 403 });
    const { ctx, mocks } = await hostedRig('fal', kind, { slot, intercept });
    expect(await askFor(kind, ctx)).toMatchObject({ slot: 'backup', cached: false });
    expect(await askFor(kind, ctx)).toMatchObject({ slot: 'backup', cached: true });
    expect([mocks.submits(), backup.submits()]).toEqual([1, 1]);
  });

  it('has a fake wire, whose job outlives a restart', async () => {
    const host = await testHost();
    host.fakes[kind].fail('submit', new MediaError('PROVIDER_REFUSED', 'No credit.'));
    expect(await failure(askFor(kind, host.ctx))).toMatchObject({ code: 'PROVIDER_REFUSED' });
    host.fakes[kind].reply({ polls: [50] });
    const poll = host.fakes[kind].hold('poll');
    const interrupted = failure(askFor(kind, host.ctx));
    await poll.reached;
    await host.restart();
    await interrupted;
    expect(await askFor(kind, host.ctx)).toMatchObject({ source: 'resumed' });
    expect([host.submits[kind], await host.leaks()]).toEqual([2, { pins: [], timers: [] }]);
  });

  it('is checked by doctor', async () => {
    const slot = `[covel.${kind}]\nprovider = "fal"\nmodel = "fal-ai/m"\napiKey = "k"\n`;
    enterProject({
      'good.toml': slot,
      'no-wire.toml': slot.replace('"fal"', '"openai"'),
    });
    const doctor = async (file: string) => (await mediawire(['doctor', '--config', file, '--json'])).json();
    expect(await doctor('good.toml')).toMatchObject({ ok: true, slots: [{ kind, wireId: 'fal' }] });
    expect(await doctor('no-wire.toml')).toMatchObject({
      ok: false,
      problems: [{ message: expect.stringContaining(`${kind}Wire`) }],
    });
  });
});

it('builds a video from a built picture, a loop and a script once, and a pack then answers for them', async () => {
  const { url, submits } = await serveProviderMocks();
  const folder = enterProject({
    'llm.toml': [
      ...(['image', 'speech'] as const).map((kind) => hostedSlot('gemini', kind, url)),
      hostedSlot('elevenlabs', 'sound', url),
      hostedSlot('fal', 'video', url),
    ].join(''),
    'assets.toml': `[assets]
harbour = { kind = "image", prompt = "A harbour" }
opening = { kind = "video", prompt = "Waves", image = "harbour" }
rain = { kind = "sound", prompt = "Rain", loop = true }
talk = { kind = "speech", script = [{ voice = "Kore", text = "Who goes there?" }, { voice = "Puck", text = "The tide." }] }
`,
  });
  for (const _ of [1, 2]) expect([(await mediawire(['build'])).status, submits()]).toEqual([0, 5]);
  expect(readFileSync('assets/opening.mp4', 'latin1').slice(4, 8)).toBe('ftyp');

  const { ctx } = await testHost({
    config: { toml: '' },
    plugins: [{ id: 'game', pack: pathToFileURL(join(folder, 'assets')) }],
  });
  const script = [
    { voice: 'Kore', text: 'Who goes there?' },
    { voice: 'Puck', text: 'The tide.' },
  ];
  expect([
    await ctx.video.generate({ prompt: 'Waves', image: await ctx.assets.get('harbour') }),
    await ctx.sounds.generate({ prompt: 'Rain', loop: true }),
    await ctx.speech.generate({ script }),
  ]).toMatchObject([
    { source: 'pack', refs: [{ mime: 'video/mp4', meta: { width: 32, height: 32, durationMs: 1000 } }] },
    { source: 'pack', refs: [{ mime: 'audio/mpeg' }] },
    { source: 'pack', cues: script },
  ]);
});

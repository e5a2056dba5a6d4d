import { sampleVideo, sampleWav } from 'mediawire/testing';
import { describe, expect, it } from 'vitest';
import { createRig, until } from '../processes/rig.js';
import { submittedAttempts } from '../support/attempts.js';
import { durableBackends } from '../support/backends.js';
import { hostedRig, KEY } from '../support/hosted-slots.js';
import { oneSlot } from '../support/one-slot.js';
import { serveProviderMocks } from '../support/provider-mocks/index.js';
import { failure, gate } from '../support/rig.js';

const prompt = 'waves on a harbour wall';
const WIRES = {
  'dashscope-wan': 'wan3.0-video',
  'gemini-video': 'gemini-omni-1.2-flash',
  replicate: 'owner/video',
  fal: 'fal-ai/veo3.1',
};
const isDownload = ({ url }: Request) => /\.mp4\b|:download/.test(url);

// Each wire runs on one database, in turn.
it.each(
  Object.keys(WIRES).map((wire, index) => ({
    wire,
    backend: durableBackends.at(index % durableBackends.length),
  })),
)(
  'a job on $wire and $backend.name that is killed while polling and again while downloading is one charge',
  async ({ wire, backend }) => {
    const clip = sampleVideo(wire, { width: 64, height: 48, bytes: 2_000_000 });
    const [polling, downloading] = [gate(), gate()];
    let stage = 'poll';
    const provider = await serveProviderMocks((request) => {
      if (request.method === 'GET' && stage === 'poll') {
        polling.open();
        return new Promise(() => {});
      }
      if (!isDownload(request)) return undefined;
      if (stage === 'finish') return new Response(clip);
      const half = new ReadableStream({
        start: (to) => to.enqueue(clip.subarray(0, 1_000_000)),
        pull: downloading.open,
      });
      return new Response(half, { headers: { 'content-length': `${clip.length}` } });
    });
    const rig = await createRig(backend);
    const video = `[covel.video]\nprovider = "mock"\nmodel = "${WIRES[wire]}"\nbaseUrl = "${provider.url}"\napiKey = "${KEY}"\nproviderRequestMetadata = { videoWire = "${wire}" }\n`;
    const [first, second, third] = await Promise.all([1, 2, 3].map(() => rig.start({ toml: video })));

    for (const [worker, reached, state, next] of [
      [first, polling, 'pending', 'download'],
      [second, downloading, 'saving', 'finish'],
    ] as const) {
      worker.ask('generate', 's', { presetId: 'video', prompt });
      await reached.opened;
      await rig.untilStates(state);
      expect(JSON.stringify(await submittedAttempts(rig.store))).not.toContain(KEY);
      expect(await worker.kill()).toBe(true);
      stage = next;
      await rig.endLeases();
    }

    const result = await third.ask('generate', 's', { presetId: 'video', prompt });
    expect(result).toMatchObject({
      source: 'resumed',
      refs: [{ mime: 'video/mp4', size: clip.length, meta: { width: 64, height: 48, durationMs: 1000 } }],
    });
    await rig.expectReadable(result);
    await until(async () => expect(await rig.pins()).toEqual([]));
    expect(provider.submits()).toBe(1);
  },
);

it('keeps a link that holds the key out of the ledger, and still downloads it', async () => {
  const [asked, checked] = [gate(), gate()];
  const { url, requests } = await serveProviderMocks(async (request) => {
    asked.open();
    await checked.opened;
    return request.url.endsWith(`key=${KEY}`) ? undefined : new Response(null, { status: 403 });
  });
  const keyed = {
    id: 'keyed',
    render: async ({ apiKey }) => ({ video: { url: `${url}/files/a.mp4?key=${apiKey}` } }),
  };
  const { ctx, runtime } = await oneSlot(
    'video',
    'keyed',
    { baseUrl: url, apiKey: KEY },
    { wires: { video: [keyed] } },
  );
  const call = ctx.video.generate({ prompt });
  await asked.opened;
  const ledger = JSON.stringify(await submittedAttempts(runtime.store));
  expect(ledger).toContain('/files/a.mp4');
  expect(ledger).not.toContain(KEY);
  checked.open();
  expect([(await call).refs[0].mime, requests.length]).toEqual(['video/mp4', 1]);
});

describe('what is not the kind that was asked for', () => {
  const whole = sampleVideo(1, { seconds: 3 });

  it.each([
    ['video', 'a cut file', whole.subarray(0, whole.length >> 1)],
    ['video', 'a file with no picture', sampleWav()],
    ['music', 'a video', whole],
    ['sound', 'a video', whole],
  ])('as %s, %s is INVALID_MEDIA, is not stored, and counts as billed', async (kind, _, bytes) => {
    const { ctx, runtime, mocks } = await hostedRig('fal', kind, {
      intercept: ({ url }) => (url.includes('/files/') ? new Response(bytes) : undefined),
    });
    const error = await failure(ctx[kind === 'sound' ? 'sounds' : kind].generate({ prompt }));
    expect(error).toMatchObject({ code: 'INVALID_MEDIA', billed: 'yes' });
    expect([await runtime.store.listAssets(), mocks.submits()]).toEqual([[], 1]);
  });
});

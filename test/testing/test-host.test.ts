import { definePlugin, type GenerateResult, type ImageWire, type PluginHost } from 'mediawire/sdk';
import { createTestHost, samplePng, startMockProvider, type TestHostOptions } from 'mediawire/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';

const CLEAN = { pins: [], timers: [] };
const prompt = 'a harbour';

async function open(options?: TestHostOptions) {
  const host = await createTestHost(options);
  onTestFinished(host.close);
  return host;
}

const plugin = (setup: (host: PluginHost) => unknown) => definePlugin({ id: 'mine', setup });
const painter = plugin((host) =>
  host.registerAction('draw', { run: (ctx) => ctx.images.generate({ prompt }) }),
);

class Brush {
  readonly id = 'brush';
  readonly #bytes = samplePng('brush');
  async generate() {
    return { images: [{ kind: 'bytes' as const, bytes: this.#bytes, mime: 'image/png' }] };
  }
}

describe('the test host', () => {
  it('serves each kind with no options, and counts submits but not hits', async () => {
    const { ctx, submits, leaks } = await open();
    for (const cached of [false, true]) {
      const line = await ctx.speech.generate({ text: 'Hello.' });
      const others = await Promise.all([
        ctx.images.generate({ prompt }),
        ctx.music.generate({ prompt }),
        ctx.speech.transcribe({ audio: line.refs[0] }),
      ]);
      expect([line, ...others]).toMatchObject(Array(4).fill({ cached, warnings: [] }));
    }
    await (await ctx.speech.stream({ text: 'Another line.' })).result;
    expect(submits).toEqual({
      total: 5,
      image: 1,
      speech: 2,
      transcription: 1,
      music: 1,
      sound: 0,
      video: 0,
    });
    expect(ctx).toMatchObject({ pluginId: 'mediawire', sessionId: 'test' });
    expect(await leaks()).toEqual(CLEAN);
  });

  it("shares the first plugin's context with its actions, by bare or full name", async () => {
    const host = await open({ plugins: [painter, { id: 'other' }] });
    const { refs } = await host.run<GenerateResult>('draw');
    expect(await host.run('mine/draw')).toMatchObject({ refs, cached: true });
    expect(await host.ctx.images.generate({ prompt })).toMatchObject({ refs, cached: true });
  });

  it('binds a given wire to the slot of its kind, though it is frozen and uses this', async () => {
    const wire = new Brush();
    const frozen: ImageWire = Object.freeze({ id: 'frozen', generate: () => wire.generate() });
    for (const given of [wire, frozen]) {
      const { ctx, submits, fakes } = await open({ wires: { image: [given] } });
      const { refs } = await ctx.images.generate({ prompt });
      expect(await ctx.media.get(refs[0])).toEqual(samplePng('brush'));
      expect([submits.image, fakes.image.calls.length]).toEqual([1, 0]);
    }
  });

  it('counts a built-in wire, through the gateway too, and reads no key from the process', async () => {
    const mock = await startMockProvider();
    onTestFinished(mock.close);
    vi.stubEnv('OPENAI_API_KEY', 'a-real-key');
    onTestFinished(() => void vi.unstubAllEnvs());
    const toml = `[covel.image]\nprovider = "openai"\nmodel = "gpt-image-2"\nbaseUrl = "${mock.url}"`;
    const host = await open({ config: { toml } });
    await host.ctx.images.generate({ prompt });
    await host.runtime.gateway.generateImage({ prompt });
    expect([host.submits.total, mock.charges]).toEqual([2, 2]);
    expect(mock.requests[0]?.headers.authorization).toBeUndefined();
    expect(await host.leaks()).toEqual(CLEAN);
  });

  it('keeps results across a restart, and resumes a pending task', async () => {
    const host = await open({ plugins: [painter] });
    const line = await host.ctx.speech.generate({ text: 'Hello.' });
    host.fakes.image.reply({ polls: [50] });
    const poll = host.fakes.image.hold('poll');
    const interrupted = host.run('draw').catch((error) => error);
    await poll.reached;
    await host.restart();

    expect(await interrupted).toMatchObject({ code: 'CONFLICT' });
    expect(await host.run('draw')).toMatchObject({ refs: [{ mime: 'image/png' }] });
    expect(await host.ctx.speech.generate({ text: 'Hello.' })).toMatchObject({
      refs: line.refs,
      cached: true,
    });
    expect(host.submits).toMatchObject({ image: 1, speech: 1 });
    expect(await host.leaks()).toEqual(CLEAN);
  });

  it('closes while a wire hangs', async () => {
    const host = await open();
    const submit = host.fakes.music.hold('submit');
    const call = host.ctx.music.generate({ prompt }).catch((error) => error);
    await submit.reached;
    await host.close();
    expect(await call).toMatchObject({ code: 'CONFLICT' });
    expect(await host.leaks()).toEqual(CLEAN);
  });
});

describe('leaks', () => {
  function forgottenTimer() {
    const timer = setInterval(() => {}, 60_000);
    onTestFinished(() => clearInterval(timer));
    return timer;
  }
  const HERE = expect.stringMatching(/forgottenTimer.*test-host\.test\.ts/);

  it('names the pin of a result that was paid for and not collected', async () => {
    const { ctx, fakes, leaks } = await open();
    const submit = fakes.image.hold('submit');
    const caller = new AbortController();
    const call = ctx.images.generate({ prompt, signal: caller.signal });
    await submit.reached;
    caller.abort();
    await expect(call).rejects.toBe(caller.signal.reason);
    submit.release();
    await expect
      .poll(leaks, { timeout: 20_000 })
      .toEqual({ pins: [expect.stringMatching(/^media-pin:/)], timers: [] });
    await ctx.images.generate({ prompt });
    expect(await leaks()).toEqual(CLEAN);
  });

  it("names the timers of an action and a wire, and neither the test's nor another host's", async () => {
    const careless = plugin((host) => host.registerAction('tick', { run: () => void forgottenTimer() }));
    const wire = { id: 'w', generate: () => forgottenTimer() && new Brush().generate() };
    const [host, other] = [await open({ plugins: [careless], wires: { image: [wire] } }), await open()];
    await host.run('tick');
    await host.runtime.gateway.generateImage({ prompt });
    forgottenTimer();
    expect((await host.leaks()).timers).toEqual([HERE, HERE]);
    expect(await other.leaks()).toEqual(CLEAN);
  });

  it('tells after close which timers of a setup were not disposed of', async () => {
    const setup = (host: PluginHost) => {
      const timer = forgottenTimer();
      host.onDispose(() => clearInterval(timer));
      forgottenTimer();
      forgottenTimer().unref();
    };
    const host = await open({ plugins: [plugin(setup)] });
    expect((await host.leaks()).timers).toEqual([HERE, HERE]);
    await host.close();
    expect((await host.leaks()).timers).toEqual([HERE]);
  });
});

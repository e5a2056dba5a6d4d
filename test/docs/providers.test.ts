import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOpenAI } from '@ai-sdk/openai';
import { createMemoryMediaStore, createRuntime } from 'mediawire';
import { definePlugin, type MediaKind, type PluginContext } from 'mediawire/sdk';
import { sampleWav, startMockProvider } from 'mediawire/testing';
import { aiSdkImageWire } from 'mediawire/wires';
import { parse, stringify } from 'smol-toml';
import { describe, expect, it, onTestFinished } from 'vitest';
import { builtInWires } from '../../wires/built-in.js';
import { PROVIDERS } from '../../wires/models.js';
import { read } from '../project/source-files.js';
import { serveProviderMocks, WORKFLOW_FILE } from '../support/provider-mocks/index.js';
import { serve } from '../support/serve.js';
import { tempFolder } from '../support/temp-folder.js';

interface SlotTable {
  provider: string;
  baseUrl?: string;
  providerRequestMetadata?: Record<string, unknown>;
}

const KINDS: MediaKind[] = ['image', 'speech', 'transcription', 'music', 'sound', 'video'];
const DEFAULT_WIRES: Partial<Record<MediaKind, string>> = {
  image: 'openai-images',
  speech: 'openai-speech',
  transcription: 'openai-transcription',
};
/** It names a speaker, as a slot with two voices expects. */
const LINE = 'Mara: The tide is out.';

/** The page shows each of these hosts with only some of the kinds that it makes. */
const OTHER_HOSTED_SLOTS = [
  ['replicate', 'speech', 'minimax/speech-02-turbo'],
  ['replicate', 'video', 'kwaivgi/kling-v2.5-turbo-pro'],
  ['replicate', 'music', 'stability-ai/stable-audio-2.5'],
  ['fal', 'image', 'fal-ai/flux/dev'],
  ['fal', 'sound', 'fal-ai/elevenlabs/sound-effects/v2'],
].map(([provider, kind, model]) => {
  const providerRequestMetadata = kind === 'music' ? { musicWire: `music-providers/${provider}` } : {};
  return stringify({
    mediawire: { plugins: ['music-providers'] },
    covel: { [kind]: { provider, model, providerRequestMetadata } },
  });
});
const shown = [...read('docs/3-slots/providers.md').matchAll(/^```toml\r?\n(.*?)^```/gms)].map(
  ([, toml]) => toml,
);
const slots = [...shown, ...OTHER_HOSTED_SLOTS].flatMap((toml) => {
  const { covel, ...rest } = parse(toml);
  return Object.entries(covel as unknown as Record<string, SlotTable>).map(([name, table]) => {
    const named = (kind: MediaKind) => table.providerRequestMetadata?.[`${kind}Wire`];
    const kind = KINDS.find(named) ?? (name as MediaKind);
    return {
      name,
      table,
      rest,
      kind,
      provider: table.provider,
      wire: String(named(kind) ?? PROVIDERS.get(table.provider)?.wires[kind] ?? DEFAULT_WIRES[kind]),
    };
  });
});
type PageSlot = (typeof slots)[number];

function serveWhisperCpp() {
  return serve((request, response) => {
    response.writeHead(request.url === '/inference' ? 200 : 404, { 'content-type': 'application/json' });
    request.resume().on('end', () => response.end(JSON.stringify({ text: LINE })));
  });
}

async function mockFor({ kind, wire, provider }: PageSlot): Promise<{ url: string }> {
  if (provider === 'whisper-cpp') return serveWhisperCpp();
  if (kind === 'video' || !/^(openai-(?!chat)|dashscope-|sdk\/)/.test(wire)) return serveProviderMocks();
  const mock = await startMockProvider();
  onTestFinished(() => mock.close());
  return mock;
}

/** A runtime with the slot as the page has it, but for the origin of its `baseUrl`. */
async function contextFor(slot: PageSlot) {
  const { name, table, rest, provider } = slot;
  const { url } = await mockFor(slot);
  const baseUrl = new URL(new URL(table.baseUrl ?? url).pathname, url).href;
  const folder = tempFolder();
  copyFileSync(WORKFLOW_FILE, join(folder, 'workflow.json'));
  // Away from the provider's own address, a slot has to name its wire.
  const providerRequestMetadata = { ...table.providerRequestMetadata, [`${slot.kind}Wire`]: slot.wire };
  const covel = { [name]: { ...table, baseUrl, providerRequestMetadata } };
  writeFileSync(join(folder, 'llm.toml'), stringify({ ...rest, covel }));

  const model = createOpenAI({ baseURL: `${url}/v1`, apiKey: 'test-key' }).image('gpt-image-2.6-flare');
  const sdk = definePlugin({
    id: 'sdk',
    setup: (host) => host.registerWires({ image: [aiSdkImageWire('flare', model)] }),
  });
  const runtime = await createRuntime({
    config: join(folder, 'llm.toml'),
    env: { [`${provider.toUpperCase()}_API_KEY`]: 'test-key' },
    store: createMemoryMediaStore(),
    plugins: [sdk],
  });
  onTestFinished(() => runtime.close());
  return (await runtime.openSession('s')).context('sdk');
}

function use(ctx: PluginContext, kind: MediaKind, presetId: string) {
  const audio = { data: sampleWav(), mimeType: 'audio/wav' };
  return {
    image: () => ctx.images.generate({ prompt: 'a harbour at dusk', presetId }),
    speech: () => ctx.speech.generate({ text: LINE, presetId }),
    transcription: () => ctx.speech.transcribe({ audio, presetId }),
    music: () => ctx.music.generate({ prompt: 'a slow waltz', presetId }),
    sound: () => ctx.sounds.generate({ prompt: 'a door creaks', presetId }),
    video: () => ctx.video.generate({ prompt: 'a ferry leaves', presetId }),
  }[kind]();
}

const file = (type: string) => ({ refs: [{ mime: expect.stringMatching(`^${type}/`) }] });
const RESULTS = {
  image: file('image'),
  speech: file('audio'),
  transcription: { text: expect.stringMatching(/\w/) },
  music: file('audio'),
  sound: file('audio'),
  video: file('video'),
};

describe("the providers' page", () => {
  it.each(slots)('makes $kind with its $provider slot for $wire, and pays once', async (slot) => {
    const ctx = await contextFor(slot);
    const first = await use(ctx, slot.kind, slot.name);
    expect(first).toMatchObject({ ...RESULTS[slot.kind], cached: false });
    // The mocks draw 16x16, whatever is asked.
    expect(first.warnings.filter((warning) => !warning.endsWith('a picture of 16x16.'))).toEqual([]);
    expect(await use(ctx, slot.kind, slot.name)).toMatchObject({ ...RESULTS[slot.kind], cached: true });
  });

  it('has a slot for every built-in and bundled wire', () => {
    const wires = [
      ...KINDS.flatMap((kind) => (builtInWires[kind] ?? []).map(({ id }) => `${kind} ${id}`)),
      ...['elevenlabs', 'minimax', 'lyria', 'replicate', 'fal'].map((id) => `music music-providers/${id}`),
    ];
    expect(slots.map(({ kind, wire }) => `${kind} ${wire}`)).toEqual(expect.arrayContaining(wires));
  });
});

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createElevenLabs } from '@ai-sdk/elevenlabs';
import { createOpenAI } from '@ai-sdk/openai';
import type { MediaKind, PluginHost, Wires } from 'mediawire/sdk';
import { startMockProvider, type WireConformanceOptions, wireConformance } from 'mediawire/testing';
import { aiSdkImageWire, aiSdkSpeechWire, aiSdkTranscriptionWire } from 'mediawire/wires';
import { describe, expect, it, onTestFinished } from 'vitest';
import localVoice from '../../plugins-example/local-voice/index.js';
import musicProviders from '../../plugins-example/music-providers/index.js';
import offline from '../../plugins-example/offline/index.js';
import { builtInWires } from '../../wires/built-in.js';
import { needs } from '../support/needs.js';
import { providerMocks, WORKFLOW_FILE } from '../support/provider-mocks/index.js';
import { tempFolder } from '../support/temp-folder.js';

type Enrolment = Omit<WireConformanceOptions, 'kind' | 'createWire'> & { programs?: string[] };

async function mockProvider() {
  const mock = await startMockProvider();
  onTestFinished(mock.close);
  return mock.url;
}

const { fetch } = providerMocks();
const mocked = (model: string, request = {}) => ({ fetch, slot: { model }, request });
const served = (model: string, request = {}) => ({ baseUrl: mockProvider, slot: { model }, request });
const two = { n: 2 };
const voice = { voice: 'JBFqnCBsd6RMkjVDRZzb' };
const instant = {
  'starts no work once its signal has fired': 'It answers in one step, with nothing to interrupt.',
};

/** The mock finishes an interaction at once. This queues it first, so that the wire has to poll. */
function queuedLyria({ method, url, headers }: Request) {
  if (method === 'POST') return Response.json({ id: 'job', status: 'queued' });
  const body = JSON.stringify({ model: 'lyria-3.5', input: 'a waltz' });
  return fetch(new Request(url.replace(/\/job\?.*/, ''), { method: 'POST', headers, body }));
}

const ENROLMENTS: Record<string, Enrolment> = {
  'image openai-images': served('gpt-image-2', two),
  'image openai-chat': mocked('google/gemini-3-pro-image'),
  'image dashscope-wan': served('wan2.7-image', two),
  'image gemini-images': mocked('gemini-3.1-flash-image'),
  'image replicate': mocked('owner/pictures'),
  'image fal': mocked('fal-ai/flux/dev'),
  'image comfyui': { fetch, slot: { providerRequestMetadata: { workflow: WORKFLOW_FILE } } },
  'image a1111': mocked('sdxl', two),
  'speech openai-speech': served('gpt-4o-mini-tts'),
  'speech openai-realtime-speech': served('gpt-realtime-2.1-mini'),
  'speech gemini-speech': mocked('gemini-2.5-flash-preview-tts'),
  'speech elevenlabs-speech': mocked('eleven_multilingual_v2', voice),
  'speech replicate': mocked('owner/speech'),
  'speech fal': mocked('fal-ai/kokoro'),
  'transcription openai-transcription': served('whisper-1'),
  'transcription elevenlabs-transcription': mocked('scribe_v2'),
  'music music-providers/elevenlabs': mocked('music_v2'),
  'music music-providers/minimax': mocked('music-2.6'),
  'music music-providers/lyria': { fetch: queuedLyria, slot: { model: 'lyria-3.5' } },
  'music music-providers/replicate': mocked('owner/music'),
  'music music-providers/fal': mocked('fal-ai/music'),
  'sound elevenlabs-sound': mocked('eleven_text_to_sound_v2'),
  'sound replicate': mocked('owner/sound'),
  'sound fal': mocked('fal-ai/elevenlabs/sound-effects/v2'),
  'video dashscope-wan': mocked('wan3.0-video'),
  'video gemini-video': mocked('gemini-omni-1.2-flash'),
  'video replicate': mocked('owner/video'),
  'video fal': mocked('fal-ai/veo3.1'),
  'image offline/art': { request: { size: '64x48', n: 2 } },
  'speech offline/blips': { skip: instant },
  'music offline/synth': { request: { durationSeconds: 1 }, skip: instant },
  'sound offline/effects': { skip: instant },
  'video offline/film': { programs: ['ffmpeg'], request: { durationSeconds: 1, resolution: '64p' } },
  'speech local-voice/speak': { programs: ['flite'] },
  'transcription local-voice/listen': {
    programs: ['flite', 'pocketsphinx_continuous'],
    request: {
      get audio() {
        const file = join(tempFolder(), 'words.wav');
        execFileSync('flite', ['-voice', 'slt', '-t', 'good morning', '-o', file]);
        return { data: readFileSync(file), mimeType: 'audio/wav' };
      },
    },
  },
};

function listed(wires: Wires, prefix = '') {
  return (Object.keys(wires) as MediaKind[]).flatMap((kind) =>
    (wires[kind] ?? []).map((wire) => ({ kind, wire, name: `${kind} ${prefix}${wire.id}` })),
  );
}

const shipped = listed(builtInWires);
for (const plugin of [musicProviders, offline, localVoice]) {
  const registerWires = (wires: Wires) => void shipped.push(...listed(wires, `${plugin.id}/`));
  plugin.setup?.({ registerWires } as PluginHost);
}

function conforms(options: WireConformanceOptions) {
  for (const { name, skip, run } of wireConformance(options)) if (!skip) it(name, run);
}

it('enrols every built-in and bundled wire', () => {
  expect(shipped.map(({ name }) => name).sort()).toEqual(Object.keys(ENROLMENTS).sort());
});

for (const { name, kind, wire } of shipped) {
  const { programs = [], ...enrolment } = ENROLMENTS[name] ?? {};
  describe.runIf(needs(...programs))(name, () => conforms({ kind, createWire: () => wire, ...enrolment }));
}

describe('the AI SDK adapter', () => {
  type Access = { baseUrl: string; apiKey: string };
  const openai = ({ baseUrl, apiKey }: Access) => createOpenAI({ baseURL: `${baseUrl}/v1`, apiKey });
  // This package has no setting for its address.
  const elevenlabs = ({ baseUrl, apiKey }: Access) =>
    createElevenLabs({
      apiKey,
      fetch: (url, init) => globalThis.fetch(String(url).replace(/^https:\/\/[^/]+/, baseUrl), init),
    });

  describe.each<[string, WireConformanceOptions]>([
    [
      'OpenAI pictures',
      {
        kind: 'image',
        ...served('m', two),
        createWire: (at) => aiSdkImageWire('w', openai(at).image('gpt-image-2')),
      },
    ],
    [
      'OpenAI speech',
      {
        kind: 'speech',
        ...served('m'),
        createWire: (at) => aiSdkSpeechWire('w', openai(at).speech('tts-1')),
      },
    ],
    [
      'OpenAI transcription',
      {
        kind: 'transcription',
        ...served('m'),
        createWire: (at) => aiSdkTranscriptionWire('w', openai(at).transcription('whisper-1')),
      },
    ],
    [
      'ElevenLabs speech',
      {
        kind: 'speech',
        ...mocked('m', voice),
        createWire: (at) => aiSdkSpeechWire('w', elevenlabs(at).speech('eleven_multilingual_v2')),
      },
    ],
  ])('with %s', (_, options) => conforms(options));
});

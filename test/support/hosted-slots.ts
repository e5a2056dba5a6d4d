import { createRuntime } from 'mediawire';
import type { MediaKind, PluginContext } from 'mediawire/sdk';
import { onTestFinished } from 'vitest';
import { sampleWav } from '../../runtime/testing/sample-media.js';
import { memory } from './backends.js';
import { type Interceptor, serveProviderMocks } from './provider-mocks/index.js';

export const KEY = 'marker-0123456789abcdef';

/** A model for each wire of the providers that `serveProviderMocks` plays. */
export const MODELS = {
  gemini: {
    image: 'gemini-3-pro-image',
    speech: 'gemini-3.8-flash-tts',
    music: 'lyria-3.5',
    video: 'gemini-omni-1.2-flash',
  },
  elevenlabs: {
    speech: 'eleven_multilingual_v2',
    transcription: 'scribe_v2',
    music: 'music_v2',
    sound: 'eleven_text_to_sound_v2',
  },
  replicate: {
    image: 'owner/pictures',
    speech: 'owner/speech',
    music: 'owner/music',
    sound: 'owner/sound',
    video: 'owner/video',
  },
  fal: {
    image: 'fal-ai/flux/dev',
    speech: 'fal-ai/kokoro',
    music: 'fal-ai/ace-step',
    sound: 'fal-ai/elevenlabs/sound-effects/v2',
    video: 'fal-ai/veo3.1/image-to-video',
  },
};

export type Provider = keyof typeof MODELS;

export const kindsOf = (provider: Provider) => Object.keys(MODELS[provider]) as MediaKind[];

/** A slot named after its kind. */
export function hostedSlot(provider: Provider, kind: MediaKind, url: string) {
  const usual =
    { gemini: `gemini-${kind === 'image' ? 'images' : kind}`, elevenlabs: `elevenlabs-${kind}` }[provider] ??
    provider;
  const wire = kind === 'music' ? `music-providers/${provider === 'gemini' ? 'lyria' : provider}` : usual;
  return `[covel.${kind}]
provider = "${provider}"
model = "${MODELS[provider][kind]}"
baseUrl = "${url}"
apiKey = "${KEY}"
providerRequestMetadata = { ${kind}Wire = "${wire}" }
`;
}

/** A real runtime with that one slot, on the mocks. `restart` gives another on the same store. */
export async function hostedRig(
  provider: Provider,
  kind: MediaKind,
  { intercept, slot = '' }: { intercept?: Interceptor; slot?: string } = {},
) {
  const mocks = await serveProviderMocks(intercept);
  const database = await memory.create();
  const toml = `[mediawire]\nplugins = ["music-providers"]\n${hostedSlot(provider, kind, mocks.url)}${slot}`;

  async function restart() {
    const runtime = await createRuntime({
      config: { toml },
      env: {},
      plugins: [{ id: 'p' }],
      store: await database.open(),
    });
    onTestFinished(() => runtime.close({ timeoutMs: 0 }));
    return { runtime, ctx: (await runtime.openSession('s')).context('p') };
  }
  return { ...(await restart()), mocks, restart };
}

export function askFor(kind: MediaKind, ctx: PluginContext, more = {}) {
  const prompt = 'a harbour';
  return {
    image: () => ctx.images.generate({ prompt, ...more }),
    speech: () => ctx.speech.generate({ text: 'Ahoy there', voice: 'V1', ...more }),
    transcription: () =>
      ctx.speech.transcribe({ audio: { data: sampleWav(), mimeType: 'audio/wav' }, ...more }),
    music: () => ctx.music.generate({ prompt, ...more }),
    sound: () => ctx.sounds.generate({ prompt, ...more }),
    video: () => ctx.video.generate({ prompt, ...more }),
  }[kind]();
}

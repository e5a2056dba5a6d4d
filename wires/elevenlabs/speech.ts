import {
  MediaError,
  type SpeechParams,
  type SpeechWire,
  type WireConfig,
  type WireContext,
} from '../../sdk/index.js';
import { type Spoken, speechMethods } from '../shared/speech-methods.js';
import { elevenlabsApi, elevenlabsRequest, outputFormat } from './api.js';

/** The best of each codec that every plan includes. */
const FORMATS: ReadonlyMap<string, string> = new Map([
  ['mp3', 'mp3_44100_128'],
  ['opus', 'opus_48000_128'],
  ['wav', 'wav_24000'],
  ['pcm', 'pcm_24000'],
]);

function maxTextLength(model: string): number {
  if (/_(flash|turbo)_v2_5$/.test(model)) return 40_000;
  if (/_(flash|turbo)_v2$/.test(model)) return 30_000;
  // Splitting too early costs a seam; splitting too late, a refusal.
  return model === 'eleven_multilingual_v2' ? 10_000 : 3000;
}

function voiceId({ voice }: SpeechParams): string {
  if (voice !== undefined && /^[\w-]+$/.test(voice)) return voice;
  const remedy = `Pass "voice", or set defaults = { voice = "<id>" } on the slot.`;
  throw new MediaError('INVALID_REQUEST', `ElevenLabs needs the id of a voice, not its name. ${remedy}`);
}

async function speak(
  config: WireConfig,
  params: SpeechParams,
  context: WireContext,
  delivery: 'whole' | 'stream',
): Promise<Spoken> {
  const { name, warnings } = outputFormat(params, FORMATS);
  const [codec, rate] = name?.split('_') ?? [];
  if (codec === 'ulaw' || codec === 'alaw') {
    const message = `output_format "${name}" has no container, so it would not play. Use mp3, opus, wav or pcm.`;
    throw new MediaError('CONFIG_ERROR', message);
  }
  const { query, body } = elevenlabsRequest(params, {
    text: params.text,
    model_id: params.model,
    voice_settings: params.speed === undefined ? undefined : { speed: params.speed },
    output_format: name,
  });
  // The streaming endpoint does not offer WAV.
  const suffix = delivery === 'stream' && codec !== 'wav' ? '/stream' : '';
  const path = `/text-to-speech/${voiceId(params)}${suffix}${query}`;
  const response = await elevenlabsApi(config, context).post(path, body);
  const characters = Number(response.headers.get('x-character-count'));
  return {
    response,
    pcmType: codec === 'pcm' ? `audio/L16;rate=${rate}` : undefined,
    usage: characters > 0 ? { characters } : undefined,
    warnings,
  };
}

/** ElevenLabs text to speech, whole or streamed. */
export const elevenlabsSpeech: SpeechWire = {
  id: 'elevenlabs-speech',
  supports: ['speed'],
  limits: (model) => ({ maxTextLength: maxTextLength(model) }),
  ...speechMethods(speak),
};

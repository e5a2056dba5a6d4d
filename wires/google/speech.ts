import {
  ignoredInputs,
  type Metadata,
  requestBody,
  type SpeechParams,
  type SpeechWire,
  z,
} from '../../sdk/index.js';
import { jobFailure } from '../shared/job-failure.js';
import { geminiApi, geminiModel, generateMedia } from './api.js';

const DEFAULT_VOICE = 'Kore';

/** Google publishes no limit in characters. This is about five minutes of English. */
const MAX_TEXT_LENGTH = 4000;

/** These take directions as part of the text. Later models would read them aloud. */
const STYLED_IN_TEXT = /^gemini-(2\.5|3\.1)-/;

const choosesVoices = z.object({
  generationConfig: z.object({
    speechConfig: z.union([
      z.object({ voiceConfig: z.object() }),
      z.object({ multiSpeakerVoiceConfig: z.object() }),
    ]),
  }),
});

function spokenPart({ model, text, instructions }: SpeechParams): Metadata {
  if (!instructions) return { text };
  if (STYLED_IN_TEXT.test(geminiModel(model))) return { text: `${instructions}: ${text}` };
  return { text, speechMetadata: { style: instructions } };
}

function speechConfig(params: SpeechParams): Metadata | undefined {
  if (params.voice === undefined && choosesVoices.safeParse(requestBody(params)).success) return undefined;
  return { voiceConfig: { prebuiltVoiceConfig: { voiceName: params.voice ?? DEFAULT_VOICE } } };
}

/** Gemini's speech models, through `generateContent`. The result is always WAV. */
export const geminiSpeech: SpeechWire = {
  id: 'gemini-speech',
  supports: ['instructions'],
  limits: () => ({ maxTextLength: MAX_TEXT_LENGTH }),

  async synthesize(config, params, context) {
    const { files, finishReason, usage } = await generateMedia(
      geminiApi(config, context),
      params,
      [spokenPart(params)],
      { responseModalities: ['AUDIO'], speechConfig: speechConfig(params) },
    );
    // Half a narration would be served as the whole from then on.
    if (finishReason && finishReason !== 'STOP')
      throw jobFailure('Gemini', `the speech broke off: ${finishReason}`);
    return {
      audio: { data: Buffer.concat(files.map(({ data }) => data)), mimeType: files[0].mimeType },
      usage,
      warnings: params.format === 'wav' || params.format === 'pcm' ? [] : ignoredInputs(params, ['format']),
    };
  },
};

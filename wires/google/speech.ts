import {
  ignoredInputs,
  type Metadata,
  readJson,
  requestBody,
  type SpeechParams,
  type SpeechWire,
  z,
} from '../../sdk/index.js';
import { findModel } from '../models.js';
import { jobFailure } from '../shared/failures.js';
import { allVoices } from '../shared/speech.js';
import { geminiApi, geminiModel, readGeminiFailure, reasonOfCode } from './api.js';
import { generateMedia } from './generate-content.js';
import { SPEECH_LIMITS } from './models.js';

interface DialogueTurn {
  speaker: string;
  text: string;
}

/** A name and a colon at the start of a line. */
const LABEL = /^([^:：]+)[:：]/;

/** The turn that a line opens, if it names one of the speakers. */
export function turnOf(line: string, speakers: readonly string[]): DialogueTurn | undefined {
  const [label = '', name] = LABEL.exec(line) ?? [];
  const speaker = speakers.find((known) => known.toLowerCase() === name?.trim().toLowerCase());
  return speaker ? { speaker, text: line.slice(label.length) } : undefined;
}

const DEFAULT_VOICE = 'Kore';

/** These take directions and speakers' names as part of the text. Later models would read them aloud. */
const DIRECTED_IN_TEXT = /^gemini-(2\.5|3\.1)-/;

const extraFields = z.object({ generationConfig: z.object({ speechConfig: z.looseObject({}) }) });

const dialogueConfig = z.object({
  multiSpeakerVoiceConfig: z.object({ speakerVoiceConfigs: z.array(z.object({ speaker: z.string() })) }),
});

const label = z.string().optional().catch(undefined);
const voicePage = z.object({
  voices: z
    .array(
      z.object({ id: label, display_name: label, language_code: label, gender: label, description: label }),
    )
    .default([]),
  next_page_token: label,
});

interface SpokenParts {
  parts: Metadata[];
  warnings?: string[];
}

/** The call's voice replaces any that the extra fields choose: Gemini refuses a request with both. */
function speechConfigOf(params: SpeechParams): Metadata {
  const given = extraFields.safeParse(requestBody(params)).data?.generationConfig.speechConfig ?? {};
  const { voiceConfig, multiSpeakerVoiceConfig, ...others } = given;
  if (params.voice === undefined && (voiceConfig || multiSpeakerVoiceConfig)) return given;
  return { ...others, voiceConfig: { prebuiltVoiceConfig: { voiceName: params.voice ?? DEFAULT_VOICE } } };
}

/** One part for each turn, such as `Mara: Who goes there?`. A line that names no speaker continues the turn before it. */
function dialogueParts({ text, instructions: style }: SpeechParams, speakers: string[]): SpokenParts {
  const opening = { speaker: speakers[0], text: '' };
  const turns: DialogueTurn[] = [];
  for (const line of text.split(/\r\n?|\n/)) {
    const turn = turnOf(line, speakers);
    if (turn) turns.push(turn);
    else (turns.at(-1) ?? opening).text += `\n${line}`;
  }
  const parts = [opening, ...turns]
    .map((turn) => ({ text: turn.text.trim(), speechMetadata: { speaker: turn.speaker, style } }))
    .filter((part) => part.text);
  if (!opening.text.trim()) return { parts };
  const labels = speakers.map((speaker) => `"${speaker}:"`).join(' or ');
  const warning = `The text does not start with ${labels}, so ${opening.speaker} reads its opening.`;
  return { parts, warnings: [warning] };
}

function spokenParts(params: SpeechParams, speechConfig: Metadata): SpokenParts {
  const { model, text, instructions } = params;
  if (DIRECTED_IN_TEXT.test(geminiModel(model))) {
    return { parts: [{ text: instructions ? `${instructions}: ${text}` : text }] };
  }
  const voices = dialogueConfig.safeParse(speechConfig).data?.multiSpeakerVoiceConfig.speakerVoiceConfigs;
  const speakers = voices?.map(({ speaker }) => speaker) ?? [];
  if (speakers.length > 0) return dialogueParts(params, speakers);
  return { parts: [{ text, speechMetadata: instructions ? { style: instructions } : undefined }] };
}

/** Gemini's speech models, through `generateContent`. The result is always WAV. */
export const geminiSpeech: SpeechWire = {
  id: 'gemini-speech',
  supports: ['instructions'],
  limits: (model) => ({ ...SPEECH_LIMITS, ...findModel('google', model)?.limits }),
  readFailure: readGeminiFailure,

  voices: (config, _params, context) =>
    allVoices(async (token) => {
      const query = new URLSearchParams({ page_size: '1000', ...(token && { page_token: token }) });
      const page = await readJson(await geminiApi(config, context).get(`/voices?${query}`), voicePage);
      const voices = page.voices.flatMap(({ id, display_name: name, ...labels }) =>
        id ? { id, name, description: Object.values(labels).filter(Boolean).join(', ') } : [],
      );
      return { voices, next: page.next_page_token };
    }),

  async synthesize(config, params, context) {
    const speechConfig = {
      ...speechConfigOf(params),
      ...(params.language && { languageCode: params.language }),
    };
    const { parts, warnings = [] } = spokenParts(params, speechConfig);
    const body = requestBody(params, { contents: [{ role: 'user', parts }] });
    body.generationConfig = {
      ...(body.generationConfig as Metadata),
      responseModalities: ['AUDIO'],
      speechConfig,
    };

    const { files, finishReason, usage } = await generateMedia(geminiApi(config, context), params, body);
    // Fail, because a truncated narration would be cached as if it were whole.
    if (finishReason && finishReason !== 'STOP') {
      throw jobFailure('Gemini', `the speech broke off: ${finishReason}`, reasonOfCode(finishReason));
    }
    const isOffered = params.format === 'wav' || params.format === 'pcm';
    return {
      audio: { data: Buffer.concat(files.map(({ data }) => data)), mimeType: files[0].mimeType },
      usage,
      warnings: [...warnings, ...(isOffered ? [] : ignoredInputs(params, ['format']))],
    };
  },
};

import {
  ensureOk,
  ignoredInputs,
  type Metadata,
  providerApi,
  readJson,
  type SpeechParams,
  type SpeechWire,
  type TranscriptionWire,
  type TranscriptSegment,
  type Voice,
  type WireConfig,
  type WireContext,
  type WireParams,
  z,
} from '../../sdk/index.js';
import { findModel } from '../models.js';
import { type Spoken, speechMethods, unlessVoiceRefused } from '../shared/speech.js';
import { multipart, openaiFailure, openaiRoute, openaiUsage, upload, voiceField } from './api.js';

function pcmTypeOf(body: Metadata, response: Response): string | undefined {
  // LocalAI answers a request for `pcm` with a WAV file.
  const describesItself = /wav|rate=/i.test(response.headers.get('content-type') ?? '');
  if (body.response_format !== 'pcm' || describesItself) return undefined;
  return `audio/L16;rate=${body.sample_rate ?? 24_000}`;
}

async function speak(config: WireConfig, params: SpeechParams, context: WireContext): Promise<Spoken> {
  const { model, text, format, speed } = params;
  const voice = voiceField(model, params.voice);
  const takesInstructions = findModel('openai', model)?.inputs?.instructions !== false;
  const instructions = takesInstructions ? params.instructions : undefined;
  const route = openaiRoute(config, params, context, '/audio/speech');
  // The format requires a voice.
  const body = {
    voice: 'alloy',
    ...route.body({ model, input: text, voice, response_format: format, speed, instructions }),
  };
  const response = await route.post(body);
  return {
    response: await unlessVoiceRefused(response, params.voice),
    pcmType: pcmTypeOf(body, response),
    usage: { characters: text.length },
    warnings: ignoredInputs(params, takesInstructions ? ['language'] : ['instructions', 'language']),
  };
}

const listedVoice = z.union([
  z.string().transform((id) => ({ id })),
  z.object({ id: z.string(), name: z.string().optional().catch(undefined) }),
]);

/** OpenAI has no list to ask for. Servers that imitate it, such as Kokoro's, have one at this route. */
async function voices(config: WireConfig, params: WireParams, context: WireContext): Promise<Voice[]> {
  const known = findModel('openai', params.model)?.voices;
  if (known) return known.map((id) => ({ id }));
  const providerRequestMetadata = { ...params.providerRequestMetadata, path: undefined };
  const { url, auth } = openaiRoute(config, { ...params, providerRequestMetadata }, context, '/audio/voices');
  const response = await providerApi(config, context, { auth }).get(url.href);
  return (await readJson(response, z.object({ voices: z.array(listedVoice) }))).voices;
}

/** `openai-speech`: OpenAI's `/audio/speech`, and the servers that imitate it. */
export const openaiSpeech: SpeechWire = {
  id: 'openai-speech',
  supports: ['speed', 'instructions'],
  limits: (model) => ({ maxTextLength: 4096, ...findModel('openai', model)?.limits }),
  readFailure: openaiFailure,
  ...speechMethods(speak),
  voices,
};

const PLAIN_TEXT_FORMATS: readonly unknown[] = ['text', 'srt', 'vtt', 'lrc'];

const said = z.string().trim().optional();
const speaker = z
  .union([z.string(), z.number().transform(String)])
  .optional()
  .catch(undefined);

/** A segment or a word. Servers differ on the names of its text and its speaker. */
const timed = z
  .object({ start: z.number(), end: z.number(), text: said, word: said, speaker, speaker_id: speaker })
  .transform(({ start, end, text, word, speaker, speaker_id }): TranscriptSegment => {
    const who = speaker ?? speaker_id;
    return { start, end, text: text ?? word ?? '', ...(who !== undefined && { speaker: who }) };
  });

// One entry without times must not lose the other timings.
const timings = z
  .array(timed.nullable().catch(null))
  .transform((items) => items.filter((item) => item !== null))
  .catch([]);

/** Whisper's own format, which some servers keep, has each segment's words inside it. */
const wordsInSegments = z
  .array(z.object({ words: timings }).catch({ words: [] }))
  .transform((segments) => segments.flatMap(({ words }) => words))
  .catch([]);

const replySchema = z.object({
  text: z.string().trim(),
  segments: z.unknown().optional(),
  words: timings,
  duration: z.number().optional().catch(undefined),
  usage: openaiUsage,
});

/** These servers take ISO 639-1, so `pt-BR` and `por` are both `pt`. Anything else, such as `auto`, stays. */
function twoLetterCode(language: string): string {
  const code = /^([a-z]{2,3})(?:[-_]|$)/i.exec(language)?.[1]?.toLowerCase();
  if (code === undefined) return language;
  return code.length === 2 ? code : new Intl.Locale(code).language;
}

/** `openai-transcription`: OpenAI's `/audio/transcriptions`, and the servers that imitate it. */
export const openaiTranscription: TranscriptionWire = {
  id: 'openai-transcription',
  limits: (model) => ({ ...findModel('openai', model)?.limits }),
  readFailure: openaiFailure,

  async transcribe(config, params, context) {
    const { model, audio, language } = params;
    const route = openaiRoute(config, params, context, '/audio/transcriptions');
    const fields = route.body({ model, language: language && twoLetterCode(language) });
    // This model takes a list in place of `language`, and refuses a request that has both.
    if (/^gpt-transcribe/i.test(model) && fields.language !== undefined) {
      Object.assign(fields, { languages: [fields.language], language: undefined });
    }

    // Without this, the model refuses a recording of more than 30 seconds.
    if (/-diarize\b/i.test(model)) fields.chunking_strategy ??= 'auto';

    // Timings cost nothing more, and one request then serves for the text and for subtitles.
    if (model === 'whisper-1') fields.response_format ??= 'verbose_json';
    if (/whisper/i.test(model) && fields.response_format === 'verbose_json')
      fields.timestamp_granularities ??= ['segment', 'word'];

    const response = await route.post(multipart({ ...fields, file: upload(audio) }));
    const isJson = response.headers.get('content-type')?.includes('json');
    if (PLAIN_TEXT_FORMATS.includes(fields.response_format) && !isJson) {
      await ensureOk(response);
      return { text: (await response.text()).trim() };
    }
    const { text, duration, usage, ...reply } = await readJson(response, replySchema);
    const timedWords = reply.words.length > 0 ? reply.words : wordsInSegments.parse(reply.segments);
    const [segments, words] = [timings.parse(reply.segments), timedWords].map((list) =>
      list.length > 0 ? list : undefined,
    );
    return { text, segments, words, usage: duration === undefined ? usage : { seconds: duration, ...usage } };
  },
};

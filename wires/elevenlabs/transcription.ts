import { MediaError, readJson, type TranscriptionWire, type TranscriptSegment, z } from '../../sdk/index.js';
import { findModel } from '../models.js';
import { languageCode } from '../shared/speech.js';
import { elevenlabsApi, elevenlabsRequest, readElevenlabsFailure } from './api.js';

/** A silence this long ends a segment, so that speech without punctuation is divided too. */
const PAUSE_SECONDS = 1;

const SENTENCE_END = /\p{Sentence_Terminal}["'\p{Pe}\p{Pf}]?$/u;

/**
 * For a provider that times words only. A segment runs to the end of a sentence, a pause or another speaker.
 * Each word's `text` starts with the space before it, if there is one.
 */
function segmentsOfWords(words: TranscriptSegment[]): TranscriptSegment[] {
  const segments: TranscriptSegment[] = [];
  let open: TranscriptSegment | undefined;
  for (const { text, start, end, speaker } of words) {
    if (open && open.speaker === speaker && start - open.end < PAUSE_SECONDS) {
      open.text += text;
      open.end = end;
    } else {
      open = { start, end, text: text.trimStart(), ...(speaker === undefined ? {} : { speaker }) };
      segments.push(open);
    }
    if (SENTENCE_END.test(text)) open = undefined;
  }
  return segments;
}

/** With these, the paid reply holds no single transcript. */
const UNUSABLE_FIELDS = ['webhook', 'use_multi_channel'];

const token = z.object({
  type: z.string(),
  text: z.string(),
  start: z.number().nullish(),
  end: z.number().nullish(),
  speaker_id: z.string().nullish(),
});

const reply = z.object({
  text: z.string(),
  words: z.array(token).catch([]),
  audio_duration_secs: z.number().optional().catch(undefined),
});

/** The list also holds the spaces between words, and events such as a cough. */
function timedWords(tokens: z.infer<typeof token>[]): TranscriptSegment[] {
  const words: TranscriptSegment[] = [];
  let gap = '';
  for (const { type, text, start, end, speaker_id } of tokens) {
    if (type === 'spacing') gap = text;
    if (type !== 'word' || typeof start !== 'number' || typeof end !== 'number') continue;
    words.push({ text: gap + text, start, end, speaker: speaker_id ?? undefined });
    gap = '';
  }
  return words;
}

/** ElevenLabs speech to text (Scribe). */
export const elevenlabsTranscription: TranscriptionWire = {
  id: 'elevenlabs-transcription',
  limits: (model) => ({ ...findModel('elevenlabs', model)?.limits }),
  readFailure: readElevenlabsFailure,

  async transcribe(config, params, context) {
    const { query, body } = elevenlabsRequest(params, {
      model_id: params.model,
      language_code: languageCode(params.language),
    });
    const unusable = UNUSABLE_FIELDS.find((name) => body[name] === true);
    if (unusable) {
      const message = `With "${unusable}", ElevenLabs returns no single transcript. Remove it.`;
      throw new MediaError('CONFIG_ERROR', message);
    }

    const form = new FormData();
    for (const [name, value] of Object.entries(body)) {
      for (const item of [value].flat())
        form.append(name, typeof item === 'string' ? item : JSON.stringify(item));
    }
    const { data, mimeType, fileName } = params.audio;
    form.set('file', new Blob([data], { type: mimeType }), fileName);

    const response = await elevenlabsApi(config, context).post(`/speech-to-text${query}`, form);
    const { text, words, audio_duration_secs: seconds } = await readJson(response, reply);
    const timed = timedWords(words);
    const segments = segmentsOfWords(timed);
    return {
      text,
      segments: segments.length > 0 ? segments : undefined,
      words: timed,
      usage: seconds ? { seconds } : undefined,
    };
  },
};

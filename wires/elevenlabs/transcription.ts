import { MediaError, readJson, type TranscriptionWire, type TranscriptSegment, z } from '../../sdk/index.js';
import { elevenlabsApi, elevenlabsRequest } from './api.js';

/** With these, the paid reply holds no single transcript. */
const UNUSABLE_FIELDS = ['webhook', 'use_multi_channel'];

/** A silence this long ends a segment, so that speech without punctuation is divided too. */
const PAUSE_SECONDS = 1;

const SENTENCE_END = /\p{Sentence_Terminal}["'\p{Pe}\p{Pf}]?$/u;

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

/** ElevenLabs times words only. A segment runs to the end of a sentence, a pause or another speaker. */
function segmentsOf(tokens: z.infer<typeof token>[]): TranscriptSegment[] {
  const segments: TranscriptSegment[] = [];
  let open: TranscriptSegment | undefined;
  let gap = '';
  for (const { type, text, start, end, speaker_id } of tokens) {
    if (type === 'spacing') gap = text;
    if (type !== 'word' || typeof start !== 'number' || typeof end !== 'number') continue;
    const speaker = speaker_id ?? undefined;
    if (open && open.speaker === speaker && start - open.end < PAUSE_SECONDS) {
      open.text += gap + text;
      open.end = end;
    } else {
      open = { start, end, text, ...(speaker === undefined ? {} : { speaker }) };
      segments.push(open);
    }
    gap = '';
    if (SENTENCE_END.test(text)) open = undefined;
  }
  return segments;
}

/** ElevenLabs speech to text (Scribe). */
export const elevenlabsTranscription: TranscriptionWire = {
  id: 'elevenlabs-transcription',

  async transcribe(config, params, context) {
    const { query, body } = elevenlabsRequest(params, {
      model_id: params.model,
      language_code: params.language,
    });
    const unusable = UNUSABLE_FIELDS.find((name) => body[name] === true);
    if (unusable) {
      throw new MediaError(
        'CONFIG_ERROR',
        `With "${unusable}", ElevenLabs returns no single transcript. Remove it.`,
      );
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
    const segments = segmentsOf(words);
    return {
      text,
      segments: segments.length > 0 ? segments : undefined,
      usage: seconds ? { seconds } : undefined,
    };
  },
};

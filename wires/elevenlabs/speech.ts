import {
  type AudioWireResult,
  base64Bytes,
  type Cue,
  ignoredInputs,
  MediaError,
  type Metadata,
  readJson,
  type SpeechParams,
  type SpeechWire,
  type Usage,
  type Voice,
  type WireConfig,
  type WireContext,
  type WireParams,
  z,
} from '../../sdk/index.js';
import { findModel } from '../models.js';
import { allVoices, languageCode, type Spoken, speechMethods, unlessVoiceRefused } from '../shared/speech.js';
import { elevenlabsApi, elevenlabsRequest, outputFormat, readElevenlabsFailure } from './api.js';
import { elevenlabs } from './models.js';

/** ElevenLabs times each character of the text as it was sent, in three parallel lists. */
const alignment = z.object({
  characters: z.array(z.string()),
  character_start_times_seconds: z.array(z.number()),
  character_end_times_seconds: z.array(z.number()),
});

/** Pauses and pronunciations are written as tags, which are timed but not spoken. */
const SSML_TAG = /<\/?(break|phoneme)\b[^<>]*>/g;

/** From v3 on, a direction such as `[whispers]` is not spoken either. */
const AUDIO_TAG = /\[[^[\]]*\]/g;
const MODELS_WITH_AUDIO_TAGS = /^eleven_v[3-9]/;

const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmr}\p{sc=Mymr}]/u;

/** Blanks what is not spoken, and leaves every other character in its place. */
function spokenText(text: string, model: string): string {
  const blank = (tag: string): string => ' '.repeat(tag.length);
  const plain = text.replace(SSML_TAG, blank);
  return MODELS_WITH_AUDIO_TAGS.test(model) ? plain.replace(AUDIO_TAG, blank) : plain;
}

/** Divides a run of text that has no spaces. Punctuation stays with its word. */
function wordsIn(run: string): string[] {
  if (!UNSPACED_SCRIPT.test(run)) return [run];
  const segments = new Intl.Segmenter(undefined, { granularity: 'word' }).segment(run);
  const starts = Array.from(segments, ({ index, isWordLike }) => (isWordLike ? [index] : [])).flat();
  const cuts = [0, ...starts.slice(1)];
  return cuts.map((cut, index) => run.slice(cut, cuts[index + 1]));
}

/** A cue for each word, from the start of its first character to the end of its last. None if a time is missing. */
export function wordCues(timed: z.infer<typeof alignment>, model: string): Cue[] {
  // An entry of the list may be longer than one UTF-16 unit, as an emoji is.
  const entryAt = timed.characters.flatMap((character, entry) => Array<number>(character.length).fill(entry));
  const cues: Cue[] = [];
  for (const run of spokenText(timed.characters.join(''), model).matchAll(/\S+/g)) {
    let offset = run.index;
    for (const text of wordsIn(run[0])) {
      const start = timed.character_start_times_seconds[entryAt[offset] ?? -1];
      offset += text.length;
      const end = timed.character_end_times_seconds[entryAt[offset - 1] ?? -1];
      if (start === undefined || end === undefined) return [];
      cues.push({ start, end, text });
    }
  }
  return cues;
}

/** Enough for a voice to carry its tone across a cut. */
const PREVIOUS_TEXT_LENGTH = 300;

const ROUTES = { whole: '', stream: '/stream', timed: '/with-timestamps' };

// Malformed timings must not lose the clip that was paid for.
const timedReply = z.object({ audio_base64: base64Bytes, alignment: alignment.optional().catch(undefined) });

/** For a model that we do not know. Too low a limit only adds a cut, while too high a limit gets the request refused. */
const LOWEST_LIMIT = { maxTextLength: 3000 };

const voicePage = z.object({
  voices: z.array(
    z.object({
      voice_id: z.string(),
      name: z.string().nullish(),
      labels: z.record(z.string(), z.unknown()).catch({}),
    }),
  ),
  has_more: z.boolean(),
  next_page_token: z.string().nullish(),
});

function takes(model: string, field: keyof SpeechParams): boolean {
  return findModel('elevenlabs', model)?.inputs?.[field] !== false;
}

/** A model without this setting accepts it, speaks at its usual pace, and is billed. */
export function refuseIgnoredSpeed(model: string, speed = 1): void {
  if (speed === 1 || takes(model, 'speed')) return;
  const remedy = 'Leave it out and write a direction such as [slowly], or use eleven_multilingual_v2.';
  throw new MediaError('INVALID_REQUEST', `${model} ignores "speed", so nothing was sent. ${remedy}`);
}

/** `character-cost` is in credits, and a discounted model's price for a character has its discount already. */
function billedCharacters({ headers }: Response, { model, text }: SpeechParams): Usage | undefined {
  const cost = Number.parseFloat(headers.get('character-cost') ?? headers.get('x-character-count') ?? '');
  if (!(cost >= 0)) return undefined;
  return { characters: findModel('elevenlabs', model)?.isDiscounted ? Math.max(cost, text.length) : cost };
}

function voiceId({ voice }: SpeechParams): string {
  if (voice !== undefined && /^[\w-]+$/.test(voice)) return voice;
  const remedy = `Pass "voice", or set defaults = { voice = "<id>" } on the slot. "mediawire voices" lists the ids.`;
  throw new MediaError('INVALID_REQUEST', `ElevenLabs needs the id of a voice, not its name. ${remedy}`);
}

/** Some models refuse a request that has these fields. */
function neighbouringText({ model, previousText = '', nextText }: SpeechParams): Metadata {
  if (!takes(model, 'previousText')) return {};
  const lastWords = [...previousText].slice(-PREVIOUS_TEXT_LENGTH).join('');
  return { previous_text: lastWords || undefined, next_text: nextText || undefined };
}

async function speak(
  config: WireConfig,
  params: SpeechParams,
  context: WireContext,
  delivery: keyof typeof ROUTES,
): Promise<Spoken> {
  const { name, warnings } = outputFormat(params, ['mp3', 'opus', 'wav', 'pcm']);
  refuseIgnoredSpeed(params.model, params.speed);
  const takesLanguage = takes(params.model, 'language');
  if (!takesLanguage) warnings.push(...ignoredInputs(params, ['language']));
  const [codec, rate] = name?.split('_') ?? [];
  const { query, body } = elevenlabsRequest(params, {
    text: params.text,
    model_id: params.model,
    voice_settings: params.speed === undefined ? undefined : { speed: params.speed },
    language_code: takesLanguage ? languageCode(params.language) : undefined,
    output_format: name,
    ...neighbouringText(params),
  });
  // The streaming endpoint does not offer WAV.
  const route = ROUTES[delivery === 'stream' && codec === 'wav' ? 'whole' : delivery];
  const path = `/text-to-speech/${voiceId(params)}${route}${query}`;
  const response = await elevenlabsApi(config, context).post(path, body);
  return {
    response: await unlessVoiceRefused(response, params.voice),
    pcmType: codec === 'pcm' ? `audio/L16;rate=${rate}` : undefined,
    usage: billedCharacters(response, params),
    warnings,
  };
}

async function speakWithTimings(
  config: WireConfig,
  params: SpeechParams,
  context: WireContext,
): Promise<AudioWireResult> {
  const { response, pcmType, ...result } = await speak(config, params, context, 'timed');
  const reply = await readJson(response, timedReply);
  const cues = reply.alignment ? wordCues(reply.alignment, params.model) : [];
  return {
    ...result,
    audio: { data: reply.audio_base64, mimeType: pcmType ?? 'application/octet-stream' },
    cues: cues.length > 0 ? cues : undefined,
  };
}

function voices(config: WireConfig, _params: WireParams, context: WireContext): Promise<Voice[]> {
  // Only this route is in version 2 of the API.
  const baseUrl = `${(config.baseUrl ?? elevenlabs.baseUrl).replace(/\/v1$/, '')}/v2`;
  const api = elevenlabsApi({ ...config, baseUrl }, context);
  return allVoices(async (token) => {
    const query = new URLSearchParams({ page_size: '100', ...(token && { next_page_token: token }) });
    const page = await readJson(await api.get(`/voices?${query}`), voicePage);
    const listed = page.voices.map(({ voice_id: id, name, labels }) => ({
      id,
      name: name ?? undefined,
      description: Object.values(labels).filter(Boolean).join(', '),
    }));
    return { voices: listed, next: page.has_more ? page.next_page_token : undefined };
  });
}

const { synthesize, stream } = speechMethods(speak);

/** ElevenLabs text to speech: whole, streamed, or with the time of each word. */
export const elevenlabsSpeech: SpeechWire = {
  id: 'elevenlabs-speech',
  supports: ['speed', 'timestamps'],
  limits: (model) => findModel('elevenlabs', model)?.limits ?? LOWEST_LIMIT,
  readFailure: readElevenlabsFailure,
  synthesize: (config, params, context) =>
    (params.timestamps ? speakWithTimings : synthesize)(config, params, context),
  stream,
  voices,
};

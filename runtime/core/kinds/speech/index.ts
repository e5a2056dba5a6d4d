import { z } from 'zod';
import { MediaError } from '../../../../sdk/errors.js';
import { canonicalMime } from '../../formats/mime.js';
import type { Kind, Wording } from '../kind.js';
import { audioReply } from '../reply-fields.js';
import * as field from '../request-fields.js';
import { timing } from './cues.js';
import { splitting } from './parts.js';
import { respell } from './pronounce.js';
import { linesOf, pronunciationsOf, type Speech, spokenText } from './script.js';

const MAX_SPEECH_LENGTH = 200_000;
const MAX_RESPELT_LENGTH = 2 * MAX_SPEECH_LENGTH;
const MAX_SCRIPT_LINES = 5000;
const MAX_PAUSE_MS = 60_000;
const MAX_SILENCE_MS = 60 * 60_000;

const text = field.required(field.prose(MAX_SPEECH_LENGTH));

const line = z.strictObject({
  text,
  voice: field.name,
  instructions: field.optionalText,
  language: field.language,
  pauseMs: z
    .int()
    .min(0)
    .max(MAX_PAUSE_MS)
    .transform((ms) => ms || undefined)
    .optional(),
});

const script = z
  .array(line)
  .min(1)
  .max(MAX_SCRIPT_LINES)
  .refine(
    (lines) => lines.reduce((length, one) => length + one.text.length, 0) <= MAX_SPEECH_LENGTH,
    `must be at most ${MAX_SPEECH_LENGTH} characters in all`,
  )
  .refine(
    (lines) => lines.reduce((silence, one) => silence + (one.pauseMs ?? 0), 0) <= MAX_SILENCE_MS,
    'must have at most an hour of pauses in all',
  );

/** About 175 English words a minute: brisk for narration. Most other scripts take longer for each character. */
const CHARACTERS_PER_SECOND = 16;
/** What OpenAI, Gemini and ElevenLabs give unless they are asked for another. */
const USUAL_RATE = 24_000;
const LOWEST_USUAL_KBPS = 32;

/**
 * A low estimate of the size of this much text when spoken at normal speed. `format` is a name such as `wav`,
 * `pcm_16000` or `mp3_44100_128`, or a MIME type. An unknown one counts as well compressed.
 */
export function estimateAudioBytes(characters: number, format = ''): number {
  const [codec = '', rate, kbps] = canonicalMime(format).replace('audio/', '').split('_');
  const bytesPerSecond = ['wav', 'pcm', 'pcm16'].includes(codec)
    ? 2 * (Number(rate) || USUAL_RATE)
    : 125 * (Number(kbps) || LOWEST_USUAL_KBPS);
  return Math.floor((characters / CHARACTERS_PER_SECOND) * bytesPerSecond);
}

function reword(written: Speech, wording: Wording): Speech {
  if (wording.pronounce.size === 0) return written;
  const pronunciations = pronunciationsOf(wording);
  const reworded = <Line extends { text?: string }>(one: Line): Line => ({
    ...one,
    text: one.text && respell(one.text, pronunciations).text,
  });
  const sent = { ...reworded(written), script: written.script?.map(reworded) };
  if (spokenText(sent).length <= MAX_RESPELT_LENGTH) return sent;
  const problem = `The slot's "pronounce" makes the text over ${MAX_RESPELT_LENGTH} characters`;
  throw new MediaError('TOO_LARGE', `${problem}. Send less text.`);
}

export const speech: Kind = {
  wireMethod: 'synthesize',
  family: 'audio',
  inputSchema: z
    .strictObject({
      text: text.optional(),
      script: script.optional(),
      voice: field.name,
      format: field.format,
      speed: field.positive,
      instructions: field.optionalText,
      language: field.language,
      timestamps: field.option,
    })
    .refine((given) => 'text' in given || 'script' in given, { path: ['text'], error: 'is missing' })
    .refine((given) => !(given.text && given.script), {
      path: ['script'],
      error: 'cannot be given together with "text"',
    }),
  fileFields: {},
  replySchema: audioReply,
  hashesSlotName: true,
  units: ['characters', 'seconds'],
  expectedUsage: (input) => ({ characters: linesOf(input).reduce((sum, one) => sum + one.text.length, 0) }),
  withVoices(input: Speech, voiceFor) {
    const cast = <T extends { voice?: string }>(speaker: T): T => ({
      ...speaker,
      voice: speaker.voice && voiceFor(speaker.voice),
    });
    return { ...cast(input), script: input.script?.map(cast) };
  },
  reword,
  splitting,
  timing,
  leastBytes: (input: Speech, format) =>
    estimateAudioBytes(spokenText(input).length, format) / (input.speed ?? 1),
};

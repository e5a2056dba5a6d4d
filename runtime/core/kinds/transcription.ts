import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import type { TranscriptSegment, Usage, WireLimits } from '../../../sdk/index.js';
import { areWords, fitsOneSubtitle, joined, phrasesOf } from '../../../sdk/subtitles.js';
import { type Ffmpeg, findFfmpeg } from '../formats/ffmpeg.js';
import { extensionOf } from '../formats/mime.js';
import {
  cutDecoded,
  cutRecording,
  decodeRecording,
  foreignFormatOf,
  type RecordingPart,
} from '../formats/recordings.js';
import type { Cuts, Kind, Part, Splitting, WholeRequest, WireOutcome } from './kind.js';
import * as reply from './reply-fields.js';
import * as field from './request-fields.js';
import { asWritten, place, placeByNeighbours, rounded, withinSound } from './timed-words.js';

const segment = reply.timedText.extend({ speaker: z.string().optional() });

/** Transcripts whose times are inside their text, where each part's would start again from zero. */
const TIMED_TEXT_FORMATS: readonly unknown[] = ['srt', 'vtt', 'lrc'];

/** Few providers take these, so they are converted where ffmpeg is at hand. */
const RARELY_TAKEN = ['audio/aac', 'audio/aiff'];
/** A part is a file in a request, and two hours of converted sound are nearly as large as one may be. */
const MAX_CONVERTED_PART_SECONDS = 2 * 3600;

function partOf({ bytes, mime, startSeconds, seconds }: RecordingPart): Part {
  const files = { audio: { data: bytes, mimeType: mime } };
  return { input: {}, files, weight: seconds, placement: { startSeconds } };
}

async function convertedParts(
  ffmpeg: Ffmpeg,
  sourceId: string,
  bytes: Uint8Array,
  { limits, signal }: WholeRequest,
): Promise<Cuts> {
  const maxUploadSeconds = Math.min(limits.maxUploadSeconds ?? Infinity, MAX_CONVERTED_PART_SECONDS);
  const parts = cutDecoded(await decodeRecording(ffmpeg, bytes, signal), { ...limits, maxUploadSeconds });
  return {
    parts: parts.map(({ label, mime, size, read, seconds, startSeconds }) => ({
      input: {},
      files: { audio: { id: `${sourceId} converted: ${label}`, mime, size, read: async () => read() } },
      weight: seconds,
      placement: { startSeconds },
    })),
  };
}

/** Release 0.2.0 knew only the limit in bytes, so it cut elsewhere where the limit in seconds is the lower. */
function partsByBytesAlone(file: RecordingPart, limits: WireLimits): Cuts['earlier'] {
  const { maxUploadBytes = Infinity, maxUploadSeconds = Infinity } = limits;
  if (file.bytes.length <= maxUploadBytes || file.seconds <= maxUploadSeconds) return undefined;
  return cutRecording(file, { maxUploadBytes })?.map((part) => {
    const later = (one: RecordingPart): Part =>
      partOf({ ...one, startSeconds: part.startSeconds + one.startSeconds });
    return { ...partOf(part), recut: () => cutRecording(part, limits)?.map(later) ?? [] };
  });
}

function needsFfmpeg(code: 'INVALID_MEDIA' | 'TOO_LARGE', problem: string): MediaError {
  const remedy =
    'Install ffmpeg (or set FFMPEG_PATH), and it is converted for you. Or convert it to MP3 or WAV';
  return new MediaError(code, `${problem}, so nothing was sent. ${remedy}.`);
}

async function cutsOf(whole: WholeRequest): Promise<Cuts | undefined> {
  const { files, limits, env } = whole;
  const { audio } = files;
  if (!audio) return undefined;
  const ffmpeg = findFfmpeg(env);
  const given = await audio.read();
  const foreign = await foreignFormatOf(given, audio.mime);
  if (foreign && ffmpeg) return convertedParts(ffmpeg, audio.id, given, whole);
  if (foreign) throw needsFfmpeg('INVALID_MEDIA', `The recording is ${foreign}, which only ffmpeg can read`);

  const { bytes, mime, measures } = await audio.load();
  const file = { bytes, mime, startSeconds: 0, seconds: (measures.durationMs ?? 0) / 1000 };
  const { maxUploadBytes = Infinity, maxUploadSeconds = Infinity } = limits;
  const fits = bytes.length <= maxUploadBytes && file.seconds <= maxUploadSeconds;
  if (fits && !(RARELY_TAKEN.includes(mime) && ffmpeg)) return undefined;
  const parts = cutRecording(file, limits);
  if (parts) return { parts: parts.map(partOf), earlier: partsByBytesAlone(file, limits) };
  if (ffmpeg) return convertedParts(ffmpeg, audio.id, bytes, whole);
  const limit = bytes.length > maxUploadBytes ? `${maxUploadBytes} bytes` : `${maxUploadSeconds} seconds`;
  const problem = `The recording is over the ${limit} that the provider takes`;
  throw needsFfmpeg('TOO_LARGE', `${problem}, and only ffmpeg can cut this .${extensionOf(mime)} file`);
}

const splitting: Splitting = {
  async split(whole) {
    const cuts = await cutsOf(whole);
    if (!cuts || cuts.parts.length === 1 || !TIMED_TEXT_FORMATS.includes(whole.format)) return cuts;
    const problem = `The recording must be sent in parts, and transcripts in ${whole.format} cannot be joined`;
    const remedy = 'Set response_format = "verbose_json", and make subtitles from the segments';
    throw new MediaError('TOO_LARGE', `${problem}. ${remedy}.`);
  },
  async join(parts) {
    let text = '';
    const segments: TranscriptSegment[] = [];
    for await (const { transcript, part } of parts) {
      const shifted = (time: number): number => rounded(time + (part.placement?.startSeconds ?? 0));
      if (transcript?.text.trim()) text = joined(text, transcript.text.trim());
      for (const one of transcript?.segments ?? [])
        segments.push({ ...one, start: shifted(one.start), end: shifted(one.end) });
    }
    return { assets: [], transcript: { text, ...(segments.length > 0 && { segments }) } };
  },
};

function punctuated(words: readonly TranscriptSegment[], text: string): TranscriptSegment[] {
  const trimmed = words.map((word) => ({ ...word, text: word.text.trim() }));
  return asWritten(placeByNeighbours(place(trimmed, text), text), text, { keepsUntimed: true });
}

/** Divides each segment that is too long for one subtitle, at the times of its words. */
function readable(
  segments: readonly TranscriptSegment[],
  words: readonly TranscriptSegment[],
): TranscriptSegment[] {
  let next = 0;
  return segments.flatMap((whole, index) => {
    const until = Math.max(whole.end, ((segments[index + 1]?.start ?? Infinity) + whole.end) / 2);
    const first = next;
    for (let word = words[next]; word && (word.start + word.end) / 2 <= until; word = words[next]) next++;
    if (next - first < 2 || fitsOneSubtitle(whole)) return [whole];
    const own = words
      .slice(first, next)
      .map((word) => ({ ...(whole.speaker && { speaker: whole.speaker }), ...word }));
    return phrasesOf(punctuated(own, whole.text));
  });
}

function mend(outcome: WireOutcome, { seconds }: Usage): WireOutcome {
  const { text, ...timings } = outcome.transcript ?? { text: '' };
  const given = withinSound(timings.segments ?? [], seconds);
  const words = withinSound(timings.words ?? [], seconds);
  // Some servers send single words as their segments.
  const hasOnlyWords =
    given.timed.length === 0 || (words.timed.length === 0 && given.timed.length > 1 && areWords(given.timed));
  const segments = hasOnlyWords
    ? punctuated([...given.timed, ...words.timed], text)
    : readable(given.timed, words.timed);
  // A length in another unit must not be priced as seconds. Providers round up, but to a minute at most.
  const isMiscounted = seconds !== undefined && (outcome.usage?.seconds ?? 0) > 10 * seconds + 60;
  return {
    ...outcome,
    transcript: { text, ...(segments.length > 0 && { segments }) },
    usage: isMiscounted ? { ...outcome.usage, seconds } : outcome.usage,
    warnings: [...new Set([...outcome.warnings, ...given.warnings, ...words.warnings])],
  };
}

export const transcription: Kind = {
  wireMethod: 'transcribe',
  inputSchema: z.strictObject({ audio: field.file, language: field.keyword }),
  fileFields: { audio: { family: 'audio' } },
  replySchema: z
    .object({
      text: z.string(),
      segments: z.array(segment).optional().catch(undefined),
      words: z.array(segment).optional().catch(undefined),
      usage: reply.usage,
      warnings: reply.warnings,
    })
    .transform(({ text, segments, words, ...rest }) => ({
      outputs: [],
      transcript: { text, segments, words },
      ...rest,
    })),
  hashesSlotName: false,
  units: ['seconds'],
  expectedUsage: () => ({}),
  splitting,
  mend,
};

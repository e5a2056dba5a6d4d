import { MediaError } from './errors.js';
import type { Cue, TranscriptSegment } from './requests.js';

/** The usual bounds of a subtitle that can be read at a glance: two lines, for a few seconds. */
const LINE_COLUMNS = 42;
const MAX_SECONDS = 7;
/** A longer silence between two words ends a subtitle. */
const MAX_GAP_SECONDS = 0.8;

/** Scripts that put no space between words, and their punctuation. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\u3000-\u303f\u30fc\uff00-\uffef]/u;
const WIDE = /[\u2e80-\ud7a3\uff00-\uff60]/g;
const SENTENCE_END = /[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}"']*$/u;
const TITLE = /(^|\s)(Mrs?|Ms|Dr|Prof|St|\p{Lu})\.$/u;
/** Shows as nothing, and keeps a player from reading what is around it as markup. */
const WORD_JOINER = '\u2060';

const columnsOf = (text: string): number => text.replace(WIDE, '..').length;

const isTime = (seconds: number): boolean =>
  Number.isFinite(seconds) && seconds * 1000 <= Number.MAX_SAFE_INTEGER;

function checked(cue: Cue | TranscriptSegment, index: number): Cue {
  const { start, end, text }: Partial<Cue> = cue ?? {};
  if (!isTime(start) || !isTime(end) || typeof text !== 'string') {
    throw new MediaError(
      'INVALID_REQUEST',
      `Cue ${index + 1} needs a "text", and a "start" and an "end" in seconds.`,
    );
  }
  const voice = 'speaker' in cue ? cue.speaker : 'voice' in cue ? cue.voice : undefined;
  // A blank line would end the cue, and lines are broken afresh anyway.
  return {
    start: Math.max(0, start),
    end,
    // Some providers number their speakers.
    voice: ['string', 'number'].includes(typeof voice) ? String(voice) : undefined,
    text: text.replace(/(?:[^\S\u00a0\u202f]|\p{Cc})+/gu, ' ').trim(),
  };
}

function isWord({ text }: Cue): boolean {
  return !text.includes(' ') && (!UNSPACED.test(text) || text.length <= 6);
}

function joined(before: string, word: string): string {
  const isAttached = /^[,.;:!?…\p{Pe}]+$/u.test(word) || UNSPACED.test(before.slice(-1) + word.slice(0, 1));
  return isAttached ? before + word : `${before} ${word}`;
}

/** Groups the timings of single words into phrases. It only uses the times that it was given. */
function groupWords(words: readonly Cue[]): Cue[] {
  const phrases: Cue[] = [];
  for (const word of words) {
    const last = phrases.at(-1);
    const text = joined(last?.text ?? '', word.text);
    const goesOn =
      last !== undefined &&
      last.voice === word.voice &&
      (!SENTENCE_END.test(last.text) || TITLE.test(last.text)) &&
      word.start - last.end <= MAX_GAP_SECONDS &&
      word.end - last.start <= MAX_SECONDS &&
      linesOf(text).length <= 2;
    if (goesOn) Object.assign(last, { text, end: Math.max(last.end, word.end) });
    else phrases.push({ ...word });
  }
  return phrases;
}

/** Breaks at spaces, or between the characters of a script that has none, but never before punctuation. */
function linesOf(text: string): string[] {
  const lines: string[] = [];
  let line = '';
  for (const unit of text.split(
    /(?<= )|(?<=[\u3001-\u9fff\uff01-\uff1f])(?<!\p{Ps})(?=[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])/u,
  )) {
    if (line && columnsOf(line + unit.trimEnd()) > LINE_COLUMNS) {
      lines.push(line.trimEnd());
      line = '';
    }
    line += unit;
  }
  return [...lines, line];
}

function clock(ms: number, decimalMark: string): string {
  const padded = (value: number, digits = 2): string => String(Math.floor(value)).padStart(digits, '0');
  const time = [ms / 3_600_000, (ms / 60_000) % 60, (ms / 1000) % 60].map((value) => padded(value));
  return time.join(':') + decimalMark + padded(ms % 1000, 3);
}

const vttText = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** SRT has no escapes, yet players act on `<i>`, `{\an8}`, `\N`, entities and anything that looks like a timing. */
const srtText = (text: string): string =>
  text.replace(/[<{\\&](?=\S)|<(?= *\/?[a-z]+[^<>]{0,80}>)|--(?=>)/gi, `$&${WORD_JOINER}`);

/**
 * Writes a subtitle file from a clip's `cues` or a transcript's `segments`. Cues of single words are grouped
 * into phrases, and long lines are wrapped. WebVTT also names each cue's voice or speaker.
 */
export function toSubtitles(cues: readonly (Cue | TranscriptSegment)[], format: 'srt' | 'vtt'): string {
  if (format !== 'srt' && format !== 'vtt') {
    throw new MediaError('INVALID_REQUEST', `Subtitles are "srt" or "vtt", not ${JSON.stringify(format)}.`);
  }
  if (!Array.isArray(cues)) {
    throw new MediaError('INVALID_REQUEST', 'There are no cues to make subtitles of. Ask for "timestamps".');
  }
  const spoken = cues
    .map(checked)
    .filter(({ text }) => text)
    .sort((a, b) => a.start - b.start);
  // A script's line may be one word too, and stays a cue of its own.
  const areWords = spoken.filter(isWord).length >= 0.8 * spoken.length;
  const blocks = (areWords ? groupWords(spoken) : spoken).map(({ start, end, text, voice }, index) => {
    const startMs = Math.round(start * 1000);
    const times = [startMs, Math.max(startMs + 1, Math.round(end * 1000))];
    const timing = times.map((ms) => clock(ms, format === 'srt' ? ',' : '.')).join(' --> ');
    const lines = linesOf(text).join('\n');
    if (format === 'srt') return `${index + 1}\n${timing}\n${srtText(lines)}\n`;
    const name = voice
      ?.replace(/[\s\p{Cc}]+/gu, ' ')
      .replace(/--(?= *$)/, '–')
      .trim();
    return `${timing}\n${name ? `<v ${vttText(name)}>` : ''}${vttText(lines)}\n`;
  });
  return (format === 'vtt' ? ['WEBVTT\n', ...blocks] : blocks).join('\n');
}

import type { Cue, TranscriptSegment } from '../../../sdk/index.js';
import { isAttached, UNSPACED } from '../../../sdk/subtitles.js';

type Timed = Cue & TranscriptSegment;

/** A stretch of a text. */
export interface Span {
  from: number;
  to: number;
}

/** A timed word, and where it stands in the text if that is known. */
export type Placed<Word extends Timed> = Word & { span?: Span };

/** Whisper times its last words up to the end of its 30-second window, however short the recording. */
const OVERRUN_SECONDS = 30;

/**
 * The units that servers count in, as seconds. A unit that is ten times another fits the same times, so the two rare
 * ones are believed only where they fill the recording.
 */
const UNITS = [
  { name: 'hundredths of a second', seconds: 1e-2, leastShare: 0.7 },
  { name: 'milliseconds', seconds: 1e-3, leastShare: 0 },
  { name: 'ticks of 100 nanoseconds', seconds: 1e-7, leastShare: 0.7 },
  { name: 'microseconds', seconds: 1e-6, leastShare: 0 },
  { name: 'nanoseconds', seconds: 1e-9, leastShare: 0 },
];

export function rounded(seconds: number): number {
  return Number(seconds.toFixed(3));
}

/** The unit of times that cannot be seconds. Most of them decide, so that one wild time does not shrink the rest. */
function unitOf(timed: readonly { end: number }[], seconds: number): (typeof UNITS)[number] | undefined {
  const sorted = timed.map(({ end }) => end).sort((a, b) => a - b);
  const middle = sorted[(sorted.length - 1) >> 1] ?? 0;
  if (middle <= 2 * seconds + OVERRUN_SECONDS) return undefined;
  const last = sorted.at(-1) ?? 0;
  return UNITS.find((unit) =>
    unit.leastShare > 0
      ? Math.abs((last * unit.seconds) / seconds - 1) <= 1 - unit.leastShare
      : middle * unit.seconds <= seconds + OVERRUN_SECONDS,
  );
}

/** The same times in seconds, and within a sound of this length. */
export function withinSound<T extends { start: number; end: number }>(
  timed: readonly T[],
  seconds: number | undefined,
): { timed: T[]; warnings: string[] } {
  if (!seconds) return { timed: [...timed], warnings: [] };
  const unit = unitOf(timed, seconds);
  const inSeconds = (time: number): number => (unit ? rounded(time * unit.seconds) : time);
  return {
    timed: timed.map((one) => {
      // A subtitle lasts a millisecond at least.
      const start = Math.max(0, Math.min(inSeconds(one.start), rounded(seconds - 0.001)));
      return { ...one, start, end: Math.max(start, Math.min(inSeconds(one.end), seconds)) };
    }),
    warnings: unit
      ? [`The provider's times ran far past the sound's end, and were read as ${unit.name}.`]
      : [],
  };
}

const LETTER = /[\p{L}\p{M}\p{N}]/u;
/** How many letters ahead a word is looked for. Further on, it is more likely another use of the word. */
const SEARCH_LETTERS = 200;
/** The search widens with each word that is missed, so that it finds its way back. */
const MAX_SEARCH_LETTERS = 2000;
/** The most text that words which are spelt otherwise, such as "twenty five" for "25", can stand for. */
const MAX_STAND_IN_LENGTH = 60;

/** A text's letters and digits in one case and form, and where each stands in the text. */
function lettersOf(text: string): { letters: string; spans: Span[] } {
  let letters = '';
  const spans: Span[] = [];
  for (const { 0: letter, index } of text.matchAll(new RegExp(LETTER, 'gu'))) {
    letters += letter.normalize('NFKD').toUpperCase();
    const span = { from: index, to: index + letter.length };
    while (spans.length < letters.length) spans.push(span);
  }
  return { letters, spans };
}

/** Finds the words in the text by their letters alone, in order. A word that has a place keeps it. */
export function place<Word extends Timed>(words: readonly Placed<Word>[], text: string): Placed<Word>[] {
  if (words.every(({ span }) => span)) return [...words];
  const { letters, spans } = lettersOf(text);
  const startsWord = (at: number): boolean => {
    const { from = 0 } = spans[at] ?? {};
    return spans[at - 1]?.to !== from || UNSPACED.test(text.slice(from - 1, from + 1));
  };
  let cursor = 0;
  let reach = SEARCH_LETTERS;
  return words.map((word) => {
    if (word.span) {
      while ((spans[cursor]?.from ?? Infinity) < word.span.to) cursor++;
      return word;
    }
    const wanted = lettersOf(word.text).letters;
    if (wanted === '') return word;
    const ahead = letters.slice(cursor, cursor + reach + wanted.length);
    let at = ahead.indexOf(wanted);
    while (at > 0 && !(startsWord(cursor + at) && startsWord(cursor + at + wanted.length)))
      at = ahead.indexOf(wanted, at + 1);
    const [first, last] = at < 0 ? [] : [spans[cursor + at], spans[cursor + at + wanted.length - 1]];
    reach = first ? SEARCH_LETTERS : Math.min(MAX_SEARCH_LETTERS, reach + 2 * wanted.length);
    if (!first || !last) return word;
    cursor += at + wanted.length;
    return { ...word, span: { from: first.from, to: last.to } };
  });
}

/** Gives words that were not found the text between their neighbours, where it is short and `accepts` it. */
export function placeByNeighbours<Word extends Timed>(
  words: readonly Placed<Word>[],
  text: string,
  accepts: (span: Span) => boolean = () => true,
): Placed<Word>[] {
  const placed = [...words];
  let from = 0;
  let missed = 0;
  for (const [index, next] of [...words.map(({ span }) => span), { from: text.length, to: 0 }].entries()) {
    if (!next) continue;
    const between =
      missed < index && next.from - from <= MAX_STAND_IN_LENGTH ? text.slice(from, next.from) : '';
    const { spans } = lettersOf(between);
    const span = { from: from + (spans[0]?.from ?? 0), to: from + (spans.at(-1)?.to ?? 0) };
    if (spans.length > 0 && accepts(span))
      for (let at = missed; at < index; at++) placed[at] = { ...(words[at] as Word), span };
    from = next.to;
    missed = index + 1;
  }
  return placed;
}

const OPENING = /[\p{Ps}\p{Pi}¿¡]/u;
/** More than the punctuation that touches one side of a word. */
const PUNCTUATION_LENGTH = 8;

/** Of the text between two words: what belongs after the first, and what before the second. */
type Shares = [after: string, before: string];

/** Only the punctuation that touches each word. */
function touching(gap: string): Shares {
  const [after = ''] = /^(?:(?![\p{Ps}\p{Pi}])\p{P})*/u.exec(gap) ?? [];
  const [before = ''] = /[\p{Ps}\p{Pi}¿¡"]*$/u.exec(gap.slice(-PUNCTUATION_LENGTH)) ?? [];
  return [after, before];
}

/** Shares out the text between two neighbours. The text's start and end have no word on one side. */
function shareOut(
  text: string,
  first: Placed<Timed> | undefined,
  second: Placed<Timed> | undefined,
  keepsUntimed: boolean,
): Shares {
  const [from, to] = [first ? first.span?.to : 0, second ? second.span?.from : text.length];
  // A word that was not found has its own text for what lies between.
  if (to === undefined)
    return touching(from === undefined ? '' : text.slice(from, from + PUNCTUATION_LENGTH));
  if (from === undefined) return touching(text.slice(Math.max(0, to - PUNCTUATION_LENGTH), to));
  const gap = text.slice(from, to);
  if (!keepsUntimed && LETTER.test(gap)) return touching(gap);
  if (!first || !second) return [gap.trimEnd(), gap.trimStart()];
  // French sets « apart from its word.
  const lastSpace = gap.replace(/«\s$/, '««').search(/\s\S*$/);
  const opening = lastSpace < 0 ? gap.search(OPENING) : lastSpace + 1;
  return opening < 0 ? [gap, ''] : [gap.slice(0, opening).trimEnd(), gap.slice(opening)];
}

/** Words with no space between them, as in "well-known", are made one until they would fill a line. */
const MAX_WORD_LENGTH = 42;

/** Words that stand for the same text become one. Punctuation that was timed alone is left to its word. */
function merged<Word extends Timed>(words: readonly Placed<Word>[]): Placed<Word>[] {
  const kept: Placed<Word>[] = [];
  for (const word of words) {
    const last = kept.at(-1);
    if (last?.span && word.span && word.span.from < last.span.to) {
      const span = { from: last.span.from, to: Math.max(last.span.to, word.span.to) };
      kept[kept.length - 1] = { ...last, span, end: Math.max(last.end, word.end) };
    } else if (word.span || !last?.span || LETTER.test(word.text)) kept.push(word);
  }
  return kept;
}

/**
 * The words as the text writes them, with its punctuation, so that `joined` gives its spacing back. With
 * `keepsUntimed`, text that has no time goes with the word before it.
 */
export function asWritten<Word extends Timed>(
  placed: readonly Placed<Word>[],
  text: string,
  { keepsUntimed }: { keepsUntimed: boolean },
): Word[] {
  const words = merged(placed);
  const written: Word[] = [];
  for (const [index, word] of words.entries()) {
    const { span, ...unplaced } = word;
    if (!span) {
      written.push(word);
      continue;
    }
    const previous = words[index - 1];
    const [, before] = shareOut(text, previous, word, keepsUntimed);
    const [after] = shareOut(text, word, words[index + 1], keepsUntimed);
    const said = before + text.slice(span.from, span.to) + after;
    const last = previous?.span && written.at(-1);
    const attaches = last !== undefined && isAttached(last.text, said);
    const isOneWord =
      last &&
      !attaches &&
      last.speaker === word.speaker &&
      last.text.length < MAX_WORD_LENGTH &&
      !/[\s\p{L}]/u.test(text.slice(previous?.span?.to, span.from));
    const space = attaches && text[span.from - before.length - 1] === ' ' ? ' ' : '';
    if (isOneWord) Object.assign(last, { text: last.text + said, end: Math.max(last.end, word.end) });
    else written.push({ ...(unplaced as Word), text: space + said });
  }
  return written;
}

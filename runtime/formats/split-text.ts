import { crc32 } from 'node:zlib';
import { MediaError } from '../../sdk/errors.js';

/** A stretch of the text with no space at either end. */
interface Span {
  start: number;
  end: number;
}

/** Finds the offsets, in order, at which a text may be cut. */
type Breaks = (text: string) => number[];

/** On Node 20 each segment costs as much as the whole input, so the segmenter sees a window at a time. */
const WINDOW = 512;
/** A break this close to a window's end may depend on what follows, and is left to the next window. */
const LOOKAHEAD = 64;

function after(pattern: RegExp): Breaks {
  return (text) => Array.from(text.matchAll(pattern), (match) => match.index + match[0].length);
}

function between(granularity: 'sentence' | 'word' | 'grapheme'): Breaks {
  // A fixed locale, so that every machine makes the same parts and finds them paid for.
  const segmenter = new Intl.Segmenter('en', { granularity });
  return (text) => {
    // To the segmenter every line ends a sentence, even in hard-wrapped prose.
    const unwrapped = text.replaceAll('\n', ' ');
    const breaks: number[] = [];
    for (let from = 0; from < text.length; ) {
      const trusted = from + WINDOW >= text.length ? WINDOW : WINDOW - LOOKAHEAD;
      let advance = trusted;
      for (const { index } of segmenter.segment(unwrapped.slice(from, from + WINDOW))) {
        if (index > trusted) break;
        if (index === 0) continue;
        breaks.push(from + index);
        advance = index;
      }
      from += advance;
    }
    return breaks;
  };
}

/** From the places where a listener minds a cut least to those where it is a last resort. */
function breaksByPreference(): Breaks[] {
  return [
    after(/\n\s*\n|\u2029/g),
    after(/\p{Sentence_Terminal}[\p{Pe}\p{Pf}"']*[^\S\n]*\n/gu),
    between('sentence'),
    after(/[,;:،؛]\s|[，、；：—…\n]/g),
    after(/\s+/g),
    between('word'),
    between('grapheme'),
    after(/./gsu),
  ];
}

function cut(text: string, span: Span, findBreaks: Breaks): Span[] {
  const whole = text.slice(span.start, span.end);
  const pieces: Span[] = [];
  let from = 0;
  for (const to of [...findBreaks(whole), whole.length]) {
    const piece = whole.slice(from, to).trimStart();
    const start = span.start + to - piece.length;
    if (piece) pieces.push({ start, end: start + piece.trimEnd().length });
    from = to;
  }
  return pieces;
}

/**
 * Joins neighbours for as long as they fit. Going from left to right would let one edit move every
 * later cut, and each moved part is paid for again. So seams close in an order that their own text decides.
 */
function pack(text: string, pieces: Span[], maxLength: number): Span[] {
  // Only the first and last piece of a run need to know it: no open seam touches the others.
  const runs = pieces.map((piece, index) => ({ ...piece, first: index, last: index }));
  const seams = pieces
    .map(({ start, end }, index) => ({ index, rank: crc32(text.slice(start, end)) }))
    .sort((a, b) => a.rank - b.rank);
  const closed = new Set<number>();
  for (const { index } of seams) {
    const [left, right] = [runs[index - 1], runs[index]];
    if (!left || !right || right.end - left.start > maxLength) continue;
    const joined = { start: left.start, end: right.end, first: left.first, last: right.last };
    runs[joined.first] = joined;
    runs[joined.last] = joined;
    closed.add(index);
  }
  return runs.filter((_, index) => !closed.has(index));
}

function fit(text: string, span: Span, maxLength: number, [findBreaks, ...finer]: Breaks[]): Span[] {
  if (!findBreaks) {
    const message = `A maxTextLength of ${maxLength} has no room for one character of the text. Raise it.`;
    throw new MediaError('INVALID_REQUEST', message);
  }
  const pieces = cut(text, span, findBreaks).flatMap((piece) =>
    piece.end - piece.start <= maxLength ? [piece] : fit(text, piece, maxLength, finer),
  );
  return pack(text, pieces, maxLength);
}

/**
 * Splits a text into parts of at most `maxLength` UTF-16 units, at paragraphs where it can, then at
 * sentences, clauses, words and characters. An edit changes only the parts near it.
 */
export function splitText(text: string, maxLength: number): string[] {
  if (text.length <= maxLength) return [text];
  const plain = text.replace(/\r\n?/g, '\n');
  const spans = fit(plain, { start: 0, end: plain.length }, maxLength, breaksByPreference());
  return spans.map(({ start, end }) => plain.slice(start, end));
}

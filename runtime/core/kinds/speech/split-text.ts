import { crc32 } from 'node:zlib';
import { MediaError } from '../../../../sdk/errors.js';
import type { WireLimits } from '../../../../sdk/wire.js';
import {
  after,
  type Breaks,
  between,
  cut,
  type Fits,
  pack,
  sentenceEnds,
  sentenceEndsAtLineEnds,
  type TextSpan,
  wordEnds,
} from './text-breaks.js';

/** What one UTF-16 unit counts for. Each half of a surrogate pair counts for half of its character. */
type Weight = (unit: number) => number;

const isSurrogate = (unit: number): boolean => unit >= 0xd800 && unit <= 0xdfff;

const utf8Bytes: Weight = (unit) => (unit < 0x80 ? 1 : unit < 0x800 || isSurrogate(unit) ? 2 : 3);

/**
 * More tokens than prose takes in today's tokenizers, where an English token is about four characters and
 * a Japanese one about one. Eighths add up exactly.
 */
const generousTokens: Weight = (unit) => {
  if (unit >= 0x80) return unit < 0x800 ? 1 : 2;
  if (unit === 0x20) return 1 / 4;
  const lowerCase = unit | 0x20;
  return lowerCase >= 0x61 && lowerCase <= 0x7a ? 3 / 8 : 1;
};

/** Tells at once, for any stretch of the text, whether it is within the limits. */
function measureText(text: string, limits: WireLimits): Fits {
  const within = (most: number | undefined, weightOf: Weight): Fits => {
    if (!most) return () => true;
    const totals = new Float64Array(text.length + 1);
    for (let at = 0; at < text.length; at++)
      totals[at + 1] = (totals[at] ?? 0) + weightOf(text.charCodeAt(at));
    return (start, end) => (totals[end] ?? 0) - (totals[start] ?? 0) <= most;
  };
  const maxLength = limits.maxTextLength || Infinity;
  const withinBytes = within(limits.maxTextBytes, utf8Bytes);
  const withinTokens = within(limits.maxTextTokens, generousTokens);
  return (start, end) => end - start <= maxLength && withinBytes(start, end) && withinTokens(start, end);
}

/** A text of up to this length is never cut into small parts. */
const PAGE_LENGTH = 4096;
/** A typo changes at most two small parts and one ranked opening: under 5% of 30,000 characters. */
const SMALL_PART_LENGTH = 700;
const RANKED_OPENING_LENGTH = 96;

/** A stretch that fits one request. */
interface Piece extends TextSpan {
  /** Which kind of break comes before it: an index into {@link breaksByPreference}. */
  level: number;
}

/** From the places where a listener minds a cut least to those where it is a last resort. */
function breaksByPreference(): Breaks[] {
  return [
    after(/\n\s*\n|\u2029/g),
    sentenceEndsAtLineEnds,
    sentenceEnds,
    after(/[,;:،؛]\s|[，、；：—…\n]/g),
    wordEnds,
    after(/\s+/g),
    between('word'),
    between('grapheme'),
    after(/./gsu),
  ];
}

const isSpoken = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

/** Cuts at paragraphs, and at finer breaks only within what is still too long. */
function cutToFit(text: string, fits: Fits): Piece[] {
  const breaks = breaksByPreference();
  const pieces: Piece[] = [];
  function divide(whole: Piece, depth: number): void {
    const findBreaks = breaks[depth];
    if (!findBreaks) {
      const message = "The slot's limit has no room for one character of the text. Raise its maxTextLength.";
      throw new MediaError('INVALID_REQUEST', message);
    }
    for (const [index, span] of cut(text, whole, findBreaks).entries()) {
      const piece = { ...span, level: index === 0 ? whole.level : depth };
      if (fits(piece.start, piece.end)) pieces.push(piece);
      else divide(piece, depth + 1);
    }
  }
  divide({ start: 0, end: text.length, level: 0 }, 0);
  return pieces;
}

/** A piece with nothing to pronounce, such as "* * *", goes with a neighbour. */
function attachUnspoken(text: string, pieces: readonly Piece[], fits: Fits): Piece[] {
  const attached: Piece[] = [];
  let lastIsSpoken = false;
  for (const piece of pieces) {
    const last = attached.at(-1);
    const spoken = isSpoken(text.slice(piece.start, piece.end));
    if (last && !(spoken && lastIsSpoken) && fits(last.start, piece.end)) {
      last.end = piece.end;
      lastIsSpoken ||= spoken;
    } else {
      attached.push({ ...piece });
      lastIsSpoken = spoken;
    }
  }
  return attached;
}

/** Whether the text is within the limits in characters, bytes and tokens. */
export function fitsOneRequest(text: string, limits: WireLimits): boolean {
  return measureText(text, limits)(0, text.length);
}

/**
 * Splits a text into parts that each fit one request: at paragraphs where it can, then at sentences, clauses,
 * words and characters. With `small`, a text longer than a page gets short parts, so that an edit is cheap.
 */
export function splitText(text: string, limits: WireLimits, options: { small?: boolean } = {}): string[] {
  const plain = text.replace(/\r\n?/g, '\n');
  const small = options.small === true && plain.length > PAGE_LENGTH;
  if (!small && fitsOneRequest(text, limits)) return [text];
  const maxTextLength = Math.min(limits.maxTextLength || Infinity, small ? SMALL_PART_LENGTH : Infinity);
  const fits = measureText(plain, { ...limits, maxTextLength });
  const pieces = attachUnspoken(plain, cutToFit(plain, fits), fits);
  const rankOf = ({ start, level }: Piece): number =>
    crc32(plain.slice(start, start + RANKED_OPENING_LENGTH)) - level * 2 ** 32;
  const parts = pack(pieces, fits, rankOf, { contained: small }).map(({ start, end }) =>
    plain.slice(start, end),
  );
  // Providers refuse punctuation alone, or make up a sound for it.
  return parts.some(isSpoken) ? parts.filter(isSpoken) : parts;
}

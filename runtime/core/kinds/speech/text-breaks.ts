// Paid parts are found by their text, so what these functions give must never change.

/** A stretch of the text with no space at either end. */
export interface TextSpan {
  start: number;
  end: number;
}

/** Finds the offsets, in order, at which a text may be cut. */
export type Breaks = (text: string) => number[];

/** On Node 20 each segment costs as much as the whole input, so the segmenter sees a window at a time. */
const WINDOW = 512;
/** A break this close to a window's end may depend on what follows, and is left to the next window. */
const LOOKAHEAD = 64;

export function after(pattern: RegExp): Breaks {
  return (text) => Array.from(text.matchAll(pattern), (match) => match.index + match[0].length);
}

export function between(granularity: 'sentence' | 'word' | 'grapheme'): Breaks {
  // A fixed locale, so that every machine makes the same parts and finds them in the cache.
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

/** The stretches between the breaks, without the blank ones. */
export function cut(text: string, span: TextSpan, findBreaks: Breaks): TextSpan[] {
  const whole = text.slice(span.start, span.end);
  const pieces: TextSpan[] = [];
  let from = 0;
  for (const to of [...findBreaks(whole), whole.length]) {
    const piece = whole.slice(from, to).trimStart();
    const start = span.start + to - piece.length;
    if (piece) pieces.push({ start, end: start + piece.trimEnd().length });
    from = to;
  }
  return pieces;
}

/** Whether a stretch of the text is within the limits of one request. */
export type Fits = (start: number, end: number) => boolean;

/**
 * Joins neighbouring pieces that fit in one request. Packing from left to right would let one edit move every later
 * cut, and each moved part is paid for again. So each boundary between pieces (a "seam") gets a rank from a hash of its
 * own text, and seams are closed in that order. With `contained`, a seam that stays open also keeps the higher seams
 * beside it open. Parts are less full, but an edit changes at most the two parts around one seam.
 */
export function pack<Piece extends TextSpan>(
  pieces: readonly Piece[],
  fits: Fits,
  rankOf: (piece: Piece) => number,
  { contained = false } = {},
): TextSpan[] {
  // Only the first and last piece of a run need to know it: no open seam touches the others.
  const runs = pieces.map(({ start, end }, at) => ({ start, end, first: at, last: at, maxRank: Infinity }));
  const seams = pieces
    .map((piece, index) => ({ index, rank: rankOf(piece) }))
    .sort((a, b) => a.rank - b.rank);
  const closed = new Set<number>();
  for (const { index, rank } of seams) {
    const [left, right] = [runs[index - 1], runs[index]];
    if (!left || !right) continue;
    const maxRank = Math.min(left.maxRank, right.maxRank);
    if (rank <= maxRank && fits(left.start, right.end)) {
      const joined = { start: left.start, end: right.end, first: left.first, last: right.last, maxRank };
      runs[joined.first] = joined;
      runs[joined.last] = joined;
      closed.add(index);
    } else if (contained) {
      for (const run of [left, right]) run.maxRank = Math.min(run.maxRank, rank);
    }
  }
  return runs.filter((_, index) => !closed.has(index));
}

const wordsOf = (list: string): ReadonlySet<string> => new Set(list.split(' '));

/** Abbreviations that lead into a name or an example, in English and the larger European languages. */
const LEADS_ON = wordsOf(
  'mr mrs ms mx messrs dr drs prof rev fr st mt ft gen col maj capt cmdr lt sgt cpl pvt adm gov sen rep pres ' +
    'hon insp supt vs cf viz approx ca sr sra srta dra dña ud uds mme mlle mgr sig dott hr bzw vgl ggf inkl ' +
    'dhr mevr ул проф им тов',
);
/** Abbreviations only before a number: "No. 5", but "I said no. She left." */
const LEADS_TO_NUMBER = wordsOf(
  'no nos nr vol fig figs ch chap sec art pp op eq ext jan feb mar apr jun jul aug sep sept oct nov dec',
);
/** Longer than any abbreviation. */
const CONTEXT = 16;

/** Chinese and Japanese put no space after a sentence. */
const POSSIBLE_END =
  /[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}"'“*_]*(?:[ \u00a0\u202f]»)?\s+|[。！？][\p{Pe}\p{Pf}]*(?![。！？\p{Pe}\p{Pf}])/gu;

/** Whether the character at `at` is the full stop of an abbreviation, an initial or a list's number. */
function endsAbbreviation(text: string, at: number): boolean {
  if (text[at] !== '.') return false;
  const before = text.slice(Math.max(0, at - CONTEXT), at);
  if (/(^|\n)\s*\d{1,3}$/.test(before)) return true;
  const word = before.match(/[\p{L}\p{M}\d.'’]*$/u)?.[0].replace(/^['’.]+/, '') ?? '';
  const isInitials = word !== 'I' && /^(\p{Lu}|\p{Ll}|(\p{L}{1,2}\.)+\p{L})$/u.test(word);
  if (isInitials || LEADS_ON.has(word.toLowerCase())) return true;
  return LEADS_TO_NUMBER.has(word.toLowerCase()) && /^\s+\d/.test(text.slice(at + 1, at + CONTEXT));
}

/** Where one sentence surely ends and another begins. `Intl.Segmenter` would end one at "Dr." */
export const sentenceEnds: Breaks = (text) =>
  Array.from(text.matchAll(POSSIBLE_END)).flatMap(({ index, 0: ending }) => {
    const next = index + ending.length;
    const goesOn = /^\p{Ll}/u.test(text.slice(next, next + 2));
    return goesOn || endsAbbreviation(text, index) ? [] : [next];
  });

/** Where paragraphs end in a text that gives each one line. */
export const sentenceEndsAtLineEnds: Breaks = (text) =>
  sentenceEnds(text).filter(
    (at) => /\n[^\S\n]*$/.test(text.slice(Math.max(0, at - CONTEXT), at)) || text[at] === '\n',
  );

/** The spaces between words, but for one that follows an abbreviation. */
export const wordEnds: Breaks = (text) =>
  Array.from(text.matchAll(/[^\S\u00a0\u202f]+/g)).flatMap(({ index, 0: space }) =>
    endsAbbreviation(text, index - 1) ? [] : [index + space.length],
  );

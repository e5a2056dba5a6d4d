import { crc32 } from 'node:zlib';
import { MediaError } from '../../../../sdk/errors.js';
import { after, type Breaks, between, cut, pack, type TextSpan } from './text-breaks.js';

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

function fit(text: string, span: TextSpan, maxLength: number, [findBreaks, ...finer]: Breaks[]): TextSpan[] {
  if (!findBreaks) {
    const message = `A maxTextLength of ${maxLength} has no room for one character of the text. Raise it.`;
    throw new MediaError('INVALID_REQUEST', message);
  }
  const pieces = cut(text, span, findBreaks).flatMap((piece) =>
    piece.end - piece.start <= maxLength ? [piece] : fit(text, piece, maxLength, finer),
  );
  const rankOf = ({ start, end }: TextSpan): number => crc32(text.slice(start, end));
  return pack(pieces, (start, end) => end - start <= maxLength, rankOf);
}

/**
 * How release 0.1.0 split a text, to find the parts that it paid for. It must never change.
 * New requests use `splitText`.
 */
export function splitTextAsFirstReleased(text: string, maxLength: number): string[] {
  if (text.length <= maxLength) return [text];
  const plain = text.replace(/\r\n?/g, '\n');
  const spans = fit(plain, { start: 0, end: plain.length }, maxLength, breaksByPreference());
  return spans.map(({ start, end }) => plain.slice(start, end));
}

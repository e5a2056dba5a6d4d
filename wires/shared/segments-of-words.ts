import type { TranscriptSegment } from '../../sdk/index.js';

/** A silence this long ends a segment, so that speech without punctuation is divided too. */
const PAUSE_SECONDS = 1;

const SENTENCE_END = /\p{Sentence_Terminal}["'\p{Pe}\p{Pf}]?$/u;

/**
 * For a provider that times words only. A segment runs to the end of a sentence, a pause or another speaker.
 * Each word's `text` starts with the space before it, if there is one.
 */
export function segmentsOfWords(words: TranscriptSegment[]): TranscriptSegment[] {
  const segments: TranscriptSegment[] = [];
  let open: TranscriptSegment | undefined;
  for (const { text, start, end, speaker } of words) {
    if (open && open.speaker === speaker && start - open.end < PAUSE_SECONDS) {
      open.text += text;
      open.end = end;
    } else {
      open = { start, end, text: text.trimStart(), ...(speaker === undefined ? {} : { speaker }) };
      segments.push(open);
    }
    if (SENTENCE_END.test(text)) open = undefined;
  }
  return segments;
}

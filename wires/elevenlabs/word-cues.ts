import { type Cue, z } from '../../sdk/index.js';

/** ElevenLabs times each character of the text as it was sent, in three parallel lists. */
export const alignment = z.object({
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

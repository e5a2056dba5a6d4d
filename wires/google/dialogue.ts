export interface DialogueTurn {
  speaker: string;
  text: string;
}

/** A name and a colon at the start of a line. */
const LABEL = /^([^:：]+)[:：]/;

/**
 * Reads lines such as `Mara: Who goes there?` as turns. A line that names none of the speakers continues
 * the turn before it, and `opening` is whatever comes before the first turn.
 */
export function readDialogue(text: string, speakers: string[]): { opening: string; turns: DialogueTurn[] } {
  const opening = { text: '' };
  const turns: DialogueTurn[] = [];
  for (const line of text.split(/\r\n?|\n/)) {
    const [label = '', name] = LABEL.exec(line) ?? [];
    const speaker = speakers.find((known) => known.toLowerCase() === name?.trim().toLowerCase());
    if (speaker) turns.push({ speaker, text: line.slice(label.length) });
    else (turns.at(-1) ?? opening).text += `\n${line}`;
  }
  return {
    opening: opening.text.trim(),
    turns: turns.map(({ speaker, text }) => ({ speaker, text: text.trim() })),
  };
}

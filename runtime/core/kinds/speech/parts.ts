import { MediaError } from '../../../../sdk/errors.js';
import type { MediaRef } from '../../../../sdk/index.js';
import { canJoin, openAudioJoiner } from '../../formats/audio-joiner.js';
import type { Cuts, Part, Splitting, StoredCue, WholeRequest } from '../kind.js';
import { withinSound } from '../timed-words.js';
import { splitTextAsFirstReleased } from './first-release-cuts.js';
import { respell, spanIn } from './pronounce.js';
import { linesOf, pronunciationsOf, type Speech, turnsIn } from './script.js';
import { fitsOneRequest, splitText } from './split-text.js';

const MAX_PARTS = 10_000;

/** Wires are promised this much. */
const PREVIOUS_TEXT_LENGTH = 4000;
/** Enough for a voice to carry its tone across a cut. */
const NEXT_TEXT_LENGTH = 300;

type Line = ReturnType<typeof linesOf>[number];

/** A slice of `text`, without any half of a surrogate pair at either end. */
function excerpt(text: string, start: number, end: number): string | undefined {
  return (
    text
      .slice(Math.max(0, start), end)
      .replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '')
      .trim() || undefined
  );
}

/** Each part is hashed as a request for its own text, so that another long text that contains it reuses it. */
function partsOf(
  line: Line,
  texts: readonly string[],
  { input, wording }: WholeRequest,
  startAt = 0,
): Part[] {
  const { voice = input.voice, instructions = input.instructions, language = input.language, pauseMs } = line;
  const searched = line.text.replaceAll('\r', '\n');
  const turns = voice === undefined ? turnsIn(searched, wording) : [];
  let cursor = startAt;
  return texts.map((text, index) => {
    const found = searched.indexOf(text, cursor);
    const at = found < 0 ? cursor : found;
    cursor = at + text.length;
    const hints = {
      previousText: excerpt(searched, at - PREVIOUS_TEXT_LENGTH, at),
      nextText: excerpt(searched, cursor, cursor + NEXT_TEXT_LENGTH),
    };
    const placement = { from: line.from + at, pauseMs: index === texts.length - 1 ? pauseMs : undefined };
    // A part that starts inside a turn names its speaker, so that the speaker is in its hash.
    const turn = turns.findLast((one) => one.at <= at);
    const label = turn && turn.at < at ? `${turn.speaker}: ` : '';
    return {
      input: { text: label + text, script: undefined, voice, instructions, language },
      hints,
      weight: text.length,
      placement,
    };
  });
}

/** Short parts make an edit cheap. A text that fits is cut only where its parts are sure to join. */
function wantsSmallParts(
  { hasOwnTextLimit, format, isBuiltInWire, limits }: WholeRequest,
  text: string,
): boolean {
  if (hasOwnTextLimit) return false;
  return !fitsOneRequest(text, limits) || (format === undefined ? isBuiltInWire : canJoin(format));
}

function refuseUnjoinable({ input, slotName, format }: WholeRequest, count: number): void {
  const cause = input.script
    ? 'A script is bought line by line'
    : `The text is more than slot "${slotName}" takes at once`;
  if (format !== undefined && !canJoin(format)) {
    const remedy = 'Ask for "mp3" or "wav", or send less text';
    throw new MediaError('INVALID_REQUEST', `${cause}, and ${format} parts cannot be joined. ${remedy}.`);
  }
  if (count > MAX_PARTS)
    throw new MediaError('TOO_LARGE', `${cause}, and needs over ${MAX_PARTS} parts. Send less text.`);
}

/**
 * Cuts a line as it is sent where its written text was cut. A new spelling then moves no cut, and only the parts
 * that have the word are bought again.
 */
function respelt(written: string, texts: readonly string[], { wording }: WholeRequest): string[] {
  const searched = written.replaceAll('\r', '\n');
  const sent = respell(searched, pronunciationsOf(wording));
  if (sent.respellings.length === 0) return [...texts];
  let [cursor, sentCursor] = [0, 0];
  return texts.flatMap((text) => {
    const from = Math.max(cursor, searched.indexOf(text, cursor));
    cursor = from + text.length;
    const span = spanIn('sent', sent.respellings, { from, to: cursor });
    const part = sent.text.slice(Math.max(sentCursor, span.from), span.to).trim();
    sentCursor = span.to;
    return part ? [part] : [];
  });
}

function textsOf(line: Line, written: string, whole: WholeRequest): string[] {
  const cut = (text: string): string[] =>
    splitText(text, whole.limits, { small: wantsSmallParts(whole, text) });
  const asSent = cut(line.text);
  if (line.text === written || asSent.length === 1) return asSent;
  return respelt(written, cut(written), whole).flatMap((text) => splitText(text, whole.limits));
}

/** Release 0.1.0 cut a text at other places, and what it paid for must still be found. */
function firstReleaseParts(line: Line, written: string, whole: WholeRequest): Cuts['earlier'] {
  const { limits } = whole;
  if (!limits.maxTextLength || written.length <= limits.maxTextLength) return undefined;
  const texts = respelt(written, splitTextAsFirstReleased(written, limits.maxTextLength), whole);
  if (texts.length > MAX_PARTS) return undefined;
  return partsOf(line, texts, whole).map((part, index) => ({
    ...part,
    recut: () => partsOf(line, splitText(texts[index] ?? '', limits), whole, part.placement?.from),
  }));
}

export const splitting: Splitting = {
  split(whole) {
    const speech: Speech = whole.input;
    const lines = linesOf(speech);
    const written = linesOf(whole.written).map(({ text }) => text);
    const parts = lines.flatMap((line, index) =>
      partsOf(line, textsOf(line, written[index] ?? '', whole), whole),
    );
    if (!speech.script && parts.length === 1 && parts[0]?.input.text === speech.text) return undefined;
    refuseUnjoinable(whole, parts.length);
    return {
      parts,
      earlier: speech.script ? undefined : firstReleaseParts(lines[0] as Line, written[0] ?? '', whole),
    };
  },

  async join(parts, { read, keep, onAudio }) {
    const joiner = openAudioJoiner();
    const cues: StoredCue[] = [];
    try {
      for await (const { assets, part, cues: own = [] } of parts) {
        const asset = assets[0] as MediaRef;
        const { mime } = asset;
        const { from = 0, pauseMs } = part.placement ?? {};
        const { live, start, end } = await joiner.add({ bytes: await read(asset), mime }, { pauseMs });
        onAudio?.({ mime, bytes: live });
        cues.push({ start, end, from, to: from + part.weight, isPart: true });
        for (const cue of withinSound(own, end - start).timed) {
          cues.push({
            ...cue,
            start: start + cue.start,
            end: start + cue.end,
            from: from + cue.from,
            to: from + cue.to,
          });
        }
      }
      return { assets: [await keep(await joiner.finish())], cues };
    } finally {
      await joiner.dispose();
    }
  },
};

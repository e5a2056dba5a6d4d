import { MediaError, withoutFullStop } from '../../../sdk/errors.js';
import { providerMessage } from '../../../sdk/reply-failure.js';
import { WINDOW_BYTES } from './byte-view.js';
import { isText } from './mime.js';
import type { ScratchFile } from './scratch-file.js';

type Measures = {
  /** As shown, after any rotation that the file asks for. */
  width?: number;
  height?: number;
  durationMs?: number;
};

/** What the bytes of a file that is fit to store say about it. */
export interface MediaFacts {
  mime: string;
  measures: Measures;
}

/** For sound that is all there, but would not all be played: writes it out as one file with a true header. */
export interface Repair {
  repair(into: ScratchFile): Promise<void>;
}

export function durationOf(seconds: number | undefined): Measures {
  return seconds && seconds > 0 && Number.isFinite(seconds) ? { durationMs: Math.round(seconds * 1000) } : {};
}

export type MediaFamily = 'image' | 'audio' | 'video';

const NOUNS: Record<MediaFamily, string> = { image: 'an image', audio: 'audio', video: 'a video' };

/** Text that stands where media should is often the media itself, still in base64. */
const ENCODED_PAYLOAD = /[\w+/=-]{64,}/g;

export function invalidMedia(
  cause: string,
  remedy = "Try again; if it persists, check the slot's model and wire.",
): MediaError {
  return new MediaError('INVALID_MEDIA', `${withoutFullStop(cause)}. ${remedy}`);
}

/** For a file of the right type that would not open or play in full. */
export function damaged(mime: string): MediaError {
  return invalidMedia(`The provider's ${mime} file is cut short or damaged`);
}

/** For bytes that are something else: says what they are, in the provider's words if they are text. */
export function notMedia(family: MediaFamily, file: Buffer, found: string | undefined): MediaError {
  const expected = `Expected ${NOUNS[family]} from the provider`;
  if (file.length === 0) return invalidMedia(`${expected}, but got an empty file`);
  if (!isText(file)) return invalidMedia(`${expected}, but got ${found ?? 'bytes of no known type'}`);
  const said = providerMessage(new TextDecoder().decode(file.subarray(0, WINDOW_BYTES)))
    .replace(/(https?:\/\/[^\s?]*)\?[^\s"']*/g, '$1')
    .replace(ENCODED_PAYLOAD, '…');
  return invalidMedia(`${expected}, but got text: ${said}`, "Check the slot's baseUrl, model and wire.");
}

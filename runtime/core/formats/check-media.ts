import { MediaError } from '../../../sdk/errors.js';
import { type ByteReader, viewOf, WINDOW_BYTES } from './byte-view.js';
import { audioTypeOf, inspectAudio, inspectRecording, isSilentFilm } from './inspect-audio.js';
import { IMAGE_TYPES, inspectImage } from './inspect-image.js';
import { inspectVideo } from './inspect-video.js';
import { invalidMedia, type MediaFacts, type MediaFamily, type Repair } from './inspection.js';
import { formatName, sniffMime } from './mime.js';
import { openScratchFile, type ScratchFile, writeAll } from './scratch-file.js';

/** A file in memory that is fit to store. */
export interface CheckedMedia extends MediaFacts {
  /** The very array that was checked, unless it needed a true header. */
  bytes: Uint8Array;
}

/** A file that is fit to store, kept on disk if it is large. Its owner must call `dispose`. */
export interface SpooledMedia extends MediaFacts {
  size: number;
  /** May be called again. What it gives can be read until `dispose`. */
  content(): Promise<Uint8Array | Blob>;
  dispose(): Promise<void>;
}

type Inspector = (file: ByteReader, claimedMime: string) => Promise<MediaFacts | Repair>;

const INSPECTORS: Record<MediaFamily, Inspector> = {
  image: inspectImage,
  audio: inspectAudio,
  video: inspectVideo,
};

/** A repaired file is measured like any other, so its header and its measures cannot disagree. */
async function repairInto(scratch: ScratchFile, { repair }: Repair, inspect: Inspector): Promise<MediaFacts> {
  await repair(scratch);
  const found = await inspect(scratch.reader(), '');
  if ('repair' in found) throw invalidMedia("The provider's audio is too damaged to be made into one file");
  return found;
}

async function check(inspect: Inspector, bytes: Uint8Array, claimedMime: string): Promise<CheckedMedia> {
  const found = await inspect(viewOf(bytes), claimedMime);
  if (!('repair' in found)) return { bytes, ...found };
  const repaired = openScratchFile(Infinity);
  const facts = await repairInto(repaired, found, inspect);
  return { bytes: repaired.reader().subarray(0, repaired.size()), ...facts };
}

/**
 * Makes sure that a provider's output is a whole file of the family, or throws `INVALID_MEDIA`.
 * The bytes decide the type. The claim counts only for bare PCM, which has no signature.
 */
export function checkMedia(family: MediaFamily, bytes: Uint8Array, claimedMime = ''): Promise<CheckedMedia> {
  return check(INSPECTORS[family], bytes, claimedMime);
}

/** What is wrong with a file in a request. Only a file of a format that is read can be called damaged. */
async function faultOf(family: MediaFamily, file: Buffer, claimedMime: string): Promise<string> {
  const head = file.subarray(0, WINDOW_BYTES);
  const found = await sniffMime(head);
  if (family === 'image' && found && !IMAGE_TYPES.includes(found))
    return `is ${formatName(found)}, and a picture must be PNG, JPEG, GIF, WebP, AVIF, HEIC, BMP or SVG`;
  if (family === 'audio') {
    const type = await audioTypeOf(file, claimedMime).catch(() => undefined);
    if (found && !type) return `is ${formatName(found)}, and not a recording`;
    if (type && (await isSilentFilm(file, type))) return 'has no sound';
  }
  return `is damaged or is not a valid ${family} file`;
}

/** Like {@link checkMedia}, for a file in a request. A video with sound counts as audio, as it does for providers. */
export function checkInput(family: MediaFamily, bytes: Uint8Array, claimedMime = ''): Promise<CheckedMedia> {
  const inspect = family === 'audio' ? inspectRecording : INSPECTORS[family];
  return check(inspect, bytes, claimedMime).catch(async (cause: unknown) => {
    const problem = `A file in the request ${await faultOf(family, viewOf(bytes), claimedMime)}`;
    throw new MediaError('INVALID_MEDIA', `${problem}, so nothing was sent. Pass another.`, { cause });
  });
}

export function spooled(scratch: ScratchFile, facts: MediaFacts): SpooledMedia {
  return { ...facts, size: scratch.size(), content: scratch.content, dispose: scratch.dispose };
}

/** Makes the checks of {@link checkMedia} on a file that is written already. It takes the file over. */
export async function checkScratchFile(
  family: MediaFamily,
  received: ScratchFile,
  claimedMime = '',
): Promise<SpooledMedia> {
  const repaired = openScratchFile();
  try {
    const found = await INSPECTORS[family](received.reader(), claimedMime);
    if (!('repair' in found)) return spooled(received, found);
    const facts = await repairInto(repaired, found, INSPECTORS[family]);
    await received.dispose();
    return spooled(repaired, facts);
  } catch (error) {
    await Promise.allSettled([received.dispose(), repaired.dispose()]);
    throw error;
  }
}

/** Makes the checks of {@link checkMedia} on a stream, without holding a large file whole. */
export async function spoolMedia(
  family: MediaFamily,
  body: AsyncIterable<Uint8Array>,
  claimedMime = '',
): Promise<SpooledMedia> {
  const received = openScratchFile();
  try {
    await writeAll(received, body);
  } catch (error) {
    await Promise.allSettled([received.dispose()]);
    throw error;
  }
  return checkScratchFile(family, received, claimedMime);
}

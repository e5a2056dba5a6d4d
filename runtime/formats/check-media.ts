import { containerSeconds } from './audio-containers.js';
import { audioTypeOf, BARE_PCM, claimedPcmFormat } from './audio-type.js';
import { viewOf } from './byte-view.js';
import { SIZE_READERS } from './image-size.js';
import { damaged, type MediaFamily, notMedia } from './invalid-media.js';
import { baseMime } from './mime.js';
import { readMp3 } from './mp3.js';
import { sniffMime } from './sniff.js';
import { isSvgDocument } from './svg.js';
import { readWav, type Wav, wholeSamples, writeWav } from './wav.js';

/** A file that is fit to store, with what its bytes say about it. */
export interface CheckedMedia {
  /** The very array that was checked, unless it needed a header. */
  bytes: Uint8Array;
  mime: string;
  measures: { width?: number; height?: number; durationMs?: number };
}

const SVG = 'image/svg+xml';

async function checkImage(bytes: Uint8Array, claimedMime: string): Promise<CheckedMedia> {
  const file = viewOf(bytes);
  const mime = await sniffMime(file);
  const readSize = mime && SIZE_READERS.get(mime);
  if (readSize) {
    const size = readSize(file);
    if (!size || size.width < 1 || size.height < 1) throw damaged(mime);
    return { bytes, mime, measures: size };
  }
  // SVG can carry script, so it is taken only from a provider that says it sends SVG.
  if (baseMime(claimedMime) === SVG && isSvgDocument(file)) return { bytes, mime: SVG, measures: {} };
  throw notMedia('image', file, mime);
}

function timed(bytes: Uint8Array, mime: string, seconds: number | undefined): CheckedMedia {
  return { bytes, mime, measures: seconds === undefined ? {} : { durationMs: Math.round(seconds * 1000) } };
}

function playableWav(bytes: Uint8Array, { format, samples, sizesAreTrue }: Wav): CheckedMedia {
  const playable = sizesAreTrue ? bytes : writeWav(format, [samples]);
  return timed(playable, 'audio/wav', samples.length / format.bytesPerSecond);
}

async function checkAudio(bytes: Uint8Array, claimedMime: string): Promise<CheckedMedia> {
  const file = viewOf(bytes);
  const mime = await audioTypeOf(file, claimedMime);
  switch (mime) {
    case BARE_PCM: {
      const format = claimedPcmFormat(claimedMime);
      return playableWav(bytes, { format, samples: wholeSamples(format, file), sizesAreTrue: false });
    }
    case 'audio/wav':
      return playableWav(bytes, readWav(file));
    case 'audio/mpeg': {
      const { first, frameLengths } = readMp3(file);
      return timed(bytes, mime, (frameLengths.length * first.samples) / first.rate);
    }
    default:
      return timed(bytes, mime, await containerSeconds(file, mime));
  }
}

/**
 * Makes sure that a provider's output is a whole file of the family, or throws `INVALID_MEDIA`.
 * The bytes decide the type. The claim counts only for bare PCM and SVG, which have no signature.
 */
export function checkMedia(family: MediaFamily, bytes: Uint8Array, claimedMime = ''): Promise<CheckedMedia> {
  return family === 'image' ? checkImage(bytes, claimedMime) : checkAudio(bytes, claimedMime);
}

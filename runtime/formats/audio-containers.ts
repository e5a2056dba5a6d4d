import { tagAt } from './byte-view.js';
import { damaged, invalidMedia } from './invalid-media.js';
import { readBoxes } from './iso-boxes.js';
import { id3Length } from './mp3.js';

/** Header pages stand at position 0, so a whole file ends with a page that is further on. */
function isWholeOgg(file: Buffer): boolean {
  let hasSound = false;
  let at = 0;
  while (tagAt(file, at) === 'OggS') {
    if (at + 27 > file.length) return false;
    hasSound = file.readBigInt64LE(at + 6) > 0n;
    const segments = file.readUInt8(at + 26);
    at += file.subarray(at + 27, at + 27 + segments).reduce((sum, size) => sum + size, 27 + segments);
  }
  return hasSound && at <= file.length;
}

export function isWholeAdts(file: Buffer): boolean {
  let at = 0;
  while (at + 7 <= file.length && file.readUInt16BE(at) >>> 4 === 0xfff) {
    const length = (file.readUInt32BE(at + 3) >>> 13) & 0x1fff;
    if (length < 7) return false;
    at += length;
  }
  return at > 0 && (at === file.length || tagAt(file, at, 3) === 'TAG');
}

function isWholeMp4(file: Buffer): boolean {
  const boxes = readBoxes(file);
  return Boolean(boxes?.has('moov') && boxes.get('mdat')?.length);
}

function isWholeAiff(file: Buffer): boolean {
  return file.includes('SSND') && file.readUInt32BE(4) + 8 <= file.length;
}

/** FLAC frames state no length, so this sees only that sound follows the metadata. */
function hasFlacFrames(file: Buffer): boolean {
  for (let at = 4; at + 4 <= file.length; ) {
    const isLast = file.readUInt8(at) & 0x80;
    at += 4 + file.readUIntBE(at + 1, 3);
    if (isLast) return file[at] === 0xff;
  }
  return false;
}

const WEBM_SEGMENT = Buffer.from('18538067', 'hex');
const WEBM_CLUSTER = Buffer.from('1f43b675', 'hex');

function isWholeWebm(file: Buffer): boolean {
  const segmentAt = file.indexOf(WEBM_SEGMENT);
  if (segmentAt < 0 || !file.includes(WEBM_CLUSTER, segmentAt + 4)) return false;
  // The size's leading zeros give its width. All ones mean "unknown", as a live recording writes.
  const lead = file.readUInt8(segmentAt + 4);
  const width = Math.clz32(lead) - 23;
  const rest = file.subarray(segmentAt + 5, segmentAt + 4 + width);
  const size = rest.reduce((sum, byte) => sum * 256 + byte, lead & (0xff >> width));
  return size >= 2 ** (7 * width) - 1 || segmentAt + 4 + width + size <= file.length;
}

const IS_WHOLE = new Map([
  ['audio/ogg', isWholeOgg],
  ['audio/aac', isWholeAdts],
  ['audio/mp4', isWholeMp4],
  ['audio/aiff', isWholeAiff],
  ['audio/flac', hasFlacFrames],
  ['audio/webm', isWholeWebm],
]);

/** Checks audio other than WAV and MP3, and gives its length. A streamed FLAC or WebM file states none. */
export async function containerSeconds(file: Buffer, mime: string): Promise<number | undefined> {
  if (!IS_WHOLE.get(mime)?.(file.subarray(id3Length(file, 0)))) throw damaged(mime);
  const { parseBuffer } = await import('music-metadata');
  const parsed = await parseBuffer(file, mime, { duration: true, skipCovers: true }).catch(() => undefined);
  if (!parsed) throw damaged(mime);
  const { sampleRate, duration } = parsed.format;
  if (!sampleRate) throw invalidMedia(`The provider's ${mime} file has no audio track`);
  return duration && Number.isFinite(duration) && duration > 0 ? duration : undefined;
}

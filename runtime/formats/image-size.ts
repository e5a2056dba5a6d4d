import { tagAt } from './byte-view.js';
import { readBoxes } from './iso-boxes.js';

export interface ImageSize {
  width: number;
  height: number;
}

/** Undefined for a file that is not whole. Readers hop between headers and never touch the pixels. */
type SizeReader = (file: Buffer) => ImageSize | undefined;

function pngSize(file: Buffer): ImageSize | undefined {
  if (tagAt(file, 12) !== 'IHDR') return undefined;
  let hasPixels = false;
  for (let at = 8; at + 12 <= file.length; at += 12 + file.readUInt32BE(at)) {
    const name = tagAt(file, at + 4);
    hasPixels ||= name === 'IDAT';
    if (name === 'IEND' && hasPixels) return { width: file.readUInt32BE(16), height: file.readUInt32BE(20) };
  }
  return undefined;
}

const JPEG_START_OF_SCAN = 0xda;
const JPEG_END = Uint8Array.of(0xff, 0xd9);
const JPEG_FRAME_MARKERS = [0xc0, 0xc1, 0xc2, 0xc3, 0xc5, 0xc6, 0xc7, 0xc9, 0xca, 0xcb, 0xcd, 0xce, 0xcf];

function jpegSize(file: Buffer): ImageSize | undefined {
  let size: ImageSize | undefined;
  for (let at = 2; at + 9 <= file.length && file[at] === 0xff; ) {
    const marker = file.readUInt8(at + 1);
    // An end marker before the scan is only a thumbnail's.
    if (marker === JPEG_START_OF_SCAN) return file.lastIndexOf(JPEG_END) > at ? size : undefined;
    if (JPEG_FRAME_MARKERS.includes(marker)) {
      size = { width: file.readUInt16BE(at + 7), height: file.readUInt16BE(at + 5) };
    }
    at += marker === 0xff ? 1 : 2 + file.readUInt16BE(at + 2);
  }
  return undefined;
}

const GIF_EXTENSION = 0x21;
const GIF_PICTURE = 0x2c;
const GIF_END = 0x3b;

function gifSize(file: Buffer): ImageSize | undefined {
  const paletteBytes = (flags = 0): number => (flags & 0x80 ? 6 << (flags & 7) : 0);
  let hasPixels = false;
  let at = 13 + paletteBytes(file[10]);
  while (file[at] === GIF_EXTENSION || file[at] === GIF_PICTURE) {
    hasPixels ||= file[at] === GIF_PICTURE;
    at += file[at] === GIF_PICTURE ? 11 + paletteBytes(file[at + 9]) : 2;
    while (file[at]) at += 1 + file.readUInt8(at);
    at++;
  }
  if (!hasPixels || file[at] !== GIF_END) return undefined;
  return { width: file.readUInt16LE(6), height: file.readUInt16LE(8) };
}

function webpSize(file: Buffer): ImageSize | undefined {
  if (file.length <= 30 || file.readUInt32LE(4) + 8 > file.length) return undefined;
  switch (tagAt(file, 12)) {
    case 'VP8 ':
      return { width: file.readUInt16LE(26) & 0x3fff, height: file.readUInt16LE(28) & 0x3fff };
    case 'VP8L': {
      const bits = file.readUInt32LE(21);
      return { width: (bits & 0x3fff) + 1, height: ((bits >>> 14) & 0x3fff) + 1 };
    }
    case 'VP8X':
      return { width: file.readUIntLE(24, 3) + 1, height: file.readUIntLE(27, 3) + 1 };
    default:
      return undefined;
  }
}

function heifSize(file: Buffer): ImageSize | undefined {
  const boxes = readBoxes(file);
  const meta = boxes?.get('meta');
  if (!meta || !boxes?.get('mdat')?.length) return undefined;
  // Tiles and thumbnails state their extents too. The picture's are the largest.
  let largest = { width: 0, height: 0 };
  for (let at = meta.indexOf('ispe'); at >= 0 && at + 16 <= meta.length; at = meta.indexOf('ispe', at + 4)) {
    const size = { width: meta.readUInt32BE(at + 8), height: meta.readUInt32BE(at + 12) };
    if (size.width * size.height > largest.width * largest.height) largest = size;
  }
  return largest;
}

function bmpSize(file: Buffer): ImageSize | undefined {
  if (file.length <= 54 || file.readUInt32LE(2) > file.length) return undefined;
  // A negative height says that the rows run downward.
  return { width: file.readInt32LE(18), height: Math.abs(file.readInt32LE(22)) };
}

/** The raster formats that are stored as generated images. */
export const SIZE_READERS: ReadonlyMap<string, SizeReader> = new Map([
  ['image/png', pngSize],
  ['image/jpeg', jpegSize],
  ['image/gif', gifSize],
  ['image/webp', webpSize],
  ['image/avif', heifSize],
  ['image/heic', heifSize],
  ['image/heif', heifSize],
  ['image/bmp', bmpSize],
]);

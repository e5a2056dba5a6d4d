import { inflateSync } from 'node:zlib';
import { type ByteReader, sliceOf, tagAt, viewOf, WINDOW_BYTES } from './byte-view.js';
import { type Box, findBox, readBoxes } from './container-files.js';
import { damaged, type MediaFacts, notMedia } from './inspection.js';
import { mimeBySignature, sniffMime } from './mime.js';
import { PICTURE_TYPES, type PictureHeader, readPictureHeader } from './picture-header.js';

const HEIF_TYPES = ['image/avif', 'image/heic', 'image/heif'];
/** The raster formats that are read. */
export const IMAGE_TYPES = [...PICTURE_TYPES, ...HEIF_TYPES];

/** A box's version and flags. */
const VERSION_BYTES = 4;

/** The positions, from 1, of an item's properties in the list that all items share. */
function propertyPositions(associations: ByteReader, item: number): number[] {
  const idBytes = associations.at(0) === 0 ? 2 : 4;
  const positionBytes = (associations.at(3) ?? 0) & 1 ? 2 : 1;
  for (let at = 8; at + idBytes < associations.length; ) {
    const listAt = at + idBytes + 1;
    const list = associations.subarray(listAt, listAt + (associations.at(listAt - 1) ?? 0) * positionBytes);
    if (associations.subarray(at, at + idBytes).readUIntBE(0, idBytes) === item) {
      // The top bit only marks a property as essential.
      return Array.from(
        { length: Math.floor(list.length / positionBytes) },
        (_, index) => list.readUIntBE(index * positionBytes, positionBytes) % 2 ** (8 * positionBytes - 1),
      );
    }
    at = listAt + list.length;
  }
  return [];
}

/** Tiles and thumbnails have properties too, so only the primary item's count. */
function primaryProperties(meta: ByteReader): Box[] {
  const boxes = readBoxes(sliceOf(meta, VERSION_BYTES));
  const [primary, group] = [findBox(boxes, 'pitm'), findBox(boxes, 'iprp')];
  const groupBoxes = group && readBoxes(group);
  const [shared, associations] = [findBox(groupBoxes, 'ipco'), findBox(groupBoxes, 'ipma')];
  if (!primary || primary.length < 6 || !shared || !associations) return [];
  const item = primary.at(0) === 0 ? primary.readUInt16BE(4) : primary.readUInt32BE(primary.length - 4);
  const properties = readBoxes(shared) ?? [];
  return propertyPositions(associations, item).flatMap((position) => properties[position - 1] ?? []);
}

/** The size at which an AVIF or HEIC picture is shown: cropped, then turned. Undefined if it is not whole. */
function readHeif(file: ByteReader): PictureHeader | undefined {
  const boxes = readBoxes(file);
  const meta = findBox(boxes, 'meta');
  if (!meta || !findBox(boxes, 'mdat')) return undefined;
  const properties = primaryProperties(meta);
  const [extent, crop, rotation] = ['ispe', 'clap', 'irot'].map((name) => findBox(properties, name));
  if (!extent || extent.length < 12) return undefined;
  const side = (index: number): number => {
    const stored = extent.readUInt32BE(VERSION_BYTES + 4 * index);
    if (!crop || crop.length < 16) return stored;
    const cropped = Math.round(crop.readUInt32BE(8 * index) / crop.readUInt32BE(8 * index + 4));
    return Math.min(stored, cropped || stored);
  };
  const isTurned = (rotation?.at(0) ?? 0) % 2 === 1;
  return { width: side(isTurned ? 1 : 0), height: side(isTurned ? 0 : 1), isWhole: true };
}

/** Only so much of each end is read. */
const END_BYTES = 1024 * 1024;

const PROLOG_ITEM = /\s*(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE\s+svg[^[>]*(?:\[[^\]]*\]\s*)?>)/sy;

/** Whether this is an SVG document from its root to its end, and not a page that holds a drawing. */
function isSvgDocument(file: ByteReader): boolean {
  const tailAt = Math.max(END_BYTES, file.length - END_BYTES);
  const text = new TextDecoder().decode(
    Buffer.concat([file.subarray(0, END_BYTES), file.subarray(tailAt, tailAt + END_BYTES)]),
  );
  const prolog = new RegExp(PROLOG_ITEM);
  let rootAt = 0;
  while (prolog.test(text)) rootAt = prolog.lastIndex;
  let root = text.slice(rootAt).trim();
  while (root.endsWith('-->')) root = root.slice(0, Math.max(0, root.lastIndexOf('<!--'))).trimEnd();
  return /^<svg[\s>]/.test(root) && (/<\/svg\s*>$/.test(root) || /^<svg[^<>]*\/>$/.test(root));
}

export async function inspectImage(file: ByteReader): Promise<MediaFacts> {
  const head = file.subarray(0, WINDOW_BYTES);
  const mime = await sniffMime(head);
  if (mime && IMAGE_TYPES.includes(mime)) {
    const header = HEIF_TYPES.includes(mime) ? readHeif(file) : readPictureHeader(file, mime);
    if (!header?.isWhole || header.width < 1 || header.height < 1) throw damaged(mime);
    return { mime, measures: { width: header.width, height: header.height } };
  }
  if (isSvgDocument(file)) return { mime: 'image/svg+xml', measures: {} };
  throw notMedia('image', head, mime);
}

/** 2048×2048 in 8-bit RGBA. Unpacking more would hold up other work. */
const MAX_PIXEL_BYTES = 2048 * 2048 * 4;
/** By colour type, for the two that have an alpha channel. */
const PNG_CHANNELS = new Map([
  [4, 2],
  [6, 4],
]);

/** By the first chunk's name. A plain lossy picture has no alpha. */
const WEBP_FLAGS_AT = new Map([
  ['VP8X', 20],
  ['VP8L', 24],
]);

function pngChunks(file: Buffer, name: string): Buffer[] {
  const chunks: Buffer[] = [];
  for (let at = 8; at + 12 <= file.length; at += 12 + file.readUInt32BE(at)) {
    if (tagAt(file, at + 4) === name) chunks.push(file.subarray(at + 8, at + 8 + file.readUInt32BE(at)));
  }
  return chunks;
}

/**
 * What a row's filter stores for an alpha of 255, if the pixels before it are opaque too. Knowing this saves
 * undoing the filter. A neighbour beyond the edge counts as 0.
 */
function storedOpaque(filter: number | undefined, left: number, above: number): number {
  const predicted = [0, left, above, (left + above) >> 1, left || above][filter ?? 0] ?? 0;
  return 255 - predicted;
}

function pngHasTransparency(file: Buffer): boolean | undefined {
  const [header] = pngChunks(file, 'IHDR');
  if (header?.length !== 13) return undefined;
  const channels = PNG_CHANNELS.get(header.readUInt8(9));
  if (!channels) return pngChunks(file, 'tRNS').length > 0;
  const [width, height] = [header.readUInt32BE(0), header.readUInt32BE(4)];
  const sampleBytes = header.readUInt8(8) === 16 ? 2 : 1;
  const pixelBytes = channels * sampleBytes;
  const isInterlaced = header.readUInt8(12) !== 0;
  if (isInterlaced || width * height * pixelBytes > MAX_PIXEL_BYTES || width === 0) return undefined;
  const rowBytes = 1 + width * pixelBytes;
  let rows: Buffer;
  try {
    rows = inflateSync(Buffer.concat(pngChunks(file, 'IDAT')), { maxOutputLength: rowBytes * height });
  } catch {
    return undefined;
  }
  for (let rowAt = 0; rowAt < rows.length; rowAt += rowBytes) {
    const above = rowAt === 0 ? 0 : 255;
    const firstAt = rowAt + 1 + pixelBytes - sampleBytes;
    if (rows[firstAt] !== storedOpaque(rows[rowAt], 0, above)) return true;
    const opaque = storedOpaque(rows[rowAt], 255, above);
    for (let at = firstAt + pixelBytes; at < rowAt + rowBytes; at += pixelBytes)
      if (rows[at] !== opaque) return true;
  }
  return false;
}

/** Encoders leave the alpha flag off for an opaque picture. */
function webpHasTransparency(file: Buffer): boolean {
  const flagsAt = WEBP_FLAGS_AT.get(tagAt(file, 12));
  return flagsAt !== undefined && ((file[flagsAt] ?? 0) & 0x10) !== 0;
}

/**
 * Whether any of a picture is see-through. An ordinary PNG's pixels are looked at, since an alpha channel is
 * often all opaque. Other formats are judged by their headers. Undefined where that cannot be told cheaply.
 */
export function hasTransparency(bytes: Uint8Array): boolean | undefined {
  const file = viewOf(bytes);
  const mime = mimeBySignature(file);
  if (mime === 'image/png') return pngHasTransparency(file);
  if (mime === 'image/webp') return webpHasTransparency(file);
  if (mime === 'image/jpeg') return false;
  // AVIF and HEIC keep alpha as an auxiliary picture.
  const meta = tagAt(file, 4) === 'ftyp' ? findBox(readBoxes(file), 'meta') : undefined;
  return meta && /auxiliary:alpha|hevc:2015:auxid:1/.test(tagAt(meta, 0, meta.length));
}

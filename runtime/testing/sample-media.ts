import { createHash } from 'node:crypto';
import { crc32, deflateSync } from 'node:zlib';
import { pcmFormat, writeWav } from '../core/formats/wav.js';

/** Incompressible bytes that depend on the seed alone. */
function noise(seed: string | number, length: number): Buffer {
  return createHash('shake128', { outputLength: length }).update(String(seed)).digest();
}

function pngChunk(name: string, data: Uint8Array): Buffer {
  const chunk = Buffer.alloc(data.length + 12);
  chunk.writeUInt32BE(data.length, 0);
  chunk.write(name, 4);
  chunk.set(data, 8);
  chunk.writeUInt32BE(crc32(chunk.subarray(4, -4)), chunk.length - 4);
  return chunk;
}

/** `rows` each start with a zero, which means no filter, and go on in 8-bit RGB. */
function png(seed: string | number, rows: Buffer[], width: number, bytes = 0): Uint8Array {
  const header = Buffer.alloc(13);
  header.writeUInt32BE(width, 0);
  header.writeUInt32BE(rows.length, 4);
  header.set([8, 2], 8);
  const picture = Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    pngChunk('IHDR', header),
    pngChunk('IDAT', deflateSync(Buffer.concat(rows))),
  ]);
  const end = pngChunk('IEND', Buffer.alloc(0));
  // Decoders skip a private chunk. It is never empty, because two seeds can share a colour.
  const padding = noise(seed, Math.max(16, Math.round(bytes) - picture.length - end.length - 12));
  return new Uint8Array(Buffer.concat([picture, pngChunk('paDd', padding), end]));
}

const plainRow = (width: number, colour: Uint8Array): Buffer => Buffer.alloc(1 + width * 3).fill(colour, 1);

/** A valid PNG of one colour, different for each seed. `bytes` pads it to that size with noise. */
export function samplePng(
  seed: string | number = 0,
  options: { width?: number; height?: number; bytes?: number } = {},
): Uint8Array {
  const { width = 16, height = 16, bytes } = options;
  return png(seed, Array(height).fill(plainRow(width, noise(seed, 3))), width, bytes);
}

/** A 16×16 PNG with an 8×8 square on a plain `#rrggbb` ground. The square is dull, so no vivid colour is near it. */
export function squarePng(seed: string, ground: string, bytes?: number): Uint8Array {
  const empty = plainRow(16, Buffer.from(ground.slice(1), 'hex'));
  const dull = noise(seed, 3).map((level) => 96 + (level % 64));
  const crossing = Buffer.from(empty).fill(dull, 1 + 4 * 3, 1 + 12 * 3);
  const rows = Array.from({ length: 16 }, (_, y) => (y >= 4 && y < 12 ? crossing : empty));
  return png(seed, rows, 16, bytes);
}

/** A tone as a 16-bit mono WAV file, different for each seed. By default a quarter second at 24 kHz. */
export function sampleWav(
  seed: string | number = 0,
  options: { seconds?: number; rate?: number } = {},
): Uint8Array {
  const { seconds = 0.25, rate = 24_000 } = options;
  const dither = noise(seed, 32);
  const pitch = 220 + dither.readUInt8(0) * 2;
  const samples = Buffer.alloc(Math.round(seconds * rate) * 2);
  for (let index = 0; index < samples.length / 2; index++) {
    const tone = Math.round(6000 * Math.sin((2 * Math.PI * pitch * index) / rate));
    samples.writeInt16LE(tone + (dither.readUInt8(index % dither.length) % 16), index * 2);
  }
  return new Uint8Array(writeWav(pcmFormat(rate, 1), [samples]));
}

/** Silence as an MP3 file, different for each seed. By default a quarter second; frames last 24 ms. */
export function sampleMp3(seed: string | number = 0, options: { seconds?: number } = {}): Uint8Array {
  const { seconds = 0.25 } = options;
  const frame = Buffer.alloc(192);
  frame.set([0xff, 0xfb, 0x54, 0xc0]); // MPEG-1 layer III, 64 kbit/s, 48 kHz, mono
  // A frame's unused end is ancillary data, which decoders pass over.
  frame.write(noise(seed, 16).toString('hex'), 160);
  const frames = Math.max(3, Math.round(seconds / 0.024));
  return new Uint8Array(Buffer.alloc(frames * frame.length, frame));
}

const FRAME_MS = 100;
/** H.264 codes a picture in squares of this side. */
const BLOCK = 16;

type Field = string | number | Uint8Array;

/** An MP4 box. A number takes four bytes. */
function box(name: string, ...fields: Field[]): Buffer {
  const bytesOf = (field: Field): Uint8Array =>
    typeof field === 'number'
      ? Uint8Array.from([24, 16, 8, 0], (shift) => field >>> shift)
      : typeof field === 'string'
        ? Buffer.from(field, 'latin1')
        : field;
  const body = Buffer.concat([name, ...fields].map(bytesOf));
  return Buffer.concat([bytesOf(4 + body.length), body]);
}

/** A number in H.264's exponential Golomb code, as a string of bits. */
function golomb(value: number): string {
  const bits = (value + 1).toString(2);
  return bits.padStart(2 * bits.length - 1, '0');
}

/** Fills the last byte with zeros. */
function packed(bits: string): Buffer {
  return Buffer.from((bits.match(/.{1,8}/g) ?? []).map((byte) => Number.parseInt(byte.padEnd(8, '0'), 2)));
}

/** Baseline profile, 4-bit frame numbers and one reference frame, cropped from whole blocks to the size. */
function decoderSetup(width: number, height: number): Buffer {
  const profile = [66, 0xc0, 40];
  const blocks = [width, height].map((side) => golomb(Math.ceil(side / BLOCK) - 1)).join('');
  const crop = [width, height].map((side) => golomb(0) + golomb((-side & (BLOCK - 1)) >> 1)).join('');
  const sequence = [0x67, ...profile, ...packed(`11${golomb(2)}${golomb(1)}0${blocks}111${crop}01`)];
  const picture = [0x68, 0xce, 0x38, 0x80];
  const sequences = [0xe1, 0, sequence.length, ...sequence];
  const pictures = [1, 0, picture.length, ...picture];
  return box('avcC', Uint8Array.of(1, ...profile, 0xff, ...sequences, ...pictures));
}

/** One frame of uncompressed blocks, and then frames that say "no change". */
function frames(count: number, blocks: number, colour: Buffer): Buffer[] {
  const [luma = 0, blue = 0, red = 0] = colour.map((byte) => 32 + (byte % 192));
  const samples = Buffer.alloc(384, luma).fill(blue, 256).fill(red, 320);
  const uncompressed = golomb(25);
  const starts = Array.from({ length: blocks }, (_, index) =>
    index === 0 ? `011001011${golomb(7)}100001001` : '',
  );
  const key = Buffer.concat([
    ...starts.flatMap((start) => [packed(start + uncompressed), samples]),
    packed('1'),
  ]);
  const unchanged = (index: number): Buffer =>
    packed(`010000011${golomb(5)}1${(index % 16).toString(2).padStart(4, '0')}0001${golomb(blocks)}1`);
  return Array.from({ length: count }, (_, index) => {
    const frame = Buffer.concat([Buffer.alloc(4), index === 0 ? key : unchanged(index)]);
    frame.writeUInt32BE(frame.length - 4);
    return frame;
  });
}

/**
 * A silent H.264 video of one colour as an MP4 file, different for each seed. By default one second at
 * 32×32; the sides must be even. `bytes` pads it to that size.
 */
export function sampleVideo(
  seed: string | number = 0,
  options: { width?: number; height?: number; seconds?: number; bytes?: number } = {},
): Uint8Array {
  const { width = 32, height = 32, seconds = 1, bytes = 0 } = options;
  const digest = createHash('sha256').update(String(seed)).digest();
  const count = Math.max(2, Math.round((seconds * 1000) / FRAME_MS));
  const pictures = frames(count, Math.ceil(width / BLOCK) * Math.ceil(height / BLOCK), digest);
  const ms = count * FRAME_MS;
  const zeros = (length: number): Buffer => Buffer.alloc(length);
  const upright = [0x1_0000, 0, 0, 0, 0x1_0000, 0, 0, 0, 0x4000_0000];
  const type = box('ftyp', 'isom', 0, 'isomavc1');
  const sizeAndResolution = [(width << 16) | height, 72 << 16, 72 << 16];
  const description = [0, 1, zeros(16), ...sizeAndResolution, 0, '\0\x01', zeros(32), 0x18_ffff];
  const codec = box('avc1', ...description, decoderSetup(width, height));
  const table = box(
    'stbl',
    box('stsd', 0, 1, codec),
    box('stts', 0, 1, count, FRAME_MS),
    box('stss', 0, 1, 1),
    box('stsc', 0, 1, 1, count, 1),
    box('stsz', 0, 0, count, ...pictures.map(({ length }) => length)),
    box('stco', 0, 1, type.length + 8),
  );
  const media = box(
    'mdia',
    box('mdhd', zeros(12), 1000, ms, 0x55c4_0000),
    box('hdlr', 0, 0, 'vide', zeros(13)),
    box('minf', box('vmhd', 1, 0, 0), box('dinf', box('dref', 0, 1, box('url ', 1))), table),
  );
  const index = box(
    'moov',
    box('mvhd', zeros(12), 1000, ms, 0x1_0000, 0x100_0000, zeros(8), ...upright, zeros(24), 2),
    box('trak', box('tkhd', 3, 0, 0, 1, 0, ms, zeros(16), ...upright, width << 16, height << 16), media),
  );
  const file = Buffer.concat([type, box('mdat', ...pictures), index]);
  // Never empty, because two seeds can share a colour.
  const padding = Buffer.alloc(Math.max(digest.length, Math.round(bytes) - file.length - 8), digest);
  return new Uint8Array(Buffer.concat([file, box('free', padding)]));
}

import { promisify } from 'node:util';
import { crc32, deflate } from 'node:zlib';

const SIGNATURE = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a]);
const EIGHT_BIT_RGB = [8, 2, 0, 0, 0];
/** Stores each byte as its difference from the pixel on its left, which suits gradients. */
const SUB_FILTER = 1;

export async function encodePng(width: number, height: number, rgb: Uint8Array): Promise<Uint8Array> {
  const header = Buffer.concat([uint32(width), uint32(height), Buffer.from(EIGHT_BIT_RGB)]);
  const stride = width * 3;
  const rows = new Uint8Array((stride + 1) * height);
  for (let y = 0; y < height; y++) {
    const row = rgb.subarray(y * stride, (y + 1) * stride);
    const start = y * (stride + 1);
    rows[start] = SUB_FILTER;
    for (let at = 0; at < stride; at++) rows[start + 1 + at] = (row[at] ?? 0) - (row[at - 3] ?? 0);
  }
  const pixels = await promisify(deflate)(rows);
  return Buffer.concat([
    SIGNATURE,
    chunk('IHDR', header),
    chunk('IDAT', pixels),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}

function chunk(type: string, data: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

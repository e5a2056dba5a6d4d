import { promisify } from 'node:util';
import { crc32, deflate } from 'node:zlib';
import { lerp } from './random.js';

/** `0xRRGGBB`. */
export type Colour = number;
export type Point = readonly [x: number, y: number];
type Box = readonly [left: number, top: number, right: number, bottom: number];

export function clamp(value: number): number {
  return Math.min(1, Math.max(0, value));
}

export function mix(from: Colour, to: Colour, amount: number): Colour {
  const share = clamp(amount);
  const red = lerp(from >> 16, to >> 16, share) + 0.5;
  const green = lerp((from >> 8) & 255, (to >> 8) & 255, share) + 0.5;
  return (red << 16) | (green << 8) | (lerp(from & 255, to & 255, share) + 0.5);
}

/** Draws in units of the picture's height: y runs from 0 at the top to 1, and x from 0 to `right`. */
export class Canvas {
  readonly width: number;
  readonly height: number;
  readonly right: number;
  readonly #pixels: Uint32Array;

  constructor(width: number, height: number) {
    this.width = width;
    this.height = height;
    this.right = width / height;
    this.#pixels = new Uint32Array(width * height);
  }

  /** The colour at a point, or at the nearest edge. */
  at(x: number, y: number): Colour {
    const column = Math.round(clamp(x / this.right) * (this.width - 1));
    return this.#pixels[Math.round(clamp(y) * (this.height - 1)) * this.width + column] ?? 0;
  }

  /** Gives each pixel in the box the colour that `shader` returns for it. */
  shade([left, top, right, bottom]: Box, shader: (x: number, y: number, under: Colour) => Colour): void {
    const { width, height } = this;
    const lastRow = Math.min(height - 1, bottom * height);
    const lastColumn = Math.min(width - 1, right * height);
    for (let row = Math.max(0, Math.floor(top * height)); row <= lastRow; row++) {
      for (let column = Math.max(0, Math.floor(left * height)); column <= lastColumn; column++) {
        const at = row * width + column;
        this.#pixels[at] = shader((column + 0.5) / height, (row + 0.5) / height, this.#pixels[at] ?? 0);
      }
    }
  }

  /** How much of a pixel is covered when its centre is `depth` inside a shape. This smooths edges. */
  coverage(depth: number): number {
    return clamp(depth * this.height + 0.5);
  }

  disc([x, y]: Point, radius: number, colour: Colour, opacity = 1): void {
    this.shade([x - radius, y - radius, x + radius, y + radius], (px, py, under) =>
      mix(under, colour, opacity * this.coverage(radius - Math.hypot(px - x, py - y))),
    );
  }

  glow([x, y]: Point, radius: number, colour: Colour, opacity: number): void {
    this.shade([x - radius, y - radius, x + radius, y + radius], (px, py, under) => {
      const nearness = clamp(1 - Math.sqrt((px - x) ** 2 + (py - y) ** 2) / radius);
      return mix(under, colour, opacity * nearness * nearness * nearness);
    });
  }

  /** Fills a convex polygon whose corners are given clockwise. */
  polygon(corners: Point[], colour: Colour, opacity = 1): void {
    const xs = corners.map(([x]) => x);
    const ys = corners.map(([, y]) => y);
    const edges = corners.map(([x, y], index) => {
      const [toX, toY] = corners[(index + 1) % corners.length] ?? [x, y];
      const length = Math.hypot(toX - x, toY - y);
      return { x, y, dx: (toX - x) / length, dy: (toY - y) / length };
    });
    this.shade([Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)], (px, py, under) => {
      let depth = Number.POSITIVE_INFINITY;
      for (const { x, y, dx, dy } of edges) depth = Math.min(depth, dx * (py - y) - dy * (px - x));
      return depth < -0.01 ? under : mix(under, colour, opacity * this.coverage(depth));
    });
  }

  /** An upright shape that stands on `[x, y]`. A `topWidth` near 0 makes it a spire. */
  block([x, y]: Point, width: number, height: number, colour: Colour, topWidth = width): void {
    const top = Math.max(topWidth, 1e-4) / 2;
    const corners: Point[] = [
      [x - top, y - height],
      [x + top, y - height],
      [x + width / 2, y],
      [x - width / 2, y],
    ];
    this.polygon(corners, colour);
  }

  mirror(): void {
    for (let start = 0; start < this.#pixels.length; start += this.width) {
      this.#pixels.subarray(start, start + this.width).reverse();
    }
  }

  async toPng(): Promise<Uint8Array> {
    const { width, height } = this;
    const rows = new Uint8Array((width * 3 + 1) * height);
    let at = 0;
    for (let start = 0; start < this.#pixels.length; start += width) {
      rows[at++] = SUB_FILTER;
      let left = 0;
      for (const colour of this.#pixels.subarray(start, start + width)) {
        for (let shift = 16; shift >= 0; shift -= 8) rows[at++] = (colour >> shift) - (left >> shift);
        left = colour;
      }
    }
    const header = chunk('IHDR', Buffer.concat([uint32(width), uint32(height), Buffer.from(EIGHT_BIT_RGB)]));
    const pixels = chunk('IDAT', await promisify(deflate)(rows));
    return Buffer.concat([SIGNATURE, header, pixels, chunk('IEND', Buffer.alloc(0))]);
  }
}

const SIGNATURE = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a]);
const EIGHT_BIT_RGB = [8, 2, 0, 0, 0];
/** Stores each byte as its difference from the pixel on its left, which suits gradients. */
const SUB_FILTER = 1;

function chunk(type: string, data: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

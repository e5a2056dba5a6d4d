import { base64Of } from '../../sdk/base64.js';
import type { MediaBytes, WireImage } from '../../sdk/index.js';

interface Pixels {
  width: number;
  height: number;
}

/** The ratios that every provider which thinks in ratios accepts. */
const COMMON_RATIOS = ['1:1', '2:3', '3:2', '3:4', '4:3', '9:16', '16:9', '21:9'];

/** Reads `WIDTHxHEIGHT`. A named size, such as `auto` or `2K`, has no pixels. */
export function pixelsOf(size: string | undefined): Pixels | undefined {
  const match = /^(\d+)x(\d+)$/.exec(size ?? '');
  return match ? { width: Number(match[1]), height: Number(match[2]) } : undefined;
}

export function isRatio(size: string): boolean {
  return /^[1-9]\d*:[1-9]\d*$/.test(size);
}

export function nearestRatio({ width, height }: Pixels): string {
  const distance = (ratio: string): number => {
    const [across, down] = ratio.split(':');
    return Math.abs(Math.log((Number(across) * height) / (Number(down) * width)));
  };
  return COMMON_RATIOS.reduce((best, ratio) => (distance(ratio) < distance(best) ? ratio : best));
}

/** Pixels of that shape, with a long edge of 1024. Diffusion models want multiples of 16. */
export function pixelsForRatio(ratio: string): Pixels {
  const [across = 1, down = 1] = ratio.split(':').map(Number);
  const edge = (share: number): number => Math.max(1, Math.round((64 * share) / Math.max(across, down))) * 16;
  return { width: edge(across), height: edge(down) };
}

export function ratioWarning(size: string, ratio: string): string {
  return `"size" ${size} was sent as the aspect ratio ${ratio}: the model chooses the pixels.`;
}

export function dataUrl(file: MediaBytes): string {
  return `data:${file.mimeType};base64,${base64Of(file.data)}`;
}

/** Room for an XML declaration, a document type and an editor's comment. */
const OPENING_BYTES = 4096;
const OPENS_AS_SVG = /^\s*<(svg|[?!].*<svg)\b/s;

/** A picture that came in the reply. The runtime knows other types by their bytes, but takes SVG only if it is named. */
export function inlinePicture(bytes: Uint8Array, mime = 'application/octet-stream'): WireImage {
  const isSvg = OPENS_AS_SVG.test(new TextDecoder().decode(bytes.subarray(0, OPENING_BYTES)));
  return { kind: 'bytes', bytes, mime: isSvg ? 'image/svg+xml' : mime };
}

import type { Metadata, Sharp } from 'sharp';
import { isMediaError, MediaError, messageOf, withoutFullStop } from '../../../sdk/errors.js';
import type { PictureRecipe } from '../../../sdk/index.js';
import { type Box, contentBox, hasTransparency, type Pixels, removeColor } from './pixels.js';
import { FORMAT_TYPES, MAX_SIDE, type PictureFormat, pictureFormatFor, type Transformed } from './recipe.js';

// Its native module is an optional dependency, so it is missing after `--omit=optional` or a copy from another system.
const { default: sharp } = await import('sharp').catch((cause: unknown) => {
  const message = 'sharp, which converts pictures, cannot be loaded. Run "npm install --include=optional".';
  throw new MediaError('CONFIG_ERROR', message, { cause });
});

/** A recipe, with what only outputs and previews ask for. */
export interface PictureSteps extends PictureRecipe {
  /** Trims to this box, which several pictures share. */
  box?: Box;
  /** Never enlarges, and takes an animation's first frame. */
  preview?: boolean;
  /** It is no mistake if `removeColor` finds nothing, as in a placeholder. */
  mayLackColor?: boolean;
}

/** 8,192 pixels square, which takes 256 MiB when decoded. The largest that a model gives is a quarter of that. */
const MAX_PIXELS = 8192 * 8192;
/** A small SVG can ask for filters that take hours. */
const DECODE_SECONDS = 60;
const SVG_DENSITY = 72;
const TRANSPARENT = { r: 0, g: 0, b: 0, alpha: 0 };

export const engineVersion = `sharp ${sharp.versions.sharp}, libvips ${sharp.versions.vips}`;

function refuseIfHuge(what: string, width: number, height: number, longestSide = Infinity): void {
  if (width * height <= MAX_PIXELS && Math.max(width, height) <= longestSide) return;
  const limit = `${MAX_PIXELS} pixels${longestSide < Infinity ? `, and ${longestSide} on a side` : ''}`;
  throw new MediaError('TOO_LARGE', `${what} ${width}x${height} pixels. The limit is ${limit}.`);
}

function unreadable(cause: unknown): never {
  if (isMediaError(cause)) throw cause;
  const [said = ''] = messageOf(cause).split('\n');
  const problem = `The picture cannot be read (${withoutFullStop(said)})`;
  const remedy = 'It must be a whole PNG, JPEG, WebP, AVIF, GIF, TIFF or SVG';
  throw new MediaError('INVALID_MEDIA', `${problem}. ${remedy}.`, { cause });
}

function isAnimated(bytes: Uint8Array, { format, pages = 1 }: Metadata): boolean {
  if (format !== 'png') return pages > 1;
  // libvips reads an animated PNG as a still. Its control chunk, 8 bytes long, comes before the pixels.
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return file.subarray(0, file.indexOf('IDAT')).includes('\0\0\0\x08acTL');
}

/** A drawing is rendered at the size that is wanted, since enlarging it afterwards would blur it. */
function drawingScale({ width, height }: Metadata, steps: PictureSteps): number {
  if (steps.box) return 1;
  const wanted = Math.max((steps.width ?? 0) / width, (steps.height ?? 0) / height);
  return Math.max(1, Math.min(wanted, 1000, Math.floor(Math.sqrt(MAX_PIXELS / (width * height)))));
}

async function toPixels(image: Sharp): Promise<Pixels> {
  const { data, info } = await image.raw().toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height, channels: info.channels === 4 ? 4 : 3 };
}

export function fromPixels({ data, ...raw }: Pixels): Sharp {
  return sharp(data, { raw });
}

/** Reads the header, and gives a function that decodes the picture for some steps. Steps share the work where they can. */
async function open(bytes: Uint8Array): Promise<(steps: PictureSteps) => Promise<Pixels>> {
  // Always from memory: an SVG then has no folder or address from which it could load anything.
  const read = async (): Promise<Metadata> => sharp(bytes, { limitInputPixels: false }).metadata();
  const header = await read().catch(unreadable);
  refuseIfHuge('The picture has', header.width, header.height);
  let last: { key: string; pixels: Pixels } | undefined;

  return async (steps) => {
    if (!steps.preview && isAnimated(bytes, header)) {
      const problem = 'The picture is an animation, and a recipe would keep only its first frame';
      throw new MediaError('INVALID_REQUEST', `${problem}. With an empty recipe it is copied.`);
    }
    const density = SVG_DENSITY * (header.format === 'svg' ? drawingScale(header, steps) : 1);
    const key = JSON.stringify([density, steps.removeColor, steps.removeColor && steps.pixelated]);
    if (last?.key === key) return last.pixels;

    const image = sharp(bytes, { density, autoOrient: true, failOn: 'error', limitInputPixels: MAX_PIXELS })
      .timeout({ seconds: DECODE_SECONDS })
      .toColourspace('srgb');
    const decoded = await toPixels(steps.removeColor ? image.ensureAlpha() : image).catch(unreadable);
    last = { key, pixels: withoutColor(decoded, steps) };
    return last.pixels;
  };
}

function withoutColor(pixels: Pixels, steps: PictureSteps): Pixels {
  const { removeColor: color, pixelated = false, mayLackColor } = steps;
  if (!color) return pixels;
  const cleared = removeColor(pixels, color, pixelated);
  if (cleared || mayLackColor || hasTransparency(pixels)) return cleared ?? pixels;
  const problem = `removeColor found no ${color} background`;
  const corner = `#${pixels.data.toString('hex', 0, 3)}`;
  const remedy = `The picture's top left corner is ${corner}: name that colour, or leave removeColor out for this picture`;
  throw new MediaError('INVALID_REQUEST', `${problem}. ${remedy}.`);
}

/** The size of the picture itself, without its padding. */
function scaledSize(from: Pick<Box, 'width' | 'height'>, steps: PictureSteps): [number, number] {
  const { width = Infinity, height = Infinity, pad = 0, fit = 'inside' } = steps;
  const room = [width - 2 * pad, height - 2 * pad] as const;
  if (fit !== 'inside') return [...room];
  const scale = Math.min(room[0] / from.width, room[1] / from.height, steps.preview ? 1 : Infinity);
  const scaled = (side: number): number => (scale < Infinity ? Math.max(1, Math.round(side * scale)) : side);
  return [scaled(from.width), scaled(from.height)];
}

/** Trims, scales and pads. */
async function reshape(pixels: Pixels, steps: PictureSteps): Promise<Pixels> {
  const { pad = 0, fit = 'inside' } = steps;
  const box = steps.box ?? (steps.trim ? contentBox(pixels) : undefined);
  const [width, height] = scaledSize(box ?? pixels, steps);
  refuseIfHuge('The result would have', width + 2 * pad, height + 2 * pad, MAX_SIDE);
  if (!box && !pad && width === pixels.width && height === pixels.height) return pixels;

  const image = fromPixels(pixels);
  if (box) image.extract(box);
  const kernel = steps.pixelated ? 'nearest' : 'lanczos3';
  image.resize({ width, height, kernel, fit: fit === 'inside' ? 'fill' : fit, background: TRANSPARENT });
  if (pad) image.extend({ top: pad, right: pad, bottom: pad, left: pad, background: TRANSPARENT });
  return toPixels(image);
}

async function render(pixels: Pixels, steps: PictureSteps): Promise<Pixels> {
  const shaped = await reshape(pixels, steps);
  const { background } = steps;
  return background ? toPixels(fromPixels(shaped).flatten({ background })) : shaped;
}

export async function encode(
  pixels: Pixels,
  format: PictureFormat,
  recipe: PictureRecipe,
): Promise<Transformed> {
  const { quality, pixelated } = recipe;
  if (format === 'jpeg' && hasTransparency(pixels)) {
    const remedy = 'Choose png, webp or avif, or set a background such as "#ffffff"';
    throw new MediaError('INVALID_REQUEST', `A JPEG would lose the picture's transparency. ${remedy}.`);
  }
  const lossless = Boolean(pixelated) && quality === undefined;
  const options = {
    png: { palette: quality !== undefined, adaptiveFiltering: quality === undefined && !pixelated },
    webp: { lossless },
    avif: { lossless },
    jpeg: pixelated ? { chromaSubsampling: '4:4:4' } : {},
  }[format];
  const bytes = await fromPixels(pixels)
    .toFormat(format, { ...options, quality })
    .toBuffer();
  return { bytes, mime: FORMAT_TYPES[format], measures: { width: pixels.width, height: pixels.height } };
}

export async function transformPicture(
  bytes: Uint8Array,
  mime: string,
  recipes: readonly PictureSteps[],
  signal?: AbortSignal,
): Promise<Transformed[]> {
  const decode = await open(bytes);
  const pictures: Transformed[] = [];
  for (const steps of recipes) {
    signal?.throwIfAborted();
    const pixels = await render(await decode(steps), steps);
    pictures.push(await encode(pixels, pictureFormatFor(mime, steps), steps));
  }
  return pictures;
}

/** The pixels that {@link transformPicture} would encode. */
export async function renderPicture(bytes: Uint8Array, steps: PictureSteps): Promise<Pixels> {
  const decode = await open(bytes);
  return render(await decode(steps), steps);
}

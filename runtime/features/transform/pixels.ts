/** A decoded picture: upright, in sRGB, row by row. The fourth channel is alpha, and is not premultiplied. */
export interface Pixels {
  data: Buffer;
  width: number;
  height: number;
  channels: 3 | 4;
}

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

type Color = readonly [number, number, number];

/** Models leave specks that nobody can see in a transparent background. */
const INVISIBLE_ALPHA = 4;
/** The distance in RGB within which a generated or compressed background still counts as one colour. */
const FLAT_DISTANCE = 24;
/** How far a model's idea of a vivid colour may be from the one that it was asked for. */
const DRIFT_DISTANCE = 140;
/** How deep, in pixels, smoothing and compression mix the background into an outline. */
const EDGE_DEPTH = 2;

function colorAt({ data, channels }: Pixels, index: number): Color {
  const at = index * channels;
  return [data[at] ?? 0, data[at + 1] ?? 0, data[at + 2] ?? 0];
}

const minus = (a: Color, b: Color): Color => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const dot = (a: Color, b: Color): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

function isNear(pixels: Pixels, index: number, color: Color, distance: number): boolean {
  const difference = minus(colorAt(pixels, index), color);
  return dot(difference, difference) <= distance ** 2;
}

export function hasTransparency({ data, channels }: Pixels): boolean {
  if (channels === 3) return false;
  for (let at = 3; at < data.length; at += 4) if (data[at] !== 255) return true;
  return false;
}

function boxAround({ width, height }: Pixels, counts: (index: number) => boolean): Box | undefined {
  let [left, right, top, bottom] = [width, -1, height, -1];
  for (let y = 0; y < height; y++) {
    let first = 0;
    while (first < width && !counts(y * width + first)) first++;
    if (first === width) continue;
    let last = width - 1;
    while (!counts(y * width + last)) last--;
    [left, right, top, bottom] = [Math.min(left, first), Math.max(right, last), Math.min(top, y), y];
  }
  return right < 0 ? undefined : { left, top, width: right - left + 1, height: bottom - top + 1 };
}

/** The box around the pixels that are more opaque than `alpha`. Undefined where there are none. */
export function visibleBox(pixels: Pixels, alpha = 0): Box | undefined {
  return boxAround(pixels, (index) => pixels.channels === 3 || (pixels.data[index * 4 + 3] ?? 0) > alpha);
}

/** What a trim keeps. Undefined for a blank picture. */
export function contentBox(pixels: Pixels): Box | undefined {
  if (hasTransparency(pixels)) return visibleBox(pixels, INVISIBLE_ALPHA);
  const corner = colorAt(pixels, 0);
  return boxAround(pixels, (index) => !isNear(pixels, index, corner, FLAT_DISTANCE));
}

function borderOf({ width, height }: Pixels): number[] {
  const indexes: number[] = [];
  for (let x = 0; x < width; x++) indexes.push(x, (height - 1) * width + x);
  for (let y = 0; y < height; y++) indexes.push(y * width, y * width + width - 1);
  return indexes;
}

function neighbours({ width, height }: Pixels, index: number, reach: number): number[] {
  const [x, y] = [index % width, Math.floor(index / width)];
  const indexes: number[] = [];
  for (let row = Math.max(0, y - reach); row <= Math.min(height - 1, y + reach); row++) {
    for (let column = Math.max(0, x - reach); column <= Math.min(width - 1, x + reach); column++) {
      indexes.push(row * width + column);
    }
  }
  return indexes;
}

const isVivid = (color: Color): boolean => Math.max(...color) - Math.min(...color) >= 96;

/** The background as the model painted it: the median of the border's pixels that resemble the colour asked for. */
function paintedColor(pixels: Pixels, asked: Color): Color {
  const drift = isVivid(asked) ? DRIFT_DISTANCE : 2 * FLAT_DISTANCE;
  const similar = borderOf(pixels)
    .filter((index) => isNear(pixels, index, asked, drift))
    .map((index) => colorAt(pixels, index));
  const median = (channel: 0 | 1 | 2): number =>
    similar.map((color) => color[channel]).sort((a, b) => a - b)[similar.length >> 1] ?? asked[channel];
  return [median(0), median(1), median(2)];
}

/** 1 for each pixel of the background. A vivid colour is background anywhere, and a dull one only from the border in. */
function backgroundMask(pixels: Pixels, key: Color): Uint8Array {
  const { width, height, data } = pixels;
  const mask = new Uint8Array(width * height);
  if (isVivid(key)) return mask.map((_, index) => Number(isNear(pixels, index, key, 2 * FLAT_DISTANCE)));

  const enter = (index: number, into: number[]): void => {
    if (mask[index] !== 0 || !(data[index * 4 + 3] === 0 || isNear(pixels, index, key, FLAT_DISTANCE)))
      return;
    mask[index] = 1;
    into.push(index);
  };
  let front: number[] = [];
  for (const index of borderOf(pixels)) enter(index, front);
  while (front.length > 0) {
    const next: number[] = [];
    for (const index of front) {
      enter(index - width, next);
      enter(index + width, next);
      if (index % width > 0) enter(index - 1, next);
      if (index % width < width - 1) enter(index + 1, next);
    }
    front = next;
  }
  return mask;
}

/** 1 for each pixel of the subject that lies within `depth` of the background. */
function edgeMask(pixels: Pixels, background: Uint8Array, depth: number): Uint8Array {
  const edge = new Uint8Array(background.length);
  const isSubject = (index: number): boolean => background[index] === 0;
  for (let index = 0; index < background.length; index++) {
    if (isSubject(index)) continue;
    const { width } = pixels;
    if (
      !(isSubject(index - 1) || isSubject(index + 1) || isSubject(index - width) || isSubject(index + width))
    )
      continue;
    for (const near of neighbours(pixels, index, depth)) edge[near] = Number(isSubject(near));
  }
  return edge;
}

/** How much of a vivid key's hue a colour has: its strong channels' lead over its weak ones. */
function tint(color: Color, key: Color): number {
  const middle = (Math.max(...key) + Math.min(...key)) / 2;
  let [strong, weak] = [255, 0];
  for (const channel of [0, 1, 2] as const) {
    if (key[channel] > middle) strong = Math.min(strong, color[channel]);
    else weak = Math.max(weak, color[channel]);
  }
  return strong - weak;
}

/** A hair has no pure colour nearby, but a vivid key's tint gives its share away. */
function shareByTint(pixels: Pixels, index: number, key: Color, isInner: (index: number) => boolean): number {
  const tintAt = (at: number): number => tint(colorAt(pixels, at), key);
  const [mixed, full] = [tintAt(index), tint(key, key)];
  if (mixed <= 0) return 1;
  // The tint that the subject has further in, as a leaf on green has, is its own.
  const inner = neighbours(pixels, index, EDGE_DEPTH + 1).filter(isInner);
  const own = inner.length > 0 ? Math.max(0, Math.min(...inner.map(tintAt))) : 0;
  return mixed <= own ? 1 : 1 - (mixed - own) / (Math.max(full, mixed) - own);
}

/** The subject's share of an edge pixel, taken as a mix of the key and a purer colour nearby. */
function coverage(pixels: Pixels, index: number, key: Color, isInner: (index: number) => boolean): number {
  const mixed = minus(colorAt(pixels, index), key);
  let share = isVivid(key) ? shareByTint(pixels, index, key, isInner) : 1;
  for (const near of neighbours(pixels, index, EDGE_DEPTH)) {
    const pure = minus(colorAt(pixels, near), key);
    const along = dot(mixed, pure) / dot(pure, pure);
    const isMix = dot(mixed, mixed) - along * dot(mixed, pure) <= FLAT_DISTANCE ** 2;
    if (isMix && along > 0 && along < share) share = along;
  }
  return Math.max(0, share);
}

/**
 * Makes a flat background transparent, in a picture with four channels. Unless `hardEdges` is set, the background's
 * colour is also taken out of the outline, where it would show as a fringe. Undefined where no pixel has the colour.
 */
export function removeColor(pixels: Pixels, hex: string, hardEdges: boolean): Pixels | undefined {
  const [red = 0, green = 0, blue = 0] = Buffer.from(hex.slice(1), 'hex');
  const key = paintedColor(pixels, [red, green, blue]);
  const background = backgroundMask(pixels, key);
  if (!background.includes(1)) return undefined;
  // Pale skin inside a thin dark outline would pass for a mix of that outline and white.
  const depth = isVivid(key) ? EDGE_DEPTH : 1;
  const edge = hardEdges ? undefined : edgeMask(pixels, background, depth);
  const isInner = (index: number): boolean => !background[index] && !edge?.[index];
  const data = Buffer.from(pixels.data);
  const clamped = new Uint8ClampedArray(data.buffer, data.byteOffset, data.length);
  for (let index = 0; index < background.length; index++) {
    const at = index * 4;
    if (background[index]) clamped.fill(0, at, at + 4);
    else if (edge?.[index]) {
      const share = coverage(pixels, index, key, isInner);
      const unmixed = key.map((part, channel) => part + ((data[at + channel] ?? 0) - part) / share);
      clamped.set([...unmixed, (data[at + 3] ?? 0) * share], at);
    }
  }
  return { ...pixels, data };
}

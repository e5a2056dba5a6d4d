import { readFile, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
// @ts-expect-error The package's main file exports nothing under Node, and this one has no types of its own.
import { MaxRectsPacker } from 'maxrects-packer/dist/maxrects-packer.mjs';
import { MediaError } from '../../../../sdk/errors.js';
import { withTemporaryFolder } from '../../../core/formats/ffmpeg.js';
import { extensionOf } from '../../../core/formats/mime.js';
import { sha256 } from '../../../core/store/bytes.js';
import { encode, fromPixels, type PictureSteps, renderPicture } from '../../transform/picture.js';
import { type Box, type Pixels, visibleBox } from '../../transform/pixels.js';
import { eachPicture } from '../../transform/transform-file.js';
import type { MadeFile } from './output-folder.js';
import type { Atlas } from './wanted.js';

/** A frame without its transparent border. Frames with the same `id` have the same pixels, and share a place. */
interface Frame {
  name: string;
  id: string;
  box: Box;
  sourceSize: { w: number; h: number };
}

/** A frame's place, with its extruded edge. */
interface Cell {
  id: string;
  x: number;
  y: number;
  width: number;
  height: number;
}

interface Page {
  width: number;
  height: number;
  rects: Cell[];
}

/** Each frame's outermost pixels are repeated outwards, so that smooth scaling never reads a neighbour. */
const EXTRUDE = 1;
const PADDING = 2;

/** The pixels wait on disk, so that memory holds one page and not all of them. */
async function cutFrame(name: string, pixels: Pixels, folder: string, maxSide: number): Promise<Frame> {
  const box = visibleBox(pixels) ?? { left: 0, top: 0, width: 1, height: 1 };
  if (Math.max(box.width, box.height) + 2 * EXTRUDE > maxSide) {
    const problem = `${name} is ${box.width}x${box.height}, and with its edge does not fit a page of ${maxSide} pixels`;
    throw new MediaError('TOO_LARGE', `${problem}. Set a smaller width or height, or a larger atlasSize.`);
  }
  const edge = { top: EXTRUDE, right: EXTRUDE, bottom: EXTRUDE, left: EXTRUDE, extendWith: 'copy' } as const;
  const cell = await fromPixels(pixels).extract(box).extend(edge).ensureAlpha().raw().toBuffer();
  const id = `${box.width}-${sha256(cell)}`;
  await writeFile(join(folder, id), cell);
  return { name, id, box, sourceSize: { w: pixels.width, h: pixels.height } };
}

function layOut(frames: readonly Frame[], maxSide: number): Page[] {
  const boxes = new Map(frames.map(({ id, box }) => [id, box]));
  const packer = new MaxRectsPacker(maxSide, maxSide, PADDING, { smart: true, pot: false, square: false });
  const cells = [...boxes].map(([id, box]) => ({
    id,
    width: box.width + 2 * EXTRUDE,
    height: box.height + 2 * EXTRUDE,
  }));
  packer.addArray(cells);
  return packer.bins;
}

async function drawPage({ width, height, rects }: Page, folder: string): Promise<Pixels> {
  const data = Buffer.alloc(4 * width * height);
  for (const cell of rects) {
    // Copied and not blended, which would round the colours of translucent pixels.
    const pixels = await readFile(join(folder, cell.id));
    const rowBytes = 4 * cell.width;
    for (let row = 0; row < cell.height; row++) {
      pixels.copy(data, 4 * ((cell.y + row) * width + cell.x), row * rowBytes, (row + 1) * rowBytes);
    }
  }
  return { data, width, height, channels: 4 };
}

/** The `frames` of TexturePacker's JSON hash format. */
function describeFrames(frames: readonly Frame[], { rects }: Page): Record<string, object> {
  const cells = new Map(rects.map((cell) => [cell.id, cell]));
  const described = frames.flatMap(({ name, id, box, sourceSize }) => {
    const cell = cells.get(id);
    if (!cell) return [];
    const size = { w: box.width, h: box.height };
    const frame = { x: cell.x + EXTRUDE, y: cell.y + EXTRUDE, ...size };
    const trimmed = size.w < sourceSize.w || size.h < sourceSize.h;
    const spriteSourceSize = { x: box.left, y: box.top, ...size };
    return [[name, { frame, rotated: false, trimmed, spriteSourceSize, sourceSize }]];
  });
  return Object.fromEntries(described);
}

/** Packs frames into pages, each a picture and its JSON: `cast.json`, then `cast.2.json` and so on. */
export function makeAtlas(
  path: string,
  { maxSide, recipe }: Atlas,
  sources: readonly { name: string; steps: PictureSteps; read(): Promise<Uint8Array> }[],
  signal?: AbortSignal,
): Promise<MadeFile[]> {
  return withTemporaryFolder(async (folder) => {
    const frames = await eachPicture(sources, signal, async ({ name, steps, read }) =>
      cutFrame(name, await renderPicture(await read(), steps), folder, maxSide),
    );
    const pages = layOut(frames, maxSide);
    const stemOf = (index: number): string => path.replace(/\.json$/, index === 0 ? '' : `.${index + 1}`);
    const jsonNames = pages.map((_, index) => `${posix.basename(stemOf(index))}.json`);

    const files: MadeFile[] = [];
    for (const [index, page] of pages.entries()) {
      signal?.throwIfAborted();
      const pixels = await drawPage(page, folder);
      const { bytes, mime, measures } = await encode(pixels, recipe.format ?? 'png', recipe);
      const image = `${stemOf(index)}.${extensionOf(mime)}`;
      const meta = {
        ...{ app: 'mediawire', image: posix.basename(image), format: 'RGBA8888' },
        ...{ size: { w: page.width, h: page.height }, scale: '1' },
        // PixiJS loads these along with the page.
        related_multi_packs: pages.length > 1 ? jsonNames.toSpliced(index, 1) : undefined,
      };
      const sheet = { frames: describeFrames(frames, page), meta };
      const names = Object.keys(sheet.frames);
      const json = Buffer.from(JSON.stringify(sheet));
      files.push({ path: `${stemOf(index)}.json`, bytes: json, mime: 'application/json', frames: names });
      files.push({ path: image, bytes, mime, ...measures });
    }
    return files;
  });
}

import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { crc32 } from 'node:zlib';
import sharp from 'sharp';
import { expect, onTestFinished, test } from 'vitest';
import { previewOf } from '../../runtime/features/transform/transform-file.js';
import { tempFolder } from '../support/temp-folder.js';
import { openHost, pixelsOf, png, rect, svg } from './samples.js';

const RED = [255, 0, 0, 255];
const BLUE = [0, 0, 255, 255];

async function transformed(bytes: Uint8Array, recipe: object, mime = 'image/png') {
  const ref = await (await openHost()).change(bytes, mime, recipe);
  return { ...ref, ...(await pixelsOf(ref.bytes)) };
}

const distance = (a: number[], b: number[]) => Math.max(...b.map((part, index) => Math.abs(part - a[index])));

test.each([
  [{ width: 40 }, [40, 20]],
  [{ height: 80 }, [160, 80]],
  [{ width: 30, height: 30 }, [30, 15]],
  [{ width: 30, height: 30, fit: 'contain' }, [30, 30]],
  [{ width: 30, height: 30, fit: 'cover' }, [30, 30]],
  [{ pad: 3 }, [86, 46]],
  [{ width: 44, pad: 2 }, [44, 24]],
])('%j gives %j', async (recipe, [width, height]) => {
  const { size, meta, at } = await transformed(await png(rect('red'), 80, 40), recipe);
  expect(size).toEqual([width, height]);
  expect(meta).toMatchObject({ width, height });
  expect(at(width >> 1, height >> 1)).toEqual(RED);
  expect(at(0, 0)[3]).toBe('pad' in recipe || recipe.fit === 'contain' ? 0 : 255);
});

test.each(['png', 'webp', 'avif', 'JPG'])('writes %s, smaller at a lower quality', async (format) => {
  const noise = { type: 'gaussian', mean: 128, sigma: 20 } as const;
  const source = await sharp({ create: { width: 48, height: 48, channels: 3, background: 'red', noise } })
    .png()
    .toBuffer();
  const [low, high] = await Promise.all([10, 95].map((quality) => transformed(source, { format, quality })));
  expect((await sharp(low.bytes).metadata()).mediaType).toBe(low.mime);
  expect(low.mime).toBe(`image/${format.replace('JPG', 'jpeg')}`);
  expect(low.bytes.length).toBeLessThan(high.bytes.length);
});

test('trims a transparent or a flat border, and keeps a line of one pixel and a blank picture', async () => {
  const shapes = rect('red', 10, 20, 8, 4) + rect('blue', 40, 20, 1, 4);
  const speck = '<rect width="1" height="1" fill-opacity="0.01"/>';
  expect((await transformed(await png(shapes + speck), { trim: true })).size).toEqual([31, 4]);
  expect((await transformed(await png(rect('white') + shapes), { trim: true })).size).toEqual([31, 4]);
  expect((await transformed(await png(''), { trim: true })).size).toEqual([64, 64]);
});

test('pixel art gains no colour, as a WebP too', async () => {
  const source = await png(rect('red') + rect('blue', 1, 1, 1), 3);
  const { all, at } = await transformed(source, { width: 12, pixelated: true, format: 'webp' });
  expect(all().filter((pixel) => distance(pixel, BLUE) === 0)).toHaveLength(16);
  expect(new Set(all().map(String)).size).toBe(2);
  expect([at(3, 3), at(4, 4), at(7, 7), at(8, 8)]).toEqual([RED, BLUE, BLUE, RED]);
});

test('a scaled edge gets no dark halo', async () => {
  const { all } = await transformed(await png('<circle cx="32" cy="32" r="25" fill="white"/>'), {
    width: 23,
  });
  const edge = all().filter(([, , , alpha]) => alpha > 16 && alpha < 240);
  expect(edge.length).toBeGreaterThan(20);
  expect(Math.min(...edge.flatMap((pixel) => pixel.slice(0, 3)))).toBeGreaterThan(235);
});

test.each([
  ['#00ff00', '#1ae22b', 'png'],
  ['green', '#1ae22b', 'jpeg'],
  ['F0F', '#f010e0', 'png'],
  ['white', '#fbfbf8', 'png'],
] as const)('removeColor %s leaves no fringe of %s in a %s', async (removeColor, painted, format) => {
  const subject = '<circle cx="32" cy="32" r="21.3" fill="#803020"/>';
  const source = await sharp(svg(rect(painted) + subject))
    .toFormat(format, format === 'jpeg' ? { quality: 90 } : {})
    .toBuffer();
  const result = await transformed(source, { removeColor }, `image/${format}`);
  expect(result.mime).toBe('image/png');
  // Over black, the result must look like the subject drawn with no background at all.
  const overBlack = ([red, green, blue, alpha]: number[]) =>
    [red, green, blue].map((part) => (part * alpha) / 255);
  const wanted = (await pixelsOf(await png(subject))).all();
  const errors = result.all().map((pixel, index) => distance(overBlack(pixel), overBlack(wanted[index])));
  expect(Math.max(...errors)).toBeLessThan(format === 'png' ? 32 : 80);
  expect(result.all().filter(([red, green, , alpha]) => alpha > 32 && green > red + 16)).toEqual([]);
});

test.each([
  ['green', '#719d6f', [113, 157, 111]],
  ['blue', '#4060a0', [64, 96, 160]],
  ['magenta', '#a070a8', [160, 112, 168]],
])(
  'removeColor %s keeps the edge of a subject in %s, a dull shade of it',
  async (removeColor, shade, rgb) => {
    const ground = rect(removeColor === 'green' ? 'lime' : removeColor);
    const subject = `<circle cx="32" cy="32" r="21.3" fill="${shade}"/>`;
    const result = (await transformed(await png(ground + subject), { removeColor })).all();
    const wanted = (await pixelsOf(await png(subject))).all();
    const inner = result.filter((_, index) => wanted[index][3] === 255);
    expect(Math.max(...inner.map((pixel) => distance(pixel, [...rgb, 255])))).toBeLessThan(4);
    const fringe = result.filter((pixel, index) => wanted[index][3] > 128 && distance(pixel, rgb) > 16);
    expect(fringe).toEqual([]);
  },
);

test('removeColor clears a vivid colour inside the subject, keeps the white of an eye, and says when it finds none', async () => {
  const ring = (color: string) => png(rect(color) + rect('red', 16, 16, 32) + rect(color, 28, 28, 8));
  expect((await transformed(await ring('lime'), { removeColor: '#0f0' })).at(32, 32)[3]).toBe(0);
  const eye = await transformed(await ring('white'), { removeColor: '#fff' });
  expect([eye.at(32, 32), eye.at(16, 16), eye.at(15, 15)[3]]).toEqual([[255, 255, 255, 255], RED, 0]);
  await expect(transformed(await ring('white'), { removeColor: '#0f0' })).rejects.toThrow(
    /no #00ff00 background.*#ffffff/,
  );
});

test('a JPEG is refused for a transparent picture, unless it has a background', async () => {
  const source = await png(rect('red', 0, 0, 16));
  await expect(transformed(source, { format: 'jpeg' })).rejects.toThrow(/lose the picture's transparency/);
  const { at } = await transformed(source, { format: 'jpeg', background: 'blue' });
  expect(distance(at(50, 50), BLUE)).toBeLessThan(4);
});

test('a photograph that was taken on its side comes out upright', async () => {
  const source = await sharp(svg(rect('blue') + rect('red', 0, 0, 32), 64, 32))
    .withMetadata({ orientation: 6 })
    .jpeg()
    .toBuffer();
  const { size, at, bytes } = await transformed(source, { width: 16 }, 'image/jpeg');
  expect(size).toEqual([16, 32]);
  expect(distance(at(8, 4), RED)).toBeLessThan(12);
  expect((await sharp(bytes).metadata()).orientation).toBeUndefined();
});

test.each([
  ['Display P3', (image) => image.withIccProfile('p3').png(), [200, 60, 40]],
  ['16 bits', (image) => image.toColourspace('rgb16').png(), [200, 60, 40]],
  [
    '16 bits with a profile',
    (image) => image.toColourspace('rgb16').withIccProfile('p3').png(),
    [200, 60, 40],
  ],
  ['CMYK', (image) => image.withIccProfile('cmyk').toColourspace('cmyk').jpeg(), [200, 60, 40]],
  ['grey with alpha', (image) => image.toColourspace('b-w').png(), [108, 108, 108]],
])('%s becomes the same colour in sRGB', async (_, save, wanted) => {
  const source = await save(sharp(svg(rect('rgb(200,60,40)')))).toBuffer();
  expect(distance((await transformed(source, { width: 8, format: 'png' })).at(4, 4), wanted)).toBeLessThan(
    12,
  );
});

test('an SVG is drawn sharply at a larger size, and loads no file and no address', async () => {
  const secret = join(tempFolder(), 'secret.png');
  writeFileSync(secret, await png(rect('blue')));
  let requests = 0;
  const server = createServer((_, reply) => reply.end(`${++requests}`));
  await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening));
  onTestFinished(() => void server.close());
  const links = [secret, pathToFileURL(secret), `http://127.0.0.1:${server.address().port}/a.png`];
  const images = links.map((href) => `<image href="${href}" width="8" height="8"/>`).join('');
  const { all } = await transformed(svg(rect('red', 0, 0, 4) + images, 8), { width: 64 }, 'image/svg+xml');
  expect(new Set(all().map(String))).toEqual(new Set([`${RED}`, '0,0,0,0']));
  expect(requests).toBe(0);
});

test('a huge picture is refused by its header, and so is a huge result', async () => {
  const bomb = await png(rect('red'));
  bomb.writeUInt32BE(30_000, 16);
  bomb.writeUInt32BE(30_000, 20);
  bomb.writeUInt32BE(crc32(bomb.subarray(12, 29)), 29);
  const tooLarge = { code: 'TOO_LARGE', message: expect.stringContaining('67108864 pixels') };
  await expect(transformed(bomb, { width: 8 })).rejects.toMatchObject(tooLarge);
  await expect(transformed(svg('', 30_000), { width: 8 }, 'image/svg+xml')).rejects.toMatchObject(tooLarge);
  await expect(transformed(await png('', 1, 64), { width: 16_000 })).rejects.toMatchObject(tooLarge);
});

test('a damaged picture and an animation are refused', async () => {
  const whole = await png('<circle cx="32" cy="32" r="25"/>');
  for (const bytes of [whole.subarray(0, 200), Buffer.from('not a picture'), Buffer.alloc(0)]) {
    await expect(transformed(bytes, { width: 8 })).rejects.toMatchObject({ code: 'INVALID_MEDIA' });
  }
  const frames = await Promise.all(['red', 'blue'].map((color) => png(rect(color))));
  const gif = await sharp(frames, { join: { animated: true } })
    .gif()
    .toBuffer();
  await expect(transformed(gif, { width: 8 }, 'image/gif')).rejects.toThrow(/animation/);
});

test.each([
  [{ width: 0 }, /width/],
  [{ widht: 8 }, /widht/],
  [{ loudness: -18 }, /picture's recipe.*loudness/],
  [{ fit: 'cover', width: 8 }, /needs both/],
  [{ width: 8, pad: 4 }, /no room/],
  [{ removeColor: 'greenish' }, /#00ff00/],
])('the recipe %j is refused', async (recipe, message) => {
  await expect(transformed(await png(''), recipe)).rejects.toThrow(message);
});

test.each([
  [400, 100, [64, 16]],
  [20, 10, [20, 10]],
])('a preview of %i by %i pixels fits its side, and is never enlarged', async (width, height, size) => {
  const source = { mime: 'image/png', read: () => png(rect('red'), width, height) };
  const preview = await sharp((await previewOf(source, 64)).bytes).metadata();
  expect([preview.format, [preview.width, preview.height]]).toEqual(['webp', size]);
});

import { createHash } from 'node:crypto';
import { type ImageWire, ignoredInputs, MediaError, type WireImage } from 'mediawire/sdk';
import { paintLandscape } from './landscape.js';
import { seededRandom } from './random.js';

const DEFAULT_SIZE = '1024x768';
const MIN_SIDE = 16;
const MAX_SIDE = 2048;

/** Placeholder landscapes. Words such as dusk, night, sea, harbour, forest and snow choose what is in them. */
export const art: ImageWire = {
  id: 'art',
  placeholder: true,
  supports: ['seed', 'references'],

  async generate(config, params) {
    const warnings = ignoredInputs(params, ['negativePrompt', 'quality']);
    if (params.background === 'transparent') warnings.push(...ignoredInputs(params, ['background']));
    const size = params.size ?? 'auto';
    const isExact = /^\d+x\d+$/.test(size);
    if (!isExact && size !== 'auto')
      warnings.push(`The size "${size}" is not WIDTHxHEIGHT, so ${DEFAULT_SIZE} was used.`);

    const [width = 0, height = 0] = (isExact ? size : DEFAULT_SIZE).split('x').map(Number);
    if (Math.min(width, height) < MIN_SIDE || Math.max(width, height) > MAX_SIDE) {
      const remedy = `Keep each side between ${MIN_SIDE} and ${MAX_SIDE} pixels.`;
      throw new MediaError('INVALID_REQUEST', `Placeholder art cannot be ${size}. ${remedy}`);
    }

    // A placeholder cannot follow a picture. It only changes with its references, as a real edit would.
    const references = (params.references ?? []).map(({ data }) =>
      createHash('sha256').update(data).digest('hex'),
    );

    const images: WireImage[] = [];
    for (let index = 0; index < params.n; index++) {
      config.signal.throwIfAborted();
      const random = seededRandom(params.prompt, params.seed, index, ...references);
      const bytes = await paintLandscape(params.prompt, width, height, random).toPng();
      images.push({ kind: 'bytes', bytes, mime: 'image/png' });
    }
    return { images, warnings, usage: { images: images.length } };
  },
};

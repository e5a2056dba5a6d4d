import { type Colour, mix } from './canvas.js';
import type { Random } from './random.js';

export interface Palette {
  zenith: Colour;
  sky: Colour;
  horizon: Colour;
  light: Colour;
  /** The farthest hills; nearer ones darken towards `near`. */
  far: Colour;
  near: Colour;
}

const PALETTES = {
  dawn: {
    zenith: 0x5573b5,
    sky: 0xe3a7b8,
    horizon: 0xffe3b0,
    light: 0xfff8e0,
    far: 0xa593bd,
    near: 0x25304f,
  },
  day: { zenith: 0x3382cf, sky: 0x8cc8ee, horizon: 0xe8f5ee, light: 0xfffdf0, far: 0x8db6cc, near: 0x17452f },
  dusk: {
    zenith: 0x29235c,
    sky: 0xc2527a,
    horizon: 0xffbb66,
    light: 0xfff0bd,
    far: 0x9a5380,
    near: 0x191230,
  },
  night: {
    zenith: 0x060a22,
    sky: 0x16275a,
    horizon: 0x42669c,
    light: 0xeef3ff,
    far: 0x2c447a,
    near: 0x060b1c,
  },
  storm: {
    zenith: 0x27303f,
    sky: 0x5b6b7e,
    horizon: 0xb9c4c4,
    light: 0xdfe6e3,
    far: 0x728490,
    near: 0x131d24,
  },
} satisfies Record<string, Palette>;

const WORDS = {
  dawn: 'dawn|sunrise|morning|daybreak',
  day: 'day|noon|midday|afternoon|sunny|summer',
  dusk: 'dusk|sunset|evening|twilight',
  night: 'night|midnight|moon|moonlit|moonlight|star|starry',
  storm: 'storm|stormy|rain|rainy|thunder',
  water: 'sea|ocean|lake|river|bay|coast|shore|beach|island|wave',
  boats: 'harbou?r|port|boat|ship|sail|sailor',
  lighthouse: 'harbou?r|lighthouse|beacon',
  town: 'harbou?r|port|town|village|city|house|cottage|inn|castle',
  forest: 'forest|wood|tree|pine|grove',
  mountains: 'mountain|peak|alp|valley|cliff',
  snow: 'snow|snowy|winter|ice|frozen|frost',
  desert: 'desert|dune|sand',
};

type Theme = keyof typeof WORDS;
type Hour = keyof typeof PALETTES;

export type Scenery = Record<Exclude<Theme, Hour>, boolean> & { hour: Hour; palette: Palette };

/** Takes what it can from the prompt's words, and leaves the rest to chance. */
export function chooseScenery(prompt: string, random: Random): Scenery {
  const has = (theme: Theme): boolean => new RegExp(`\\b(${WORDS[theme]})s?\\b`, 'i').test(prompt);
  const hour =
    (['night', 'storm', 'dusk', 'dawn', 'day'] as const).find(has) ??
    random.pick<Hour>(['dawn', 'day', 'dusk']);
  const namesPlace = (
    ['water', 'boats', 'lighthouse', 'town', 'forest', 'mountains', 'desert'] as const
  ).some(has);
  const wanted = (theme: Theme): boolean => has(theme) || (!namesPlace && random.chance(0.6));

  const palette = { ...PALETTES[hour] };
  const daylight = hour === 'night' ? 0.3 : 0.7;
  if (has('desert')) {
    palette.far = mix(palette.far, 0xf0c088, daylight);
    palette.near = mix(palette.near, 0x9a4420, daylight);
  }
  return {
    hour,
    palette,
    water: wanted('water') || has('boats') || has('lighthouse'),
    forest: wanted('forest'),
    mountains: wanted('mountains') || has('snow'),
    boats: has('boats'),
    lighthouse: has('lighthouse'),
    town: has('town'),
    snow: has('snow'),
    desert: has('desert'),
  };
}

import { z } from 'zod';
import type { AudioRecipe, PictureRecipe } from '../../../sdk/index.js';
import { canonicalMime } from '../../core/formats/mime.js';

export type PictureFormat = NonNullable<PictureRecipe['format']>;
export type AudioFormat = NonNullable<AudioRecipe['format']>;

export interface Transformed {
  bytes: Uint8Array;
  mime: string;
  /** Empty for a copy. `trimmedMs` is what was cut from a sound's start, by which cues move. */
  measures: { width?: number; height?: number; durationMs?: number; trimmedMs?: number };
}

/** The most that a WebP can hold. */
export const MAX_SIDE = 16_383;

export const FORMAT_TYPES: Record<PictureFormat | AudioFormat, string> = {
  png: 'image/png',
  webp: 'image/webp',
  jpeg: 'image/jpeg',
  avif: 'image/avif',
  wav: 'audio/wav',
  mp3: 'audio/mpeg',
  ogg: 'audio/ogg',
  opus: 'audio/ogg',
  m4a: 'audio/mp4',
  flac: 'audio/flac',
};

export const PICTURE_FORMATS = ['png', 'webp', 'jpeg', 'avif'] as const;
export const AUDIO_FORMATS = ['wav', 'mp3', 'ogg', 'opus', 'm4a', 'flac'] as const;

const SAMPLE_RATES: Partial<Record<AudioFormat, number[]>> = {
  mp3: [8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000],
  opus: [8000, 12_000, 16_000, 24_000, 48_000],
};

const COLOR_NAMES = new Map([
  ['white', '#ffffff'],
  ['black', '#000000'],
  ['green', '#00ff00'],
  ['blue', '#0000ff'],
  ['magenta', '#ff00ff'],
]);

/** Every spelling becomes `#rrggbb`, so that equal colours give equal cache keys. */
const color = z
  .string()
  .overwrite((text) => {
    const typed = text.trim().toLowerCase();
    const digits = typed.replace(/^#/, '');
    return COLOR_NAMES.get(typed) ?? `#${digits.length === 3 ? digits.replace(/./g, '$&$&') : digits}`;
  })
  .refine((text) => /^#[0-9a-f]{6}$/.test(text), {
    message: `must be a colour such as "#00ff00", or one of ${[...COLOR_NAMES.keys()].join(', ')}`,
  });

/** The format that a name or an extension stands for, in any letter case. */
export function formatName(typed: string): string {
  return typed.toLowerCase().replace(/^\./, '').replace(/^jpg$/, 'jpeg');
}

export function formatSchema<const Names extends readonly string[]>(names: Names): z.ZodType<Names[number]> {
  return z.preprocess((typed) => (typeof typed === 'string' ? formatName(typed) : typed), z.enum(names));
}

export const sideSchema = z.int().min(1).max(MAX_SIDE);

export const pictureFields = {
  removeColor: color.optional(),
  trim: z.boolean().optional(),
  width: sideSchema.optional(),
  height: sideSchema.optional(),
  fit: z.enum(['inside', 'contain', 'cover']).optional(),
  pad: z.int().min(0).max(4096).optional(),
  pixelated: z.boolean().optional(),
  background: color.optional(),
  format: formatSchema(PICTURE_FORMATS).optional(),
  quality: z.int().min(1).max(100).optional(),
};

const IN_LUFS = 'must be in LUFS, from -50 to -5';
const IN_KILOBITS = 'must be in kilobits a second, from 8 to 512';
const fade = z.number().min(0).max(3_600_000).optional();

export const audioFields = {
  trimSilence: z.boolean().optional(),
  loudness: z.number().min(-50, IN_LUFS).max(-5, IN_LUFS).optional(),
  fadeInMs: fade,
  fadeOutMs: fade,
  loop: z.boolean().optional(),
  channels: z.literal([1, 2]).optional(),
  sampleRate: z.int().min(8000).max(96_000).optional(),
  format: formatSchema(AUDIO_FORMATS).optional(),
  bitrate: z.int(IN_KILOBITS).min(8, IN_KILOBITS).max(512, IN_KILOBITS).optional(),
};

function refuse(context: z.RefinementCtx, field: string, message: string): void {
  context.addIssue({ code: 'custom', path: [field], message });
}

export const pictureRecipeSchema = z.strictObject(pictureFields).superRefine((recipe, context) => {
  const { width, height, fit = 'inside', pad = 0 } = recipe;
  if (fit !== 'inside' && !(width && height))
    refuse(context, 'fit', `"${fit}" needs both a width and a height`);
  if (2 * pad >= Math.min(width ?? Infinity, height ?? Infinity)) {
    refuse(context, 'pad', 'leaves no room for the picture, as width and height include it');
  }
});

export const audioRecipeSchema = z.strictObject(audioFields).superRefine((recipe, context) => {
  const { format, sampleRate, bitrate, loop } = recipe;
  const rates = format && SAMPLE_RATES[format];
  if (sampleRate && rates && !rates.includes(sampleRate)) {
    refuse(context, 'sampleRate', `${format} takes only ${rates.join(', ')}`);
  }
  if (bitrate && (format === 'wav' || format === 'flac')) {
    refuse(context, 'bitrate', `${format} has none. Set a format such as "ogg"`);
  }
  if (loop && format === 'm4a')
    refuse(context, 'format', 'm4a adds silence to the end of a loop. Use ogg or opus');
});

/** The sample rate that the format can hold, and that loses least of `rate`. */
export function nearestRate(format: AudioFormat, rate: number): number {
  const rates = SAMPLE_RATES[format];
  return rates ? (rates.find((allowed) => allowed >= rate) ?? 48_000) : rate;
}

export function familyOf(mime: string): 'picture' | 'audio' | undefined {
  const type = canonicalMime(mime);
  if (type.startsWith('image/')) return 'picture';
  return type.startsWith('audio/') ? 'audio' : undefined;
}

/** Whether the recipe asks for nothing. `loop` only forbids things. */
export function isEmptyRecipe(recipe: object): boolean {
  return Object.entries(recipe).every(([field, value]) => field === 'loop' || !value);
}

export function pictureFormatFor(mime: string, recipe: PictureRecipe): PictureFormat {
  if (recipe.format) return recipe.format;
  const own = PICTURE_FORMATS.find((format) => FORMAT_TYPES[format] === canonicalMime(mime)) ?? 'png';
  const addsTransparency =
    (recipe.removeColor || recipe.pad || recipe.fit === 'contain') && !recipe.background;
  return own === 'jpeg' && addsTransparency ? 'png' : own;
}

export function audioFormatFor(mime: string, recipe: AudioRecipe): AudioFormat {
  if (recipe.format) return recipe.format;
  const type = canonicalMime(mime);
  if (type === 'audio/opus' || type === 'audio/webm') return 'opus';
  if (type === 'audio/aac' || type === 'audio/mp4') return recipe.loop ? 'ogg' : 'm4a';
  return AUDIO_FORMATS.find((format) => FORMAT_TYPES[format] === type) ?? 'wav';
}

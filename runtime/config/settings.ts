import { z } from 'zod';
import type { ImageInput, MediaKind, Metadata, MusicInput, SpeechInput } from '../../sdk/index.js';
import { isPlainObject } from '../../sdk/provider-api.js';
import { nearest } from './near-miss.js';
import type { Report } from './report.js';

/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

const text = z.string('must be text in quotes, and not empty').trim().min(1);
const identifier = text.regex(/^[^\p{Cc}\p{Cf}]*$/u, 'has an invisible character in it. Type it again');
const count = z.int('must be a whole number from 1 up, without quotes').min(1);
const amount = z.number('must be a number above 0, without quotes').positive();
const price = z.number('must be a number from 0 up, without quotes or a currency sign').min(0);
const seed = z.int('must be a whole number from 0 up, without quotes').min(0);
const flag = z.boolean('must be true or false, without quotes');
const table = z.custom<Metadata>(isPlainObject, 'must be a table, such as { name = "value" }');

// Messages never quote an address: a variable may have put a secret in it.
const address = z
  .url({
    protocol: /^https?$/,
    error: 'must be a full address that starts with http:// or https://',
    abort: true,
  })
  .transform((url) => new URL(url))
  .refine((url) => !url.username && !url.password, 'holds a user name or password. Move it to "headers"');

const baseUrl = address.transform(
  (url) => `${url.origin}${url.pathname.replace(/(?<!\/)\/+$/, '')}${url.search}`,
);
const origin = address
  .refine((url) => !url.host.includes('*'), 'has a wildcard. List each origin in full')
  .transform((url) => url.origin);

export const SLOT_FIELDS = {
  provider: identifier.toLowerCase(),
  model: identifier,
  baseUrl,
  apiKey: z.string('must be text in quotes').trim(),
  headers: table,
  protocol: text,
  providerRequestMetadata: table,
  imageApi: identifier,
  defaults: table,
  timeoutMs: count.max(MAX_TIMER_MS, `must be at most ${MAX_TIMER_MS} (24 days)`),
  concurrency: count,
  retryUnknown: flag,
  reuse: text.toLowerCase().pipe(z.enum(['session', 'shared'], 'must be "session" or "shared"')),
  allowOrigins: z.array(origin, 'must be a list, such as ["https://cdn.example.com"]'),
  maxBatch: count,
  maxTextLength: count,
  pricing: table,
};

export const PRICING_FIELDS = { perImage: price, perCall: price, perKChars: price, perSecond: price };

export const PLUGIN_FIELDS = {
  plugins: z.array(text, 'must be a list, such as ["storybook", "./my-plugin"]'),
};

export const ROUTING_FIELDS = {
  imageWire: identifier,
  speechWire: identifier,
  transcriptionWire: identifier,
  musicWire: identifier,
};

type Fields = Record<string, z.ZodType>;
type FieldsFor<Input> = { [Key in Exclude<keyof Input, 'prompt' | 'text'>]-?: z.ZodType<Input[Key]> };

/** The optional inputs of each kind. */
export const DEFAULTS_FIELDS: Record<MediaKind, Fields> = {
  image: {
    negativePrompt: text,
    size: text,
    quality: text,
    n: count,
    background: text,
    seed,
  } satisfies FieldsFor<ImageInput>,
  speech: { voice: text, format: text, speed: amount, instructions: text } satisfies FieldsFor<SpeechInput>,
  transcription: { language: text },
  music: {
    lyrics: text,
    instrumental: flag,
    loop: flag,
    durationSeconds: amount,
    format: text,
    seed,
  } satisfies FieldsFor<MusicInput>,
};

type Values<Shape extends Fields> = { [Key in keyof Shape]?: z.output<Shape[Key]> };

export type Settings = Values<typeof SLOT_FIELDS>;

/** Checks each field by itself, so that a bad one hides nothing about the others. Bad ones are left out. */
export function readFields<Shape extends Fields>(
  source: Metadata,
  fields: Shape,
  report: Report,
  prefix = '',
): Values<Shape> {
  const values: Metadata = {};
  for (const [name, schema] of Object.entries(fields)) {
    if (source[name] === undefined || report.hasError(prefix + name)) continue;
    const { data, error } = schema.safeParse(source[name]);
    if (!error) values[name] = data;
    for (const { path, message } of error?.issues ?? []) {
      report.error([prefix + name, ...path].join('.'), `${message}.`);
    }
  }
  return values as Values<Shape>;
}

/** As `readFields`, for a table that may hold nothing else. */
export function readClosedTable<Shape extends Fields>(
  name: string,
  source: Metadata,
  fields: Shape,
  report: Report,
): Values<Shape> {
  const known = Object.keys(fields);
  for (const key of Object.keys(source).filter((key) => !known.includes(key))) {
    const meant = nearest(key, known);
    const remedy = meant ? `Did you mean "${meant}"?` : `"${name}" takes ${known.join(', ')}.`;
    report.error(`${name}.${key}`, `is not known. ${remedy}`);
  }
  return readFields(source, fields, report, `${name}.`);
}

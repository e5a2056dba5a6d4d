import { z } from 'zod';
import type { Metadata } from '../../sdk/index.js';
import { isPlainObject } from '../../sdk/provider-api.js';
import { KIND_NAMES, routingKey } from '../kinds/index.js';
import { count, flag, text } from '../kinds/setting-fields.js';
import { nearest } from './near-miss.js';
import type { Report } from './report.js';

/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

const identifier = text.regex(/^[^\p{Cc}\p{Cf}]*$/u, 'has an invisible character in it. Type it again');
const price = z.number('must be a number from 0 up, without quotes or a currency sign').min(0);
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

export const ROUTING_FIELDS = Object.fromEntries(KIND_NAMES.map((kind) => [routingKey(kind), identifier]));

type Fields = Record<string, z.ZodType>;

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

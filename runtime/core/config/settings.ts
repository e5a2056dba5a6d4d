import { z } from 'zod';
import type { Metadata } from '../../../sdk/index.js';
import { isPlainObject } from '../../../sdk/provider-api.js';
import { safeParse } from '../../../sdk/safe-parse.js';
import { KIND_NAMES, routingKey } from '../kinds/index.js';
import { count, flag, text, wholeNumber } from '../kinds/setting-fields.js';
import { suggest } from './near-miss.js';
import type { Budget, ConfigProblem } from './slot.js';

/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

const identifier = text.regex(/^[^\p{Cc}\p{Cf}]*$/u, 'has an invisible character in it. Type it again');
const price = z.number('must be a number from 0 up, without quotes or a currency sign').min(0);
const table = z.custom<Metadata>(isPlainObject, 'must be a table, such as { name = "value" }');

const milliseconds = (least: z.ZodInt): z.ZodInt =>
  least.max(MAX_TIMER_MS, `must be at most ${MAX_TIMER_MS} (24 days)`);

/** One of some words, in any letter case. */
function choice<const Word extends string>(words: readonly [Word, ...Word[]]): z.ZodType<Word> {
  const quoted = words.map((word) => `"${word}"`);
  return text
    .toLowerCase()
    .pipe(z.enum(words, `must be ${quoted.slice(0, -1).join(', ')} or ${quoted.at(-1)}`))
    .meta({ examples: words });
}

/** A list, or one value by itself. */
function oneOrMore<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess((value) => [value].flat(), z.array(item)).meta({ type: ['array', 'string'] });
}

const names = oneOrMore(identifier);

const NOT_AN_ADDRESS = 'must be a full address that starts with http:// or https://';

// Messages never quote an address: a variable may have put a secret in it.
const address = z
  .string(NOT_AN_ADDRESS)
  .refine((url) => !/<\w+>|(?<!\$)\{\w+\}/.test(url), {
    error: 'still has a placeholder in angle or curly brackets. Put your own value in its place',
    abort: true,
  })
  .pipe(z.url({ protocol: /^https?$/, error: NOT_AN_ADDRESS, abort: true }))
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
  timeoutMs: milliseconds(count),
  maxWaitMs: milliseconds(wholeNumber),
  concurrency: count,
  accountLimit: table,
  fallback: names,
  fallbackOn: oneOrMore(choice(['unreachable', 'busy', 'auth', 'credit', 'moderation', 'input'])),
  voices: z.record(z.string(), identifier, 'must be a table, such as { narrator = "alloy" }'),
  pronounce: z
    .record(z.string(), text.max(500), 'must be a table, such as { Okafor = "oh-KAH-for" }')
    .refine(
      (words) => Object.keys(words).every((word) => word.trim() !== '' && word.length <= 100),
      'must have words of 1 to 100 characters',
    ),
  retryUnknown: flag,
  reuse: choice(['session', 'shared']),
  allowOrigins: z.array(origin, 'must be a list, such as ["https://cdn.example.com"]'),
  maxBatch: count,
  maxTextLength: count,
  maxUploadBytes: count,
  maxUploadSeconds: count,
  pricing: table,
};

const RATE_FIELDS = {
  perImage: price,
  perCall: price,
  perKChars: price,
  perSecond: price,
  inputPerMToken: price,
  mediaInputPerMToken: price,
  outputPerMToken: price,
  textOutputPerMToken: price,
  maxPerCall: price,
};

const fieldValue = z.union([z.string().trim(), z.number(), z.boolean()]);

const tier = z
  .strictObject(RATE_FIELDS, `takes "when" and any of ${Object.keys(RATE_FIELDS).join(', ')}`)
  .partial()
  .extend({
    when: z
      .record(
        z.string(),
        z.union(
          [fieldValue, z.array(fieldValue).min(1)],
          'must be a value or a list of values. Put a nested name in quotes, as in "a.b" = 1',
        ),
        'must be a table, such as { quality = "high" }',
      )
      .refine((when) => Object.keys(when).length > 0, 'is empty. Name a field, such as quality = "high"'),
  })
  .refine((written) => Object.keys(written).length > 1, 'names no rate. Add one, such as perImage = 0.17');

export const PRICING_FIELDS = {
  ...RATE_FIELDS,
  asOf: z.preprocess(
    (value) => String(value).slice(0, 10),
    z.iso.date('must be a date, such as "2027-01-31"'),
  ),
  tiers: z.array(tier, 'must be a list, such as [{ when = { quality = "high" }, perImage = 0.17 }]'),
};

export const ACCOUNT_LIMIT_FIELDS = { concurrency: count, perMinute: count };

export const BUDGET_FIELDS = {
  limit: price,
  per: choice(['all', 'payer', 'session', 'plugin']),
  period: choice(['total', 'day', 'month']),
  slots: names.refine((list) => list.length > 0, 'is empty. Name a slot, or remove it to count every slot'),
};

export const budgetSchema: z.ZodType<Budget> = z
  .strictObject(BUDGET_FIELDS)
  .partial({ per: true, period: true, slots: true });

export const OWN_TABLE_FIELDS = {
  budgets: z.unknown(),
  plugins: z.array(text, 'must be a list, such as ["storybook", "./my-plugin"]'),
};

export const ROUTING_FIELDS = Object.fromEntries(KIND_NAMES.map((kind) => [routingKey(kind), identifier]));

type Fields = Record<string, z.ZodType>;

type Values<Shape extends Fields> = { [Key in keyof Shape]?: z.output<Shape[Key]> };

export type SlotSettings = Values<typeof SLOT_FIELDS>;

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
    const { data, error } = safeParse(schema, source[name]);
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
    const remedy = suggest(key, known, `"${name}" takes ${known.join(', ')}.`);
    report.error(`${name}.${key}`, `is not known. ${remedy}`);
  }
  return readFields(source, fields, report, `${name}.`);
}

/** Collects the problems of one table. Each `text` continues a sentence that starts with the key. */
export interface Report {
  readonly problems: ConfigProblem[];
  error(key: string, text: string): void;
  warning(key: string, text: string): void;
  /** Whether this key has an error already, so that one mistake is reported once. */
  hasError(key: string): boolean;
}

/** With no slot, the report is about the file around the slots. */
export function createReport(slot?: string): Report {
  const problems: ConfigProblem[] = [];
  const failedKeys = new Set<string>();

  function add(severity: ConfigProblem['severity'], key: string, text: string): void {
    const message = `"${key}" ${text}`;
    if (slot === undefined) problems.push({ severity, key, message });
    else problems.push({ severity, slot, key, message: `[covel.${slot}] ${message}` });
  }

  return {
    problems,
    error(key, text) {
      if (!failedKeys.has(key)) add('error', key, text);
      failedKeys.add(key);
    },
    warning: (key, text) => add('warning', key, text),
    hasError: (key) => failedKeys.has(key),
  };
}

export function errorsOf(problems: readonly ConfigProblem[]): string[] {
  return problems.filter(({ severity }) => severity === 'error').map(({ message }) => message);
}

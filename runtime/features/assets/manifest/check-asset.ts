import { z } from 'zod';
import { messageOf } from '../../../../sdk/errors.js';
import type { MediaKind, Metadata } from '../../../../sdk/index.js';
import { isPlainObject } from '../../../../sdk/provider-api.js';
import { safeParse } from '../../../../sdk/safe-parse.js';
import { KIND_NAMES, KINDS } from '../../../core/kinds/index.js';
import { compiled } from '../../../core/validation/parse-input.js';
import { plainJson } from '../../../core/validation/plain-json.js';
import { mapFiles, packRequest } from '../pack/request-key.js';
import type { Asset, Draft, FileSource, Table } from './asset.js';
import { MARKUPS } from './markup.js';
import type { Problems } from './problems.js';

export const ASSET_KINDS = KIND_NAMES.filter((kind) => KINDS[kind].family !== undefined);

/** A placeholder for each file, while a request's other fields are checked. */
const SOME_FILE = { id: '0'.repeat(64) };

const TABLE_LIMITS = { maxLength: 1024 * 1024, maxDepth: 32 };

const jsonTable = z.record(z.string(), z.unknown(), 'must be a table').transform((table, context) => {
  try {
    return plainJson(table, 'it', TABLE_LIMITS) as Metadata;
  } catch (error) {
    context.addIssue(messageOf(error));
    return z.NEVER;
  }
});

const optionsSchema = z.object({
  slot: z.string().trim().min(1, 'must not be empty').optional(),
  take: z.int().min(1).optional(),
  providerOptions: jsonTable.optional(),
  metadata: jsonTable.optional(),
  markup: z.enum(MARKUPS).optional(),
});

export const fileAssetSchema = z.strictObject({
  file: z.string().trim().min(1, 'must not be empty'),
  kind: z.string().optional(),
  metadata: jsonTable.optional(),
});

/** The fields that an asset of one kind takes. */
export function fieldsOf(kind: MediaKind): Record<string, z.ZodType> {
  const { inputSchema, fileFields } = KINDS[kind];
  const { shape } = (inputSchema instanceof z.ZodPipe ? inputSchema.in : inputSchema) as z.ZodObject;
  const files = Object.entries(fileFields).map(([field, { list }]) => [
    field,
    list ? z.union([z.string(), z.array(z.string())]) : z.string(),
  ]);
  return { ...shape, ...Object.fromEntries(files), ...optionsSchema.shape };
}

/** What an asset is checked against. */
export interface Surroundings {
  problems: Problems;
  defaults: ReadonlyMap<string, Table>;
  /** Gives the file that a request names, or what is wrong with the name. */
  findFile(written: string, family: string): FileSource | string;
}

export function kindOf(fields: Metadata): MediaKind | undefined {
  const written = typeof fields.kind === 'string' ? fields.kind.trim().toLowerCase() : undefined;
  return ASSET_KINDS.find((kind) => kind === written);
}

const KIND_CHOICES = ` Choose from ${ASSET_KINDS.join(', ')}.`;

export function unknownKind(kind: unknown, problems: Problems): string {
  const written = typeof kind === 'string' ? kind : JSON.stringify(kind);
  return `"${written}" is not a kind that makes files.${problems.suggest(written, ASSET_KINDS) || KIND_CHOICES}`;
}

function kindProblem({ fields, row }: Draft, problems: Problems): string {
  if (fields.kind !== undefined) return unknownKind(fields.kind, problems);
  const isFolder = Object.values(fields).some((value) => isPlainObject(value) && 'kind' in value);
  if (isFolder) return '"kind" is missing. Put a name in quotes, as in [assets."mara/sad"].';
  return `"kind" is missing${row ? '' : ', and no row has this name'}.${KIND_CHOICES}`;
}

function unknownField(kind: MediaKind, field: string, problems: Problems): string {
  const known = Object.keys(fieldsOf(kind));
  const advice = problems.suggest(field, known) || ` It takes ${known.join(', ')}.`;
  return `"${field}" is not a field of the kind ${kind}.${advice}`;
}

/** Reads a cell for a field that takes a number or a flag. Gives nothing where it is neither, or unclear. */
function readCell(cell: string, type: string): number | boolean | undefined {
  if (type === 'boolean') {
    if (/^(true|yes|y|1)$/i.test(cell)) return true;
    return /^(false|no|n|0)$/i.test(cell) ? false : undefined;
  }
  // "1,5" has a decimal comma, but "1,500" may as well be a thousand and a half.
  const isNumber =
    /^[+-]?(\d+\.?|\d*[.,]\d+)(e[+-]?\d+)?$/i.test(cell) && !/^[+-]?[1-9]\d{0,2},\d{3}$/.test(cell);
  return isNumber && (type === 'number' || type === 'int') ? Number(cell.replace(',', '.')) : undefined;
}

/** Cells and variables give only text. Where the schema wants a number or a flag, this reads the text as one, in place. */
function parseCells<T>(schema: z.ZodType<T>, fields: Metadata): z.ZodSafeParseResult<T> {
  const first = safeParse(compiled(schema), fields);
  if (first.success) return first;
  for (const issue of first.error.issues) {
    if (issue.code !== 'invalid_type') continue;
    const holder = issue.path.slice(0, -1).reduce((value, key) => Object(value)[key], Object(fields));
    const key = issue.path.at(-1) ?? '';
    if (typeof holder[key] === 'string') holder[key] = readCell(holder[key], issue.expected) ?? holder[key];
  }
  return safeParse(schema, fields);
}

export function describeIssue(issue: z.core.$ZodIssue, fields: Metadata): string {
  const field = issue.path.join('.');
  if (field === '') return issue.message;
  const value = issue.path.reduce((holder, key) => Object(holder)[key], Object(fields));
  if (value === undefined) return `"${field}" is missing or empty`;
  if (issue.code !== 'invalid_type') return `"${field}": ${issue.message}`;
  const wanted: Record<string, string> = {
    number: 'a number such as 1200 or 1.5',
    int: 'a whole number',
    boolean: 'true or false',
    string: 'text in quotes',
    array: 'a list in square brackets',
  };
  const shown = JSON.stringify(value).slice(0, 60);
  return `"${field}" is ${shown}, and must be ${wanted[issue.expected] ?? 'a table'}`;
}

/**
 * Checks one asset, and reports each of its mistakes where it is written. It gives an asset even so, unless
 * the kind is unknown, so that a cycle through it is found as well.
 */
export function checkAsset(draft: Draft, { problems, defaults, findFile }: Surroundings): Asset | undefined {
  const { name, row } = draft;
  const kind = kindOf(draft.fields);
  const inherited = kind && defaults.get(kind);

  const isInherited = (field = ''): boolean => !(field in draft.fields) && field in (inherited?.fields ?? {});
  function place(field?: string): string {
    if (inherited && isInherited(field)) return inherited.place(field);
    return row && (field === undefined || row.isFromCells(field)) ? row.place() : draft.place(field);
  }
  const lineOf = (field: string): string => (isInherited(field) ? place(field) : draft.place(field));
  function report(field: string | undefined, text: string, at = place(field)): void {
    // A mistake in a table that many assets share is reported once, without an asset's name.
    const isShared = isInherited(field) || (row !== undefined && at !== row.place());
    problems.add(at, isShared ? text : `${name}: ${text}`);
  }

  function parse<T>(schema: z.ZodType<T>, fields: Metadata, ofKind: MediaKind): T | undefined {
    const { data, error } = parseCells(schema, fields);
    for (const issue of error?.issues ?? []) {
      if (issue.code !== 'unrecognized_keys' || issue.path.length > 0) {
        report(issue.path[0]?.toString(), describeIssue(issue, fields));
        continue;
      }
      for (const field of issue.keys) report(field, unknownField(ofKind, field, problems), lineOf(field));
    }
    return data;
  }

  if (!kind) return void report('kind', kindProblem(draft, problems));
  const written: Metadata = { ...inherited?.fields, ...draft.fields };
  const { kind: _, presetId, slot = presetId, take, providerOptions, metadata, markup, ...fields } = written;
  const { fileFields, inputSchema } = KINDS[kind];

  for (const [field, { list }] of Object.entries(fileFields)) {
    if (list && typeof fields[field] === 'string') fields[field] = [fields[field]];
  }
  const needs = new Set<string>();
  const withSources = mapFiles<unknown>(kind, fields, (file, field) => {
    const source =
      typeof file === 'string'
        ? findFile(file.trim(), fileFields[field]?.family ?? '')
        : 'Write the name of an asset, or a path such as "./style.png"';
    if (typeof source === 'string') report(field, `"${field}": ${source}`);
    else if ('asset' in source) needs.add(source.asset);
    return source;
  });

  const options = parse(optionsSchema, { slot, take, providerOptions, metadata, markup }, kind) ?? {};
  const checked = mapFiles(kind, fields, () => SOME_FILE);
  const normalised = parse<Metadata>(inputSchema, checked, kind) ?? {};

  const sources = Object.fromEntries(
    Object.keys(fileFields).map((field) => [field, normalised[field] && withSources[field]]),
  );
  const { slot: slotName, markup: _applied, ...others } = options;
  return {
    ...{ name, kind, place, ...others, presetId: slotName, needs: [...needs] },
    hasSpeaker: row?.isFromCells('voice'),
    input: { ...checked, ...sources },
    request: packRequest({ ...normalised, ...sources }, { ...others, presetId: slotName }),
  };
}

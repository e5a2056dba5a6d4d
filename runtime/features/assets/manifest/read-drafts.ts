import { MediaError } from '../../../../sdk/errors.js';
import type { Metadata } from '../../../../sdk/index.js';
import { isPlainObject } from '../../../../sdk/provider-api.js';
import { fold } from '../../../core/config/near-miss.js';
import { parseToml } from '../../../core/config/read-document.js';
import { isNestedDeeperThan } from '../../../core/validation/plain-json.js';
import type { Draft, Manifest, SkippedAsset, Table } from './asset.js';
import { ASSET_KINDS, unknownKind } from './check-asset.js';
import { expandRows, isMainText, isScalar, mapTexts, markupOf, type Scope, wordsOf } from './expand-rows.js';
import { createLineFinder, type Problems, type TomlPath } from './problems.js';
import { besideManifest, checkAssetCount, readText } from './read-sheet.js';

const SECTIONS = ['assets', 'rows', 'defaults', 'vars', 'outputs', 'types'];
const MAX_DEPTH = 64;
/** Variables may use each other, so a few lines could otherwise fill the memory. */
const MAX_VARIABLE_LENGTH = 100_000;

/** `{name}`, or `{{name}}` for that text itself. Outside `[[rows]]` all other braces are text, as in a JSON prompt. */
const VARIABLE = /\{(\{[\p{L}\p{N}_-]+\})\}|\{ *([\p{L}\p{N}_-]+) *\}/gu;

const REMEDIES = {
  missing: 'Run "mediawire init" to write one, or name yours with --file',
  notUtf8: 'Save it as UTF-8',
};

interface Document {
  fields: Metadata;
  problems: Problems;
  placeOf(keys: TomlPath): string;
}

function openDocument(path: string, problems: Problems): Document {
  const text = readText(path, REMEDIES);
  const fields = parseToml(text, path);
  if (isNestedDeeperThan(fields, MAX_DEPTH)) {
    throw new MediaError('CONFIG_ERROR', `${path} is nested more than ${MAX_DEPTH} levels deep. Flatten it.`);
  }
  const lineOf = createLineFinder(text);
  function placeOf(keys: TomlPath): string {
    const line = lineOf(keys);
    return line ? `${path}, line ${line}` : path;
  }
  return { fields, problems, placeOf };
}

/** A value that should be a table and is not is reported, and left out. */
function tableAt({ problems, placeOf }: Document, keys: TomlPath, value: unknown, example: string): Table[] {
  const place = (field?: string): string => placeOf(field === undefined ? keys : [...keys, field]);
  if (isPlainObject(value)) return [{ fields: value, place }];
  problems.add(place(), `"${keys.at(-1)}" is not a table. Start one with a header such as ${example}`);
  return [];
}

function tablesUnder(document: Document, section: string, example: string): [string, Table][] {
  const [parent] = tableAt(document, [section], document.fields[section] ?? {}, example);
  return Object.entries(parent?.fields ?? {}).flatMap(([key, value]) =>
    tableAt(document, [section, key], value, example).map((found): [string, Table] => [key, found]),
  );
}

function listOf(document: Document, section: string): Table[] {
  const [list = [], example] = [document.fields[section], `[[${section}]]`];
  if (!Array.isArray(list)) return tableAt(document, [section], list, example);
  return list.flatMap((value, index) => tableAt(document, [section, index], value, example));
}

function fillVariables(text: string, vars: Scope['vars'], place: () => string, problems: Problems): string {
  return text.replace(VARIABLE, (written, literal?: string, name = '') => {
    const value = literal ?? vars.get(fold(name));
    if (value !== undefined) return value;
    const advice = problems.suggest(name, vars.keys()) || ` For the braces themselves, write {${written}}.`;
    problems.add(place(), `${written} is not a variable here.${advice}`);
    return written;
  });
}

/** Each variable may use those above it. */
function readVariables(document: Document): Scope['vars'] {
  const { fields, problems, placeOf } = document;
  const [table] = tableAt(document, ['vars'], fields.vars ?? {}, '[vars]');
  const vars = new Map<string, string>();
  for (const [name, value] of Object.entries(table?.fields ?? {})) {
    const place = (): string => placeOf(['vars', name]);
    if (vars.has(fold(name))) problems.add(place(), `Two variables are called "${name}". Rename one`);
    if (!isScalar(value)) problems.add(place(), `The variable "${name}" must be text, a number or a flag`);
    const text = isScalar(value) ? String(value) : '';
    const uses = [...text.matchAll(VARIABLE)].map(([, , used = '']) => vars.get(fold(used))?.length ?? 0);
    const isLong = uses.reduce((sum, length) => sum + length, text.length) > MAX_VARIABLE_LENGTH;
    if (isLong)
      problems.add(place(), `The variable "${name}" is over ${MAX_VARIABLE_LENGTH} characters. Shorten it`);
    vars.set(fold(name), isLong ? '' : fillVariables(text, vars, place, problems));
  }
  return vars;
}

/** In a manifest with no variables, braces outside `[[rows]]` are only text. */
function withVariables({ fields, place }: Table, vars: Scope['vars'], problems: Problems): Table {
  if (vars.size === 0) return { fields, place };
  const fill = (text: string, [field]: TomlPath): string =>
    fillVariables(text, vars, () => place(String(field)), problems);
  return { fields: mapTexts(fields, fill) as Metadata, place };
}

function readDefaults(document: Document, vars: Scope['vars'], problems: Problems): Scope['defaults'] {
  const tables = tablesUnder(document, 'defaults', '[defaults.image]');
  for (const [kind, { place }] of tables) {
    if (!ASSET_KINDS.some((known) => known === kind)) problems.add(place(), unknownKind(kind, problems));
  }
  return new Map(tables.map(([kind, table]) => [kind, withVariables(table, vars, problems)]));
}

/** A table under `[assets]` that overrides no row. */
function expandAsset(name: string, table: Table, scope: Scope): Draft | SkippedAsset {
  const { fields, place } = withVariables(table, scope.vars, scope.problems);
  const markup = markupOf(fields, scope);
  if (!markup) return { name, fields, place };
  const reasons: string[] = [];
  const plain = mapTexts(fields, (text, keys) =>
    isMainText(keys) ? wordsOf(text, markup, scope, (reason) => reasons.push(reason)) : text,
  );
  const [reason] = reasons;
  return reason ? { name, place: place(), reason } : { name, fields: plain as Metadata, place };
}

function readTypesPath(path: string, { fields: { types }, problems, placeOf }: Document): string | undefined {
  if (typeof types === 'string' && types.trim() !== '') return besideManifest(path, types);
  if (types !== undefined)
    problems.add(placeOf(['types']), 'Give "types" a path, as in types = "src/assets.ts"');
  return undefined;
}

/** Reads a manifest and its sheets into one draft for each asset. */
export function readDrafts(
  path: string,
  problems: Problems,
  onSheet?: Scope['onSheet'],
): Pick<Manifest, 'skipped' | 'types' | 'outputs'> & { drafts: Draft[]; defaults: Scope['defaults'] } {
  const document = openDocument(path, problems);
  for (const key of Object.keys(document.fields).filter((key) => !SECTIONS.includes(key))) {
    const advice = problems.suggest(key, SECTIONS) || ` A manifest has ${SECTIONS.join(', ')}.`;
    problems.add(document.placeOf([key]), `"${key}" is not known.${advice}`);
  }
  const vars = readVariables(document);
  const defaults = readDefaults(document, vars, problems);
  const named = tablesUnder(document, 'assets', '[assets."mara/sad"]').map(
    ([name, table]) => [name.trim(), table] as const,
  );
  const scope: Scope = { path, problems, vars, defaults, named: new Map(named), onSheet };

  const fromRows: (Draft | SkippedAsset)[] = [];
  for (const table of listOf(document, 'rows')) {
    for (const asset of expandRows(table, scope)) checkAssetCount(fromRows.push(asset), path);
  }
  const rowNames = new Set(fromRows.map(({ name }) => name));
  const alone = named.filter(([name]) => !rowNames.has(name));
  checkAssetCount(alone.length + fromRows.length, path);
  const all = [...alone.map(([name, table]) => expandAsset(name, table, scope)), ...fromRows];

  return {
    drafts: all.filter((asset) => 'fields' in asset),
    skipped: all.filter((asset) => 'reason' in asset),
    defaults,
    types: readTypesPath(path, document),
    outputs: listOf(document, 'outputs'),
  };
}

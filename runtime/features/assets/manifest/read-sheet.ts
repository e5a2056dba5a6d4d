import { readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join } from 'node:path';
import type { Options } from 'csv-parse/sync';
import { isMediaError, MediaError, messageOf } from '../../../../sdk/errors.js';
import { fold, nearest } from '../../../core/config/near-miss.js';
import { refuseMergeConflict } from '../../../core/config/read-document.js';
import type { Markup } from './markup.js';

const MAX_TEXT_BYTES = 32 * 1024 * 1024;
const MAX_ASSETS = 100_000;
/** How far down the header may be, under a title and notes. */
const MAX_HEADER_ROW = 50;

const DELIMITERS = [',', ';', '\t', '|'];
/** How engines title their first column. Godot's may have no title. */
const KEY_TITLE = /^(|id|keys?|identifier|name|language)$/i;
/** A cell of a ruled line, or a mark that Git puts between the sides of a conflict. */
const DIVIDER = /^(:?[-=_]{3,}:?|\|{7} .*)$/;

const SHEET_REMEDIES = {
  missing: 'Check "from": it is a path from the manifest\'s folder',
  notUtf8: 'In Excel, save it as "CSV UTF-8". In LibreOffice, save it as CSV with the character set UTF-8',
};

/** What a `[[rows]]` table wants of its sheet. A column is given by its title, or by its position from 1. */
export interface SheetRequest {
  columns: readonly string[];
  /** Columns that are read if the sheet has them. */
  optional?: readonly string[];
  /** The number of the header's row, or 0 for none. Default: it is looked for. */
  header?: number;
}

export interface Sheet {
  /** The trimmed cells of each row under the header, by the number that a spreadsheet shows. */
  rows: Map<number, string[]>;
  /** Where a column is among a row's cells. */
  indexOf(column: string): number | undefined;
  /** The engine that exported it, where its header tells. */
  engine?: Markup;
}

interface Header {
  delimiter: string;
  number: number;
  titles: string[];
}

/** A path from the manifest's folder, with either kind of slash. */
export function besideManifest(manifestPath: string, written: string): string {
  const path = written.trim().replaceAll('\\', '/');
  return isAbsolute(path) ? path : join(dirname(manifestPath), path);
}

/** Called while a manifest is read, so that a huge sheet is refused before it fills the memory. */
export function checkAssetCount(count: number, path: string): void {
  if (count <= MAX_ASSETS) return;
  const problem = `${path} has more than ${MAX_ASSETS} assets`;
  throw new MediaError('TOO_LARGE', `${problem}. Split them between manifests in separate folders.`);
}

function readBytes(path: string, remedy: string): Buffer {
  try {
    if (statSync(path).size <= MAX_TEXT_BYTES) return readFileSync(path);
  } catch (cause) {
    const isMissing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
    const problem = isMissing ? 'does not exist' : `cannot be read (${messageOf(cause)})`;
    throw new MediaError('CONFIG_ERROR', `${path} ${problem}. ${remedy}.`, { cause });
  }
  throw new MediaError('TOO_LARGE', `${path} is over 32 MiB. Split it into several files.`);
}

/** A file's text with no byte order mark, in NFC, and with LF between its lines, however it was saved. */
export function readText(path: string, remedies: { missing: string; notUtf8: string }): string {
  const bytes = readBytes(path, remedies.missing);
  // Excel's "Unicode text" starts with this mark.
  const text = new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
  // U+FFFD stands for bytes that are not UTF-8, and UTF-16 has a zero byte beside each Latin letter.
  if (/[\ufffd\0]/.test(text)) {
    throw new MediaError('CONFIG_ERROR', `${path} is not UTF-8 text. ${remedies.notUtf8}.`);
  }
  return text.replace(/\r\n?/g, '\n').normalize();
}

function sheetError(path: string, row: number, problem: string): MediaError {
  return new MediaError('CONFIG_ERROR', `${path}, row ${row}: ${problem}.`);
}

function parseRows(text: string, options: Options): string[][] {
  // Loaded here, since a manifest without rows has no need of it.
  const { parse } = createRequire(import.meta.url)('csv-parse/sync') as typeof import('csv-parse/sync');
  const rows = parse(text, { record_delimiter: '\n', relax_column_count: true, ltrim: true, ...options });
  return rows.map((cells) => cells.map((cell) => cell.trim()));
}

function isPosition(column: string): boolean {
  return /^[1-9]\d*$/.test(column);
}

function lacking({ titles }: Header, columns: readonly string[]): string[] {
  const present = new Set(titles.map(fold));
  return columns.filter((column) => !present.has(fold(column)));
}

/** The first rows that are not empty, under each delimiter. Of one row, the reading with most cells comes first. */
function firstRows(text: string): Header[] {
  const lenient = { to: MAX_HEADER_ROW, relax_quotes: true, skip_records_with_error: true };
  return DELIMITERS.filter((delimiter) => delimiter === ',' || text.includes(delimiter))
    .flatMap((delimiter) =>
      parseRows(text, { ...lenient, delimiter }).map((titles, index) => ({
        delimiter,
        number: index + 1,
        titles,
      })),
    )
    .filter(({ titles }) => titles.some(Boolean) && !/^sep=.?$/.test(titles.join('')))
    .sort((a, b) => a.number - b.number || b.titles.length - a.titles.length);
}

/** The first row that has all the named columns, or else the nearest thing to it. */
function findHeader(text: string, path: string, { columns, header }: SheetRequest): Header {
  const candidates = firstRows(text).filter(({ number }) => !header || number === header);
  const [first] = candidates;
  if (!first) {
    const problem = header ? `has no header in row ${header}` : 'is empty';
    const remedy = `Start it with the header ${columns.join(',')}`;
    throw new MediaError('CONFIG_ERROR', `${path} ${problem}. ${remedy}.`);
  }
  if (header === 0) return { ...first, number: 0, titles: first.titles.map(() => '') };

  const named = columns.filter((column) => !isPosition(column));
  const wanted = named.length > 0 ? named : columns;
  const [best = first] = candidates.toSorted((a, b) => lacking(a, wanted).length - lacking(b, wanted).length);
  if (named.length > 0 || lacking(best, wanted).length === 0) return best;
  if (header || (first.titles.length > 1 && KEY_TITLE.test(first.titles[0] ?? ''))) return first;
  const remedy = `Give the header's row, as in header = ${first.number}, or header = 0 if the sheet has none`;
  const problem = 'No column is named, so it is unclear whether this is the header';
  throw sheetError(path, first.number, `${problem}. ${remedy}`);
}

function headerProblem(header: Header, { columns, optional = [] }: SheetRequest): string | undefined {
  const titles = header.titles.filter(Boolean);
  const missing = lacking(header, columns)
    .filter((column) => !isPosition(column) || Number(column) > header.titles.length)
    .map((column) => {
      const meant = isPosition(column) ? undefined : nearest(column, [...titles, ...optional]);
      return meant ? `"${column}" (did you mean "${meant}"?)` : `"${column}"`;
    });
  if (missing.length > 0) {
    return `There is no column ${missing.join(' or ')}. The header has: ${titles.join(', ').slice(0, 300)}`;
  }
  const repeated = [...columns, ...optional].find(
    (column) => titles.filter((title) => fold(title) === fold(column)).length > 1,
  );
  return repeated && `Two columns are called "${repeated}". Rename one`;
}

function engineOf({ titles }: Header): Markup | undefined {
  const has = (title: string): boolean => titles.some((other) => fold(other) === title);
  if (has("ren'pyscript")) return 'renpy';
  return has('node') && has('linenumber') ? 'yarn' : undefined;
}

/** Engines write tabs between cells and never quote one, so a quotation mark there does not join lines. */
function hasRowOnEachLine(text: string, header: Header): boolean {
  if (header.delimiter !== '\t') return false;
  const lines = text.split('\n').slice(header.number);
  // Ren'Py leaves the last cell off the rows of a menu.
  const shortest = header.titles.length - (engineOf(header) === 'renpy' ? 1 : 0);
  return lines.every((line) => {
    const width = line.split('\t').length;
    return line.trim() === '' || (width >= shortest && width <= header.titles.length);
  });
}

function unquoted(cell: string): string {
  const inner = cell.slice(1, -1);
  const isQuoted = cell.length > 1 && cell === `"${inner}"` && !inner.replaceAll('""', '').includes('"');
  return isQuoted ? inner.replaceAll('""', '"').trim() : cell;
}

/** The wanted rows under the header. The others are not kept: a sheet may end in a million blank ones. */
function readRows(
  text: string,
  path: string,
  header: Header,
  isWanted: (row: string[]) => boolean,
): Sheet['rows'] {
  const rows: Sheet['rows'] = new Map();
  let number = 1;
  const remedy = 'Close it, and double each quotation mark inside a quoted cell';
  const unclosed = (): MediaError => sheetError(path, number, `A quotation mark is left open. ${remedy}`);

  /** False where the quotation marks do not pair up. */
  function read(options: Options): boolean {
    // An open quotation mark swallows the cells and rows up to the next one.
    const hasSwallowed = (cell: string): boolean =>
      (options.relax_quotes && /^".*[\n\t]/.test(cell)) ||
      (header.delimiter === '\t' && /\n[^\t\n]+\t/.test(cell));
    function keep(cells: string[]): null {
      const row = cells.map((cell) => (options.quote === false ? unquoted(cell.trim()) : cell.trim()));
      if (row.some(hasSwallowed)) throw unclosed();
      if (number > header.number && isWanted(row)) rows.set(number, row);
      checkAssetCount(rows.size, path);
      number++;
      return null;
    }
    rows.clear();
    number = 1;
    try {
      parseRows(text, { ...options, delimiter: header.delimiter, on_record: keep });
      return true;
    } catch (error) {
      if (isMediaError(error)) throw error;
      return false;
    }
  }

  // Spreadsheets double the quotation marks in a cell, but people who type a sheet do not.
  const readings = hasRowOnEachLine(text, header)
    ? [{ quote: false }]
    : [{ rtrim: true }, { relax_quotes: true }];
  if (readings.some(read)) return rows;
  throw unclosed();
}

/** Reads a CSV or TSV file. It throws where the file cannot be read at all, and reports a row that cannot. */
export function readSheet(
  path: string,
  request: SheetRequest,
  report: (row: number, problem: string) => void,
): Sheet {
  const text = readText(path, SHEET_REMEDIES);
  refuseMergeConflict(text, path);
  const header = findHeader(text, path, request);
  const problem = headerProblem(header, request);
  if (problem) throw sheetError(path, header.number || 1, problem);

  const titles = header.titles.map(fold);
  const byTitle = new Map(titles.map((title, index) => [title, index]));
  const indexOf = (column: string): number | undefined =>
    byTitle.get(fold(column)) ??
    (isPosition(column) && Number(column) <= titles.length ? Number(column) - 1 : undefined);

  const used = [...request.columns, ...(request.optional ?? [])].flatMap((column) => indexOf(column) ?? []);
  const rows = readRows(text, path, header, (row) => {
    const repeatsHeader = titles.every((title, index) => fold(row[index] ?? '') === title);
    const isDivider = row.every((cell) => cell === '' || DIVIDER.test(cell));
    return used.some((index) => row[index]) && !repeatsHeader && !isDivider;
  });
  for (const [number, row] of rows) {
    if (!row.slice(titles.length).some(Boolean)) continue;
    const delimiter = JSON.stringify(header.delimiter);
    report(number, `It has more cells than the header. Put a cell that holds ${delimiter} in quotes.`);
    rows.delete(number);
  }
  return { rows, indexOf, engine: engineOf(header) };
}

import { parse } from 'smol-toml';
import { isPlainObject } from '../../../sdk/provider-api.js';

/** The keys that lead to a value. A table of `[[rows]]` has its index among them. */
export type TomlPath = readonly (string | number)[];

const KEY = String.raw`(?:[\w.\- \t]|"(?:[^"\\]|\\.)*"|'[^']*')+`;
const HEADER = new RegExp(String.raw`^[ \t]*\[(\[?)(${KEY})\]`);
const ASSIGNMENT = new RegExp(`^(${KEY})=`);

function keysOf(dottedKey: string): string[] {
  const keys: string[] = [];
  try {
    for (let table: unknown = parse(`${dottedKey} = 0`); isPlainObject(table); ) {
      keys.push(...Object.keys(table));
      [table] = Object.values(table);
    }
  } catch {
    // It only looked like a key, inside a value that spans lines.
  }
  return keys;
}

function indexLines(text: string): Map<string, number> {
  const lines = new Map<string, number>();
  const tableCounts = new Map<string, number>();
  let table: TomlPath = [];
  const withoutLongStrings = text.replace(/("""|''')[\s\S]*?\1/g, (long) => long.replace(/[^\n]/g, ''));

  for (const [index, line] of withoutLongStrings.split('\n').entries()) {
    const [, isList, header] = HEADER.exec(line) ?? [];
    if (header) {
      const [first = '', ...rest] = keysOf(header);
      if (isList && rest.length === 0) tableCounts.set(first, (tableCounts.get(first) ?? -1) + 1);
      const count = tableCounts.get(first);
      table = count === undefined ? [first, ...rest] : [first, count, ...rest];
    }
    const [, key] = ASSIGNMENT.exec(line) ?? [];
    const path = header ? table : key ? [...table, ...keysOf(key)] : [];
    for (let length = 1; length <= path.length; length++) {
      const id = JSON.stringify(path.slice(0, length));
      if (!lines.has(id)) lines.set(id, index + 1);
    }
  }
  return lines;
}

/**
 * Finds the line of a value, or of the nearest table around it, in valid TOML. The parser keeps no
 * positions, so the text is scanned, and only once a message needs one.
 */
export function createLineFinder(text: string): (path: TomlPath) => number {
  let lines: Map<string, number> | undefined;
  return (path) => {
    lines ??= indexLines(text);
    for (let length = path.length; length > 0; length--) {
      const line = lines.get(JSON.stringify(path.slice(0, length)));
      if (line) return line;
    }
    return 1;
  };
}

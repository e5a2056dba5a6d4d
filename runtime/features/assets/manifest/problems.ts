import { createRequire } from 'node:module';
import type * as TomlPatch from '@decimalturn/toml-patch';
import { MediaError, withoutFullStop } from '../../../../sdk/errors.js';
import { nearest } from '../../../core/config/near-miss.js';

const MAX_LISTED = 200;
/** A problem quotes what was written, which may be a whole misplaced file. */
const MAX_TEXT_LENGTH = 2000;

/** A `CONFIG_ERROR` that keeps its problems as a list, for a page that shows them one by one. */
export class ManifestProblemsError extends MediaError {
  readonly problems: string[];

  constructor(heading: string, problems: string[]) {
    super('CONFIG_ERROR', [heading, ...problems].join('\n  '));
    this.problems = problems;
  }
}

/** Gathers mistakes, so that all are reported at once. One that many assets share is reported once. */
export interface Problems {
  /** With no place, the text names its own. */
  add(place: string | undefined, text: string): void;
  /** ` Did you mean "…"?`, or nothing. */
  suggest(word: string, candidates: Iterable<string>): string;
  throwIfAny(): void;
}

export function createProblems(): Problems {
  const found = new Set<string>();
  return {
    add(place, whole) {
      const text = whole.length > MAX_TEXT_LENGTH ? `${whole.slice(0, MAX_TEXT_LENGTH)}…` : whole;
      const sentence = text.endsWith('?') ? text : `${withoutFullStop(text)}.`;
      found.add(place === undefined ? sentence : `${place}: ${sentence}`);
    },
    suggest(word, candidates) {
      // Each search reads every candidate, so none is made for a problem that will not be shown.
      const meant = found.size < MAX_LISTED ? nearest(word, [...candidates]) : undefined;
      return meant === undefined ? '' : ` Did you mean "${meant}"?`;
    },
    throwIfAny() {
      if (found.size === 0) return;
      const lines = [...found].slice(0, MAX_LISTED);
      if (found.size > MAX_LISTED) lines.push(`And ${found.size - MAX_LISTED} more.`);
      const heading = `Nothing was built, because of ${found.size === 1 ? 'a problem' : `${found.size} problems`}:`;
      throw new ManifestProblemsError(heading, lines);
    },
  };
}

/** The keys that lead to a value. A table of `[[rows]]` has its index among them. */
export type TomlPath = readonly (string | number)[];

/** Our usual parser keeps no positions. This slower one does, and is loaded only once a message needs one. */
function blocksOf(text: string): TomlPatch.TomlDocument['cst'] {
  const { TomlDocument } = createRequire(import.meta.url)('@decimalturn/toml-patch') as typeof TomlPatch;
  try {
    return new TomlDocument(text).cst;
  } catch {
    // It is stricter, as about 30 February. The message that wants a line matters more than the line.
    return [];
  }
}

function indexLines(text: string): Map<string, number> {
  const lines = new Map<string, number>();
  const tableCounts = new Map<string, number>();

  function note(path: TomlPath, line: number): void {
    for (let length = 1; length <= path.length; length++) {
      const id = JSON.stringify(path.slice(0, length));
      if (!lines.has(id)) lines.set(id, line);
    }
  }

  for (const block of blocksOf(text)) {
    if (block.type === 'KeyValue') note(block.key.value, block.loc.start.line);
    if (!('items' in block)) continue;
    const [first = '', ...rest] = block.key.item.value;
    if (block.type === 'TableArray' && rest.length === 0)
      tableCounts.set(first, (tableCounts.get(first) ?? -1) + 1);
    const count = tableCounts.get(first);
    const table = count === undefined ? [first, ...rest] : [first, count, ...rest];
    note(table, block.loc.start.line);
    for (const item of block.items)
      if ('key' in item) note([...table, ...item.key.value], item.loc.start.line);
  }
  return lines;
}

/** Finds the line of a value, or of the nearest table around it, in valid TOML. */
export function createLineFinder(text: string): (path: TomlPath) => number | undefined {
  let lines: Map<string, number> | undefined;
  return (path) => {
    lines ??= indexLines(text);
    for (let length = path.length; length > 0; length--) {
      const line = lines.get(JSON.stringify(path.slice(0, length)));
      if (line) return line;
    }
    return undefined;
  };
}

import type { Metadata } from '../../../sdk/index.js';
import {
  among,
  type Database,
  type Fragment,
  queriesOn,
  rows,
  type Steps,
  sql,
  withoutNulls,
} from './sql/database.js';
import { scanStep } from './sql/sql-scans.js';

/** In characters: room for any file name, and for enough of a prompt to know it by. */
export const MAX_LABEL_LENGTH = 256;

/** Of a shortened text. Prompts in a set often differ only at their ends. */
const END_LENGTH = 63;

/** In characters: more than any provider's prompt for a picture, and a bound on what a book leaves in its label's row. */
const MAX_SEARCHED_LENGTH = 8000;

/** Punctuation is typed in many ways, so it ends a word. These few marks are more often part of a name. */
const WORD = /(?:[^\s\p{P}\p{Cc}\p{Surrogate}]|[%_/\\#@&*])+/gu;

/** On one line, without control characters, lone surrogates or direction overrides. */
function toLine(text: string): string {
  return text.replace(/[\s\p{Cc}\p{Surrogate}\u202a-\u202e\u2066-\u2069]+/gu, ' ').normalize();
}

/** The start of a text, on one line. */
export function toLabel(text: string): string {
  const line = toLine(text.trimStart().slice(0, 4 * MAX_LABEL_LENGTH));
  return [...line].slice(0, MAX_LABEL_LENGTH).join('').trim();
}

/** Like {@link toLabel}, but a text that is too long keeps its end too, after an ellipsis. */
export function shortened(text: string): string {
  const start = toLabel(text);
  const end = toLine(text.trimEnd().slice(-4 * MAX_LABEL_LENGTH)).trim();
  if (start === end && text.trim().length <= 4 * MAX_LABEL_LENGTH) return start;
  return [
    ...[...start].slice(0, MAX_LABEL_LENGTH - END_LENGTH - 1),
    '…',
    ...[...end].slice(-END_LENGTH),
  ].join('');
}

/** Makes texts equal that differ only in letter case, width or Unicode form, in any script. */
export function foldForSearch(text: string): string {
  // Going through upper case equates ß with ss, and ı with i. The final sigma and the dotted İ are folded below.
  const lower = text.normalize('NFKC').toLowerCase().toUpperCase().toLowerCase();
  return lower.replaceAll('ς', 'σ').replaceAll('i\u0307', 'i').normalize('NFKC');
}

/** What a search finds a file by: its label as it is shown, and the start of the longer text behind it. */
function searchTextOf(label: string, words = ''): string {
  return foldForSearch(`${label} ${toLine(words.slice(0, MAX_SEARCHED_LENGTH))}`.trim());
}

/** The folded words that a text must all contain. A search for nothing but punctuation finds that. */
export function searchWordsOf(query: string): string[] {
  const folded = foldForSearch(query);
  return folded.match(WORD) ?? folded.match(/[^\s\p{Cc}\p{Surrogate}]+/gu) ?? [];
}

/** What one session calls a file, and how a generation made it. */
export interface FileLabel {
  mediaId: string;
  label: string;
  /** More text to find it by, such as its whole prompt and its voice. */
  words?: string;
  slot?: string;
  model?: string;
  /** This file's share of what its request cost. */
  cost?: number;
}

export interface SessionLabel extends FileLabel {
  sessionId: string;
}

/** Turns labels off. Those stored earlier are still deleted with their session or file. */
export function disabled(labels: Labels): Labels {
  return { ...labels, enabled: false, add: async () => {}, find: async () => [] };
}

/** The name that a file's metadata gives it. */
export function nameIn(meta: Metadata | null | undefined): string | undefined {
  return [meta?.name, meta?.fileName, meta?.filename].find((given) => typeof given === 'string');
}

const FORGET_BATCH = 1000;

export function* addLabels(sessionId: string, labels: readonly FileLabel[]): Steps<void> {
  const seen = new Set<string>();
  for (const { mediaId, label: text, words = text, slot = null, model = null, cost = null } of labels) {
    const label = shortened(text);
    if (!label || seen.has(mediaId)) continue;
    seen.add(mediaId);
    yield* rows(sql`INSERT INTO media_labels (media_id, session_id, label, folded, slot, model, cost)
      VALUES (${mediaId}, ${sessionId}, ${label}, ${searchTextOf(label, words === label ? '' : words)}, ${slot}, ${model}, ${cost})
      ON CONFLICT (media_id, session_id) DO UPDATE SET
        slot = COALESCE(media_labels.slot, excluded.slot), model = COALESCE(media_labels.model, excluded.model),
        cost = COALESCE(media_labels.cost, excluded.cost)`);
  }
}

export function inSession(sessionId: string | undefined): Fragment {
  // IS TRUE keeps a planner from reading all of the session's labels to find a few.
  return sessionId === undefined ? sql`TRUE` : sql`(session_id = ${sessionId}) IS TRUE`;
}

export type Labels = ReturnType<typeof createSqlLabels>;

/** Labels hold users' text, so each belongs to one session and is deleted with it. */
export function createSqlLabels(database: Database) {
  const { all, atomic } = queriesOn(database);
  return {
    /** False where none are kept: `add` then does nothing, and `find` finds nothing. */
    enabled: true,
    /** Runs under the session's lock. A file keeps its first label there. */
    add: atomic(addLabels),

    /** Oldest first. With no session, those of all sessions, which only the library may show. */
    async find(mediaIds: readonly string[], sessionId?: string): Promise<SessionLabel[]> {
      const query = sql`SELECT media_id AS "mediaId", session_id AS "sessionId", label, slot, model, cost
        FROM media_labels WHERE media_id ${among(mediaIds)} AND ${inSession(sessionId)} ORDER BY seq`;
      return (await all<SessionLabel>(query)).map(withoutNulls);
    },

    /** Removes every session's labels for files that were deleted. */
    async forget(mediaIds: readonly string[]): Promise<void> {
      for (let start = 0; start < mediaIds.length; start += FORGET_BATCH) {
        const batch = among(mediaIds.slice(start, start + FORGET_BATCH));
        // A file that was stored again meanwhile keeps its new label.
        await scanStep(
          database,
          sql`DELETE FROM media_labels WHERE media_id ${batch}
            AND (SELECT 1 FROM media_assets WHERE id = media_id) IS NULL`,
        );
      }
    },
  };
}

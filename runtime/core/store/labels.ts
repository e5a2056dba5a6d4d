import type { Metadata } from '../../../sdk/index.js';
import { searchTextOf, shortened } from './label-text.js';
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

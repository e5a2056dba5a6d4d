import type { MediaRef } from '../../../sdk/index.js';
import {
  type Database,
  type Fragment,
  insertRows,
  queriesOn,
  rows,
  type Steps,
  sql,
  together,
} from './sql/database.js';

type TypedFile = Pick<MediaRef, 'id' | 'mime'>;

const oneFile = (sessionId: string, id: string): Fragment =>
  sql`session_id = ${sessionId} AND media_id = ${id}`;

function* addImported(
  sessionId: string,
  files: readonly TypedFile[],
  newIds: ReadonlySet<string>,
): Steps<void> {
  for (const { id, mime } of files) {
    yield* rows(sql`INSERT INTO media_session_files (session_id, media_id, mime, imported)
      VALUES (${sessionId}, ${id}, ${mime}, ${Number(newIds.has(id))})
      ON CONFLICT (session_id, media_id, mime) DO UPDATE SET imported = 1 WHERE excluded.imported = 1`);
  }
}

/** Records a claim that no import may drop. `untyped` are more ids of the same claim. */
export function* addSessionFiles(
  sessionId: string,
  files: readonly TypedFile[],
  untyped: readonly string[] = [],
): Steps<void> {
  for (const id of new Set([...files.map((file) => file.id), ...untyped]))
    yield* rows(
      sql`UPDATE media_session_files SET imported = 0 WHERE ${oneFile(sessionId, id)} AND imported = 1`,
    );
  const entries = files.map(({ id, mime }) => [sessionId, id, mime, 0]);
  yield* insertRows('media_session_files (session_id, media_id, mime, imported)', entries);
}

function* disown(sessionId: string, id: string): Steps<void> {
  yield* rows(sql`UPDATE media_assets SET owner_session_id = NULL, owner_plugin_id = NULL
    WHERE id = ${id} AND owner_session_id = ${sessionId}`);
  yield* rows(sql`DELETE FROM media_session_files WHERE ${oneFile(sessionId, id)}`);
}

export type SessionFiles = ReturnType<typeof createSessionFiles>;

/**
 * Per-session facts about files: the MIME types that the session gave them, and which it holds only because of an
 * import. Writes run under the session's lock.
 */
export function createSessionFiles(database: Database) {
  const { all, atomic, givesRow } = queriesOn(database);
  return {
    add: atomic(addSessionFiles),
    /** Records an import. It may later drop only the files in `newIds`, which the session did not hold. */
    addImported: atomic(addImported),
    /** Oldest first. Empty for a file that the host claimed through the store. */
    async typesOf(sessionId: string, id: string): Promise<string[]> {
      const query = sql`SELECT mime FROM media_session_files WHERE ${oneFile(sessionId, id)} ORDER BY seq`;
      return (await all<{ mime: string }>(query)).map(({ mime }) => mime);
    },
    isOnlyImported: (sessionId: string, id: string): Promise<boolean> =>
      givesRow(sql`SELECT 1 FROM media_session_files WHERE ${oneFile(sessionId, id)} AND imported = 1`),
    /** Forgets a file and, on a built-in store, ends the session's ownership of it. */
    disown: atomic(disown),
  };
}

/** The tables that hold what a session says of its files, with the columns that a fork gets. */
const DESCRIPTIONS = {
  media_session_files: 'media_id, mime, imported',
  media_notes: 'plugin_id, media_id, mime, meta',
  media_labels: 'media_id, label, folded, slot, model, cost',
};

export function* copyDescriptions(from: string, to: string, { withLabels = true } = {}): Steps<void> {
  for (const [table, columns] of Object.entries(DESCRIPTIONS)) {
    if (table === 'media_labels' && !withLabels) continue;
    const copy = `INSERT INTO ${table} (session_id, ${columns})
      SELECT ?, ${columns} FROM ${table} WHERE session_id = ? ORDER BY seq ON CONFLICT DO NOTHING`;
    yield* rows(copy, to, from);
  }
  // A subquery, since a join's plan would rest on statistics that do not know the new rows.
  yield* rows(sql`INSERT INTO media_note_terms (session_id, term, note_seq)
    SELECT ${to}, term, (
      SELECT copied.seq FROM media_notes AS copied
      WHERE copied.session_id = ${to} AND copied.plugin_id = original.plugin_id AND copied.media_id = original.media_id)
    FROM media_note_terms JOIN media_notes AS original ON original.seq = note_seq
    WHERE media_note_terms.session_id = ${from} ON CONFLICT DO NOTHING`);
}

export function forgetDescriptions(sessionId: string): Steps<unknown> {
  const tables = ['media_note_terms', ...Object.keys(DESCRIPTIONS)];
  return together(...tables.map((table) => rows(`DELETE FROM ${table} WHERE session_id = ?`, sessionId)));
}

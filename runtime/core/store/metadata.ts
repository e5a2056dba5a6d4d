import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { MediaError } from '../../../sdk/errors.js';
import type { MediaRef, Metadata } from '../../../sdk/index.js';
import { isPlainObject } from '../../../sdk/provider-api.js';
import { plainJson } from '../validation/plain-json.js';
import { IS_READABLE } from './catalog.js';
import { type Database, firstRow, insertRows, rows, type Steps, sql, toJson } from './sql/database.js';

export const MAX_METADATA_LENGTH = 128 * 1024;
const MAX_METADATA_DEPTH = 32;

/** A copy of `meta` as every backend stores it: plain JSON, without U+0000. */
export function storedMetadata(meta: unknown, maxLength = MAX_METADATA_LENGTH): Metadata {
  const copy = plainJson(meta, 'The metadata', {
    maxLength,
    maxDepth: MAX_METADATA_DEPTH,
    mapText: (text) => text.replaceAll('\0', ''),
  });
  if (isPlainObject(copy)) return copy;
  throw new MediaError('INVALID_REQUEST', 'The metadata must be an object, such as { kind: "cover" }.');
}

/** Tests for every pair of `filter`, by `===`: `undefined` matches an absent key, objects never match. */
function metadataMatcher(filter: Readonly<Metadata>): (item: { meta?: Metadata }) => boolean {
  if (!isPlainObject(filter)) {
    throw new MediaError('INVALID_REQUEST', 'The filter must be an object, such as { kind: "cover" }.');
  }
  const pairs = Object.entries(filter);
  return ({ meta = {} }) =>
    pairs.every(([key, value]) => (Object.hasOwn(meta, key) ? meta[key] : undefined) === value);
}

export function filterByMetadata<T extends { meta?: Metadata }>(
  items: readonly T[],
  filter: Readonly<Metadata>,
): T[] {
  return items.filter(metadataMatcher(filter));
}

/** What one plugin said of one file in one session: a row of `media_notes`. */
export interface Note {
  seq: number;
  sessionId: string;
  pluginId: string;
  meta: Metadata;
}

/**
 * Metadata is indexed by terms. A term is a short hash of one key and its value, so a value of any length fits in an
 * index. Two pairs can share a term: whoever searches checks the metadata itself. Terms are stored, so their formula
 * must never change. Objects have none, because no filter matches them. Nor has `pluginId`, which is on every note.
 */
function termsOf(pluginId: string, meta: Readonly<Metadata>): number[] {
  return Object.entries(meta)
    .filter(([key]) => key !== 'pluginId')
    .filter(([, value]) => value === null || ['string', 'number', 'boolean'].includes(typeof value))
    .map((pair) =>
      createHash('sha256')
        .update(JSON.stringify([pluginId, pair]))
        .digest()
        .readUIntBE(0, 6),
    );
}

export function* indexNotes(notes: readonly Note[]): Steps<void> {
  const entries = notes.flatMap(({ seq, sessionId, pluginId, meta }) =>
    termsOf(pluginId, meta).map((term) => [sessionId, term, seq]),
  );
  yield* insertRows('media_note_terms (session_id, term, note_seq)', entries);
}

interface PluginInSession {
  sessionId: string;
  pluginId: string;
}

/** A few milliseconds of work, after which other callers get a turn. */
const PAGE_ROWS = 500;

/** Terms are counted only this far, to choose the one to search by. */
const COMMON_TERM = 1000;

interface NoteRow extends Pick<MediaRef, 'id' | 'mime'> {
  seq: number;
  pluginId: string;
  meta: string | null;
  /** Null unless the catalog says that the session can read the file. */
  size: number | null;
}

/** Stands in for the catalog, where the files are in a third-party store. */
export interface OutsideFiles {
  /** Gives nothing unless the session can read the file. */
  readableSize(sessionId: string, id: string): Promise<number | undefined>;
  isDamaged(id: string): Promise<boolean>;
}

/** Gives the notes that are new, which must then be indexed. A file keeps the first metadata that the plugin gave it. */
export function* addNotes(holder: PluginInSession, refs: readonly MediaRef[]): Steps<Note[]> {
  const added: Note[] = [];
  for (const { id, mime, meta } of refs) {
    const row = yield* firstRow<{
      seq: number;
    }>(sql`INSERT INTO media_notes (session_id, plugin_id, media_id, mime, meta)
      VALUES (${holder.sessionId}, ${holder.pluginId}, ${id}, ${mime}, ${toJson(meta)}) ON CONFLICT DO NOTHING RETURNING seq`);
    if (row) added.push({ ...holder, seq: row.seq, meta: meta ?? {} });
  }
  return added;
}

function* rarestTerm(sessionId: string, terms: readonly number[]): Steps<number | undefined> {
  if (terms.length < 2) return terms[0];
  const counted: { term: number; count: number }[] = [];
  for (const term of terms) {
    const found = yield* firstRow<{ count: number }>(sql`SELECT COUNT(*) AS count FROM (
      SELECT 1 FROM media_note_terms WHERE session_id = ${sessionId} AND term = ${term} LIMIT ${COMMON_TERM}) AS sample`);
    counted.push({ term, count: found?.count ?? 0 });
  }
  return counted.sort((a, b) => a.count - b.count)[0]?.term;
}

/** The next notes that have the term, or without one, the next of all. The page is cut before any join. */
function notesAfter(
  { sessionId, pluginId }: PluginInSession,
  term: number | undefined,
  after: number,
): Steps<NoteRow[]> {
  const candidates =
    term === undefined
      ? 'SELECT seq FROM media_notes WHERE session_id = ? AND plugin_id = ? AND seq > ?'
      : 'SELECT note_seq AS seq FROM media_note_terms WHERE session_id = ? AND term = ? AND note_seq > ?';
  return rows<NoteRow>(
    `SELECT page.seq, media_notes.media_id AS id, COALESCE(media_notes.mime, media_assets.mime) AS mime, media_notes.meta,
        media_notes.plugin_id AS "pluginId", CASE WHEN ${IS_READABLE} THEN size END AS size
      FROM (${candidates} ORDER BY 1 LIMIT ${PAGE_ROWS}) AS page
      LEFT JOIN media_notes ON media_notes.seq = page.seq
      LEFT JOIN media_assets ON media_assets.id = media_notes.media_id
      ORDER BY page.seq`,
    ...[sessionId, sessionId, sessionId, term ?? pluginId, after],
  );
}

/** Gives a row if the plugin holds the file whose id is `idSql`. Its values: the session's id three times, and the plugin's. */
export function selectHeld(idSql: string): string {
  return `SELECT 1 FROM media_notes JOIN media_assets ON media_assets.id = media_notes.media_id
    WHERE ${IS_READABLE} AND media_assets.damaged = 0
      AND media_notes.session_id = ? AND media_notes.plugin_id = ? AND media_notes.media_id = ${idSql}`;
}

export type PluginFileMetadata = ReturnType<typeof createPluginFileMetadata>;

/**
 * The metadata that each plugin gave each file in each session. The store keeps only the first
 * saver's, which another session must not see.
 */
export function createPluginFileMetadata(database: Database, outside?: OutsideFiles) {
  /** The plugin's files that the session can still read and that match the filter, oldest first. */
  async function list(holder: PluginInSession, filter: Readonly<Metadata> = {}): Promise<MediaRef[]> {
    const matches = metadataMatcher(filter);
    const term = await database.run(rarestTerm(holder.sessionId, termsOf(holder.pluginId, filter)));
    const found: MediaRef[] = [];
    for (let after = 0; ; await setImmediate()) {
      const page = await database.run(notesAfter(holder, term, after));
      for (const row of page) {
        after = row.seq;
        const { id, mime } = row;
        const described = row.meta === null ? {} : { meta: JSON.parse(row.meta) };
        if (row.pluginId !== holder.pluginId || !matches(described)) continue;
        const size = outside ? await outside.readableSize(holder.sessionId, id) : row.size;
        if (typeof size === 'number') found.push({ id, mime, size, ...described });
      }
      if (page.length < PAGE_ROWS) return found;
    }
  }

  /** Whether the plugin has saved the file, it is not marked as damaged, and the session can still read it. */
  async function holds({ sessionId, pluginId }: PluginInSession, id: string): Promise<boolean> {
    if (!outside) {
      const held = firstRow(selectHeld('?'), sessionId, sessionId, sessionId, pluginId, id);
      return (await database.run(held)) !== undefined;
    }
    const noted = 'SELECT 1 FROM media_notes WHERE session_id = ? AND plugin_id = ? AND media_id = ?';
    if (!(await database.run(firstRow(noted, sessionId, pluginId, id)))) return false;
    return !(await outside.isDamaged(id)) && (await outside.readableSize(sessionId, id)) !== undefined;
  }

  return { holds, list };
}

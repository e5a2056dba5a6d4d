import type { FileFilter, FileOptions } from '../../../sdk/index.js';
import {
  conditions,
  type Database,
  type Fragment,
  queriesOn,
  rows,
  type Steps,
  sql,
  withoutNulls,
} from './sql/database.js';

const FILES_HOLDER_PREFIX = 'media-files:';

/**
 * Holds the references that keep a session's attached files alive. It is not the session itself,
 * so that deleting a file can drop its reference without touching the session's other claims.
 */
export function filesHolder(sessionId: string | undefined): string {
  return `${FILES_HOLDER_PREFIX}${sessionId ?? ''}`;
}

/** The session that a reference's holder stands for. */
export function sessionBehind(holder: string): string {
  return holder.startsWith(FILES_HOLDER_PREFIX) ? holder.slice(FILES_HOLDER_PREFIX.length) || holder : holder;
}

/** A file's identity, pointing at content-addressed bytes. A fork has its own row under the same id. */
export interface FileRow extends FileOptions {
  id: string;
  name?: string;
  /** What its sender called it. Unlike a name, this need not be unique. */
  attachedAs?: string;
  mediaId: string;
  mimeType: string;
  size: number;
  allowed: boolean;
  /** ISO 8601. */
  createdAt: string;
}

export interface FileRowQuery extends FileFilter {
  id?: string;
  name?: string;
  mediaId?: string;
}

/** An absent field is NULL in the table, except for the session, which is part of the key and so is empty. */
type StoredRow = Omit<FileRow, 'allowed' | 'createdAt'> & { allowed: number; createdAt: number };

const COLUMNS = sql`id, NULLIF(session_id, '') AS "sessionId", name, namespace, message_id AS "messageId",
  media_id AS "mediaId", mime AS "mimeType", size, allowed, created_at AS "createdAt", attached_as AS "attachedAs"`;

function toFileRow(row: StoredRow): FileRow {
  return {
    ...withoutNulls(row),
    allowed: row.allowed === 1,
    createdAt: new Date(row.createdAt).toISOString(),
  };
}

function* save(files: readonly FileRow[]): Steps<void> {
  for (const { sessionId = '', name = null, namespace = null, messageId = null, ...file } of files) {
    yield* rows(sql`INSERT INTO media_files
      (id, session_id, name, namespace, message_id, media_id, mime, size, allowed, created_at, attached_as)
      VALUES (${file.id}, ${sessionId}, ${name}, ${namespace}, ${messageId}, ${file.mediaId}, ${file.mimeType},
        ${file.size}, ${Number(file.allowed)}, ${Date.parse(file.createdAt)}, ${file.attachedAs ?? null})
      ON CONFLICT (id, session_id) DO UPDATE SET name = excluded.name, namespace = excluded.namespace,
        message_id = excluded.message_id, media_id = excluded.media_id, mime = excluded.mime, size = excluded.size,
        allowed = excluded.allowed, created_at = excluded.created_at, attached_as = excluded.attached_as`);
  }
}

function matching(query: FileRowQuery): Fragment {
  return conditions({
    'id =': query.id,
    'session_id =': query.sessionId,
    'name =': query.name,
    'namespace =': query.namespace,
    'message_id =': query.messageId,
    'media_id =': query.mediaId,
  });
}

export type FileRows = ReturnType<typeof createFileRows>;

export function createFileRows(database: Database) {
  const { all, atomic } = queriesOn(database);
  return {
    /** Adds the rows, replacing any with the same id and session, all or nothing. */
    save: atomic(save),
    /** The rows that match every field given, oldest first. */
    async find(query: FileRowQuery): Promise<FileRow[]> {
      const select = sql`SELECT ${COLUMNS} FROM media_files WHERE ${matching(query)} ORDER BY seq`;
      return (await all<StoredRow>(select)).map(toFileRow);
    },
    /** Removes the rows that match every field given. */
    async remove(query: FileRowQuery): Promise<void> {
      await all(sql`DELETE FROM media_files WHERE ${matching(query)}`);
    },
  };
}

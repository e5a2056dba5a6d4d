import { randomInt } from 'node:crypto';
import { MediaError } from '../../../sdk/errors.js';
import type {
  MediaAssetLookup,
  MediaAssetRecord,
  MediaClaim,
  MediaHolder,
  MediaRefRecord,
  Metadata,
} from '../../../sdk/index.js';
import { mediaNotFound } from '../validation/identifiers.js';
import { type ByteStore, bytesMissing, type StagedBytes } from './bytes.js';
import type { CheckedFile } from './checked-reads.js';
import {
  among,
  conditions,
  type Database,
  effect,
  firstRow,
  insertRows,
  queriesOn,
  rows,
  type Steps,
  sql,
  together,
  toJson,
} from './sql/database.js';
import { inBatches, type RefRow, SELECT_REFS, toRefRecord } from './sql/sql-scans.js';

export interface NewAsset {
  bytes: StagedBytes;
  mime: string;
  meta?: Metadata;
  /** Indexed, so that looking for a hit does not read the whole session. */
  promptHash?: string;
  initialRef?: MediaHolder;
}

/** What a read needs to know of a file. */
export interface StoredFile extends CheckedFile {
  /** Every put of the file changes it. */
  revision: number;
}

type StoredRow = Omit<StoredFile, 'damaged'> & { seq: number; damaged: number };

export interface ClaimedAs {
  owner: boolean;
  ref: boolean;
}

/** With a revision, only if no put has touched the file since `revisionOf` gave it. */
type RemovalCondition = 'always' | 'unclaimed' | { revision: number };

type AssetRow = MediaAssetLookup & { createdAt: number; meta: string | null };

/** Revisions are random, because a count would start over when a file is deleted and stored again. */
const REVISIONS = 2 ** 47;

const LOOKUP = sql`id, mime, size, owner_session_id AS "ownerSessionId", owner_plugin_id AS "ownerPluginId"`;
const STORED = sql`seq, id, size, revision, damaged`;
const RECORD = sql`${LOOKUP}, created_at AS "createdAt", meta`;

const IS_UNCLAIMED = sql`owner_session_id IS NULL
  AND NOT EXISTS (SELECT 1 FROM media_refs WHERE media_id = media_assets.id)`;

/** A condition on `media_assets`. Both of its values are the session's id. */
export const IS_READABLE = `(owner_session_id = ? OR EXISTS (
  SELECT 1 FROM media_refs WHERE media_refs.session_id = ? AND media_refs.media_id = media_assets.id))`;

/** Field by field, because a spread costs more than the query does. */
function toRecord(row: AssetRow): MediaAssetRecord {
  const { id, mime, size, ownerSessionId, ownerPluginId, meta } = row;
  const createdAt = new Date(row.createdAt).toISOString();
  if (meta === null) return { id, mime, size, ownerSessionId, ownerPluginId, createdAt };
  return { id, mime, size, ownerSessionId, ownerPluginId, createdAt, meta: JSON.parse(meta) };
}

function toStoredFile({ id, size, revision, damaged }: StoredRow): StoredFile {
  return { id, size, revision, damaged: damaged === 1 };
}

function addRefs(claims: readonly MediaClaim[]): Steps<unknown> {
  const entries = claims.map(({ id, sessionId, pluginId }) => [sessionId, id, pluginId ?? null, Date.now()]);
  return insertRows('media_refs (session_id, media_id, plugin_id, created_at)', entries);
}

/** Each file that has no owner goes to the first holder that claims it. */
function* setOwners(claims: readonly MediaClaim[]): Steps<void> {
  const firsts = new Map(claims.toReversed().map((claim) => [claim.id, claim]));
  for (const { id, sessionId, pluginId = null } of firsts.values()) {
    yield* rows(sql`UPDATE media_assets SET owner_session_id = ${sessionId}, owner_plugin_id = ${pluginId}
      WHERE id = ${id} AND owner_session_id IS NULL`);
  }
}

export type Catalog = ReturnType<typeof createSqlCatalog>;

/** The record of files and their holders. Each method is one atomic step, on input that is already checked. */
export function createSqlCatalog(database: Database, bytes: ByteStore) {
  const { all, atomic, first, givesRow } = queriesOn(database);
  const { lock } = database.dialect;

  function* insert({ bytes: staged, mime, meta, promptHash, initialRef }: NewAsset): Steps<MediaAssetRecord> {
    yield* lock([staged.id]);
    // The newest bytes always replace the old, which mends an orphan or a damaged file.
    const record =
      rows(sql`INSERT INTO media_assets (id, mime, size, prompt_hash, created_at, revision, path, meta, body)
      VALUES (${staged.id}, ${mime}, ${staged.size}, ${promptHash ?? null}, ${Date.now()}, ${randomInt(REVISIONS)},
        ${staged.path ?? null}, ${toJson(meta)}, ${staged.body ?? null})
      ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, body = excluded.body, damaged = 0
      RETURNING ${RECORD}`);
    const refs = addRefs(initialRef ? [{ id: staged.id, ...initialRef }] : []);
    const [row] = yield* together<AssetRow>(refs, record);
    if (staged.steps) yield* staged.steps;
    yield* effect(staged.publish);
    return toRecord(row as AssetRow);
  }

  function* assertClaimable(ids: readonly string[]): Steps<void> {
    const found = yield* rows<{ id: string; doubtful: number }>(
      sql`SELECT id, CASE WHEN path IS NOT NULL AND ${IS_UNCLAIMED} THEN 1 ELSE 0 END AS doubtful
        FROM media_assets WHERE id ${among(ids)}`,
    );
    const isDoubtful = new Map(found.map(({ id, doubtful }) => [id, doubtful === 1]));
    for (const id of ids) {
      if (!isDoubtful.has(id)) throw mediaNotFound(id);
      // A cleanup that died between removing the bytes and committing leaves a row without them.
      if (isDoubtful.get(id) && !(yield* effect(() => bytes.has(id)))) throw bytesMissing(id);
    }
  }

  function* claim(claims: readonly MediaClaim[], as: ClaimedAs, more?: Steps<Steps<unknown>[]>): Steps<void> {
    const ids = claims.map(({ id }) => id);
    yield* lock(ids);
    yield* assertClaimable(ids);
    const writes = more ? yield* more : [];
    yield* together(addRefs(as.ref ? claims : []), setOwners(as.owner ? claims : []), ...writes);
  }

  function* copyRefs(from: string, to: string): Steps<void> {
    const referenced = sql`SELECT media_id AS id, plugin_id FROM media_refs WHERE session_id = ${from}`;
    const owned = sql`SELECT id, owner_plugin_id AS plugin_id FROM media_assets WHERE owner_session_id = ${from}`;
    const files = yield* rows<{ id: string }>(sql`${referenced} UNION ALL ${owned}`);
    // They are read again under their locks, which leaves out a file that was deleted meanwhile.
    yield* lock(files.map(({ id }) => id));
    for (const select of [referenced, owned]) {
      // Without a WHERE, SQLite would read ON CONFLICT as part of a join.
      yield* rows(sql`INSERT INTO media_refs (session_id, created_at, media_id, plugin_id)
        SELECT ${to}, ${Date.now()}, id, plugin_id FROM (${select}) AS held WHERE true ON CONFLICT DO NOTHING`);
    }
  }

  function* release(sessionId: string): Steps<void> {
    yield* rows(sql`UPDATE media_assets SET owner_session_id = NULL, owner_plugin_id = NULL
      WHERE owner_session_id = ${sessionId}`);
    yield* rows('DELETE FROM media_refs WHERE session_id = ?', sessionId);
  }

  function* revisionOf(id: string): Steps<number | null> {
    yield* lock([id]);
    const asset = yield* firstRow<{ revision: number }>('SELECT revision FROM media_assets WHERE id = ?', id);
    return asset?.revision ?? null;
  }

  function* checkOrphan(id: string, options: { remove: boolean }): Steps<boolean> {
    if ((yield* revisionOf(id)) !== null || !(yield* effect(() => bytes.has(id)))) return false;
    if (options.remove) yield* effect(() => bytes.remove(id));
    return true;
  }

  function* remove(id: string, when: RemovalCondition): Steps<boolean> {
    if (typeof when === 'string') yield* lock([id]);
    else if ((yield* revisionOf(id)) !== when.revision) return false;
    const guard = when === 'unclaimed' ? IS_UNCLAIMED : sql`TRUE`;
    if (!(yield* firstRow(sql`DELETE FROM media_assets WHERE id = ${id} AND ${guard} RETURNING id`)))
      return false;
    yield* rows('DELETE FROM media_refs WHERE media_id = ?', id);
    // Last, so that a failure here rolls the rows back, and under the lock, so that no put is undone.
    yield* effect(() => bytes.remove(id));
    return true;
  }

  /** Throws where a deletion could not be made safely right now. */
  function assertCanDelete(): void {
    if (!database.insideForeignTransaction()) return;
    throw new MediaError(
      'CONFLICT',
      'Media cannot be deleted inside an open transaction, because a rollback cannot bring a file back. ' +
        'Commit or roll back first.',
    );
  }

  return {
    /** Publishes the bytes, and gives the record that stands: the new one, or the first. */
    insert: atomic(insert),
    lookup: async (id: string): Promise<MediaAssetLookup | null> =>
      (await first<MediaAssetLookup>(sql`SELECT ${LOOKUP} FROM media_assets WHERE id = ${id}`)) ?? null,
    async storedFile(id: string): Promise<StoredFile | null> {
      const row = await first<StoredRow>(sql`SELECT ${STORED} FROM media_assets WHERE id = ${id}`);
      return row ? toStoredFile(row) : null;
    },
    /** Every file, `count` at a time. */
    async *storedFiles(count: number): AsyncIterable<StoredFile[]> {
      const pages = inBatches<StoredRow>(
        database,
        (last) =>
          sql`SELECT ${STORED} FROM media_assets WHERE seq > ${last?.seq ?? 0} ORDER BY seq LIMIT ${count}`,
      );
      for await (const page of pages) yield page.map(toStoredFile);
    },
    /** Changes nothing if a put has touched the file since it was looked up. */
    async setDamaged({ id, revision }: StoredFile, damaged: boolean): Promise<void> {
      const update = sql`UPDATE media_assets SET damaged = ${Number(damaged)} WHERE id = ${id} AND revision = ${revision}`;
      await all(update);
    },
    /** Those of the ids that have no record. */
    async unrecorded(ids: readonly string[]): Promise<string[]> {
      const found = await all<{ id: string }>(sql`SELECT id FROM media_assets WHERE id ${among(ids)}`);
      const recorded = new Set(found.map(({ id }) => id));
      return ids.filter((id) => !recorded.has(id));
    },
    /** `more` is run in the same transaction, and gives writes to make along with the claim. */
    claim: atomic(claim),
    /** With `createdBy`, only a reference that is at least that old. Resolves to whether one was removed. */
    removeRef(id: string, sessionId: string, createdBy?: number): Promise<boolean> {
      const where = conditions({ 'session_id =': sessionId, 'media_id =': id, 'created_at <=': createdBy });
      return givesRow(sql`DELETE FROM media_refs WHERE ${where} RETURNING seq`);
    },
    copyRefs: atomic(copyRefs),
    release: atomic(release),
    isReferencedBy(id: string, sessionId: string): Promise<boolean> {
      const isReadable = { sql: IS_READABLE, values: [sessionId, sessionId] };
      return givesRow(sql`SELECT 1 FROM media_assets WHERE id = ${id} AND ${isReadable}`);
    },
    /** In the order stored, as are the references. With a session, only those that it owns. */
    async listAssets(sessionId?: string, promptHash?: string): Promise<MediaAssetRecord[]> {
      const where = conditions({ 'owner_session_id =': sessionId, 'prompt_hash =': promptHash });
      const query = sql`SELECT ${RECORD} FROM media_assets WHERE ${where} ORDER BY seq`;
      return (await all<AssetRow>(query)).map(toRecord);
    },
    listRefs: async (): Promise<MediaRefRecord[]> =>
      (await all<RefRow>(sql`${SELECT_REFS} ORDER BY seq`)).map(toRefRecord),
    assertCanDelete,
    /** Removes the record, its references and its bytes. Resolves to whether it did. */
    async remove(id: string, when: RemovalCondition): Promise<boolean> {
      assertCanDelete();
      return database.transaction(remove(id, when), { durable: true });
    },
    /** A number that every put of the file changes, or null for an unknown id. Waits for the file's lock. */
    revisionOf: atomic(revisionOf),
    /** Whether, under the file's lock, there are bytes and no record. */
    async checkOrphan(id: string, options: { remove: boolean }): Promise<boolean> {
      if (options.remove) assertCanDelete();
      return database.transaction(checkOrphan(id, options));
    },
  };
}

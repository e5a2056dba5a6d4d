import type { MediaRef } from '../../../sdk/index.js';
import type { PluginFileMetadata, PluginInSession } from '../plugin-file-metadata.js';
import { type Database, firstRow, rows, type Steps, toJson } from './database.js';
import { IS_READABLE } from './sql-catalog.js';

const FROM_READABLE_NOTES = `FROM media_notes JOIN media_assets ON media_assets.id = media_notes.media_id
  WHERE ${IS_READABLE} AND media_notes.session_id = ? AND media_notes.plugin_id = ?`;

function readableBy({ sessionId, pluginId }: PluginInSession): string[] {
  return [sessionId, sessionId, sessionId, pluginId];
}

function* add({ sessionId, pluginId }: PluginInSession, refs: readonly MediaRef[]): Steps<void> {
  for (const { id, meta } of refs) {
    yield* rows(
      `INSERT INTO media_notes (session_id, plugin_id, media_id, meta) VALUES (?, ?, ?, ?)
        ON CONFLICT DO NOTHING`,
      sessionId,
      pluginId,
      id,
      toJson(meta),
    );
  }
}

export function createSqlPluginFileMetadata(database: Database): PluginFileMetadata {
  const holds = `SELECT 1 ${FROM_READABLE_NOTES} AND media_notes.media_id = ?`;
  return {
    add: (key, refs) => database.transaction(add(key, refs)),
    holds: async (key, id) => (await database.run(firstRow(holds, ...readableBy(key), id))) !== undefined,
    async list(key) {
      const found = await database.run(
        rows<Omit<MediaRef, 'meta'> & { meta: string | null }>(
          `SELECT id, mime, size, media_notes.meta ${FROM_READABLE_NOTES} ORDER BY media_notes.seq`,
          ...readableBy(key),
        ),
      );
      return found.map(({ meta, ...ref }) => (meta === null ? ref : { ...ref, meta: JSON.parse(meta) }));
    },
    async copy(fromSessionId, toSessionId) {
      await database.run(
        rows(
          `INSERT INTO media_notes (session_id, plugin_id, media_id, meta)
            SELECT ?, plugin_id, media_id, meta FROM media_notes WHERE session_id = ? ORDER BY seq
            ON CONFLICT DO NOTHING`,
          toSessionId,
          fromSessionId,
        ),
      );
    },
    async release(sessionId) {
      await database.run(rows('DELETE FROM media_notes WHERE session_id = ?', sessionId));
    },
  };
}

import {
  type Attempt,
  type AttemptKey,
  type AttemptProgress,
  effectiveChanges,
  type Ledger,
  SHARED_SCOPE,
} from '../ledger.js';
import { conditions, type Database, firstRow, fromJson, rows, type SqlValue, toJson } from './database.js';

const JSON_FIELDS = ['task', 'outputs', 'result', 'warnings', 'usage', 'error'] as const;

type JsonField = (typeof JSON_FIELDS)[number];
type FlagField = 'live' | 'pinned' | 'leaseExpired';
type AttemptRow = Omit<Attempt, JsonField | FlagField> &
  Record<JsonField, string | null> &
  Record<FlagField, number>;

const HAS_KEY = 'scope = ? AND plugin_id = ? AND prompt_hash = ?';
const RETIRE = 'live = 0, task = NULL, outputs = NULL, result = NULL';

function keyValues({ scope, pluginId, promptHash }: AttemptKey): string[] {
  return [scope, pluginId, promptHash];
}

function toAttempt(row: AttemptRow): Attempt {
  return {
    ...row,
    live: row.live === 1,
    pinned: row.pinned === 1,
    leaseExpired: row.leaseExpired === 1,
    task: fromJson(row.task),
    outputs: fromJson(row.outputs),
    result: fromJson(row.result),
    warnings: fromJson(row.warnings) ?? [],
    usage: fromJson(row.usage),
    error: fromJson(row.error),
  };
}

function toColumn([field, value]: [string, unknown]): SqlValue {
  if (JSON_FIELDS.includes(field as JsonField)) return toJson(value);
  return typeof value === 'boolean' ? Number(value) : (value as SqlValue);
}

/** Losing one of these to a power cut could mean paying again without a warning. */
function concernsMoney(changes: Partial<AttemptProgress>): boolean {
  return changes.state !== undefined;
}

export function createSqlLedger(database: Database): Ledger {
  const { now } = database.dialect;
  const isVacant = `(holder IS NULL OR lease_until <= ${now})`;
  const columns = `id, scope, plugin_id AS "pluginId", prompt_hash AS "promptHash", live,
    session_id AS "sessionId", kind, slot, provider, model, state, holder, takeovers, submits, pinned, percent,
    created_at AS "createdAt", ${JSON_FIELDS.join(', ')},
    CASE WHEN ${isVacant} THEN 1 ELSE 0 END AS "leaseExpired"`;
  const select = `SELECT ${columns} FROM media_attempts WHERE`;
  const selectLive = `${select} ${HAS_KEY} AND live = 1`;

  async function attempt(sql: string, ...values: SqlValue[]): Promise<Attempt | null> {
    const row = await database.run(firstRow<AttemptRow>(sql, ...values));
    return row ? toAttempt(row) : null;
  }

  return {
    find: (key) => attempt(selectLive, ...keyValues(key)),
    get: (id) => attempt(`${select} id = ?`, id),
    lastSubmitted: (key) =>
      attempt(
        `${select} ${HAS_KEY} AND live = 0 AND submits > 0 ORDER BY seq DESC LIMIT 1`,
        ...keyValues(key),
      ),

    open: (draft, lease) =>
      attempt(
        `INSERT INTO media_attempts (scope, plugin_id, prompt_hash, id, session_id, kind, slot, provider, model,
            holder, lease_until, created_at, live, state)
          VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ${now} + ?, ${now}, 1, 'queued')
          ON CONFLICT (scope, plugin_id, prompt_hash) WHERE live = 1 DO NOTHING RETURNING ${columns}`,
        ...keyValues(draft),
        ...[draft.id, draft.sessionId, draft.kind, draft.slot, draft.provider, draft.model],
        lease.token,
        lease.ms,
      ),

    takeOver: (id, lease) =>
      attempt(
        `UPDATE media_attempts SET takeovers = takeovers + CASE WHEN holder IS NULL THEN 0 ELSE 1 END,
            holder = ?, lease_until = ${now} + ?, error = NULL
          WHERE id = ? AND live = 1 AND state NOT IN ('done', 'failed', 'unknown') AND ${isVacant}
          RETURNING ${columns}`,
        lease.token,
        lease.ms,
        id,
      ),

    async update(id, lease, changes) {
      const fields = effectiveChanges(changes);
      const written = firstRow(
        `UPDATE media_attempts SET ${fields.map(([field]) => `${field} = ?, `).join('')} lease_until = ${now} + ?
          WHERE id = ? AND holder = ? RETURNING id`,
        ...fields.map(toColumn),
        lease.ms,
        id,
        lease.token,
      );
      return (await database.run(written, { durable: concernsMoney(changes) })) !== undefined;
    },

    async markCollected(id) {
      await database.run(rows('UPDATE media_attempts SET pinned = 0 WHERE id = ?', id));
    },

    async retire(id) {
      await database.run(rows(`UPDATE media_attempts SET ${RETIRE} WHERE id = ?`, id));
    },

    async inherit(fromScope, toScope, toSessionId) {
      const same =
        'plugin_id, prompt_hash, live, kind, slot, provider, model, state, created_at, result, warnings';
      await database.run(
        rows(
          `INSERT INTO media_attempts (id, scope, session_id, ${same})
            SELECT CAST(? AS TEXT) || seq, ?, ?, ${same} FROM media_attempts
            WHERE scope = ? AND live = 1 AND state = 'done' ON CONFLICT DO NOTHING`,
          `${toScope}:`,
          toScope,
          toSessionId,
          fromScope,
        ),
      );
    },

    async release(sessionId) {
      const released = await database.run(
        rows<{ id: string; pinned: number }>(
          `UPDATE media_attempts SET ${RETIRE}
            WHERE session_id = ? AND scope <> ? AND (live = 1 OR pinned = 1 OR result IS NOT NULL)
            RETURNING id, pinned`,
          sessionId,
          SHARED_SCOPE,
        ),
      );
      return released.filter((row) => row.pinned === 1).map((row) => row.id);
    },

    async spending({ sessionId, pluginId, slot, since, until }) {
      const where = conditions({
        'session_id =': sessionId,
        'plugin_id =': pluginId,
        'slot =': slot,
        'created_at >=': since?.getTime(),
        'created_at <': until?.getTime(),
      });
      const sql = `${select} submits > 0 AND ${where.sql} ORDER BY seq`;
      return (await database.run(rows<AttemptRow>(sql, ...where.values))).map(toAttempt);
    },

    async prune(time) {
      const pruned = rows(
        `DELETE FROM media_attempts WHERE created_at < ? AND ((state = 'failed' AND usage IS NULL AND submits <= 1)
          OR (submits = 0 AND (live = 0 OR (state = 'queued' AND ${isVacant})))) RETURNING seq`,
        time,
      );
      return (await database.run(pruned)).length;
    },
  };
}

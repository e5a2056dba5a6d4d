import {
  type Dialect,
  firstRow,
  fromJson,
  inList,
  rows,
  type SqlValue,
  type Steps,
  toJson,
} from '../../store/sql/database.js';
import type { Attempt, AttemptDraft, AttemptKey } from '../ledger.js';

const JSON_FIELDS = [
  'plan',
  'task',
  'outputs',
  'result',
  'warnings',
  'usage',
  'error',
  'earlierLoss',
] as const;
const FLAG_FIELDS = ['live', 'pinned', 'leaseExpired'] as const;
const DRAFT_FIELDS = [
  ...(['id', 'scope', 'pluginId', 'promptHash', 'live', 'payer', 'sessionId', 'runId', 'kind'] as const),
  ...([
    'slot',
    'fallbackFor',
    'provider',
    'model',
    'account',
    'wholeHash',
    'estimate',
    'plan',
    'warnings',
  ] as const),
] satisfies (keyof AttemptDraft)[];
const OTHER_FIELDS = [
  ...['state', 'billed', 'leaseToken', 'leaseUntil', 'takeovers'],
  ...['submits', 'pinned', 'percent', 'settled'],
];

export const HAS_KEY = 'scope = ? AND plugin_id = ? AND prompt_hash = ?';

export function keyValues({ scope, pluginId, promptHash }: AttemptKey): string[] {
  return [scope, pluginId, promptHash];
}

export function columnOf(field: string): string {
  return field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

export function sqlValueOf([field, value]: [string, unknown]): SqlValue {
  if ((JSON_FIELDS as readonly string[]).includes(field)) return toJson(value);
  return typeof value === 'boolean' ? Number(value) : (value as SqlValue);
}

export function isVacant({ now }: Dialect): string {
  return `(lease_token IS NULL OR lease_until <= ${now})`;
}

/** Written as a range, so that both databases use the small index of rows that have a lease. */
export function isHeld({ now }: Dialect): string {
  return `lease_token > '' AND lease_until > ${now}`;
}

const STORED_COLUMNS = [...new Set([...DRAFT_FIELDS, ...OTHER_FIELDS, ...JSON_FIELDS])]
  .map((field) => `${columnOf(field)} AS "${field}"`)
  .join(', ');

export function attemptColumns(dialect: Dialect): string {
  return `${STORED_COLUMNS}, created_at AS "submittedAt", ${dialect.now} - created_at AS "ageMs",
    CASE WHEN ${isVacant(dialect)} THEN 1 ELSE 0 END AS "leaseExpired"`;
}

function toAttempt(row: Record<string, unknown>): Attempt {
  for (const field of JSON_FIELDS) row[field] = fromJson(row[field] as string | null);
  for (const field of FLAG_FIELDS) row[field] = row[field] === 1;
  row.warnings ??= [];
  return row as unknown as Attempt;
}

/** Runs a statement that gives {@link attemptColumns}. */
export function* attemptRows(sql: string, ...values: SqlValue[]): Steps<Attempt[]> {
  return (yield* rows<Record<string, unknown>>(sql, ...values)).map(toAttempt);
}

export function* attemptRow(sql: string, ...values: SqlValue[]): Steps<Attempt | null> {
  return (yield* attemptRows(sql, ...values))[0] ?? null;
}

export function selectAttempt(dialect: Dialect, where: string, ...values: SqlValue[]): Steps<Attempt | null> {
  return attemptRow(`SELECT ${attemptColumns(dialect)} FROM media_attempts WHERE ${where}`, ...values);
}

export function findLive(dialect: Dialect, key: AttemptKey): Steps<Attempt | null> {
  return selectAttempt(dialect, `${HAS_KEY} AND live = 1`, ...keyValues(key));
}

export function latestShortBatch(dialect: Dialect, key: AttemptKey): Steps<Attempt | null> {
  const isShort = "live = 0 AND state = 'done' AND result IS NOT NULL";
  // With `seq + 0`, both databases search by the key and not along the whole table.
  return selectAttempt(dialect, `${HAS_KEY} AND ${isShort} ORDER BY seq + 0 DESC LIMIT 1`, ...keyValues(key));
}

export function* hasLiveParts(key: AttemptKey, condition = 'TRUE'): Steps<boolean> {
  const sql = `SELECT 1 FROM media_attempts
    WHERE scope = ? AND plugin_id = ? AND whole_hash = ? AND live = 1 AND ${condition} LIMIT 1`;
  return (yield* firstRow(sql, ...keyValues(key))) !== undefined;
}

/** Gives the new row, or null where the key has a live one. */
export function insertAttempt(
  dialect: Dialect,
  draft: AttemptDraft,
  more: Record<string, unknown>,
  leaseMs = 0,
): Steps<Attempt | null> {
  const fields = Object.entries({
    ...Object.fromEntries(DRAFT_FIELDS.map((field) => [field, draft[field]])),
    ...more,
  });
  return attemptRow(
    `INSERT INTO media_attempts (${fields.map(([field]) => columnOf(field)).join(', ')}, lease_until, created_at)
      VALUES (${'?, '.repeat(fields.length)} ${dialect.now} + ?, ${dialect.now})
      ON CONFLICT (scope, plugin_id, prompt_hash) WHERE live = 1 DO NOTHING RETURNING ${attemptColumns(dialect)}`,
    ...fields.map(sqlValueOf),
    leaseMs,
  );
}

export function* liveHashes(
  { scope, pluginId }: Omit<AttemptKey, 'promptHash'>,
  hashes: readonly string[],
): Steps<Set<string>> {
  const list = inList(hashes);
  const found = yield* rows<{ hash: string }>(
    `SELECT prompt_hash AS hash FROM media_attempts
      WHERE scope = ? AND plugin_id = ? AND prompt_hash ${list.sql} AND live = 1`,
    ...[scope, pluginId, ...list.values],
  );
  return new Set(found.map(({ hash }) => hash));
}

import { type Dialect, each, rows, type Steps, toJson } from '../database.js';
import { indexRecords } from '../sql-directory.js';

/** How version 2 worded a loss among an attempt's warnings. */
const LOSS_SENTENCE =
  /^An earlier attempt \((.+?)\) (may have been billed|was billed, but its result was lost) \((.*)\), so/;
const RESENDS_SENTENCE = /^retryUnknown sent the request \d+ times/;

function ledgerTables(): string[] {
  const added = ["fallback_for TEXT NOT NULL DEFAULT ''", 'earlier_loss TEXT', 'settled BIGINT'];
  return [
    'ALTER TABLE media_attempts RENAME COLUMN command_id TO run_id',
    ...added.map((column) => `ALTER TABLE media_attempts ADD COLUMN ${column}`),
    'CREATE INDEX media_attempts_run ON media_attempts (run_id) WHERE run_id IS NOT NULL',

    'CREATE TABLE media_old_spending AS SELECT * FROM media_spending',
    'DROP TABLE media_spending',
    `CREATE TABLE media_spending (
      per TEXT NOT NULL, who TEXT NOT NULL, day BIGINT NOT NULL, slot TEXT NOT NULL, fallback_for TEXT NOT NULL,
      amount DOUBLE PRECISION NOT NULL, PRIMARY KEY (per, who, day, slot, fallback_for))`,
    `INSERT INTO media_spending (per, who, day, slot, fallback_for, amount)
      SELECT CASE WHEN per = 'command' THEN 'run' ELSE per END, who, day, slot, '', amount FROM media_old_spending`,
    'DROP TABLE media_old_spending',
  ];
}

/** Takes what concerns the bill out of the stored warnings. From here on, columns hold it. */
function* billWarnings(): Steps<void> {
  const found = yield* rows<{ id: string; warnings: string }>(
    "SELECT id, warnings FROM media_attempts WHERE warnings LIKE '%An earlier attempt (%' OR warnings LIKE '%retryUnknown sent%'",
  );
  for (const row of found) {
    const warnings: string[] = JSON.parse(row.warnings);
    const [, id, fate, cause] = warnings.map((warning) => LOSS_SENTENCE.exec(warning)).find(Boolean) ?? [];
    const loss = id && { id, billed: fate?.startsWith('may') ? 'maybe' : 'yes', cause };
    const rest = warnings.filter(
      (warning) => !LOSS_SENTENCE.test(warning) && !RESENDS_SENTENCE.test(warning),
    );
    const sql = 'UPDATE media_attempts SET warnings = ?, earlier_loss = ? WHERE id = ?';
    yield* rows(sql, toJson(rest), toJson(loss), row.id);
  }
}

function jobTables({ now }: Dialect): string[] {
  const added = ['payer TEXT', 'terms TEXT', 'setbacks INTEGER NOT NULL DEFAULT 0', 'created_at BIGINT'];
  return [
    ...added.map((column) => `ALTER TABLE media_jobs ADD COLUMN ${column}`),
    `UPDATE media_jobs SET created_at = ${now}, payer = COALESCE((SELECT payer FROM media_payers AS known
      WHERE known.session_id = media_jobs.session_id AND known.incarnation = media_jobs.incarnation), session_id)`,
  ];
}

/** A record that is not JSON names no file here. It still stops every deletion. */
function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

function* indexExistingRecords(): Steps<void> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: { seq: number; sessionId: string; value: string }[] = yield* rows(
      'SELECT seq, session_id AS "sessionId", value FROM media_records WHERE seq > ? ORDER BY seq LIMIT 500',
      after,
    );
    yield* indexRecords(page.map((record) => ({ ...record, value: parsed(record.value) })));
    after = page.at(-1)?.seq;
  }
}

/** Files take these rows in turn, so that writers do not queue on one. */
const TOTALS_PARTS = 1024;

/** How many files there are, and their size. Triggers keep it, so it cannot drift and costs no round trip. */
function fileTotals({ name }: Dialect): string[] {
  const added = `INSERT INTO media_file_totals (part, count, bytes) VALUES (NEW.seq % ${TOTALS_PARTS}, 1, NEW.size)
    ON CONFLICT (part) DO UPDATE SET count = media_file_totals.count + 1, bytes = media_file_totals.bytes + NEW.size`;
  const removed = `UPDATE media_file_totals SET count = count - 1, bytes = bytes - OLD.size
    WHERE part = OLD.seq % ${TOTALS_PARTS}`;

  function after(event: 'insert' | 'delete', statement: string): string[] {
    const trigger = `CREATE TRIGGER media_count_${event} AFTER ${event} ON media_assets FOR EACH ROW`;
    if (name === 'sqlite') return [`${trigger} BEGIN ${statement}; END`];
    return [
      `CREATE OR REPLACE FUNCTION media_count_${event}() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN ${statement}; RETURN NULL; END $$`,
      `${trigger} EXECUTE FUNCTION media_count_${event}()`,
    ];
  }

  return [
    'CREATE TABLE media_file_totals (part INTEGER PRIMARY KEY, count BIGINT NOT NULL, bytes BIGINT NOT NULL)',
    ...after('insert', added),
    ...after('delete', removed),
    `INSERT INTO media_file_totals (part, count, bytes)
      SELECT seq % ${TOTALS_PARTS}, COUNT(*), SUM(size) FROM media_assets GROUP BY 1`,
  ];
}

/** What the library's first page needs, so that it reads neither every record nor every file's row. */
function* libraryIndexes(): Steps<void> {
  yield* each([
    'CREATE INDEX media_assets_ownerless ON media_assets (created_at, seq) WHERE owner_session_id IS NULL',
    `CREATE TABLE media_record_files (
      record_seq BIGINT NOT NULL, media_id TEXT NOT NULL, session_id TEXT NOT NULL, PRIMARY KEY (record_seq, media_id))`,
  ]);
  yield* indexExistingRecords();
  yield* each(['CREATE INDEX media_record_files_media ON media_record_files (media_id)']);
}

export function* version3(dialect: Dialect): Steps<void> {
  yield* each(ledgerTables());
  yield* billWarnings();
  yield* each(jobTables(dialect));
  yield* each(fileTotals(dialect));
  yield* libraryIndexes();
  yield* each([
    // What a third-party store has no place for.
    'CREATE TABLE media_file_marks (media_id TEXT NOT NULL, mark TEXT NOT NULL, PRIMARY KEY (media_id, mark))',
    // The copies of results that deleted forks left behind.
    `DELETE FROM media_attempts
      WHERE live = 0 AND state = 'done' AND submits = 0 AND billed = 'no' AND pinned = 0 AND error IS NULL`,
  ]);
}

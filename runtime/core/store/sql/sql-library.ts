import type { Metadata } from '../../../../sdk/index.js';
import { filesHolder, sessionBehind } from '../file-rows.js';
import { inSession } from '../labels.js';
import { allOf, among, type Database, type Fragment, fromJson, sql, tableOf } from './database.js';
import {
  AFTER_ALL,
  type AgeSpan,
  BEFORE_ALL,
  filesWithin,
  hasRef,
  inBatches,
  POSITION,
  type Position,
  SCAN_BATCH,
  scanStep,
  searchTable,
} from './sql-scans.js';

export const FILE_KINDS = ['image', 'audio', 'video', 'other'] as const;

export type FileKind = (typeof FILE_KINDS)[number];

/** A file that a session's records name, but that the session neither owns nor references. */
export interface Mention extends Position {
  sessionId: string;
}

/** Files of similar age, few enough for one statement. A file stored after the scan is in no range. */
export interface FileRange extends AgeSpan {
  mentions: Mention[];
}

interface Sum {
  count: number;
  bytes: number;
}

interface Tally extends Sum {
  /** Files that nothing owns, references or mentions. */
  freeCount: number;
  freeBytes: number;
  /** Newest first, each followed by a space. */
  freeIds: string;
}

export interface LibraryFile {
  id: string;
  mime: string;
  kind: FileKind;
  size: number;
  createdAt: number;
  meta: Metadata | null;
  /** Whatever owns, references or mentions it, current session or not. */
  holders: Set<string>;
}

/** A test that a file of a range must pass. */
export type FileTest = (range: FileRange) => Fragment;

/** A filter lists the files that pass it while they are few. From this many on, each file is tested in SQL instead. */
const TOO_MANY_TO_LIST = 2 * SCAN_BATCH;

const KIND = sql`CASE substr(lower(ltrim(mime)), 1, 6)
  WHEN 'image/' THEN 'image' WHEN 'audio/' THEN 'audio' WHEN 'video/' THEN 'video' ELSE 'other' END`;

const NEWEST_FIRST = sql`ORDER BY created_at DESC, seq DESC`;

function isNewer(one: Position, other: Position): boolean {
  return one.createdAt === other.createdAt ? one.seq > other.seq : one.createdAt > other.createdAt;
}

export function within<T extends Position>({ newest, after }: AgeSpan, positions: readonly T[]): T[] {
  return positions.filter((position) => isNewer(position, after) && !isNewer(position, newest));
}

function isAt(positions: readonly Position[]): Fragment {
  return sql`seq IN (SELECT CAST(key AS BIGINT) FROM ${tableOf(positions.map(({ seq }) => seq))})`;
}

function filesIn(range: FileRange, tests: readonly FileTest[]): Fragment {
  const columns = sql`id, mime, size, created_at, seq, owner_session_id, meta`;
  // The limit leaves room for files that a slower clock has stored in the range since it was cut.
  // IS TRUE makes PostgreSQL hash a test's list once, where a join might walk it for each file.
  return sql`FROM ${filesWithin(range, columns, NEWEST_FIRST, 2 * SCAN_BATCH)}
    WHERE (${allOf(tests.map((test) => test(range)))}) IS TRUE`;
}

export const noFile: FileTest = () => sql`FALSE`;

export const isFree: FileTest = ({ mentions }) =>
  sql`CASE WHEN owner_session_id IS NOT NULL OR ${hasRef()} OR ${isAt(mentions)} THEN 0 ELSE 1 END = 1`;

/** Like `isFree` for a file with no owner, but it asks the index of records, and needs no mentions. */
export const isFreeByIndex: FileTest = () => sql`(NOT (${hasRef()})
  AND (SELECT 1 FROM media_record_files WHERE media_id = media_assets.id LIMIT 1) IS NULL)`;

export function isOfKind(kind: FileKind): FileTest {
  return () => sql`${KIND} = ${kind}`;
}

export function isAmong(ids: readonly string[]): FileTest {
  const listed = sql`id ${among(ids)}`;
  return () => listed;
}

export function isHeldByAny(sessionIds: ReadonlySet<string>): FileTest {
  const owners = among([...sessionIds]);
  const holders = among([...sessionIds].flatMap((id) => [id, filesHolder(id)]));
  return ({ mentions }) => sql`(owner_session_id ${owners}
    OR ${hasRef(sql`(session_id ${holders}) IS TRUE`)}
    OR ${isAt(mentions.filter(({ sessionId }) => sessionIds.has(sessionId)))})`;
}

export function idStartsWith(prefix: string): FileTest {
  return () => sql`substr(id, 1, length(CAST(${prefix} AS TEXT))) = ${prefix}`;
}

function isOneOf(positions: readonly Position[]): FileTest {
  return (range) => isAt(within(range, positions));
}

/** Like `isHeldByAny` for one session, whose references are fewer to read than every file's. */
export async function isHeldBy(database: Database, sessionId: string): Promise<FileTest> {
  const referenced: Position[] = [];
  for (const holder of [sessionId, filesHolder(sessionId)]) {
    const batches = inBatches<Position & { id: string }>(
      database,
      (last) => sql`SELECT id, ${POSITION} FROM media_assets WHERE id IN (
        SELECT media_id FROM media_refs WHERE session_id = ${holder} AND media_id > ${last?.id ?? ''}
        ORDER BY media_id LIMIT ${SCAN_BATCH}) ORDER BY id`,
    );
    for await (const batch of batches) {
      referenced.push(...batch.map(({ createdAt, seq }) => ({ createdAt, seq })));
      if (referenced.length >= TOO_MANY_TO_LIST) return isHeldByAny(new Set([sessionId]));
    }
  }
  return (range) => {
    const mentioned = range.mentions.filter((mention) => mention.sessionId === sessionId);
    return sql`(owner_session_id = ${sessionId} OR ${isAt([...within(range, referenced), ...mentioned])})`;
  };
}

/** Passes the files that have a label with all of these words, which are folded already. Null where there is none. */
export async function isLabelled(
  database: Database,
  words: readonly string[],
  sessionId?: string,
): Promise<FileTest | null> {
  // `replace` finds plain text on both databases, where LIKE would take % and _ for wildcards.
  const matches = allOf([
    inSession(sessionId),
    ...words.map((word) => sql`replace(folded, ${word}, '') <> folded`),
  ]);
  const found = await searchTable<Position>(
    database,
    sql`media_labels`,
    (inSpan) => sql`SELECT ${POSITION} FROM media_labels CROSS JOIN media_assets
      WHERE ${inSpan} AND ${matches} AND media_assets.id = media_id`,
    TOO_MANY_TO_LIST,
  );
  if (found.length < TOO_MANY_TO_LIST) return found.length > 0 ? isOneOf(found) : null;
  return () =>
    sql`(SELECT 1 FROM media_labels WHERE media_id = media_assets.id AND ${matches} LIMIT 1) IS NOT NULL`;
}

/** Passes the files that have no label, and whose metadata may give them a name. */
export function mayBeNamedOnly(sessionId?: string): FileTest {
  return () => sql`(meta LIKE '%ame":%'
    AND (SELECT 1 FROM media_labels WHERE media_id = media_assets.id AND ${inSession(sessionId)} LIMIT 1) IS NULL)`;
}

export function either(first: FileTest, second: FileTest): FileTest {
  return (range) => sql`(${first(range)} OR ${second(range)})`;
}

/** Of the files that records name, those that the naming session has no claim on. */
export async function findMentions(
  database: Database,
  named: readonly { id: string; sessionId: string }[],
): Promise<Mention[]> {
  const mentions: Mention[] = [];
  for (let start = 0; start < named.length; start += SCAN_BATCH) {
    const pairs = named.slice(start, start + SCAN_BATCH).map(({ id, sessionId }) => id + sessionId);
    const found = await scanStep<Mention>(
      database,
      // Nearly all have a reference, so that is looked for first, and the file's own row is seldom read.
      sql`SELECT ${POSITION}, holder AS "sessionId"
        FROM (SELECT substr(key, 1, 64) AS file, substr(key, 65) AS holder FROM ${tableOf(pairs)}) AS named
          CROSS JOIN media_assets
        WHERE (SELECT 1 FROM media_refs WHERE session_id = holder AND media_id = file) IS NULL
          AND media_assets.id = file AND COALESCE(owner_session_id, '') <> holder`,
    );
    mentions.push(...found);
  }
  return mentions;
}

/** Cuts the store into spans of one batch, newest first. */
export async function* spansOf(database: Database, onlyOwnerless = false): AsyncIterable<AgeSpan> {
  const edge = async (newest: Position, offset: number): Promise<Position | undefined> => {
    const span = { after: BEFORE_ALL, newest, onlyOwnerless };
    const files = filesWithin(span, sql`created_at, seq`, NEWEST_FIRST, offset + 1);
    const query = sql`SELECT ${POSITION} FROM ${files} ${NEWEST_FIRST} LIMIT 1 OFFSET ${offset}`;
    return (await scanStep<Position>(database, query))[0];
  };
  let newest = await edge(AFTER_ALL, 0);
  while (newest) {
    const next = await edge(newest, SCAN_BATCH);
    yield { newest, after: next ?? BEFORE_ALL, onlyOwnerless };
    newest = next;
  }
}

/** The sessions whose records name a span's files, by the index that each commit keeps. */
export async function indexedMentions(database: Database, span: AgeSpan): Promise<Mention[]> {
  // No session's id has a colon. The LIMIT keeps the planners from asking the index twice for each file.
  const found = await scanStep<Position & { sessions: string }>(
    database,
    sql`SELECT * FROM (
        SELECT ${POSITION}, (
          SELECT string_agg(named.session_id, ':') FROM media_record_files AS named
          WHERE named.media_id = media_assets.id AND named.session_id <> COALESCE(owner_session_id, '')
            AND (SELECT 1 FROM media_refs WHERE session_id = named.session_id AND media_id = named.media_id) IS NULL
        ) AS sessions ${filesIn({ ...span, mentions: [] }, [])} LIMIT ${Number.MAX_SAFE_INTEGER}
      ) AS files WHERE sessions IS NOT NULL`,
  );
  return found.flatMap(({ sessions, ...position }) =>
    [...new Set(sessions.split(':'))].map((sessionId) => ({ ...position, sessionId })),
  );
}

function sumOf(column: Fragment): Fragment {
  return sql`CAST(COALESCE(SUM(${column}), 0) AS BIGINT)`;
}

export async function sumFiles(database: Database): Promise<Sum> {
  const [total] = await scanStep<Sum>(
    database,
    sql`SELECT ${sumOf(sql`count`)} AS count, ${sumOf(sql`bytes`)} AS bytes FROM media_file_totals`,
  );
  return total as Sum;
}

export async function tally(database: Database, range: FileRange, free: FileTest): Promise<Tally> {
  // The LIMIT drops nothing. It keeps the planners from testing each file once for each sum.
  const [row] = await scanStep<Tally>(
    database,
    sql`SELECT COUNT(*) AS count, ${sumOf(sql`size`)} AS bytes,
        COUNT(*) FILTER (WHERE free) AS "freeCount",
        ${sumOf(sql`CASE WHEN free THEN size END`)} AS "freeBytes",
        COALESCE(string_agg(id || ' ', '' ${NEWEST_FIRST}) FILTER (WHERE free), '') AS "freeIds"
      FROM (SELECT id, size, created_at, seq, ${free(range)} AS free ${filesIn(range, [])}
        LIMIT ${Number.MAX_SAFE_INTEGER}) AS files`,
  );
  return row as Tally;
}

export async function countFiles(
  database: Database,
  range: FileRange,
  tests: readonly FileTest[],
): Promise<number> {
  const query = sql`SELECT COUNT(*) AS count ${filesIn(range, tests)}`;
  return (await scanStep<{ count: number }>(database, query))[0]?.count ?? 0;
}

type LibraryRow = Omit<LibraryFile, 'meta' | 'holders'> & {
  seq: number;
  meta: string | null;
  owner: string | null;
};

/** Newest first. */
export async function readFiles(
  database: Database,
  range: FileRange,
  tests: readonly FileTest[],
  { offset = 0, limit = Number.MAX_SAFE_INTEGER } = {},
): Promise<LibraryFile[]> {
  const found = await scanStep<LibraryRow>(
    database,
    sql`SELECT id, mime, ${KIND} AS kind, size, created_at AS "createdAt", meta, seq, owner_session_id AS owner
      ${filesIn(range, tests)} ${NEWEST_FIRST} LIMIT ${limit} OFFSET ${offset}`,
  );
  if (found.length === 0) return [];
  const refs = await scanStep<{ id: string; holder: string }>(
    database,
    sql`SELECT media_id AS id, session_id AS holder FROM media_refs
      WHERE media_id ${among(found.map(({ id }) => id))} ORDER BY seq`,
  );

  const byId = new Map<string, LibraryFile>();
  const bySeq = new Map<number, LibraryFile>();
  for (const { seq, owner, meta, ...described } of found) {
    const file = { ...described, meta: fromJson<Metadata>(meta), holders: new Set(owner ? [owner] : []) };
    byId.set(file.id, file);
    bySeq.set(seq, file);
  }
  for (const { id, holder } of refs) byId.get(id)?.holders.add(sessionBehind(holder));
  for (const { seq, sessionId } of range.mentions) bySeq.get(seq)?.holders.add(sessionId);
  return [...byId.values()];
}

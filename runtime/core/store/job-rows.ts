import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { JobStatus, SessionRecord } from './session-directory.js';
import {
  among,
  type Database,
  type Fragment,
  firstRow,
  inList,
  insertRows,
  queriesOn,
  raw,
  rows,
  type Steps,
  sql,
} from './sql/database.js';

type JobOwner = Pick<SessionRecord, 'id' | 'incarnation'>;

/** A job without its input. `progress`, `result` and `error` are JSON text. */
export interface JobRow {
  /** Unique across sessions, which `id` is not. It is what a host's queue carries. */
  key: string;
  sessionId: string;
  incarnation: number;
  payer: string;
  id: string;
  action: string;
  status: JobStatus;
  /** How often it was taken from a process that had stopped renewing its lease. */
  deaths: number;
  /** How often it went back to the queue after a failure that was not its own. */
  setbacks: number;
  /** Events are numbered from 1, with no gaps. */
  lastEvent: number;
  progress: string | null;
  result: string | null;
  error: string | null;
}

export type JobWithInput = JobRow & { input: string | null; terms: string | null; ageMs: number };

/** Enough to decide whether this process should run a job. */
export type JobCandidate = Pick<JobRow, 'key' | 'sessionId' | 'payer' | 'status' | 'deaths'>;

interface NewJob extends Pick<JobWithInput, 'id' | 'payer' | 'action' | 'input' | 'terms'> {
  /** The files that the input names. */
  fileIds: readonly string[];
  /** For how long `due` leaves the job to whoever started it. */
  reservedMs: number;
}

export interface JobEvent {
  id: number;
  type: 'progress' | 'emit';
  json: string;
}

/** One run of a job. Each write names its token, and does nothing once the job has another or none. */
export interface JobLease {
  key: string;
  token: string;
}

type JobOutcome =
  { status: 'done'; result: string | null; fileIds: readonly string[] } | { status: 'failed'; error: string };

export function isFinished({ status }: Pick<JobRow, 'status'>): boolean {
  return status !== 'queued' && status !== 'running';
}

/** Long enough to come back to a result after a weekend. */
const KEEP_FINISHED_MS = 7 * 24 * 60 * 60 * 1000;

/** A job can have thousands of events, and removing them holds SQLite's write lock. */
const REMOVAL_BATCH = 32;

const COLUMNS = sql`key, session_id AS "sessionId", incarnation, payer, id, action, status, deaths, setbacks,
  last_event AS "lastEvent", progress, result, error`;
const UNFINISHED = sql`expires_at IS NULL`;

const ownedBy = ({ id, incarnation }: JobOwner): Fragment =>
  sql`session_id = ${id} AND incarnation = ${incarnation}`;
const heldBy = ({ key, token }: JobLease): Fragment => sql`key = ${key} AND holder = ${token}`;

function nameFiles(key: string, fileIds: readonly string[]): Steps<void> {
  const entries = fileIds.map((id) => [key, id]);
  return insertRows('media_job_files (job_key, media_id)', entries);
}

/** Removes one batch, and says whether it was full. The jobs go first, which fences out their writers. */
function* removeWhere(condition: Fragment): Steps<boolean> {
  const removed = yield* rows<{ key: string }>(sql`DELETE FROM media_jobs
    WHERE key IN (SELECT key FROM media_jobs WHERE ${condition} LIMIT ${REMOVAL_BATCH}) RETURNING key`);
  const keys = removed.map(({ key }) => key);
  if (keys.length === 0) return false;
  yield* rows(sql`DELETE FROM media_job_events WHERE job_key ${inList(keys)}`);
  yield* rows(sql`DELETE FROM media_job_files WHERE job_key ${inList(keys)}`);
  return keys.length === REMOVAL_BATCH;
}

function* append(lease: JobLease, events: readonly JobEvent[], fileIds: readonly string[]): Steps<boolean> {
  const progress = events.findLast(({ type }) => type === 'progress')?.json ?? null;
  const held = yield* firstRow(sql`UPDATE media_jobs
    SET last_event = COALESCE(${events.at(-1)?.id ?? null}, last_event), progress = COALESCE(${progress}, progress)
    WHERE ${heldBy(lease)} RETURNING key`);
  if (!held) return false;
  const entries = events.map(({ id, type, json }) => [lease.key, id, type, json]);
  yield* insertRows('media_job_events (job_key, id, type, json)', entries);
  yield* nameFiles(lease.key, fileIds);
  return true;
}

export type JobRows = ReturnType<typeof createJobRows>;

/** The stored side of jobs. Leases and expiry use the database's clock. */
export function createJobRows(database: Database) {
  const { all, atomic, first, givesRow } = queriesOn(database);
  const now = raw(database.dialect.now);
  const unexpired = sql`(${UNFINISHED} OR expires_at > ${now})`;
  // The subquery reads the clock once, which lets the index be used.
  const expired = sql`expires_at <= (SELECT ${now})`;
  const unheld = sql`${UNFINISHED} AND lease_until <= ${now}`;
  const withInput = sql`${COLUMNS}, input, terms, ${now} - created_at AS "ageMs"`;
  const ended = sql`holder = NULL, progress = NULL, expires_at = ${now} + ${KEEP_FINISHED_MS}`;

  function* add(owner: JobOwner, job: NewJob): Steps<JobRow> {
    // An expired job may still have this id. The second removal serves a host that never calls `work`.
    yield* removeWhere(sql`${ownedBy(owner)} AND id = ${job.id} AND expires_at <= ${now}`);
    yield* removeWhere(expired);
    const key = randomUUID();
    const row = yield* firstRow<JobRow>(sql`INSERT INTO media_jobs
      (key, session_id, incarnation, payer, id, action, input, terms, status, created_at, due_at)
      VALUES (${key}, ${owner.id}, ${owner.incarnation}, ${job.payer}, ${job.id}, ${job.action}, ${job.input},
        ${job.terms}, 'queued', ${now}, ${now} + ${job.reservedMs}) RETURNING ${COLUMNS}`);
    yield* nameFiles(key, job.fileIds);
    return row as JobRow;
  }

  function* finish(lease: JobLease, outcome: JobOutcome): Steps<void> {
    const isDone = outcome.status === 'done';
    const held = yield* firstRow(sql`UPDATE media_jobs SET status = ${outcome.status},
      result = ${isDone ? outcome.result : null}, error = ${isDone ? null : outcome.error}, ${ended}
      WHERE ${heldBy(lease)} RETURNING key`);
    if (held && isDone) yield* nameFiles(lease.key, outcome.fileIds);
  }

  const cancelWhere = (condition: Fragment, error: string): Steps<unknown> =>
    rows(sql`UPDATE media_jobs SET status = 'cancelled', error = ${error}, ${ended}
      WHERE ${UNFINISHED} AND ${condition}`);

  return {
    /** Called under the session's lock, for an id that `find` does not know. */
    add: atomic(add, { durable: true }),

    find: (owner: JobOwner, id: string): Promise<JobWithInput | undefined> =>
      first(sql`SELECT ${withInput} FROM media_jobs WHERE ${ownedBy(owner)} AND id = ${id} AND ${unexpired}`),

    get: (key: string): Promise<JobRow | undefined> =>
      first(sql`SELECT ${COLUMNS} FROM media_jobs WHERE key = ${key}`),

    /** Newest first, from the one before the job `before`. */
    list(owner: JobOwner, limit: number, before?: string): Promise<JobRow[]> {
      const start = sql`SELECT seq FROM media_jobs WHERE ${ownedBy(owner)} AND id = ${before ?? null}`;
      return all(sql`SELECT ${COLUMNS} FROM media_jobs WHERE ${ownedBy(owner)} AND ${unexpired}
        ${before === undefined ? sql`` : sql`AND seq < (${start})`} ORDER BY seq DESC LIMIT ${limit}`);
    },

    async countUnfinished(owner: JobOwner): Promise<number> {
      const query = sql`SELECT COUNT(*) AS count FROM media_jobs WHERE ${ownedBy(owner)} AND ${UNFINISHED}`;
      return (await first<{ count: number }>(query))?.count ?? 0;
    },

    /** Only the columns that show whether each of these jobs has changed. */
    peek: (keys: readonly string[]): Promise<Pick<JobRow, 'key' | 'status' | 'lastEvent'>[]> =>
      all(sql`SELECT key, status, last_event AS "lastEvent" FROM media_jobs WHERE key ${among(keys)}`),

    events: (key: string, after: number): Promise<JobEvent[]> =>
      all(
        sql`SELECT id, type, json FROM media_job_events WHERE job_key = ${key} AND id > ${after} ORDER BY id`,
      ),

    /** The files that the inputs, events and results of a session's jobs name. */
    async namedFiles(sessionId: string): Promise<string[]> {
      const files = await all<{ id: string }>(sql`SELECT DISTINCT media_id AS id
        FROM media_job_files JOIN media_jobs ON key = job_key WHERE session_id = ${sessionId} AND ${unexpired}`);
      return files.map(({ id }) => id);
    },

    /** Unfinished jobs of these actions that nobody holds or has reserved: each payer's oldest, then each one's next. */
    due: (actions: readonly string[], limit: number): Promise<JobCandidate[]> =>
      all(sql`SELECT key, session_id AS "sessionId", payer, status, deaths FROM media_jobs
        WHERE ${unheld} AND due_at <= ${now} AND action ${inList(actions)}
        ORDER BY ROW_NUMBER() OVER (PARTITION BY payer ORDER BY seq), seq LIMIT ${limit}`),

    /** Keeps a due job out of `due` for a time. False if another process was first. */
    reserve: (key: string, ms: number): Promise<boolean> =>
      givesRow(sql`UPDATE media_jobs SET due_at = ${now} + ${ms}
        WHERE key = ${key} AND ${unheld} AND due_at <= ${now} RETURNING key`),

    /** Gives nothing if the job is finished, gone or held by another. May be repeated. */
    claim: ({ key, token }: JobLease, leaseMs: number): Promise<JobWithInput | undefined> =>
      first(sql`UPDATE media_jobs
        SET deaths = deaths + CASE WHEN status = 'running' AND COALESCE(holder, '') <> ${token} THEN 1 ELSE 0 END,
          status = 'running', holder = ${token}, lease_until = ${now} + ${leaseMs}, due_at = 0
        WHERE key = ${key} AND (${unheld} OR holder = ${token}) RETURNING ${withInput}`),

    /** Gives the tokens that still hold their jobs. */
    async renew(tokens: readonly string[], leaseMs: number): Promise<string[]> {
      const renewal = sql`UPDATE media_jobs SET lease_until = ${now} + ${leaseMs}
        WHERE holder ${among(tokens)} RETURNING holder`;
      const held = await all<{ holder: string }>(renewal, { urgent: true });
      return held.map(({ holder }) => holder);
    },

    /** May be repeated. False if the lease is lost. */
    append: atomic(append),

    finish: atomic(finish, { durable: true }),

    /** Queues the job again, without counting towards `deaths`. */
    async handBack(lease: JobLease, isSetback: boolean): Promise<void> {
      const update = sql`UPDATE media_jobs SET status = 'queued', holder = NULL, lease_until = ${now},
        progress = NULL, setbacks = setbacks + ${Number(isSetback)} WHERE ${heldBy(lease)}`;
      await all(update, { urgent: true });
    },

    /** Leaves a finished job as it is. */
    async cancel(key: string, error: string): Promise<void> {
      await database.transaction(cancelWhere(sql`key = ${key}`, error), { durable: true });
    },

    /** Cancels the unfinished jobs that no process has run for as long as a finished one is kept. */
    async cancelAbandoned(error: string): Promise<void> {
      const longAgo = sql`(SELECT ${now} - ${KEEP_FINISHED_MS})`;
      await database.run(cancelWhere(sql`created_at < ${longAgo} AND lease_until < ${longAgo}`, error));
    },

    async remove(key: string): Promise<void> {
      await database.transaction(removeWhere(sql`key = ${key}`));
    },

    /** Removes one batch of expired jobs, and says whether more may be left. */
    removeExpired: (): Promise<boolean> => database.transaction(removeWhere(expired)),

    /** Removes the jobs of every incarnation. */
    async release(sessionId: string): Promise<void> {
      while (await database.transaction(removeWhere(sql`session_id = ${sessionId}`))) await setImmediate();
    },
  };
}

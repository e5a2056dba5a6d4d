import { setImmediate } from 'node:timers/promises';
import { MediaError, messageOf } from '../../../sdk/errors.js';
import type { SessionRow } from '../../core/store/session-directory.js';
import { allRecords } from '../../core/store/sql/sql-scans.js';
import { idsIn } from '../../core/validation/find-refs.js';
import type { SessionStores } from '../sessions/live-session.js';

export interface LibraryStores extends SessionStores {
  /** The directory is the host's own, so its records can be read only through its methods. */
  hostKeepsSessions: boolean;
}

/** A session whose records were not all read, so that any file may be in use by it. */
export interface ScanGap {
  sessionId: string;
  reason: 'over-limit' | 'unreadable';
}

export interface RecordScan {
  /** The sessions that are current. */
  activeIds: Set<string>;
  gaps: ScanGap[];
  scanLimit: number;
}

/** A file that one of a session's records names. */
export interface NamedFile {
  id: string;
  sessionId: string;
}

/** A record whose value is read only when it is wanted. That may fail. */
interface UnreadRecord {
  sessionId: string;
  read(): unknown;
}

const RECORDS_PER_TURN = 500;

/** A `CONFLICT` that the HTTP routes can tell from others. */
export class IncompleteScanError extends MediaError {
  constructor({ sessionId, reason }: ScanGap, scanLimit: number) {
    const problem =
      reason === 'over-limit'
        ? `has more than ${scanLimit} records. Raise the scan limit (scanLimit)`
        : 'could not be read. Try again, or delete that session';
    super(
      'CONFLICT',
      `Nothing was deleted, because any file may be in use: session "${sessionId}" ${problem}.`,
    );
  }
}

export function refuseIfIncomplete({ gaps: [gap], scanLimit }: RecordScan): void {
  if (gap) throw new IncompleteScanError(gap, scanLimit);
}

async function* builtInRecords({ backend }: LibraryStores): AsyncIterable<UnreadRecord[]> {
  for await (const batch of allRecords(backend.database)) {
    yield batch.map(({ sessionId, json }) => ({ sessionId, read: () => JSON.parse(json) }));
  }
}

async function* hostRecords(
  sessions: readonly { id: string }[],
  recordsOf: (sessionId: string) => Promise<readonly SessionRow[]>,
): AsyncIterable<UnreadRecord[]> {
  for (const { id: sessionId } of sessions) {
    const records = (await recordsOf(sessionId)).map(({ value }) => ({ sessionId, read: () => value }));
    // At least once for each session, since a host's directory may never wait.
    for (let start = 0; start <= records.length; start += RECORDS_PER_TURN) {
      yield records.slice(start, start + RECORDS_PER_TURN);
      await setImmediate();
    }
  }
}

/**
 * Tells `onNamed`, a batch at a time, which files the first `scanLimit` records of each session name.
 * A session that counts as being deleted is read too: it may be a fork under construction.
 */
export async function scanRecords(
  stores: LibraryStores,
  scanLimit: number,
  onNamed: (files: NamedFile[]) => void | Promise<void>,
): Promise<RecordScan> {
  const sessions = await stores.directory.list();
  const activeIds = new Set(sessions.filter(({ state }) => state === 'active').map(({ id }) => id));
  const counts = new Map<string, number>();
  const gaps = new Map<string, ScanGap>();

  function unreadable(sessionId: string, error: unknown): never[] {
    stores.logger.warn({ sessionId, reason: messageOf(error) }, "could not scan a session's records");
    gaps.set(sessionId, { sessionId, reason: 'unreadable' });
    return [];
  }

  function filesNamedBy({ sessionId, read }: UnreadRecord): NamedFile[] {
    if (gaps.has(sessionId)) return [];
    const count = (counts.get(sessionId) ?? 0) + 1;
    counts.set(sessionId, count);
    if (count > scanLimit) gaps.set(sessionId, { sessionId, reason: 'over-limit' });
    try {
      return idsIn([{ value: read() }]).map((id) => ({ id, sessionId }));
    } catch (error) {
      return unreadable(sessionId, error);
    }
  }

  const recordsOf = (id: string): Promise<readonly SessionRow[]> =>
    stores.directory.records(id, { limit: scanLimit + 1 }).catch((error: unknown) => unreadable(id, error));
  const batches = stores.hostKeepsSessions ? hostRecords(sessions, recordsOf) : builtInRecords(stores);
  for await (const batch of batches) await onNamed(batch.flatMap(filesNamedBy));
  return { activeIds, gaps: [...gaps.values()], scanLimit };
}

import { setImmediate } from 'node:timers/promises';
import { MediaError, messageOf } from '../../../sdk/errors.js';
import type { MediaAssetRecord } from '../../../sdk/index.js';
import { sessionBehind } from '../../store/file-rows.js';
import type { SessionRecord } from '../../store/session-directory.js';
import { idsIn } from '../find-refs.js';
import type { SessionStores } from '../live-session.js';

export type FileUse = 'used' | 'unused' | 'held' | 'unknown';

/** A session whose records were not all read, so that any file may be in use by it. */
export interface ScanGap {
  sessionId: string;
  reason: 'over-limit' | 'unreadable';
}

export interface ScannedFile {
  asset: MediaAssetRecord;
  usage: FileUse;
  /** The current sessions that own it, reference it or name it in a record. */
  usedBy: string[];
}

export interface RecordScan {
  states: Map<string, SessionRecord['state']>;
  /** The sessions whose records name a file, by its id. */
  namedBy: Map<string, string[]>;
  /** What cleanup must be told to keep. The store itself keeps whatever is owned or referenced. */
  protectedIds: Set<string>;
  gaps: ScanGap[];
  scanLimit: number;
}

export interface ReferenceScan extends RecordScan {
  /** In the order stored. */
  files: ScannedFile[];
}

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

function append(lists: Map<string, string[]>, key: string, item: string): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** Reads at most `scanLimit` records of each session. */
export async function scanRecords(
  { directory, logger }: SessionStores,
  scanLimit: number,
): Promise<RecordScan> {
  const states = new Map((await directory.list()).map(({ id, state }) => [id, state]));
  const namedBy = new Map<string, string[]>();
  const gaps: ScanGap[] = [];
  // One that counts as being deleted is read too: it may be a fork under construction.
  for (const sessionId of states.keys()) {
    try {
      const rows = await directory.records(sessionId, { limit: scanLimit + 1 });
      if (rows.length > scanLimit) gaps.push({ sessionId, reason: 'over-limit' });
      for (const id of idsIn(rows)) append(namedBy, id, sessionId);
    } catch (error) {
      logger.warn({ sessionId, reason: messageOf(error) }, "could not scan a session's records");
      gaps.push({ sessionId, reason: 'unreadable' });
    }
    // SQLite never waits, so a long scan would otherwise starve every other caller.
    await setImmediate();
  }
  return { states, namedBy, protectedIds: new Set(namedBy.keys()), gaps, scanLimit };
}

/** Works out who needs each file. */
export async function scanReferences(stores: SessionStores, scanLimit: number): Promise<ReferenceScan> {
  const { store } = stores.backend;
  // Claims come before sessions, so that a session made in between does not look like one that is gone.
  const assets = await store.listAssets();
  const referencedBy = new Map<string, string[]>();
  for (const ref of await store.listRefs()) append(referencedBy, ref.mediaId, sessionBehind(ref.sessionId));
  const scan = await scanRecords(stores, scanLimit);

  const unclaimed = scan.gaps.length > 0 ? 'unknown' : 'unused';
  const files = assets.map((asset): ScannedFile => {
    const holders = new Set<string>(asset.ownerSessionId ? [asset.ownerSessionId] : []);
    for (const holder of referencedBy.get(asset.id) ?? []) holders.add(holder);
    for (const holder of scan.namedBy.get(asset.id) ?? []) holders.add(holder);
    const usedBy = [...holders].filter((holder) => scan.states.get(holder) === 'active');
    if (usedBy.length > 0) return { asset, usage: 'used', usedBy };
    return { asset, usage: holders.size > 0 ? 'held' : unclaimed, usedBy };
  });
  return { ...scan, files };
}

import { setImmediate } from 'node:timers/promises';
import { MediaError, messageOf } from '../../../sdk/errors.js';
import type { MediaAssetRecord } from '../../../sdk/index.js';
import { sessionBehind } from '../../store/file-rows.js';
import { idsIn } from '../find-refs.js';
import type { SessionStores } from '../live-session.js';

export type Usage = 'used' | 'unused' | 'held' | 'unknown';

/** A session whose records were not all read, so that any file may be in use by it. */
export interface ScanGap {
  sessionId: string;
  reason: 'over-limit' | 'unreadable';
}

export interface ScannedFile {
  asset: MediaAssetRecord;
  usage: Usage;
  /** The current sessions that own it, reference it or name it in a record. */
  usedBy: string[];
}

export interface ReferenceScan {
  /** In the order stored. */
  files: ScannedFile[];
  /** What cleanup must keep. Claims without a session are left to the store, which knows when they expire. */
  protectedIds: Set<string>;
  gaps: ScanGap[];
  scanLimit: number;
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

export function refuseIfIncomplete({ gaps: [gap], scanLimit }: ReferenceScan): void {
  if (gap) throw new IncompleteScanError(gap, scanLimit);
}

/** Works out who needs each file, reading at most `scanLimit` records of each session. */
export async function scanReferences(
  { backend: { store }, directory, logger }: SessionStores,
  scanLimit: number,
): Promise<ReferenceScan> {
  const holders = new Map<string, Set<string>>();
  function hold(id: string, holder: string): void {
    holders.set(id, (holders.get(id) ?? new Set<string>()).add(holder));
  }

  // Claims come before sessions, so that a session made in between does not look like one that is gone.
  const assets = await store.listAssets();
  for (const { id, ownerSessionId } of assets) if (ownerSessionId) hold(id, ownerSessionId);
  for (const { mediaId, sessionId } of await store.listRefs()) hold(mediaId, sessionBehind(sessionId));

  const states = new Map((await directory.list()).map(({ id, state }) => [id, state]));
  const gaps: ScanGap[] = [];
  // One that counts as being deleted is read too: it may be a fork under construction.
  for (const sessionId of states.keys()) {
    try {
      const rows = await directory.records(sessionId, { limit: scanLimit + 1 });
      if (rows.length > scanLimit) gaps.push({ sessionId, reason: 'over-limit' });
      for (const id of idsIn(rows)) hold(id, sessionId);
    } catch (error) {
      logger.warn({ sessionId, reason: messageOf(error) }, "could not scan a session's records");
      gaps.push({ sessionId, reason: 'unreadable' });
    }
    // SQLite never waits, so a long scan would otherwise starve every other caller.
    await setImmediate();
  }

  const protectedIds = new Set<string>();
  const unclaimed = gaps.length > 0 ? 'unknown' : 'unused';
  const files = assets.map((asset): ScannedFile => {
    const heldBy = [...(holders.get(asset.id) ?? [])];
    if (heldBy.some((holder) => states.has(holder))) protectedIds.add(asset.id);
    const usedBy = heldBy.filter((holder) => states.get(holder) === 'active');
    if (usedBy.length > 0) return { asset, usage: 'used', usedBy };
    return { asset, usage: heldBy.length > 0 ? 'held' : unclaimed, usedBy };
  });
  return { files, protectedIds, gaps, scanLimit };
}

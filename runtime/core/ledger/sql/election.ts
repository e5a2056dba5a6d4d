import { type Dialect, inList, rows, type Steps } from '../../store/sql/database.js';
import type { Attempt, AttemptDraft, AttemptKey, Candidacy, Election, Lease } from '../ledger.js';
import { accountLocks, checkAccount, countRequest } from './account-limit.js';
import {
  attemptColumns,
  attemptRow,
  findLive,
  hasLiveParts,
  insertAttempt,
  keyValues,
  liveHashes,
} from './attempt-rows.js';
import { write } from './holder-writes.js';
import { adjustReservation } from './reservations.js';
import { addToTotals, budgetLocks, checkBudgets } from './running-totals.js';

/** How long providers remember an idempotency key. */
const KEY_LIFETIME_MS = 24 * 60 * 60 * 1000;

/** Whether the request is bought, or being bought, under another slot and not under this one. */
function* hasRival(draft: AttemptDraft, rivalHashes: readonly string[]): Steps<boolean> {
  if (rivalHashes.length === 0) return false;
  if (draft.wholeHash && (yield* hasLiveParts({ ...draft, promptHash: draft.wholeHash }))) return false;
  if ((yield* liveHashes(draft, rivalHashes)).size > 0) return true;
  for (const promptHash of rivalHashes) if (yield* hasLiveParts({ ...draft, promptHash })) return true;
  return false;
}

/** The latest attempt at this request, under any slot of the chain, if it cost money and left no result. */
export function* latestLoss(
  dialect: Dialect,
  draft: AttemptKey,
  rivalHashes: readonly string[],
): Steps<Attempt | null> {
  const searches = [
    { column: 'prompt_hash', list: inList([draft.promptHash, ...rivalHashes]) },
    ...(rivalHashes.length > 0 ? [{ column: 'whole_hash', list: inList(rivalHashes) }] : []),
  ];
  const ended = searches.map(
    ({
      column,
      list,
    }) => `SELECT seq FROM media_attempts WHERE scope = ? AND plugin_id = ? AND ${column} ${list.sql}
      AND live = 0 AND (billed <> 'no' OR state = 'done')`,
  );
  const latest = yield* attemptRow(
    `SELECT ${attemptColumns(dialect)} FROM media_attempts
      WHERE seq = (SELECT MAX(seq + 0) FROM (${ended.join(' UNION ALL ')}) AS ended)`,
    ...searches.flatMap(({ list }) => [draft.scope, draft.pluginId, ...list.values]),
  );
  return latest?.error ? latest : null;
}

/** Whether a provider that honours idempotency keys would answer this attempt with the lost one's result. */
function isRepeatOf(lost: Attempt, { promptHash, account, plan }: Attempt): boolean {
  const isSameRequest =
    lost.promptHash === promptHash && lost.account === account && lost.plan?.route === plan?.route;
  return isSameRequest && lost.error?.code === 'OUTCOME_UNKNOWN' && lost.ageMs < KEY_LIFETIME_MS;
}

function* noteLoss(dialect: Dialect, attempt: Attempt, lease: Lease, lost: Attempt): Steps<Attempt> {
  const { id, billed, state, error } = lost;
  const earlierLoss = { id, billed, cause: state === 'done' ? error?.message : error?.code };
  const repeats = isRepeatOf(lost, attempt) ? [...(lost.plan?.repeats ?? []), id] : undefined;
  const changes = { earlierLoss, plan: attempt.plan && { ...attempt.plan, repeats } };
  yield* write(dialect, attempt.id, lease, changes);
  return { ...attempt, ...changes };
}

/**
 * Runs in a transaction. The unique index on live keys picks the winner, and the locks keep the other checks true until
 * the commit.
 */
export function* elect(dialect: Dialect, candidacy: Candidacy): Steps<Election> {
  const { draft, lease, rivalHashes, limits, accountLimit, reservationId } = candidacy;
  const chain = rivalHashes.length > 0 ? [draft.wholeHash ?? draft.promptHash, ...rivalHashes] : [];
  const locks = [
    ...chain.map((promptHash) => `request ${keyValues({ ...draft, promptHash })}`),
    ...budgetLocks(limits, draft),
    ...accountLocks(draft.account, accountLimit),
  ];
  const estimate = draft.estimate ?? 0;

  if (locks.length > 0) {
    yield* dialect.lock(locks);
    // Checked first, because a call that only follows another must not be refused by a budget or a limit.
    const running = yield* findLive(dialect, draft);
    if (running) return { outcome: 'taken', attempt: running };
    if (yield* hasRival(draft, rivalHashes)) return { outcome: 'rival' };
  }

  const refusal =
    (yield* checkBudgets(dialect, limits, draft, estimate, {
      ignoresReservations: reservationId !== undefined,
    })) ?? (yield* checkAccount(dialect, draft.account, accountLimit));
  if (refusal) return refusal;

  const sent = { state: 'submitting', billed: 'maybe', submits: 1, possibleCost: estimate };
  const row = { ...sent, pinned: draft.live, leaseToken: lease.token };
  const attempt = yield* insertAttempt(dialect, draft, row, lease.ms);
  if (!attempt) return { outcome: 'taken', attempt: yield* findLive(dialect, draft) };

  // Durations are compared, since the database has its own clock. Both are taken here, after any wait for a lock.
  const waitedMs = Date.now() - candidacy.askedAt;
  const lost = yield* latestLoss(dialect, draft, rivalHashes);
  if (lost && lost.state !== 'done' && lost.ageMs + 1 < waitedMs) {
    // It was sent while this call waited, so this call shares its failure as a follower would.
    yield* rows('DELETE FROM media_attempts WHERE id = ?', attempt.id);
    return { outcome: 'taken', attempt: lost };
  }
  yield* addToTotals(attempt, estimate);
  if (reservationId) yield* adjustReservation(reservationId, -estimate);
  yield* countRequest(dialect, draft.account, accountLimit);
  return { outcome: 'won', attempt: lost ? yield* noteLoss(dialect, attempt, lease, lost) : attempt };
}

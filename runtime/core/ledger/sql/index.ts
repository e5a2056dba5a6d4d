import { type Database, firstRow, inList, rows, type Steps, toJson } from '../../store/sql/database.js';
import { type Ledger, type SessionIdentity, SHARED_SCOPE, scopeOf } from '../ledger.js';
import type { Money } from '../money.js';
import {
  attemptColumns,
  attemptRow,
  attemptRows,
  findLive,
  hasLiveParts,
  insertAttempt,
  isVacant,
  latestShortBatch,
  liveHashes,
  selectAttempt,
} from './attempt-rows.js';
import { elect, latestLoss } from './election.js';
import {
  markCollected,
  resend,
  settle,
  withdraw,
  write,
  writeBill,
  writeEstimatedBill,
} from './holder-writes.js';
import { isReserved, reserve } from './reservations.js';
import { correctTotal, renameSession, standingOf, sumOfMoney, wrongTotals } from './running-totals.js';
import { spendingPages } from './spending-pages.js';

const RETIRE = 'live = 0, task = NULL, outputs = NULL, result = NULL';

/** Losing one of these writes to a power cut could mean paying again without a warning. */
const DURABLE = { durable: true };

function* setPayer({ id, incarnation }: SessionIdentity, payer: string): Steps<void> {
  yield* rows(
    `INSERT INTO media_payers (session_id, incarnation, payer) VALUES (?, ?, ?)
      ON CONFLICT (session_id, incarnation) DO UPDATE SET payer = excluded.payer`,
    ...[id, incarnation, payer],
  );
}

function* payerOf({ id, incarnation }: SessionIdentity): Steps<string> {
  const sql = 'SELECT payer FROM media_payers WHERE session_id = ? AND incarnation = ?';
  return (yield* firstRow<{ payer: string }>(sql, id, incarnation))?.payer ?? id;
}

function* inherit(parent: SessionIdentity, fork: SessionIdentity): Steps<void> {
  yield* setPayer(fork, yield* payerOf(parent));
  // Anyone may choose a fork's id, so it must not show what a deleted session with that id has spent.
  yield* renameSession(fork.id, `${fork.id}:deleted:${fork.incarnation}`);
  const same =
    'plugin_id, prompt_hash, whole_hash, live, payer, kind, slot, provider, model, state, created_at, result, warnings';
  yield* rows(
    `INSERT INTO media_attempts (id, scope, session_id, ${same})
      SELECT CAST(? AS TEXT) || seq, ?, ?, ${same} FROM media_attempts
      WHERE scope = ? AND live = 1 AND state = 'done' ON CONFLICT DO NOTHING`,
    ...[`${scopeOf(fork)}:`, scopeOf(fork), fork.id, scopeOf(parent)],
  );
}

function* release(sessionId: string): Steps<string[]> {
  yield* rows('DELETE FROM media_payers WHERE session_id = ?', sessionId);
  // A row that records no request, such as a fork's copy of a result, is no part of the bill.
  yield* rows(
    `DELETE FROM media_attempts
      WHERE session_id = ? AND scope <> ? AND state = 'done' AND submits = 0 AND billed = 'no' AND pinned = 0`,
    ...[sessionId, SHARED_SCOPE],
  );
  const released = yield* rows<{ id: string; pinned: number }>(
    `UPDATE media_attempts SET ${RETIRE}
      WHERE session_id = ? AND scope <> ? AND (live = 1 OR pinned = 1 OR result IS NOT NULL) RETURNING id, pinned`,
    sessionId,
    SHARED_SCOPE,
  );
  return released.filter((row) => row.pinned === 1).map((row) => row.id);
}

export function createSqlLedger(database: Database): Ledger {
  const { dialect } = database;
  const { now } = dialect;
  const columns = attemptColumns(dialect);

  return {
    find: (key) => database.run(findLive(dialect, key)),
    get: (id) => database.run(selectAttempt(dialect, 'id = ?', id)),
    latestShortBatch: (key) => database.run(latestShortBatch(dialect, key)),
    liveHashes: (key, hashes) => database.run(liveHashes(key, hashes)),
    hasParts: (key) => database.run(hasLiveParts(key)),
    hasPaidParts: (key) => database.run(hasLiveParts(key, `(state <> 'submitting' OR ${isVacant(dialect)})`)),

    elect: (candidacy) => database.transaction(elect(dialect, candidacy), DURABLE),
    resend: (attempt, lease, constraints) =>
      database.transaction(resend(dialect, attempt, lease, constraints), DURABLE),
    reserve: (reservation) => database.transaction(reserve(dialect, reservation)),
    isReserved: (whole) => database.run(isReserved(dialect, whole)),
    withdraw: (id, lease, reservationId) => database.transaction(withdraw(dialect, id, lease, reservationId)),
    latestLoss: (key) => database.run(latestLoss(dialect, key, [])),
    settle: (id, cost) => database.transaction(settle(dialect, id, cost), DURABLE),
    async totalOf(runId) {
      const sql = `SELECT ${sumOfMoney('cost')} AS cost, ${sumOfMoney('possible_cost')} AS "possibleCost"
        FROM media_attempts WHERE run_id = ?`;
      const total = await database.run(firstRow<Record<'cost' | 'possibleCost', Money | null>>(sql, runId));
      return { cost: total?.cost ?? 0, possibleCost: total?.possibleCost ?? 0 };
    },

    takeOver: (id, lease) =>
      database.run(
        attemptRow(
          `UPDATE media_attempts SET takeovers = takeovers + CASE WHEN lease_token IS NULL THEN 0 ELSE 1 END,
              lease_token = ?, lease_until = ${now} + ?, error = NULL
            WHERE id = ? AND live = 1 AND state IN ('submitting', 'pending', 'saving') AND ${isVacant(dialect)}
            RETURNING ${columns}`,
          ...[lease.token, lease.ms, id],
        ),
      ),

    async update(id, lease, changes, bill) {
      if (!changes.billed && !changes.usage)
        return database.run(write(dialect, id, lease, changes), { durable: changes.state !== undefined });
      if (bill && (await database.run(writeEstimatedBill(dialect, id, lease, changes, bill), DURABLE)))
        return true;
      return database.transaction(writeBill(dialect, id, lease, changes), DURABLE);
    },

    async renew(tokens, leaseMs) {
      const list = inList(tokens);
      const renewed = rows<{ token: string }>(
        `UPDATE media_attempts SET lease_until = ${now} + ? WHERE lease_token ${list.sql} RETURNING lease_token AS token`,
        ...[leaseMs, ...list.values],
      );
      return new Set((await database.run(renewed, { urgent: true })).map(({ token }) => token));
    },

    abandoned: (limit) =>
      database.run(
        attemptRows(
          `SELECT ${columns} FROM media_attempts WHERE live = 1 AND (state = 'pending' OR state = 'saving')
            AND ${isVacant(dialect)} AND plan IS NOT NULL ORDER BY seq LIMIT ?`,
          limit,
        ),
      ),

    async remember(draft, result) {
      await database.run(insertAttempt(dialect, draft, { state: 'done', result }));
    },

    markCollected: (id) => database.run(markCollected(id)),

    async retire(id, why) {
      const sql = `UPDATE media_attempts SET ${RETIRE}, error = COALESCE(?, error) WHERE id = ?`;
      await database.run(rows(sql, toJson(why), id));
    },

    inherit: (parent, fork) => database.transaction(inherit(parent, fork)),
    release: (sessionId) => database.run(release(sessionId)),

    async prune(time) {
      const pruned = rows(
        `DELETE FROM media_attempts WHERE created_at < ? AND billed = 'no' AND live = 0 AND ${isVacant(dialect)} RETURNING seq`,
        time,
      );
      return (await database.run(pruned)).length;
    },

    setPayer: (session, payer) => database.run(setPayer(session, payer), DURABLE),
    payerOf: (session) => database.run(payerOf(session)),
    standing: (limits, spender) => database.run(standingOf(dialect, limits, spender)),
    spending: (filter) => spendingPages(database, filter),

    async recountTotals(repair) {
      const wrong = await database.run(wrongTotals());
      for (const difference of repair ? wrong : []) await database.run(correctTotal(difference));
      return wrong.length;
    },
  };
}

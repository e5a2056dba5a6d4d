import { randomUUID } from 'node:crypto';
import {
  type Attempt,
  type AttemptKey,
  effectiveChanges,
  FRESH_ATTEMPT,
  type Ledger,
  SHARED_SCOPE,
} from '../ledger.js';
import { Grouped } from './grouped.js';

type Row = Omit<Attempt, 'leaseExpired'> & { leaseUntil: number };

const keyOf = ({ scope, pluginId, promptHash }: AttemptKey): string => `${scope}\0${pluginId}\0${promptHash}`;

const isVacant = (row: Row): boolean => row.holder === null || row.leaseUntil <= Date.now();

const isUnfinished = (row: Row): boolean => !['done', 'failed', 'unknown'].includes(row.state);

function read(row: Row): Attempt {
  const { leaseUntil: _, ...attempt } = structuredClone(row);
  return { ...attempt, leaseExpired: isVacant(row) };
}

function retire(row: Row): void {
  Object.assign(row, { live: false, task: null, outputs: null, result: null });
}

export function createMemoryLedger(): Ledger {
  const rows = new Map<string, Row>();
  const byKey = new Grouped<Row>();
  const bySession = new Grouped<Row>();

  function add(row: Row): Row {
    rows.set(row.id, row);
    byKey.set(keyOf(row), row.id, row);
    bySession.set(row.sessionId, row.id, row);
    return row;
  }

  const liveRow = (key: AttemptKey): Row | undefined => byKey.values(keyOf(key)).find((row) => row.live);
  const readIfAny = (row: Row | undefined): Attempt | null => (row ? read(row) : null);

  return {
    find: async (key) => readIfAny(liveRow(key)),
    get: async (id) => readIfAny(rows.get(id)),
    lastSubmitted: async (key) =>
      readIfAny(byKey.values(keyOf(key)).findLast((row) => !row.live && row.submits > 0)),

    async open(draft, { token, ms }) {
      if (liveRow(draft)) return null;
      const now = Date.now();
      return read(
        add({
          ...draft,
          ...FRESH_ATTEMPT,
          holder: token,
          leaseUntil: now + ms,
          takeovers: 0,
          createdAt: now,
        }),
      );
    },

    async takeOver(id, { token, ms }) {
      const row = rows.get(id);
      if (!row?.live || !isUnfinished(row) || !isVacant(row)) return null;
      if (row.holder !== null) row.takeovers += 1;
      return read(Object.assign(row, { holder: token, leaseUntil: Date.now() + ms, error: null }));
    },

    async update(id, { token, ms }, changes) {
      const row = rows.get(id);
      if (row?.holder !== token) return false;
      const copy = structuredClone(Object.fromEntries(effectiveChanges(changes)));
      Object.assign(row, copy, { leaseUntil: Date.now() + ms });
      return true;
    },

    async markCollected(id) {
      const row = rows.get(id);
      if (row) row.pinned = false;
    },

    async retire(id) {
      const row = rows.get(id);
      if (row) retire(row);
    },

    async inherit(fromScope, scope, sessionId) {
      const free = { scope, sessionId, holder: null, submits: 0, usage: null, pinned: false };
      for (const row of [...rows.values()]) {
        if (row.scope !== fromScope || !row.live || row.state !== 'done') continue;
        const copy = { ...row, ...free, id: randomUUID() };
        if (!liveRow(copy)) add(copy);
      }
    },

    async release(sessionId) {
      const own = bySession.values(sessionId).filter((row) => row.scope !== SHARED_SCOPE);
      own.forEach(retire);
      return own.filter((row) => row.pinned).map((row) => row.id);
    },

    spending: async ({ sessionId, pluginId, slot, since, until }) =>
      (sessionId === undefined ? [...rows.values()] : bySession.values(sessionId))
        .filter(
          (row) =>
            row.submits > 0 &&
            (pluginId === undefined || row.pluginId === pluginId) &&
            (slot === undefined || row.slot === slot) &&
            (since === undefined || row.createdAt >= since.getTime()) &&
            (until === undefined || row.createdAt < until.getTime()),
        )
        .map(read),

    async prune(time) {
      const spent = [...rows.values()].filter(
        (row) =>
          row.createdAt < time &&
          ((row.state === 'failed' && row.usage === null && row.submits <= 1) ||
            (row.submits === 0 && (!row.live || (row.state === 'queued' && isVacant(row))))),
      );
      for (const row of spent) {
        rows.delete(row.id);
        byKey.delete(keyOf(row), row.id);
        bySession.delete(row.sessionId, row.id);
      }
      return spent.length;
    },
  };
}

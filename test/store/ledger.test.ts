import { describe, expect, it } from 'vitest';
import {
  type AttemptDraft,
  type AttemptProgress,
  type Candidacy,
  SHARED_SCOPE,
} from '../../runtime/core/ledger/ledger.js';
import { writeBill } from '../../runtime/core/ledger/sql/holder-writes.js';
import { rows } from '../../runtime/core/store/sql/database.js';
import { backends, openStore } from '../support/backends.js';
import { anyBackendOf, candidacy, draft, lease } from './fixtures.js';

const result = { assets: [{ id: 'a'.repeat(64), mime: 'image/png', size: 1 }] };
const done = { state: 'done', billed: 'yes', result, usage: { cost: 0.04 }, warnings: ['w'] } as const;
const ended = { live: false, leaseToken: null, error: { code: 'OUTCOME_UNKNOWN', message: 'lost' } } as const;
const rival = { token: 'rival', ms: 600_000 };
const TEN_CENTS = 100_000_000;
const everything = { limit: 2 * TEN_CENTS, per: 'all', period: 'total' } as const;

describe.each(backends)('the ledger on $name', (backend) => {
  async function open() {
    const { ledger, database } = anyBackendOf(await openStore(backend));
    const stand = (fields: Partial<AttemptDraft> = {}, rest: Partial<Candidacy> = {}) =>
      ledger.elect(candidacy(draft(fields), rest));
    async function add(fields: Partial<AttemptDraft>, changes: object = {}) {
      const attempt = draft(fields);
      await ledger.elect(candidacy(attempt));
      await ledger.update(attempt.id, lease, changes);
      return attempt;
    }
    const spent = async () => (await ledger.standing([everything], draft()))[0].spent;
    return { ledger, database, stand, add, spent };
  }

  it('elects one of many attempts for a key', async () => {
    const { ledger, stand } = await open();
    const elections = await Promise.all(Array.from({ length: 8 }, () => stand()));
    const winners = elections.filter(({ outcome }) => outcome === 'won');
    const attempt = {
      ...draft({ id: expect.any(String) }),
      state: 'submitting',
      billed: 'maybe',
      submits: 1,
    };
    expect(winners).toMatchObject([{ attempt: { ...attempt, earlierLoss: null } }]);
    expect(await ledger.find(draft())).toMatchObject({ leaseToken: lease.token, leaseExpired: false });
    for (const other of [{ scope: 's1:2' }, { pluginId: 'q' }, { promptHash: 'i' }]) {
      expect(await stand(other)).toMatchObject({ outcome: 'won' });
    }
  });

  it('elects one slot of a chain, for a whole request and for its parts', async () => {
    const { stand } = await open();
    const chain = ['a', 'b', 'c'];
    const others = (own: string) => ({ rivalHashes: chain.filter((hash) => hash !== own) });
    const elections = await Promise.all(
      chain.flatMap((hash) =>
        [1, 2].map((part) => stand({ promptHash: `${hash}${part}`, wholeHash: hash }, others(hash))),
      ),
    );
    const won = elections.flatMap((election) =>
      election.outcome === 'won' ? [election.attempt.wholeHash] : [],
    );
    expect(won).toEqual([won[0], won[0]]);
    const loser = chain.find((hash) => hash !== won[0]);
    expect(await stand({ promptHash: loser }, others(loser))).toEqual({ outcome: 'rival' });
  });

  it('gives a call the failure of an attempt that was sent while it waited, and a later call a warning', async () => {
    const { stand, add } = await open();
    const { id } = await add({}, { state: 'unknown', ...ended });
    expect(await stand({}, { askedAt: Date.now() - 60_000 })).toMatchObject({
      outcome: 'taken',
      attempt: { id },
    });
    await add({}, { state: 'failed', billed: 'no', ...ended });
    expect(await stand()).toMatchObject({ outcome: 'won', attempt: { earlierLoss: { id } } });
  });

  it.runIf(backend.name === 'postgres')(
    'counts the wait for a lock as time in which a call waited',
    async () => {
      const { database, stand, add } = await open();
      const askedAt = Date.now() - 1000;
      const { id } = await add({}, { state: 'unknown', ...ended });
      let election: Promise<unknown>;
      function* holdTable() {
        yield* rows('LOCK TABLE media_attempts');
        election = stand({}, { askedAt });
        yield* rows('SELECT pg_sleep(1.5)');
      }
      await database.transaction(holdTable());
      expect(await election).toMatchObject({ outcome: 'taken', attempt: { id } });
    },
  );

  it('keeps every field that the holder writes, and nothing that another does', async () => {
    const { ledger, add, spent } = await open();
    const progress: Partial<AttemptProgress> = {
      state: 'saving',
      billed: 'yes',
      pinned: true,
      percent: 42.5,
      task: { id: 'nul \0' },
      outputs: [{ link: { url: 'https://example.com/a' } }],
      result,
      warnings: ['w'],
      usage: { cost: 0.04 },
      error: { code: 'TIMEOUT', message: 'late' },
    };
    const { id } = await add({}, progress);
    expect(await ledger.update(id, rival, { state: 'failed', usage: { cost: 9 } })).toBe(false);
    expect(await ledger.update(id, lease, { task: undefined, state: undefined })).toBe(true);
    expect([await ledger.get(id), await spent()]).toMatchObject([progress, 40_000_000]);
    await ledger.markCollected(id);
    expect(await ledger.get(id)).toMatchObject({ pinned: false });
  });

  it('gives an expired lease to one taker, and fences the old holder out', async () => {
    const { ledger, add } = await open();
    const { id } = await add({}, { state: 'pending', error: { code: 'TIMEOUT', message: 'late' } });
    expect(await ledger.takeOver(id, rival)).toBeNull();
    expect(await ledger.renew([lease.token, 'other'], 0)).toEqual(new Set([lease.token]));
    expect(await ledger.get(id)).toMatchObject({ leaseExpired: true });

    const taken = await Promise.all([1, 2, 3].map(() => ledger.takeOver(id, rival)));
    expect(taken.filter(Boolean)).toMatchObject([{ leaseToken: 'rival', takeovers: 1, error: null }]);
    expect(await ledger.update(id, lease, { state: 'done' })).toBe(false);
    expect(await ledger.renew([lease.token], 1000)).toEqual(new Set());
  });

  it('lets a follower follow, though the budget and the account are full', async () => {
    const { stand, add } = await open();
    const fields = { account: 'a', estimate: 2 * TEN_CENTS };
    const { id } = await add(fields);
    for (const constraints of [{ limits: [everything] }, { accountLimit: { concurrency: 1 } }])
      expect(await stand(fields, constraints)).toMatchObject({ outcome: 'taken', attempt: { id } });
  });

  it('counts nothing of a bill whose holder is fenced out in the middle of writing it', async () => {
    const { database, add, spent } = await open();
    const { id } = await add({ estimate: TEN_CENTS }, { state: 'pending' });
    const steps = writeBill(database.dialect, id, lease, done);
    function* takenOverAfterTheRead() {
      let step = steps.next(yield steps.next().value);
      yield* rows("UPDATE media_attempts SET lease_token = 'rival'");
      while (!step.done) step = steps.next(yield step.value);
      return step.value;
    }
    expect([await database.transaction(takenOverAfterTheRead()), await spent()]).toEqual([false, TEN_CENTS]);
  });

  it('counts no takeover for a lease that was handed back, and lets nobody take a finished one', async () => {
    const { ledger, add } = await open();
    const handedBack = await add({}, { state: 'pending', leaseToken: null });
    const finished = await add({ promptHash: 'i' }, { ...done, leaseToken: null });
    expect(await ledger.takeOver(handedBack.id, rival)).toMatchObject({ takeovers: 0 });
    expect(await ledger.takeOver(finished.id, rival)).toBeNull();
  });

  it('reserves an estimate, and replaces it by the cost, frees it or keeps it', async () => {
    const { ledger, add, spent } = await open();
    const totals = [];
    for (const changes of [{}, done, { billed: 'no' }, { billed: 'maybe', ...ended }]) {
      await add({ promptHash: `${totals.length}`, estimate: TEN_CENTS }, changes);
      totals.push((await spent()) / 1e9);
    }
    expect(totals).toEqual([0.1, 0.14, 0.14, 0.24]);
    await ledger.withdraw((await ledger.find(draft({ promptHash: '0' }))).id, lease);
    expect([await spent(), await ledger.recountTotals(false)]).toEqual([140_000_000, 0]);
  });

  it('finds and corrects a running total that is wrong', async () => {
    const { ledger, database, add, spent } = await open();
    await add({}, done);
    await database.run(rows("UPDATE media_spending SET amount = 1 WHERE per = 'all'"));
    await database.run(rows("DELETE FROM media_spending WHERE per = 'payer'"));
    expect([await ledger.recountTotals(false), await spent()]).toEqual([4, 1]);
    expect([await ledger.recountTotals(true), await ledger.recountTotals(false), await spent()]).toEqual([
      4, 0, 40_000_000,
    ]);
  });

  it('frees the reservation of a split request with its lease', async () => {
    const { ledger, stand, spent } = await open();
    const parts = ['x', 'y'].map((promptHash) => ({ promptHash, estimate: TEN_CENTS }));
    const whole = draft();
    expect(await ledger.reserve({ draft: whole, lease: rival, parts, limits: [everything] })).toEqual({
      outcome: 'reserved',
    });
    const limited = { limits: [everything] };
    expect(await stand({ promptHash: 'z', estimate: 1 }, limited)).toMatchObject({ outcome: 'over-budget' });
    expect(
      await stand({ ...parts[0], wholeHash: 'h' }, { ...limited, reservationId: whole.id }),
    ).toMatchObject({ outcome: 'won' });
    expect(await spent()).toBe(2 * TEN_CENTS);
    await ledger.renew([rival.token], 0);
    expect(await spent()).toBe(TEN_CENTS);
  });

  it("holds an account's limits, and frees the share of a holder that has died", async () => {
    const { ledger, database, stand } = await open();
    const accountLimit = { concurrency: 2, perMinute: 3 };
    const outcome = async (promptHash: string, account = 'a') =>
      (await stand({ promptHash, account }, { accountLimit })).outcome;
    const three = await Promise.all(['1', '2', '3'].map((hash) => outcome(hash)));
    expect(three.sort()).toEqual(['account-full', 'won', 'won']);
    expect(await outcome('4', 'b')).toBe('won');
    await ledger.renew([lease.token], 0);
    expect([await outcome('5'), await outcome('6')]).toEqual(['won', 'account-full']);
    await database.run(rows('UPDATE media_account_requests SET sent_at = sent_at - 62000'));
    expect(await outcome('6')).toBe('won');
  });

  it('frees the key of a retired attempt for good, and remembers its cost', async () => {
    const { ledger, add } = await open();
    const first = await add({}, done);
    await ledger.retire(first.id);
    await ledger.update(first.id, lease, { live: true });
    expect(await ledger.find(first)).toBeNull();
    expect(await ledger.get(first.id)).toMatchObject({ result: null, usage: done.usage });
  });

  it("gives a fork its parent's payer, and the finished results at no cost", async () => {
    const { ledger, add, spent } = await open();
    const [parent, fork] = ['s1', 's2'].map((id) => ({ id, incarnation: 1 }));
    const finished = await add({}, done);
    const running = await add({ promptHash: 'i' }, { state: 'pending' });
    await ledger.inherit(parent, fork);
    await ledger.inherit(parent, fork);
    const copy = { result, warnings: ['w'], sessionId: 's2', submits: 0, usage: null, billed: 'no' };
    expect(await ledger.find({ ...finished, scope: 's2:1' })).toMatchObject(copy);
    expect(await ledger.find({ ...running, scope: 's2:1' })).toBeNull();
    expect([await ledger.payerOf(fork), await spent()]).toEqual(['s1', 40_000_000]);
  });

  it("retires a released session's attempts but the shared ones, and names every pin", async () => {
    const { ledger, add } = await open();
    const pinned = await add({}, done);
    const failed = await add({ promptHash: 'i' }, { state: 'failed', live: false });
    await add({ promptHash: 'j' }, { ...done, pinned: false });
    const shared = await add({ scope: SHARED_SCOPE }, done);
    expect((await ledger.release('s1')).sort()).toEqual([pinned.id, failed.id].sort());
    expect(await ledger.find(pinned)).toBeNull();
    expect(await ledger.find(shared)).toMatchObject({ result });
  });

  it('sums by session, plugin, payer, slot and time', async () => {
    const { ledger, add } = await open();
    await add({}, done);
    await add({ promptHash: 'i' }, done);
    await add({ sessionId: 's2', payer: 'ann', pluginId: 'q', slot: 'art' }, done);
    async function costs(filter: object) {
      const found = [];
      for await (const { groups } of ledger.spending(filter))
        found.push(...groups.map(({ cost }) => cost / 1e9));
      return found;
    }
    const tomorrow = new Date(Date.now() + 86_400_000);
    expect([await costs({ until: tomorrow }), await costs({ since: tomorrow })]).toEqual([[0.08, 0.04], []]);
    for (const filter of [{ sessionId: 's2' }, { pluginId: 'q' }, { payer: 'ann' }, { slot: 'art' }]) {
      expect(await costs(filter)).toEqual([0.04]);
    }
  });

  it('prunes old rows that hold neither a result nor a cost', async () => {
    const { ledger, add } = await open();
    const refused = await add({}, { state: 'failed', billed: 'no', ...ended });
    await add({}, { state: 'failed', ...ended });
    await add({}, { state: 'unknown', ...ended });
    await add({}, done);
    await ledger.remember(draft({ promptHash: 'joined' }), result);
    expect(await ledger.prune(0)).toBe(0);
    expect(await ledger.prune(Date.now() + 86_400_000)).toBe(1);
    expect(await ledger.get(refused.id)).toBeNull();
  });
});

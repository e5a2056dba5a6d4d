import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import type { UnknownOutcome, UsageReport, UsageTotals } from '../../../sdk/usage-report.js';
import { identifierSchema } from '../validation/identifiers.js';
import { parseInput } from '../validation/parse-input.js';
import { type Attempt, chargeOf, type Ledger, type SpendingGroup, type UsageFilter } from './ledger.js';
import { fromMoney, toMoney } from './money.js';
import { sumUsage } from './sum-usage.js';

export type { UnknownOutcome, UsageReport, UsageTotals };

const filterSchema = z.strictObject({
  sessionId: identifierSchema.optional(),
  pluginId: identifierSchema.optional(),
  payer: identifierSchema.optional(),
  slot: identifierSchema.optional(),
  since: z.date().optional(),
  until: z.date().optional(),
});

type Sums = Pick<SpendingGroup, 'counts' | 'usage' | 'cost' | 'possibleCost'>;

const NOTHING: Sums = {
  counts: { attempts: 0, done: 0, failed: 0, unknown: 0, pending: 0 },
  usage: {},
  cost: null,
  possibleCost: 0,
};

function added(a: Sums, b: Sums): Sums {
  const counts = { ...a.counts };
  for (const name of Object.keys(counts) as (keyof Sums['counts'])[]) counts[name] += b.counts[name];
  return {
    counts,
    usage: sumUsage([a.usage, b.usage]),
    cost: a.cost === null ? b.cost : a.cost + (b.cost ?? 0),
    possibleCost: a.possibleCost + b.possibleCost,
  };
}

function totalsOf({ counts, usage, cost, possibleCost }: Sums): UsageTotals {
  return {
    ...counts,
    usage: { ...usage, ...(cost !== null && { cost: fromMoney(cost) }) },
    possibleCost: fromMoney(possibleCost),
  };
}

function unknownReason({ state, error, submits }: Attempt): string {
  const reasons = [
    state !== 'done' && error?.message,
    submits > 1 && `retryUnknown sent it ${submits} times.`,
  ];
  return (
    reasons.filter(Boolean).join(' ') || 'Its process died during the submit, or its session was deleted.'
  );
}

function unknownOutcome(attempt: Attempt): UnknownOutcome {
  const { id: attemptId, sessionId, pluginId, slot, provider, model } = attempt;
  const possibleCost = fromMoney(chargeOf(attempt).possibleCost);
  const createdAt = new Date(attempt.submittedAt).toISOString();
  return {
    attemptId,
    sessionId,
    pluginId,
    slot,
    provider,
    model,
    createdAt,
    reason: unknownReason(attempt),
    possibleCost,
  };
}

export async function usageReport(ledger: Ledger, filter: UsageFilter = {}): Promise<UsageReport> {
  const groups = new Map<string, SpendingGroup>();
  const unknown: UnknownOutcome[] = [];
  let total = NOTHING;

  for await (const page of ledger.spending(parseInput(filterSchema, filter, 'The filter'))) {
    for (const group of page.groups) {
      const key = JSON.stringify([group.payer, group.sessionId, group.pluginId, group.slot]);
      groups.set(key, { ...group, ...added(groups.get(key) ?? NOTHING, group) });
      total = added(total, group);
    }
    unknown.push(...page.doubtful.map(unknownOutcome));
  }

  return {
    total: totalsOf(total),
    groups: [...groups.values()].map(({ payer, sessionId, pluginId, slot, ...sums }) => ({
      ...{ payer, sessionId, pluginId, slot },
      ...totalsOf(sums),
    })),
    unknown,
  };
}

const settlementSchema = z.strictObject({ cost: z.number().nonnegative() });

const NOT_SETTLED = {
  'not-found': ['NOT_FOUND', 'is not in the ledger. "mediawire usage" lists the attempts in doubt'],
  running: ['CONFLICT', 'is still running, or can be resumed. Settle it once it has ended'],
  certain: ['CONFLICT', 'is not in doubt, so there is nothing to settle'],
} as const;

/** Replaces an attempt's possible cost by what the provider's bill shows. */
export async function settleAttempt(ledger: Ledger, attemptId: string, settlement: unknown): Promise<void> {
  const id = parseInput(identifierSchema, attemptId, "The attempt's id");
  const { cost } = parseInput(settlementSchema, settlement, 'The settlement');
  const outcome = await ledger.settle(id, toMoney(cost));
  if (outcome === 'settled') return;
  const [code, problem] = NOT_SETTLED[outcome];
  throw new MediaError(code, `Attempt ${id} ${problem}.`);
}

import { z } from 'zod';
import type { Usage } from '../../sdk/index.js';
import type { Attempt, Ledger } from '../store/ledger.js';
import { identifierSchema } from '../validation/identifiers.js';
import { parseInput } from '../validation/parse-input.js';
import { sumUsage } from './sum-usage.js';

/** Selects the attempts that match every field given. */
export interface UsageFilter {
  sessionId?: string;
  pluginId?: string;
  slot?: string;
  /** Attempts begun at or after this time. */
  since?: Date;
  /** Attempts begun before this time. */
  until?: Date;
}

/** Counts of attempts that reached a provider, and the sum of their usage. */
export interface UsageTotals {
  attempts: number;
  done: number;
  failed: number;
  unknown: number;
  /** Still running, or waiting for a call to resume them. */
  pending: number;
  usage: Usage;
}

/** An attempt that may be on the bill with nothing to show for it. */
export interface UnknownOutcome {
  attemptId: string;
  sessionId: string;
  pluginId: string;
  slot: string;
  provider: string;
  model: string;
  /** ISO 8601. */
  createdAt: string;
  reason: string;
}

/** What `runtime.usage` returns. */
export interface UsageReport {
  total: UsageTotals;
  /** One for each session, plugin and slot, in the order of their first attempts. */
  groups: (UsageTotals & { sessionId: string; pluginId: string; slot: string })[];
  unknown: UnknownOutcome[];
}

const filterSchema = z.strictObject({
  sessionId: identifierSchema.optional(),
  pluginId: identifierSchema.optional(),
  slot: identifierSchema.optional(),
  since: z.date().optional(),
  until: z.date().optional(),
});

function standingOf({ state, live, leaseExpired }: Attempt): 'done' | 'failed' | 'unknown' | 'pending' {
  if (state === 'done' || state === 'failed' || state === 'unknown') return state;
  // Nothing can resume it: its holder died in the submit, or its session was deleted.
  return leaseExpired && (state === 'submitting' || !live) ? 'unknown' : 'pending';
}

function doubtAbout(attempt: Attempt): string | undefined {
  if (standingOf(attempt) === 'unknown')
    return attempt.error?.message ?? 'Its process died during the submit, or its session was deleted.';
  return attempt.submits > 1 ? `retryUnknown sent it ${attempt.submits} times.` : undefined;
}

function totalsOf(attempts: readonly Attempt[]): UsageTotals {
  const counts = { done: 0, failed: 0, unknown: 0, pending: 0 };
  for (const attempt of attempts) counts[standingOf(attempt)]++;
  return { attempts: attempts.length, ...counts, usage: sumUsage(attempts.map(({ usage }) => usage)) };
}

export async function usageReport(ledger: Ledger, filter: UsageFilter = {}): Promise<UsageReport> {
  const attempts = await ledger.spending(parseInput(filterSchema, filter, 'The filter'));
  const groups = new Map<string, { sessionId: string; pluginId: string; slot: string; members: Attempt[] }>();
  const unknown: UnknownOutcome[] = [];

  for (const attempt of attempts) {
    const { id: attemptId, sessionId, pluginId, slot, provider, model } = attempt;
    const key = JSON.stringify([sessionId, pluginId, slot]);
    const group = groups.get(key) ?? { sessionId, pluginId, slot, members: [] };
    group.members.push(attempt);
    groups.set(key, group);

    const reason = doubtAbout(attempt);
    const createdAt = new Date(attempt.createdAt).toISOString();
    if (reason) unknown.push({ attemptId, sessionId, pluginId, slot, provider, model, createdAt, reason });
  }

  return {
    total: totalsOf(attempts),
    groups: [...groups.values()].map(({ members, ...names }) => ({ ...names, ...totalsOf(members) })),
    unknown,
  };
}

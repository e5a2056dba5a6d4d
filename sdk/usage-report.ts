// The studio's page imports these too, so they stand apart from the ledger.
import type { Usage } from './requests.js';

/** Counts of attempts that reached a provider, and the sum of their usage. */
export interface UsageTotals {
  attempts: number;
  done: number;
  failed: number;
  unknown: number;
  /** Still running, or waiting for a call to resume them. */
  pending: number;
  usage: Usage;
  /** Beside `usage.cost`: the estimates of attempts that are still running, or may have been billed. */
  possibleCost: number;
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
  /** What budgets count for it until it is settled. */
  possibleCost: number;
}

/** What `runtime.usage` returns. */
export interface UsageReport {
  total: UsageTotals;
  /** One for each payer, session, plugin and slot, in the order of their first attempts. */
  groups: (UsageTotals & { payer: string; sessionId: string; pluginId: string; slot: string })[];
  unknown: UnknownOutcome[];
}

/* The ledger has one row for each attempt to buy a result. This file says what it holds; `sql/` does the work. */

import type {
  Billed,
  FailureReason,
  MediaErrorCode,
  MediaKind,
  MediaRef,
  Usage,
} from '../../../sdk/index.js';
import type { AccountLimit } from '../config/slot.js';
import type { Made } from '../kinds/kind.js';
import { fromMoney, type Money, toMoney } from './money.js';
import type { RequestRates } from './pricing.js';

/** The scope of slots with `reuse = "shared"`. It cannot collide with a session's scope, which has a colon. */
export const SHARED_SCOPE = 'shared';

export function scopeOf(session: { id: string; incarnation: number }): string {
  return `${session.id}:${session.incarnation}`;
}

/** At most one live attempt has a given key. */
export interface AttemptKey {
  scope: string;
  pluginId: string;
  promptHash: string;
}

export type AttemptState = 'submitting' | 'pending' | 'saving' | 'done' | 'failed' | 'unknown';

/** One file of a batch on its way into the store. */
export interface SavedOutput {
  link?: { url: string; mime?: string };
  /** `meta` holds what was measured from the bytes. */
  asset?: MediaRef;
}

export interface AttemptResult extends Made {
  /** For a request that was split: the files of each part. */
  parts?: { assetIds: string[] }[];
  /** While links are saved: the provider's own figures, for the final cost once the files are measured. */
  reported?: Usage;
}

interface AttemptError {
  code: MediaErrorCode;
  message: string;
  status?: number;
  transient?: boolean;
  reason?: FailureReason;
  /** Its process died, or gave up waiting, before the provider had answered. */
  cutOff?: boolean;
}

/** An earlier attempt at the same request that cost money, or may have, and left no result. */
export interface EarlierLoss {
  id: string;
  billed: Billed;
  cause?: string;
}

/** Everyone whose budgets an attempt counts against. */
export interface Spender {
  payer: string;
  sessionId: string;
  pluginId: string;
  /** Set where a run has a cap, or reports its total. */
  runId: string | null;
}

/** What a process needs to finish an attempt without the original request. */
export interface CollectionPlan {
  /** A hash of the wire and the address, so that a task is never polled anywhere else. */
  route: string;
  fileCount: number;
  expectedUsage: Usage;
  /** The prices under which it was sent. Absent in rows of format version 2. */
  rates?: RequestRates;
  /** The unanswered attempts that it repeats. The first one's id is the idempotency key of them all. */
  repeats?: string[];
  /** The span of the call that sent it, if that was traced. Whoever follows or resumes it links to that. */
  traceparent?: string;
}

/** An attempt before it is written: who asked, and which provider. It never holds the prompt or the API key. */
export interface AttemptDraft extends AttemptKey, Spender {
  id: string;
  kind: MediaKind;
  slot: string;
  /** Where `slot` is a fallback: the slot that the call named, whose budgets it counts against too. Else empty. */
  fallbackFor: string;
  provider: string;
  model: string;
  /** Null in rows of format version 1. */
  account: string | null;
  /** For a part of a split request: the promptHash of the whole. */
  wholeHash: string | null;
  /** For one request. Null where the slot's pricing cannot tell. */
  estimate: Money | null;
  plan: CollectionPlan | null;
  /** Whether look-ups by its key find it. Once false, it is never true again. */
  live: boolean;
  warnings: string[];
}

/** The fields that an attempt's holder may write. */
export interface AttemptProgress extends Pick<AttemptDraft, 'live' | 'account' | 'warnings'> {
  earlierLoss: EarlierLoss | null;
  state: AttemptState;
  billed: Billed;
  /** The token of whoever runs it. Null once it is handed back. */
  leaseToken: string | null;
  /** Whether the attempt's pin may hold bytes that no session has collected. */
  pinned: boolean;
  percent: number | null;
  task: unknown;
  outputs: SavedOutput[] | null;
  result: AttemptResult | null;
  usage: Usage | null;
  error: AttemptError | null;
}

export interface Attempt extends AttemptDraft, AttemptProgress {
  /** Requests that were sent. */
  submits: number;
  /** By the database's clock, when the row was read. True also where there is no holder. */
  leaseExpired: boolean;
  /** It moves on each time that the holder renews. */
  leaseUntil: number;
  /** What a person read on the provider's bill, in place of the possible cost. */
  settled: Money | null;
  /** How often it was taken from a holder that had stopped renewing. */
  takeovers: number;
  /** In milliseconds since 1970. */
  submittedAt: number;
  /** The time since it was submitted, by the database's clock, when the row was read. */
  ageMs: number;
}

export type Bill = Pick<Attempt, 'billed' | 'submits' | 'estimate' | 'usage' | 'settled'>;

/**
 * What an attempt cost, and beside that, what it may have. The real cost replaces one request's estimate. Each other
 * request that may have been billed counts at its estimate, until a person settles it.
 */
export function chargeOf({ billed, submits, estimate, usage, settled }: Bill): {
  cost: Money | null;
  possibleCost: Money;
} {
  const cost = usage?.cost === undefined ? null : toMoney(usage.cost);
  if (settled !== null) return { cost: (cost ?? 0) + settled, possibleCost: 0 };
  const inDoubt = billed === 'no' ? 0 : submits - (cost === null ? 0 : 1);
  return { cost, possibleCost: toMoney(fromMoney(estimate ?? 0) * inDoubt) };
}

export interface Lease {
  token: string;
  ms: number;
}

/** A budget as the ledger enforces it. */
export interface SpendingLimit {
  limit: Money;
  per: 'all' | 'payer' | 'session' | 'plugin' | 'run';
  period: 'total' | 'day' | 'month';
  /** Default: every slot. */
  slots?: readonly string[];
}

/** A budget on a slot covers what that slot makes, and what its fallbacks make for it. */
export function covers(
  { slots }: Pick<SpendingLimit, 'slots'>,
  { slot, fallbackFor }: Pick<AttemptDraft, 'slot' | 'fallbackFor'>,
): boolean {
  return !slots || slots.includes(slot) || slots.includes(fallbackFor);
}

export interface LimitStanding extends SpendingLimit {
  /** With what is reserved, and what may have been billed. */
  spent: Money;
  /** In milliseconds since 1970. */
  resetsAt?: number;
}

export interface Constraints {
  limits: readonly SpendingLimit[];
  accountLimit?: AccountLimit;
}

export interface Candidacy extends Constraints {
  draft: AttemptDraft;
  lease: Lease;
  /** The request's promptHash under each of the chain's other slots. */
  rivalHashes: readonly string[];
  /** When the request was asked for, by this process's clock. A failure since then is this call's failure too. */
  askedAt: number;
  /** For a part: the reservation of its own call, which it draws on. */
  reservationId?: string;
}

export type OverBudget = { outcome: 'over-budget'; standing: LimitStanding; needed: Money };
export type AccountFull = { outcome: 'account-full'; retryInMs: number };

export type Election =
  | { outcome: 'won'; attempt: Attempt }
  /** Another attempt has the key, or had it while the call waited. Null where that one has just gone. */
  | { outcome: 'taken'; attempt: Attempt | null }
  /** Another slot of the chain has the request. */
  | { outcome: 'rival' }
  | OverBudget
  | AccountFull;

/** Money that is set aside for a split request before its first part is sent. */
export interface Reservation {
  /** The whole request. */
  draft: AttemptDraft;
  lease: Lease;
  parts: readonly { promptHash: string; estimate: Money }[];
  limits: readonly SpendingLimit[];
}

/** Selects the attempts that match every field given. */
export interface UsageFilter {
  sessionId?: string;
  pluginId?: string;
  payer?: string;
  slot?: string;
  /** Attempts submitted at or after this time. */
  since?: Date;
  /** Attempts submitted before this time. */
  until?: Date;
}

/** Sums over the submitted attempts of one payer, session, plugin and slot. */
export interface SpendingGroup extends Omit<Spender, 'runId'> {
  slot: string;
  counts: Record<'attempts' | 'done' | 'failed' | 'unknown' | 'pending', number>;
  usage: Omit<Usage, 'cost'>;
  cost: Money | null;
  possibleCost: Money;
}

export interface SpendingPage {
  /** In the order of their first attempts. A group may go on in later pages. */
  groups: SpendingGroup[];
  /** Attempts that may be on the bill with nothing to show for it. */
  doubtful: Attempt[];
}

/** Each method is one atomic step. */
export interface Ledger {
  /** The live attempt for a key. */
  find(key: AttemptKey): Promise<Attempt | null>;
  get(id: string): Promise<Attempt | null>;
  /** The latest attempt for a key that is done and no hit, but still has its result. */
  latestShortBatch(key: AttemptKey): Promise<Attempt | null>;
  /** Those of the hashes that have a live attempt. */
  liveHashes(key: Omit<AttemptKey, 'promptHash'>, hashes: readonly string[]): Promise<Set<string>>;
  /** Whether a live attempt was made as a part of the request with this key. */
  hasParts(key: AttemptKey): Promise<boolean>;
  /** Like `hasParts`, but ignores parts that are still being submitted, since they may be refused at no cost. */
  hasPaidParts(key: AttemptKey): Promise<boolean>;

  /** Decides who sends a request. The winner's row is `submitting`, and its estimate is reserved. */
  elect(candidacy: Candidacy): Promise<Election>;
  /** Counts, and reserves the estimate for, one more request of an attempt, if the limits allow it. */
  resend(
    attempt: Attempt,
    lease: Lease,
    constraints: Constraints,
  ): Promise<OverBudget | AccountFull | { outcome: 'sent' | 'fenced' }>;
  /** Admits the unpaid parts all together, or none. `joined` where an identical call is admitted already. */
  reserve(reservation: Reservation): Promise<OverBudget | { outcome: 'reserved' | 'joined' | 'free' }>;
  isReserved(whole: AttemptKey): Promise<boolean>;
  /** Deletes a reservation, or an attempt that cost nothing. A part's estimate goes back to its reservation. */
  withdraw(id: string, lease: Lease, reservationId?: string): Promise<void>;
  /** The latest attempt at a request that cost money, or may have, and left no result. */
  latestLoss(key: AttemptKey): Promise<Attempt | null>;
  /** Replaces an ended attempt's possible cost by a known one. */
  settle(id: string, cost: Money): Promise<'settled' | 'not-found' | 'running' | 'certain'>;
  /** What a run's attempts have cost, and beside that, what they may cost. */
  totalOf(runId: string): Promise<{ cost: Money; possibleCost: Money }>;
  /** Takes an unfinished attempt whose lease has run out, and clears its error. Null for the loser. */
  takeOver(id: string, lease: Lease): Promise<Attempt | null>;
  /** Writes, and renews the lease, only while `lease` is the holder's. Resolves to whether it was. `bill` is the holder's own copy, which may save a read. */
  update(id: string, lease: Lease, changes: Partial<AttemptProgress>, bill?: Bill): Promise<boolean>;
  /** Renews leases in one statement. Gives the tokens that still hold one. */
  renew(tokens: readonly string[], leaseMs: number): Promise<Set<string>>;
  /** Attempts with a task or links that nobody is working on, oldest first. */
  abandoned(limit: number): Promise<Attempt[]>;

  /** Records a result that cost nothing itself, such as joined parts, unless the key has a live attempt. */
  remember(draft: AttemptDraft, result: AttemptResult): Promise<void>;
  markCollected(id: string): Promise<void>;
  /** Clears an attempt's `live` flag and its result. Its cost stays in the ledger. */
  retire(id: string, why?: AttemptError): Promise<void>;
  /** Gives a fork its parent's payer, and its finished results as rows that cost nothing. It starts with no spending. */
  inherit(parent: SessionIdentity, fork: SessionIdentity): Promise<void>;
  /** Retires all but the shared attempts of a session. Gives the ids of those that may hold a pin. */
  release(sessionId: string): Promise<string[]>;
  /** Deletes rows from before `time` that hold neither a result nor a cost. Gives their number. */
  prune(time: number): Promise<number>;

  setPayer(session: SessionIdentity, payer: string): Promise<void>;
  payerOf(session: SessionIdentity): Promise<string>;
  standing(limits: readonly SpendingLimit[], spender: Spender): Promise<LimitStanding[]>;
  /** In pages, so that a long ledger never fills memory or holds the event loop. */
  spending(filter: UsageFilter): AsyncIterable<SpendingPage>;
  /** Counts the running totals that disagree with the attempts, and with `repair` corrects them. */
  recountTotals(repair: boolean): Promise<number>;
}

export type SessionIdentity = Parameters<typeof scopeOf>[0];

import { z } from 'zod';
import { MediaError, messageOf } from '../../../sdk/errors.js';
import type { Usage } from '../../../sdk/index.js';
import { budgetSchema } from '../config/settings.js';
import type { Budget, Config } from '../config/slot.js';
import { parseInput } from '../validation/parse-input.js';
import type { Ledger, LimitStanding, OverBudget, SessionIdentity, Spender, SpendingLimit } from './ledger.js';
import { formatAmount, fromMoney, toMoney } from './money.js';
import { type Priced, whyUnenforceable } from './pricing.js';

/** Whose call it is. */
export interface BudgetSubject {
  payer: string;
  sessionId: string;
  pluginId: string;
}

/** Gives more budgets for a call, such as those of a user's plan. It is asked only when something would be bought. */
export type BudgetSource = (subject: BudgetSubject) => readonly Budget[] | Promise<readonly Budget[]>;

/** Where one budget stands. */
export interface BudgetStatus
  extends Required<Pick<Budget, 'limit' | 'per' | 'period'>>,
    Pick<Budget, 'slots'> {
  /** With what running calls have reserved, and what may have been billed. */
  spent: number;
  remaining: number;
  /** ISO 8601. Absent for a budget that never resets. */
  resetsAt?: string;
  /** For a budget that each plugin has to itself: which one. */
  pluginId?: string;
}

/** Where a runtime's budgets come from. */
export interface BudgetSources {
  backend: { ledger: Ledger };
  /** Replaced by a reload. */
  config: Config;
  hostBudgets?: BudgetSource;
}

/** What one run may spend, beside the budgets. It is plain JSON, so that a job keeps it across a restart. */
export interface Cap {
  /** Runs with one id share one cap and one total. */
  runId?: string;
  maxCost?: number;
  /** Where the cap came from, for messages. `shown` is a price that a person saw and accepted. Default: `maxCost`. */
  capSource?: 'maxCost' | '--max-cost' | 'shown';
  /** Default: it never resets. */
  capPeriod?: 'day';
}

/** Who pays for a call, and within which limits. */
export interface Allowance {
  spender: Spender;
  limits: SpendingLimit[];
  cap: Cap;
}

/** Stands in for the gateway's session and payer. It cannot collide with a session id, which has no colon. */
export const GATEWAY_ID = 'mediawire:gateway';

export function limitOf({ limit, per = 'all', period = 'total', slots }: Budget): SpendingLimit {
  return { limit: toMoney(limit), per, period, slots };
}

async function askHost(
  { hostBudgets }: BudgetSources,
  { payer, sessionId, pluginId }: Spender,
): Promise<Budget[]> {
  if (!hostBudgets) return [];
  // A function that throws may only be unable to reach its own database. A wrong answer will not mend itself.
  let transient = true;
  try {
    const returned = await hostBudgets({ payer, sessionId, pluginId });
    transient = false;
    return parseInput(z.array(budgetSchema), returned, 'What it returned');
  } catch (cause) {
    const message = `Nothing is bought while the host's "budgets" function fails. ${messageOf(cause)}`;
    throw new MediaError('CONFIG_ERROR', message, { cause, transient });
  }
}

export async function spenderOf(
  { backend }: BudgetSources,
  pluginId: string,
  session: SessionIdentity | undefined,
  { runId }: Cap = {},
): Promise<Spender> {
  const payer = session ? await backend.ledger.payerOf(session) : GATEWAY_ID;
  return { payer, sessionId: session?.id ?? GATEWAY_ID, pluginId, runId: runId ?? null };
}

/** The limits of this moment. A gateway call has no session, so payer and session budgets do not apply to it. */
export async function allowanceOf(
  sources: BudgetSources,
  spender: Spender,
  cap: Cap = {},
): Promise<Allowance> {
  const isGateway = spender.sessionId === GATEWAY_ID;
  const ofHost = isGateway ? [] : await askHost(sources, spender);
  const { budgets, budgetErrors } = sources.config;
  if (budgetErrors.length > 0) {
    throw new MediaError(
      'CONFIG_ERROR',
      ['Nothing is bought while a budget cannot be read.', ...budgetErrors].join('\n'),
    );
  }
  const limits = [...budgets, ...ofHost]
    .map(limitOf)
    .filter((limit) => !(isGateway && isOwnersBudget(limit)));
  if (cap.maxCost !== undefined)
    limits.unshift({ limit: toMoney(cap.maxCost), per: 'run', period: cap.capPeriod ?? 'total' });
  return { spender, limits, cap };
}

/** Names a run's cap, with its amount if one is given. */
export function describeCap({ capSource = 'maxCost', capPeriod }: Cap, limit?: number): string {
  const amount = limit === undefined ? '' : ` of ${formatAmount(limit)}${capPeriod ? ' a day' : ''}`;
  if (capSource === 'shown') return `The accepted price${amount}`;
  return `This ${capSource === 'maxCost' ? 'run' : 'command'}'s cap${amount} (${capSource})`;
}

/** The limits that refuse a request whose cost cannot be estimated. A person who was shown no price accepted that. */
export function limitsNeedingPrice({ limits, cap }: Allowance): SpendingLimit[] {
  return limits.filter(({ per }) => per !== 'run' || cap.capSource !== 'shown');
}

/** A budget fails closed: what cannot be counted is not bought. */
export function refuseUnlessCountable(
  allowance: Allowance,
  slotName: string,
  priced: Priced,
  expected: Usage,
): void {
  const limits = limitsNeedingPrice(allowance);
  const problem = limits.length > 0 && whyUnenforceable(priced, expected);
  if (!problem) return;
  const limit = limits.every(({ per }) => per === 'run') ? describeCap(allowance.cap) : 'A budget';
  throw new MediaError('CONFIG_ERROR', `${limit} covers slot "${slotName}", which ${problem}.`);
}

/** Such as "0.50 a day for each payer on image". With a spender, it says whose. */
export function describeBudget(
  { limit, per = 'all', period = 'total', slots }: Budget,
  spender?: Spender,
): string {
  const time = period === 'total' ? 'in total' : `a ${period}`;
  const names = spender && {
    all: '',
    payer: spender.payer,
    session: spender.sessionId,
    plugin: spender.pluginId,
  };
  const owner = names ? `${per} "${names[per]}"` : `each ${per}`;
  return `${formatAmount(limit)} ${time}${per === 'all' ? '' : ` for ${owner}`}${slots ? ` on ${slots.join(', ')}` : ''}`;
}

/** Whether a session's owner may see a budget's figures. Other budgets would reveal the operator's total spending. */
export function isOwnersBudget({ per }: Pick<SpendingLimit, 'per'>): boolean {
  return per === 'payer' || per === 'session';
}

const refusalSchema = z.object({ ownerMessage: z.string().max(4000) });

/** The `cause` of a `BUDGET_EXCEEDED`: what a server may show the session's owner in place of the message. */
type BudgetRefusal = z.output<typeof refusalSchema>;

export function refusalOf({ code, cause }: MediaError): BudgetRefusal | undefined {
  return code === 'BUDGET_EXCEEDED' ? refusalSchema.safeParse(cause).data : undefined;
}

export function budgetExceeded({ standing, needed }: OverBudget, { spender, cap }: Allowance): MediaError {
  const budget = statusOf(standing);
  const isCap = standing.per === 'run';
  const name = isCap ? describeCap(cap, budget.limit) : `The budget of ${describeBudget(budget, spender)}`;
  const figures = `${name} has ${formatAmount(budget.remaining)} left, and this request needs ${formatAmount(fromMoney(needed))}.`;
  const reset = budget.resetsAt ? ` It resets at ${budget.resetsAt}.` : '';
  const remedy =
    isCap && cap.capSource === 'shown'
      ? ' Ask for the price again.'
      : ' It does not reset, so raise it to go on.';
  const shown =
    isCap || isOwnersBudget(standing) ? figures : "The server's budget does not allow this request.";
  const cause: BudgetRefusal = { ownerMessage: shown + reset };
  return new MediaError('BUDGET_EXCEEDED', figures + (reset || remedy), { cause });
}

export function statusOf({ limit, spent, per, period, slots, resetsAt }: LimitStanding): BudgetStatus {
  return {
    limit: fromMoney(limit),
    spent: fromMoney(spent),
    remaining: fromMoney(Math.max(limit - spent, 0)),
    ...(resetsAt && { resetsAt: new Date(resetsAt).toISOString() }),
    per: per === 'run' ? 'all' : per,
    period,
    ...(slots && { slots: [...slots] }),
  };
}

/** The budgets that the calls of any of these plugins count against in a session, each once. */
export async function sessionBudgets(
  sources: BudgetSources,
  session: SessionIdentity,
  pluginIds: readonly string[],
): Promise<BudgetStatus[]> {
  const statuses = new Map<string, BudgetStatus>();
  for (const pluginId of pluginIds) {
    const { spender, limits } = await allowanceOf(sources, await spenderOf(sources, pluginId, session));
    const keyOf = ({ limit, per, period, slots }: SpendingLimit): string =>
      JSON.stringify([limit, per, period, slots, per === 'plugin' && pluginId]);
    const unseen = limits.filter((limit) => !statuses.has(keyOf(limit)));
    for (const standing of await sources.backend.ledger.standing(unseen, spender)) {
      statuses.set(keyOf(standing), {
        ...statusOf(standing),
        ...(standing.per === 'plugin' && { pluginId }),
      });
    }
  }
  return [...statuses.values()];
}

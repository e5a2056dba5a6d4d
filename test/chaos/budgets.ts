import type { Runtime } from '../../runtime/index.js';
import { submittedAttempts } from '../support/attempts.js';
import type { Wish } from './workload.js';

/** One spender's total, from each of the three places that tell it. */
interface Totals {
  payer: string;
  /** What counts against the budget. */
  spent: number;
  /** The usage report's cost and possible cost. */
  reported: number;
  /** The requests of the attempts that are not known to be free. */
  possiblyBilled: number;
}

export interface BudgetEvidence {
  overall: Totals & { charges: number };
  payers: Totals[];
}

/** Call it once the leases of the dead have run out, and nothing is running. */
export async function readBudgets(
  runtime: Runtime,
  charges: number,
  wishes: Wish[],
): Promise<BudgetEvidence> {
  const counted = (await submittedAttempts(runtime.store)).filter(({ billed }) => billed !== 'no');

  async function totalsOf(payer?: string): Promise<Totals> {
    const budgets = await (await runtime.openSession('auditor', { payer })).budgets();
    const { total } = await runtime.usage({ payer });
    const own = counted.filter((attempt) => !payer || attempt.payer === payer);
    return {
      payer: payer ?? 'everyone',
      spent: budgets.find(({ per }) => per === (payer ? 'payer' : 'all'))?.spent ?? 0,
      reported: (total.usage.cost ?? 0) + total.possibleCost,
      possiblyBilled: own.reduce((sum, { submits }) => sum + submits, 0),
    };
  }

  const payers: Totals[] = [];
  for (const payer of new Set(wishes.flatMap((wish) => wish.payer ?? []))) payers.push(await totalsOf(payer));
  return { overall: { ...(await totalsOf()), charges }, payers };
}

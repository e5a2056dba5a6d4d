import type { Usage } from '../../sdk/index.js';
import { coversSlot } from '../config/budgets.js';
import type { Budget, Config, ConfigProblem, Slot } from '../config/slot.js';
import { KINDS } from '../kinds/index.js';
import type { Input } from '../kinds/kind.js';
import { describeBudget, whyUnenforceable } from './budgets.js';

/** Stands for any request. Only which units it tells matters, not how many. */
const ANY_REQUEST = { n: 1, text: '.' };

function expectedOf({ kind, defaults }: Slot, given: Input): Usage {
  const { expectedUsage, fileFields } = KINDS[kind];
  const takesRecording = Object.values(fileFields).some(({ family }) => family === 'audio');
  return {
    ...expectedUsage({ ...ANY_REQUEST, ...defaults, ...given }),
    ...(takesRecording && { seconds: 1 }),
  };
}

function problemsOf(slot: Slot, budget: Budget): ConfigProblem[] {
  const lead = `The budget of ${describeBudget(budget)} cannot be enforced on slot "${slot.name}"`;
  const place = { slot: slot.name, key: 'pricing' };
  const always = whyUnenforceable(slot, expectedOf(slot, { durationSeconds: 1 }));
  if (always)
    return [
      { ...place, severity: 'error', message: `${lead}, which ${always}. Until then it buys nothing.` },
    ];
  if (!whyUnenforceable(slot, expectedOf(slot, {}))) return [];
  const remedy = 'Add defaults.durationSeconds, or the most that one request costs, as pricing.maxPerCall';
  const message = `${lead} for a request with no "durationSeconds", so those are refused. ${remedy}.`;
  return [{ ...place, severity: 'warning', message }];
}

/** The slots whose cost a budget of the file has to count and cannot, each once. */
export function budgetProblems(config: Config): ConfigProblem[] {
  return config.slots.flatMap(({ name, kind }) => {
    const budget = config.budgets.find((one) => coversSlot(one, name));
    if (!kind || !budget) return [];
    let slot: Slot;
    try {
      [slot] = config.chain(kind, name);
    } catch {
      // A broken slot has errors of its own.
      return [];
    }
    return problemsOf(slot, budget);
  });
}

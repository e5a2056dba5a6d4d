import { checkSlots } from '../config/check-slots.js';
import { internalsOf } from '../create-runtime.js';
import type { Runtime } from '../runtime-types.js';
import { budgetProblems } from '../spending/budget-problems.js';
import type { Invocation } from './invocation.js';

/** A server starts in spite of a slot's problems, since the other slots work. */
export function warnAboutSlots({ terminal }: Invocation, runtime: Runtime): void {
  const { config, wires } = internalsOf(runtime);
  const problems = [
    ...checkSlots(config, (slot) => wires.resolve(slot, () => undefined)),
    ...budgetProblems(config),
  ];
  for (const { message } of problems) {
    terminal.warning(message);
  }
}

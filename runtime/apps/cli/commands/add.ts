import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { MediaError } from '../../../../sdk/errors.js';
import { findKey } from '../../../core/config/credentials.js';
import { setOverallBudget } from '../../../core/config/edit-document.js';
import { knownProvider } from '../../../core/config/providers.js';
import { formatAmount } from '../../../core/ledger/index.js';
import {
  type Choice,
  choicesOf,
  draftSlot,
  type Edit,
  isOnRequest,
  type SlotOptions,
  usualChoices,
} from '../../../features/setup/draft-slot.js';
import { type Ask, confirm, withQuestions } from '../ask.js';
import { configPath, EXIT, type Invocation } from '../invocation.js';
import { parseCost } from '../syntax/quantities.js';
import { withPlugins } from '../with-runtime.js';

interface AddOptions extends SlotOptions {
  replace?: boolean;
  budget?: number;
}

/** One run of the command. */
interface Adding extends Edit {
  invocation: Invocation<AddOptions>;
  ask: Ask;
}

/** Gives whether the slot now has the provider. */
async function addSlot(edit: Adding, choice: Choice): Promise<boolean> {
  const { invocation, providerName, ask } = edit;
  const { terminal, options } = invocation;
  const { write, label, chosen, isSame, note, warning } = draftSlot(edit, choice);

  if (chosen && !options.replace) {
    if (isSame) {
      terminal.print(`Kept ${label}, which has ${chosen} already. --replace renews its prices.`);
      return true;
    }
    if (!(await confirm(ask, `${label} has ${chosen}. Replace it with ${providerName} ${choice.model}?`))) {
      const flags = `${options.kind ? '' : `--kind ${choice.kind} and `}either --replace or --slot <name>`;
      terminal.print(`Kept ${label}, which has ${chosen}. Repeat the command with ${flags}.`);
      return false;
    }
  }
  edit.text = write();
  terminal.print(note);
  if (warning) terminal.warning(warning);
  return true;
}

async function offerBudget(edit: Adding): Promise<void> {
  const { invocation, config, ask } = edit;
  const { terminal, options } = invocation;
  let limit = options.budget;
  if (limit === undefined && config?.budgets.length) return;
  while (limit === undefined) {
    const answer = await ask('The most to spend, on all slots together? Leave it empty for no limit.');
    if (!answer)
      return terminal.print('Nothing limits spending. Repeat the command with --budget <amount> to cap it.');
    try {
      limit = parseCost(answer);
    } catch {
      terminal.note('Write a bare number, such as 10 or 2.50.');
    }
  }
  edit.text = setOverallBudget(edit.text, limit);
  terminal.print(`Wrote a budget of ${formatAmount(limit)}, for all slots together.`);
}

export async function add(invocation: Invocation<AddOptions>): Promise<number> {
  const { terminal, options, args, env } = invocation;
  const [providerName, provider] = knownProvider(args[0] ?? '');
  const choices = choicesOf(providerName, provider, options);
  const target = { invocation, options, env, providerName, provider };
  const path = configPath(invocation);
  const before = existsSync(path) ? readFileSync(path, 'utf8') : undefined;

  const status = await withPlugins(invocation, ({ config, features, failures }) =>
    withQuestions(invocation, async (ask) => {
      if (before !== undefined && !config) throw new MediaError('CONFIG_ERROR', failures.join('\n'));
      const { wires } = features.slots;
      const edit = { ...target, config, wires, ask, text: before ?? '' };
      const added: boolean[] = [];
      for (const choice of choices) added.push(await addSlot(edit, choice));
      const isAdded = added.includes(true);
      if (isAdded || options.budget !== undefined) await offerBudget(edit);
      if (edit.text !== before) writeFileSync(path, edit.text);
      return isAdded ? EXIT.ok : EXIT.failed;
    }),
  );
  if (status !== EXIT.ok) return status;

  const key = findKey(providerName, env);
  if (key) terminal.print(`The key comes from ${key}.`);
  const isNarrowed = options.kind || options.model;
  for (const { kind } of isNarrowed ? [] : usualChoices(provider).filter(isOnRequest)) {
    // Not a command to paste: one without the user's --base-url would send their key elsewhere.
    terminal.print(`For ${kind} too, repeat the command with --kind ${kind}.`);
  }
  // This names a key that is still missing, a model that is shutting down, and a slot that the budget cannot count.
  return withPlugins(invocation, async ({ config, features }) => {
    const problems = config ? features.slots.problems(config) : [];
    const keyProblems = problems.filter((problem) => problem.key === 'apiKey');
    const missing = config?.slots.filter(({ name }) => keyProblems.some(({ slot }) => slot === name));
    for (const variable of new Set(missing?.flatMap(({ keyVariable }) => keyVariable ?? []))) {
      terminal.print(`Put your key in .env, as ${variable}=...`);
    }
    for (const { message } of problems.filter((problem) => !keyProblems.includes(problem)))
      terminal.warning(message);
  });
}

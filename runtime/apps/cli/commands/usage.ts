import { MediaError, messageOf } from '../../../../sdk/errors.js';
import type { Usage } from '../../../../sdk/index.js';
import { loadConfig } from '../../../core/config/load-config.js';
import type { Budget } from '../../../core/config/slot.js';
import {
  type BudgetLine,
  describeBudget,
  formatAmount,
  sumUsage,
  type UsageReport,
  type UsageTotals,
} from '../../../core/ledger/index.js';
import { groupBy } from '../../../features/assets/pack/group-by.js';
import { featuresOf } from '../../../runtime-features.js';
import { configPath, type Invocation, lacksConfig } from '../invocation.js';
import { counted } from '../syntax/quantities.js';
import type { Terminal } from '../terminal.js';
import { withStore } from '../with-runtime.js';

/** A spreadsheet runs a cell that starts like this as a formula, quoted or not. Some take the full-width signs too. */
const FORMULA_START = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

/** Text is always quoted, and an apostrophe goes before any that could be taken for a formula. */
function csvCell(cell: string | number | undefined): string {
  if (typeof cell !== 'string') return `${cell ?? ''}`;
  return `"${FORMULA_START.test(cell) ? "'" : ''}${cell.replaceAll('"', '""')}"`;
}

type Group = UsageReport['groups'][number];
type Row = (string | number)[];

const NAMES = ['payer', 'sessionId', 'pluginId', 'slot'] as const;
const COUNTS = ['done', 'failed', 'unknown', 'pending'] as const;
const MEASURES: [keyof Usage, string][] = [
  ['images', 'image'],
  ['characters', 'character'],
  ['seconds', 'second'],
  ['inputTokens', 'input token'],
  ['outputTokens', 'output token'],
];

/** Rounds away floating-point error. */
const rounded = (amount: number): number => Number(amount.toFixed(6));

/** The columns that follow the names, summed over these totals. */
function figures(totals: readonly UsageTotals[]): Row {
  const sum = (field: Exclude<keyof UsageTotals, 'usage'>): number =>
    totals.reduce((all, one) => all + one[field], 0);
  const usage = sumUsage(totals.map((one) => one.usage));
  const used = MEASURES.flatMap(([key, noun]) => (usage[key] ? counted(rounded(usage[key]), noun) : []));
  const costs = [usage.cost, sum('possibleCost') || undefined];
  return [
    ...COUNTS.map(sum),
    ...costs.map((cost) => (cost === undefined ? '-' : formatAmount(cost))),
    used.join(', '),
  ];
}

function rowsByPayer(groups: readonly Group[]): Row[] {
  const payers = groupBy(groups, ({ payer }) => payer);
  return [...payers].flatMap(([payer, own]) => [
    ...own.map((group) => [...NAMES.map((name) => group[name]), ...figures([group])]),
    ...(payers.size > 1 && own.length > 1 ? [[payer, 'Subtotal', '', '', ...figures(own)]] : []),
  ]);
}

function showUsage(terminal: Terminal, { total, groups, unknown }: UsageReport): void {
  if (total.attempts === 0) {
    terminal.print('No requests to providers were found.');
    return;
  }
  const counts = COUNTS.map((name) => name.toUpperCase());
  terminal.table([
    ['PAYER', 'SESSION', 'PLUGIN', 'SLOT', ...counts, 'COST', 'POSSIBLE', 'USED'],
    ...rowsByPayer(groups),
    ['Total', '', '', '', ...figures([total])],
  ]);
  if (total.possibleCost > 0)
    terminal.print('POSSIBLE estimates what is still running or may have been billed, on top of COST.');
  if (unknown.length === 0) return;
  terminal.print(`\n${counted(unknown.length, 'attempt')} to check against the bill:`);
  for (const { attemptId, createdAt, provider, model, sessionId, reason, possibleCost } of unknown) {
    terminal.print(`\n${[createdAt, provider, model, sessionId].join('  ')}\n  ${reason}`);
    terminal.print(`  mediawire settle ${attemptId} --cost ${formatAmount(possibleCost)}`);
  }
  terminal.print('\nRun each command with what the bill shows. --cost 0 frees the amount.');
}

function showBudgets(terminal: Terminal, lines: readonly BudgetLine[]): void {
  if (lines.length === 0) return;
  terminal.table([
    [],
    ['BUDGET', 'FOR', 'SPENT', 'LEFT', 'RESETS'],
    ...lines.map((line) => [
      describeBudget(line),
      line.payer ?? line.sessionId ?? line.pluginId ?? '-',
      formatAmount(line.spent),
      formatAmount(line.remaining),
      line.resetsAt ?? 'never',
    ]),
  ]);
}

/** One record for each group and none for the total, so that a column can be summed. */
function showUsageCsv(terminal: Terminal, { groups }: UsageReport): void {
  const measures = MEASURES.map(([key]) => key);
  terminal.print([...NAMES, ...COUNTS, 'cost', 'possibleCost', ...measures].join());
  for (const group of groups) {
    const { usage, possibleCost } = group;
    const leading = [...NAMES, ...COUNTS].map((field) => group[field]);
    terminal.print(
      [...leading, usage.cost, possibleCost, ...measures.map((key) => usage[key])].map(csvCell).join(),
    );
  }
}

interface Options {
  payer?: string;
  session?: string;
  plugin?: string;
  slot?: string;
  since?: Date;
  until?: Date;
  prune?: Date;
  csv?: boolean;
}

/** The report does not need `llm.toml`, so a missing or broken file only leaves out the budgets. */
async function readBudgets(invocation: Invocation): Promise<Budget[]> {
  const { terminal, env } = invocation;
  if (lacksConfig(invocation)) return [];
  try {
    const { budgets, budgetErrors } = await loadConfig(configPath(invocation), env);
    for (const error of budgetErrors) terminal.warning(error);
    return budgetErrors.length > 0 ? [] : budgets;
  } catch (error) {
    terminal.warning(`The budgets are not shown. ${messageOf(error)}`);
    return [];
  }
}

export function usage(invocation: Invocation<Options>): Promise<number> {
  const { terminal, options } = invocation;
  const { payer, session: sessionId, plugin: pluginId, slot, since, until, prune, json, csv } = options;
  if (since && until && since > until) {
    throw new MediaError(
      'INVALID_REQUEST',
      '--since is later than --until, so nothing can match. Swap them.',
    );
  }
  return withStore(invocation, prune ? 'write' : 'read', async (runtime) => {
    if (prune) {
      const pruned = await runtime.pruneAttempts(prune);
      if (json) return terminal.json({ pruned });
      return terminal.print(
        `Deleted ${counted(pruned, 'failed attempt')} from before ${prune.toISOString()}.`,
      );
    }
    const filter = { payer, sessionId, pluginId, slot, since, until };
    const report = await runtime.usage(filter);
    if (csv) return showUsageCsv(terminal, report);
    const { reports } = featuresOf(runtime);
    const budgets = await reports.budgets(await readBudgets(invocation), [filter, ...report.groups]);
    if (json) return terminal.json({ ...report, budgets });
    showUsage(terminal, report);
    showBudgets(terminal, budgets);
  });
}

export function settle(invocation: Invocation<{ cost: number }>): Promise<number> {
  const [attemptId = ''] = invocation.args;
  const { cost } = invocation.options;
  return withStore(invocation, 'write', async (runtime) => {
    await runtime.settle(attemptId, { cost });
    invocation.terminal.print(`Attempt ${attemptId} is settled at ${formatAmount(cost)}.`);
  });
}

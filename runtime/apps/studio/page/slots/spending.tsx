import type { JSX } from 'preact';
import type { UsageReport, UsageTotals } from '../../../../../sdk/usage-report.js';
import type { Budget } from '../../../../core/config/slot.js';
import { request, sessionPath } from '../api/request.js';
import { formatCost, formatCount, formatNumber, formatTime } from '../ui/format.js';
import { type Column, EmptyState, Notice, Table, Terms } from '../ui/layout.js';

export interface BudgetStanding extends Required<Pick<Budget, 'limit' | 'per' | 'period'>> {
  slots?: readonly string[];
  pluginId?: string;
  spent: number;
  remaining: number;
  resetsAt?: string;
}

export async function loadBudgets(sessionId: string): Promise<BudgetStanding[]> {
  return (await request<{ budgets: BudgetStanding[] }>('GET', `/api${sessionPath(sessionId)}/budgets`))
    .budgets;
}

const OWNERS: Record<BudgetStanding['per'], string> = {
  all: 'Everything',
  payer: 'This session’s payer',
  session: 'This session',
  plugin: 'The plugin',
};

const PERIODS: Record<BudgetStanding['period'], string> = {
  total: 'in total',
  day: 'a day',
  month: 'a month',
};

const BUDGET_COLUMNS: Column<BudgetStanding>[] = [
  { title: 'For', cell: ({ per, pluginId = '' }) => `${OWNERS[per]} ${pluginId}` },
  { title: 'Slots', cell: ({ slots }) => slots?.join(', ') ?? 'all' },
  { title: 'Resets', cell: ({ resetsAt }) => (resetsAt ? formatTime(resetsAt) : 'never') },
  { title: 'Limit', cell: ({ limit, period }) => `${formatCost(limit)} ${PERIODS[period]}`, isNumeric: true },
  { title: 'Spent', cell: ({ spent }) => formatCost(spent), isNumeric: true },
  {
    title: 'Left',
    cell: ({ remaining }) => (remaining > 0 ? formatCost(remaining) : <span class="badge bad">used up</span>),
    isNumeric: true,
  },
];

export function BudgetTable({ budgets }: { budgets: readonly BudgetStanding[] }): JSX.Element {
  if (budgets.length > 0) return <Table label="Budgets" columns={BUDGET_COLUMNS} rows={budgets} />;
  return (
    <p class="muted">
      Nothing caps this session’s spending. To set a cap, add <code>[[mediawire.budgets]]</code> with a{' '}
      <code>limit</code> to llm.toml.
    </p>
  );
}

const UNITS = [
  ['images', 'image'],
  ['characters', 'character'],
  ['seconds', 'second'],
  ['inputTokens', 'input token'],
  ['outputTokens', 'output token'],
] as const;

const STANDINGS = ['done', 'failed', 'unknown', 'pending'] as const;

function costOf({ usage: { cost } }: UsageTotals): string {
  return cost === undefined ? '–' : formatCost(cost);
}

function usageOf({ usage }: UsageTotals): string {
  return UNITS.flatMap(([field, noun]) => (usage[field] ? formatCount(usage[field], noun) : [])).join(', ');
}

function outcomesOf(totals: UsageTotals): string {
  const reached = STANDINGS.filter((name) => totals[name] > 0);
  return reached.map((name) => `${formatNumber(totals[name])} ${name}`).join(', ');
}

const SPENDING_COLUMNS: Column<UsageReport['groups'][number]>[] = [
  { title: 'Slot', cell: ({ slot }) => slot },
  {
    title: 'Session',
    cell: ({ sessionId, payer }) => (payer === sessionId ? sessionId : `${sessionId}, paid by ${payer}`),
  },
  { title: 'Plugin', cell: ({ pluginId }) => pluginId },
  { title: 'Attempts', cell: outcomesOf },
  { title: 'Usage', cell: usageOf },
  { title: 'Cost', cell: costOf, isNumeric: true },
  {
    title: 'Possibly more',
    cell: ({ possibleCost }) => possibleCost > 0 && formatCost(possibleCost),
    isNumeric: true,
  },
];

export function SpendingReport({ total, groups, unknown }: UsageReport): JSX.Element {
  if (total.attempts === 0) {
    return (
      <EmptyState icon="check" title="Nothing has been spent">
        Each request that reaches a provider is counted here. Give a slot <code>pricing</code> to see costs.
      </EmptyState>
    );
  }
  return (
    <>
      <Terms
        look="figures"
        values={{
          Cost: costOf(total),
          'Possibly more': formatCost(total.possibleCost),
          Attempts: formatNumber(total.attempts),
          'Outcome unknown': formatNumber(total.unknown),
        }}
      />
      {unknown.map(({ attemptId, slot, provider, model, createdAt, reason }) => (
        <Notice key={attemptId} tone="warning">
          <p>
            <strong>Check the bill:</strong> {slot} ({provider}, {model}), {formatTime(createdAt)}. {reason}
          </p>
        </Notice>
      ))}
      <Table label="Spending" columns={SPENDING_COLUMNS} rows={groups} />
    </>
  );
}

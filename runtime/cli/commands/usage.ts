import { MediaError } from '../../../sdk/errors.js';
import type { Usage } from '../../../sdk/index.js';
import type { UsageReport, UsageTotals } from '../../spending/usage-report.js';
import { EXIT, type Invocation } from '../invocation.js';
import { counted } from '../quantities.js';
import type { Terminal } from '../terminal.js';
import { withStore } from '../with-runtime.js';

interface Options {
  session?: string;
  plugin?: string;
  slot?: string;
  since?: Date;
  until?: Date;
  prune?: Date;
}

const MEASURES: [keyof Usage, string][] = [
  ['images', 'image'],
  ['characters', 'character'],
  ['seconds', 'second'],
  ['inputTokens', 'input token'],
  ['outputTokens', 'output token'],
];

/** Sums of fractions end in noise. */
const rounded = (amount: number): number => Number(amount.toFixed(6));

function cells({ done, failed, unknown, pending, usage }: UsageTotals): (string | number)[] {
  const used = MEASURES.flatMap(([key, noun]) => (usage[key] ? counted(rounded(usage[key]), noun) : []));
  return [
    done,
    failed,
    unknown,
    pending,
    usage.cost === undefined ? '-' : rounded(usage.cost),
    used.join(', '),
  ];
}

function show(terminal: Terminal, { total, groups, unknown }: UsageReport): void {
  terminal.table([
    ['SESSION', 'PLUGIN', 'SLOT', 'DONE', 'FAILED', 'UNKNOWN', 'PENDING', 'COST', 'USED'],
    ...groups.map((group) => [group.sessionId, group.pluginId, group.slot, ...cells(group)]),
    ['Total', '', '', ...cells(total)],
  ]);
  if (unknown.length === 0) return;
  terminal.print(`\n${counted(unknown.length, 'attempt')} to check against the bill:`);
  terminal.table(
    unknown.map(({ createdAt, provider, model, sessionId, reason }) => [
      createdAt,
      provider,
      model,
      sessionId,
      reason,
    ]),
  );
}

export function usage(invocation: Invocation<Options>): Promise<number> {
  const { terminal, options } = invocation;
  const { session: sessionId, plugin: pluginId, slot, since, until, prune, json } = options;
  if (since && until && since > until) {
    throw new MediaError(
      'INVALID_REQUEST',
      '--since is later than --until, so nothing can match. Swap them.',
    );
  }
  return withStore(invocation, async (runtime) => {
    if (prune) {
      const pruned = await runtime.pruneAttempts(prune);
      if (json) terminal.json({ pruned });
      else terminal.print(`Deleted ${counted(pruned, 'failed attempt')} from before ${prune.toISOString()}.`);
      return EXIT.ok;
    }
    const report = await runtime.usage({ sessionId, pluginId, slot, since, until });
    if (json) terminal.json(report);
    else if (report.total.attempts === 0) terminal.print('No requests to providers were found.');
    else show(terminal, report);
    return EXIT.ok;
  });
}

import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { isPending, type Run } from '../../routes/assets/page-data.js';
import { request } from '../api/request.js';
import { OnceButton } from '../ui/controls.js';
import { formatCost, formatCount, formatNumber } from '../ui/format.js';
import { focusSoon, useOperation } from '../ui/hooks.js';
import { Failure, Warnings } from '../ui/layout.js';

function sumOf(
  runs: readonly Run[],
  figure: 'spent' | 'possiblySpent' | 'unpriced' | 'made' | 'failed',
): number {
  return runs.reduce((total, run) => total + run[figure], 0);
}

function describeSpending(runs: readonly Run[]): string {
  const [possibly, unpriced] = [sumOf(runs, 'possiblySpent'), sumOf(runs, 'unpriced')];
  const doubt = possibly > 0 ? `, and possibly ${formatCost(possibly)} more` : '';
  const rest = unpriced > 0 ? `, not counting ${formatCount(unpriced, 'asset')} with no price` : '';
  return `${formatCost(sumOf(runs, 'spent'))} spent${doubt}${rest}.`;
}

function describeProgress({ task, state, done, total, spent, limit, latest }: Run): string {
  if (state === 'stopping') return 'Stopping: waiting for the answers that are paid for';
  if (task.type === 'reroll') return `Making another take of ${task.name}`;
  if (task.type !== 'build') return `Putting the take of ${task.name} in the pack`;
  const money = limit > 0 && `${formatCost(spent)} of ${formatCost(limit)} spent`;
  return [`Building ${formatNumber(done)}/${formatNumber(total)}`, money, latest].filter(Boolean).join(' · ');
}

function describeOutcome(run: Run): string {
  const { task, state, made, failed, outdated } = run;
  const money = describeSpending([run]);
  if (task.type === 'build') {
    const tally = `${formatNumber(made)} made${failed > 0 ? `, ${formatNumber(failed)} failed or skipped` : ''}`;
    return `${state === 'stopped' ? 'Stopped' : 'The build has ended'}: ${tally}. ${money}`;
  }
  if (made === 0) return `${state === 'stopped' ? 'Stopped. ' : ''}${task.name} has no new take. ${money}`;
  const stale =
    outdated > 0
      ? ` ${formatCount(outdated, 'asset')} made from it ${outdated === 1 ? 'is' : 'are'} now stale.`
      : '';
  if (task.type === 'reroll') return `${task.name} has a new take. ${money}${stale}`;
  return `${task.type === 'pick' ? `Take ${task.take}` : 'Your file'} is in the pack for ${task.name}, at no cost.${stale}`;
}

/** The queue in one sentence, and a second about the rest of it. */
function describeRuns(runs: readonly Run[]): [string, string | undefined] {
  const [current, ...waiting] = runs.filter(isPending);
  if (current) {
    const queue = waiting.length > 0 ? `${formatNumber(waiting.length)} more waiting. ` : '';
    return [describeProgress(current), `${queue}It goes on if you leave this page.`];
  }
  const wasStopped = runs.some(({ state }) => state === 'stopped');
  const advice = wasStopped ? 'The next try collects what was already sent, at no further cost.' : undefined;
  if (runs.length === 1) return [describeOutcome(runs[0] as Run), advice];
  const [made, failed] = [sumOf(runs, 'made'), sumOf(runs, 'failed')];
  const tally = `${formatNumber(made)} made${failed > 0 ? `, ${formatNumber(failed)} failed` : ''}`;
  return [`${wasStopped ? 'Stopped' : 'The queue has ended'}: ${tally}. ${describeSpending(runs)}`, advice];
}

interface RunStatusProps {
  runs: readonly Run[];
  onStopped(): void;
  onDismiss(): void;
}

export function RunStatus({ runs, onStopped, onDismiss }: RunStatusProps): JSX.Element {
  const place = useRef<HTMLDivElement>(null);
  const stopping = useOperation();
  const current = runs.find(isPending);
  const [headline, advice] = describeRuns(runs);
  const errors = runs.flatMap(({ task, error }) =>
    error && runs.length > 1 && task.name ? `${task.name}: ${error}` : (error ?? []),
  );
  const stop = (): void => stopping.run(() => request('POST', '/_studio/assets/stop').then(onStopped));

  function dismiss(): void {
    onDismiss();
    focusSoon(() => place.current);
  }

  const card = runs.length > 0 && (
    <section class="card run stack" aria-label="Last build">
      <div class="row apart">
        <div>
          <p role="status">{headline}</p>
          {advice && <small>{advice}</small>}
        </div>
        <OnceButton
          label={current ? 'Stop' : 'Dismiss'}
          isBusy={stopping.busy || current?.state === 'stopping'}
          onClick={current ? stop : dismiss}
        />
      </div>
      {current && (
        <progress
          key={current.done > 0}
          aria-label="Progress"
          max={current.total}
          value={current.done || undefined}
        />
      )}
      <Warnings warnings={runs.flatMap(({ warnings }) => warnings)} />
      <Failure error={errors.join('\n') || stopping.error} />
    </section>
  );
  return (
    <div ref={place} class="live" tabIndex={-1}>
      {card}
    </div>
  );
}

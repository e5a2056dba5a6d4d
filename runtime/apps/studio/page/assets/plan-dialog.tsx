import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Plan, Purchase } from '../../routes/assets/page-data.js';
import { codeOf, request } from '../api/request.js';
import { OnceButton } from '../ui/controls.js';
import { Dialog } from '../ui/dialog.js';
import { formatCost, formatCount, formatNumber } from '../ui/format.js';
import { useLoad, useOperation } from '../ui/hooks.js';
import { Failure, Notice, Warnings } from '../ui/layout.js';

export function priceOf({ cost, requests, unpriced }: Plan): string {
  if (unpriced === 0) return cost === 0 ? 'for nothing' : `for ${formatCost(cost)}`;
  return unpriced === requests ? 'at an unknown cost' : `for ${formatCost(cost)} and more`;
}

function describeCost(cost: number | undefined): string {
  if (cost === undefined) return 'no price';
  return cost === 0 ? 'free' : formatCost(cost);
}

/** What a person should read before they pay. */
export function cautionsOf({ warnings, resent, outdated }: Plan): string[] {
  const cautions = [
    resent > 0 &&
      `${formatCount(resent, 'request')} may have been billed already, with no result. The cost includes paying again.`,
    outdated > 0 && `A new take makes ${formatCount(outdated, 'asset')} stale.`,
  ];
  return [...warnings, ...cautions.filter((caution) => caution !== false)];
}

function PlanSummary({ plan }: { plan: Plan }): JSX.Element {
  const { steps, kept, blocked, requests, unpriced, outputs } = plan;
  return (
    <>
      <p>
        {steps.length === 0
          ? 'There is no asset to make.'
          : `${formatCount(steps.length, 'asset')} to make, with ${formatCount(requests, 'request')}.`}
        {kept > 0 && ` ${formatNumber(kept)} kept.`}
        {blocked.length > 0 && ` ${formatNumber(blocked.length)} cannot be built, and will be left alone.`}
        {outputs > 0 && ` ${formatCount(outputs, 'output file')} to bring up to date, for nothing.`}
      </p>
      {steps.length + blocked.length > 0 && (
        <ul class="plan-steps" aria-label="To make">
          {blocked.map(({ name, why }) => (
            <li key={name}>
              <span>
                {name} <small class="problem">{why}</small>
              </span>
              <span class="muted">left alone</span>
            </li>
          ))}
          {steps.map(({ name, reason, cost }) => (
            <li key={name}>
              <span>
                {name} <small>{reason}</small>
              </span>
              <span>{describeCost(cost)}</span>
            </li>
          ))}
        </ul>
      )}
      <Warnings warnings={cautionsOf(plan)} />
      {unpriced > 0 && (
        <Notice tone="warning">
          The cost leaves out {formatCount(unpriced, 'request')} with no price. Set “pricing” on the slots in
          llm.toml to count and limit them.
        </Notice>
      )}
    </>
  );
}

function titleOf(purchase: Purchase): string {
  if (purchase.type === 'reroll') return `Another take of ${purchase.name}`;
  return `${purchase.refresh ? 'Remake' : 'Build'} ${purchase.name ?? 'the assets'}`;
}

export interface Question {
  purchase: Purchase;
  /** The person saw another price. */
  hasChanged?: boolean;
}

interface PlanDialogProps extends Question {
  /** Of the project. */
  version: string | undefined;
  onStart(purchase: Purchase, plan: Plan): Promise<void>;
  onClose(): void;
}

/** Shows a purchase's plan, and keeps it current. If it has changed by the press, it asks again. */
export function PlanDialog({
  purchase,
  hasChanged,
  version,
  onStart,
  onClose,
}: PlanDialogProps): JSX.Element {
  const { value, error, reload } = useLoad(
    () => request<Plan>('POST', '/_studio/assets/plan', purchase),
    [version],
  );
  const [refused, setRefused] = useState<Plan>();
  const starting = useOperation();
  const cancel = useRef<HTMLButtonElement>(null);
  const plan = value === refused || error !== undefined ? undefined : value;
  // A new plan can arrive just before a press, so it is not for sale until the person has taken note of it.
  const [read, setRead] = useState<string>();
  const isUnread = plan !== undefined && read !== undefined && read !== plan.fingerprint;

  useEffect(() => {
    if (read === undefined) setRead(plan?.fingerprint);
    // Focus Cancel, so that a second Enter cannot confirm a plan that nobody has read.
    cancel.current?.focus();
  }, [plan?.fingerprint, read]);

  async function start(agreed: Plan): Promise<void> {
    try {
      await onStart(purchase, agreed);
      onClose();
    } catch (failure) {
      if (codeOf(failure) !== 'confirmation_required') throw failure;
      setRefused(agreed);
      setRead(undefined);
      reload();
    }
  }

  return (
    <Dialog title={titleOf(purchase)} onClose={onClose}>
      <div class="stack plan">
        {(hasChanged || refused || isUnread) && (
          <div role="alert">
            <Notice tone="warning">
              <p>The plan has changed, and nothing was bought. This is the new one.</p>
              {isUnread && <OnceButton label="Go on with it" onClick={() => setRead(plan.fingerprint)} />}
            </Notice>
          </div>
        )}
        {plan && <PlanSummary plan={plan} />}
        {!plan && error === undefined && <p class="muted">Working out the plan…</p>}
        <Failure error={error} onRetry={reload} />
        <Failure error={starting.error} />
        <div class="row end">
          <button ref={cancel} type="button" onClick={onClose}>
            Cancel
          </button>
          {plan && plan.steps.length + plan.outputs > 0 && (
            <OnceButton
              class="primary"
              label={`${purchase.type === 'reroll' ? 'Make it' : 'Build'} ${priceOf(plan)}`}
              isBusy={starting.busy || isUnread}
              onClick={() => starting.run(() => start(plan))}
            />
          )}
        </div>
      </div>
    </Dialog>
  );
}

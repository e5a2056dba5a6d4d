// A button that pays shows its price, and its request carries that price and its slot. The server asks again if either has changed.

import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../../../sdk/errors.js';
import type { Offer, Shown, TakeRequest } from '../../routes/page-data.js';
import { ApiError } from '../api/request.js';
import { useSessionId } from '../shell/drafts.js';
import { type BudgetStanding, loadBudgets } from '../slots/spending.js';
import { ConfirmDialog } from '../ui/dialog.js';
import { formatCost, formatCount } from '../ui/format.js';
import { POLL_MS, useDebounced, useLoad } from '../ui/hooks.js';
import type { Takes } from './takes.js';

/** What a person last knew of a request. `cost` is absent where they knew no price. */
type Known = Pick<Shown, 'slot' | 'model' | 'series' | 'cost'>;

export interface Purchase {
  /** The last one, which the button shows. */
  offer?: Offer;
  /** Whether it is for the request as it stands, and not for an earlier state of the form. */
  isCurrent: boolean;
  /** Why the request has no price. */
  problem?: string;
  /** Ends the button's label, as in " for 0.04". */
  price: string;
  buy(request: TakeRequest, doubt?: string): Promise<void>;
  question: JSX.Element | undefined;
}

interface PurchaseOptions {
  /** Default: the first offer for this request. */
  known?: Known;
  onStarted?(): void;
}

function priceOf(offer: Offer | undefined): string {
  if (!offer || offer.cost === 0) return '';
  return offer.cost === undefined ? ' at an unknown cost' : ` for ${formatCost(offer.cost)}`;
}

function describeOffer({ cached, requests, cost }: Offer): string {
  if (cached) return 'Already paid for';
  const count = formatCount(requests, 'request');
  if (cost === undefined) return `${count}, price unknown`;
  if (cost === 0) return 'Free';
  return requests > 1 ? `About ${formatCost(cost)}, in ${count}` : `About ${formatCost(cost)}`;
}

/** Says how an offer is not what the person knew. A lower price is no surprise. */
function describeChange(known: Known | undefined, { slot, model, series, cost }: Offer): string | undefined {
  if (known?.slot !== slot || cost === 0) return undefined;
  const isOtherRequest = known.series !== undefined && known.series !== series;
  if (known.model !== model || isOtherRequest) {
    const change = known.model === model ? 'other settings' : `the model ${model}`;
    return `The slot “${slot}” now has ${change}, so this is a new request, on a card of its own.`;
  }
  if (known.cost === undefined || (cost !== undefined && cost <= known.cost)) return undefined;
  return known.cost === 0
    ? 'This is no longer free.'
    : `The price was ${formatCost(known.cost)}, and has changed.`;
}

export function Resent({ offer }: { offer: Offer | undefined }): JSX.Element | null {
  if (!offer?.resent) return null;
  return <small class="problem">An earlier try may have been billed. This one is paid for as well.</small>;
}

/** Keeps a request priced. With no request, as while a form cannot be read, there is no price. */
function useOffer(takes: Takes, asked?: TakeRequest): Pick<Purchase, 'offer' | 'isCurrent' | 'problem'> {
  const typed = JSON.stringify(asked ?? null);
  const settled = useDebounced(typed);
  const { value: answer } = useLoad(async () => {
    const sent: TakeRequest | null = JSON.parse(settled);
    try {
      return { to: settled, offer: sent ? await takes.offerFor(sent) : undefined };
    } catch (error) {
      // An incomplete form is not an error.
      const isIncomplete = error instanceof ApiError && error.fields;
      return { to: settled, problem: isIncomplete ? undefined : messageOf(error) };
    }
  }, [settled, takes.version]);
  const isCurrent = answer?.to === typed;
  return { offer: answer?.offer, isCurrent, problem: isCurrent ? answer.problem : undefined };
}

export function usePurchase(
  takes: Takes,
  asked: TakeRequest | undefined,
  options: PurchaseOptions,
): Purchase {
  const { offer, isCurrent, problem } = useOffer(takes, asked);
  const [asking, setAsking] = useState<{ request: TakeRequest; offer: Offer; doubt: string }>();
  // The label follows a change of slot by itself, and that can happen just before a press.
  const first = useRef<{ to: string; offer: Offer }>();
  const typed = JSON.stringify(asked);
  if (offer && isCurrent && first.current?.to !== typed) first.current = { to: typed, offer };
  const known = options.known ?? (isCurrent ? first.current?.offer : undefined);

  async function send(request: TakeRequest, seen: Offer | undefined, isForRequest = true): Promise<void> {
    const shown = seen && {
      ...{ slot: seen.slot, model: seen.model, cost: seen.cost, resent: seen.resent },
      series: isForRequest ? seen.series : undefined,
    };
    try {
      await takes.generate(request, shown);
    } catch (error) {
      if (!(error instanceof ApiError && error.offer)) throw error;
      const doubt = (isForRequest && describeChange(shown, error.offer)) || error.message;
      return setAsking({ request, offer: error.offer, doubt });
    }
    if (seen && isForRequest) first.current = { to: JSON.stringify(request), offer: seen };
    options.onStarted?.();
  }

  async function buy(request: TakeRequest, ownDoubt?: string): Promise<void> {
    const doubtOf = (one: Offer): string | undefined => describeChange(known, one) ?? ownDoubt;
    const doubt = offer && isCurrent && doubtOf(offer);
    if (!doubt) return send(request, offer, isCurrent);
    const latest = await takes.offerFor(request);
    setAsking({ request, offer: latest, doubt: doubtOf(latest) ?? doubt });
  }

  const question = asking && (
    <ConfirmDialog
      title={asking.request.take === 'next' ? 'Make another take?' : 'Make this take?'}
      verb={`Make it${priceOf(asking.offer)}`}
      tone="primary"
      onConfirm={() => send(asking.request, asking.offer)}
      onClose={() => setAsking((latest) => (latest === asking ? undefined : latest))}
    >
      <p>{asking.doubt}</p>
      <strong>{describeOffer(asking.offer)}</strong>
      <Resent offer={asking.offer} />
    </ConfirmDialog>
  );
  return { offer, isCurrent, problem, price: priceOf(offer), buy, question };
}

/** What the tightest budget of the studio's own calls on this slot has left. */
function leastRemaining(budgets: readonly BudgetStanding[], slot: string): number {
  const binding = budgets.filter(
    ({ slots, pluginId = 'mediawire' }) => pluginId === 'mediawire' && (slots?.includes(slot) ?? true),
  );
  return Math.min(...binding.map(({ remaining }) => remaining));
}

interface EstimateLineProps {
  slot: string;
  /** The form then says why. It can still cost money, through a fallback. */
  isBroken: boolean;
  purchase: Purchase;
}

/** What pressing Generate would cost. It never shows the answer to an earlier state of the form. */
export function EstimateLine({ slot, isBroken, purchase }: EstimateLineProps): JSX.Element {
  const sessionId = useSessionId();
  const offer = purchase.isCurrent ? purchase.offer : undefined;
  const { value: budgets = [] } = useLoad(() => loadBudgets(sessionId), [purchase.offer], POLL_MS);
  const remaining = leastRemaining(budgets, slot);
  const isOver = (offer?.cost ?? 0) > remaining;
  return (
    <output class="estimate" aria-label="Estimate">
      {offer && <strong>{describeOffer(offer)}</strong>}
      <Resent offer={offer} />
      {purchase.problem && !isBroken && <small class="problem">{purchase.problem}</small>}
      {remaining < Infinity && (
        <small class={isOver ? 'problem' : undefined}>
          {isOver ? 'Over budget' : 'Budget'}: {formatCost(remaining)} left
        </small>
      )}
    </output>
  );
}

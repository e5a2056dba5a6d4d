import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { AssetDetail, Plan, SheetItem, Task } from '../../routes/assets/page-data.js';
import { codeOf } from '../api/request.js';
import { FileButton, OnceButton } from '../ui/controls.js';
import { formatBytes } from '../ui/format.js';
import { useOperation } from '../ui/hooks.js';
import { Failure, Terms, Warnings } from '../ui/layout.js';
import { StateMark } from './contact-sheet.js';
import { cautionsOf, priceOf, type Question } from './plan-dialog.js';

/** What the Assets view does for an open asset. */
export interface AssetActions {
  /** Resolves once the task is in the queue. A purchase carries the plan that the person saw. */
  start(task: Task, plan?: Plan): Promise<void>;
  ask(question: Question): void;
  adopt(name: string, file: File): void;
}

interface FactsProps {
  item: SheetItem;
  /** Absent while it loads. */
  detail: AssetDetail | undefined;
}

export function Facts({ item, detail }: FactsProps): JSX.Element {
  const outputs = detail?.outputs.map(({ path, size }) => (
    <li key={path}>
      {path} <small>{size === undefined ? 'not made yet' : formatBytes(size)}</small>
    </li>
  ));
  const facts = {
    State: [<StateMark key="mark" item={item} />, ' ', item.why ?? item.failedTake],
    Prompt: item.kind !== 'speech' && item.words,
    References: item.references.join(', '),
    'Written in': item.place,
    'Made by': item.madeBy,
    Outputs: outputs?.length && <ul aria-label="Outputs">{outputs}</ul>,
  };
  return <Terms look="facts" values={facts} />;
}

interface ButtonsProps extends FactsProps {
  /** The pack is locked, or a task for this asset is in the queue. */
  isBusy: boolean;
  actions: AssetActions;
}

/** The main button is one element for every asset and state, so that it keeps the focus from one to the next. */
export function AssetButtons({ item, detail, isBusy, actions }: ButtonsProps): JSX.Element {
  const { name, state, isBlocked, canRefresh } = item;
  const starting = useOperation();
  const plan = detail?.reroll;
  // The label follows a change of price by itself, and that can happen just before a press.
  const first = useRef<{ name: string; plan: Plan }>();
  if (plan && first.current?.name !== name) first.current = { name, plan };

  async function reroll(shown: Plan): Promise<void> {
    const purchase = { type: 'reroll', name } as const;
    const isAsFirstShown = first.current?.plan.fingerprint === shown.fingerprint;
    first.current = { name, plan: shown };
    if (!isAsFirstShown) return actions.ask({ purchase, hasChanged: true });
    await actions.start(purchase, shown).catch((error: unknown) => {
      if (codeOf(error) !== 'confirmation_required') throw error;
      first.current = undefined;
      actions.ask({ purchase, hasChanged: true });
    });
  }

  function press(): void {
    if (state !== 'ready') actions.ask({ purchase: { type: 'build', name } });
    else if (plan) starting.run(() => reroll(plan));
  }

  const remake = (): void => actions.ask({ purchase: { type: 'build', name, refresh: true } });
  const keepEdit = (): void => starting.run(() => actions.start({ type: 'adopt', name }));
  const label = state === 'ready' ? `Another take${plan ? ` ${priceOf(plan)}` : ''}` : 'Build this asset…';
  const canPress = !isBusy && !starting.busy && (state === 'ready' ? plan !== undefined : !isBlocked);
  return (
    <>
      <Warnings warnings={[...item.warnings, ...(detail?.notes ?? []), ...(plan ? cautionsOf(plan) : [])]} />
      <Failure error={starting.error} />
      <div class="row wrap">
        <OnceButton class="primary" label={label} isBusy={!canPress} onClick={press} />
        {canRefresh && <OnceButton label="Remake with today’s slot…" isBusy={isBusy} onClick={remake} />}
        {detail?.isEdited && <OnceButton label="Keep the edited file" isBusy={isBusy} onClick={keepEdit} />}
        <FileButton
          label="Use a file…"
          title="Or drop a file here"
          onFiles={(file) => actions.adopt(name, file)}
        />
      </div>
    </>
  );
}

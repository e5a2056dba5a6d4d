import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { AssetDetail, Sheet, SheetItem } from '../../routes/assets/page-data.js';
import { request } from '../api/request.js';
import { kindOf, Player } from '../media/player.js';
import { useDraft } from '../shell/drafts.js';
import { IconButton, OnceButton, Segments } from '../ui/controls.js';
import { Dialog } from '../ui/dialog.js';
import { formatNumber } from '../ui/format.js';
import { useDebounced, useLoad, useOperation, useWindowEvent } from '../ui/hooks.js';
import { Failure } from '../ui/layout.js';
import { type Address, PAGE_SIZE } from '../ui/paging.js';
import { type AssetActions, AssetButtons, Facts } from './asset-facts.js';
import { type Filters, useDrop } from './contact-sheet.js';

/** Each key but `checks` is a colour of CSS. */
const BACKGROUNDS = { checks: 'Checks', white: 'White', grey: 'Grey', black: 'Black' };

const isHeard = ({ kind }: SheetItem): boolean => kind !== 'image' && kind !== 'video';

interface TakesProps {
  item: SheetItem;
  takes: AssetDetail['takes'];
  isBusy: boolean;
  /** Given while lines are played in order. */
  onEnded?(): void;
  onPick(take: number): void;
}

/** The takes side by side. The one in the pack shows at once, and keeps playing when the others arrive. */
function Takes({ item, takes, isBusy, onEnded, onPick }: TakesProps): JSX.Element {
  const inPack = { take: item.take ?? 1, isChosen: true, files: item.files };
  const others = takes
    .filter(({ take }) => take !== inPack.take)
    .map((take) => ({ ...take, isChosen: false }));
  const all = [inPack, ...others].sort((a, b) => a.take - b.take);
  if (item.files.length === 0)
    return <div class="stand-in sunken minor">Nothing has been made for it yet.</div>;

  return (
    <div class="asset-takes">
      {all.map(({ take, isChosen, files }) => (
        <figure
          key={`${item.name} ${take}`}
          class={isChosen ? 'take tight chosen' : 'take tight'}
          aria-label={`Take ${take}`}
        >
          {files.map(({ id, url, mime }, index) => (
            <div key={`${index} ${id}`} class={`frame ${kindOf(mime)}`}>
              <Player url={url} mime={mime} name={`Take ${take}`} onEnded={isChosen ? onEnded : undefined} />
            </div>
          ))}
          {files.length === 0 && <div class="stand-in sunken minor">It is not in this machine's store.</div>}
          <figcaption class="row wrap">
            Take {take}
            <span class="tools">
              {isChosen && <span class="badge good">in the pack</span>}
              {!isChosen && files.length > 0 && (
                <OnceButton
                  class="small"
                  label={`Pick take ${take}`}
                  isBusy={isBusy}
                  onClick={() => onPick(take)}
                />
              )}
            </span>
          </figcaption>
        </figure>
      ))}
    </div>
  );
}

interface ReviewProps {
  address: Address<Filters>;
  sheet: Sheet;
  /** The pack is locked, or a task for this asset is in the queue. */
  isBusy: boolean;
  actions: AssetActions;
  /** The state of the queue, which the dialog would otherwise hide. */
  children: ComponentChildren;
}

type Step = (() => void) | undefined;

/** Where the asset is in the filtered set, and the steps to its neighbours. They cross pages. */
function useSteps(
  { opened: name, open }: Address<Filters>,
  sheet: Sheet,
): { position?: number; back?: Step; forward?: Step } {
  const { items, offset, before, after } = sheet;
  const found = items.findIndex((item) => item.name === name);
  // An asset can leave a filtered list while it is open, and the next one then takes its place.
  const last = useRef<{ name: string; index: number }>();
  if (found >= 0) last.current = { name, index: found };
  if (last.current?.name !== name) return {};
  const { index } = last.current;

  function stepTo(item: SheetItem | undefined, beyond: string | undefined, pages: number): Step {
    if (item) return () => open(item.name, offset);
    return beyond === undefined ? undefined : () => open(beyond, offset + pages * PAGE_SIZE);
  }
  return {
    position: found >= 0 ? offset + found + 1 : undefined,
    back: stepTo(items[Math.min(index, items.length) - 1], before, -1),
    forward: stepTo(items[found >= 0 ? index + 1 : index], after, 1),
  };
}

/** Left and right go through the set, except in a control that has its own use for them. */
function useArrowKeys(back: Step, forward: Step): void {
  useWindowEvent('keydown', (event) => {
    const { target, key, altKey, metaKey } = event;
    const isTaken = target instanceof Element && target.matches('[type="radio"]:focus-visible, audio, video');
    const isCovered = document.querySelectorAll('dialog[open]').length > 1;
    if (isTaken || isCovered || altKey || metaKey || !/^Arrow(Left|Right)$/.test(key)) return;
    event.preventDefault();
    (key === 'ArrowLeft' ? back : forward)?.();
  });
}

function StepButton({ icon, name, step }: { icon: 'left' | 'right'; name: string; step: Step }): JSX.Element {
  const title = `${name} (${icon === 'left' ? '←' : '→'})`;
  return (
    <IconButton
      class="square"
      icon={icon}
      label={`${name} asset`}
      title={title}
      isBusy={!step}
      onClick={step}
    />
  );
}

/** Goes through a set, one asset at a time. */
export function Review({ address, sheet, isBusy, actions, children }: ReviewProps): JSX.Element {
  const name = address.opened;
  // While a key is held, only the sheet's own data is shown.
  const settled = useDebounced(name);
  const loaded = useLoad(
    () => request<AssetDetail>('POST', '/_studio/assets/detail', { name: settled }),
    [settled, sheet],
  );
  const detail = loaded.value?.item.name === name && loaded.error === undefined ? loaded.value : undefined;
  const item = detail?.item ?? sheet.items.find((one) => one.name === name);
  const { position, back, forward } = useSteps(address, sheet);
  const [look, setLook] = useDraft('studio.review', {
    background: 'checks' as keyof typeof BACKGROUNDS,
    isActualSize: false,
  });
  const [isPlayingOn, setPlayingOn] = useState(false);
  const picking = useOperation();
  const stage = useRef<HTMLDivElement>(null);
  const [isOver, dropHandlers] = useDrop((file) => actions.adopt(name, file));
  useArrowKeys(back, forward);

  const playNext = (): void => (forward ? forward() : setPlayingOn(false));

  useEffect(() => {
    if (!isPlayingOn || !item) return;
    if (!isHeard(item)) return setPlayingOn(false);
    const player = stage.current?.querySelector<HTMLAudioElement>('.chosen audio');
    // A line that is not built is passed over. So is one that cannot be played, unless the person has moved on.
    if (!player) return playNext();
    player.play().catch(() => player.isConnected && player.error && playNext());
    return () => player.pause();
  }, [isPlayingOn, item?.name]);

  async function pick(take: number): Promise<void> {
    await actions.start({ type: 'pick', name, take });
    stage.current?.focus();
  }

  return (
    <Dialog title={name} size="full" onClose={address.close}>
      <div class="row wrap review-bar">
        <div class="row">
          <StepButton icon="left" name="Previous" step={back} />
          <span class="muted position" role="status">
            {position === undefined ? '–' : formatNumber(position)} of {formatNumber(sheet.total)}
          </span>
          <StepButton icon="right" name="Next" step={forward} />
        </div>
        {item?.kind === 'image' && (
          <>
            <Segments
              label="Background"
              options={BACKGROUNDS}
              value={look.background}
              onChange={(background) => setLook({ background })}
            />
            <label class="row">
              <input
                type="checkbox"
                checked={look.isActualSize}
                onChange={() => setLook({ isActualSize: !look.isActualSize })}
              />
              Actual size
            </label>
          </>
        )}
        {(isPlayingOn || (item && isHeard(item))) && (
          <label class="row">
            <input type="checkbox" checked={isPlayingOn} onChange={() => setPlayingOn(!isPlayingOn)} /> Play
            in order
          </label>
        )}
      </div>
      <div class={`review ${isOver ? 'dragging' : ''}`} {...dropHandlers}>
        <div
          ref={stage}
          class={`review-stage ${look.background} ${look.isActualSize ? 'actual' : ''}`}
          style={{ '--behind': look.background }}
          tabIndex={-1}
        >
          {item?.kind === 'speech' && (
            <p class="line">
              {item.speaker && <strong>{item.speaker}</strong>}
              {item.words}
            </p>
          )}
          {item && (
            <Takes
              item={item}
              takes={detail?.takes ?? []}
              isBusy={isBusy || picking.busy}
              onEnded={isPlayingOn ? playNext : undefined}
              onPick={(take) => picking.run(() => pick(take))}
            />
          )}
        </div>
        <div class="stack">
          {item && <Facts item={item} detail={detail} />}
          {settled === name && <Failure error={loaded.error} onRetry={loaded.reload} />}
          <Failure error={picking.error} />
          {item && <AssetButtons item={item} detail={detail} isBusy={isBusy} actions={actions} />}
          {children}
        </div>
      </div>
    </Dialog>
  );
}

import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Activity, isPending, type Sheet } from '../../routes/assets/page-data.js';
import { request, startOnce, upload } from '../api/request.js';
import { useDraft } from '../shell/drafts.js';
import { Button, OnceButton } from '../ui/controls.js';
import { formatCount } from '../ui/format.js';
import { focusSoon, type Loaded, POLL_MS, useLoad, useOperation, useWindowEvent } from '../ui/hooks.js';
import { EmptyState, Failure, Notice, PageHeader } from '../ui/layout.js';
import { PAGE_SIZE, type Paged, useAddress } from '../ui/paging.js';
import type { AssetActions } from './asset-facts.js';
import { ContactSheet, type Filters, filtersIn } from './contact-sheet.js';
import { PlanDialog, type Question } from './plan-dialog.js';
import { Review } from './review.js';
import { RunStatus } from './run-status.js';

const BUSY_POLL_MS = 400;

/** Keeps asking, since a build may be started by another tab or from the command line. */
function useActivity(): Loaded<Activity> {
  const isBusy = useRef(false);
  async function load(): Promise<Activity> {
    isBusy.current = false;
    const activity = await request<Activity>('GET', '/_studio/assets/activity');
    isBusy.current = activity.runs.some(isPending);
    return activity;
  }
  return useLoad(load, [], isBusy.current ? BUSY_POLL_MS : POLL_MS);
}

/**
 * Loads a page, and again when the `version` of the project changes. The first look and each `reload` scan
 * the files afresh. So does coming back to the window, which is how an edit to a file of the pack shows.
 */
function useSheet(
  { offset, ...filters }: Paged<Filters>,
  version: string | undefined,
): Loaded<Sheet | undefined> {
  const needsScan = useRef(true);
  const query = `${new URLSearchParams({ ...filters, offset: `${offset}`, limit: `${PAGE_SIZE}` })}`;
  const loaded = useLoad(async () => {
    if (version === undefined) return undefined;
    const rescan = needsScan.current;
    needsScan.current = false;
    return request<Sheet>('GET', `/_studio/assets?${query}&rescan=${rescan}`);
  }, [query, version]);

  function reload(): void {
    needsScan.current = true;
    loaded.reload();
  }
  useWindowEvent('focus', reload);
  return { ...loaded, reload };
}

const EXAMPLE = `[assets."backgrounds/harbour"]
kind = "image"
prompt = "A harbour at dusk"

[assets."lines/welcome"]
kind = "speech"
text = "Welcome to the harbour."`;

/** Stands in for the contact sheet where the manifest is missing, empty or wrong. */
function NoAssets({ sheet: { manifest, isMissing, problems } }: { sheet: Sheet }): JSX.Element {
  if (problems.length > 0) {
    return (
      <section class="card stack problems" role="alert">
        <h2>Nothing can be built, because of {formatCount(problems.length, 'problem')}</h2>
        <ul class="tight" aria-label="Problems">
          {problems.map((problem) => (
            <li key={problem} class="notice error">
              {problem}
            </li>
          ))}
        </ul>
        <small>Save the file, and come back to this page.</small>
      </section>
    );
  }
  return (
    <>
      <EmptyState
        icon="image"
        title={isMissing ? `There is no ${manifest} here` : `${manifest} lists no assets`}
      >
        List your pictures, lines and music in <code>{manifest}</code>, in the folder where the studio was
        started. They are built into files that ship with your plugin. Start from the example below
        {isMissing && (
          <>
            , or run <code>mediawire init</code>
          </>
        )}
        .
      </EmptyState>
      <pre>{EXAMPLE}</pre>
    </>
  );
}

const tileOf = (name: string): HTMLElement | null =>
  document.querySelector(`[data-name="${CSS.escape(name)}"]`);

export function AssetsView(): JSX.Element {
  const address = useAddress('assets', filtersIn);
  const { query, opened } = address;
  const activity = useActivity();
  const { version, runs = [], isLocked = false } = activity.value ?? {};
  const { value: sheet, error, reload } = useSheet(query, version);
  const [question, setQuestion] = useState<Question>();
  const [{ dismissed }, update] = useDraft('studio.assets', { dismissed: '' });
  const adopting = useOperation();
  const hasAssets = sheet !== undefined && sheet.counts.all > 0;
  const pending = runs.filter(isPending);
  const queued = new Set(pending.map(({ task }) => task.name));
  const isBuilding = isLocked || queued.has(undefined);

  // The keyboard goes on from the asset that was open last.
  useEffect(
    () => () =>
      focusSoon(() => (opened && !document.querySelector('dialog[open]') ? tileOf(opened) : undefined)),
    [opened],
  );

  const actions: AssetActions = {
    async start(task, plan) {
      await startOnce('/_studio/assets/runs', { task, fingerprint: plan?.fingerprint });
      activity.reload();
    },
    ask: setQuestion,
    adopt(name, file) {
      const about = new URLSearchParams({ name, fileName: file.name });
      adopting.run(() => upload(`/_studio/assets/adopt?${about}`, file).then(activity.reload));
    },
  };
  const planBuild = (refresh?: true): void => setQuestion({ purchase: { type: 'build', refresh } });

  const queue = (
    <>
      {isLocked && (
        <Notice tone="info">
          Another build is writing to the pack. Its results will show when it has ended.
        </Notice>
      )}
      <Failure error={adopting.error} />
      <RunStatus
        runs={runs.at(-1)?.id === dismissed ? [] : runs}
        onStopped={activity.reload}
        onDismiss={() => update({ dismissed: runs.at(-1)?.id })}
      />
    </>
  );

  return (
    <>
      <PageHeader
        title="Assets"
        summary="What assets.toml lists. Open one to go through them, or drop a file on it."
      >
        <Button icon="refresh" label="Refresh" onClick={reload} />
        {hasAssets && (
          <OnceButton class="primary" label="Plan a build…" isBusy={isBuilding} onClick={() => planBuild()} />
        )}
      </PageHeader>
      <div class="stack">
        <Failure error={activity.error ?? error} onRetry={reload} />
        {!(opened && hasAssets) && queue}
        {sheet === undefined && (activity.error ?? error) === undefined && (
          <p class="muted">Checking the files…</p>
        )}
        {sheet && !hasAssets && <NoAssets sheet={sheet} />}
        {hasAssets && (
          <ContactSheet
            {...{ sheet, address, queued }}
            onDrop={actions.adopt}
            onRefresh={() => planBuild(true)}
          />
        )}
      </div>
      {opened && hasAssets && (
        <Review {...{ sheet, address, actions }} isBusy={isBuilding || queued.has(opened)}>
          {queue}
        </Review>
      )}
      {question && (
        <PlanDialog
          {...question}
          version={version}
          onStart={actions.start}
          onClose={() => setQuestion(undefined)}
        />
      )}
    </>
  );
}

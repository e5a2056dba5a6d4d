import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ActionSummary } from '../../../http/studio/page-data.js';
import { request, sessionPath } from '../api/request.js';
import { useLoad } from '../api/use-load.js';
import type { SessionViewProps } from '../shell/session-view-props.js';
import { EmptyState } from '../ui/empty-state.js';
import { Failure } from '../ui/notice.js';
import { PageHeader } from '../ui/page-header.js';
import { useReveal } from '../ui/use-reveal.js';
import { ActionForm } from './action-form.js';
import { RunCard } from './run-card.js';
import { useActionRun } from './use-action-run.js';

export function ActionsView({ sessionId, isShown }: SessionViewProps): JSX.Element {
  const path = `/_studio${sessionPath(sessionId)}/actions`;
  const { value: actions, error, reload } = useLoad(() => request<ActionSummary[]>('GET', path), [path]);
  const [chosen, setChosen] = useState<string>();
  const [run, start] = useActionRun(sessionId);
  const [result, reveal] = useReveal();
  const action = actions?.find(({ id }) => id === chosen) ?? actions?.[0];

  return (
    <>
      <PageHeader title="Actions" summary="Run what the plugins of this session offer." />
      <Failure error={error} onRetry={reload} />
      {actions?.length === 0 && (
        <EmptyState icon="bolt" title="No plugin here has an action">
          List one under <code>[mediawire] plugins</code> in llm.toml, and start the studio again.
        </EmptyState>
      )}
      {action && (
        <div class="split">
          <div class="card stack">
            <div class="field">
              <label for="action">Action</label>
              <select
                id="action"
                value={action.id}
                onChange={(event) => setChosen(event.currentTarget.value)}
              >
                {actions?.map(({ id }) => (
                  <option key={id}>{id}</option>
                ))}
              </select>
              {action.description && <small>{action.description}</small>}
            </div>
            <ActionForm
              key={action.id}
              action={action}
              isBusy={run?.state === 'running'}
              onSubmit={(input) => {
                start(action.id, input);
                reveal();
              }}
            />
          </div>
          <section ref={result} aria-label="Result">
            {run && isShown ? (
              <RunCard sessionId={sessionId} run={run} />
            ) : (
              <EmptyState icon="bolt" title="Nothing has run yet">
                Fill in the form. The files that the action returns appear here.
              </EmptyState>
            )}
          </section>
        </div>
      )}
      <p class="spoken" role="status">
        {run?.state === 'done' && 'The action has finished.'}
      </p>
    </>
  );
}

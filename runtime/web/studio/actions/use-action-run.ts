import { useState } from 'preact/hooks';
import type { Progress } from '../../../../sdk/requests.js';
import { sessionPath } from '../api/request.js';
import { requestWithProgress } from '../api/request-with-progress.js';

export interface ActionRun {
  actionId: string;
  input: unknown;
  state: 'running' | 'done' | 'failed';
  progress?: Progress;
  result?: unknown;
  error?: unknown;
  stop(): void;
}

/** The latest run, and a function that starts the next. */
export function useActionRun(
  sessionId: string,
): [ActionRun | undefined, (id: string, input: unknown) => void] {
  const [run, setRun] = useState<ActionRun>();

  function start(actionId: string, input: unknown): void {
    const controller = new AbortController();
    const begun: ActionRun = { actionId, input, state: 'running', stop };
    const path = `/api${sessionPath(sessionId)}/actions/${actionId}`;

    function stop(): void {
      controller.abort();
      setRun(undefined);
    }

    function update(change: Partial<ActionRun>): void {
      if (!controller.signal.aborted) setRun({ ...begun, ...change });
    }

    setRun(begun);
    requestWithProgress(path, input, controller.signal, (progress) => update({ progress })).then(
      (result) => update({ state: 'done', result }),
      (error: unknown) => update({ state: 'failed', error }),
    );
  }

  return [run, start];
}

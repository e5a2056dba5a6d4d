import { useState } from 'preact/hooks';

export interface Task {
  busy: boolean;
  error: unknown;
  /** Does nothing while the last run is under way, so that a double click acts once. */
  run(work: () => Promise<void>): void;
}

/** The state of something that a person starts. */
export function useTask(): Task {
  const [{ busy, error }, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });

  function run(work: () => Promise<void>): void {
    if (busy) return;
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (failure: unknown) => setState({ busy: false, error: failure }),
    );
  }
  return { busy, error, run };
}

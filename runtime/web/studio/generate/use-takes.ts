import { useState } from 'preact/hooks';
import type { Take, TakeRequest } from '../../../http/studio/page-data.js';
import { createGate } from '../api/gate.js';
import { request, sessionPath } from '../api/request.js';
import { requestWithProgress } from '../api/request-with-progress.js';
import { useLoad } from '../api/use-load.js';
import { type Call, groupIntoSeries, type Series, takeKey } from './series.js';

/** A browser opens six connections to a server, and each running call holds one. The page needs the rest. */
const MAX_RUNNING = 4;

export interface Takes {
  /** Absent until the session's earlier takes have loaded. */
  series?: Series[];
  /** The last answer, to announce. */
  latest?: Take;
  error: unknown;
  reload(): void;
  generate(request: TakeRequest, model: string): void;
}

export function useTakes(sessionId: string, isShown: boolean): Takes {
  const path = `/_studio${sessionPath(sessionId)}/takes`;
  const stored = useLoad(() => request<Take[]>('GET', path), [path, isShown]);
  const [answered, setAnswered] = useState<Take[]>([]);
  const [calls, setCalls] = useState<Call[]>([]);
  const [running] = useState(() => new Set<string>());
  const [inTurn] = useState(() => createGate(MAX_RUNNING));

  function generate({ kind, slot, input, take }: TakeRequest, model: string): void {
    const body = { kind, slot, input, take };
    const key = takeKey({ ...body, model });
    if (running.has(key)) return;
    running.add(key);

    const controller = new AbortController();
    const others = (all: Call[]): Call[] => all.filter((call) => takeKey(call) !== key);
    const update = (change: Partial<Call>): void =>
      setCalls((all) => all.map((call) => (takeKey(call) === key ? { ...call, ...change } : call)));

    function stop(): void {
      controller.abort();
      setCalls(others);
    }

    setCalls((all) => [...others(all), { ...body, model, stop }]);
    inTurn(() => requestWithProgress<Take>(path, body, controller.signal, (progress) => update({ progress })))
      .then((answer) => {
        setAnswered((all) => [...all, answer]);
        setCalls(others);
      })
      .catch((error: unknown) => controller.signal.aborted || update({ error }))
      .finally(() => running.delete(key));
  }

  const isKnown = stored.value !== undefined || stored.error !== undefined;
  return {
    series: isKnown ? groupIntoSeries([...(stored.value ?? []), ...answered], calls) : undefined,
    latest: answered.at(-1),
    error: stored.error,
    reload: stored.reload,
    generate,
  };
}

import { useState } from 'preact/hooks';
import type { StudioJob } from '../../routes/page-data.js';
import { useSessionId } from '../shell/drafts.js';
import { useLoad } from '../ui/hooks.js';
import { codeOf, request, sessionPath, startOnce } from './request.js';

const JOB_POLL_MS = 300;

export interface Jobs<Job> {
  /** Newest first. */
  jobs: Job[];
  /** Why their state is not known just now. Asking goes on. */
  error: unknown;
  /** Resolves once the server has the job. */
  start(action: string, input: unknown): Promise<void>;
  cancel(job: Job): void;
  /** Forgets one that has ended. */
  dismiss(job: Job): void;
}

export const isUnfinished = ({ status }: Pick<StudioJob, 'status'>): boolean =>
  status === 'queued' || status === 'running';

/**
 * Keeps the jobs that were `loaded`, and those that are added, up to date. It polls, because a browser
 * opens only six connections to a server for all its tabs, and each event stream would hold one.
 */
export function useJobs<Job extends StudioJob>(loaded: readonly Job[] = []): Jobs<Job> {
  const session = sessionPath(useSessionId());
  /** What was heard since the loading. `null` stands for a job that is gone. */
  const [heard, setHeard] = useState<ReadonlyMap<string, Job | null>>(new Map());
  const [error, setError] = useState<unknown>();
  const pathOf = ({ id }: Job): string => `${session}/jobs/${encodeURIComponent(id)}`;

  // Replies can arrive out of order, and a late one must not mark an ended job as running.
  function hear(id: string, job: Job | null): void {
    setHeard((all) => {
      const known = all.get(id);
      const isLate = job && (known === null || (known && !isUnfinished(known)));
      return isLate ? all : new Map(all).set(id, job);
    });
  }

  const loadedIds = new Set(loaded.map(({ id }) => id));
  const added = [...heard.values()].filter((job) => job !== null).filter(({ id }) => !loadedIds.has(id));
  const jobs = [...added.reverse(), ...loaded]
    .filter(({ id }) => heard.get(id) !== null)
    .map((job) => (isUnfinished(job) && heard.get(job.id)) || job);
  const unfinished = jobs.filter(isUnfinished);

  async function ask(method: 'GET' | 'DELETE', job: Job): Promise<void> {
    try {
      const reply = await request<{ job: Job }>(method, `/api${pathOf(job)}`);
      hear(job.id, { ...reply.job, input: job.input });
      setError(undefined);
    } catch (failure) {
      if (codeOf(failure) === 'NOT_FOUND') hear(job.id, null);
      else setError(failure);
    }
  }

  const poll = (): Promise<unknown> => Promise.all(unfinished.map((job) => ask('GET', job)));
  useLoad(poll, [unfinished.map(({ id }) => id).join()], unfinished.length > 0 ? JOB_POLL_MS : undefined);

  return {
    jobs,
    error,
    async start(action, input) {
      const job = await startOnce<Job>(`/_studio${session}/jobs`, { action, input });
      hear(job.id, job);
    },
    cancel: (job) => void ask('DELETE', job),
    dismiss: (job) =>
      void request('DELETE', `/_studio${pathOf(job)}`).then(() => hear(job.id, null), setError),
  };
}

import { useState } from 'preact/hooks';
import {
  contentOf,
  type Offer,
  type PlannedTake,
  type Shown,
  TAKE_ACTION,
  type Take,
  type TakeHistory,
  type TakeJob,
  type TakeRequest,
} from '../../routes/page-data.js';
import { request, sessionPath } from '../api/request.js';
import { isUnfinished, type Jobs, useJobs } from '../api/use-jobs.js';
import { type SessionViewProps, useSessionId } from '../shell/drafts.js';
import { useLoad, useWindowEvent } from '../ui/hooks.js';

/** A take that was made, or the job of one that is on its way or has failed. */
type Entry = Take | (PlannedTake & { id: string; job: TakeJob });

/** The takes of one request, in the order of their numbers. */
export interface Series {
  key: string;
  entries: [Entry, ...Entry[]];
}

export const isMade = (entry: Entry): entry is Take => !('job' in entry);

/** A failure gives way to a later try, and fetching a take that is shown needs no place of its own. */
function isNeedless(entry: Entry, all: readonly Entry[]): boolean {
  if (isMade(entry)) return false;
  const others = all.filter((other) => other !== entry && other.take === entry.take);
  if (!isUnfinished(entry.job)) return others.some(({ askedAt }) => askedAt > entry.askedAt);
  return entry.price === 0 && others.some(isMade);
}

/** The latest request comes first. A further take leaves its series in place, under the pointer. */
function groupIntoSeries(takes: readonly Take[], jobs: readonly TakeJob[]): Series[] {
  const fromJobs = jobs.map((job): Entry => job.result ?? { ...job.input, id: job.id, job });
  const byTime = [...takes, ...fromJobs].sort((a, b) => a.askedAt.localeCompare(b.askedAt));
  const groups = new Map<string, Map<string, Entry>>();
  for (const entry of byTime) {
    const group = groups.get(entry.series) ?? new Map<string, Entry>();
    if (entry.take === 1) groups.delete(entry.series);
    groups.set(entry.series, group.set(entry.id, entry));
  }
  return [...groups].reverse().map(([key, group]) => {
    const all = [...group.values()];
    const entries = all.filter((entry) => !isNeedless(entry, all)).sort((a, b) => a.take - b.take);
    return { key, entries: entries as Series['entries'] };
  });
}

/** The earlier take of the series that has the very same files. */
export function twinOf(take: Take, { entries }: Series): Take | undefined {
  return entries
    .filter(isMade)
    .find((other) => other.take < take.take && contentOf(other) === contentOf(take));
}

export interface Takes extends Pick<Jobs<TakeJob>, 'jobs' | 'cancel' | 'dismiss'> {
  /** Absent until the session's earlier takes have loaded. */
  series?: Series[];
  /** Changes whenever a price may have. */
  version: string;
  error: unknown;
  reload(): void;
  /** Resolves once the server has the job. It fails with a new `offer` where `shown` no longer holds. */
  generate(request: TakeRequest, shown: Shown | undefined): Promise<void>;
  /** Pays for nothing. */
  offerFor(request: TakeRequest): Promise<Offer>;
}

export function useTakes({ status, isShown }: SessionViewProps): Takes {
  const path = `/_studio${sessionPath(useSessionId())}`;
  const [round, setRound] = useState(0);
  const stored = useLoad(() => request<TakeHistory>('GET', `${path}/takes`), [isShown, round]);
  const { jobs: followed, error, start, cancel, dismiss } = useJobs(stored.value?.jobs);
  const made = stored.value?.takes ?? [];
  // The history can bring a take before its job is heard to have ended.
  const isOvertaken = (job: TakeJob): boolean =>
    isUnfinished(job) &&
    made.some(({ series, askedAt }) => series === job.input.series && askedAt === job.input.askedAt);
  const jobs = followed.filter((job) => !isOvertaken(job));
  const reload = (): void => setRound((last) => last + 1);
  useWindowEvent('focus', reload);

  async function generate(asked: TakeRequest, shown: Shown | undefined): Promise<void> {
    // After a change of slot, the same form is another request.
    const isSame = ({ input: { kind, slot, input, take, series } }: TakeJob): boolean =>
      series === (shown?.series ?? series) &&
      JSON.stringify({ kind, slot, input, take }) === JSON.stringify(asked);
    if (jobs.filter(isUnfinished).some(isSame)) return;
    // The reload also brings what another tab has added to the card.
    await start(TAKE_ACTION, { ...asked, shown }).finally(reload);
  }

  const isKnown = stored.value !== undefined || stored.error !== undefined;
  const spending = jobs.map((job) => (isUnfinished(job) ? job.progress?.phase : job.id));
  return {
    ...{ jobs, cancel, dismiss, generate, reload },
    series: isKnown ? groupIntoSeries(made, jobs) : undefined,
    version: [status.version, round, isShown, ...spending].join(),
    error: stored.error ?? error,
    offerFor: (asked) => request('POST', `${path}/offer`, asked),
  };
}

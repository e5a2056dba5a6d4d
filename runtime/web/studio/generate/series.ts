import type { Progress } from '../../../../sdk/requests.js';
import type { Take, TakeRequest } from '../../../http/studio/page-data.js';

/** A call that is running, or that failed. */
export interface Call extends TakeRequest {
  model: string;
  progress?: Progress;
  error?: unknown;
  stop(): void;
}

export type Entry = Take | Call;

/** The takes of one request, in the order of their numbers. */
export interface Series {
  key: string;
  entries: [Entry, ...Entry[]];
}

type Keyed = TakeRequest & { model: string };

const seriesKey = ({ slot, model, input }: Keyed): string => JSON.stringify([slot, model, input]);

export const takeKey = (entry: Keyed): string => `${entry.take} ${seriesKey(entry)}`;

/** The latest request comes first. A further take leaves its series in place, under the pointer. */
export function groupIntoSeries(takes: readonly Take[], calls: readonly Call[]): Series[] {
  const byTime = takes.toSorted((a, b) => a.answeredAt.localeCompare(b.answeredAt));
  const groups = new Map<string, Map<number, Entry>>();
  for (const entry of [...byTime, ...calls]) {
    const key = seriesKey(entry);
    const group = groups.get(key) ?? new Map<number, Entry>();
    if (entry.take === 1) groups.delete(key);
    groups.set(key, group.set(entry.take, entry));
  }
  return [...groups].reverse().map(([key, group]) => ({
    key,
    entries: [...group.values()].sort((a, b) => a.take - b.take) as Series['entries'],
  }));
}

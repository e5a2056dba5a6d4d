// What the routes of the Assets view tell the page. It is bundled into the page, so it imports only types.
import type { MediaKind } from '../../../../../sdk/requests.js';

/** `skipped` is an asset that references a failed one. */
export type AssetState = 'ready' | 'new' | 'stale' | 'failed' | 'skipped';

/** What the sheet counts and filters by. An asset whose last new take failed is both `ready` and `failed`. */
export type StateGroup = 'ready' | 'to-make' | 'failed';

export interface ShownFile {
  id: string;
  mime: string;
  url: string;
}

export interface SheetItem {
  name: string;
  kind: MediaKind;
  state: AssetState;
  /** Why it is not ready. */
  why?: string;
  /** Why the last try for another take failed. */
  failedTake?: string;
  /** A build would leave it as it is, such as for a file that someone edited. */
  isBlocked: boolean;
  /** It is kept, although its slot has changed since. */
  canRefresh: boolean;
  /** Its prompt, or what is spoken. A page of the sheet has only the two ends of a long one. */
  words: string;
  speaker?: string;
  /** As in `lines.csv, row 14`. */
  place: string;
  references: string[];
  /** What the pack holds now, which for a stale asset is the old result. */
  files: ShownFile[];
  take?: number;
  madeBy?: string;
  warnings: string[];
}

/** One page of the contact sheet. */
export interface Sheet {
  manifest: string;
  isMissing: boolean;
  /** What keeps the manifest or the pack from being read, each with its file and line. */
  problems: string[];
  /** Of all assets, whatever the filters. */
  counts: Record<StateGroup | 'all' | 'refreshable', number>;
  /** How many assets of the pack the manifest no longer lists. */
  unlisted: number;
  items: SheetItem[];
  total: number;
  offset: number;
  /** The names on either side of this page. */
  before?: string;
  after?: string;
}

export interface AssetDetail {
  item: SheetItem;
  /** Empty where there is only the one in the pack. `files` is empty for a take that this store does not have. */
  takes: { take: number; isChosen: boolean; byHand?: boolean; files: ShownFile[] }[];
  /** `size` is absent for a file that the next build makes. */
  outputs: { path: string; size?: number }[];
  /** Someone has changed its file in the pack. */
  isEdited: boolean;
  /** What another take costs. */
  reroll?: Plan;
  /** Why part of this is missing. */
  notes: string[];
}

/** What may cost money. A build with no name is of all assets. */
export type Purchase = { type: 'build'; name?: string; refresh?: boolean } | { type: 'reroll'; name: string };

export type Task = Purchase | { type: 'pick'; name: string; take: number } | { type: 'adopt'; name: string };

export interface Plan {
  /** A purchase starts only while its plan still has this. */
  fingerprint: string;
  /** What would be made. `cost` is absent where the slot tells no price. */
  steps: { name: string; reason?: string; cost?: number }[];
  kept: number;
  /** Those that are known to fail, or that reference one. They are left as they are. */
  blocked: { name: string; why?: string }[];
  requests: number;
  /** How many of the requests `cost` leaves out. */
  unpriced: number;
  /** How many of them were cut off before, and may have been billed then. */
  resent: number;
  cost: number;
  /** How many output files would be made or removed, which is free. */
  outputs: number;
  /** How many assets a new take would make stale. */
  outdated: number;
  /** Where a budget would refuse part of it. They are outside the fingerprint, since any spending changes them. */
  warnings: string[];
}

/** A task that was started. One runs at a time. */
export interface Run {
  id: string;
  task: Task;
  state: 'queued' | 'running' | 'stopping' | 'stopped' | 'ended';
  /** Of the assets that were not up to date. */
  done: number;
  total: number;
  made: number;
  /** With those that were skipped. */
  failed: number;
  /** The asset that was done with last. */
  latest?: string;
  /** Once it has ended, these two are the ledger's figures. */
  spent: number;
  possiblySpent: number;
  /** How many of the assets that were made `spent` leaves out. */
  unpriced: number;
  /** The plan's cost. */
  limit: number;
  /** What ended the whole task. */
  error?: string;
  warnings: string[];
  /** How many assets a new take has made stale. */
  outdated: number;
}

export const isPending = ({ state }: Run): boolean => state !== 'ended' && state !== 'stopped';

/** What the page keeps asking for. */
export interface Activity {
  /** Changes whenever the sheet may have. */
  version: string;
  /** Another process is writing to the pack. */
  isLocked: boolean;
  /** Oldest first, since the queue was last empty. */
  runs: Run[];
}

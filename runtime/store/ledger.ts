import type { MediaErrorCode, MediaKind, MediaRef, TranscriptSegment, Usage } from '../../sdk/index.js';

/** The scope of slots with `reuse = "shared"`. A session's scope has a colon, so the two never meet. */
export const SHARED_SCOPE = 'shared';

export function scopeOf(session: { id: string; incarnation: number }): string {
  return `${session.id}:${session.incarnation}`;
}

/** At most one live attempt has a given key. */
export interface AttemptKey {
  scope: string;
  pluginId: string;
  promptHash: string;
}

export type AttemptState = 'queued' | 'submitting' | 'pending' | 'saving' | 'done' | 'failed' | 'unknown';

/** One file of a batch on its way into the store. */
export interface SavedOutput {
  link?: { url: string; mime?: string };
  /** `meta` holds what was measured from the bytes. */
  asset?: MediaRef;
}

export interface AttemptResult {
  /** In order. `meta` holds what was measured from the bytes. */
  assets: MediaRef[];
  /** For a request that was split: the files of each part. */
  parts?: { assetIds: string[] }[];
  transcript?: { text: string; segments?: TranscriptSegment[] };
}

/** Who asked, and of whom. It never holds the prompt. */
export interface AttemptDraft extends AttemptKey {
  id: string;
  sessionId: string;
  kind: MediaKind;
  slot: string;
  provider: string;
  model: string;
}

/** The fields that an attempt's holder may write. */
export interface AttemptProgress {
  state: AttemptState;
  /** Whether it still answers for its key. Once false, never true again. */
  live: boolean;
  /** The token of whoever drives it. Null once it is handed back. */
  holder: string | null;
  /** Requests that may have been billed. */
  submits: number;
  /** Whether the attempt's pin still holds bytes that no session has collected. */
  pinned: boolean;
  percent: number | null;
  task: unknown;
  outputs: SavedOutput[] | null;
  result: AttemptResult | null;
  warnings: string[];
  usage: Usage | null;
  error: { code: MediaErrorCode; message: string; status?: number; transient?: boolean } | null;
}

export interface Attempt extends AttemptDraft, AttemptProgress {
  /** By the database's clock, when the row was read. True also where there is no holder. */
  leaseExpired: boolean;
  /** How often it was taken from a holder that had stopped renewing. */
  takeovers: number;
  createdAt: number;
}

export interface Lease {
  token: string;
  ms: number;
}

export interface SpendingFilter {
  sessionId?: string;
  pluginId?: string;
  slot?: string;
  since?: Date;
  until?: Date;
}

/** One row per attempt to buy a result. Each method is one atomic step. */
export interface Ledger {
  /** The live attempt for a key. */
  find(key: AttemptKey): Promise<Attempt | null>;
  get(id: string): Promise<Attempt | null>;
  /** The latest attempt for a key that was submitted and is no longer live. */
  lastSubmitted(key: AttemptKey): Promise<Attempt | null>;
  /** The election: gives the new `queued` attempt, or null where the key has a live one. */
  open(draft: AttemptDraft, lease: Lease): Promise<Attempt | null>;
  /** Takes an unfinished attempt whose lease has run out, and clears its error. Null for the loser. */
  takeOver(id: string, lease: Lease): Promise<Attempt | null>;
  /** Writes, and renews the lease, only while `lease` is the holder's. Resolves to whether it was. */
  update(id: string, lease: Lease, changes: Partial<AttemptProgress>): Promise<boolean>;
  markCollected(id: string): Promise<void>;
  /** Stops an attempt from answering for its key, and forgets its result. Its usage stays. */
  retire(id: string): Promise<void>;
  /** Copies one scope's finished results to a fork, as rows that cost nothing. */
  inherit(fromScope: string, toScope: string, toSessionId: string): Promise<void>;
  /** Retires all but the shared attempts of a session. Gives the ids of those that may hold a pin. */
  release(sessionId: string): Promise<string[]>;
  /** Attempts that were submitted, oldest first. */
  spending(filter: SpendingFilter): Promise<Attempt[]>;
  /** Deletes rows from before `time` that hold neither a result nor a cost. Gives their number. */
  prune(time: number): Promise<number>;
}

/** What an update really changes: `undefined` means absent, and nothing brings an attempt back to life. */
export function effectiveChanges(changes: Partial<AttemptProgress>): [field: string, value: unknown][] {
  return Object.entries(changes).filter(
    ([field, value]) => value !== undefined && !(field === 'live' && value),
  );
}

export const FRESH_ATTEMPT: Readonly<Omit<AttemptProgress, 'holder'>> = {
  state: 'queued',
  live: true,
  submits: 0,
  pinned: false,
  percent: null,
  task: null,
  outputs: null,
  result: null,
  warnings: [],
  usage: null,
  error: null,
};

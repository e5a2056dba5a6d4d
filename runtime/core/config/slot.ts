import type { FailureReason } from '../../../sdk/errors.js';
import type { Metadata } from '../../../sdk/media-store.js';
import type { MediaKind } from '../../../sdk/requests.js';
import type { Pricing } from '../../../wires/model.js';

/** What a provider allows one account, across all processes. */
export interface AccountLimit {
  concurrency?: number;
  perMinute?: number;
}

/** A working media slot: variables replaced, defaults applied and spellings normalised. */
export interface Slot {
  name: string;
  kind: MediaKind;
  /** Lower case. */
  provider: string;
  model: string;
  /** As written, else the well-known provider's. Normalised by `URL`, with no trailing slash. */
  baseUrl?: string;
  apiKey?: string;
  /** Where the key is looked for. */
  keyVariable?: string;
  /** Set where the key is missing. Such a slot still finds what it made earlier, and can send nothing. */
  keyProblem?: string;
  /** Names are in lower case. */
  headers: Record<string, string>;
  protocol?: string;
  wireId: string;
  /** `providerRequestMetadata` as plain JSON, without the keys that choose a wire. */
  wireMetadata: Metadata;
  /** Values for request fields that a call leaves out. */
  defaults: Metadata;
  timeoutMs: number;
  /** Equal for slots with the same provider, origin and key. It does not reveal the key. */
  account: string;
  /** The lowest that any slot of the account sets. */
  concurrency: number;
  /** The lowest that any slot of the account sets. */
  accountLimit?: AccountLimit;
  maxWaitMs?: number;
  retryUnknown: boolean;
  fallbackOn: readonly FailureReason[];
  /** From a plugin's name for a voice, in lower case, to the provider's. */
  voices: ReadonlyMap<string, string>;
  /** From a written word to the spelling that is sent in its place. */
  pronounce: ReadonlyMap<string, string>;
  reuse: 'session' | 'shared';
  /** Each is a `URL.origin`. */
  allowOrigins: string[];
  maxBatch?: number;
  maxTextLength?: number;
  maxUploadBytes?: number;
  maxUploadSeconds?: number;
  pricing?: Pricing;
}

/** A cap on spending. A call that would pass it fails with `BUDGET_EXCEEDED`, and costs nothing. */
export interface Budget {
  /** In the currency of the slots' `pricing`. */
  limit: number;
  /** Who gets a limit of their own. Default `all`: one limit for everything. */
  per?: 'all' | 'payer' | 'session' | 'plugin';
  /** When spending starts again from nothing, in UTC. Default `total`: never. */
  period?: 'total' | 'day' | 'month';
  /** The slots whose spending counts. Default: every slot. */
  slots?: readonly string[];
}

export interface ConfigProblem {
  /** An error stops its slot; a warning does not. */
  severity: 'error' | 'warning';
  slot?: string;
  key?: string;
  /** Names the slot, the key, the cause and the remedy. */
  message: string;
}

/** What may be shown of a media slot, working or broken. */
export interface SlotSummary {
  name: string;
  kind?: MediaKind;
  provider?: string;
  model?: string;
  wireId?: string;
  keyVariable?: string;
  key: 'set' | 'missing' | 'not-needed';
}

export interface Config {
  /** The folder of the file, or the working directory for a configuration given as text. */
  directory: string;
  /** `[mediawire] plugins`, as written. */
  plugins: string[];
  /** In the file's order. */
  slots: SlotSummary[];
  /** The tables under `[covel]` that were passed over as text models' slots. */
  textSlots: string[];
  problems: ConfigProblem[];
  budgets: Budget[];
  /** A budget that cannot be read stops all spending, so that a typo never lifts a cap. */
  budgetErrors: string[];
  /** Gives the same object each time. Throws `CONFIG_ERROR` with all of that slot's errors. */
  resolve(kind: MediaKind, presetId?: string): Slot;
  /** The slot, then the fallbacks that work. It throws as `resolve` does, except for a missing key. */
  chain(kind: MediaKind, presetId?: string): [Slot, ...Slot[]];
}

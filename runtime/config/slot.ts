import type { Metadata } from '../../sdk/media-store.js';
import type { MediaKind } from '../../sdk/requests.js';

/** What one unit of work costs, in the currency of the bill. */
export interface Pricing {
  perImage?: number;
  perCall?: number;
  perKChars?: number;
  perSecond?: number;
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
  retryUnknown: boolean;
  reuse: 'session' | 'shared';
  /** Each is a `URL.origin`. */
  allowOrigins: string[];
  maxBatch?: number;
  maxTextLength?: number;
  pricing?: Pricing;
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
  problems: ConfigProblem[];
  /** Gives the same object each time. Throws `CONFIG_ERROR` with all of that slot's errors. */
  resolve(kind: MediaKind, presetId?: string): Slot;
}

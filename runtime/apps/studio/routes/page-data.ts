// What the private routes tell the page. It is bundled into the page, so it imports only types.

import type { UserContent } from '../../../../sdk/file-store.js';
import type { MediaRef } from '../../../../sdk/media-store.js';
import type { Cue, Estimate, GenerateResult, MediaKind, Progress } from '../../../../sdk/requests.js';
import type { ConfigProblem, SlotSummary } from '../../../core/config/slot.js';
import type { ProviderSummary } from '../../../features/setup/addition.js';

export const MAX_UPLOAD_BYTES = 64 * 1024 * 1024;

/** The action of the job that makes a take. */
export const TAKE_ACTION = 'mediawire/take';

export interface SessionSummary {
  id: string;
  /** Tells a session from a deleted one that had its id. */
  incarnation: number;
  /** The ids of the plugins that it enables. Default: all. */
  plugins?: readonly string[];
}

export interface ActionSummary {
  /** `<pluginId>/<name>`. */
  id: string;
  description?: string;
  /** JSON Schema of the input. */
  schema?: object;
}

/** What the page keeps asking for, since another tab or an editor can change any of it. */
export interface Status {
  /** Changes with whatever could change a price: a slot, a key or a budget. */
  version: string;
  sessions: SessionSummary[];
  slots: SlotSummary[];
  /** The tables that were passed over as text models' slots. */
  textSlots: string[];
  problems: ConfigProblem[];
  /** The edits to the configuration or to a plugin that have not taken effect. */
  unapplied: string[];
  actions: ActionSummary[];
  providers: ProviderSummary[];
}

export interface ReloadReport {
  /** The listed plugins that now run as they are on disk. */
  loadedPlugins: string[];
  /** Each change that did not take effect, and what to do about it. */
  warnings: string[];
  /** What an addition wrote. */
  written?: string[];
}

/** The body of every refusal. */
export interface RefusalBody {
  error: string;
  code?: string;
  /** What is wrong with each field or attached file, by its name. */
  fields?: Record<string, string>;
  /** What a take costs now, where that is not what the person saw. */
  offer?: Offer;
}

/** A job as the public routes give it, and its input. */
export interface StudioJob<Input = unknown, Result = unknown> {
  id: string;
  action: string;
  status: 'queued' | 'running' | 'done' | 'failed' | 'cancelled';
  input: Input;
  progress?: Progress;
  result?: Result;
  error?: RefusalBody;
}

export interface TakeRequest {
  kind: MediaKind;
  slot: string;
  input: Record<string, unknown>;
  /** `next` is the first that nobody has asked for. */
  take: number | 'next';
}

/** What a take would be and cost, if it were asked for now. */
export interface Offer extends Estimate {
  /** Equal for the takes of one request, however it was spelt. It changes with whatever the slot adds to the request. */
  series: string;
  slot: string;
  model: string;
  take: number;
  /** How many of its requests may have been billed already, and would be paid for again. */
  resent: number;
  /** Whether the slot's wire can be made to vary. */
  acceptsSeed: boolean;
}

/** What the button showed. `series` is left out where the request was edited after it was priced. */
export type Shown = Pick<Offer, 'slot' | 'model' | 'cost' | 'resent'> & { series?: string };

/** A request, with what its slot made of it at the time. */
export interface PlannedTake extends Omit<TakeRequest, 'take'>, Pick<Offer, 'series' | 'model' | 'take'> {
  /** The slot's defaults that applied. */
  defaults?: Record<string, unknown>;
  /** The price that the person accepted. */
  price?: number;
  /** ISO 8601. */
  askedAt: string;
}

/** A request made in the studio, and one result of it. */
export interface Take extends PlannedTake {
  /** Unique in the session. */
  id: string;
  refs: MediaRef[];
  warnings: string[];
  source: GenerateResult['source'];
  /** What it cost when it was bought. */
  cost?: number;
  /** Of speech, or of a transcript. */
  cues?: Cue[];
  transcript?: string;
}

export type TakeJob = StudioJob<PlannedTake, Take>;

export interface TakeHistory {
  takes: Take[];
  /** Those that are unfinished, or that failed. */
  jobs: TakeJob[];
}

export interface Thread {
  messages: { id: string; content: UserContent[] }[];
  /** How much of the session's allowance for attachments is gone. */
  usedBytes: number;
}

/** Equal for two takes that gave the very same result. */
export const contentOf = ({ refs, transcript }: Pick<Take, 'refs' | 'transcript'>): string =>
  transcript ?? refs.map(({ id }) => id).join();

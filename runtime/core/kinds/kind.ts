import type { z } from 'zod';
import type { Cue, MediaRef, Metadata, TranscriptSegment, Usage, WireLimits } from '../../../sdk/index.js';
import type { CheckedMedia, SpooledMedia } from '../formats/check-media.js';
import type { MediaFacts, MediaFamily } from '../formats/inspection.js';

/** A file in a request: one that the session holds, or bytes. */
export type GivenFile = Pick<MediaRef, 'id'> | { data: Uint8Array; mimeType: string; fileName?: string };

/** A file that was made from one in a request. It is known by how it was made, as its bytes may differ each time. */
export interface DerivedFile {
  id: string;
  mime: string;
  size: number;
  read(): Promise<Uint8Array>;
}

/** A request's inputs, validated and normalised. Only those that the pipeline reads by name are listed. */
export interface Input {
  n?: number;
  seed?: number;
  durationSeconds?: number;
  [other: string]: unknown;
}

/** A file that a wire returned, or a link to it. */
export type Output = { bytes: Uint8Array; mime?: string } | { url: string; mime?: string };

export interface Transcript {
  text: string;
  segments?: TranscriptSegment[];
}

/** A wire's result, in one shape for every kind. */
export interface WireOutcome {
  outputs: Output[];
  transcript?: Transcript & { words?: TranscriptSegment[] };
  cues?: Cue[];
  usage?: Usage;
  warnings: string[];
}

/** When a stretch of the request's text is said. It is named by position, because the ledger keeps no prompts. */
export interface StoredCue {
  start: number;
  end: number;
  from: number;
  to: number;
  /** Where the provider's words are not in the request's text. */
  text?: string;
  /** It marks a part of a split request, not a timing of the provider's. */
  isPart?: boolean;
}

/** What is kept of a finished request. */
export interface Made {
  /** In order. `meta` holds what was measured from the bytes. */
  assets: MediaRef[];
  transcript?: Transcript;
  cues?: StoredCue[];
}

/** One of the requests that a larger one is bought as. */
export interface Part {
  /** Replaces those inputs of the whole. */
  input: Input;
  /** Sent, but not hashed. */
  hints?: Input;
  /** Replaces those files of the whole. */
  files?: Record<string, GivenFile | DerivedFile>;
  /** For parts that are otherwise the same request: its place, and how many results come before it. */
  position?: { index: number; offset: number };
  /** Its share of the whole, in any unit. */
  weight: number;
  /** Where it belongs in the whole, for the kind's own `join`. */
  placement?: { from?: number; pauseMs?: number; startSeconds?: number };
}

export interface Cuts {
  parts: Part[];
  /** The parts that an earlier release made. They are only looked up: one that was not paid for is cut afresh. */
  earlier?: (Part & { recut(): Part[] })[];
}

/** The settings that decide how a request's text is spelt for its provider. */
export interface Wording {
  pronounce: ReadonlyMap<string, string>;
  /** The extra fields of the slot and of the call. */
  extras: Metadata;
}

export interface WholeRequest {
  /** As it is sent. */
  input: Input;
  /** In the plugin's own words. */
  written: Input;
  wording: Wording;
  slotName: string;
  limits: WireLimits;
  /** Whether the slot's own `maxTextLength` says how text is cut. */
  hasOwnTextLimit: boolean;
  /** The format that the provider will answer in, where the call or the slot names one. */
  format?: string;
  isBuiltInWire: boolean;
  /** For a program that has to convert a file: where it is looked for, and what stops it. */
  env: Record<string, string | undefined>;
  signal: AbortSignal;
  files: Record<string, (DerivedFile & { load(): Promise<CheckedMedia> }) | undefined>;
}

export type AudioListener = (chunk: { mime: string; bytes: Uint8Array }) => void;

interface JoinTools {
  read(asset: MediaRef): Promise<Uint8Array>;
  keep(file: SpooledMedia): Promise<MediaRef>;
  onAudio?: AudioListener;
}

/** How a request that is too large for its provider is bought in parts. */
export interface Splitting {
  /** Undefined where it can be sent as it is. */
  split(whole: WholeRequest): Cuts | undefined | Promise<Cuts | undefined>;
  /** The parts come in order, each as soon as it is finished. */
  join(parts: AsyncIterable<Made & { part: Part }>, tools: JoinTools): Promise<Made>;
}

/** How a kind keeps the timings of its results. */
export interface Timing {
  store(input: Input, cues: readonly Cue[]): StoredCue[];
  restore(written: Input, made: Made, wording: Wording): { cues?: Cue[]; warnings: string[] };
}

/** What a slot's `pricing` can count, beside calls and tokens. */
export type Unit = 'images' | 'characters' | 'seconds';

/** All that the runtime knows of one kind of media. */
export interface Kind {
  /** The name of its wires' main method. */
  wireMethod: string;
  /** What its files must prove to be. Absent where it makes no files. */
  family?: MediaFamily;
  /** promptHash covers this schema's output, so a change to its normalisation changes stored hashes. */
  inputSchema: z.ZodType<Input> & { shape: object };
  /** The inputs that are files. */
  fileFields: Record<string, { family: MediaFamily; list?: boolean }>;
  replySchema: z.ZodType<WireOutcome>;
  /** Whether two slots that differ only by name make different results. Part of the stored format. */
  hashesSlotName: boolean;
  units: readonly Unit[];
  /** What a request will use, as far as its inputs tell. */
  expectedUsage(input: Input): Usage;
  /** Replaces the plugin's names for voices with the provider's. */
  withVoices?(input: Input, voiceFor: (name: string) => string): Input;
  /** The inputs with the slot's spellings. They are what is sent, and what is hashed. */
  reword?(written: Input, wording: Wording): Input;
  /** Mends a wire's result before it is kept. `expected` is what was measured from the request. */
  mend?(outcome: WireOutcome, expected: Usage): WireOutcome;
  splitting?: Splitting;
  timing?: Timing;
  /** A low estimate of the result's size, so that what cannot be stored is not bought. */
  leastBytes?(input: Input, format: string | undefined): number;
  /** Warnings for a file that is not what was asked for. Providers ignore many inputs in silence. */
  review?(input: Input, file: MediaFacts & { read(): Promise<Uint8Array> }): Promise<string[]>;
  /** For a kind that takes longer than the usual deadline. */
  timeoutMs?: number;
  /** For a kind whose files are larger than the usual limit. */
  maxResultBytes?: number;
}

import type { z } from 'zod';
import type {
  Cue,
  Estimate,
  GenerateResult,
  MediaRef,
  PluginContext,
  TranscriptionResult,
  TranscriptSegment,
  Usage,
} from '../../sdk/index.js';
import type { MediaFamily } from '../formats/invalid-media.js';

/** A file in a request: one that the session holds, or bytes. */
export type GivenFile = Pick<MediaRef, 'id'> | { data: Uint8Array; mimeType: string; fileName?: string };

/** A request's inputs, checked and respelt. Only those that the pipeline reads by name are listed. */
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
  transcript?: Transcript;
  cues?: Cue[];
  usage?: Usage;
  warnings: string[];
}

/** What a slot's `pricing` can count, beside calls and tokens. */
export type Unit = 'images' | 'characters' | 'seconds';

/** A kind's methods in a plugin's context. They check the request themselves. */
export interface KindCalls {
  generate(request: never): Promise<GenerateResult | TranscriptionResult>;
  estimate(request: never): Promise<Estimate>;
}

/** All that the runtime knows of one kind of media. */
export interface Kind {
  callsIn(ctx: PluginContext): KindCalls;
  /** The name of its wires' main method. */
  wireMethod: string;
  /** What its files must prove to be. Absent where it makes no files. */
  family?: MediaFamily;
  /** What this gives is what promptHash covers, so a change to a spelling rule changes stored hashes. */
  inputSchema: z.ZodType<Input>;
  /** The inputs that are files. */
  fileFields: Record<string, { family: MediaFamily; list?: boolean }>;
  /** The inputs that a slot's `defaults` may set. */
  slotDefaults: Record<string, z.ZodType>;
  replySchema: z.ZodType<WireOutcome>;
  /** Whether two slots that differ only by name make different results. Part of the stored format. */
  hashesSlotName: boolean;
  units: readonly Unit[];
  /** What a request will use, as far as its inputs tell. */
  expectedUsage(input: Input): Usage;
  /** For a kind that takes longer than the usual deadline. */
  timeoutMs?: number;
  /** For a kind whose files are larger than the usual limit. */
  maxResultBytes?: number;
}

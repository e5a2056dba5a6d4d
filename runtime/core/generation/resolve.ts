import { z } from 'zod';
import { hasCode, isMediaError, MediaError, messageOf } from '../../../sdk/errors.js';
import type { MediaKind, Metadata, Usage, WireFeature, WireLimits, WireParams } from '../../../sdk/index.js';
import type { CallOptions } from '../../../sdk/requests.js';
import type { Config, Slot } from '../config/slot.js';
import { KINDS } from '../kinds/index.js';
import type { Input, Wording } from '../kinds/kind.js';
import { type Priced, ratesFor } from '../ledger/pricing.js';
import { pluginMetadata } from '../media/provenance.js';
import { redact } from '../net/redact.js';
import type { MediaWire, WireGate, WireRegistry } from '../plugins/wire-registry.js';
import { parseInput } from '../validation/parse-input.js';
import { plainJson } from '../validation/plain-json.js';
import { type FileAccess, fileIds, type InputFiles, loadFiles, openFiles } from './input-files.js';

import { type Identity, promptHash } from './prompt-hash.js';

/** Passes the rest of a request through, for the kind's schema. */
export const callOptionsSchema = z.looseObject({
  presetId: z.string().optional(),
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: z
    .custom<NonNullable<CallOptions['onProgress']>>(
      (value) => typeof value === 'function',
      'must be a function',
    )
    .optional(),
  providerOptions: z.record(z.string(), z.unknown()).optional(),
  take: z.int().min(1).optional(),
  cacheOnly: z.boolean().optional(),
  metadata: z.unknown().optional(),
});

/** What a request of any kind may hold. */
export interface ParsedCallOptions extends CallOptions {
  metadata: Metadata;
  /** The rest of the request, which the kind's schema checks once the slot's defaults are known. */
  inputs: Metadata;
  startedAt: number;
}

export function parseCallOptions(kind: MediaKind, request: unknown): ParsedCallOptions {
  const parsed = parseInput(callOptionsSchema, request, `The ${kind} request`);
  const { presetId, signal, onProgress, providerOptions, take, cacheOnly, metadata, ...inputs } = parsed;
  const startedAt = Date.now();
  return {
    presetId,
    signal,
    onProgress,
    providerOptions,
    take,
    cacheOnly,
    metadata: pluginMetadata(metadata),
    inputs,
    startedAt,
  };
}

const PROVIDER_OPTIONS_LIMITS = { maxLength: 1024 * 1024, maxDepth: 32 };
const REFUSED_UNLESS_SUPPORTED: readonly WireFeature[] = ['references', 'mask', 'image'];
const DROPPED_UNLESS_SUPPORTED: readonly WireFeature[] = ['seed', 'speed', 'instructions', 'loop'];

/** A request bound to one slot and wire, with the hash under which its result is stored. */
export interface ResolvedRequest {
  slot: Slot;
  wire: MediaWire;
  promptHash: string;
  identity: Identity;
  /** The inputs in the plugin's own words, with the slot's defaults. */
  input: Input;
  wording: Wording;
  /** What the wire receives, apart from the files. */
  params: WireParams & Input;
  files: InputFiles;
  limits: WireLimits;
  warnings: string[];
  /** For a part: the promptHash of the request that it was split from. */
  wholeHash?: string;
  /** For a fallback: the slot that the call named. */
  fallbackFor?: Slot;
}

/** What a request is resolved against. */
export interface Bindings {
  config: Config;
  wires: WireRegistry;
  gate: WireGate;
  /** Absent where there is no session. */
  access?: FileAccess;
}

const SEED_COUNT = 2 ** 31;

/** The prices that apply to this very request. */
export function pricesOf({ slot, wire, params, files }: ResolvedRequest): Priced {
  return { kind: slot.kind, pricing: ratesFor(slot, wire, { ...params, ...fileIds(files) }) };
}

/** How many files a finished request has. */
export function fileCount({ slot, params }: ResolvedRequest): number {
  return KINDS[slot.kind].family ? (params.n ?? 1) : 0;
}

/** What the request will use, as far as that can be known beforehand. Only a recording has to be read for it. */
export async function expectedUsageOf({ slot, params, files }: ResolvedRequest): Promise<Usage> {
  const recordings = Object.entries(files).filter(
    ([, file]) => !Array.isArray(file) && file.family === 'audio',
  );
  return {
    ...KINDS[slot.kind].expectedUsage(params),
    ...(await loadFiles(Object.fromEntries(recordings))).usage,
  };
}

/** Derives a seed, so that takes or parts of one request differ. 31 bits, because every provider accepts that many. */
export function seedFrom(hash: string): number {
  return Number.parseInt(hash.slice(0, 8), 16) >>> 1;
}

export function definedFields<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}

function unsupported(features: readonly WireFeature[], input: Input, wire: MediaWire): WireFeature[] {
  return features.filter((feature) => input[feature] !== undefined && !wire.supports?.includes(feature));
}

/** Leaves out the inputs that the wire cannot honour, with a warning for each. */
export function honoured(input: Input, slot: Slot, wire: MediaWire): { input: Input; warnings: string[] } {
  const dropped = unsupported(DROPPED_UNLESS_SUPPORTED, input, wire);
  return {
    input: { ...input, ...Object.fromEntries(dropped.map((feature) => [feature, undefined])) },
    warnings: dropped.map((name) => `"${name}" was ignored: the wire "${slot.wireId}" cannot honour it.`),
  };
}

async function askWire(
  slot: Slot,
  wire: MediaWire,
  params: WireParams,
): Promise<[WireLimits, string | undefined]> {
  try {
    const { maxBatch, maxTextLength, maxUploadBytes, maxUploadSeconds } = slot;
    const limits = {
      ...wire.limits?.(slot.model),
      ...definedFields({ maxBatch, maxTextLength, maxUploadBytes, maxUploadSeconds }),
    };
    return [limits, await wire.fingerprint?.(params as never)];
  } catch (error) {
    if (isMediaError(error)) throw error;
    const reason = redact(messageOf(error), slot);
    throw new MediaError(
      'PLUGIN_ERROR',
      `The wire "${slot.wireId}" failed before sending anything: ${reason}`,
    );
  }
}

/** The inputs that are hashed, apart from files. Voice aliases are replaced by the provider's names. */
function hashedValues(input: Input, slot: Slot, wire: MediaWire): Input {
  const { fileFields, withVoices } = KINDS[slot.kind];
  const voiced = withVoices?.(input, (name) => slot.voices.get(name.toLowerCase()) ?? name) ?? input;
  // Where the wire has no timings, asking for them changes nothing that is bought.
  const left: string[] = [...Object.keys(fileFields), ...unsupported(['timestamps'], input, wire)];
  return Object.fromEntries(Object.entries(voiced).filter(([name]) => !left.includes(name)));
}

async function resolveRequest(
  slot: Slot,
  options: ParsedCallOptions,
  bindings: Bindings,
): Promise<ResolvedRequest> {
  const { take } = options;
  const kind = KINDS[slot.kind];
  const wire = bindings.wires.resolve(slot, bindings.gate);
  const withDefaults = { ...slot.defaults, ...definedFields(options.inputs) };
  const input = parseInput(kind.inputSchema, withDefaults, `The ${slot.kind} request`);
  const providerOptions =
    options.providerOptions &&
    (plainJson(options.providerOptions, 'providerOptions', PROVIDER_OPTIONS_LIMITS) as Metadata);

  const [refused] = unsupported(REFUSED_UNLESS_SUPPORTED, input, wire);
  if (refused) {
    const problem = `The wire "${slot.wireId}" of slot "${slot.name}" cannot use "${refused}"`;
    throw new MediaError('INVALID_REQUEST', `${problem}. Leave it out, or name a slot that can.`);
  }
  const wording = { pronounce: slot.pronounce, extras: { ...slot.wireMetadata, ...providerOptions } };
  const values = hashedValues(kind.reword?.(input, wording) ?? input, slot, wire);
  const { input: sent, warnings } = honoured(values, slot, wire);
  const params = definedFields<ResolvedRequest['params']>({
    ...sent,
    model: slot.model,
    providerRequestMetadata: slot.wireMetadata,
    providerOptions,
    configDir: bindings.config.directory,
  });

  const files = await openFiles(kind, input, bindings.access);
  const [limits, fingerprint] = await askWire(slot, wire, params);
  const identity = { input: { ...values, ...fileIds(files) }, providerOptions, take, fingerprint };
  const hash = promptHash(slot, identity);

  // Without a new seed, a deterministic provider would return the first take again, and bill for it.
  if (take !== undefined && take > 1 && wire.supports?.includes('seed'))
    params.seed =
      params.seed === undefined ? seedFrom(hash) : (params.seed + (take - 1) * (params.n ?? 1)) % SEED_COUNT;
  return { slot, wire, promptHash: hash, identity, input, wording, params, files, limits, warnings };
}

/** The request under each slot that can take it. Where none can, the first slot's objection is thrown. */
export async function resolveEach(
  kind: MediaKind,
  options: ParsedCallOptions,
  bindings: Bindings,
): Promise<[ResolvedRequest, ...ResolvedRequest[]]> {
  const slots = bindings.config.chain(kind, options.presetId);
  const [primary] = slots;
  const requests: ResolvedRequest[] = [];
  let objection: unknown;
  for (const slot of slots) {
    try {
      const request = await resolveRequest(slot, options, bindings);
      requests.push(slot === primary ? request : { ...request, fallbackFor: primary });
    } catch (error) {
      // A mistake in the slot that the call named is not hidden by buying from another.
      const isPassedOver =
        hasCode(error, 'INVALID_REQUEST') || (slot !== primary && !hasCode(error, 'STORE_ERROR'));
      if (!isPassedOver) throw error;
      objection ??= error;
    }
  }
  const [first, ...others] = requests;
  if (!first) throw objection;
  return [first, ...others];
}

/** Whether a call would find a slot with a wire and a key. */
export function canServe(
  kind: MediaKind,
  presetId: string | undefined,
  { config, wires, gate }: Bindings,
): boolean {
  const works = (check: () => unknown): boolean => {
    try {
      return Boolean(check());
    } catch {
      return false;
    }
  };
  return works(() => {
    const [primary, ...fallbacks] = config.chain(kind, presetId);
    wires.resolve(primary, gate);
    if (!primary.keyProblem) return true;
    return (
      primary.fallbackOn.includes('auth') &&
      fallbacks.some((slot) => !slot.keyProblem && works(() => wires.resolve(slot, gate)))
    );
  });
}

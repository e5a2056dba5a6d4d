import { isMediaError, MediaError, messageOf } from '../../../sdk/errors.js';
import type { MediaKind, Metadata, WireFeature, WireLimits, WireParams } from '../../../sdk/index.js';
import type { Config, Slot } from '../../config/slot.js';
import { KINDS } from '../../kinds/index.js';
import type { GivenFile, Input } from '../../kinds/kind.js';
import { redact } from '../../net/redact.js';
import type { MediaWire, WireGate, WireRegistry } from '../../plugins/wire-registry.js';
import { parseInput } from '../../validation/parse-input.js';
import { plainJson } from '../../validation/plain-json.js';
import type { CallRequest } from './call-options.js';
import { type FileAccess, type InputFile, openInputFile } from './input-files.js';
import { type Identity, promptHash } from './prompt-hash.js';

const PROVIDER_OPTIONS_LIMITS = { maxLength: 1024 * 1024, maxDepth: 32 };
const REFUSED_UNLESS_SUPPORTED: readonly WireFeature[] = ['references', 'mask', 'image'];
const DROPPED_UNLESS_SUPPORTED: readonly WireFeature[] = ['seed', 'speed', 'instructions', 'loop'];

/** A request, resolved: what to ask of which wire, and the hash that names the answer. */
export interface Job {
  slot: Slot;
  wire: MediaWire;
  promptHash: string;
  identity: Identity;
  /** What the wire receives, but for the files. */
  params: WireParams & Input;
  files: Record<string, InputFile | InputFile[]>;
  limits: WireLimits;
  warnings: string[];
}

/** What a request is resolved against. */
export interface Bindings {
  config: Config;
  wires: WireRegistry;
  gate: WireGate;
  /** Absent where there is no session. */
  access?: FileAccess;
}

/** How many files a finished job has. */
export function fileCount({ slot, params }: Job): number {
  return KINDS[slot.kind].family ? (params.n ?? 1) : 0;
}

/** A seed for a request that has none but must differ from its twin. Every provider takes 31 bits. */
export function seedFrom(hash: string): number {
  return Number.parseInt(hash.slice(0, 8), 16) >>> 1;
}

function definedFields<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}

async function openFiles(kind: MediaKind, input: Input, access?: FileAccess): Promise<Job['files']> {
  const files: Job['files'] = {};
  for (const [name, { family }] of Object.entries(KINDS[kind].fileFields)) {
    const given = input[name] as GivenFile | GivenFile[] | undefined;
    const open = (file: GivenFile): Promise<InputFile> => openInputFile(family, file, access);
    if (given) files[name] = await (Array.isArray(given) ? Promise.all(given.map(open)) : open(given));
  }
  return files;
}

async function askWire(
  job: Pick<Job, 'slot' | 'wire' | 'params'>,
): Promise<[WireLimits, string | undefined]> {
  const { slot, wire, params } = job;
  try {
    const own = wire.limits?.(slot.model);
    const { maxBatch = own?.maxBatch, maxTextLength = own?.maxTextLength } = slot;
    return [{ maxBatch, maxTextLength }, await wire.fingerprint?.(params as never)];
  } catch (error) {
    if (isMediaError(error)) throw error;
    const reason = redact(messageOf(error), slot);
    throw new MediaError(
      'PLUGIN_ERROR',
      `The wire "${slot.wireId}" failed before sending anything: ${reason}`,
    );
  }
}

export async function resolveJob(kind: MediaKind, request: CallRequest, bindings: Bindings): Promise<Job> {
  const {
    presetId,
    take,
    providerOptions: options,
    signal: _,
    onProgress: __,
    metadata: ___,
    cacheOnly: ____,
    ...given
  } = request;
  const slot = bindings.config.resolve(kind, presetId);
  const wire = bindings.wires.resolve(slot, bindings.gate);
  const withDefaults = { ...slot.defaults, ...definedFields(given) };
  const input = parseInput(KINDS[kind].inputSchema, withDefaults, `The ${kind} request`);
  const providerOptions =
    options && (plainJson(options, 'providerOptions', PROVIDER_OPTIONS_LIMITS) as Metadata);

  const isUnsupported = (feature: WireFeature): boolean =>
    input[feature] !== undefined && !wire.supports?.includes(feature);
  const refused = REFUSED_UNLESS_SUPPORTED.find(isUnsupported);
  if (refused) {
    const problem = `The wire "${slot.wireId}" of slot "${slot.name}" cannot use "${refused}"`;
    throw new MediaError('INVALID_REQUEST', `${problem}. Leave it out, or name a slot that can.`);
  }
  const dropped = DROPPED_UNLESS_SUPPORTED.filter(isUnsupported);

  const values = Object.fromEntries(
    Object.entries(input).filter(([name]) => !(name in KINDS[kind].fileFields)),
  );
  const params = definedFields<Job['params']>({
    ...values,
    ...Object.fromEntries(dropped.map((feature) => [feature, undefined])),
    model: slot.model,
    providerRequestMetadata: slot.wireMetadata,
    providerOptions,
    configDir: bindings.config.directory,
  });

  const files = await openFiles(kind, input, bindings.access);
  const [limits, fingerprint] = await askWire({ slot, wire, params });
  const ids = Object.fromEntries(
    Object.entries(files).map(([name, file]) => [
      name,
      Array.isArray(file) ? file.map(({ id }) => id) : file.id,
    ]),
  );
  const identity = { input: { ...values, ...ids }, providerOptions, take, fingerprint };
  const hash = promptHash(slot, identity);

  // A provider that is deterministic without a seed would sell the first take again.
  if (take !== undefined && take > 1 && wire.supports?.includes('seed')) params.seed ??= seedFrom(hash);

  const warnings = dropped.map(
    (name) => `"${name}" was ignored: the wire "${slot.wireId}" cannot honour it.`,
  );
  return { slot, wire, promptHash: hash, identity, params, files, limits, warnings };
}

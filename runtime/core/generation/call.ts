/* What the stages of one call pass to each other. */

import { randomUUID } from 'node:crypto';
import type { FailureReason } from '../../../sdk/errors.js';
import type { Metadata } from '../../../sdk/media-store.js';
import type { GenerateResult, MediaKind, Progress, Usage } from '../../../sdk/requests.js';
import { type Cap, spenderOf } from '../ledger/budgets.js';
import {
  type Attempt,
  type AttemptKey,
  type AttemptResult,
  SHARED_SCOPE,
  type Spender,
  scopeOf,
} from '../ledger/ledger.js';
import type { Caller } from '../media/caller.js';
import { HOST_PLUGIN_ID } from '../plugins/plugin-set.js';
import type { FileSink } from './file-sink.js';
import { type Bindings, type ParsedCallOptions, type ResolvedRequest, resolveEach } from './resolve.js';
import type { Services } from './services.js';

/** How the calls of one run may spend, what stops them, and who listens. */
export interface Policy extends Cap {
  signal?: AbortSignal;
  onProgress?: (progress: Progress, metadata: Metadata) => void;

  /** Never pay. */
  cacheOnly?: boolean;
  /** Send again a request that a dying process cut off, even one that this run was waiting for. */
  resendsCutOff?: boolean;
  /** When a person asked. A request that has failed at a possible cost since then is not sent again unasked. */
  askedAt?: number;
  /** The call may be a client's own repeat, so a short batch since `askedAt` answers it, even one that was collected. */
  mayBeRepeat?: boolean;
}

/** Who makes calls, and on what terms. */
export interface Origin {
  services: Services;
  /** Absent for the gateway, whose results are neither found again nor resumed. */
  caller?: Caller;
  files: FileSink;
  policy: Policy;
}

/** One request under one slot, and who wants it. A chain has one for each slot, and a split request one for each part. */
export interface GenerationCall extends Origin {
  request: ResolvedRequest;
  /** Whose results it can find, unless the slot shares them. */
  scope: string;
  /** The plugin's own description of the files. */
  metadata: Metadata;
  cacheOnly: boolean;
  /** A failure that cost money after this time is this call's failure too. */
  askedAt: number;
  /** How long it waited, as in a large batch, before any slot was tried. This counts towards each slot's `maxWaitMs`. */
  waitedMs?: number;
  /** The whole request's promptHash under each of the chain's other slots. */
  rivalHashes: readonly string[];
  /** Set if a fallback remains, with the failures that lead to it. A probe is sent even during a cooldown. */
  fallback?: { reasons: readonly FailureReason[]; isProbe: boolean };
  /** For a part: the money that its call has set aside. */
  reservationId?: string;
  spender(): Promise<Spender>;
}

/** A result whose files are in the store. */
export interface StoredResult extends AttemptResult {
  /** About the result itself. */
  warnings: string[];
  /** The ledger's row, unless the files were found by their metadata or just joined. */
  attempt?: Pick<Attempt, 'id' | 'pinned' | 'usage' | 'slot' | 'submits' | 'earlierLoss'>;
}

/** A result as one call got it. */
export interface Delivery extends StoredResult {
  source: Exclude<GenerateResult['source'], 'pack'>;
  /** Present where this call paid. */
  usage?: Usage;
  /** The caller's session holds and lists every file already. */
  held?: boolean;
  /** For a result that was just joined: its parts, and the pin of a file that was made from them. */
  joined?: { parts: StoredResult[]; pin: string };
}

/** One call for the slot that was named, and one for each of its fallbacks, in the order of trying. */
export async function resolveChain(
  kind: MediaKind,
  options: ParsedCallOptions,
  bindings: Bindings,
  origin: Origin,
): Promise<GenerationCall[]> {
  const { services, caller, policy } = origin;
  const requests = await resolveEach(kind, options, bindings);
  let spender: Promise<Spender> | undefined;
  const shared = {
    ...origin,
    scope: caller ? scopeOf(caller.session) : `gateway ${randomUUID()}`,
    metadata: options.metadata,
    cacheOnly: Boolean(services.cacheOnly || policy.cacheOnly || options.cacheOnly),
    askedAt: policy.askedAt ?? options.startedAt,
    spender: () =>
      (spender ??= spenderOf(services, caller?.pluginId ?? HOST_PLUGIN_ID, caller?.session, policy)),
  };
  // Slots that differ only by key or name have one hash.
  const isRival = (one: ResolvedRequest, other: ResolvedRequest): boolean =>
    one.promptHash !== other.promptHash;
  return requests.map((request) => ({
    ...shared,
    request,
    rivalHashes: requests.filter((other) => isRival(request, other)).map(({ promptHash }) => promptHash),
  }));
}

export function keyOf({ request, caller, scope }: GenerationCall): AttemptKey {
  return {
    scope: caller && request.slot.reuse === 'shared' ? SHARED_SCOPE : scope,
    pluginId: caller?.pluginId ?? HOST_PLUGIN_ID,
    promptHash: request.promptHash,
  };
}

export function resultOf(attempt: Attempt | null): StoredResult | undefined {
  if (attempt?.state !== 'done' || !attempt.result) return undefined;
  return { ...attempt.result, warnings: attempt.warnings, attempt };
}

/** A file's metadata. The plugin's own keys replace what was measured, and cannot forge the request's identity. */
export function fileMetadata(
  own: Metadata,
  measures: Metadata | undefined,
  { pluginId, promptHash }: AttemptKey,
): Metadata {
  return { ...measures, ...own, pluginId, promptHash };
}

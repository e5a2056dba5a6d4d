import { randomUUID } from 'node:crypto';
import type { Logger, Metadata, Usage } from '../../sdk/index.js';
import type { Lifecycle } from '../concurrency/lifecycle.js';
import type { Caller } from '../media/caller.js';
import type { Transport } from '../net/contract.js';
import type { Backend } from '../store/backend.js';
import {
  type Attempt,
  type AttemptDraft,
  type AttemptKey,
  type AttemptResult,
  type Lease,
  SHARED_SCOPE,
  scopeOf,
} from '../store/ledger.js';
import type { Job } from './1-resolve/resolve-request.js';
import type { Flights } from './2-look-up/single-flight.js';
import type { Permits } from './3-wait-for-turn/account-queue.js';

/** What one runtime's generations share. */
export interface Services {
  backend: Backend;
  transport: Transport;
  logger: Logger;
  leaseMs: number;
  lifecycle: Lifecycle;
  permits: Permits;
  flights: Flights<Batch>;
}

/** A job, and who wants it. */
export interface Order {
  services: Services;
  job: Job;
  caller: Caller;
  /** The plugin's own description of the files. */
  metadata: Metadata;
  isPart?: boolean;
}

/** A result whose files are in the store. */
export interface Batch extends AttemptResult {
  warnings: string[];
  /** The ledger's row, unless the files were found by their metadata. */
  attempt?: Pick<Attempt, 'id' | 'pinned' | 'usage'>;
}

/** A batch as one caller got it. */
export interface Delivery extends Batch {
  /** Present where this caller paid. */
  usage?: Usage;
  /** The caller's session holds and lists every file already. */
  held: boolean;
}

export function keyOf({ job, caller }: Order): AttemptKey {
  const scope = job.slot.reuse === 'shared' ? SHARED_SCOPE : scopeOf(caller.session);
  return { scope, pluginId: caller.pluginId, promptHash: job.promptHash };
}

export function draftOf(order: Order): AttemptDraft {
  const { kind, name: slot, provider, model } = order.job.slot;
  return {
    ...keyOf(order),
    id: randomUUID(),
    sessionId: order.caller.session.id,
    kind,
    slot,
    provider,
    model,
  };
}

export function newLease({ leaseMs }: Services): Lease {
  return { token: randomUUID(), ms: leaseMs };
}

export function batchOf(attempt: Attempt | null): Batch | undefined {
  if (attempt?.state !== 'done' || !attempt.result) return undefined;
  return { ...attempt.result, warnings: attempt.warnings, attempt };
}

/** What a file's metadata says of the request, after the plugin's own keys so that it cannot be forged. */
export function describe({ metadata, caller, job }: Order, measures: Metadata | undefined): Metadata {
  return { ...metadata, ...measures, pluginId: caller.pluginId, promptHash: job.promptHash };
}

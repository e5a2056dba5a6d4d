import { randomUUID } from 'node:crypto';
import { amended, MediaError } from '../../../sdk/errors.js';
import type { Usage } from '../../../sdk/index.js';
import { pause, withDeadline } from '../concurrency/abortable.js';
import type { Slot } from '../config/slot.js';
import { KINDS } from '../kinds/index.js';
import { type Allowance, allowanceOf, budgetExceeded, refuseUnlessCountable } from '../ledger/budgets.js';
import {
  type Attempt,
  type AttemptDraft,
  type Constraints,
  covers,
  type Election,
  type Lease,
  type OverBudget,
  type Spender,
} from '../ledger/ledger.js';
import { toMoney } from '../ledger/money.js';
import { estimateOf } from '../ledger/pricing.js';
import { callForFree } from '../net/invoke-wire.js';
import { sha256 } from '../store/bytes.js';
import { observeWait } from '../telemetry/observe-attempt.js';
import { activeTraceparent } from '../telemetry/spans.js';
import type { Turn } from './account-queue.js';
import { assignmentFor } from './attempt/assignment.js';
import { type AttemptEnd, runAttempt } from './attempt/run-attempt.js';
import { type GenerationCall, keyOf } from './call.js';
import { loadFiles } from './input-files.js';
import { fileCount, pricesOf, type ResolvedRequest } from './resolve.js';
import { newLease, retryDuringOutage } from './services.js';
import type { Flight } from './single-flight.js';

/** A hash of the settings that decide where a slot's tasks are polled. If it changes, old tasks cannot be collected. */
export function routeOf({ kind, wireId, baseUrl, protocol, model }: Slot): string {
  return sha256(JSON.stringify([kind, wireId, baseUrl, protocol, model])).slice(0, 16);
}

/** Who pays for the call, and the limits that cover it at this moment. */
export async function allowanceFor(call: GenerationCall): Promise<Allowance> {
  const allowance = await allowanceOf(call.services, await call.spender(), call.policy);
  // Check the session after reading the payer, because deleting a session deletes its payer too.
  await call.caller?.session.current();
  return {
    ...allowance,
    limits: allowance.limits.filter((limit) => covers(limit, slotNamesOf(call.request))),
  };
}

function slotNamesOf({ slot, fallbackFor }: ResolvedRequest): Pick<AttemptDraft, 'slot' | 'fallbackFor'> {
  return { slot: slot.name, fallbackFor: fallbackFor?.name ?? '' };
}

export function draftOf(call: GenerationCall, spender: Spender, expectedUsage: Usage = {}): AttemptDraft {
  const { request } = call;
  const { kind, provider, model, account } = request.slot;
  const prices = pricesOf(request);
  const estimate = estimateOf(prices, expectedUsage);
  return {
    ...keyOf(call),
    ...spender,
    ...slotNamesOf(request),
    ...{ id: randomUUID(), kind, provider, model, account },
    wholeHash: request.wholeHash ?? null,
    estimate: estimate === undefined ? null : toMoney(estimate),
    plan: {
      route: routeOf(request.slot),
      fileCount: fileCount(request),
      expectedUsage,
      rates: prices.pricing ?? {},
      traceparent: activeTraceparent(),
    },
    live: call.caller !== undefined,
    warnings: request.warnings,
  };
}

/** Three minutes outlasts a limit that counts by the minute, even with other processes competing for it. */
const DEFAULT_MAX_WAIT_MS = 180_000;
const MAX_WAIT_WITH_FALLBACK_MS = 5000;

/** Another slot of the chain was elected first. The call looks at the chain again, and follows that one. */
export class RivalAttempt extends Error {}

type Taken = { ended: 'taken'; attempt: Attempt | null };

export function refuseUnlessAllowedToSend({ cacheOnly, request: { slot } }: GenerationCall): void {
  if (cacheOnly) {
    const remedy = 'Make it once without cacheOnly (--frozen)';
    throw new MediaError(
      'NOT_CACHED',
      `This ${slot.kind} request has no result yet, and may not be bought. ${remedy}.`,
    );
  }
  if (slot.keyProblem) throw new MediaError('CONFIG_ERROR', slot.keyProblem, { reason: 'auth' });
}

/** The slot may have gone down while the call waited. */
function skipIfCooling({ services, request: { slot }, fallback }: GenerationCall): void {
  const reason = services.cooldowns.of(slot)?.reason;
  if (!reason || !fallback || fallback.isProbe || !fallback.reasons.includes(reason)) return;
  const message = `Slot "${slot.name}" was skipped, because it failed a moment ago (${reason}).`;
  throw new MediaError('PROVIDER_FAILED', message, { reason, transient: true });
}

/** The limits that this send must keep, read afresh for each send. */
async function constraintsFor(call: GenerationCall, expected: Usage): Promise<Allowance & Constraints> {
  const { slot } = call.request;
  const allowance = await allowanceFor(call);
  refuseUnlessCountable(allowance, slot.name, pricesOf(call.request), expected);
  return { ...allowance, accountLimit: slot.accountLimit };
}

/** One round of the election. It throws where the request may not be sent. */
async function stand(
  call: GenerationCall,
  flight: Flight,
  lease: Lease,
  expected: Usage,
): Promise<Exclude<Election, OverBudget | { outcome: 'rival' }>> {
  const { services, rivalHashes, reservationId } = call;
  const { backend, lifecycle } = services;
  const constraints = await constraintsFor(call, expected);
  for (const stop of [flight.unwanted(), lifecycle.closing]) stop.throwIfAborted();
  const draft = draftOf(call, constraints.spender, expected);
  const election = await backend.ledger
    .elect({ ...constraints, draft, lease, rivalHashes, reservationId, askedAt: call.askedAt })
    .catch((error: unknown) => {
      // The transaction may have committed though its reply was lost. Left there, the row would count as sent.
      const withdrawal = retryDuringOutage(services, () =>
        backend.ledger.withdraw(draft.id, lease, reservationId),
      );
      lifecycle.track(withdrawal.finally(services.leases.keep(lease.token)).catch(() => undefined));
      throw error;
    });
  if (election.outcome === 'over-budget') throw budgetExceeded(election, constraints);
  if (election.outcome === 'rival') throw new RivalAttempt();
  return election;
}

/** The wire's own look-ups and refusals. */
async function prepare(
  { services, request: { slot, wire } }: GenerationCall,
  flight: Flight,
  params: object,
): Promise<void> {
  if (!wire.prepare) return;
  const stops = [flight.unwanted(), services.lifecycle.closing];
  const message = `Slot "${slot.name}" was not ready within ${slot.timeoutMs} ms, so nothing was sent. Raise timeoutMs.`;
  const late = (): MediaError => new MediaError('TIMEOUT', message);
  await withDeadline(slot.timeoutMs, late, stops, (signal) =>
    callForFree(services.transport, { slot, wire, signal }, async (config, context) =>
      wire.prepare?.(config, params as never, context),
    ),
  ).catch((error: MediaError) => {
    for (const stop of stops) stop.throwIfAborted();
    throw amended(error, { slot: slot.name });
  });
}

/** Runs every check that costs nothing first, and only then writes the attempt's row and sends. */
async function sendOnce(
  call: GenerationCall,
  flight: Flight,
  turn: Turn,
  canWait: (ms: number) => boolean,
): Promise<AttemptEnd | Taken> {
  const { services, request, reservationId } = call;
  skipIfCooling(call);
  await call.files.assertRoom();
  const files = await loadFiles(request.files);
  const expected = { ...KINDS[request.slot.kind].expectedUsage(request.params), ...files.usage };
  const params = { ...structuredClone(request.params), ...files.loaded };
  await prepare(call, flight, params);
  const lease = newLease(services);

  let election = await stand(call, flight, lease, expected);
  if (election.outcome === 'account-full') {
    // The account is full in other processes. The call waits with no row.
    await observeWait(request.slot, 'account', async () => {
      while (election.outcome === 'account-full') {
        await pause(
          election.retryInMs * (1 + Math.random() / 100),
          flight.unwanted(),
          services.lifecycle.closing,
        );
        election = await stand(call, flight, lease, expected);
      }
    });
  }
  if (election.outcome !== 'won')
    return { ended: 'taken', attempt: 'attempt' in election ? election.attempt : null };

  const submission = { params, reservationId, canWait, constraints: () => constraintsFor(call, expected) };
  return runAttempt({ ...assignmentFor(call, flight, turn), submission }, election.attempt, lease);
}

/** Waits for the account's next turn, and sends. A request that is turned away as busy goes back to the queue. */
export async function sendInTurn(
  call: GenerationCall,
  flight: Flight,
): Promise<Exclude<AttemptEnd, { ended: 'throttled' }> | Taken> {
  const {
    services,
    request: { slot },
    fallback,
    waitedMs = 0,
  } = call;
  const maxWaitMs =
    slot.maxWaitMs ?? (fallback?.reasons.includes('busy') ? MAX_WAIT_WITH_FALLBACK_MS : DEFAULT_MAX_WAIT_MS);
  let throttledAt: number | undefined;
  function canWait(ms: number): boolean {
    throttledAt ??= performance.now();
    return performance.now() + ms - throttledAt < maxWaitMs;
  }

  for (;;) {
    // First, so that a flight which had followed another process knows a refusal to be its leader's alone.
    flight.report({ phase: 'queued' });
    refuseUnlessAllowedToSend(call);
    const { payer, sessionId } = await call.spender();
    const turn = await observeWait(slot, 'process', () =>
      services.accountQueues.waitForTurn({
        slot,
        payer,
        sessionId,
        signals: [flight.unwanted(), services.lifecycle.closing],
        maxWaitMs,
        waitedMs,
        hadTurn: throttledAt !== undefined,
      }),
    );
    // In a later turn of the event loop, so that a long queue of refusals does not hold it.
    const end = await sendOnce(call, flight, turn, canWait).finally(() => setImmediate(turn.end));
    if (end.ended !== 'throttled') return end;
  }
}

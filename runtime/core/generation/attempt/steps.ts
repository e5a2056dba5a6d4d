/*
 * Takes an attempt from the state it is in to `done`: submit, poll, store, settle. A first run and a recovery are
 * the same code: each step starts from the row, and writes the row before the next step depends on it.
 */

import { hasCode, MediaError } from '../../../../sdk/errors.js';
import type { MediaRef } from '../../../../sdk/media-store.js';
import type { Usage } from '../../../../sdk/requests.js';
import type { WireParams } from '../../../../sdk/wire.js';
import { allFinished } from '../../concurrency/all-finished.js';
import { KINDS } from '../../kinds/index.js';
import type { WireOutcome } from '../../kinds/kind.js';
import type { Attempt, SavedOutput } from '../../ledger/ledger.js';
import { pricedUsage } from '../../ledger/pricing.js';
import { withProvenance } from '../../media/provenance.js';
import { pinFor } from '../../store/pins.js';
import { inSpan } from '../../telemetry/spans.js';
import { fileMetadata } from '../call.js';
import { bytesOf } from '../file-sink.js';
import { retryDuringOutage } from '../services.js';
import { type Assignment, type AttemptLease, pricesWhenSent } from './assignment.js';
import {
  connectWire,
  isIdempotent,
  type Pending,
  pollToEnd,
  type Reply,
  submitUntilAnswered,
  type WireConnection,
} from './call-wire.js';
import {
  type CheckedOutput,
  checkOutput,
  countWarnings,
  createOverflowFiles,
  type OverflowFiles,
} from './outputs.js';
import { maskKey, unmaskKey, withoutPrompt } from './secrets.js';

const MAX_WARNINGS = 50;
/** Far above any real usage, and low enough that no sum of such figures overflows. */
const MAX_REPORTED = 1e15;

/** One holder's work on an attempt. */
interface Work extends Assignment {
  lease: AttemptLease;
  attempt: Attempt;
  signal: AbortSignal;
  overflow: OverflowFiles;
}

/** Adds warnings in memory. The next write saves them, including the write that records a failure. */
function warn({ attempt, input }: Work, added: readonly string[]): void {
  const all = [...attempt.warnings, ...added.map((warning) => withoutPrompt(warning, input))];
  attempt.warnings = [...new Set(all)].slice(0, MAX_WARNINGS);
}

/** The provider has answered with the first request's result, so the earlier attempts cost nothing more. */
async function settleRepeats({ services, attempt, lease }: Work): Promise<void> {
  const repeats = attempt.plan?.repeats ?? [];
  if (repeats.length === 0) return;
  await lease.write({ earlierLoss: null });
  for (const id of repeats) await retryDuringOutage(services, () => services.backend.ledger.settle(id, 0));
}

async function submit(work: Work, wire: WireConnection, params: WireParams): Promise<Reply> {
  const { services, slot, flight, turn, attempt, signal } = work;
  const payer = flight.choosePayer();
  payer?.onSend(attempt);
  flight.report({ phase: 'submitted' });
  // A repeat would play its audio twice, so a request that may be repeated is not streamed.
  const reply = await inSpan('submit', () =>
    isIdempotent(work)
      ? submitUntilAnswered(() => wire.submit(params), signal)
      : wire.submit(params, payer?.onAudio),
  );
  turn.accepted();
  services.cooldowns.noteSuccess(slot);
  return reply;
}

async function saveTask(work: Work, { task, percent, warnings }: Pending): Promise<void> {
  const { slot, flight, lease, attempt } = work;
  const known = JSON.stringify([attempt.task, attempt.percent, attempt.account, attempt.warnings]);
  warn(work, warnings);
  // Record this slot's account: if its key can poll the task, it belongs to the account that started it.
  const latest = {
    task: maskKey(task, slot),
    percent: percent ?? null,
    account: slot.account,
    warnings: attempt.warnings,
  };
  if (attempt.state !== 'pending') await lease.write({ state: 'pending', ...latest });
  else if (JSON.stringify(Object.values(latest)) !== known) await lease.write(latest);
  flight.report({ phase: 'polling', ...(percent !== undefined && { percent }) });
}

function poll(work: Work, wire: WireConnection, from: Pending): Promise<WireOutcome> {
  const { closing, halted } = work.services.lifecycle;
  work.turn.polling();
  // At a shutdown a task is handed to the next process, unless none could resume it.
  const signals = { signal: work.signal, stop: work.attempt.live ? closing : halted };
  return inSpan('poll', () => pollToEnd(wire, from, signals, (pending) => saveTask(work, pending)));
}

async function submitAndPoll(work: Work): Promise<WireOutcome> {
  const { slot, flight, submission, lease, attempt, signal, overflow } = work;
  const wire = connectWire(work, lease, signal, overflow);
  if (!submission) {
    flight.report({ phase: 'polling', ...(attempt.percent !== null && { percent: attempt.percent }) });
    return poll(work, wire, { task: unmaskKey(attempt.task, slot), retryAfterMs: 0, warnings: [] });
  }
  const reply = await submit(work, wire, submission.params);
  if ('task' in reply) await saveTask(work, reply);
  if (isIdempotent(work)) await settleRepeats(work);
  return 'task' in reply ? poll(work, wire, reply) : reply;
}

async function store(work: Work, file: CheckedOutput, index: number): Promise<MediaRef> {
  const { attempt, input, slot } = work;
  const origin = {
    session: work.sessionId ?? attempt.sessionId,
    batch: attempt.id,
    index,
    measures: { ...file.measures },
    part: attempt.wholeHash ? true : undefined,
  };
  try {
    if (input)
      warn(work, (await KINDS[slot.kind].review?.(input, { ...file, read: () => bytesOf(file) })) ?? []);
    const meta = withProvenance(fileMetadata(work.metadata, file.measures, attempt), origin);
    return await work.files.keep(file, pinFor(attempt.id), meta);
  } finally {
    await file.dispose?.();
  }
}

function reportedUsage({ usage }: WireOutcome): Usage {
  const given = Object.entries(usage ?? {}).filter(([, amount]) => amount !== undefined);
  return Object.fromEntries(given.map(([unit, amount]) => [unit, Math.min(amount, MAX_REPORTED)]));
}

/** Stores the bytes that came with the reply, and gives the links that are still to be fetched. */
async function receive(work: Work, outcome: WireOutcome): Promise<SavedOutput[]> {
  const { attempt, plan, slot, signal, overflow } = work;
  const delivered: Usage = plan.expectedUsage.images ? { images: outcome.outputs.length } : {};
  attempt.billed = 'yes';
  attempt.usage = pricedUsage(
    pricesWhenSent(work, attempt),
    { ...plan.expectedUsage, ...delivered },
    reportedUsage(outcome),
  );
  warn(work, [...outcome.warnings, ...countWarnings(plan.fileCount, outcome.outputs.length)]);
  const outputs = outcome.outputs.slice(0, plan.fileCount);
  const files = await Promise.all(
    outputs.map((output) => ('bytes' in output ? checkOutput(work, output, signal, overflow) : undefined)),
  );
  return allFinished(
    outputs.map(async (output, index) => {
      const file = files[index];
      return file
        ? { asset: await store(work, file, index) }
        : { link: maskKey(output as SavedOutput['link'], slot) };
    }),
  );
}

/** Pins again what an earlier holder stored, unless cleanup has taken it since. */
async function repin({ services, attempt }: Work, { link, asset }: SavedOutput): Promise<SavedOutput> {
  const { store } = services.backend;
  try {
    if (asset) await store.addRef(asset.id, pinFor(attempt.id));
    return { link, asset: asset && (await store.exists(asset.id)) ? asset : undefined };
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND')) return { link };
    throw error;
  }
}

async function download(work: Work, outputs: SavedOutput[], index: number): Promise<MediaRef> {
  const { link, asset } = outputs[index] ?? {};
  if (asset) return asset;
  if (!link) {
    throw new MediaError(
      'DOWNLOAD_FAILED',
      'A file of this result was deleted before it was collected. Repeating the call pays again.',
    );
  }
  const stored = await store(work, await checkOutput(work, unmaskKey(link, work.slot), work.signal), index);
  // A link may work only once, so each file is written down as it arrives.
  outputs[index] = { link, asset: stored };
  await work.lease.write({ outputs: [...outputs], warnings: work.attempt.warnings });
  return stored;
}

function finalUsage(work: Work, reported: Usage, assets: readonly MediaRef[]): Usage {
  const { plan, attempt } = work;
  const durationMs = assets[0]?.meta?.durationMs;
  const seconds = typeof durationMs === 'number' ? durationMs / 1000 : undefined;
  return pricedUsage(
    pricesWhenSent(work, attempt),
    { ...plan.expectedUsage, images: attempt.usage?.images },
    reported,
    seconds,
  );
}

/** Without an outcome, it goes on from the links that the row holds. */
async function storeAndSettle(work: Work, outcome: WireOutcome | undefined): Promise<void> {
  const { slot, input = {}, lease, attempt, plan } = work;
  work.flight.report({ phase: 'saving' });
  const outputs = outcome
    ? await receive(work, outcome)
    : await Promise.all((attempt.outputs ?? []).map((output) => repin(work, output)));
  const cues = outcome?.cues ? KINDS[slot.kind].timing?.store(input, outcome.cues) : attempt.result?.cues;
  const reported = outcome ? reportedUsage(outcome) : (attempt.result?.reported ?? attempt.usage ?? {});
  const paid = { billed: 'yes', task: null } as const;
  if (outputs.some(({ asset }) => !asset)) {
    const { usage, warnings } = attempt;
    const result = { assets: [], cues, reported };
    await lease.write({
      ...paid,
      state: 'saving',
      pinned: true,
      outputs: [...outputs],
      result,
      usage,
      warnings,
    });
  }

  const assets = await allFinished(outputs.map((_, index) => download(work, outputs, index)));
  await lease.write({
    ...paid,
    state: 'done',
    leaseToken: null,
    outputs: null,
    pinned: assets.length > 0,
    result: { assets, transcript: outcome?.transcript, cues },
    usage: finalUsage(work, reported, assets),
    warnings: attempt.warnings,
    ...(assets.length < plan.fileCount && { live: false }),
  });
}

export async function runSteps(
  assignment: Assignment,
  lease: AttemptLease,
  signal: AbortSignal,
): Promise<void> {
  const { attempt } = lease;
  const plan = { ...assignment.plan, ...attempt.plan };
  const work = {
    ...assignment,
    plan,
    lease,
    attempt,
    signal,
    overflow: createOverflowFiles(assignment.files),
  };
  try {
    const answer = attempt.state === 'saving' ? undefined : await submitAndPoll(work);
    const outcome = answer && (KINDS[work.slot.kind].mend?.(answer, plan.expectedUsage) ?? answer);
    await inSpan('store', () => storeAndSettle(work, outcome));
  } finally {
    await work.overflow.dispose();
  }
}

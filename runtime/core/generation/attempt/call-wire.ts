import { z } from 'zod';
import { amended, hasCode, isMediaError, MediaError, messageOf } from '../../../../sdk/errors.js';
import type { MediaKind, SpeechParams, SpeechWire, WireMethod, WireParams } from '../../../../sdk/index.js';
import { safeParse } from '../../../../sdk/safe-parse.js';
import { abortable, pause } from '../../concurrency/abortable.js';
import { openLiveAudio } from '../../formats/live-audio.js';
import { KINDS } from '../../kinds/index.js';
import type { AudioListener, WireOutcome } from '../../kinds/kind.js';
import { amount, warnings } from '../../kinds/reply-fields.js';
import type { ExchangeOptions, Pacing } from '../../net/contract.js';
import { invokeWire, WireFailure, type WireWork } from '../../net/invoke-wire.js';
import { redact } from '../../net/redact.js';
import { gather } from '../../store/bytes.js';
import { plainJson } from '../../validation/plain-json.js';
import type { Assignment, AttemptLease } from './assignment.js';
import { MAX_RESULT_BYTES, type OverflowFiles } from './outputs.js';

const TASK_LIMITS = { maxLength: 64 * 1024, maxDepth: 32 };

export interface Pending {
  task: unknown;
  retryAfterMs?: number;
  percent?: number;
  warnings: string[];
}

export type Reply = WireOutcome | Pending;

const pendingSchema = z.object({
  task: z.unknown().refine((task) => task !== undefined),
  retryAfterMs: amount,
  percent: amount.transform((percent) => percent && Math.min(100, Math.round(percent))),
  warnings,
});

function parseReply(kind: MediaKind, wireId: string, returned: unknown): Reply {
  const finished = safeParse(KINDS[kind].replySchema, returned);
  if (finished.success) return finished.data;
  const pending = pendingSchema.safeParse(returned).data;
  if (pending) return { ...pending, task: plainJson(pending.task, `The task of "${wireId}"`, TASK_LIMITS) };
  const field = finished.error.issues[0]?.path.join('.') || 'result';
  const remedy = "Check the slot's model, and what the wire returns";
  throw new MediaError('PROVIDER_FAILED', `The wire "${wireId}" gave no usable "${field}". ${remedy}.`);
}

/** Quick for tasks of a second or two, and still gentle on tasks of minutes. */
const FIRST_POLL_MS = 250;
const SLOWEST_POLL_MS = 5000;
const MAX_RETRY_AFTER_MS = 60_000;

/** The transport has retried each of these already. The task stays for the next call. */
const MAX_POLL_FAILURES = 5;
/** The pauses before each repeat of an idempotent submit. */
const REPEAT_AFTER_MS = [250, 1000];

/** One attempt's dealings with its wire. Every failure of the wire is a {@link WireFailure}. */
export interface WireConnection {
  /** With `onAudio`, a speech wire streams if it can. */
  submit(params: WireParams, onAudio?: AudioListener): Promise<Reply>;
  poll(task: unknown): Promise<Reply>;
}

async function relay(
  stream: Awaited<ReturnType<NonNullable<SpeechWire['stream']>>>,
  onAudio: AudioListener,
  signal: AbortSignal,
): Promise<unknown> {
  const live = openLiveAudio(stream.mimeType);
  async function* heard(): AsyncIterable<Uint8Array> {
    for await (const chunk of stream.audio) {
      signal.throwIfAborted();
      // A copy, because the listener or the wire may go on to change the bytes.
      yield Uint8Array.from(chunk);
      const audible = await live.push(Uint8Array.from(chunk));
      if (audible) onAudio(audible);
    }
  }
  const data = await gather(heard(), MAX_RESULT_BYTES).catch((error: unknown) => {
    // A stream is the provider's answer, even where the transport saw no request.
    const isJudged = isMediaError(error) || signal.aborted;
    throw isJudged
      ? error
      : new MediaError(
          'OUTCOME_UNKNOWN',
          `The audio broke off, and may have been billed: ${messageOf(error)}`,
        );
  });
  return { audio: { data, mimeType: stream.mimeType }, usage: stream.usage, warnings: stream.warnings };
}

function readReply({ slot, wire }: Assignment, returned: unknown): Reply {
  try {
    const reply = parseReply(slot.kind, slot.wireId, returned);
    if ('task' in reply && !wire.poll) throw new Error('It returned a task but has no poll method.');
    return { ...reply, warnings: reply.warnings.map((warning) => redact(warning, slot)) };
  } catch (error) {
    const lost = `The wire "${slot.wireId}" returned a task that cannot be polled. ${messageOf(error)}`;
    const failure = hasCode(error, 'PROVIDER_FAILED') ? error : new MediaError('PLUGIN_ERROR', lost);
    // The wire took the provider's answer for a success, so the work may well be billed.
    throw new WireFailure({
      error: amended(failure as MediaError, { billed: 'maybe' }),
      outcome: 'unknown',
    });
  }
}

export function connectWire(
  assignment: Assignment,
  lease: AttemptLease,
  signal: AbortSignal,
  overflow: OverflowFiles,
): WireConnection {
  const { services, slot, wire, flight, turn, submission } = assignment;
  const isWanted = (): boolean => !flight.unwanted().aborted && !services.lifecycle.closing.aborted;
  const { id: attemptId, plan } = lease.attempt;
  const ids = { attemptId, idempotencyKey: plan?.repeats?.[0] ?? attemptId };
  // Audio wires join and convert what they read, so they need it in memory.
  const outlets = KINDS[slot.kind].family === 'audio' ? undefined : overflow;
  const pacing: Pacing = {
    onBusy: turn.slowDown,
    beforeResend: () => lease.countResend(submission?.constraints ?? (async () => ({ limits: [] })), signal),
  };

  let calls = 0;

  async function call(step: ExchangeOptions['step'], method: WireWork<unknown>): Promise<Reply> {
    const resends = lease.attempt.submits - 1;
    // A later submit repeats an idempotent one, to fetch what may be paid for.
    const closing = calls++ === 0 ? services.lifecycle.closing : undefined;
    const invocation = { slot, wire, ids, outlets, step, signal, isWanted, closing, pacing, resends };
    return readReply(assignment, await invokeWire(services.transport, invocation, method));
  }

  return {
    submit: (params, onAudio) =>
      call('submit', async (config, context) => {
        // A stream has no timings.
        if (onAudio && 'stream' in wire && wire.stream && !('timestamps' in params)) {
          return relay(await wire.stream(config, params as SpeechParams, context), onAudio, signal);
        }
        const method = Reflect.get(wire, KINDS[slot.kind].wireMethod) as WireMethod<unknown, unknown>;
        return method.call(wire, config, params, context);
      }),

    poll: (task) =>
      call('poll', async (config, context) => wire.poll?.(config, structuredClone(task), context)),
  };
}

/** Polls to the end. `stop` ends it early; `onPending` is awaited for each unfinished answer. */
export async function pollToEnd(
  wire: WireConnection,
  from: Pending,
  { signal, stop }: Record<'signal' | 'stop', AbortSignal>,
  onPending: (pending: Pending) => Promise<void>,
): Promise<WireOutcome> {
  let pending = from;
  for (let round = 0, failures = 0; ; round++) {
    const backoff = Math.min(FIRST_POLL_MS * 1.5 ** round, SLOWEST_POLL_MS);
    await pause(Math.min(pending.retryAfterMs ?? backoff, MAX_RETRY_AFTER_MS), signal, stop);
    let reply: Reply;
    try {
      reply = await abortable([stop], () => wire.poll(pending.task));
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof WireFailure) || error.verdict.outcome !== 'retry') throw error;
      const { error: failure, retryAfterMs = 0 } = error.verdict;
      pending = { ...pending, retryAfterMs: undefined };
      // A busy provider still has the task, so the call waits for it until the deadline.
      const isBrieflyBusy = failure.reason === 'busy' && retryAfterMs <= MAX_RETRY_AFTER_MS;
      if (isBrieflyBusy || ++failures < MAX_POLL_FAILURES) continue;
      throw error;
    }
    if (!('task' in reply)) return reply;
    failures = 0;
    pending = reply;
    await onPending(pending);
  }
}

export function isIdempotent({ wire, slot }: Assignment): boolean {
  return typeof wire.idempotent === 'function'
    ? wire.idempotent({ baseUrl: slot.baseUrl, protocol: slot.protocol })
    : wire.idempotent === true;
}

/** For a provider that answers a repeated key with its first result. If no repeat is answered, the first doubt stands. */
export async function submitUntilAnswered(submit: () => Promise<Reply>, signal: AbortSignal): Promise<Reply> {
  try {
    return await submit();
  } catch (first) {
    if (!(first instanceof WireFailure) || first.verdict.error.code !== 'OUTCOME_UNKNOWN') throw first;
    for (const ms of REPEAT_AFTER_MS) {
      const reply = await pause(ms, signal)
        .then(submit)
        .catch(() => undefined);
      if (reply) return reply;
    }
    throw first;
  }
}

import { randomUUID } from 'node:crypto';
import { hasCode, MediaError, messageOf } from '../../../sdk/errors.js';
import type { SpeechParams, SpeechWire, WireConfig, WireContext, WireMethod } from '../../../sdk/index.js';
import { abortable, pause } from '../../concurrency/abortable.js';
import { openLiveAudio } from '../../formats/live-audio.js';
import { KINDS } from '../../kinds/index.js';
import type { ExchangeOptions, Transport, Verdict } from '../../net/contract.js';
import { redact } from '../../net/redact.js';
import { gather } from '../../store/bytes.js';
import type { InputFile } from '../1-resolve/input-files.js';
import type { Job } from '../1-resolve/resolve-request.js';
import { type Finished, type Pending, parseReply, type Reply } from './wire-reply.js';

export const MAX_RESULT_BYTES = 256 * 1024 * 1024;

/** Quick for jobs of a second or two, and still gentle on jobs of minutes. */
const FIRST_POLL_MS = 250;
const SLOWEST_POLL_MS = 5000;
const MAX_RETRY_AFTER_MS = 60_000;

/** The transport has retried each of these already. The task stays for the next call. */
const MAX_POLL_FAILURES = 5;

export type AudioListener = (chunk: { mime: string; bytes: Uint8Array }) => void;

/** A wire's failure, with what it means for the bill. */
export class WireFailure extends Error {
  readonly verdict: Verdict;

  constructor(verdict: Verdict) {
    super(verdict.error.message);
    this.verdict = verdict;
  }
}

export interface WireRunOptions {
  signal: AbortSignal;
  attemptId?: string;
  isWanted?(): boolean;
}

/** One attempt's dealings with its wire. Every failure of the wire is a {@link WireFailure}. */
export interface WireRun {
  /** Reads the request's files, so that whatever is wrong with them shows before any money is spent. */
  prepare(): Promise<void>;
  /** With `onAudio`, a speech wire streams if it can. */
  submit(onAudio?: AudioListener): Promise<Reply>;
  /** Polls to the end. `stop` ends it between polls; `onPending` is awaited for each unfinished answer. */
  poll(from: Pending, stop: AbortSignal, onPending: (pending: Pending) => unknown): Promise<Finished>;
  /** Requests that were sent again after an unknown outcome. */
  readonly resends: number;
}

export function resent({ resends }: WireRun): string {
  return `retryUnknown sent the request ${resends + 1} times, and each may have been billed.`;
}

type Invocation = (config: WireConfig, context: WireContext) => Promise<unknown>;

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
  const data = await gather(heard(), MAX_RESULT_BYTES);
  return { audio: { data, mimeType: stream.mimeType }, usage: stream.usage, warnings: stream.warnings };
}

export function createWireRun(transport: Transport, job: Job, options: WireRunOptions): WireRun {
  const { slot, wire } = job;
  const { signal, attemptId = randomUUID(), isWanted = () => true } = options;
  const params = structuredClone(job.params);
  let heardSeconds: number | undefined;
  let resends = 0;

  async function load(file: InputFile): Promise<Awaited<ReturnType<InputFile['load']>>> {
    const { durationMs, ...bytes } = await file.load();
    heardSeconds = durationMs && durationMs / 1000;
    return bytes;
  }

  function readReply(returned: unknown): Reply {
    try {
      const reply = parseReply(slot.kind, slot.wireId, returned);
      if ('task' in reply && !wire.poll) throw new Error('It returned a task but has no poll method.');
      const warnings = reply.warnings.map((warning) => redact(warning, slot));
      if ('task' in reply) return { ...reply, warnings };
      return { ...reply, warnings, usage: { ...reply.usage, seconds: reply.usage?.seconds ?? heardSeconds } };
    } catch (error) {
      const lost = `The wire "${slot.wireId}" started a job that cannot be collected. ${messageOf(error)}`;
      const failure = hasCode(error, 'PROVIDER_FAILED') ? error : new MediaError('PLUGIN_ERROR', lost);
      // The wire took the provider's answer for a success, so the work may well be billed.
      throw new WireFailure({ error: failure as MediaError, outcome: 'unknown' });
    }
  }

  async function call(step: ExchangeOptions['step'], invoke: Invocation): Promise<Reply> {
    const exchange = transport.exchange({ slot, step, signal, isWanted });
    const { baseUrl, apiKey, protocol } = slot;
    const config = { baseUrl, apiKey, headers: { ...slot.headers }, protocol, signal };
    const context = { fetch: exchange.fetch, webSocket: exchange.webSocket, attemptId };
    let returned: unknown;
    try {
      // Raced, because a wire may ignore its signal.
      returned = await abortable([signal], async () => exchange.run(async () => invoke(config, context)));
    } catch (error) {
      throw new WireFailure(exchange.judge(error));
    } finally {
      resends += exchange.resends;
      exchange.end();
    }
    return readReply(returned);
  }

  return {
    get resends() {
      return resends;
    },

    async prepare() {
      for (const [name, file] of Object.entries(job.files)) {
        params[name] = await (Array.isArray(file) ? Promise.all(file.map(load)) : load(file));
      }
    },

    submit: (onAudio) =>
      call('submit', async (config, context) => {
        if (onAudio && 'stream' in wire && wire.stream) {
          return relay(
            await wire.stream(config, params as unknown as SpeechParams, context),
            onAudio,
            signal,
          );
        }
        const method = Reflect.get(wire, KINDS[slot.kind].wireMethod) as WireMethod<unknown, unknown>;
        return method.call(wire, config, params, context);
      }),

    async poll(from, stop, onPending) {
      let pending = from;
      for (let round = 0, failures = 0; ; round++) {
        const backoff = Math.min(FIRST_POLL_MS * 1.5 ** round, SLOWEST_POLL_MS);
        const asked = failures === 0 ? pending.retryAfterMs : undefined;
        await pause(Math.min(asked ?? backoff, MAX_RETRY_AFTER_MS), signal, stop);
        let reply: Reply;
        try {
          const task = structuredClone(pending.task);
          reply = await abortable([stop], () =>
            call('poll', async (config, context) => wire.poll?.(config, task, context)),
          );
        } catch (error) {
          signal.throwIfAborted();
          const mayPass = error instanceof WireFailure && error.verdict.outcome === 'retry';
          if (mayPass && ++failures < MAX_POLL_FAILURES) continue;
          throw error;
        }
        if (!('task' in reply)) return reply;
        failures = 0;
        pending = reply;
        await onPending(pending);
      }
    },
  };
}

import type {
  CallOptions,
  ImageInput,
  MediaBytes,
  MediaKind,
  MusicInput,
  Progress,
  SoundInput,
  SpeechInput,
  TranscriptionWireResult,
  Usage,
  VideoInput,
} from '../../sdk/index.js';
import { abortable, withDeadline } from '../concurrency/abortable.js';
import { createAudioJoiner } from '../formats/join-audio.js';
import { parseInput } from '../validation/parse-input.js';
import { callOptionsSchema } from './1-resolve/call-options.js';
import { type Bindings, type Job, resolveJob } from './1-resolve/resolve-request.js';
import { splitJob } from './1-resolve/split-request.js';
import { createWireRun, resent, WireFailure } from './5-attempt/call-wire.js';
import {
  allFinished,
  type CheckedFile,
  checkOutput,
  sumUsage,
  trimmed,
  usageOf,
} from './5-attempt/check-outputs.js';
import { timedOut } from './5-attempt/run-attempt.js';
import type { Finished, Pending } from './5-attempt/wire-reply.js';
import type { Services } from './generation-call.js';
import { tellAll } from './generator.js';

/** What every call of the {@link Gateway} returns beside its result. */
export interface GatewayResult {
  warnings: string[];
  usage: Usage;
}

/** Calls a slot with no session: the bytes are checked, but nothing is stored, cached or counted. */
export interface Gateway {
  generateImage(
    request: ImageInput & CallOptions & { references?: readonly MediaBytes[]; mask?: MediaBytes },
  ): Promise<GatewayResult & { images: { kind: 'bytes'; bytes: Uint8Array; mime: string }[] }>;
  synthesize(request: SpeechInput & CallOptions): Promise<GatewayResult & { audio: MediaBytes }>;
  compose(request: MusicInput & CallOptions): Promise<GatewayResult & { audio: MediaBytes }>;
  generateSound(request: SoundInput & CallOptions): Promise<GatewayResult & { audio: MediaBytes }>;
  generateVideo(
    request: VideoInput & CallOptions & { image?: MediaBytes },
  ): Promise<GatewayResult & { video: MediaBytes }>;
  transcribe(
    request: CallOptions & { audio: MediaBytes; language?: string },
  ): Promise<GatewayResult & TranscriptionWireResult>;
}

interface Bought extends GatewayResult, Pick<Finished, 'transcript'> {
  files: CheckedFile[];
}

async function buy(
  { transport, lifecycle }: Services,
  job: Job,
  signal: AbortSignal,
  report: (progress: Progress) => void,
): Promise<Bought> {
  const warnings = [...job.warnings];
  function note(pending: Pending): void {
    warnings.push(...pending.warnings);
    report({ phase: 'polling', ...(pending.percent !== undefined && { percent: pending.percent }) });
  }

  const run = createWireRun(transport, job, { signal });
  await run.prepare();
  report({ phase: 'submitted' });
  const reply = await run.submit();
  if (run.resends > 0) warnings.push(resent(run));
  if ('task' in reply) note(reply);
  const finished = 'task' in reply ? await run.poll(reply, lifecycle.halted, note) : reply;
  const kept = trimmed(job, finished);
  const files = await allFinished(kept.outputs.map((output) => checkOutput(transport, job, output, signal)));
  const usage = usageOf(
    job,
    finished.usage,
    files.map(({ measures }) => measures),
  );
  return { files, transcript: finished.transcript, warnings: [...warnings, ...kept.warnings], usage };
}

export function createGateway(services: Services, bindings: () => Bindings): Gateway {
  const { lifecycle, permits, logger } = services;

  async function call(kind: MediaKind, given: unknown): Promise<Bought> {
    const request = parseInput(callOptionsSchema, given, `The ${kind} request`);
    const report = tellAll(logger, [request.onProgress]);
    const whole = await resolveJob(kind, request, bindings());
    const { slot } = whole;
    const expired = (): Error => timedOut(slot, 'Raise timeoutMs, or use a session, which can resume a job.');

    report({ phase: 'queued' });
    const parts = await abortable([request.signal, lifecycle.halted], ({ signal }) =>
      allFinished(
        (splitJob(whole) ?? [whole]).map((job) =>
          permits(slot, [signal, lifecycle.closing], () =>
            withDeadline(slot.timeoutMs, expired, [signal], (deadline) =>
              buy(services, job, deadline, report),
            ),
          ),
        ),
      ),
    ).catch((error: unknown) => Promise.reject(error instanceof WireFailure ? error.verdict.error : error));

    return {
      files: parts.flatMap(({ files }) => files),
      transcript: parts[0]?.transcript,
      warnings: [...new Set(parts.flatMap(({ warnings }) => warnings))],
      usage: sumUsage(parts.map(({ usage }) => usage)),
    };
  }

  async function audioOf(kind: MediaKind, request: unknown): Promise<GatewayResult & { audio: MediaBytes }> {
    const { files, warnings, usage } = await lifecycle.track(call(kind, request));
    const joiner = createAudioJoiner();
    if (files.length > 1) for (const file of files) joiner.add(file);
    const { bytes, mime } = files.length > 1 ? joiner.finish() : (files[0] as CheckedFile);
    return { audio: { data: bytes, mimeType: mime }, warnings, usage };
  }

  return {
    async generateImage(request) {
      const { files, warnings, usage } = await lifecycle.track(call('image', request));
      return { images: files.map(({ bytes, mime }) => ({ kind: 'bytes', bytes, mime })), warnings, usage };
    },
    synthesize: (request) => audioOf('speech', request),
    compose: (request) => audioOf('music', request),
    generateSound: (request) => audioOf('sound', request),
    async generateVideo(request) {
      const { audio: video, ...rest } = await audioOf('video', request);
      return { video, ...rest };
    },
    async transcribe(request) {
      const { transcript, warnings, usage } = await lifecycle.track(call('transcription', request));
      return { text: '', ...transcript, warnings, usage };
    },
  };
}

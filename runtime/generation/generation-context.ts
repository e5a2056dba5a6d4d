import { hasCode, messageOf } from '../../sdk/errors.js';
import type { GenerateResult, Logger, MediaKind, PluginContext, Progress } from '../../sdk/index.js';
import type { Abortable } from '../concurrency/abortable.js';
import type { Caller } from '../media/caller.js';
import { pluginMetadata } from '../media/provenance.js';
import { parseInput } from '../validation/parse-input.js';
import { type CallRequest, callOptionsSchema } from './1-resolve/request-schemas.js';
import { type Bindings, resolveJob } from './1-resolve/resolve-request.js';
import { splitJob } from './1-resolve/split-request.js';
import { collect, obtain } from './2-look-up/get-or-generate.js';
import type { Waiter } from './2-look-up/single-flight.js';
import type { AudioListener } from './5-attempt/call-wire.js';
import { generateInParts } from './generate-in-parts.js';
import type { Order, Services } from './generation-call.js';
import { streamSpeech } from './speech-stream.js';

type ProgressListener = (progress: Progress) => void;

/** A listener's own failure must not reach a paid attempt that other calls share. */
export function tellAll(
  logger: Logger,
  listeners: readonly (ProgressListener | undefined)[],
): ProgressListener {
  return (progress) => {
    for (const listener of listeners) {
      (async () => listener?.({ ...progress }))().catch((error: unknown) =>
        logger.warn({ reason: messageOf(error) }, 'an onProgress listener failed'),
      );
    }
  };
}

async function generate(order: Order, waiter: Waiter, guard: Abortable): Promise<GenerateResult> {
  const parts = splitJob(order.job);
  if (parts) return generateInParts(order, parts, waiter, guard);
  const delivery = await obtain(order, waiter);
  try {
    return await collect(order, guard, delivery);
  } catch (error) {
    // Cleanup took a shared result between the look and the claim. One call never pays twice.
    if (!hasCode(error, 'NOT_FOUND') || delivery.usage) throw error;
    return collect(order, guard, await obtain(order, waiter));
  }
}

/** `ctx.images`, `ctx.speech` and `ctx.music`: one pipeline, entered with four kinds of request. */
export function createGenerationContext(
  services: Services,
  caller: Caller,
  bindings: () => Bindings,
  onProgress?: ProgressListener,
): Pick<PluginContext, 'images' | 'speech' | 'music'> {
  async function place<T>(
    kind: MediaKind,
    given: unknown,
    fulfil: (order: Order, waiter: Waiter, guard: Abortable) => Promise<T>,
    onAudio?: AudioListener,
  ): Promise<T> {
    const request: CallRequest = parseInput(callOptionsSchema, given, `The ${kind} request`);
    const metadata = pluginMetadata(request.metadata);
    // Taken before the first await, so that a reload cannot change a call that has begun.
    const bound = bindings();
    return caller.perform(request.signal, async (guard) => {
      await caller.session.current();
      const job = await resolveJob(kind, request, bound);
      const report = tellAll(services.logger, [request.onProgress, onProgress]);
      return fulfil(
        { services, job, caller, metadata },
        { signal: guard.signal, onProgress: report, onAudio },
        guard,
      );
    });
  }

  function resolves(kind: MediaKind, presetId: string | undefined): boolean {
    try {
      const { config, wires, gate } = bindings();
      wires.resolve(config.resolve(kind, presetId), gate);
      return true;
    } catch {
      return false;
    }
  }

  return {
    images: {
      generate: (request) => place('image', request, generate),
      isAvailable: (presetId) => resolves('image', presetId),
    },
    speech: {
      generate: (request) => place('speech', request, generate),
      stream: (request) =>
        streamSpeech(services.backend.store, (onAudio) => place('speech', request, generate, onAudio)),
      transcribe: (request) =>
        place('transcription', request, async (order, waiter) => {
          const { transcript, warnings, usage } = await obtain(order, waiter);
          return { text: '', ...structuredClone(transcript), warnings: [...warnings], cached: !usage };
        }),
      isAvailable: (presetId) =>
        resolves('speech', presetId) || (presetId !== undefined && resolves('transcription', presetId)),
    },
    music: {
      generate: (request) => place('music', request, generate),
      isAvailable: (presetId) => resolves('music', presetId),
    },
  };
}

import { hasCode, messageOf } from '../../sdk/errors.js';
import type { Estimate, GenerateResult, Logger, MediaKind, Metadata, Progress } from '../../sdk/index.js';
import type { Abortable } from '../concurrency/abortable.js';
import type { Transcript } from '../kinds/kind.js';
import type { Caller } from '../media/caller.js';
import { pluginMetadata } from '../media/provenance.js';
import { parseInput } from '../validation/parse-input.js';
import { type CallRequest, callOptionsSchema } from './1-resolve/call-options.js';
import { type Bindings, resolveJob } from './1-resolve/resolve-request.js';
import { splitJob } from './1-resolve/split-request.js';
import { collect, obtain } from './2-look-up/get-or-generate.js';
import type { Waiter } from './2-look-up/single-flight.js';
import type { AudioListener } from './5-attempt/call-wire.js';
import { generateInParts } from './generate-in-parts.js';
import { keyOf, type Order, type Services } from './generation-call.js';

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

async function generate(order: Order, waiter: Waiter, guard: Abortable): Promise<Generated> {
  const parts = splitJob(order.job);
  if (parts) return generateInParts(order, parts, waiter, guard);
  const delivery = await obtain(order, waiter);
  try {
    const { transcript } = delivery;
    const result = await collect(order, guard, { ...delivery, held: delivery.held || !!transcript });
    return transcript ? { ...result, transcript: structuredClone(transcript) } : result;
  } catch (error) {
    // Cleanup took a shared result between the look and the claim. One call never pays twice.
    if (!hasCode(error, 'NOT_FOUND') || delivery.usage) throw error;
    return collect(order, guard, await obtain(order, waiter));
  }
}

/** What a request of any kind gives. A transcription has a `transcript` and no refs. */
export interface Generated extends GenerateResult {
  transcript?: Transcript;
}

/** The pipeline as one caller sees it. Packs wrap it, and `ctx.images` and the rest are made from it. */
export interface Generator {
  /** With `onAudio`, speech is heard as it arrives. */
  generate(kind: MediaKind, request: unknown, onAudio?: AudioListener): Promise<Generated>;
  estimate(kind: MediaKind, request: unknown): Promise<Estimate>;
  isAvailable(kind: MediaKind, presetId?: string): boolean;
}

export function createGenerator(
  services: Services,
  caller: Caller,
  bindings: () => Bindings,
  onProgress?: (progress: Progress, metadata: Metadata) => void,
): Generator {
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
      const report = tellAll(services.logger, [
        request.onProgress,
        (progress) => onProgress?.(progress, metadata),
      ]);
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
    generate: (kind, request, onAudio) => place(kind, request, generate, onAudio),
    estimate: (kind, request) =>
      place(kind, request, async (order) => {
        const cached = (await services.backend.ledger.find(keyOf(order))) !== null;
        return { cached, requests: cached ? 0 : (splitJob(order.job)?.length ?? 1) };
      }),
    isAvailable: resolves,
  };
}

import { MediaError, messageOf } from '../../../sdk/errors.js';
import type { Logger, Metadata, PluginContext, Progress } from '../../../sdk/index.js';
import type { MediaKind } from '../../../sdk/requests.js';
import { withoutSecondTries } from '../../core/config/load-config.js';
import type { Config } from '../../core/config/slot.js';
import type { Policy } from '../../core/generation/call.js';
import { createGenerationContext } from '../../core/generation/context.js';
import { storeSink } from '../../core/generation/file-sink.js';
import { type Calls, createCalls, performer } from '../../core/generation/generate.js';
import type { Bindings } from '../../core/generation/resolve.js';
import type { Generated } from '../../core/generation/result.js';
import type { Services } from '../../core/generation/services.js';
import type { Caller, LiveSession } from '../../core/media/caller.js';
import { createMediaContext } from '../../core/media/media-context.js';
import { pluginLogger } from '../../core/plugins/plugin-logger.js';
import { HOST_PLUGIN_ID, type PluginSet } from '../../core/plugins/plugin-set.js';
import type { WireRegistry } from '../../core/plugins/wire-registry.js';
import { identifierSchema } from '../../core/validation/identifiers.js';
import { parseInput } from '../../core/validation/parse-input.js';
import { plainJson } from '../../core/validation/plain-json.js';
import { createAssetsContext, type PackSet, withPack } from '../assets/pack/load-pack.js';
import { createDataContext } from './commit.js';
import type { SessionStores } from './live-session.js';

/** The parts of a runtime that its sessions work with. */
export interface Parts extends Services, SessionStores {
  plugins: PluginSet;
  packs: PackSet;
  wires: WireRegistry;
  env: Record<string, string | undefined>;
  /** Replaced by a reload. */
  config: Config;
}

/** Options of `session.context` and `session.run`. */
export interface ContextOptions {
  /** Aborts every call made through the context. */
  signal?: AbortSignal;
  /** Hears the progress of every call made through the context, with that call's `metadata`. */
  onProgress?: (progress: Progress, metadata?: Metadata) => void;
  /** Hears each `ctx.emit`. */
  onEvent?: (name: string, data: unknown) => void;
  /** The most that all those calls may spend together. A call that would pass it fails with `BUDGET_EXCEEDED`. */
  maxCost?: number;
}

/** What front ends and jobs may ask of a run, beside the public options. */
export interface RunPolicy extends Policy, Pick<ContextOptions, 'onEvent'> {
  /** Uses no fallback and no `retryUnknown`, for a run that tests the slots themselves. */
  triesOnce?: boolean;
  /** The session's record was read just now. */
  isSessionChecked?: boolean;
  /** Hears each request as it is made, and through the function that it returns, the result. */
  onRequest?(kind: MediaKind, request: unknown): (result: Generated) => void;
  /** Hears each failure of the context's methods, whatever the action then does with it. */
  onFailure?(error: unknown): void;
  /** Hears each piece of work, which may outlast a call that was aborted. */
  onWork?(work: Promise<unknown>): void;
}

function isEnabled({ record }: LiveSession, pluginId: string): boolean {
  return pluginId === HOST_PLUGIN_ID || (record.plugins?.includes(pluginId) ?? true);
}

export function refuseUnlessEnabled({ trust }: PluginSet, session: LiveSession, pluginId: string): void {
  if (pluginId !== HOST_PLUGIN_ID && !trust.has(pluginId)) {
    const remedy = `Load it, or use "${HOST_PLUGIN_ID}" for the host's own calls`;
    throw new MediaError('PLUGIN_ERROR', `No plugin has the id "${pluginId}". ${remedy}.`);
  }
  if (isEnabled(session, pluginId)) return;
  const problem = `The plugin "${pluginId}" is not enabled in session "${session.id}"`;
  throw new MediaError('CONFIG_ERROR', `${problem}. List it in the session's plugins.`);
}

const EVENT_LIMITS = { maxLength: 256 * 1024, maxDepth: 64 };

type EventListener = (name: string, data: unknown) => void;

/** Progress as a follower gets it: with the call's metadata, where it has any. */
export function progressEvent(progress: Progress, metadata: Metadata | undefined): object {
  return Object.keys(metadata ?? {}).length > 0 ? { ...progress, metadata } : progress;
}

/** A listener's own failure must not fail the action that it listens to. */
export function withErrorsLogged(logger: Logger, listener: EventListener | undefined): EventListener {
  return (name, data) => {
    (async () => listener?.(name, data))().catch((error: unknown) =>
      logger.warn({ reason: messageOf(error) }, 'an onEvent listener failed'),
    );
  };
}

/**
 * `ctx.emit`. It validates events even with no listener, so that a mistake shows before the action first runs as a job.
 */
function createEmit(listener: EventListener | undefined): PluginContext['emit'] {
  return (name, data) => {
    parseInput(identifierSchema, name, 'The name of an event');
    const copy = plainJson(data, `The event "${name}"`, EVENT_LIMITS);
    listener?.(name, copy);
  };
}

/** `ctx.media`. What `transform` needs is loaded with its first call. */
function createMedia(parts: Parts, caller: Caller): PluginContext['media'] {
  const media = createMediaContext(parts, caller);
  return {
    ...media,
    transform: (ref, recipe) =>
      caller.perform(undefined, async ({ signal }) => {
        const { transformInSession } = await import('../transform/session-transform.js');
        return transformInSession(
          { media, caller, backend: parts.backend, env: parts.env },
          ref,
          recipe,
          signal,
        );
      }),
  };
}

/** A plugin at work in a session: the one call, and the context that is its face. */
export function enterSession(
  parts: Parts,
  session: LiveSession,
  pluginId: string,
  policy: RunPolicy,
): { calls: Calls; ctx: PluginContext } {
  const { lifecycle, backend, logger } = parts;
  const wires = parts.wires.pinned();
  const { signal, onRequest, onFailure, onWork } = policy;
  refuseUnlessEnabled(parts.plugins, session, pluginId);

  const performed = performer(parts, signal);
  const perform: Caller['perform'] = (own, work) =>
    performed(own, (guard) => {
      const running = work(guard);
      onWork?.(running);
      if (onFailure) running.catch(onFailure);
      return running;
    });
  const caller = { session, pluginId, perform };
  const bindings = (): Bindings => ({
    config: policy.triesOnce ? withoutSecondTries(parts.config) : parts.config,
    wires,
    access: { store: backend.store, sessionId: session.id },
    gate: (owner) =>
      isEnabled(session, owner)
        ? undefined
        : `whose plugin is not enabled in session "${session.id}". List "${owner}" in the session's plugins.`,
  });
  const packUser = { backend, logger, caller, pack: parts.packs.get(pluginId) };
  const packed = withPack(
    createCalls({ services: parts, caller, files: storeSink(parts), policy, perform, bindings }),
    packUser,
  );
  const calls: Calls = {
    ...packed,
    async generate(kind, request, onAudio) {
      const onResult = onRequest?.(kind, request);
      const result = await packed.generate(kind, request, onAudio);
      onResult?.(result);
      return result;
    },
  };

  const ctx: PluginContext = {
    sessionId: session.id,
    pluginId,
    signal: signal ?? lifecycle.halted,
    logger: pluginLogger(logger, { sessionId: session.id, pluginId }),
    media: createMedia(parts, caller),
    assets: createAssetsContext(packUser),
    data: createDataContext(parts, caller),
    emit: createEmit(policy.onEvent),
    ...createGenerationContext(calls, backend.store),
  };
  return { calls, ctx };
}

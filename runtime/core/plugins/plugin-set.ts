import { z } from 'zod';
import { hasCode, MediaError, messageOf } from '../../../sdk/errors.js';
import type { Action, Logger, Plugin, PluginHost, PluginHttp } from '../../../sdk/index.js';
import { withTimeout } from '../concurrency/abortable.js';
import type { Lifecycle } from '../concurrency/lifecycle.js';
import type { Config } from '../config/slot.js';
import { parseInput } from '../validation/parse-input.js';
import { covelMembers } from './covel.js';
import { loadListedPlugin, type PluginTrust, pluginFailure } from './load-plugin.js';
import { type WireEntry, type WireRegistry, wireEntries } from './wire-registry.js';

/** The id under which the host, the command line and the studio make calls of their own. */
export const HOST_PLUGIN_ID = 'mediawire';

type Listing = Pick<Config, 'plugins' | 'directory'>;

export interface PluginSet {
  /** Runs `setup`. If it fails, the error names the plugin and nothing of it stays registered. */
  install(plugin: Plugin, trust: PluginTrust, listedAs?: string): Promise<void>;
  /**
   * Sets up the listed plugins anew. One that fails keeps its last good version. A version that is replaced stops
   * once the work that is running has ended.
   */
  reload(listing: Listing): Promise<{ loadedPlugins: string[]; warnings: string[] }>;
  readonly trust: ReadonlyMap<string, PluginTrust>;
  /** By `<pluginId>/<name>`. */
  readonly actions: ReadonlyMap<string, Action>;
  dispose(): Promise<void>;
}

interface Surroundings {
  wires: WireRegistry;
  http: PluginHttp;
  logger: Logger;
  lifecycle: Pick<Lifecycle, 'closing' | 'settled'>;
  /** Throws where the pack cannot be read. */
  setPack(pluginId: string, location: string | URL | undefined): void;
}

const SAME_ID = 'another plugin has the same id';

/** Reloads take turns, so an edit that never finishes loading would keep its own cure from being read. */
const RELOAD_STEP_MS = 30_000;

function inTime<T>(work: () => T | Promise<T>): Promise<T> {
  const late = (): Error => new Error(`it did not finish loading within ${RELOAD_STEP_MS / 1000} s`);
  return withTimeout(RELOAD_STEP_MS, late, async () => work());
}

const nameSchema = z
  .string()
  .regex(/^\w[\w.-]{0,99}$/, 'must be up to 100 letters, digits, ".", "_" and "-"');

const pluginSchema = z.object({
  id: nameSchema.refine((id) => id !== HOST_PLUGIN_ID, `"${HOST_PLUGIN_ID}" is kept for the host`),
  pack: z.union([z.string().min(1), z.instanceof(URL)], 'must be a path or a file URL').optional(),
  actions: z.record(z.string(), z.unknown(), 'must be an object of actions by name').optional(),
  setup: z.function().optional(),
});

const actionSchema = z.object({
  description: z.string().optional(),
  input: z.object({ safeParseAsync: z.function() }, 'must be a zod schema').optional(),
  run: z.function(),
});

/** A plugin whose `setup` has run. */
interface Prepared {
  id: string;
  trust: PluginTrust;
  /** Its entry in `[mediawire] plugins`. Absent where the host gave it in code. */
  listedAs?: string;
  pack?: string | URL;
  wires: WireEntry[];
  actions: Map<string, Action>;
  /** Fires its signal, and runs its disposers. */
  stop(reason?: unknown): Promise<void>;
}

/** Runs `setup`, and gathers what it registers. If that fails, the plugin is stopped. */
async function prepare(
  plugin: Plugin,
  { http, logger, lifecycle }: Surroundings,
  runSetup = (setup: () => unknown): unknown => setup(),
): Promise<Omit<Prepared, 'trust'>> {
  const { id: pluginId, pack } = parseInput(pluginSchema, plugin, 'The plugin');
  const staged = { wires: [] as WireEntry[], actions: new Map<string, Action>() };
  const disposers: (() => unknown)[] = [];
  const ignored = new Set<string>();
  const stopped = new AbortController();
  let isOpen = true;

  function duringSetup(): typeof staged {
    if (isOpen) return staged;
    const late = `The plugin "${pluginId}" registered something after its setup had ended`;
    throw new MediaError('PLUGIN_ERROR', `${late}. Await that work inside setup.`);
  }

  async function stop(reason?: unknown): Promise<void> {
    stopped.abort(reason);
    for (const disposer of disposers.splice(0).reverse()) {
      try {
        await disposer();
      } catch (error) {
        logger.warn({ pluginId, reason: messageOf(error) }, 'a plugin failed to dispose');
      }
    }
  }

  const host: PluginHost = {
    ...covelMembers((call) => ignored.add(call)),
    pluginId,
    http,
    signal: AbortSignal.any([lifecycle.closing, stopped.signal]),
    onDispose: (disposer) => void disposers.push(disposer),
    registerWires: (added) => void duringSetup().wires.push(...wireEntries(added, pluginId)),
    registerAction(name, action) {
      const id = `${pluginId}/${parseInput(nameSchema, name, 'The name of an action')}`;
      parseInput(actionSchema, action, `The action "${id}"`);
      if (duringSetup().actions.has(id)) {
        throw new MediaError('CONFLICT', `The action "${id}" is registered twice.`);
      }
      staged.actions.set(id, action);
    },
  };

  try {
    for (const [name, action] of Object.entries(plugin.actions ?? {})) host.registerAction(name, action);
    await runSetup(() => plugin.setup?.(host));
  } catch (error) {
    await stop(error);
    throw error;
  } finally {
    isOpen = false;
  }
  if (ignored.size > 0) {
    logger.warn({ pluginId, notRun: [...ignored].join(', ') }, "only a Covel plugin's wires are used");
  }
  return { id: pluginId, pack, ...staged, stop };
}

export function createPluginSet(surroundings: Surroundings): PluginSet {
  const { wires, lifecycle, setPack } = surroundings;
  const running = new Map<string, Prepared>();
  /** Replaced or removed, and still serving the work that began with them. */
  const retiring = new Set<Prepared>();
  const trust = new Map<string, PluginTrust>();
  const actions = new Map<string, Action>();

  function retire(old: Prepared): void {
    for (const id of old.actions.keys()) actions.delete(id);
    retiring.add(old);
    // Twice, since an action can end while a request that it began is still being paid for.
    const idle = lifecycle.settled().then(lifecycle.settled);
    void idle.then(() => old.stop()).then(() => retiring.delete(old));
  }

  function remove(old: Prepared): void {
    wires.replace(old.id, []);
    setPack(old.id, undefined);
    running.delete(old.id);
    trust.delete(old.id);
    retire(old);
  }

  /** Puts a plugin in the place of the one with its id. If it throws, that one still runs. */
  function activate(next: Prepared): void {
    const old = running.get(next.id);
    try {
      wires.replace(next.id, next.wires);
      setPack(next.id, next.pack);
    } catch (error) {
      wires.replace(next.id, old?.wires ?? []);
      throw error;
    }
    if (old) retire(old);
    for (const [id, action] of next.actions) actions.set(id, action);
    trust.set(next.id, next.trust);
    running.set(next.id, next);
  }

  async function install(plugin: Plugin, level: PluginTrust, listedAs?: string): Promise<void> {
    let next: Prepared | undefined;
    try {
      if (running.has(plugin?.id)) throw new Error(SAME_ID);
      next = { ...(await prepare(plugin, surroundings)), trust: level, listedAs };
      activate(next);
    } catch (error) {
      await next?.stop(error);
      throw pluginFailure(String(plugin?.id), error);
    }
  }

  async function prepareListed(listing: Listing, warnings: string[]): Promise<Prepared[]> {
    const prepared = new Map<string, Prepared>();
    for (const listedAs of listing.plugins) {
      try {
        const { plugin, trust: level } = await inTime(() => loadListedPlugin(listedAs, listing.directory));
        if (running.has(plugin.id) && !running.get(plugin.id)?.listedAs) continue;
        if (prepared.has(plugin.id)) throw new Error(SAME_ID);
        prepared.set(plugin.id, { ...(await prepare(plugin, surroundings, inTime)), trust: level, listedAs });
      } catch (error) {
        warnings.push(messageOf(hasCode(error, 'PLUGIN_ERROR') ? error : pluginFailure(listedAs, error)));
      }
    }
    return [...prepared.values()];
  }

  async function reload(listing: Listing): ReturnType<PluginSet['reload']> {
    const warnings: string[] = [];
    const loaded = new Set<string>();
    // From here on nothing is awaited, so no request sees some plugins old and others new.
    for (const next of await prepareListed(listing, warnings)) {
      try {
        lifecycle.closing.throwIfAborted();
        activate(next);
        loaded.add(next.id);
      } catch (error) {
        void next.stop(error);
        warnings.push(pluginFailure(next.id, error).message);
      }
    }
    // What failed may be a plugin whose entry was mistyped, so none is removed until all load.
    const isWhole = warnings.length === 0;
    for (const old of running.values()) {
      if (!old.listedAs || loaded.has(old.id)) continue;
      if (isWhole) remove(old);
      else if (!listing.plugins.includes(old.listedAs)) {
        warnings.push(`The plugin "${old.listedAs}" is no longer listed. It runs until the others load.`);
      }
    }
    return { loadedPlugins: [...loaded], warnings };
  }

  return {
    trust,
    actions,
    install,
    reload,
    async dispose() {
      for (const plugin of [...retiring, ...running.values()].reverse()) await plugin.stop();
    },
  };
}

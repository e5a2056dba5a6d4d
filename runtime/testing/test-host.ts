import { AsyncLocalStorage, createHook } from 'node:async_hooks';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { stringify } from 'smol-toml';
import type { MediaKind, MediaStore, PluginContext, Wires } from '../../sdk/index.js';
import { isPlainObject } from '../../sdk/provider-api.js';
import { byKind, KIND_NAMES, KINDS, routingKey } from '../core/kinds/index.js';
import { HOST_PLUGIN_ID } from '../core/plugins/plugin-set.js';
import type { MediaWire } from '../core/plugins/wire-registry.js';
import { storeInternals } from '../core/store/backend.js';
import { createMemoryMediaStore } from '../core/store/memory-store.js';
import { PIN_PREFIX } from '../core/store/pins.js';
import { createRuntime, internalsOf } from '../create-runtime.js';
import type { ContextOptions } from '../features/sessions/plugin-context.js';
import type { Session } from '../features/sessions/session.js';
import type { Runtime, RuntimeOptions } from '../runtime-types.js';
import type {
  ActionsOf,
  ByFullName,
  KnownAction,
  NamesUnder,
  PluginList,
  Run,
  RuntimeWith,
  SessionWith,
} from '../typed-actions.js';
import { createFakeWires, FAKE_WIRE_ID, type FakeWires, observeWire } from './fake-wires.js';

/** Options of {@link createTestHost}: those of `createRuntime`, with defaults that suit a test. */
export interface TestHostOptions extends RuntimeOptions {
  /** Default: one slot of each kind, bound to the first of `wires` of that kind, else to the fake wire. */
  config?: RuntimeOptions['config'];
  /** Default: empty, so that no real key is picked up. */
  env?: RuntimeOptions['env'];
  /** Default: a new memory store. */
  store?: MediaStore;
  /** Default, for a third-party store: a temporary file that lasts until `close`. */
  ledger?: string;
}

/** What was left behind. Both lists are empty after clean work. */
export interface Leaks {
  /** Pins that hold files which no session has claimed. */
  pins: string[];
  /** Where each timer was set that still keeps the process alive. */
  timers: string[];
}

/** A real runtime for a test. `ctx`, `session` and `runtime` are new ones after a restart. */
export interface TestHost {
  /** The first plugin's context in `session`. With no plugin, the host's own. */
  readonly ctx: PluginContext;
  /** Its id is `test`. */
  readonly session: Session;
  readonly runtime: Runtime;
  readonly store: MediaStore;
  /** Registered under the id `fake`, whatever the configuration. They outlive a restart. */
  readonly fakes: FakeWires;
  /** How often any wire was asked for new work, across restarts. Polls and cache hits do not count. */
  readonly submits: Readonly<Record<MediaKind | 'total', number>>;
  /** Runs `<pluginId>/<name>`. A bare name is an action of the first plugin. */
  run<Result = unknown>(action: string, input?: unknown, options?: ContextOptions): Promise<Result>;
  /** Stops the runtime without waiting for its calls, and starts another on the same store. */
  restart(): Promise<void>;
  /** Timers count if a plugin's `setup`, a wire, `run` or `ctx` led to them. It also works after `close`. */
  leaks(): Promise<Leaks>;
  /** Rejects the calls that still run. May be called twice. */
  close(): Promise<void>;
}

function defaultSlots(wires: Wires): { toml: string } {
  const slots = KIND_NAMES.map((kind) => {
    const providerRequestMetadata = { [routingKey(kind)]: wires[kind]?.[0]?.id ?? FAKE_WIRE_ID };
    return [kind, { provider: 'test', model: 'test', providerRequestMetadata }];
  });
  return { toml: stringify({ covel: Object.fromEntries(slots) }) };
}

function withFakes(wires: Wires, fakes: FakeWires): Wires {
  const lists = KIND_NAMES.map((kind) => [kind, [...(wires[kind] ?? []), fakes[kind]]]);
  return { ...wires, ...Object.fromEntries(lists) };
}

/** The innermost frame that is neither Node's nor the hook's own. */
function origin(): string {
  const frames = new Error().stack?.split('\n').slice(3) ?? [];
  return frames.find((frame) => !frame.includes('node:'))?.trim() ?? 'at an unknown place';
}

/** Follows the timers that some code sets, and no others, so that tests can run side by side. */
class TimerWatch {
  readonly #watched = new AsyncLocalStorage<true>();
  readonly #timers = new Map<number, { timer: NodeJS.Timeout; at: string }>();
  readonly #hook = createHook({
    init: (id, type, _trigger, resource) => {
      if (type === 'Timeout' && this.#watched.getStore())
        this.#timers.set(id, { timer: resource as NodeJS.Timeout, at: origin() });
    },
    destroy: (id) => void this.#timers.delete(id),
  }).enable();

  /** Runs `work`, and watches whatever it goes on to start. */
  run<T>(work: () => T): T {
    return this.#watched.run(true, work);
  }

  /** Where each timer that still keeps the process alive was set. */
  async active(): Promise<string[]> {
    // A finished call clears its last timer on the next turn of the event loop, and Node reports that on the one after.
    await setImmediate();
    await setImmediate();
    return [...this.#timers.values()].filter(({ timer }) => timer.hasRef()).map(({ at }) => at);
  }

  /** From here on, `active` tells how things stood at this moment. */
  async stop(): Promise<void> {
    await this.active();
    this.#hook.disable();
    this.#watched.disable();
  }
}

function watchedContext(ctx: PluginContext, timers: TimerWatch): PluginContext {
  const groups = Object.entries(ctx).flatMap(([group, member]) => {
    if (group === 'logger' || !isPlainObject(member)) return [];
    const methods = Object.entries(member).map(([name, method]) => [
      name,
      (...args: unknown[]) => timers.run(() => (method as (...args: unknown[]) => unknown)(...args)),
    ]);
    return [[group, Object.fromEntries(methods)]];
  });
  return { ...ctx, ...Object.fromEntries(groups) };
}

/** The first plugin's actions may also be named without its id. */
type TestRun<All extends KnownAction, First extends KnownAction> = Run<
  ByFullName<All> & { [One in First as One['name']]: One },
  ContextOptions,
  NamesUnder<All>,
  [First] extends [never] ? string : `${string}/${string}`
>;

/** A {@link TestHost} that knows these plugins' actions. */
type TestHostWith<Plugins extends PluginList> = [ActionsOf<Plugins[number]>] extends [never]
  ? TestHost
  : Omit<TestHost, 'run' | 'session' | 'runtime'> & {
      readonly session: SessionWith<Plugins>;
      readonly runtime: RuntimeWith<Plugins>;
      run: TestRun<
        Extract<ActionsOf<Plugins[number]>, KnownAction>,
        Extract<ActionsOf<Plugins[0]>, KnownAction>
      >;
    };

/** Starts a {@link TestHost}. Close it when the test ends. */
export function createTestHost<const Plugins extends PluginList = PluginList>(
  options?: Omit<TestHostOptions, 'plugins'> & { plugins?: Plugins },
): Promise<TestHostWith<Plugins>>;
export async function createTestHost(options: TestHostOptions = {}): Promise<TestHost> {
  const { wires = {}, config = defaultSlots(wires), env = {}, store = createMemoryMediaStore() } = options;
  const needsLedger = !options.ledger && !storeInternals(store);
  const scratch = needsLedger ? mkdtempSync(join(tmpdir(), 'mediawire-ledger-')) : undefined;
  const ledger = scratch ? join(scratch, 'ledger.db') : options.ledger;
  const fakes = createFakeWires();
  const allWires = withFakes(wires, fakes);
  const timers = new TimerWatch();
  const submits = { total: 0, ...byKind(() => 0) };

  function counted(kind: MediaKind, wire: MediaWire): MediaWire {
    return observeWire(wire, (method, _, proceed) => {
      if (method === KINDS[kind].wireMethod || method === 'stream') {
        submits[kind]++;
        submits.total++;
      }
      return timers.run(proceed);
    });
  }

  async function start(): Promise<Pick<TestHost, 'runtime' | 'session' | 'ctx'>> {
    const runtime = await createRuntime({ ...options, config, env, store, ledger, wires: allWires });
    // Every call finds its wire here, whether it is built in, the host's or a plugin's.
    const { wires: registry, plugins } = internalsOf(runtime);
    const { resolve } = registry;
    registry.resolve = (slot, ...rest) => counted(slot.kind, resolve(slot, ...rest));
    const session = await runtime.openSession('test');
    const [pluginId = HOST_PLUGIN_ID] = plugins.trust.keys();
    return { runtime, session, ctx: watchedContext(session.context(pluginId), timers) };
  }

  async function cleanUp(): Promise<void> {
    await timers.stop();
    if (scratch) rmSync(scratch, { recursive: true, force: true });
  }

  const started = await timers.run(start).catch(async (error: unknown) => {
    await cleanUp();
    throw error;
  });
  const stop = (): Promise<void> => timers.run(() => host.runtime.close({ timeoutMs: 0 }));

  const host: TestHost = {
    ...started,
    store,
    fakes,
    submits,
    run<Result>(action: string, input?: unknown, contextOptions?: ContextOptions) {
      const id = action.includes('/') ? action : `${host.ctx.pluginId}/${action}`;
      return timers.run(() => host.session.run(id, input, contextOptions)) as Promise<Result>;
    },
    async restart() {
      await stop();
      Object.assign(host, await timers.run(start));
    },
    async leaks() {
      const active = await timers.active();
      const holders = new Set((await store.listRefs()).map(({ sessionId }) => sessionId));
      return { pins: [...holders].filter((holder) => holder.startsWith(PIN_PREFIX)), timers: active };
    },
    async close() {
      await stop();
      await cleanUp();
    },
  };
  return host;
}

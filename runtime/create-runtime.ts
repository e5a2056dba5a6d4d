import { z } from 'zod';
import { isMediaError, MediaError } from '../sdk/errors.js';
import type { Logger, Wires } from '../sdk/index.js';
import { builtInWires } from '../wires/built-in.js';
import { createLifecycle } from './core/concurrency/lifecycle.js';
import { loadConfig } from './core/config/load-config.js';
import { findProject, type Project } from './core/config/project.js';
import type { Config } from './core/config/slot.js';
import { readTier, TIERS } from './core/config/variables.js';
import { createGateway } from './core/generation/gateway.js';
import { createSharedState } from './core/generation/services.js';
import { settleAttempt, usageReport } from './core/ledger/usage-report.js';
import { createTransport } from './core/net/transport.js';
import { describeAction } from './core/plugins/describe-action.js';
import { loadListedPlugin } from './core/plugins/load-plugin.js';
import { createPluginSet } from './core/plugins/plugin-set.js';
import { createWireRegistry, type WireGate, wireEntries } from './core/plugins/wire-registry.js';
import type { Backend } from './core/store/backend.js';
import { disabled } from './core/store/labels.js';
import { openBackend } from './core/store/open-backend.js';
import { createFirstLook } from './core/store/sql/first-look.js';
import { identifierSchema } from './core/validation/identifiers.js';
import { parseInput } from './core/validation/parse-input.js';
import { createPackSet } from './features/assets/pack/load-pack.js';
import { createFileStore } from './features/attachments/file-store.js';
import { createJobs, type Jobs } from './features/jobs/jobs.js';
import { keepsLabels } from './features/library/availability.js';
import { reentrantDirectory } from './features/sessions/live-session.js';
import type { Parts, RunPolicy } from './features/sessions/plugin-context.js';
import { createSessionRegistry, refuseUnknownPlugins } from './features/sessions/registry.js';
import type { Run } from './features/sessions/run.js';
import { checkedSessionId, createSession, hostCall } from './features/sessions/session.js';
import { openSession } from './features/sessions/session-lifetime.js';
import type { Runtime, RuntimeOptions, Tier } from './runtime-types.js';
import type { PluginList, RuntimeWith } from './typed-actions.js';

const SILENT: Logger = { debug() {}, info() {}, warn() {}, error() {} };

const anObject = z.custom((value) => typeof value === 'object' && value !== null, 'must be an object');

const optionsSchema = z.strictObject({
  config: z.union([z.string(), z.strictObject({ toml: z.string() })]).optional(),
  env: anObject.optional(),
  store: z
    .object({ put: z.custom(Boolean, 'is missing. Await the store if its factory is async') })
    .optional(),
  ledger: z.string().trim().min(1).optional(),
  plugins: z.array(z.object({ trust: z.enum(['builtin', 'community']).optional() })).optional(),
  sessions: anObject.optional(),
  files: anObject.nullish(),
  wires: anObject.optional(),
  tier: z.enum(TIERS).optional(),
  network: z
    .strictObject({ allowOrigins: z.array(z.string()).optional(), dispatcher: anObject.optional() })
    .optional(),
  labels: z.boolean().optional(),
  cacheOnly: z.boolean().optional(),
  budgets: z.function().optional(),
  leaseMs: z.int32().min(30).optional(),
  dispatch: z.function().optional(),
  logger: anObject.optional(),
});

const openingSchema = z.strictObject({
  plugins: z.array(z.string()).optional(),
  media: z.unknown().optional(),
  payer: identifierSchema.optional(),
});

/** Every part of a runtime. Front ends get `featuresOf` instead. */
export interface Internals extends Parts {
  jobs: Jobs;
  tier: Tier;
  hostKeepsSessions: boolean;
  env: Record<string, string | undefined>;
}

const INTERNALS = Symbol('mediawire.internals');

export function internalsOf(runtime: Runtime): Internals {
  const internals = (runtime as { [INTERNALS]?: Internals } | undefined)?.[INTERNALS];
  if (internals) return internals;
  throw new MediaError('INVALID_REQUEST', 'That is not a runtime. Pass what "await createRuntime()" gives.');
}

/** A front end's way into the pipeline. It creates the session on first use. */
export async function openRun(runtime: Runtime, sessionId: string, policy?: RunPolicy): Promise<Run> {
  const sessions = createSessionRegistry(internalsOf(runtime));
  return sessions.run(await sessions.open(sessionId), policy);
}

/** A missing default `llm.toml` is not an error until a call needs a slot, because a host may only store files. */
async function readConfig({ config, env = process.env }: RuntimeOptions, project: Project): Promise<Config> {
  try {
    return await loadConfig(typeof config === 'object' ? config : project.config, env);
  } catch (error) {
    const isAbsent =
      isMediaError(error) && (error.cause as NodeJS.ErrnoException | undefined)?.code === 'ENOENT';
    if (config !== undefined || !isAbsent) throw error;
    const resolve = (): never => {
      throw error;
    };
    const problems = [{ severity: 'error', message: error.message } as const];
    const empty = await loadConfig({ toml: '' }, env);
    return { ...empty, directory: project.folder, problems, resolve, chain: resolve };
  }
}

function joinParts(options: RuntimeOptions, config: Config, backend: Backend): Internals {
  const { env = process.env, tier = readTier(env), leaseMs = 15_000, logger = SILENT } = options;
  if (!keepsLabels({ tier, env, backend }, options.labels)) backend.labels = disabled(backend.labels);
  const directory = reentrantDirectory(options.sessions ?? backend.openDirectory(leaseMs));
  const transport = createTransport({ ...options.network, env });
  const lifecycle = createLifecycle((lost) =>
    logger.warn(lost, 'gave up waiting for answers that may be billed'),
  );
  const wires = createWireRegistry();
  wires.add([...wireEntries(builtInWires), ...wireEntries(options.wires ?? {})]);
  const packs = createPackSet(logger);
  const parts: Omit<Internals, 'jobs'> = {
    ...{ env, tier, leaseMs, logger, config, backend, directory, transport, lifecycle, wires },
    hostKeepsSessions: options.sessions !== undefined,
    firstLook: backend.catalog && !options.sessions ? createFirstLook(backend.database) : undefined,
    files: options.files === undefined ? createFileStore(backend, directory) : options.files,
    packs,
    plugins: createPluginSet({ wires, logger, http: transport.http, lifecycle, setPack: packs.add }),
    cacheOnly: options.cacheOnly ?? false,
    hostBudgets: options.budgets,
    ...createSharedState(backend.ledger, lifecycle, logger, leaseMs),
  };
  return Object.assign(parts, { jobs: createJobs(parts, options.dispatch) });
}

async function installPlugins(
  { plugins, config }: Parts,
  given: RuntimeOptions['plugins'] = [],
): Promise<void> {
  for (const entry of given) {
    const { plugin, trust = 'community' } = 'plugin' in entry ? entry : { plugin: entry, trust: undefined };
    await plugins.install(plugin, trust);
  }
  const fromHost = new Set(plugins.trust.keys());
  for (const name of config.plugins) {
    const { plugin, trust } = await loadListedPlugin(name, config.directory);
    if (!fromHost.has(plugin.id)) await plugins.install(plugin, trust, name);
  }
}

function publicApi(parts: Internals, options: RuntimeOptions, project: Project): Runtime {
  const { backend, directory, lifecycle, plugins, wires } = parts;
  const register = (added: Wires): void => wires.add(wireEntries(added));
  const withoutSession: WireGate = (pluginId) =>
    parts.tier === 'self' || plugins.trust.get(pluginId) === 'builtin'
      ? undefined
      : `which needs a session on the ${parts.tier} tier. Use one, or give its plugin the trust "builtin".`;

  async function shutDown(): Promise<void> {
    await plugins.dispose();
    await parts.transport.close();
    await backend.close();
  }
  let closed: Promise<void> | undefined;

  const runtime: Runtime = {
    store: backend.hostStore,
    files: parts.files,
    gateway: createGateway(parts, () => ({ config: parts.config, wires, gate: withoutSession })),
    openSession: (id, opening = {}) =>
      hostCall(parts, async () => {
        refuseUnknownPlugins(parts, parseInput(openingSchema, opening, 'The options').plugins);
        return createSession(parts, await openSession(parts, checkedSessionId(id), opening));
      }),
    getSession: (id) =>
      hostCall(parts, async () => {
        const record = await directory.get(checkedSessionId(id));
        return record?.state === 'active' ? createSession(parts, record) : null;
      }),
    actions: () => [...plugins.actions].map(([id, action]) => describeAction(id, action)),
    work: parts.jobs.work,
    runJob: parts.jobs.runDelivered,
    registerImageWire: (wire) => register({ image: [wire] }),
    registerSpeechWire: (wire) => register({ speech: [wire] }),
    registerTranscriptionWire: (wire) => register({ transcription: [wire] }),
    registerMusicWire: (wire) => register({ music: [wire] }),
    registerSoundWire: (wire) => register({ sound: [wire] }),
    registerVideoWire: (wire) => register({ video: [wire] }),
    getTextWire: (id) => wires.find('text', id)?.wire,
    async reload() {
      parts.config = await readConfig(options, project);
    },
    usage: (filter) => hostCall(parts, () => usageReport(backend.ledger, filter)),
    pruneAttempts: (before) =>
      hostCall(parts, () => backend.ledger.prune(parseInput(z.date(), before, 'The time').getTime())),
    settle: (attemptId, settlement) =>
      hostCall(parts, () => settleAttempt(backend.ledger, attemptId, settlement)),
    async close({ timeoutMs } = {}) {
      const drained = lifecycle.close(parseInput(z.int32().nonnegative().optional(), timeoutMs, 'timeoutMs'));
      const unanswered = lifecycle.unanswered();
      if (!closed && unanswered.answers > 0)
        parts.logger.info(unanswered, 'closing once these answers are stored');
      closed ??= drained.then(shutDown);
      return closed;
    },
  };
  return Object.defineProperty(runtime, INTERNALS, { value: parts });
}

/** Loads the slots and the plugins. If a plugin fails, it rejects with `PLUGIN_ERROR` and leaves nothing open. */
export function createRuntime<const Plugins extends PluginList = PluginList>(
  options?: Omit<RuntimeOptions, 'plugins'> & { plugins?: Plugins },
): Promise<RuntimeWith<Plugins>>;
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  parseInput(optionsSchema, options, 'The options of createRuntime');
  const project = findProject(typeof options.config === 'string' ? options.config : undefined);
  const config = await readConfig(options, project);
  const backend = await openBackend(options, project);
  let runtime: Runtime | undefined;
  try {
    runtime = publicApi(joinParts(options, config, backend), options, project);
    await installPlugins(internalsOf(runtime), options.plugins);
    return runtime;
  } catch (error) {
    await (runtime ?? backend).close();
    throw error;
  }
}

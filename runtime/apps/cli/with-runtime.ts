import { existsSync } from 'node:fs';
import { hasCode, MediaError, messageOf } from '../../../sdk/errors.js';
import type { Logger, MediaStore } from '../../../sdk/index.js';
import type { Lifecycle, Unanswered } from '../../core/concurrency/lifecycle.js';
import { loadConfig } from '../../core/config/load-config.js';
import type { Config } from '../../core/config/slot.js';
import { formatAmount } from '../../core/ledger/index.js';
import { loadListedPlugin } from '../../core/plugins/load-plugin.js';
import {
  createMemoryMediaStore,
  createSqliteMediaStore,
  openPgStore,
  readSqliteStore,
} from '../../core/store/index.js';
import { isOutcome } from '../../core/telemetry/log-lines.js';
import { createRuntime, openRun } from '../../create-runtime.js';
import type { RunPolicy } from '../../features/sessions/plugin-context.js';
import type { Run } from '../../features/sessions/run.js';
import { type Features, featuresOf } from '../../runtime-features.js';
import type { Runtime, RuntimeOptions } from '../../runtime-types.js';
import { configPath, EXIT, type Invocation, type Status } from './invocation.js';
import { type CliSettings, inspectSettings, readSettings, type StoreSettings } from './settings.js';
import { counted } from './syntax/quantities.js';

const LEVELS = ['debug', 'info', 'warn', 'error'] as const;

/** Writes one line to standard error for each entry from `lowest` up, or for every entry with `--verbose`. */
export function terminalLogger({ terminal, options }: Invocation, lowest: keyof Logger = 'warn'): Logger {
  function at(level: keyof Logger): Logger['info'] {
    return (fields, message) => {
      // A command prints its own failures, so log lines about an outcome are shown only at the `info` level.
      const rank = LEVELS.indexOf(isOutcome(fields) ? 'info' : level);
      if (options.verbose || rank >= LEVELS.indexOf(lowest))
        terminal.note(`${level}: ${message} ${fieldsText(fields)}`);
    };
  }
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

function fieldsText(fields: object): string {
  try {
    return JSON.stringify(fields, (_key, value) => (value instanceof Error ? value.message : value));
  } catch {
    return '(its fields are not JSON)';
  }
}

/** Creates the store, or upgrades it to this release's format. */
async function openStore(settings: StoreSettings): Promise<MediaStore> {
  if ('path' in settings) return createSqliteMediaStore(settings.path);
  return openPgStore(settings.url, { schema: settings.schema, s3: settings.s3 }, true);
}

/** Creates nothing and upgrades nothing, so it is safe beside an older server. Gives nothing where there is no store. */
async function openStoreToRead(settings: StoreSettings): Promise<MediaStore | undefined> {
  if ('path' in settings) return existsSync(settings.path) ? readSqliteStore(settings.path) : undefined;
  try {
    return await openPgStore(settings.url, { schema: settings.schema, s3: settings.s3 }, false);
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND')) return undefined;
    throw error;
  }
}

/** How often the wait is looked at, to say how many answers are left. */
const REMINDER_MS = 5000;

function describe({ answers, cost }: Unanswered): string {
  return `${counted(answers, 'answer')}${cost > 0 ? `, estimated at ${formatAmount(cost)}` : ''}`;
}

/** Says what the command waits for, for as long as it waits. */
function reportWait({ terminal }: Invocation, lifecycle: Lifecycle): void {
  let told = 0;
  function tell(): void {
    const unanswered = lifecycle.unanswered();
    if (unanswered.answers === told || unanswered.answers === 0) return;
    told = unanswered.answers;
    terminal.note(
      `Waiting for ${describe(unanswered)}. Press Ctrl-C again, or send a second SIGTERM, to leave now: what is lost may still be billed.`,
    );
  }
  const reminder = setInterval(tell, REMINDER_MS).unref();
  lifecycle.halted.addEventListener('abort', () => clearInterval(reminder));
  tell();
}

/**
 * The one way that a command stops. From the first signal nothing new is sent, and closing the runtime then waits for
 * the answers. A second signal gives them up.
 */
export function stopOnSignal(invocation: Invocation, runtime: Runtime): AbortSignal {
  const { lifecycle } = featuresOf(runtime);
  const signal = invocation.trapInterrupt(() => lifecycle.close(0));
  signal.addEventListener('abort', () => {
    invocation.terminal.note('Stopping. Nothing new is sent.');
    lifecycle.stop();
  });
  lifecycle.closing.addEventListener('abort', () => reportWait(invocation, lifecycle));
  lifecycle.halted.addEventListener('abort', () => {
    const lost = lifecycle.unanswered();
    if (lost.answers > 0)
      invocation.terminal.warning(`Gave up ${describe(lost)}. "mediawire usage" lists what may be billed.`);
  });
  return signal;
}

/** `--plan`, `--frozen` and `--max-cost`. A command that defines one gets its effect on the runtime from here. */
export interface SpendingFlags {
  plan?: boolean;
  frozen?: boolean;
  maxCost?: number;
}

/** What a command sets in place of its flags and `llm.toml`. */
type RunOptions = RunPolicy & Pick<RuntimeOptions, 'config'> & { session?: string };

type Work = (runtime: Runtime) => Status;

/** Unless `options` say otherwise, the runtime has no slots, and a store in memory. */
async function runWith(invocation: Invocation, options: RuntimeOptions, work: Work): Promise<number> {
  const {
    config = { toml: '' },
    store = createMemoryMediaStore(),
    logger = terminalLogger(invocation),
  } = options;
  let runtime: Runtime | undefined;
  try {
    runtime = await createRuntime({ ...options, env: invocation.env, config, store, logger });
    return (await work(runtime)) ?? EXIT.ok;
  } finally {
    await runtime?.close();
    await store.close?.();
  }
}

/** Runs the work on the configured slots, plugins and store. */
export async function withRuntime(
  invocation: Invocation,
  work: Work,
  options: Pick<RuntimeOptions, 'config' | 'logger'> = {},
): Promise<number> {
  const { tier, store } = readSettings(invocation);
  const { plan, frozen: cacheOnly }: SpendingFlags = invocation.options as object;
  const { config = configPath(invocation) } = options;
  const isAbsent = 'path' in store && !existsSync(store.path);
  // A command typed in the wrong folder should fail before it leaves a database there. A plan leaves none.
  if (isAbsent) await loadConfig(config, invocation.env);
  const opened = await (plan ? openStoreToRead(store) : openStore(store));
  return runWith(invocation, { ...options, config, tier, cacheOnly, store: opened }, work);
}

/** For commands about what is stored. They need no slot, load no plugin and create no SQLite file. */
export async function withStore(invocation: Invocation, use: 'read' | 'write', work: Work): Promise<number> {
  const { tier, store } = readSettings(invocation);
  const isAbsent = 'path' in store && !existsSync(store.path);
  // Otherwise a script that verifies a backup would pass on a mistyped path.
  if (isAbsent && invocation.options.database) {
    throw new MediaError('NOT_FOUND', `There is no store at ${store.path}. Check --database.`);
  }
  const found = await (use === 'read' || isAbsent ? openStoreToRead(store) : openStore(store));
  const where = 'path' in store ? `at ${store.path}` : 'in the database';
  if (!found) invocation.terminal.note(`There is no store ${where}.`);
  return runWith(invocation, { tier, store: found }, work);
}

/** For commands that may pay. Neither Ctrl-C nor a failure drops a request that is already sent. */
export function withRun(
  invocation: Invocation<{ session?: string } & SpendingFlags>,
  work: (run: Run, runtime: Runtime) => Status,
  { config, session = invocation.options.session ?? 'cli', ...own }: RunOptions = {},
): Promise<number> {
  const { terminal, options } = invocation;
  const usual = { maxCost: options.maxCost, capSource: '--max-cost', onProgress: terminal.progress } as const;

  async function runUntilStopped(runtime: Runtime): Promise<number> {
    const signal = stopOnSignal(invocation, runtime);
    try {
      const run = await openRun(runtime, session, { signal, ...usual, ...own });
      return (await work(run, runtime)) ?? EXIT.ok;
    } catch (error) {
      if (!signal.aborted) throw error;
      terminal.note(
        'Repeat the command to go on. It collects each answer that has arrived by the time this one ends.',
      );
      return EXIT.interrupted;
    }
  }
  return withRuntime(invocation, runUntilStopped, { config });
}

/** A server starts in spite of a slot's problems, since the other slots work. */
export function warnAboutSlots({ terminal }: Invocation, runtime: Runtime): void {
  for (const { message } of featuresOf(runtime).slots.problems()) terminal.warning(message);
}

/** As much of the set-up as could be loaded. */
export interface Inspection {
  settings: CliSettings;
  /** Absent where the file cannot be read. */
  config?: Config;
  features: Features;
  /** Why the file, or a plugin that it lists, did not load. */
  failures: string[];
}

/** For commands that only look. It opens no database, and goes on past whatever fails to load. */
export async function withPlugins(
  invocation: Invocation,
  work: (found: Inspection) => Status,
): Promise<number> {
  const settings = inspectSettings(invocation);
  const failures: string[] = [];
  const record = (error: unknown): undefined => void failures.push(messageOf(error));
  const config = await loadConfig(configPath(invocation), invocation.env).catch(record);

  return runWith(invocation, { tier: settings.tier }, async (runtime) => {
    const features = featuresOf(runtime);
    const { plugins = [], directory = '' } = config ?? {};
    for (const name of plugins) {
      await loadListedPlugin(name, directory)
        .then(({ plugin, trust }) => features.plugins.install(plugin, trust))
        .catch(record);
    }
    return (await work({ settings, config, features, failures })) ?? EXIT.ok;
  });
}

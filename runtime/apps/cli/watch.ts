import { basename, dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { MediaError, messageOf } from '../../../sdk/errors.js';
import { loadConfig } from '../../core/config/load-config.js';
import { stampOf } from '../../core/config/project.js';
import type { Config } from '../../core/config/slot.js';
import type { Env } from '../../core/config/variables.js';
import { trackImports } from '../../core/plugins/import-module.js';
import { featuresOf } from '../../runtime-features.js';
import type { Runtime } from '../../runtime-types.js';
import type { ReloadReport } from '../studio/routes/page-data.js';
import type { Reloader, ReloadStatus } from '../studio/routes/status.js';
import { configPath, type Invocation } from './invocation.js';
import { type CliSettings, readSettings } from './settings.js';
import { warnAboutSlots } from './with-runtime.js';

/** Files are polled, which also works where an editor saves by renaming, and in a container's mounted folder. */
const POLL_MS = 250;
/** The source files that an error's message names. */
const SOURCE_PATH = /(?<=^|[\s'"(])(?:[A-Z]:)?[\\/][^\n:'"()]{1,500}\.(?:[cm]?[jt]s|json)\b/g;
const NEEDS_RESTART = '.env now names another store or tier. Restart the server to use it.';

type Source = () => Parameters<typeof loadConfig>[0];

/** Reads `llm.toml`, `.env` and the plugins into a running server. */
export interface Watcher extends Reloader {
  /** Reloads after each edit, until the runtime closes. */
  watch(): void;
}

function errorsOf({ problems }: Config): string[] {
  return problems.filter(({ severity }) => severity === 'error').map(({ message }) => message);
}

/** Calls `onChange` once the files have changed and then rested, since an editor or Git writes in several steps. */
async function pollFiles(
  files: () => string[],
  onChange: (changed: string[]) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  let stamps = new Map<string, string>();
  const changed = new Set<string>();
  while (!signal.aborted) {
    const before = stamps;
    stamps = new Map(files().map((path) => [path, stampOf(path)]));
    const written = [...stamps].filter(([path, stamp]) => (before.get(path) ?? stamp) !== stamp);
    for (const [path] of written) changed.add(path);
    if (written.length === 0 && changed.size > 0) {
      await onChange([...changed]);
      changed.clear();
    } else await sleep(POLL_MS, undefined, { ref: false });
  }
}

/**
 * Call it before the runtime is made: it has to tell the real environment from the variables of `.env`, and to see
 * what the plugins import.
 */
export function prepareWatcher(
  invocation: Invocation,
  source: Source = () => configPath(invocation),
): (runtime: Runtime) => Watcher {
  const { env, terminal } = invocation;
  const imports = trackImports();
  const inherited = { ...env };
  const settingsFiles = [resolve(configPath(invocation)), resolve(dirname(configPath(invocation)), '.env')];

  function readEnv(): { variables: Env; settings: CliSettings } {
    const variables = { ...inherited };
    return { variables, settings: readSettings({ ...invocation, env: variables }) };
  }
  const atStart = readEnv();

  return (runtime) => {
    const { slots, plugins, lifecycle } = featuresOf(runtime);
    let current = atStart.variables;
    let status: ReloadStatus = { version: 0, problems: [] };
    let queue: Promise<unknown> = Promise.resolve();

    /** A slip while typing must not take a slot down. A key that was removed from `.env` is no slip. */
    async function refuseNewErrors(variables: Env): Promise<void> {
      const known = new Set(errorsOf(slots.config));
      const edited = await loadConfig(source(), { ...current, ...variables });
      const added = errorsOf(edited).filter((message) => !known.has(message));
      if (added.length > 0) throw new MediaError('CONFIG_ERROR', added.join('\n'));
    }

    async function apply(isAsked: boolean): Promise<ReloadReport> {
      // Nothing changes until both files have been read.
      const { variables, settings } = readEnv();
      if (!isAsked) await refuseNewErrors(variables);
      const config = await loadConfig(source(), variables);
      for (const name of Object.keys(current)) if (!(name in variables)) delete env[name];
      current = variables;
      Object.assign(env, variables);

      imports.forget();
      const report = await plugins.reload(config);
      // Only now, since a slot may name a plugin's new wire.
      slots.replace(config);
      if (!isDeepStrictEqual(settings, atStart.settings)) report.warnings.push(NEEDS_RESTART);
      return report;
    }

    function reload(isAsked: boolean): Promise<ReloadReport> {
      const next = queue.then(() => apply(isAsked));
      const outcome = next.catch((error: unknown) => ({ warnings: [messageOf(error)] }));
      queue = outcome.then(({ warnings }) => {
        status = { version: status.version + 1, problems: warnings };
      });
      return queue.then(() => next);
    }

    /** While something is broken, its cure may be a file that has never loaded, or does not exist yet. */
    function watchedFiles(): string[] {
      const files = [...settingsFiles, ...imports.files()];
      if (status.problems.length === 0) return files;
      const named = status.problems.flatMap((problem) => problem.match(SOURCE_PATH) ?? []);
      const listed = slots.config.plugins.map((name) => resolve(slots.config.directory, name));
      return [...new Set([...files, ...named, ...listed, ...[...files, ...named].map(dirname)])];
    }

    async function onChange(changed: string[]): Promise<void> {
      await reload(false).catch(() => {});
      const names = changed
        .slice(0, 5)
        .map((path) => basename(path))
        .join(', ');
      for (const problem of status.problems) terminal.error(problem);
      if (status.problems.length > 0)
        return terminal.note(`${names} changed. What failed keeps its last good version.`);
      terminal.note(`Reloaded after a change to ${names}.`);
      warnAboutSlots(invocation, runtime);
    }

    return {
      reload: () => reload(true),
      status: () => status,
      watch() {
        // A forgotten `await` in an edit would end the process, and lose the answers that it waits for.
        const onRejection = (error: unknown): void =>
          terminal.error(
            `A promise failed with nothing to await it, probably in a plugin: ${messageOf(error)}`,
          );
        process.on('unhandledRejection', onRejection);
        lifecycle.halted.addEventListener('abort', () => process.off('unhandledRejection', onRejection));
        void pollFiles(watchedFiles, onChange, lifecycle.closing);
      },
    };
  };
}

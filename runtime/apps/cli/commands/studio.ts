import { existsSync } from 'node:fs';
import { MediaError } from '../../../../sdk/errors.js';
import { findEngines, starterConfig } from '../../../features/setup/starter.js';
import { featuresOf } from '../../../runtime-features.js';
import type { Runtime } from '../../../runtime-types.js';
import type { Mount } from '../../http/build-app.js';
import { profileOf } from '../../http/settings.js';
import { mountStudio } from '../../studio/routes/mount-studio.js';
import { configPath, type Invocation } from '../invocation.js';
import { prepareWatcher } from '../watch.js';
import { withRuntime } from '../with-runtime.js';
import { type ServeFlags, serveUntilInterrupted } from './serve.js';

const NO_CONFIG = 'There is no llm.toml here, so the offline defaults serve. "mediawire init" writes one.';

function refuseWithoutLibrary(runtime: Runtime): void {
  const { name, library } = profileOf(featuresOf(runtime));
  if (library) return;
  const problem = `The studio shows every session's files, so the ${name} profile does not have it`;
  throw new MediaError('CONFIG_ERROR', `${problem}. Use "mediawire serve", or set DEPLOYMENT_TIER=self.`);
}

export function studio(invocation: Invocation<ServeFlags>): Promise<number> {
  const { terminal, options, env } = invocation;
  const path = configPath(invocation);
  const usesDefaults = (): boolean => options.config === undefined && !existsSync(path);
  const source = (): string | { toml: string } =>
    usesDefaults() ? { toml: starterConfig(findEngines(env)) } : path;
  const watcherOf = prepareWatcher(invocation, source);

  function serveStudio(runtime: Runtime): Promise<void> {
    refuseWithoutLibrary(runtime);
    if (usesDefaults()) terminal.note(NO_CONFIG);
    const watcher = watcherOf(runtime);
    if (options.watch) watcher.watch();
    async function reload(): ReturnType<typeof watcher.reload> {
      const report = await watcher.reload();
      return usesDefaults() ? { ...report, warnings: [...report.warnings, NO_CONFIG] } : report;
    }
    const mount: Mount = (app, context) => mountStudio(app, context, undefined, { ...watcher, reload, path });
    const log = options.verbose ? terminal.note : undefined;
    return serveUntilInterrupted(invocation, { runtime, port: options.port, mount, log });
  }
  return withRuntime(invocation, serveStudio, { config: source() });
}

import { existsSync } from 'node:fs';
import { MediaError } from '../../../sdk/errors.js';
import { internalsOf } from '../../create-runtime.js';
import { profileOf } from '../../http/profiles.js';
import { mountStudio } from '../../http/studio/mount-studio.js';
import type { Runtime } from '../../runtime-types.js';
import { configPath, type Invocation } from '../invocation.js';
import { findEngines, starterConfig } from '../starter-config.js';
import { withRuntime } from '../with-runtime.js';
import { serveUntilInterrupted } from './serve.js';

function refuseWithoutLibrary(runtime: Runtime): void {
  const { name, library } = profileOf(internalsOf(runtime));
  if (library) return;
  const problem = `The studio shows every session's files, so the ${name} profile does not have it`;
  throw new MediaError('CONFIG_ERROR', `${problem}. Use "mediawire serve", or set DEPLOYMENT_TIER=self.`);
}

export function studio(invocation: Invocation<{ port?: number }>): Promise<number> {
  const { terminal, options, env } = invocation;
  const usesDefaults = options.config === undefined && !existsSync(configPath(invocation));
  return withRuntime(
    invocation,
    (runtime) => {
      refuseWithoutLibrary(runtime);
      if (usesDefaults) {
        terminal.note(
          'There is no llm.toml here, so the offline defaults serve. "mediawire init" writes one.',
        );
      }
      const log = options.verbose ? terminal.note : undefined;
      return serveUntilInterrupted(invocation, { runtime, port: options.port, mount: mountStudio, log });
    },
    usesDefaults ? { config: { toml: starterConfig(findEngines(env)) } } : {},
  );
}

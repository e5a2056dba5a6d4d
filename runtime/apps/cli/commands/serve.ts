import { once } from 'node:events';
import type { Runtime } from '../../../runtime-types.js';
import { type ServerOptions, startServer } from '../../http/start-server.js';
import type { Invocation } from '../invocation.js';
import { prepareWatcher } from '../watch.js';
import { stopOnSignal, terminalLogger, warnAboutSlots, withRuntime } from '../with-runtime.js';

export type ServeFlags = { host?: string; port?: number; drain?: number; watch?: boolean };

/** Prints the URL as the one line of standard output, so that a script can wait for it. */
export async function serveUntilInterrupted(
  invocation: Invocation<ServeFlags>,
  options: ServerOptions,
): Promise<void> {
  const { terminal } = invocation;
  warnAboutSlots(invocation, options.runtime);
  const server = await startServer(options);
  options.runtime.work();
  const interrupted = once(stopOnSignal(invocation, options.runtime), 'abort');
  terminal.print(server.url);
  terminal.note('Listening. Press Ctrl-C to stop.');

  await interrupted;
  // The server listens meanwhile, so that /health says why, and a waiting client gets its answer.
  await options.runtime.close({ timeoutMs: invocation.options.drain });
  await server.close();
}

export function serve(invocation: Invocation<ServeFlags>): Promise<number> {
  const { host, port, watch } = invocation.options;
  const watcherOf = watch ? prepareWatcher(invocation) : undefined;
  function serveRoutes(runtime: Runtime): Promise<void> {
    watcherOf?.(runtime).watch();
    return serveUntilInterrupted(invocation, { runtime, host, port, log: invocation.terminal.note });
  }
  return withRuntime(invocation, serveRoutes, { logger: terminalLogger(invocation, 'info') });
}

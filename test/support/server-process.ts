import { type SpawnOptions, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { setTimeout } from 'node:timers/promises';

const START_TIMEOUT_MS = 100_000;

/** Loopback ports below the range that the system hands out, so that no connection takes one first. */
export async function freePorts(count: number): Promise<number[]> {
  const held = new Map<number, Server>();
  while (held.size < count) {
    const port = randomInt(20_000, 32_000);
    const server = createServer().listen(port, '127.0.0.1');
    await once(server, 'listening').then(
      () => held.set(port, server),
      () => {},
    );
  }
  await Promise.all([...held.values()].map((server) => once(server.close(), 'close')));
  return [...held.keys()];
}

/** Starts a server program and waits until `isReady`, which sees its log. Gives the way to end it. */
export async function startServer(
  [program, ...args]: [string, ...string[]],
  options: SpawnOptions & { stopSignal: NodeJS.Signals; isReady(log: string): boolean | Promise<boolean> },
): Promise<() => Promise<void>> {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
  const ended = once(child, 'exit').catch(() => {});
  const kill = () => child.kill(options.stopSignal);
  process.once('exit', kill);
  async function stop() {
    process.off('exit', kill);
    kill();
    await ended;
  }

  let log = '';
  child.stderr?.on('data', (chunk) => {
    log = `${log}${chunk}`.slice(-20_000);
  });
  const giveUpAt = performance.now() + START_TIMEOUT_MS;
  while (!(await options.isReady(log))) {
    if (child.exitCode !== null || performance.now() > giveUpAt) {
      await stop();
      throw new Error(`${program} did not start:\n${log}`);
    }
    await setTimeout(25);
  }
  return stop;
}

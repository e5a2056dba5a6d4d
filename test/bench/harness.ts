import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { createPgMediaStore, createRuntime, createSqliteMediaStore } from './built.js';

export const MIB = 1024 * 1024;

/** A folder inside the run's own, which `main.ts` removes. */
export const scratch = () => mkdtempSync(join(`${process.env.BENCH_SCRATCH}`, 'run-'));

export function quantile(values: number[], fraction: number) {
  return values.toSorted((a, b) => a - b)[Math.floor(fraction * (values.length - 1))] as number;
}

export const median = (values: number[]) => quantile(values, 0.5);

export const figure = (value: number) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

export const spread = (times: number[]) =>
  `${figure(median(times))} ms (p95 ${figure(quantile(times, 0.95))})`;

export function against(label: string, value: number, bound: 'at most' | 'at least', target: number) {
  const met = bound === 'at most' ? value <= target : value >= target;
  return `${label} ${figure(value)} (${bound} ${target}: ${met ? 'met' : 'MISSED'})`;
}

export function report(work: string, ...lines: string[]) {
  console.log([work, ...lines].join('\n    '));
}

/** Times the contenders in turn, in a rotating order, so that drift and each other's garbage hit all alike. */
export async function interleave<Name extends string>(
  rounds: number,
  contenders: Record<Name, (round: number) => unknown>,
) {
  const names = Object.keys(contenders) as Name[];
  const times = Object.fromEntries(names.map((name) => [name, [] as number[]])) as Record<Name, number[]>;
  const warmUp = Math.ceil(rounds / 4);
  for (let round = 0; round < warmUp + rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length] as Name;
      const start = performance.now();
      await contenders[name](round);
      if (round >= warmUp) times[name].push(performance.now() - start);
    }
  }
  return times;
}

/** Reports one run's time, its largest heap and its longest stall of the event loop. */
export async function measure(work: string, run: () => Promise<unknown>) {
  globalThis.gc?.();
  const delay = monitorEventLoopDelay({ resolution: 5 });
  let heap = 0;
  const sampling = setInterval(() => {
    heap = Math.max(heap, process.memoryUsage().heapUsed);
  }, 5);
  delay.enable();
  await setTimeout(20);
  const start = performance.now();
  await run();
  const ms = performance.now() - start;
  await setTimeout(20);
  delay.disable();
  clearInterval(sampling);
  report(
    work,
    `${figure(ms)} ms, heap ${figure(heap / MIB)} MiB, ${against('longest stall', delay.max / 1e6, 'at most', 250)}`,
  );
}

/** Work that needs more than 256 MB in a later child process ends the benchmark. */
export const capChildHeaps = () => process.execArgv.push('--max-old-space-size=256');

/** Runs `<file>.<export>` in a process of its own, and gives what it returns. */
export async function child(role: string, ...given: unknown[]) {
  const execArgv = [...process.execArgv, '--expose-gc'];
  const running = fork(new URL('child-main.ts', import.meta.url), [role, JSON.stringify(given)], {
    execArgv,
  });
  const died = once(running, 'exit').then(([code]) =>
    Promise.reject(new Error(`${role} exited with ${code}.`)),
  );
  const [result] = await Promise.race([once(running, 'message'), died]);
  return { result, stop: () => void running.kill() };
}

export async function inChild(role: string, ...given: unknown[]) {
  const { result, stop } = await child(role, ...given);
  stop();
  return result;
}

export const slotsOn = (url: string) =>
  `[covel.image]\nprovider = "mock"\nmodel = "gpt-image-1"\nbaseUrl = "${url}"\nconcurrency = 8\n`;

/**
 * A runtime on the provider at `url`. `location` is a SQLite path or a PostgreSQL URL.
 * `moreToml` follows the keys of the slot.
 */
export async function ours(url: string, location = join(scratch(), 'media.db'), moreToml = '') {
  const store = location.startsWith('postgres')
    ? await createPgMediaStore(location)
    : createSqliteMediaStore(location);
  const config = { toml: slotsOn(url) + moreToml };
  const runtime = await createRuntime({ store, config, env: {}, network: { allowOrigins: [url] } });
  const session = await runtime.openSession('s');
  const close = () => runtime.close().then(() => store.close?.());
  return { runtime, store, session, location, close, ctx: session.context('mediawire') };
}

import assert from 'node:assert';
import { readFileSync, writeFileSync } from 'node:fs';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { startServer } from './built.js';
import { against, figure, inChild, MIB, median, ours, report } from './harness.js';

/** How far the resident set peaks above where it stood, in MiB. Linux keeps the peak, so none is missed. */
export async function addedMemory(work: () => Promise<unknown>) {
  const status = (field: string) =>
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync('/proc/self/status', 'utf8'))?.[1]) / 1024;
  globalThis.gc?.();
  writeFileSync('/proc/self/clear_refs', '5');
  const before = status('VmRSS');
  await work();
  return status('VmHWM') - before;
}

export async function drain(url: string) {
  let size = 0;
  for await (const chunk of (await fetch(url)).body ?? []) size += chunk.length;
  return size;
}

export async function signedUrl(server: { url: string }, id: string) {
  return server.url + (await (await fetch(`${server.url}/api/sessions/s/media-token?id=${id}`)).json()).url;
}

export async function ingest(url: string) {
  const { ctx, location } = await ours(url);
  const options = { maxBytes: 600 * MIB, timeoutMs: 600_000 };
  await ctx.media.ingestUrl(`${url}/1`, options);
  const added = await addedMemory(() => ctx.media.ingestUrl(`${url}/500`, options));
  return { added, location };
}

export async function serve(url: string, location: string) {
  const { ctx, runtime } = await ours(url, location);
  const server = await startServer({ runtime, port: 0 });
  const [small, large] = await Promise.all((await ctx.media.list()).map(({ id }) => signedUrl(server, id)));
  await inChild('memory.drain', small);
  return addedMemory(async () => assert.equal(await inChild('memory.drain', large), 500 * MIB));
}

export async function largeFile(url: string) {
  const { added, location } = await inChild('memory.ingest', url);
  report(
    'A 500 MiB file, added memory in MiB',
    against('ingestUrl', added, 'at most', 64),
    against('HTTP read', await inChild('memory.serve', url, location), 'at most', 64),
  );
}

export async function eightAtOnce(url: string, who: 'ours' | 'peer') {
  const { ctx } = await ours(url);
  const peer = who === 'peer' ? (await import('./baselines.js')).peerOn(url) : undefined;
  const generate = (prompt: string) => peer?.miss(prompt, 1) ?? ctx.images.generate({ prompt });
  await generate('2000 bytes to warm up');
  const delays = monitorEventLoopDelay({ resolution: 1 });
  const added = await addedMemory(async () => {
    delays.enable();
    await Promise.all(Array.from({ length: 8 }, (_, index) => generate(`11250000 bytes, number ${index}`)));
    await new Promise((resolve) => setTimeout(resolve, 5));
  });
  return { times: (added * MIB) / (8 * 15e6), stall: delays.max / 1e6 };
}

export async function burst(url: string) {
  const runs = { ours: [], peer: [] };
  for (let round = 0; round < 5; round++) {
    for (const who of ['peer', 'ours'] as const)
      runs[who].push(await inChild('memory.eightAtOnce', url, who));
  }
  const worst = (who, field) => Math.max(...runs[who].map((run) => run[field]));
  const usual = (who, field) => figure(median(runs[who].map((run) => run[field])));
  report(
    'Eight 15 MB base64 results at once',
    `median added memory over payload: ours ${usual('ours', 'times')}, peer ${usual('peer', 'times')}`,
    `median longest stall: ours ${usual('ours', 'stall')} ms, peer ${usual('peer', 'stall')} ms`,
    against('worst added memory over payload', worst('ours', 'times'), 'at most', 0.5),
    against('worst stall in ms', worst('ours', 'stall'), 'at most', 50),
  );
}

export async function manyCalls(url: string) {
  const { session } = await ours(url);
  const ctx = session.context('mediawire', { signal: new AbortController().signal });
  const heaps: number[] = [];
  for (let call = 1; call <= 100_000; call++) {
    await ctx.images.generate({ prompt: `2000 bytes, number ${Math.floor(call / 10)}`, onProgress() {} });
    if (call % 20_000) continue;
    for (const _ of [1, 2, 3]) await new Promise((resolve) => setTimeout(resolve, 50, globalThis.gc?.()));
    heaps.push(process.memoryUsage().heapUsed / MIB);
  }
  return heaps;
}

export async function heap(url: string) {
  const heaps = await inChild('memory.manyCalls', url);
  report(
    '100,000 calls, one in ten a miss',
    `heap in MiB after each 20,000: ${heaps.map(figure).join(', ')}`,
    against('growth in MiB', heaps.at(-1) - heaps[0], 'at most', 1),
  );
}

import assert from 'node:assert';
import { once } from 'node:events';
import { request } from 'node:http';
import { samplePng, startServer } from './built.js';
import { child, figure, MIB, ours, report } from './harness.js';

/** A server with one 20 MiB file. `/peak` gives the most memory that it has added since it was ready. */
export async function server(url: string) {
  const { ctx, runtime } = await ours(url);
  const { id } = await ctx.media.put(samplePng(1, { bytes: 20 * MIB }), 'image/png');
  globalThis.gc?.();
  const idle = process.memoryUsage.rss();
  const mount = (app) => app.get('/peak', (c) => c.json(process.resourceUsage().maxRSS * 1024 - idle));
  return { id, origin: (await startServer({ runtime, port: 0, mount })).url };
}

async function stalledReaders({ id, origin }) {
  const { url } = await (await fetch(`${origin}/api/sessions/s/media-token?id=${id}`)).json();
  const readers = Array.from({ length: 60 }, () =>
    request(origin + url)
      .on('error', () => {})
      .end(),
  );
  await Promise.all(readers.map((reader) => once(reader, 'response')));
}

/** Each is read and parsed whole, and then refused for its attachment's size. */
async function largeMessages({ origin }) {
  const data = Buffer.alloc(36_750_000).toString('base64');
  const body = Buffer.from(JSON.stringify({ content: [{ type: 'image', mimeType: 'image/png', data }] }));
  async function send() {
    const [reply] = await once(
      request(`${origin}/api/sessions/s/messages`, { method: 'POST' }).end(body),
      'response',
    );
    assert.equal(reply.resume().statusCode, 413);
  }
  await Promise.all(Array.from({ length: 30 }, send));
}

export async function inFlight(url: string) {
  for (const [work, load] of [
    ['60 stalled readers of a 20 MiB file', stalledReaders],
    ['30 messages of 49 MB at once', largeMessages],
  ] as const) {
    const { result, stop } = await child('in-flight.server', url);
    await load(result);
    report(work, `${figure((await (await fetch(`${result.origin}/peak`)).json()) / MIB)} MiB added`);
    stop();
  }
}

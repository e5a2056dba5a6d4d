import assert from 'node:assert';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAdaptorServer } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { Pool } from 'undici';
import { samplePng, startServer } from './built.js';
import { against, child, figure, interleave, MIB, median, ours, report, scratch } from './harness.js';
import { signedUrl } from './memory.js';
import { listening } from './provider.js';

const READS_PER_ROUND = 640;
const picture = samplePng(1, { bytes: 1.5 * MIB });

export async function signedServer(url: string) {
  const { ctx, runtime } = await ours(url);
  const { id } = await ctx.media.put(picture, 'image/png');
  return signedUrl(await startServer({ runtime, port: 0 }), id);
}

export async function staticServer() {
  const root = scratch();
  writeFileSync(join(root, 'a.png'), picture);
  return `${await listening(createAdaptorServer(new Hono().use(serveStatic({ root }))))}/a.png`;
}

export async function reads(url: string) {
  const servers = [await child('reads.signedServer', url), await child('reads.staticServer')];
  const [signed, plain] = servers.map(({ result }) => {
    const { origin, pathname, search } = new URL(result);
    const pool = new Pool(origin, { connections: 32 });
    async function read() {
      let size = 0;
      for await (const chunk of (await pool.request({ method: 'GET', path: pathname + search })).body)
        size += chunk.length;
      assert.equal(size, picture.length);
    }
    return () => Promise.all(Array.from({ length: READS_PER_ROUND }, read));
  });
  const times = await interleave(10, { signed, plain });
  const rate = (name: 'signed' | 'plain') => (1000 * READS_PER_ROUND) / median(times[name]);
  report(
    'Reads of 1.5 MiB over 32 connections, per second',
    `signed ${figure(rate('signed'))}, @hono/node-server static files ${figure(rate('plain'))}`,
    against('ratio', rate('signed') / rate('plain'), 'at least', 0.8),
  );
  for (const { stop } of servers) stop();
}

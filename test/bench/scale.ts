import assert from 'node:assert';
import { createDatabase, findPostgres, startPostgres } from '../support/postgres.js';
import { createLibrary, internalsOf } from './built.js';
import { FILES, runSql, tidy } from './fill-store.js';
import { against, figure, inChild, interleave, median, ours, report, spread } from './harness.js';

const prompt = '2000 bytes of a harbour at dusk';

/** A session with one real generation, whose rows are copied under new ids until there are `files`. */
async function filled(url: string, files: number, postgres?: string) {
  const host = await ours(url, postgres);
  const { promptHash } = await host.ctx.images.generate({ prompt });
  const hash = postgres
    ? "encode(sha256(CAST(CAST(i AS TEXT) AS BYTEA)), 'hex')"
    : 'lower(hex(randomblob(32)))';
  const copies = (table: string, fresh: string[], same: string) =>
    `INSERT INTO ${table} (${fresh}, ${same}) SELECT ${fresh.map(() => 'hash')}, ${same} FROM ${table}, hashes`;
  await runSql(host.location, [
    `CREATE TABLE hashes AS WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ${files})
      SELECT ${hash} AS hash FROM n`,
    copies(
      'media_assets',
      ['id', 'prompt_hash'],
      'mime, size, owner_session_id, owner_plugin_id, created_at, revision, path, meta',
    ),
    copies('media_refs', ['media_id'], 'session_id, plugin_id, created_at'),
    copies('media_notes', ['media_id'], 'session_id, plugin_id, meta'),
    copies(
      'media_attempts',
      ['id', 'prompt_hash'],
      'scope, plugin_id, live, payer, session_id, kind, slot, provider, model, state, billed, submits, created_at, result',
    ),
  ]);
  await tidy(host.location);
  const [refs] = await runSql(host.location, ['SELECT COUNT(*) AS count FROM media_refs']);
  assert.equal(Number(refs?.count), files);

  return {
    ...host,
    hit: async () => assert((await host.ctx.images.generate({ prompt })).cached),
    find: async () => assert.equal((await host.store.listByMetadata('s', { promptHash })).length, 1),
  };
}

async function lookups(name: string, url: string, newDatabase: () => Promise<string | undefined>) {
  const [small, large] = [
    await filled(url, 1000, await newDatabase()),
    await filled(url, FILES, await newDatabase()),
  ];
  for (const [work, method] of [
    ['Hit', 'hit'],
    ['listByMetadata', 'find'],
  ] as const) {
    const times = await interleave(2000, { small: small[method], large: large[method] });
    report(
      `${work} on ${name}`,
      `1,000 files ${spread(times.small)}, ${FILES.toLocaleString('en')} files ${spread(times.large)}`,
      against('ratio', median(times.large) / median(times.small), 'at most', 1.5),
    );
  }
  await Promise.all([small.close(), large.close()]);
  return large.location;
}

export const sqlite = (url: string) => lookups('SQLite', url, async () => undefined);

export async function hitsPerSecond(url: string, location: string, startAt: number) {
  const { ctx } = await ours(url, location);
  const endAt = startAt + 4000;
  let hits = 0;
  // Each caller has a prompt of its own, because identical calls would share one lookup.
  const callers = Array.from({ length: 16 }, async (_, caller) => {
    while (Date.now() < endAt) {
      const { cached } = await ctx.images.generate({ prompt: `${prompt} ${caller}` });
      if (cached && Date.now() >= startAt) hits++;
    }
  });
  await Promise.all(callers);
  return hits / 4;
}

export async function postgres(url: string) {
  if (!findPostgres()) return report("PostgreSQL is skipped: the server's programs are not installed.");
  const server = await startPostgres({ fsync: true });
  try {
    const location = await lookups('PostgreSQL', url, async () => (await createDatabase(server.url)).url);
    for (const processes of [1, 2]) {
      const startAt = Date.now() + 4000;
      const run = () => inChild('scale.hitsPerSecond', url, location, startAt);
      const rates = await Promise.all(Array.from({ length: processes }, run));
      report(
        `Hits per second on PostgreSQL, ${processes} × 16 callers`,
        figure(rates.reduce((a, b) => a + b)),
      );
    }
  } finally {
    await server.stop();
  }
}

export async function library(url: string) {
  const hosts = [await filled(url, 10_000), await filled(url, 100_000)];
  const [small, large] = hosts.map(({ runtime }) => createLibrary(internalsOf(runtime)));
  const works = {
    'Library scan': (one) => one.list({ refresh: true }),
    'Cleanup plan': (one) => one.cleanup({ maxBytes: 0 }),
  };
  for (const [work, run] of Object.entries(works)) {
    const times = await interleave(12, { small: () => run(small), large: () => run(large) });
    report(
      work,
      `10,000 files ${spread(times.small)}, 100,000 files ${spread(times.large)}`,
      against('ratio', median(times.large) / median(times.small), 'at most', 12),
    );
  }
  await Promise.all(hosts.map(({ close }) => close()));
}

import assert from 'node:assert';
import { join } from 'node:path';
import { createDatabase, findPostgres, startPostgres } from '../support/postgres.js';
import { internalsOf } from './built.js';
import { FILES as ATTEMPTS, fillLedger, PRICING, runSql, tidy } from './fill-store.js';
import {
  against,
  capChildHeaps,
  figure,
  inChild,
  interleave,
  MIB,
  measure,
  median,
  ours,
  report,
  scratch,
  spread,
} from './harness.js';

const FEW_ATTEMPTS = 10_000;
const WATCHED_ATTEMPTS = 100;

const THREE_BUDGETS = [
  ['all', 'month'],
  ['payer', 'day'],
  ['plugin', 'total'],
]
  .map(([per, period]) => `[[mediawire.budgets]]\nlimit = 1_000_000\nper = "${per}"\nperiod = "${period}"\n`)
  .join('');

const counted = (attempts: number) => `${attempts.toLocaleString('en')} attempts`;

/** The session `watched` gets the same number of attempts in a ledger of any size, spread through all of it. */
async function fill(url: string, location: string, attempts: number, name: string) {
  await fillLedger(url, location, attempts);
  await runSql(location, [
    `UPDATE media_attempts SET session_id = 'watched'
      WHERE id IN (SELECT hash FROM copies WHERE n % ${Math.floor(attempts / WATCHED_ATTEMPTS)} = 0)`,
  ]);
  const { runtime, close } = await ours(url, location);
  const { ledger } = internalsOf(runtime).backend;
  await ledger.recountTotals(true);
  await tidy(location);
  const start = performance.now();
  assert.equal(await ledger.recountTotals(false), 0);
  report(`verify's recount of ${counted(attempts)} on ${name}`, `${figure(performance.now() - start)} ms`);
  await close();
}

async function misses(url: string, location: string, where: string) {
  const free = await ours(url, location, PRICING);
  const capped = await ours(url, location, PRICING + THREE_BUDGETS);
  async function compare(bytes: number) {
    const missOn =
      ({ ctx }: typeof free, name: string) =>
      async (round: number) =>
        assert(!(await ctx.images.generate({ prompt: `${bytes} bytes, ${name} ${round}` })).cached);
    const times = await interleave(200, { none: missOn(free, 'none'), three: missOn(capped, 'three') });
    const ratio = median(times.three) / median(times.none);
    return { ratio, line: `no budget ${spread(times.none)}, three budgets ${spread(times.three)}` };
  }

  const picture = await compare(1.5 * MIB);
  report(`Miss of 1.5 MiB ${where}`, picture.line, against('ratio', picture.ratio, 'at most', 1.1));
  // With next to no bytes to hash and store, the check is as large a share as it can be.
  const tiny = await compare(2000);
  report(`Miss of 2 kB ${where}`, tiny.line, `ratio ${figure(tiny.ratio)}`);

  const spent = (await capped.session.budgets()).find(({ per }) => per === 'plugin')?.spent;
  assert.equal(spent, (await capped.runtime.usage()).total.usage.cost);
  await Promise.all([free.close(), capped.close()]);
}

/** Runs in a process whose heap is capped. */
export async function usage(url: string, few: string, many: string, name: string) {
  const [small, large] = [await ours(url, few), await ours(url, many)];
  await measure(`usage of ${counted(ATTEMPTS)} on ${name}`, async () =>
    assert.equal((await large.runtime.usage()).total.attempts, ATTEMPTS),
  );
  const watch = async ({ runtime }: typeof small) =>
    assert.equal((await runtime.usage({ sessionId: 'watched' })).total.attempts, WATCHED_ATTEMPTS);
  const times = await interleave(200, { small: () => watch(small), large: () => watch(large) });
  report(
    `usage of one session's ${counted(WATCHED_ATTEMPTS)} on ${name}`,
    `among ${counted(FEW_ATTEMPTS)} ${spread(times.small)}, among ${counted(ATTEMPTS)} ${spread(times.large)}`,
    against('ratio', median(times.large) / median(times.small), 'at most', 3),
  );
  await Promise.all([small.close(), large.close()]);
}

async function onDatabase(url: string, name: string, newDatabase: () => Promise<string>) {
  await misses(url, await newDatabase(), `on ${name}, with an empty ledger`);
  const [few, many] = [await newDatabase(), await newDatabase()];
  await fill(url, few, FEW_ATTEMPTS, name);
  await fill(url, many, ATTEMPTS, name);
  capChildHeaps();
  await inChild('spending.usage', url, few, many, name);
  await misses(url, many, `on ${name}, with ${counted(ATTEMPTS)}`);
}

export const sqlite = (url: string) => onDatabase(url, 'SQLite', async () => join(scratch(), 'media.db'));

export async function postgres(url: string) {
  if (!findPostgres()) return report("PostgreSQL is skipped: the server's programs are not installed.");
  const server = await startPostgres({ fsync: true });
  try {
    await onDatabase(url, 'PostgreSQL', async () => (await createDatabase(server.url)).url);
  } finally {
    await server.stop();
  }
}

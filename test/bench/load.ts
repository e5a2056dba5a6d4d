import assert from 'node:assert';
import { join } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import pg from 'pg';
import { createDatabase, findPostgres, startPostgres } from '../support/postgres.js';
import { createPgMediaStore, createRuntime, createSqliteMediaStore, samplePng } from './built.js';
import { against, figure, inChild, median, report, scratch } from './harness.js';
import { addedMemory } from './memory.js';

const CALLS = 20_000;
const FOLLOWERS = 3000;
const CONCURRENCY = 4;
/** How long after `close` the provider answers the calls that it has. */
const LAST_ANSWER_MS = 1000;

/** Counts the statements that this process sends to either database. */
function watchStatements() {
  const sent = { statements: 0, newAttempts: 0 };
  function watch(prototype: object, method: string, textOf: (self, given) => string) {
    const original = prototype[method];
    prototype[method] = function (...given) {
      sent.statements++;
      if (textOf(this, given[0]).startsWith('INSERT INTO media_attempts')) sent.newAttempts++;
      return original.apply(this, given);
    };
  }
  watch(pg.Client.prototype, 'query', (_, sql) => sql.text ?? sql);
  const statement = Object.getPrototypeOf(new Sqlite(':memory:').prepare('SELECT 1'));
  for (const method of ['all', 'run']) watch(statement, method, ({ source }) => source);
  return sent;
}

/** A runtime whose provider answers a prompt that starts with "slow" only when it is told to. */
async function hostOn(location: string) {
  const submits: { prompt: string; at: number; answer(): void }[] = [];
  async function generate(_config, { prompt }) {
    await new Promise<void>((answer) => {
      submits.push({ prompt, at: performance.now(), answer });
      if (!prompt.startsWith('slow')) answer();
    });
    return { images: [{ kind: 'bytes', bytes: samplePng(prompt), mime: 'image/png' }] };
  }
  const store = location.startsWith('postgres')
    ? await createPgMediaStore(location)
    : createSqliteMediaStore(location);
  const toml = `[covel.image]\nprovider = "own"\nmodel = "m"\nconcurrency = ${CONCURRENCY}
    providerRequestMetadata = { imageWire = "own" }`;
  const runtime = await createRuntime({
    store,
    config: { toml },
    wires: { image: [{ id: 'own', generate }] },
  });
  const imagesOf = async () => (await runtime.openSession(crypto.randomUUID())).context('mediawire').images;
  const [images, others] = [await imagesOf(), await imagesOf()];
  await others.generate({ prompt: 'stored' });
  submits.length = 0;

  /** Makes the calls at once. `waiting` resolves when each has reached the phase. */
  function call(count: number, promptOf: (index: number) => string, phase: string) {
    let reached = 0;
    const onProgress = (progress) => progress.phase === phase && reached++;
    const results = Promise.allSettled(
      Array.from({ length: count }, (_, index) => images.generate({ prompt: promptOf(index), onProgress })),
    );
    return { results, isWaiting: () => reached >= count && submits.length > 0 };
  }
  return { runtime, submits, others, call };
}

async function until(isDone: () => boolean) {
  while (!isDone()) await setTimeout(5);
}

async function hitTimes(images, isDone: (count: number) => boolean) {
  const times: number[] = [];
  while (!isDone(times.length)) {
    await setImmediate();
    const start = performance.now();
    assert((await images.generate({ prompt: 'stored' })).cached);
    times.push(performance.now() - start);
  }
  return times;
}

export async function deepQueue(location: string, calls: number) {
  const { runtime, submits, others, call } = await hostOn(location);
  const usualHit = async () => median((await hitTimes(others, (count) => count >= 1000)).slice(500));
  const idleHit = await usualHit();
  const sent = watchStatements();

  let [began, arrivingHit] = [0, 0];
  let batch: ReturnType<typeof call>;
  const added = await addedMemory(async () => {
    began = performance.now();
    batch = call(calls, (index) => `slow ${index}`, 'queued');
    arrivingHit = median(await hitTimes(others, batch.isWaiting));
  });
  await until(() => submits.length === CONCURRENCY);
  const rowsWritten = sent.newAttempts;
  const waitingHit = await usualHit();

  let isQueued = false;
  others.generate({ prompt: 'slow other', onProgress: () => (isQueued = true) }).catch(() => {});
  await until(() => isQueued);
  submits[0].answer();
  await until(() => submits.length > CONCURRENCY);

  const closing = performance.now();
  const closed = runtime.close();
  await setImmediate();
  const refuseMs = performance.now() - closing;
  await setTimeout(Math.max(0, LAST_ANSWER_MS - refuseMs));
  for (const { answer } of submits) answer();
  await Promise.all([closed, batch.results]);
  const closeMs = performance.now() - closing;
  return {
    ...{ added, rowsWritten, closeMs, refuseMs, idleHit, arrivingHit, waitingHit },
    firstSubmitMs: submits[0].at - began,
    tookNextTurn: submits[CONCURRENCY].prompt === 'slow other',
  };
}

export async function followers(location: string) {
  const { submits, call } = await hostOn(location);
  const { results, isWaiting } = call(FOLLOWERS, () => 'slow', 'submitted');
  await until(isWaiting);
  const sent = watchStatements();
  const ended = performance.now();
  submits[0].answer();
  assert((await results).every(({ status }) => status === 'fulfilled') && submits.length === 1);
  return { each: sent.statements / FOLLOWERS, ms: performance.now() - ended };
}

async function measure(name: string, location: string) {
  const deep = await inChild('load.deepQueue', location, CALLS);
  const shallow = await inChild('load.deepQueue', location, CONCURRENCY);
  report(
    `${CALLS} calls at once on ${name}, concurrency ${CONCURRENCY}`,
    against('first submit in ms', deep.firstSubmitMs, 'at most', 2000),
    against('attempts written', deep.rowsWritten, 'at most', CONCURRENCY),
    against('added memory in MiB', deep.added, 'at most', 286),
    `another session took the next turn: ${deep.tookNextTurn}; its idle hit takes ${figure(deep.idleHit)} ms`,
    against('its hit while they arrive, to idle', deep.arrivingHit / deep.idleHit, 'at most', 3),
    against('its hit while they wait, to idle', deep.waitingHit / deep.idleHit, 'at most', 3),
    `closing takes ${figure(deep.closeMs)} ms, and ${figure(shallow.closeMs)} ms with ${CONCURRENCY} calls`,
    `of which refusing the waiting calls takes ${figure(deep.refuseMs)} ms`,
    against('ratio', deep.closeMs / shallow.closeMs, 'at most', 2),
  );
  const { each, ms } = await inChild('load.followers', location);
  report(
    `${FOLLOWERS} followers of one job on ${name}, all answered in ${figure(ms)} ms`,
    against('statements each after it ends', each, 'at most', 8),
  );
}

export const sqlite = () => measure('SQLite', join(scratch(), 'media.db'));

export async function postgres() {
  if (!findPostgres()) return report("PostgreSQL is skipped: the server's programs are not installed.");
  const server = await startPostgres({ fsync: true });
  await measure('PostgreSQL', (await createDatabase(server.url)).url).finally(server.stop);
}

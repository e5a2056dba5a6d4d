import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createRuntime } from '../../runtime/index.js';
import { startMockProvider } from '../../runtime/testing/mock-provider.js';
import type { MediaStore } from '../../sdk/index.js';
import { openStoreAt } from '../processes/database.js';
import { slotsFor } from '../processes/slots.js';
import { bundleWorker, startWorker, type Worker } from '../processes/worker.js';
import { startPostgres } from '../support/postgres.js';
import { createBadProvider } from './bad-provider.js';
import { type Evidence, matchBill, readClaimed, type Snapshot, takeSnapshot } from './evidence.js';
import { awaitJobs } from './jobs.js';
import { createRandom } from './random.js';
import { type Returned, runStorm, type Storm } from './storm.js';

export const BACKENDS = ['sqlite', 'postgres'] as const;

const LEASE_MS = 1000;
const KILLS_PER_SNAPSHOT = 5;
/** Faults that the storm left unused still strike afterwards, each once. */
const MAX_TRIES = 20;

export interface ChaosOptions {
  backend: (typeof BACKENDS)[number];
  seed: number;
  kills: number;
  /** Lets a test damage the store once the storm is over, to show that the verdict notices. */
  sabotage?(store: MediaStore, returned: Returned[]): Promise<void>;
}

async function startDatabase(backend: ChaosOptions['backend']) {
  if (backend === 'postgres') {
    const { url, restart, stop } = await startPostgres();
    return { location: url, restart, stop };
  }
  const folder = mkdtempSync(join(tmpdir(), 'mediawire-chaos-'));
  return { location: join(folder, 'media.db'), stop: async () => rmSync(folder, { recursive: true }) };
}

/** Asks for everything once more in peace. What was lost without a word shows on the bill only then. */
async function askAgain(worker: Worker, { wishes, returned, accidents }: Storm) {
  const calls = wishes.flatMap((wish) => wish.sessions.map((sessionId) => ({ wish, sessionId }))).values();
  async function keepAsking() {
    for (const { wish, sessionId } of calls) {
      const ask = (tries: number): Promise<unknown> =>
        worker.ask('generate', sessionId, wish.request).then(
          (result) => returned.push({ wish, sessionId, result }),
          (error) => (tries > 1 ? ask(tries - 1) : accidents.push(`Stuck: "${wish.name}": ${error.message}`)),
        );
      await ask(MAX_TRIES);
    }
  }
  await Promise.all(Array.from({ length: 8 }, keepAsking));
}

/** One run on one database. It gathers the evidence, and `violations` judges it. */
export async function runChaos({ backend, seed, kills, sabotage }: ChaosOptions) {
  const bundle = await bundleWorker();
  const database = await startDatabase(backend);
  const mock = await startMockProvider();
  const settings = { location: database.location, toml: slotsFor(mock.url), leaseMs: LEASE_MS };
  const store = await openStoreAt(database.location);
  const runtime = await createRuntime({ config: { toml: settings.toml }, env: {}, store });
  const { told, misbehave } = createBadProvider(mock, createRandom(`${seed} provider`));
  const snapshots: Snapshot[] = [];
  let restarts = 0;
  // One at a time, so that no snapshot meets the restart.
  let interludes = Promise.resolve();

  async function interlude(killed: number) {
    if (killed % KILLS_PER_SNAPSHOT === 0) snapshots.push(await takeSnapshot(store));
    if (!database.restart || killed !== Math.ceil(kills / 2)) return;
    await database.restart();
    restarts++;
  }
  function afterKill(killed: number) {
    interludes = interludes.then(() => interlude(killed));
    return interludes;
  }

  try {
    const storm = await runStorm({ seed, kills, bundle, settings, misbehave, afterKill });
    await sabotage?.(store, storm.returned);
    // Read before anything is asked again, since a new call would mend what it finds broken.
    const wreck = await takeSnapshot(store);
    const readInWreck = await readClaimed(store, wreck);

    const survivor = await startWorker(bundle, settings);
    await survivor.ask('cleanUp');
    await survivor.ask('work');
    await awaitJobs(runtime, storm);
    await askAgain(survivor, storm);
    await survivor.ask('cleanUp');
    await survivor.kill();

    const last = await takeSnapshot(store);
    const damagedInWreck = Object.entries(readInWreck).filter(([id, read]) => read !== id);
    const evidence: Evidence = {
      ...(await matchBill(runtime, mock, storm.wishes)),
      snapshots: [...snapshots, wreck, last],
      reads: { ...(await readClaimed(store, last)), ...Object.fromEntries(damagedInWreck) },
      returned: storm.returned,
      accidents: storm.accidents,
      told,
    };
    return { evidence, counts: { ...storm.counts, restarts }, endings: storm.endings };
  } finally {
    await runtime.close();
    await store.close?.();
    await mock.close();
    await database.stop();
  }
}

import { setTimeout } from 'node:timers/promises';
import type { GenerateResult } from '../../sdk/index.js';
import { type Call, PROCESS_ENDED, startWorker, type Worker } from '../processes/worker.js';
import type { Settings } from '../processes/worker-main.js';
import { createRandom, type Random } from './random.js';
import { createWorkload, type Wish } from './workload.js';

const PROCESSES = 4;
const CALLS_PER_PROCESS = 4;
/** A life is counted in messages and not in time, so that a slow machine does as much work in one. */
const MAX_LIFE_MESSAGES = 60;

export interface Returned {
  wish: Wish;
  sessionId: string;
  result: GenerateResult;
}

export interface StormOptions {
  seed: number;
  kills: number;
  bundle: string;
  settings: Settings;
  /** Called after each kill, with their number so far. */
  afterKill(kills: number): Promise<void>;
  misbehave(): void;
}

export type Storm = Awaited<ReturnType<typeof runStorm>>;

/** Keeps a few processes at work on the same requests, and kills and freezes them at random. */
export async function runStorm({ seed, kills, bundle, settings, afterKill, misbehave }: StormOptions) {
  const workload = createWorkload(seed);
  const returned: Returned[] = [];
  /** Those whose start was acknowledged. */
  const jobs: { id: string; wish: Wish; sessionId: string }[] = [];
  /** How the other calls ended: by the error's code, or by the phase in which their process was killed. */
  const endings: Record<string, number> = {};
  const accidents: string[] = [];
  const counts = { kills: 0, freezes: 0, cleanups: 0, cleanedFiles: 0 };
  let lives = 0;
  let scratchSessions = 0;

  function noteFailure({ code, message }: { code?: string; message: string }, call?: Call<unknown>) {
    if (!code) accidents.push(`An error had no code: ${message}`);
    if (!call) return;
    const ending =
      code === PROCESS_ENDED ? `killed: ${call.progress.at(-1)?.phase ?? 'starting'}` : `${code}`;
    endings[ending] = (endings[ending] ?? 0) + 1;
  }

  async function generate(worker: Worker, random: Random) {
    const { wish, sessionId } = workload.next(random);
    const call = worker.ask('generate', sessionId, wish.request);
    await call.then(
      (result) => returned.push({ wish, sessionId, result }),
      (error) => noteFailure(error, call),
    );
  }

  async function runJob(worker: Worker, random: Random) {
    const { wish, sessionId } = workload.next(random);
    const id = await worker.ask('startJob', sessionId, wish.request);
    jobs.push({ id, wish, sessionId });
    await worker.ask('followJob', sessionId, id);
  }

  /** Leaves files that nobody holds, so that a cleanup has something to delete. */
  async function litter(worker: Worker) {
    const sessionId = `scratch ${scratchSessions++}`;
    await worker.ask('generate', sessionId, { presetId: 'inline', prompt: sessionId, n: 3 });
    await worker.ask('deleteSession', sessionId);
  }

  async function cleanUp(worker: Worker) {
    const deleted = await worker.ask('cleanUp');
    counts.cleanedFiles += deleted;
    counts.cleanups++;
  }

  async function keepBusy(worker: Worker, random: Random) {
    while (worker.isAlive()) {
      if (random.oneIn(20)) misbehave();
      const call = random.oneIn(4) ? runJob : generate;
      const chore = random.oneIn(8) ? random.pick([cleanUp, cleanUp, litter]) : call;
      await chore(worker, random).catch(noteFailure);
    }
  }

  /** The database may be restarting. */
  async function start(tries = 100): Promise<Worker> {
    return startWorker(bundle, settings).catch(async (error) => {
      if (error.code !== 'STORE_ERROR' || tries === 1) throw error;
      await setTimeout(100);
      return start(tries - 1);
    });
  }

  async function live(life: number) {
    const random = createRandom(`${seed} life ${life}`);
    const worker = await start();
    if (life % 2 === 0) await worker.ask('work');
    const chores = Array.from({ length: CALLS_PER_PROCESS }, (_, lane) =>
      keepBusy(worker, createRandom(`${seed} life ${life} lane ${lane}`)),
    );
    async function work() {
      for (let left = random.below(MAX_LIFE_MESSAGES); left >= 0 && worker.isAlive(); left--)
        await worker.nextAnswer();
      await setTimeout(random.below(30));
    }

    await work();
    if (random.oneIn(5)) {
      counts.freezes++;
      worker.freeze();
      await setTimeout(settings.leaseMs / 2 + random.below(2 * settings.leaseMs));
      worker.wake();
      await work();
    }
    if (!(await worker.kill())) accidents.push('A process ended by itself.');
    await Promise.all(chores);
    await afterKill(++counts.kills);
  }

  await Promise.all(
    Array.from({ length: PROCESSES }, async () => {
      while (lives < kills) await live(lives++);
    }),
  );
  return { wishes: workload.wishes, returned, jobs, endings, accidents, counts };
}

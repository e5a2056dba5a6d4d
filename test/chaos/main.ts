/* npm run chaos -- [--seed 1] [--kills 200] [--backend sqlite|postgres] */
import '../support/loopback-only.js';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { BACKENDS, runChaos } from './chaos.js';
import { PAYER_LIMIT } from './config.js';
import { excuseOf, violations } from './verdict.js';

/** Several times what a kill takes on a busy machine. A run that needs more is stuck. */
const MAX_MS_PER_KILL = 6000;
const MAX_MS_BESIDE_KILLS = 120_000;

const flagsSchema = z.object({
  seed: z.coerce.number().int().default(1),
  kills: z.coerce.number().int().positive().default(200),
  backend: z.enum(BACKENDS).optional(),
});

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

function readFlags() {
  const text = { type: 'string' } as const;
  try {
    return flagsSchema.parse(parseArgs({ options: { seed: text, kills: text, backend: text } }).values);
  } catch (error) {
    const reason = error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message;
    fail(`${reason}\nUsage: npm run chaos -- [--seed 1] [--kills 200] [--backend ${BACKENDS.join('|')}]`);
  }
}

const sum = (numbers: (number | undefined)[]) => numbers.reduce((total: number, next = 0) => total + next, 0);

function figuresOf({ evidence, counts, endings }: Awaited<ReturnType<typeof runChaos>>) {
  const { bill, batches, returned, reads, told, payers, overall } = evidence;
  const attempts = bill.flatMap((line) => line.attempts);
  const excused = (...excuses: string[]) =>
    attempts.filter((attempt) => excuses.includes(`${excuseOf(attempt)}`)).length;
  return {
    'processes killed': counts.kills,
    'processes frozen': counts.freezes,
    'database restarts': counts.restarts,
    'provider faults': sum(Object.values(told)),
    cleanups: counts.cleanups,
    'files that they deleted': counts.cleanedFiles,
    'builds that had work to do': counts.builds,
    'calls in deep queues': counts.queued,
    'files read during the run': counts.reads,
    'distinct requests': batches.length,
    'calls that returned': returned.length,
    ...Object.fromEntries(
      Object.entries(endings)
        .map(([ending, count]) => [`calls ${ending}`, count])
        .sort(),
    ),
    'attempts taken over and finished': attempts.filter((a) => a.state === 'done' && a.takeovers > 0).length,
    'attempts finished by a fallback': attempts.filter((a) => a.state === 'done' && a.slot === 'backup')
      .length,
    'payers with a budget': payers.length,
    'payers who spent all of it': payers.filter(({ spent }) => spent === PAYER_LIMIT).length,
    'charges needed': sum(
      bill.map(({ payer, needed, charges }) => (payer ? Math.min(needed, charges) : needed)),
    ),
    'charges made': sum(bill.map(({ charges }) => charges)),
    'reported as unknown': excused('unknown'),
    'reported as a dead link': excused('dead-link'),
    'reported as failed after the charge': excused('not-media', 'failed-task'),
    'whole bill, with scratch sessions': overall.charges,
    'reported cost and possible cost': overall.reported,
    'claimed files read back': Object.keys(reads).length,
  };
}

const { seed, kills, backend: only } = readFlags();
for (const backend of only ? [only] : BACKENDS) {
  console.log(`${backend}: seed ${seed}, ${kills} kills`);
  const limit = setTimeout(fail, MAX_MS_BESIDE_KILLS + kills * MAX_MS_PER_KILL, 'The run is stuck.');
  const began = performance.now();
  const run = await runChaos({ backend, seed, kills });
  clearTimeout(limit);

  const found = violations(run.evidence);
  const seconds = Math.round((performance.now() - began) / 1000);
  for (const [name, value] of Object.entries({ ...figuresOf(run), seconds, violations: found.length })) {
    console.log(`  ${name.padEnd(38)}${String(value).padStart(6)}`);
  }
  for (const violation of found) console.error(violation);
  if (found.length > 0) process.exitCode = 1;
}

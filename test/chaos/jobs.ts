import type { Runtime } from '../../runtime/index.js';
import type { GenerateResult, MediaError } from '../../sdk/index.js';
import type { Storm } from './storm.js';

/** Many times what the survivor needs to finish a job. */
const PATIENCE_MS = 90_000;

/** A job waits out an outage, and sends again what a killed process had sent, until five have died under it. */
function isNotItsOwn({ code, transient, message }: MediaError) {
  if (code === 'PLUGIN_ERROR') return !message.includes('its process died 5 times');
  return code === 'STORE_ERROR' ? transient : code === 'OUTCOME_UNKNOWN' && message.includes('its process');
}

/** Waits for each job that the storm started, without asking for any again. Their results join the others. */
export async function awaitJobs(runtime: Runtime, { jobs, returned, accidents, endings }: Storm) {
  for (const { id, wish, sessionId } of jobs) {
    const events: string[] = [];
    const session = await runtime.openSession(sessionId);
    try {
      const { status, result, error } = await session.follow(id, {
        signal: AbortSignal.timeout(PATIENCE_MS),
        onEvent: (name) => events.push(name),
      });
      const ending = `as jobs: ${error?.code ?? status}`;
      endings[ending] = (endings[ending] ?? 0) + 1;
      if (status === 'done') returned.push({ wish, sessionId, result: result as GenerateResult });
      if (error && isNotItsOwn(error)) accidents.push(`Failed job: "${wish.name}": ${error.message}`);
      const isInOrder =
        status === 'done' ? events.join() === 'began,made' : 'began,made'.startsWith(events.join());
      if (!isInOrder) accidents.push(`Wrong events: a job for "${wish.name}" has ${events}`);
    } catch (error) {
      accidents.push(`Lost job: "${wish.name}": ${error}`);
    }
  }
}

import { MediaError } from '../../../sdk/errors.js';
import type { Metadata, Progress } from '../../../sdk/index.js';
import { retryDuringOutage } from '../../core/generation/services.js';
import type { LiveSession } from '../../core/media/caller.js';
import { sha256 } from '../../core/store/bytes.js';
import type { JobEvent, JobLease } from '../../core/store/job-rows.js';
import { findRefs } from '../../core/validation/find-refs.js';
import { type Parts, progressEvent } from '../sessions/plugin-context.js';
import { writeWithFiles } from './stored-job.js';

/** For one run of a job. Progress has an allowance of the same size, so that it cannot use up the action's. */
const MAX_EVENTS = 10_000;
const MAX_CHARACTERS = 4 * 1024 * 1024;

const MAX_BATCH = 100;

interface EventWriter {
  /** Throws if the run has emitted too much. */
  emit(name: string, data: unknown): void;
  progress(progress: Progress, metadata?: Metadata): void;
  /** Takes no more events, and resolves once those before are stored or the writing has failed. */
  end(): Promise<void>;
}

interface Run {
  session: LiveSession;
  lease: JobLease;
  /** What earlier runs of the job stored. */
  earlier: readonly JobEvent[];
  /** Nothing is stored once it has fired. */
  signal: AbortSignal;
  onWritten(): void;
  onLost(): void;
  onRefused(error: unknown): void;
}

interface Unwritten {
  type: JobEvent['type'];
  value: object;
  hasRefs: boolean;
}

function createAllowance(): (value: object) => boolean {
  let events = 0;
  let characters = 0;
  return (value) => {
    characters += JSON.stringify(value).length;
    return ++events <= MAX_EVENTS && characters <= MAX_CHARACTERS;
  };
}

/** Recognises the events that an earlier run stored, each as often as it was stored and in any order. */
function createRepeatFilter(earlier: readonly JobEvent[]): (json: string) => boolean {
  const unmatched = new Map<string, number>();
  for (const { type, json } of earlier) {
    const hash = sha256(json);
    if (type === 'emit') unmatched.set(hash, (unmatched.get(hash) ?? 0) + 1);
  }
  return (json) => {
    const hash = sha256(json);
    const count = unmatched.get(hash) ?? 0;
    if (count > 0) unmatched.set(hash, count - 1);
    return count > 0;
  };
}

/** Stores the events of one run in order, without making the action wait. */
export function createEventWriter(parts: Parts, run: Run): EventWriter {
  const { session, lease, signal } = run;
  const mayEmit = createAllowance();
  const mayReport = createAllowance();
  const isRepeat = createRepeatFilter(run.earlier);
  const queue: Unwritten[] = [];
  let lastId = run.earlier.length;
  let lastProgress = '';
  let writing: Promise<void> | undefined;
  let isOpen = true;

  /** An event with refs goes alone, so that its refusal loses no event before it. */
  function nextBatch(): Unwritten[] {
    const firstWithRefs = queue.slice(0, MAX_BATCH).findIndex(({ hasRefs }) => hasRefs);
    return queue.splice(0, firstWithRefs < 0 ? MAX_BATCH : Math.max(firstWithRefs, 1));
  }

  async function write(batch: readonly Unwritten[]): Promise<void> {
    // Numbered once, after the refs have their stored form, so that a repeated write stores nothing twice.
    let events: JobEvent[] | undefined;
    const append = (fileIds: string[]): Promise<boolean> => {
      events ??= batch
        .map(({ type, value }) => ({ type, json: JSON.stringify(value) }))
        .filter(({ json }) => !isRepeat(json))
        .map((event) => ({ ...event, id: ++lastId }));
      return parts.backend.jobs.append(lease, events, fileIds);
    };
    const withRefs = batch.filter(({ hasRefs }) => hasRefs);
    const isHeld = await retryDuringOutage(
      parts,
      () => writeWithFiles(parts, session, withRefs, append),
      signal,
    );
    if (isHeld) run.onWritten();
    else run.onLost();
  }

  async function writeAll(): Promise<void> {
    try {
      while (queue.length > 0 && !signal.aborted) await write(nextBatch());
    } catch (error) {
      isOpen = false;
      run.onRefused(error);
    } finally {
      writing = undefined;
    }
  }

  function enqueue(event: Unwritten): void {
    queue.push(event);
    writing ??= writeAll();
  }

  return {
    emit(name, data) {
      if (!isOpen || signal.aborted) return;
      const value = { name, data };
      if (!mayEmit(value)) {
        const problem = `A job may emit ${MAX_EVENTS} events, of ${MAX_CHARACTERS} characters of JSON in all`;
        throw new MediaError('TOO_LARGE', `${problem}. Emit fewer or smaller ones.`);
      }
      enqueue({ type: 'emit', value, hasRefs: findRefs(data).length > 0 });
    },
    progress(progress, metadata) {
      const value = progressEvent(progress, metadata);
      const json = JSON.stringify(value);
      if (!isOpen || signal.aborted || json === lastProgress || !mayReport(value)) return;
      lastProgress = json;
      enqueue({ type: 'progress', value, hasRefs: false });
    },
    async end() {
      isOpen = false;
      await writing;
    },
  };
}

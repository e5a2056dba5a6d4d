import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { MediaError } from '../../../sdk/errors.js';
import type { MediaRef, Metadata, PluginContext, Progress } from '../../../sdk/index.js';
import type { Policy } from '../../core/generation/call.js';
import { type BudgetStatus, type Cap, sessionBudgets } from '../../core/ledger/budgets.js';
import type { LiveSession } from '../../core/media/caller.js';
import { HOST_PLUGIN_ID } from '../../core/plugins/plugin-set.js';
import type { JobStatus, RecordChange, SessionRecord } from '../../core/store/session-directory.js';
import { rethrowAsStoreError } from '../../core/store/store-error.js';
import { identifierSchema } from '../../core/validation/identifiers.js';
import { parseInput } from '../../core/validation/parse-input.js';
import { commit, readRecords } from './commit.js';
import { DEFAULT_IMPORT_COLLECTION, type ImportSource, syncMedia } from './import-media.js';
import { liveSession, newOwnerToken, sessionIdSchema } from './live-session.js';
import {
  type ContextOptions,
  enterSession,
  type Parts,
  type RunPolicy,
  withErrorsLogged,
} from './plugin-context.js';
import { runAction } from './run-action.js';
import { deleteIncarnation, forkSession } from './session-lifetime.js';

/** A stored call of an action, which runs in the background. */
export interface Job {
  /** Unique in its session. */
  id: string;
  action: string;
  status: JobStatus;
  /** While it runs: the latest progress of any of its calls, with that call's `metadata`. */
  progress?: Progress & { metadata?: Metadata };
  /** Once it is `done`: what the action returned. */
  result?: unknown;
  /** Once it is `failed` or `cancelled`. */
  error?: MediaError;
}

/** Options of `session.start`. */
export interface StartOptions extends Pick<ContextOptions, 'maxCost'> {
  /** The same id gives the same job. Default: a UUID. */
  id?: string;
}

/** What a job keeps of its run's policy, whichever process runs it. */
export interface JobTerms extends Cap, Pick<Policy, 'cacheOnly'> {
  /** A person started it, and decides whether a request that a crash cut off is paid for again. */
  asksBeforeResending?: boolean;
}

/** What a session asks of the jobs of its runtime. `Session` documents each method. */
export interface SessionJobs {
  start(
    session: LiveSession,
    action: string,
    input: unknown,
    options: StartOptions,
    terms?: JobTerms,
  ): Promise<Job>;
  get(session: LiveSession, id: string): Promise<Job | null>;
  list(session: LiveSession, options: { before?: string }): Promise<Job[]>;
  follow(session: LiveSession, id: string, options: ContextOptions): Promise<Job>;
  cancel(session: LiveSession, id: string): Promise<Job>;
}

/** One incarnation of a session. Once it is deleted or rebuilt, its methods fail with `CONFLICT`. */
export interface Session {
  readonly id: string;
  /** A plugin's context here. The id `mediawire` gives the host one of its own. */
  context(pluginId: string, options?: ContextOptions): PluginContext;
  /** Runs `<pluginId>/<name>`, and gives what it returns. */
  run(action: string, input?: unknown, options?: ContextOptions): Promise<unknown>;
  /** Stores a call of an action as a job, which runs in the background. The same `id` gives the same job. */
  start(action: string, input?: unknown, options?: StartOptions): Promise<Job>;
  /** Gives `null` for a job that is unknown or has expired. */
  job(id: string): Promise<Job | null>;
  /** The newest 100 jobs, newest first. `before`, the id of the last of them, gives the next 100. */
  jobs(options?: { before?: string }): Promise<Job[]>;
  /** Passes on a job's events from its first, and gives the job once it has ended. `signal` stops only the following. */
  follow(id: string, options?: ContextOptions): Promise<Job>;
  /** Stops a job unless it has ended. What it had already sent to a provider is still billed. */
  cancel(id: string): Promise<Job>;
  /** Writes all the changes or none. Each `MediaRef` in them is checked, and rewritten from the store. */
  commit(changes: readonly RecordChange[]): Promise<void>;
  /** In the order that the keys were first written. A plugin's `ctx.data` is `plugin:<pluginId>`. */
  records(collection: string): Promise<{ key: string; value: unknown }[]>;
  /** A new session with this one's records, files and cache hits. Default id: a UUID. */
  fork(newId?: string): Promise<Session>;
  /** Makes a collection (default `imports`) hold these files' refs by name, and no others. */
  importMedia(files: ImportSource, options?: { collection?: string }): Promise<Record<string, MediaRef>>;
  /** Where each budget stands that this session's calls count against. */
  budgets(): Promise<BudgetStatus[]>;
  /** Gives a new credential for the HTTP routes, which ends the one before. Only its hash is stored. */
  issueOwnerToken(): Promise<string>;
  /** Removes the records, then releases the files. Repeating it does nothing. */
  delete(): Promise<void>;
}

export interface SessionParts extends Parts {
  jobs: SessionJobs;
}

const contextOptionsSchema = z.object({
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: z.function().optional(),
  onEvent: z.function().optional(),
  maxCost: z.number().nonnegative().optional(),
});

/** Only the public options get through, so that no caller names a run of its own choosing. */
function checked({ logger }: Parts, options: ContextOptions): RunPolicy & ContextOptions {
  const { maxCost } = parseInput(contextOptionsSchema, options, 'The options');
  const { signal, onProgress } = options;
  const cap = maxCost !== undefined && { maxCost, runId: randomUUID() };
  return { signal, onProgress, onEvent: withErrorsLogged(logger, options.onEvent), ...cap };
}

export function checkedSessionId(id: unknown): string {
  return parseInput(sessionIdSchema, id, 'The session id');
}

/** Runs one call of the host: `close` waits for it, and its errors are coded. */
export async function hostCall<T>({ lifecycle }: Parts, work: () => Promise<T>): Promise<T> {
  lifecycle.halted.throwIfAborted();
  return lifecycle.track(work()).catch(rethrowAsStoreError);
}

export function createSession(parts: SessionParts, record: SessionRecord): Session {
  const { directory, jobs } = parts;
  const session = liveSession(directory, record);

  return {
    id: record.id,
    context: (pluginId, options = {}) => enterSession(parts, session, pluginId, checked(parts, options)).ctx,
    run: async (action, input, options = {}) =>
      runAction(parts, session, action, input, checked(parts, options)),
    start: (action, input, options = {}) => jobs.start(session, action, input, options),
    job: (id) => jobs.get(session, id),
    jobs: (options = {}) => jobs.list(session, options),
    follow: async (id, options = {}) => jobs.follow(session, id, checked(parts, options)),
    cancel: (id) => jobs.cancel(session, id),
    commit: (changes) => hostCall(parts, () => commit(parts, session, changes)),
    records: (collection) => hostCall(parts, () => readRecords(parts, session, collection)),
    fork: (newId = randomUUID()) =>
      hostCall(parts, async () =>
        createSession(parts, await forkSession(parts, session, checkedSessionId(newId))),
      ),
    importMedia: (files, { collection = DEFAULT_IMPORT_COLLECTION } = {}) =>
      hostCall(parts, () =>
        syncMedia(parts, session, files, parseInput(identifierSchema, collection, 'The collection')),
      ),
    budgets: () =>
      hostCall(parts, async () => {
        const { plugins } = await session.current();
        return sessionBudgets(parts, session, [HOST_PLUGIN_ID, ...(plugins ?? parts.plugins.trust.keys())]);
      }),
    issueOwnerToken: () =>
      hostCall(parts, () =>
        session.whileCurrent(async (current) => {
          const { token, hash } = newOwnerToken(record.id);
          await directory.save({ ...current, ownerTokenHash: hash });
          return token;
        }),
      ),
    delete: () => hostCall(parts, () => deleteIncarnation(parts, record)),
  };
}

import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, vi } from 'vitest';
import type { AttemptState } from '../../runtime/core/ledger/ledger.js';
import { sha256 } from '../../runtime/core/store/bytes.js';
import { PIN_PREFIX } from '../../runtime/core/store/pins.js';
import { createRuntime } from '../../runtime/index.js';
import { type MockProviderOptions, startMockProvider } from '../../runtime/testing/mock-provider.js';
import type { GenerateResult } from '../../sdk/index.js';
import { submittedAttempts } from '../support/attempts.js';
import type { TestBackend } from '../support/backends.js';
import { query } from '../support/postgres.js';
import { isPostgres } from './database.js';
import { slotsFor } from './slots.js';
import { bundleWorker, startWorker, type Worker } from './worker.js';

const bundle = await bundleWorker();

/** Outlasts any test, so that a slow machine cannot take a healthy process for a dead one. */
export const LONG_LEASE_MS = 600_000;
/** For a process that is going to die, while nobody else wants its work. */
export const SHORT_LEASE_MS = 300;

export const until = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000, interval: 15 });

export const idsOf = ({ refs }: GenerateResult) => refs.map(({ id }) => id);

export async function startMock(options?: MockProviderOptions) {
  const mock = await startMockProvider(options);
  onTestFinished(() => mock.close());
  return mock;
}

export type Rig = Awaited<ReturnType<typeof createRig>>;

/** A database with the session `s`, a mock provider, and processes that share them for one test. */
export async function createRig(backend: TestBackend, mockOptions?: MockProviderOptions) {
  const { location, open } = await backend.create();
  const store = await open();
  const mock = await startMock(mockOptions);
  const runtime = await createRuntime({ config: { toml: '' }, store });
  onTestFinished(() => runtime.close());
  const session = await runtime.openSession('s');
  const sqlite = isPostgres(location) ? undefined : new Sqlite(location, { timeout: 30_000 });
  onTestFinished(() => void sqlite?.close());

  const sql = async (text: string) => (sqlite ? sqlite.prepare(text).all() : query(location, text));
  const states = async (): Promise<AttemptState[]> =>
    (await sql('SELECT state FROM media_attempts ORDER BY seq')).map(({ state }) => state);
  const holders = async () => (await store.listRefs()).map(({ sessionId }) => sessionId);

  return {
    mock,
    store,
    runtime,
    session,
    /** Of every attempt, oldest first. */
    states,
    untilStates: (...expected: AttemptState[]) => until(async () => expect(await states()).toEqual(expected)),
    /** The files that unfinished attempts have written down. */
    savedOutputs: async () =>
      (await submittedAttempts(store)).flatMap(({ outputs }) => outputs ?? []).filter(({ asset }) => asset),
    cleanUp: () => store.cleanup(new Set(), { maxBytes: 0, dryRun: false }),
    claims: async () => (await holders()).filter((holder) => !holder.startsWith(PIN_PREFIX)),
    pins: async () => (await holders()).filter((holder) => holder.startsWith(PIN_PREFIX)),

    async start({
      leaseMs = LONG_LEASE_MS,
      url = mock.url,
      slots = '',
      toml = slotsFor(url, slots),
      ledger,
    } = {}) {
      const worker = await startWorker(bundle, { location, leaseMs, toml, ledger });
      onTestFinished(async () => void (await worker.kill()));
      return worker;
    },

    /** A process that is frozen in the middle of a write to SQLite would stop all the others too. */
    freeze(worker: Worker) {
      if (sqlite) sqlite.transaction(worker.freeze).immediate();
      else worker.freeze();
    },

    /** Waits for short leases to run out, by the database's own clock. */
    async untilLeasesLapse() {
      const now = sqlite ? "unixepoch('subsec')" : 'EXTRACT(EPOCH FROM clock_timestamp())';
      const held = `SELECT id FROM media_attempts WHERE lease_token IS NOT NULL AND lease_until >= ${now} * 1000`;
      await until(async () => expect(await sql(held)).toEqual([]));
    },

    /** Skips the wait for long leases. */
    endLeases: () => sql('UPDATE media_attempts SET lease_until = 0 RETURNING id'),

    async expectReadable({ refs }: GenerateResult, sessionId = 's') {
      const { media } = (await runtime.openSession(sessionId)).context('mediawire');
      for (const ref of refs) expect(sha256(await media.get(ref))).toBe(ref.id);
    },
  };
}

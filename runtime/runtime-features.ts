import type { Logger, Voice } from '../sdk/index.js';
import type { Lifecycle } from './core/concurrency/lifecycle.js';
import type { Budget, Config, ConfigProblem } from './core/config/slot.js';
import type { Env } from './core/config/variables.js';
import { listVoices } from './core/generation/list-voices.js';
import { type BudgetLine, budgetReport } from './core/ledger/budget-report.js';
import { slotProblems } from './core/ledger/slot-problems.js';
import type { PluginSet } from './core/plugins/plugin-set.js';
import type { WireRegistry } from './core/plugins/wire-registry.js';
import { type VerifyReport, verifyStore } from './core/store/verify.js';
import { type Internals, internalsOf } from './create-runtime.js';
import { createMessages, type Messages } from './features/attachments/messages.js';
import type { Jobs } from './features/jobs/jobs.js';
import { isBrowserPrivate } from './features/library/availability.js';
import { createLibrary, type Library } from './features/library/library.js';
import { createStoredFiles, type StoredFiles } from './features/library/stored-files.js';
import { createSessionRegistry, type SessionRegistry } from './features/sessions/registry.js';
import type { Runtime, Tier } from './runtime-types.js';

interface Slots {
  /** Those of this moment. */
  readonly config: Config;
  readonly wires: Pick<WireRegistry, 'list' | 'find'>;
  /** What is wrong with them, or would be with those of another file. */
  problems(config?: Config): ConfigProblem[];
  voices(config: Config, slot?: string): Promise<Voice[]>;
  /** Calls that have begun keep the old ones. */
  replace(config: Config): void;
}

interface Reports {
  budgets(budgets: readonly Budget[], spenders: Parameters<typeof budgetReport>[2]): Promise<BudgetLine[]>;
  /** Checks the stored files, and the running totals that budgets read. */
  verify(options: { repair?: boolean }): Promise<VerifyReport & { wrongTotals: number }>;
}

/** All that a front end gets of a runtime, beside its public methods. */
export interface Features {
  readonly deployment: Tier | 'browser-private';
  readonly env: Env;
  readonly logger: Logger;
  readonly lifecycle: Lifecycle;
  readonly slots: Slots;
  readonly plugins: PluginSet;
  readonly sessions: SessionRegistry;
  readonly jobs: Jobs;
  readonly files: StoredFiles;
  readonly messages: Messages;
  readonly library: Library;
  readonly reports: Reports;
}

function reportsOf({ backend: { ledger, hostStore }, directory }: Internals): Reports {
  return {
    budgets: (budgets, spenders) => budgetReport(ledger, budgets, spenders),
    async verify({ repair }) {
      const report = await verifyStore(hostStore, { repair });
      // Two repairs at once would each add the same correction.
      const wrongTotals = await (repair
        ? directory.withLock('mediawire:totals', () => ledger.recountTotals(true))
        : ledger.recountTotals(false));
      return { ...report, wrongTotals };
    },
  };
}

export function featuresOf(runtime: Runtime): Features {
  const parts = internalsOf(runtime);
  const { env, logger, lifecycle, plugins, jobs } = parts;
  return {
    ...{ env, logger, lifecycle, plugins, jobs },
    deployment: isBrowserPrivate(parts) ? 'browser-private' : parts.tier,
    slots: {
      get config() {
        return parts.config;
      },
      wires: parts.wires,
      problems: (config = parts.config) => slotProblems(config, parts.wires),
      voices: (config, slot) => listVoices(parts, config, slot),
      replace(config) {
        parts.config = config;
      },
    },
    sessions: createSessionRegistry(parts),
    files: createStoredFiles(parts),
    messages: createMessages(parts),
    library: createLibrary(parts),
    reports: reportsOf(parts),
  };
}

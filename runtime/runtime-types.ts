import type { Dispatcher } from 'undici';
import type {
  FileStore,
  ImageWire,
  Logger,
  MediaStore,
  MusicWire,
  Plugin,
  SoundWire,
  SpeechWire,
  TextWire,
  TranscriptionWire,
  VideoWire,
  Wires,
} from '../sdk/index.js';
import type { Tier } from './core/config/variables.js';
import type { Gateway } from './core/generation/gateway.js';
import type { BudgetSource } from './core/ledger/budgets.js';
import type { UsageFilter } from './core/ledger/ledger.js';
import type { UsageReport } from './core/ledger/usage-report.js';
import type { ActionDescription } from './core/plugins/describe-action.js';
import type { PluginTrust } from './core/plugins/load-plugin.js';
import type { SessionDirectory } from './core/store/session-directory.js';
import type { ImportSource } from './features/sessions/import-media.js';
import type { Session } from './features/sessions/session.js';

export type { Tier };

/** Options of {@link createRuntime}. */
export interface RuntimeOptions {
  /** A path, or the text itself. Default: the nearest `llm.toml` upwards. Its absence is an error once a slot is needed. */
  config?: string | { toml: string };
  /** Where keys, `${NAME}` and proxy settings come from. Default: `process.env`. */
  env?: Record<string, string | undefined>;
  /** Default: SQLite in `.mediawire/` beside `llm.toml`. A store that is passed in stays open when the runtime closes. */
  store?: MediaStore;
  /**
   * Where a third-party store's ledger, sessions and jobs are kept: a SQLite path, `':memory:'` or a PostgreSQL URL.
   * Default: `.mediawire/ledger.db` beside `llm.toml`. A built-in store keeps them in its own database.
   */
  ledger?: string;
  /** Loaded in order, and then those in `[mediawire] plugins` that have other ids. Default trust: `community`. */
  plugins?: readonly (Plugin | { plugin: Plugin; trust?: PluginTrust })[];
  /** The host's own session system. Default: tables beside the ledger. */
  sessions?: SessionDirectory;
  /** Another store for attachments, or `null` for none. */
  files?: FileStore | null;
  /** The host's own wires, which get no prefix. */
  wires?: Wires;
  /** Default: `DEPLOYMENT_TIER` in `env`, and otherwise `self`. */
  tier?: Tier;
  network?: {
    /** Origins that every slot and plugin may reach, though they are private or plain http. */
    allowOrigins?: readonly string[];
    /** Carries all traffic in place of the runtime's own agents and proxy. */
    dispatcher?: Dispatcher;
  };
  /** Whether to keep the labels that the library shows and searches. Default: `MEDIAWIRE_LABELS`, or true. */
  labels?: boolean;
  /** How long a dead process keeps its attempts and locks. Default 15,000; renewed at a third. */
  leaseMs?: number;
  /** Puts a job's id on the host's own queue, which must deliver it to `runtime.runJob` at least once. */
  dispatch?: (id: string) => unknown;
  /** More budgets for each call, beside those of `llm.toml`, such as those of a user's plan. */
  budgets?: BudgetSource;
  /** Never pay: every request that has no result yet fails with `NOT_CACHED`. */
  cacheOnly?: boolean;
  /** Default: silent. */
  logger?: Logger;
}

/** Options of `runtime.openSession`. */
export interface OpenSessionOptions {
  /** The plugins enabled there. Left out, a new session has all, and an existing one keeps its list. */
  plugins?: readonly string[];
  /** Files that a new session starts with, as `importMedia` takes them. If that fails, there is no session. */
  media?: ImportSource;
  /** Whose budgets the session spends from now on. Default: its own id. A fork keeps its parent's. */
  payer?: string;
}

/** Plugins, wires, slots and a store, joined. Two runtimes share nothing but what they are given. */
export interface Runtime {
  readonly store: MediaStore;
  /** Where attachments go. */
  readonly files: FileStore | null;
  readonly gateway: Gateway;
  /** Creates the session on first use. An id has no colon. */
  openSession(id: string, options?: OpenSessionOptions): Promise<Session>;
  getSession(id: string): Promise<Session | null>;
  /** The loaded plugins' actions. */
  actions(): ActionDescription[];
  /** Until `close`, takes over abandoned jobs and collects abandoned paid tasks. It keeps the process alive. */
  work(): void;
  /** Runs the job whose id `dispatch` was given. Resolves once it has ended in any way; if it rejects, deliver it again. */
  runJob(id: string): Promise<void>;
  registerImageWire(wire: ImageWire): void;
  registerSpeechWire(wire: SpeechWire): void;
  registerTranscriptionWire(wire: TranscriptionWire): void;
  registerMusicWire(wire: MusicWire): void;
  registerSoundWire(wire: SoundWire): void;
  registerVideoWire(wire: VideoWire): void;
  /** A text wire that the host or a plugin registered, by its full id. */
  getTextWire(id: string): TextWire | undefined;
  /** Reads the slots again. A running call keeps its binding, and a file that cannot be read changes nothing. */
  reload(): Promise<void>;
  /** What was spent, and what may have been. */
  usage(filter?: UsageFilter): Promise<UsageReport>;
  /** Deletes the failed attempts from before a time that cost nothing. Gives their number. */
  pruneAttempts(before: Date): Promise<number>;
  /** Replaces an attempt's possible cost by what the provider's bill shows. A cost of 0 frees it. */
  settle(attemptId: string, settlement: { cost: number }): Promise<void>;
  /**
   * Sends nothing new, hands jobs and tasks to other processes, and waits for each answer until its own deadline.
   * `timeoutMs` gives up sooner, and what is lost then may be billed. May be called twice.
   */
  close(options?: { timeoutMs?: number }): Promise<void>;
}

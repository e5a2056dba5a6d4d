/* A host in a process of its own, which does what its parent asks. `worker.ts` is the other end. */
import '../support/loopback-only.js';
import { sha256 } from '../../runtime/core/store/bytes.js';
import { createRuntime, internalsOf, openRun } from '../../runtime/create-runtime.js';
import { runBuild } from '../../runtime/features/assets/build/run-build.js';
import { readManifest } from '../../runtime/features/assets/manifest/read-manifest.js';
import type { Runtime, Session } from '../../runtime/index.js';
import { messageOf } from '../../sdk/errors.js';
import {
  definePlugin,
  type ImageRequest,
  type MediaRef,
  type PluginContext,
  type Progress,
  type SpeechRequest,
  type VideoRequest,
} from '../../sdk/index.js';
import { openStoreAt } from './database.js';

export interface Settings {
  /** The SQLite path or the PostgreSQL URL. */
  location: string;
  toml: string;
  leaseMs: number;
  /** Of PostgreSQL's pool. */
  maxConnections?: number;
  /** With it, the runtime takes the store for a third party's. */
  ledger?: string;
}

export type Request = ImageRequest | SpeechRequest | (VideoRequest & { presetId: 'video' });

export interface Question {
  id: number;
  command: keyof Commands;
  args: unknown[];
}

export type Answer = { id: number } & (
  | { progress: Progress }
  | { value: unknown }
  | { error: { code?: string; message: string } }
);

interface Asking {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

function generateIn(ctx: PluginContext, request: Request) {
  if ('text' in request) return ctx.speech.generate(request);
  return request.presetId === 'video' ? ctx.video.generate(request) : ctx.images.generate(request);
}

const plugin = definePlugin({
  id: 'artist',
  setup(host) {
    host.registerAction('generate', {
      async run(ctx, request: Request) {
        ctx.emit('began');
        const result = await generateIn(ctx, request);
        ctx.emit('made', result.refs);
        return result;
      },
    });
    host.registerAction('draw-and-throw', {
      async run(ctx, request) {
        await ctx.images.generate(request as ImageRequest);
        throw new Error('The plugin has a bug.');
      },
    });
  },
});

let runtime: Runtime;
const sessions = new Map<string, Session>();
const running = new Map<number, AbortController>();

/** Kept, as a host would keep it, so that it goes stale when another process deletes the session. */
async function session(id: string) {
  // The session `left@ann` spends the budgets of the payer `ann`.
  const [, payer] = id.split('@');
  const opened = sessions.get(id) ?? (await runtime.openSession(id, { payer }));
  sessions.set(id, opened);
  return opened;
}

const commands = {
  async open(_: Asking, { location, toml, leaseMs, maxConnections, ledger }: Settings) {
    const own = await openStoreAt(location, maxConnections);
    const store = ledger ? Object.fromEntries(Object.entries(own)) : own;
    runtime = await createRuntime({ config: { toml }, env: {}, store, ledger, leaseMs, plugins: [plugin] });
  },
  async generate(asking: Asking, sessionId: string, request: Request) {
    return generateIn((await session(sessionId)).context(plugin.id, asking), request);
  },
  /** Makes all the calls at once, and reports no progress. */
  async generateAll(_: Asking, sessionId: string, requests: Request[]) {
    const ctx = (await session(sessionId)).context(plugin.id);
    await Promise.allSettled(requests.map((request) => generateIn(ctx, request)));
  },
  hashOf: async (_: Asking, sessionId: string, ref: MediaRef) =>
    sha256(await (await session(sessionId)).context(plugin.id).media.get(ref)),
  build: async (asking: Asking, sessionId: string, manifest: string) =>
    runBuild(readManifest(manifest), { runtime, run: await openRun(runtime, sessionId, asking) }),
  startJob: async (_: Asking, sessionId: string, request: Request) =>
    (await (await session(sessionId)).start('artist/generate', request)).id,
  followJob: async (asking: Asking, sessionId: string, id: string) =>
    (await (await session(sessionId)).follow(id, asking)).status,
  work: async () => runtime.work(),
  run: async (_: Asking, sessionId: string, action: string, input: unknown) =>
    (await session(sessionId)).run(action, input),
  commit: async (_: Asking, sessionId: string, key: string) =>
    (await session(sessionId)).commit([{ collection: 'notes', key, value: true }]),
  deleteSession: async (_: Asking, sessionId: string) => (await session(sessionId)).delete(),
  cleanUp: async () => (await runtime.store.cleanup(new Set(), { maxBytes: 0, dryRun: false })).deleted,

  /** Adds one to a record by reading and writing it, which is right only under a lock that works. */
  count(_: Asking, sessionId: string) {
    const { directory } = internalsOf(runtime);
    return directory.withLock(sessionId, async () => {
      const [row] = await directory.records(sessionId, { collection: 'notes', key: 'count' });
      const value = Number(row?.value ?? 0) + 1;
      await directory.write(sessionId, [{ collection: 'notes', key: 'count', value }]);
    });
  },
  /** Takes a session's lock and says so. Once aborted, it writes a record under that lock. */
  lock({ signal, onProgress }: Asking, sessionId: string, key: string) {
    const { directory } = internalsOf(runtime);
    return directory.withLock(sessionId, async () => {
      onProgress({ phase: 'saving' });
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
      await directory.write(sessionId, [{ collection: 'notes', key, value: true }]);
    });
  },

  abort: async (_: Asking, id: number) => running.get(id)?.abort(new Error('The caller left.')),
  close: (_: Asking, timeoutMs?: number) => runtime.close({ timeoutMs }),
};

export type Commands = typeof commands;

function answer(message: Answer) {
  process.send?.(message);
}

process.on('message', async ({ id, command, args }: Question) => {
  const controller = new AbortController();
  running.set(id, controller);
  const asking: Asking = { signal: controller.signal, onProgress: (progress) => answer({ id, progress }) };
  try {
    answer({ id, value: (await Reflect.apply(commands[command], undefined, [asking, ...args])) ?? null });
  } catch (error) {
    answer({ id, error: { code: Object(error).code, message: messageOf(error) } });
  } finally {
    running.delete(id);
  }
});
process.on('disconnect', () => process.exit());

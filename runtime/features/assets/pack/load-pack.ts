import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { hasCode, MediaError, messageOf } from '../../../../sdk/errors.js';
import type { AssetsContext, GeneratedRef, Logger, MediaKind, Metadata } from '../../../../sdk/index.js';
import type { MediaRef } from '../../../../sdk/media-store.js';
import { safeParse } from '../../../../sdk/safe-parse.js';
import type { Abortable } from '../../../core/concurrency/abortable.js';
import { nearest } from '../../../core/config/near-miss.js';
import type { Calls } from '../../../core/generation/generate.js';
import { callOptionsSchema } from '../../../core/generation/resolve.js';
import type { Generated } from '../../../core/generation/result.js';
import { type Caller, claim } from '../../../core/media/caller.js';
import { putPinned } from '../../../core/media/media-context.js';
import { pluginMetadata } from '../../../core/media/provenance.js';
import type { Backend } from '../../../core/store/backend.js';
import { sha256 } from '../../../core/store/bytes.js';
import { withPin } from '../../../core/store/pins.js';
import { observeCall } from '../../../core/telemetry/observe-call.js';
import { parseInput } from '../../../core/validation/parse-input.js';
import { readOutputPack } from './output-index.js';
import type { PackEntry } from './pack-format.js';
import { readPackEntries, readPackFile } from './read-pack.js';
import { mapFiles, packKeyOf, packRequestOf, requestHashOf } from './request-key.js';

/** A plugin's pack, as it was when the plugin loaded. */
interface Pack {
  folder: string;
  /** Absent where the folder has no `pack.json` yet. Such a pack is empty. */
  entries?: ReadonlyMap<string, PackEntry>;
  /** In a folder of outputs, the hash of the original that each file was made from. */
  originals?: ReadonlyMap<string, string>;
  /** What Git has left to settle. The plugin still loads, since `build` and `pick` load it, but its calls fail. */
  conflict?: string;
  /** With no `take`, the chosen one. */
  find(key: string, take?: number): PackEntry | undefined;
}

/** Gives the function that finds the entry which answers a request. With no `take`, the chosen one does. */
export function indexByRequest(entries: Iterable<PackEntry>): Pack['find'] {
  const answers = new Map<string, PackEntry>();
  // Of several with one request, one that was rerolled or adopted wins, since someone chose it.
  for (const entry of [...entries].sort((a, b) => b.take - a.take)) {
    const hash = requestHashOf(entry);
    // A recorded entry answers only for its own take number.
    for (const id of entry.recorded ? [`${hash} ${entry.take}`] : [`${hash} ${entry.take}`, hash]) {
      if (!answers.has(id)) answers.set(id, entry);
    }
  }
  return (key, take) => {
    const hash = sha256(key);
    return (take === undefined ? answers.get(hash) : undefined) ?? answers.get(`${hash} ${take ?? 1}`);
  };
}

function readContents(folder: string): Pick<Pack, 'entries' | 'originals' | 'conflict'> {
  try {
    const entries = readPackEntries(folder);
    return entries ? { entries } : (readOutputPack(folder) ?? {});
  } catch (error) {
    if (hasCode(error, 'CONFLICT')) return { conflict: messageOf(error) };
    throw error;
  }
}

function loadPack(location: string | URL): Pack {
  const isUrl = typeof location !== 'string' || location.startsWith('file:');
  const folder = resolve(isUrl ? fileURLToPath(location) : location);
  const contents = readContents(folder);
  let find: Pack['find'] | undefined;

  return {
    ...contents,
    folder,
    find(key, take) {
      find ??= indexByRequest(contents.entries?.values() ?? []);
      return find(key, take);
    },
  };
}

function refuseConflict(pack: Pack | undefined): void {
  if (pack?.conflict) throw new MediaError('CONFLICT', pack.conflict);
}

/** The packs of a runtime's plugins. */
export interface PackSet {
  /** With no location, it forgets the plugin's pack. Throws where the pack is damaged, or newer than this release. */
  add(pluginId: string, location: string | URL | undefined): void;
  get(pluginId: string): Pack | undefined;
}

export function createPackSet(logger: Logger): PackSet {
  const packs = new Map<string, Pack>();
  return {
    get: (pluginId) => packs.get(pluginId),
    add(pluginId, location) {
      if (location === undefined) return void packs.delete(pluginId);
      const pack = loadPack(location);
      packs.set(pluginId, pack);
      // No error, since the first build and the first recording both load the plugin.
      const notice = pack.conflict ?? 'the pack is empty until it is built';
      if (!pack.entries) logger.warn({ pluginId, folder: pack.folder }, notice);
    },
  };
}

/** A plugin at work in a session, with the pack that it names. */
interface PackUser {
  backend: Backend;
  logger: Logger;
  caller: Caller;
  pack: Pack | undefined;
}

function measuredFiles({ files }: PackEntry): MediaRef[] {
  return files.map(({ path: _, sha256: id, mime, size, ...meta }) => ({ id, mime, size, meta }));
}

/** Gives an entry's files to the session. They enter the store on first use. */
async function deliver(
  { backend, logger, caller }: PackUser,
  guard: Abortable,
  { folder }: Pack,
  entry: PackEntry,
  metadata?: Metadata,
): Promise<GeneratedRef[]> {
  if (entry.files.length === 0) {
    const problem = `In ${folder}, "${entry.name}" is only a frame of an atlas`;
    const remedy = 'To use it by itself, add it to an [[outputs]] table that has no "atlas", and build';
    throw new MediaError('NOT_FOUND', `${problem}. ${remedy}.`);
  }
  const { session, pluginId } = caller;
  const described = { ...pluginMetadata(entry.metadata), asset: entry.name, ...metadata };
  const refs = measuredFiles(entry).map((file) => ({
    ...file,
    meta: { ...file.meta, ...described, pluginId, promptHash: entry.promptHash ?? '' },
  }));
  await session.current();
  const holder = { sessionId: session.id, pluginId };
  const held = await Promise.all(refs.map(({ id }) => backend.fileMetadata.holds(holder, id)));
  if (held.every(Boolean)) return refs;

  await withPin(backend.store, logger, async (pin) => {
    // Read the file even if the store has it. Otherwise a hash in a record would be enough to claim another session's
    // file.
    for (const file of entry.files) {
      const bytes = await readPackFile(folder, file);
      await putPinned(backend, pin, bytes, file.mime, { asset: entry.name, pluginId });
    }
    await claim(backend, caller, guard, refs, [], { input: entry.request });
  });
  return refs;
}

/** The entry that answers a call, with that call's own options. */
type Answer = { entry: PackEntry; signal?: AbortSignal; metadata: unknown };

/** Answers from the pack, before any slot is resolved. Every other request goes on to `calls`. */
export function withPack(calls: Calls, user: PackUser): Calls {
  const { pack, caller } = user;
  if (!pack) return calls;

  function lookUp(kind: MediaKind, given: unknown): Answer | undefined {
    refuseConflict(pack);
    const { data: call } = safeParse(callOptionsSchema, given);
    const asked = call && packRequestOf(kind, call);
    // A request that sends an output is the one that was bought with its original.
    const request = asked && mapFiles<string>(kind, asked, (id) => pack?.originals?.get(id) ?? id);
    const entry = request && pack?.find(packKeyOf({ kind, request }), call.take);
    return entry && { entry, signal: call.signal, metadata: call.metadata };
  }

  return {
    ...calls,
    async generate(kind, request, onAudio) {
      const found = lookUp(kind, request);
      if (!found) return calls.generate(kind, request, onAudio);
      const { entry, signal } = found;
      return observeCall({ kind, caller, logger: user.logger }, async (): Promise<Generated> => {
        const metadata = pluginMetadata(found.metadata);
        const refs = await caller.perform(signal, (guard) => deliver(user, guard, pack, entry, metadata));
        const { promptHash = '', warnings = [], cues } = structuredClone(entry);
        return {
          refs,
          measured: measuredFiles(entry),
          warnings: warnings.map((message) => ({ about: 'result', message })),
          ...(cues && { cues }),
          cached: true,
          source: 'pack',
          promptHash,
          possibleCost: 0,
        };
      });
    },
    estimate: async (kind, request) =>
      lookUp(kind, request) ? { cached: true, requests: 0, cost: 0 } : calls.estimate(kind, request),
  };
}

function adviceFor(pack: Pack | undefined, name: string): string {
  if (!pack) return 'It names no pack: set "pack" in definePlugin.';
  if (!pack.entries) {
    const remedy = 'Run "mediawire build", and check that "pack" names the assets folder beside assets.toml';
    return `${pack.folder} has no pack.json. ${remedy}.`;
  }
  const meant = nearest(name, [...pack.entries.keys()]);
  return meant ? `Did you mean "${meant}"?` : 'ctx.assets.list() gives the names.';
}

export function createAssetsContext(user: PackUser): AssetsContext {
  const { pack, caller } = user;
  return {
    async list() {
      refuseConflict(pack);
      return [...(pack?.entries?.values() ?? [])].flatMap(({ name, files }) =>
        files.length > 0 ? name : [],
      );
    },
    get: (given) =>
      caller.perform(undefined, async (guard) => {
        refuseConflict(pack);
        const name = parseInput(z.string().max(1000), given, "The asset's name").normalize();
        const entry = pack?.entries?.get(name);
        if (!pack || !entry) {
          const problem = `The plugin "${caller.pluginId}" has no asset "${name}"`;
          throw new MediaError('NOT_FOUND', `${problem}. ${adviceFor(pack, name)}`);
        }
        const [first] = await deliver(user, guard, pack, entry);
        return first as GeneratedRef;
      }),
  };
}

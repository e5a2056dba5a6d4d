import { z } from 'zod';
import type { MediaRef, MediaStore, PluginContext } from '../../../../sdk/index.js';
import { safeParse } from '../../../../sdk/safe-parse.js';
import { createKeyedMutex } from '../../../core/concurrency/keyed-mutex.js';
import { sha256 } from '../../../core/store/bytes.js';
import { entrySchema, type PackEntry, type PackFile, type Take, type TakeFile } from '../pack/pack-format.js';
import { entryOf, readPackFile } from '../pack/read-pack.js';
import { requestHashOf } from '../pack/request-key.js';
import { type FormerTake, formerTakeOf, openGitHistory } from './git-history.js';
import type { PackFolder } from './pack-folder.js';
import { hashesOf, isSameTake, takeOf } from './record.js';

type File = Omit<PackFile, 'path'> & { path?: string };

/**
 * A record lists an asset's takes, but the pack holds only the chosen one's files. This finds the files of any take
 * by their hashes: in the pack, in the store, or in Git's history. It never pays.
 */
export interface TakeHistory {
  /** Puts a take in the store before it leaves the pack. There it is in use, so that cleanup leaves it. */
  keep(name: string, take: Take): Promise<void>;
  /** The takes of a request that the store and Git remember, for when a record is gone. The latest comes first. */
  formerTakes(key: string): Promise<FormerTake[]>;
  /** Puts the bytes of a file that a person made in the store. */
  add(file: File, bytes: Uint8Array): Promise<void>;
  /** Brings a take into the store from wherever it is. False where it is nowhere. */
  fetch(take: Take): Promise<boolean>;
  isAvailable(take: Take): Promise<boolean>;
  read(file: File): Promise<Uint8Array>;
  /** Says where a take that is not available is, as far as is known. */
  whereIs(take: Take): Promise<{ isInLfs: boolean; sentence: string }>;
}

/** A stored format. Beside `takes` lie their refs, which mark the files as in use. */
const keptSchema = z.object({ takes: z.array(entrySchema) });

export function refOf({ sha256: id, mime, size }: File): MediaRef {
  return { id, mime, size };
}

async function isTrueOfAll<T>(items: readonly T[], test: (item: T) => Promise<boolean>): Promise<boolean> {
  return (await Promise.all(items.map(test))).every(Boolean);
}

export function createTakeHistory(ctx: PluginContext, store: MediaStore, folder: PackFolder): TakeHistory {
  const git = openGitHistory(folder.path);
  const mutex = createKeyedMutex();
  /** By request. Thousands of assets may share one take. */
  const keptLast = new Map<string, string>();
  const foundInGit = new Map<string, Promise<boolean>>();

  const dataKey = (requestHash: string): string => `takes-${requestHash}`;
  const isHeld = (file: File): Promise<boolean> => store.isReferencedBy(file.sha256, ctx.sessionId);

  async function readFromPack(file: File, path = file.path): Promise<Uint8Array | undefined> {
    if (path === undefined) return undefined;
    return readPackFile(folder.path, { ...file, path }).catch(() => undefined);
  }

  async function readAnywhereInPack(file: File): Promise<Uint8Array | undefined> {
    return (await readFromPack(file)) ?? readFromPack(file, folder.find(file));
  }

  async function keptEntries(requestHash: string): Promise<PackEntry[]> {
    const takes = safeParse(keptSchema, await ctx.data.get(dataKey(requestHash))).data?.takes ?? [];
    const held = await Promise.all(takes.map(({ files }) => isTrueOfAll(files, isHeld)));
    return takes.filter((_, index) => held[index]);
  }

  async function keep(name: string, take: Take): Promise<void> {
    const requestHash = requestHashOf(take);
    if (keptLast.get(requestHash) === hashesOf(take).join()) return;
    const entry = entryOf({ name }, take, folder.listing);
    for (const file of entry.files) {
      if (await isHeld(file)) continue;
      const bytes = await readAnywhereInPack(file);
      if (!bytes) return;
      await ctx.media.put(bytes, file.mime, { asset: name });
    }
    const others = (await keptEntries(requestHash)).filter((other) => !isSameTake(takeOf(other), take));
    const takes = [entry, ...others];
    await ctx.data.set(dataKey(requestHash), { takes, refs: takes.flatMap(({ files }) => files.map(refOf)) });
    keptLast.set(requestHash, hashesOf(take).join());
  }

  function isInGit(file: TakeFile): Promise<boolean> {
    if (!foundInGit.has(file.sha256)) foundInGit.set(file.sha256, git.read(file).then(Boolean));
    return foundInGit.get(file.sha256) as Promise<boolean>;
  }

  function isAvailable({ files }: Take): Promise<boolean> {
    return isTrueOfAll(
      files,
      async (file) => Boolean(folder.find(file)) || (await isHeld(file)) || isInGit(file),
    );
  }

  /** The store is asked last too: a file that leaves the pack meanwhile has reached the store first. */
  async function read(file: File): Promise<Uint8Array> {
    return (
      (await readFromPack(file)) ??
      (await ctx.media.get(refOf(file)).catch(() => undefined)) ??
      (await readAnywhereInPack(file)) ??
      (await git.read(file)) ??
      ctx.media.get(refOf(file))
    );
  }

  const add: TakeHistory['add'] = async ({ mime }, bytes) => void (await ctx.media.put(bytes, mime));

  return {
    ...{ add, isAvailable, read },
    keep: (name, take) => mutex(requestHashOf(take), () => keep(name, take)),

    async fetch(take) {
      if (!(await isAvailable(take))) return false;
      for (const file of take.files) if (!(await isHeld(file))) await add(file, await read(file));
      return true;
    },

    async formerTakes(key) {
      const kept = (await keptEntries(sha256(key))).map(formerTakeOf);
      // What the team committed comes before what this machine last replaced.
      return [...((await git.chosenTakes()).get(sha256(key)) ?? []), ...kept];
    },

    async whereIs({ files }) {
      const pointer = (await Promise.all(files.map(git.pointerTo))).find(Boolean);
      const sentence = pointer
        ? `It is ${pointer}, which Git LFS could not fetch. Run "git lfs fetch --all".`
        : "It is not in the pack, this store or Git's history here, so look in the clone that made it.";
      return { isInLfs: pointer !== undefined, sentence };
    },
  };
}

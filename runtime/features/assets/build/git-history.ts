import { execFile } from 'node:child_process';
import { basename, dirname, resolve } from 'node:path';
import { sha256 } from '../../../core/store/bytes.js';
import { groupBy } from '../pack/group-by.js';
import {
  isLfsPointer,
  MAX_POINTER_BYTES,
  PACK_FILE,
  type PackEntry,
  parsePack,
  parseRecord,
  RECORD_SUFFIX,
  type Take,
  type TakeFile,
} from '../pack/pack-format.js';
import { nameAt } from '../pack/read-pack.js';
import { requestHashOf } from '../pack/request-key.js';
import { hashesOf, takeOf } from './record.js';

/** How much is read from Git at once. */
const BATCH_BYTES = 64 * 1024 * 1024;
/** An index lists the whole pack, so only this many of its latest versions are read. */
const MAX_INDEXES = 20;
/** For the longest step, which is a download by Git LFS. */
const TIMEOUT_MS = 600_000;

/** One version of one file of the pack. */
interface Blob {
  id: string;
  /** From the pack's folder. */
  path: string;
  /** Absent for what is only staged. */
  commit?: string;
  size: number;
}

/** A take, and the asset that had chosen it. */
export interface FormerTake {
  name: string;
  take: Take;
}

type Content = Pick<TakeFile, 'sha256' | 'size'>;

/** All that a pack's folder has held on any branch, in a stash or in the reflog. It is empty where there is no Git. */
export interface GitHistory {
  /** Every take that was ever chosen, by the hash of its request. The latest comes first. */
  chosenTakes(): Promise<Map<string, FormerTake[]>>;
  read(file: Content): Promise<Uint8Array | undefined>;
  /** Says where an LFS pointer to this file is, as in `assets/hero.png in commit 1a2b3c4d`. */
  pointerTo(file: Content): Promise<string | undefined>;
}

/** Gives nothing where Git is not installed, this is no repository, or the command fails. */
function git(cwd: string, args: string[], input: string | Buffer = ''): Promise<Buffer | undefined> {
  // A hook sets these relative to its own working folder.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, GIT_LFS_SKIP_SMUDGE, ...inherited } = process.env;
  const env = { ...inherited, GIT_TERMINAL_PROMPT: '0', GIT_NO_LAZY_FETCH: '1', GIT_LITERAL_PATHSPECS: '1' };
  const options = { cwd, env, encoding: 'buffer', maxBuffer: Infinity, timeout: TIMEOUT_MS } as const;
  return new Promise((done) => {
    const child = execFile('git', ['-c', 'core.quotePath=false', ...args], options, (error, output) =>
      done(error ? undefined : output),
    );
    child.stdin?.on('error', () => {}).end(input);
  });
}

async function linesOf(output: Promise<Buffer | undefined>): Promise<string[]> {
  return (await output)?.toString().split('\n') ?? [];
}

async function listBlobs(cwd: string, folder: string): Promise<Blob[]> {
  const everywhere = ['--all', '--reflog', '--full-history', '-m', '--root'];
  const format = ['--format=%H', '--raw', '--no-abbrev', '--no-renames', '--no-show-signature', '--relative'];
  const [staged, log] = await Promise.all([
    linesOf(git(cwd, ['ls-files', '--stage', '--', folder])),
    linesOf(git(cwd, ['log', ...everywhere, ...format, '--', folder])),
  ]);

  const blobs = new Map<string, Omit<Blob, 'size'>>();
  let commit: string | undefined;
  for (const line of [...staged, ...log]) {
    const [, id, path] = /^(?::\d+ )?100\d+ (?:\w+ )?(\w{40,}) \w+\t(.+)$/.exec(line) ?? [];
    if (/^\w{40,}$/.test(line)) commit = line;
    else if (id && path && !blobs.get(`${id} ${path}`)?.commit) {
      blobs.set(`${id} ${path}`, { id, path: path.slice(folder.length + 1), commit });
    }
  }
  if (blobs.size === 0) return [];

  const ids = [...blobs.values()].map(({ id }) => `${id}\n`).join('');
  const sizes = await linesOf(git(cwd, ['cat-file', '--batch-check=%(objectsize)'], ids));
  // A partial clone lists blobs that it does not have.
  return [...blobs.values()]
    .map((blob, at) => ({ ...blob, size: Number(sizes[at]) }))
    .filter(({ size }) => size > 0);
}

async function* readBlobs(cwd: string, blobs: readonly Blob[]): AsyncGenerator<[Blob, Buffer]> {
  const batches: Blob[][] = [];
  let room = 0;
  for (const blob of blobs) {
    if (blob.size > room) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)?.push(blob);
    room -= blob.size;
  }
  for (const batch of batches) {
    const output = await git(cwd, ['cat-file', '--batch'], batch.map(({ id }) => `${id}\n`).join(''));
    if (!output) continue;
    let end = -1;
    for (const blob of batch) {
      const start = output.indexOf('\n', end + 1) + 1;
      end = start + blob.size;
      yield [blob, output.subarray(start, end)];
    }
  }
}

export function formerTakeOf(entry: PackEntry): FormerTake {
  return { name: entry.name, take: takeOf(entry) };
}

function chosenIn({ path }: Blob, text: string): FormerTake[] {
  try {
    if (path === PACK_FILE) {
      return (parsePack(text, path) ?? []).map(formerTakeOf);
    }
    return parseRecord(text, path).map(({ name = nameAt(path), chosen }) => ({ name, take: chosen }));
  } catch {
    // A damaged version may have been committed, and mended since.
    return [];
  }
}

function once<T>(compute: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => (result ??= compute());
}

/** Git is asked only once something is looked for. */
export function openGitHistory(path: string): GitHistory {
  const [cwd, folder] = [dirname(resolve(path)), basename(resolve(path))];
  const blobs = once(() => listBlobs(cwd, folder));
  const isRecord = (blob: Blob): boolean => blob.path.endsWith(RECORD_SUFFIX);

  /** LFS names a file by its SHA-256, as a record does. */
  const pointers = once(async () => {
    const found = new Map<string | undefined, { blob: Blob; text: string }>();
    const small = (await blobs()).filter((blob) => blob.size < MAX_POINTER_BYTES && !isRecord(blob));
    for await (const [blob, bytes] of readBlobs(cwd, small)) {
      const text = bytes.toString();
      if (isLfsPointer(bytes)) found.set(/^oid sha256:(\w+)$/m.exec(text)?.[1], { blob, text });
    }
    return found;
  });

  /** Git knows only the size of a file, so the files of each size are hashed when one of them is wanted. */
  const bySize = once(async () => {
    const groups = groupBy(await blobs(), ({ size }) => size);
    return new Map([...groups].map(([size, group]) => [size, once(() => byHash(group))]));
  });

  async function byHash(group: readonly Blob[]): Promise<Map<string, Blob>> {
    const hashed = new Map<string, Blob>();
    for await (const [blob, bytes] of readBlobs(cwd, group)) hashed.set(sha256(bytes), blob);
    return hashed;
  }

  return {
    chosenTakes: once(async () => {
      const indexes = (await blobs()).filter((blob) => blob.path === PACK_FILE).slice(0, MAX_INDEXES);
      const takes: FormerTake[][] = [];
      for await (const [blob, bytes] of readBlobs(cwd, [...(await blobs()).filter(isRecord), ...indexes])) {
        takes.push(chosenIn(blob, bytes.toString()));
      }
      const versions = groupBy(takes.flat(), ({ take }) => `${requestHashOf(take)} ${hashesOf(take)}`);
      const distinct = [...versions.values()].map(([latest]) => latest);
      return groupBy(distinct, ({ take }) => requestHashOf(take));
    }),

    async read(file) {
      const blob = (await (await bySize()).get(file.size)?.())?.get(file.sha256);
      if (blob) return git(cwd, ['cat-file', 'blob', blob.id]);
      const pointer = (await pointers()).get(file.sha256);
      const bytes = pointer && (await git(cwd, ['lfs', 'smudge'], pointer.text));
      return bytes && sha256(bytes) === file.sha256 ? bytes : undefined;
    },

    async pointerTo(file) {
      const { blob } = (await pointers()).get(file.sha256) ?? {};
      return blob && `${folder}/${blob.path}${blob.commit ? ` in commit ${blob.commit.slice(0, 10)}` : ''}`;
    },
  };
}

import { randomUUID } from 'node:crypto';
import { createReadStream, existsSync, renameSync, rmSync, statfsSync, statSync } from 'node:fs';
import { mkdir, open, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { MediaError } from '../../../sdk/errors.js';
import {
  assertSize,
  type ByteSource,
  type ByteStore,
  bytesMissing,
  contentPath,
  idAtPath,
  READ_CHUNK_BYTES,
  type StagedBytes,
  slicesOf,
  streamId,
  type Temporary,
  type WriteAhead,
  webStream,
  withinLimit,
} from './bytes.js';
import { type SyncedFile, syncDirectory, TemporaryFile } from './temporary-file.js';

/** A second write within one tick of a file system's clock leaves a file's times as they were. */
const COARSEST_CLOCK_MS = 2_000;

const CONTENT_FOLDER = /^[0-9a-f]{2}(\/[0-9a-f]{2})?$/;
const TEMPORARY_PATH = /^([0-9a-f]{2}\/[0-9a-f]{2}\/)?[0-9a-f-]{36}\.tmp$/;

/** Far above any generated file. It stops an endless stream before that fills a large disk. */
const MAX_FILE_BYTES = 64 * 1024 ** 3;
/** About five seconds in all, which outlasts a virus scanner's look at a new file. */
const BUSY_PAUSES_MS = [10, 20, 50, 100, 200, 500, 1000, 1000, 2000];

/** Windows refuses a rename while another program, such as a virus scanner or a player, has either file open. */
function isBusy(error: unknown): boolean {
  const { code } = Object(error) as NodeJS.ErrnoException;
  return code === 'EPERM' || code === 'EBUSY' || (code === 'EACCES' && process.platform === 'win32');
}

/** A rename that outlasts a short refusal, unless `isStillSafe` denies that after a wait. The first try is at once. */
export async function renamePatiently(from: string, to: string, isStillSafe?: () => boolean): Promise<void> {
  for (const pauseMs of BUSY_PAUSES_MS) {
    try {
      return renameSync(from, to);
    } catch (error) {
      if (!isBusy(error)) throw error;
      await setTimeout(pauseMs);
      if (isStillSafe?.() === false) throw error;
    }
  }
  renameSync(from, to);
}

/** Writes `source` to a new file in the root, and to the disk itself: these bytes cost money. */
async function writeTemporary(root: string, source: ByteSource): Promise<SyncedFile> {
  const file = new TemporaryFile(root);
  try {
    for await (const chunk of source instanceof Uint8Array ? slicesOf(source) : source) {
      withinLimit(file.size + chunk.length, MAX_FILE_BYTES);
      file.add(chunk);
      await file.written;
    }
    return await file.sync();
  } catch (error) {
    await file.discard();
    throw error;
  }
}

/** The files that were written while their bytes arrived, by those bytes. Each serves one put. */
type WrittenAhead = Map<Uint8Array, TemporaryFile>;

function writeAhead(root: string, waiting: WrittenAhead): WriteAhead {
  const file = new TemporaryFile(root);
  let whole: Uint8Array | undefined;
  // After a timeout, a wire may go on reading its reply.
  let isDiscarded = false;
  return {
    add: (piece) => void (isDiscarded || file.add(piece)),
    end(bytes) {
      whole = bytes;
      if (!isDiscarded) waiting.set(bytes, file);
    },
    async discard() {
      isDiscarded = true;
      if (!whole || waiting.delete(whole)) await file.discard();
    },
  };
}

/** Gives nothing if the bytes were not written ahead, or if that failed. They are still in memory. */
async function takeWrittenAhead(waiting: WrittenAhead, bytes: Uint8Array): Promise<SyncedFile | undefined> {
  const file = waiting.get(bytes);
  waiting.delete(bytes);
  return file?.sync().catch(() => file.discard().then(() => undefined));
}

function stageFile(root: string, { id, size, temporary, inode }: SyncedFile): StagedBytes {
  const target = join(root, contentPath(id));
  const pauses = [...BUSY_PAUSES_MS];
  let isTargetIntact = false;
  let isRenamed = false;
  return {
    id,
    size,
    path: contentPath(id),
    publish() {
      if (isRenamed || (isTargetIntact && existsSync(target))) return;
      // A repair may have taken the orphan away.
      if (inode !== undefined && statSync(target, { bigint: true, throwIfNoEntry: false })?.ino === inode)
        return;
      renameSync(temporary, target);
      isRenamed = true;
    },
    async recover(error) {
      const pauseMs = pauses.shift();
      if (pauseMs === undefined || !isBusy(Object(error).cause)) return false;
      await setTimeout(pauseMs);
      // A file can stay open for as long as it plays. If it holds these very bytes, it need not be replaced.
      isTargetIntact = (await streamId(createReadStream(target)).catch(() => undefined)) === id;
      return true;
    },
    finish: async () => (isRenamed ? syncDirectory(dirname(target)) : rmSync(temporary, { force: true })),
  };
}

async function probeFolder(root: string): Promise<void> {
  await mkdir(root, { recursive: true });
  const path = join(root, `${randomUUID()}.tmp`);
  await writeFile(path, 'probe').finally(() => rm(path, { force: true }));
}

async function assertRoom(root: string, size: number): Promise<void> {
  if (!existsSync(root)) return;
  const { blocks, bfree, bavail, bsize } = statfsSync(root);
  const free = (process.getuid?.() === 0 ? bfree : bavail) * bsize;
  // Some network file systems report no size at all.
  if (blocks === 0 || free >= size) return;
  const message = `The disk of ${root} has only ${free} bytes free, and ${size} are needed. Make room on it.`;
  throw new MediaError('STORE_ERROR', message);
}

/** One folder at a time, so that memory does not grow with the store. */
async function* inventoryOf(root: string, folder = ''): AsyncIterable<string | Temporary> {
  if (!existsSync(join(root, folder))) return;
  for (const name of await readdir(join(root, folder))) {
    const path = `${folder}${name}`;
    const id = idAtPath(path);
    if (id) yield id;
    else if (CONTENT_FOLDER.test(path)) yield* inventoryOf(root, `${path}/`);
    else if (TEMPORARY_PATH.test(path)) {
      const file = join(root, path);
      const stats = statSync(file, { throwIfNoEntry: false });
      if (stats) yield { path, modifiedAt: stats.mtimeMs, remove: () => rm(file, { force: true }) };
    }
  }
}

/** Keeps each file at `{root}/{ab}/{cd}/{sha256}.bin`. */
export function createFileBytes(root: string): ByteStore {
  const writtenAhead: WrittenAhead = new Map();
  const pathOf = (id: string): string => join(root, contentPath(id));

  async function orMissing<T>(id: string, opening: Promise<T>): Promise<T> {
    return opening.catch((error: unknown) => {
      throw Object(error).code === 'ENOENT' ? bytesMissing(id, root) : error;
    });
  }

  return {
    maxFileBytes: MAX_FILE_BYTES,
    probe: () => probeFolder(root),
    assertRoom: (size) => assertRoom(root, size),
    writeAhead: () => writeAhead(root, writtenAhead),

    async stage(source) {
      const ready = source instanceof Uint8Array ? await takeWrittenAhead(writtenAhead, source) : undefined;
      return stageFile(root, ready ?? (await writeTemporary(root, source)));
    },

    async read({ id }) {
      const buffer = await orMissing(id, readFile(pathOf(id)));
      return new Uint8Array(buffer.buffer, buffer.byteOffset, buffer.length);
    },

    async open(file, range) {
      const handle = await orMissing(file.id, open(pathOf(file.id), 'r'));
      try {
        const { size, ino, ctimeMs } = await handle.stat();
        assertSize(file, size);
        // Each read allocates this much, however little it finds.
        const highWaterMark = Math.min(READ_CHUNK_BYTES, size + 1);
        return {
          stream: webStream(handle.createReadStream({ ...range, highWaterMark })),
          stamp: Date.now() - ctimeMs > COARSEST_CLOCK_MS ? `${ino} ${ctimeMs}` : undefined,
        };
      } catch (error) {
        await handle.close();
        throw error;
      }
    },

    has: (id) => existsSync(pathOf(id)),

    remove: (id) => rmSync(pathOf(id), { force: true }),

    inventory: () => inventoryOf(root),

    assertInPlace() {
      if (existsSync(root)) return;
      const remedy = 'Restore it or set mediaRoot. If the files are lost for good, create it empty.';
      throw new MediaError('CONFIG_ERROR', `The media folder ${root} does not exist. ${remedy}`);
    },
  };
}

import { createHash, randomUUID } from 'node:crypto';
import { existsSync, renameSync, unlinkSync } from 'node:fs';
import { mkdir, open, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { type ByteSource, type ByteStore, bytesMissing, contentPath, sha256 } from './bytes.js';

export const TEMPORARY_SUFFIX = '.tmp';

const READ_CHUNK_BYTES = 256 * 1024;

function isAbsent(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'ENOENT';
}

async function syncDirectory(path: string): Promise<void> {
  // Windows cannot open a directory, and journals the rename itself.
  if (process.platform === 'win32') return;
  const directory = await open(path, 'r');
  await directory.sync().finally(() => directory.close());
}

/** Writes `source` to a new file and to the disk itself: these bytes cost money. */
async function writeDurably(path: string, source: ByteSource): Promise<void> {
  const file = await open(path, 'wx');
  try {
    await writeFile(file, source);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Keeps each file at `{root}/{ab}/{cd}/{sha256}.bin`. */
export function createFileBytes(root: string): ByteStore {
  const pathOf = (id: string): string => join(root, contentPath(id));

  async function orMissing<T>(id: string, opening: Promise<T>): Promise<T> {
    return opening.catch((error: unknown) => {
      throw isAbsent(error) ? bytesMissing(id) : error;
    });
  }

  return {
    async stage(source) {
      let id = source instanceof Uint8Array ? sha256(source) : undefined;
      let size = source instanceof Uint8Array ? source.length : 0;
      const hash = createHash('sha256');
      async function* measured(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
        for await (const chunk of chunks) {
          hash.update(chunk);
          size += chunk.length;
          yield chunk;
        }
      }

      // A stream's folder is known only at its end, so it waits in the root.
      const folder = id === undefined ? root : dirname(pathOf(id));
      const temporary = join(folder, `${randomUUID()}${TEMPORARY_SUFFIX}`);
      try {
        await mkdir(folder, { recursive: true });
        await writeDurably(temporary, source instanceof Uint8Array ? source : measured(source));
        if (id === undefined) {
          id = hash.digest('hex');
          await mkdir(dirname(pathOf(id)), { recursive: true });
        }
      } catch (error) {
        await rm(temporary, { force: true });
        throw error;
      }

      const target = pathOf(id);
      let published = false;
      return {
        id,
        size,
        path: contentPath(id),
        publish() {
          renameSync(temporary, target);
          published = true;
        },
        finish: () => (published ? syncDirectory(dirname(target)) : rm(temporary, { force: true })),
      };
    },

    async read(id) {
      const buffer = await orMissing(id, readFile(pathOf(id)));
      return new Uint8Array(buffer.buffer, buffer.byteOffset, buffer.length);
    },

    async stream(id, range) {
      const file = await orMissing(id, open(pathOf(id), 'r'));
      const chunks = file.createReadStream({ ...range, highWaterMark: READ_CHUNK_BYTES });
      // Without a strategy, the web stream would count its high-water mark in chunks and read far ahead.
      return Readable.toWeb(chunks, { strategy: { highWaterMark: 1 } }) as ReadableStream<Uint8Array>;
    },

    has: (id) => existsSync(pathOf(id)),

    remove(id) {
      try {
        unlinkSync(pathOf(id));
      } catch (error) {
        if (!isAbsent(error)) throw error;
      }
    },
  };
}

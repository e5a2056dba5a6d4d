import { randomUUID } from 'node:crypto';
import { openAsBlob, readSync } from 'node:fs';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MediaError } from '../../../sdk/errors.js';
import { type ByteReader, windowedReader } from './byte-view.js';

/** Most pictures and clips fit in this, and need no temporary file. */
const IN_MEMORY_BYTES = 8 * 1024 * 1024;

interface TemporaryFile {
  handle: FileHandle;
  path: string;
  remove(): Promise<void>;
}

async function openTemporaryFile(): Promise<TemporaryFile> {
  const path = join(tmpdir(), `mediawire-${randomUUID()}`);
  const handle = await open(path, 'wx+', 0o600);
  const unlink = (): Promise<void> => rm(path, { force: true });
  if (process.platform !== 'linux') return { handle, path, remove: () => handle.close().finally(unlink) };
  // A Blob needs a path. Linux has one for a file with no name, which even a kill cannot leave behind.
  await unlink();
  return { handle, path: `/proc/self/fd/${handle.fd}`, remove: () => handle.close() };
}

export interface WritableFile {
  write(
    bytes: Uint8Array,
    offset: number,
    length: number,
    position: number,
  ): Promise<{ bytesWritten: number }>;
}

/** One system call where that is enough. `writeFile` would make one for each half megabyte. */
export async function writeFully(file: WritableFile, bytes: Uint8Array, position: number): Promise<void> {
  for (let done = 0; done < bytes.length; ) {
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
  }
}

export interface ScratchFile {
  size(): number;
  /** Copies the bytes to a position, by default the end. Await each call before the next. */
  write(bytes: Uint8Array, position?: number): Promise<void>;
  /** Of what has been written so far. */
  reader(): ByteReader;
  content(): Promise<Uint8Array | Blob>;
  dispose(): Promise<void>;
}

/** Bytes that stay in memory while they are few, and then move to the temporary folder. */
export function openScratchFile(inMemoryBytes = IN_MEMORY_BYTES): ScratchFile {
  let memory = Buffer.alloc(0);
  let file: TemporaryFile | undefined;
  let size = 0;
  let isDisposed = false;

  function ensureOpen(): void {
    if (isDisposed) throw new MediaError('STORE_ERROR', 'A temporary file was used after it was removed.');
  }

  function writeInMemory(bytes: Uint8Array, position: number, end: number): void {
    if (end > memory.length)
      memory = Buffer.concat([memory], Math.min(inMemoryBytes, Math.max(end, 2 * size)));
    memory.set(bytes, position);
  }

  async function writeOnDisk(bytes: Uint8Array, position: number): Promise<void> {
    if (!file) {
      file = await openTemporaryFile();
      if (isDisposed) await file.remove();
      await writeFully(file.handle, memory.subarray(0, size), 0);
      memory = Buffer.alloc(0);
    }
    await writeFully(file.handle, bytes, position);
  }

  return {
    size: () => size,
    async write(bytes, position = size) {
      ensureOpen();
      const end = Math.max(size, position + bytes.length);
      if (end <= inMemoryBytes) writeInMemory(bytes, position, end);
      else {
        await writeOnDisk(bytes, position).catch((cause: unknown) => {
          const problem = `A large file could not be written to the temporary folder ${tmpdir()}`;
          throw new MediaError('STORE_ERROR', `${problem}. Make room, or set TMPDIR to another.`, { cause });
        });
      }
      size = end;
    },
    reader() {
      ensureOpen();
      if (!file) return memory.subarray(0, size);
      const { handle } = file;
      // Small reads of what was just written come from the system's cache, and do not stall.
      return windowedReader(size, (start, end) => {
        const window = Buffer.allocUnsafe(end - start);
        return window.subarray(0, readSync(handle.fd, window, 0, window.length, start));
      });
    },
    async content() {
      ensureOpen();
      return file ? openAsBlob(file.path) : memory.subarray(0, size);
    },
    async dispose() {
      isDisposed = true;
      memory = Buffer.alloc(0);
      await file?.remove();
    },
  };
}

export async function writeAll(
  scratch: ScratchFile,
  chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
): Promise<void> {
  for await (const chunk of chunks) await scratch.write(chunk);
}

/*
 * Only writes and syncs go to Node's thread pool. The other calls are usually quicker than the trip there.
 */

import { createHash, randomUUID } from 'node:crypto';
import { closeSync, fstatSync, fsync, linkSync, mkdirSync, openSync, rmSync, write } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { allFinished } from '../concurrency/all-finished.js';
import { type WritableFile, writeFully } from '../formats/scratch-file.js';
import { contentPath, type Measure } from './bytes.js';

const writeAt = promisify(write);
const syncToDisk = promisify(fsync);

/** Makes a rename in this directory survive a power cut. */
export async function syncDirectory(path: string): Promise<void> {
  // Windows cannot open a directory, and journals the rename itself.
  if (process.platform === 'win32') return;
  const directory = openSync(path, 'r');
  await syncToDisk(directory).finally(() => closeSync(directory));
}

function tryToLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch {
    return false;
  }
}

export interface SyncedFile extends Measure {
  temporary: string;
  /** Set where the file stands at its target already, under this inode number. */
  inode?: bigint;
}

/** A new file in a media folder. Its owner calls `sync`, or else `discard`, which also follows a failed `sync`. */
export class TemporaryFile {
  size = 0;
  readonly #root: string;
  readonly #path: string;
  readonly #descriptor: number;
  readonly #hash = createHash('sha256');
  #writes: Promise<unknown> = Promise.resolve();
  #isOpen = true;

  constructor(root: string) {
    mkdirSync(root, { recursive: true });
    this.#root = root;
    this.#path = join(root, `${randomUUID()}.tmp`);
    this.#descriptor = openSync(this.#path, 'wx');
  }

  /** Hashes the bytes while the system writes them. They must not change until they are `written`. */
  add(bytes: Uint8Array): void {
    const file: WritableFile = { write: (...piece) => writeAt(this.#descriptor, ...piece) };
    this.#writes = allFinished([this.#writes, writeFully(file, bytes, this.size)]);
    // Whoever asks for `written` hears of a failure.
    this.#writes.catch(() => {});
    this.#hash.update(bytes);
    this.size += bytes.length;
  }

  get written(): Promise<unknown> {
    return this.#writes;
  }

  /**
   * Syncs the file and, where nothing is at its target yet, its name there too: together they take one commit of the
   * file system, not two. Until it has a row, the file there is an orphan that nobody reads.
   */
  async sync(): Promise<SyncedFile> {
    const id = this.#hash.digest('hex');
    const target = join(this.#root, contentPath(id));
    mkdirSync(dirname(target), { recursive: true });
    await this.#writes;
    const isLinked = tryToLink(this.#path, target);
    await allFinished([syncToDisk(this.#descriptor), ...(isLinked ? [syncDirectory(dirname(target))] : [])]);
    const inode = isLinked ? fstatSync(this.#descriptor, { bigint: true }).ino : undefined;
    this.#close();
    return { id, size: this.size, temporary: this.#path, inode };
  }

  async discard(): Promise<void> {
    // Closed any earlier, the descriptor's number could be another file's by the time of a write.
    await this.#writes.catch(() => {});
    this.#close();
    rmSync(this.#path, { force: true });
  }

  #close(): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    closeSync(this.#descriptor);
  }
}

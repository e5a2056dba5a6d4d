import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, open, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import type { FileStore } from '../../../../sdk/index.js';
import { renamePatiently } from '../../../core/store/file-bytes.js';
import { syncDirectory } from '../../../core/store/temporary-file.js';
import { parseInput } from '../../../core/validation/parse-input.js';
import { createPlainFileStore, type Disk } from './plain-file-store.js';

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code === 'ENOENT') return undefined;
  throw error;
}

async function writeAtomically(path: string, chunks: Parameters<Disk['write']>[1]): Promise<void> {
  const folder = dirname(path);
  if (await mkdir(folder, { recursive: true })) await syncDirectory(dirname(folder));
  const temporary = `${path}.${randomUUID()}.tmp`;
  const file = await open(temporary, 'wx');
  try {
    await writeFile(file, chunks)
      .then(() => file.sync())
      .finally(() => file.close());
    await renamePatiently(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  await syncDirectory(folder);
}

/** Keeps files as plain files in a folder, which the first put makes. A put that is cut short changes nothing. */
export function createFolderFileStore(folder: string): FileStore {
  const root = resolve(parseInput(z.string().min(1), folder, 'The folder'));
  return createPlainFileStore({
    write: (path, chunks) => writeAtomically(join(root, path), chunks),
    async *read(path, range) {
      yield* createReadStream(join(root, path), range);
    },
    readText: (path) => readFile(join(root, path), 'utf8').catch(unlessMissing),
    modifiedAt: async (path) => (await stat(join(root, path)).catch(unlessMissing))?.mtimeMs,
    names: async (path) => (await readdir(join(root, path)).catch(unlessMissing)) ?? [],
    remove: (path) => rm(join(root, path), { force: true }),
  });
}

import { randomUUID } from 'node:crypto';
import { lstatSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { MediaError, messageOf } from '../../../../sdk/errors.js';
import { sha256 } from '../../../core/store/bytes.js';
import { deleteFile } from '../build/pack-writer.js';
import { foldPath } from '../pack/asset-name.js';
import {
  formatOutputIndex,
  OUTPUT_INDEX,
  type OutputAsset,
  type OutputFile,
  type OutputIndex,
  readOutputIndex,
} from '../pack/output-index.js';

type Origin = Pick<OutputFile, 'from' | 'engine'>;
export type MadeFile = Omit<OutputFile, 'size' | 'sha256' | 'groupSize' | keyof Origin> & {
  bytes: Uint8Array;
};

/** Gets the path and the bytes of a file of ours that someone edited, before it is replaced. */
type SetAside = (path: string, bytes: Buffer) => void;

/** A folder of outputs. Its index says which files are ours, and no other file is ever replaced or removed. */
export interface OutputFolder {
  readonly path: string;
  /** As it was when the folder was opened. */
  readonly index: OutputIndex | undefined;
  files(): OutputFile[];
  /**
   * The files that were made from this hash, or none if one is missing or changed. Unless `thorough`, a file that is
   * older than the index is trusted by its size.
   */
  intactFiles(hash: string, thorough?: boolean): OutputFile[];
  write(files: readonly MadeFile[], origin: Origin, setAside: SetAside): OutputFile[];
  /** Takes a file off the index, and deletes it unless someone edited it. Gives false where one stays. */
  remove(file: OutputFile): boolean;
  /** Without `assets`, the index keeps those that it had. An index that lists nothing is removed. */
  save(assets?: OutputAsset[]): void;
}

/** The `from` of a file that is ours, and has to be made again. */
const SPOILED = '';

function readIfThere(path: string): Buffer | undefined {
  return lstatSync(path, { throwIfNoEntry: false }) && readFileSync(path);
}

/** Git on Windows gives a text file other line endings, and so another hash. */
function holds(bytes: Buffer, { path, sha256: hash }: Pick<OutputFile, 'path' | 'sha256'>): boolean {
  if (sha256(bytes) === hash) return true;
  return /\.(srt|vtt|svg)$/.test(path) && sha256(bytes.toString().replaceAll('\r\n', '\n')) === hash;
}

/** A page that is being served never sees half a file. */
export function replaceFile(path: string, content: Uint8Array | string): void {
  const temporary = join(dirname(path), `.${basename(path).slice(-40)}.${randomUUID().slice(0, 8)}.tmp`);
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(temporary, content, { flag: 'wx' });
    renameSync(temporary, path);
  } catch (cause) {
    if (lstatSync(dirname(path), { throwIfNoEntry: false })?.isDirectory())
      rmSync(temporary, { force: true });
    throw new MediaError('STORE_ERROR', `${path} could not be written (${messageOf(cause)}).`, { cause });
  }
}

/** Leaves a file that has this text alone, so that no watcher wakes. */
export function updateText(path: string, text: string): void {
  if (readIfThere(path)?.toString().replaceAll('\r\n', '\n') !== text) replaceFile(path, text);
}

export function openOutputFolder(folder: string, manifestPath: string): OutputFolder {
  const manifest = relative(folder, manifestPath).replaceAll('\\', '/');
  const indexPath = join(folder, OUTPUT_INDEX);
  const index = readOutputIndex(folder);
  // An index in a merge conflict names no manifest, and does not say which side the disk holds.
  const trustedUntil = index?.manifest ? statSync(indexPath).mtimeMs : 0;
  // Keyed as Windows and macOS see a path, so that a rename from Hero to hero replaces the file everywhere.
  const listed = new Map<string, OutputFile>();
  const pathsByHash = new Map<string, Set<string>>();

  function list(file: OutputFile): void {
    listed.set(foldPath(file.path), file);
    pathsByHash.set(file.from, (pathsByHash.get(file.from) ?? new Set()).add(foldPath(file.path)));
  }

  function isIntact(file: OutputFile, thorough: boolean): boolean {
    const found = lstatSync(join(folder, file.path), { throwIfNoEntry: false });
    if (!found?.isFile()) return false;
    if (!thorough && found.size === file.size && found.ctimeMs < trustedUntil) return true;
    return holds(readFileSync(join(folder, file.path)), file);
  }

  function remove(file: OutputFile): boolean {
    listed.delete(foldPath(file.path));
    const path = join(folder, file.path);
    if (!isIntact(file, true)) return !lstatSync(path, { throwIfNoEntry: false });
    deleteFile(folder, file.path);
    return true;
  }

  function put({ bytes, ...described }: MadeFile, setAside: SetAside): OutputFile {
    const file = { ...described, size: bytes.length, sha256: sha256(bytes), from: SPOILED };
    const path = join(folder, file.path);
    const earlier = listed.get(foldPath(file.path));
    if (earlier && earlier.path !== file.path) remove(earlier);
    const present = readIfThere(path);
    // A file that has these very bytes is taken as ours, as after a build that was killed.
    if (!present || !holds(present, file)) {
      if (present && earlier?.path !== file.path) {
        throw new MediaError(
          'CONFLICT',
          'A file that mediawire did not write is in the way. Move or delete it.',
        );
      }
      // Both sides of a merge conflict are in Git, so it is no edit to keep.
      if (present && earlier && !holds(present, earlier) && !present.includes('\n>>>>>>> '))
        setAside(path, present);
      replaceFile(path, bytes);
    }
    list(file);
    return file;
  }

  for (const file of index?.files ?? [])
    if (!listed.has(foldPath(file.path)) || isIntact(file, true)) list(file);

  return {
    path: folder,
    index,
    files: () => [...listed.values()],
    remove,

    intactFiles(hash, thorough = false) {
      const files = [...(pathsByHash.get(hash) ?? [])].flatMap((path) => listed.get(path) ?? []);
      const isWhole = files.every(({ from, groupSize = 1 }) => from === hash && groupSize <= files.length);
      if (isWhole && files.every((file) => isIntact(file, thorough))) return files;
      for (const file of files.filter(({ from }) => from === hash)) list({ ...file, from: SPOILED });
      return [];
    },

    write(made, origin, setAside) {
      const groupSize = made.length > 1 ? made.length : undefined;
      // Only once all are written do they count as made.
      const files = made.map((file) => ({ ...put(file, setAside), ...origin, groupSize }));
      pathsByHash.delete(origin.from);
      for (const file of files) list(file);
      return files;
    },

    save(assets = index?.assets ?? []) {
      if (listed.size > 0)
        updateText(indexPath, formatOutputIndex({ manifest, assets, files: [...listed.values()] }));
      else if (index) rmSync(indexPath, { force: true });
    },
  };
}

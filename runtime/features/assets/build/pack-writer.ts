import { randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { isMediaError, MediaError, messageOf } from '../../../../sdk/errors.js';
import { allFinished } from '../../../core/concurrency/all-finished.js';
import { stampOf } from '../../../core/config/project.js';
import type { Config } from '../../../core/config/slot.js';
import { renamePatiently } from '../../../core/store/file-bytes.js';
import { fileStemOf } from '../pack/asset-name.js';
import {
  formatRecord,
  GIT_ATTRIBUTES,
  isSvg,
  PACK_FILE,
  PACK_TEXT,
  type PackEntry,
  type PackFile,
  RECORD_SUFFIX,
} from '../pack/pack-format.js';
import { nameAt, readText } from '../pack/read-pack.js';
import { withVoices } from './made-by.js';
import { type HeldRecord, LFS_POINTER, openPackFolder, type PackFolder, placeOf } from './pack-folder.js';
import { hashesOf, takesIn } from './record.js';

// The lock only spares two builds from working at once. One that loses it still overwrites nothing: see `checkUnchanged`.

const LOCK_FILE = '.pack-lock';
const RENEW_MS = 5000;
/** For a holder that is suspended or cannot be asked: one on another machine, or whose process id was given out again. */
const ABANDONED_MS = 60_000;

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Whether a build is writing to the folder now. */
export function isLocked(folder: string): boolean {
  const path = join(folder, LOCK_FILE);
  try {
    const [pid, host] = readFileSync(path, 'utf8').split(' ');
    // A full disk leaves a lock that names nobody.
    if (!host || (host === hostname() && !isRunning(Number(pid)))) return false;
    return Date.now() - statSync(path).mtimeMs <= ABANDONED_MS;
  } catch {
    // There is no lock, or one that cannot be read, which taking it will tell.
    return false;
  }
}

/** Makes the folder and keeps other builds out of it. Gives the function that unlocks it. */
export function lockFolder(folder: string): () => void {
  const path = join(folder, LOCK_FILE);
  const holder = `${process.pid} ${hostname()} ${randomUUID()}`;
  try {
    mkdirSync(folder, { recursive: true });
    if (existsSync(path) && !isLocked(folder)) rmSync(path, { force: true });
    writeFileSync(path, holder, { flag: 'wx' });
  } catch (cause) {
    const { code, syscall } = cause as NodeJS.ErrnoException;
    if (code === 'EEXIST' && syscall === 'open') {
      const remedy = `Wait for it to end or, if none is running, delete ${path}`;
      throw new MediaError('CONFLICT', `Another build is writing to ${folder}. ${remedy}.`);
    }
    const problem = `${folder} cannot be written (${messageOf(cause)}), so nothing was requested`;
    throw new MediaError('STORE_ERROR', `${problem}. Check its permissions and the free space.`, { cause });
  }

  function whileHeld(work: () => void): void {
    try {
      if (readFileSync(path, 'utf8') === holder) work();
    } catch {
      // Someone deleted the lock, as the message above allows.
    }
  }
  const renew = (): void => whileHeld(() => utimesSync(path, new Date(), new Date()));
  const renewal = setInterval(renew, RENEW_MS).unref();
  return () => {
    clearInterval(renewal);
    whileHeld(() => rmSync(path));
  };
}

/** Such files are not yet in place, or were left by a build that was killed. */
const TEMPORARY_PREFIX = '.pack-temp';
/** Where version 1 noted what a killed build had written. */
const OLD_JOURNAL = '.pack-journal';

/** What may be overwritten or deleted, beside the files of the asset's own takes. */
export interface Leave {
  force?: boolean;
  /** The hashes of files that are kept elsewhere. */
  spare?: readonly string[];
  /** Further paths that hold files of its takes. They go, unless the chosen take lies there. */
  moved?: readonly string[];
}

export function foreignFileError(
  folder: PackFolder,
  { name, file }: { name: string; file?: { path: string } },
  path: string,
): MediaError {
  const wasBuilt = folder.pathsOf(folder.recordOf(name)).includes(path);
  const problem = wasBuilt ? 'was edited after it was built' : 'is in the way, and no build wrote it';
  const remedy = file
    ? `To keep it, copy it to ${file.path}.`
    : `To keep it as the chosen take, run: mediawire adopt "${name}"`;
  return new MediaError('CONFLICT', `${join(folder.path, path)} ${problem}. ${remedy}`);
}

export function linkError(folder: PackFolder, link: string): MediaError {
  const problem = `${join(folder.path, link)} is a link, which could lead out of ${folder.path}`;
  return new MediaError('CONFLICT', `${problem}. Put a real folder in its place.`);
}

/** Also removes the folders that this leaves empty. */
export function deleteFile(folder: string, path: string): void {
  rmSync(join(folder, path), { force: true });
  try {
    for (let parent = posix.dirname(path); parent !== '.'; parent = posix.dirname(parent)) {
      rmdirSync(join(folder, parent));
    }
  } catch {
    // This folder is not empty.
  }
}

/**
 * Writes every file aside, and then calls `check` and moves them all into place with no pause between. So a reader
 * never finds part of a file, and what `check` saw is still true. Only a move that is refused is waited for.
 */
async function replaceFiles(
  folder: string,
  contents: ReadonlyMap<string, Uint8Array | string>,
  check?: () => void,
): Promise<void> {
  const moves = [...contents].map(([path, content]) => ({
    ...{ content, path: join(folder, path) },
    temporary: join(folder, `${TEMPORARY_PREFIX}-${randomUUID()}`),
  }));
  try {
    await allFinished(moves.map(({ temporary, content }) => writeFile(temporary, content, { flush: true })));
    check?.();
    for (const { path } of moves) mkdirSync(dirname(path), { recursive: true });
    const unmoved = new Map(moves.map(({ path }) => [path, stampOf(path)]));
    // A file may be busy because somebody is saving an edit to it.
    const isUnedited = (): boolean => [...unmoved].every(([path, stamp]) => stampOf(path) === stamp);
    for (const { temporary, path } of moves) {
      await renamePatiently(temporary, path, isUnedited);
      unmoved.delete(path);
    }
  } catch (cause) {
    for (const { temporary } of moves) rmSync(temporary, { force: true });
    if (isMediaError(cause)) throw cause;
    const remedy = 'What was paid for is in the store: repeat the command, at no cost';
    throw new MediaError('STORE_ERROR', `${folder} could not be written (${messageOf(cause)}). ${remedy}.`, {
      cause,
    });
  }
}

function recordPathOf({ listing }: PackFolder, name: string): string {
  return listing.spell(fileStemOf(name) + RECORD_SUFFIX);
}

function textOf(folder: PackFolder, record: HeldRecord): string {
  const isSpeltByPath = nameAt(recordPathOf(folder, record.name)) === record.name;
  return formatRecord({ ...record, name: isSpeltByPath ? undefined : record.name });
}

/** Throws if an asset's record is no longer what this build read. */
export function checkUnchanged(folder: PackFolder, name: string): void {
  const link = folder.linkAbove(name);
  if (link) throw linkError(folder, link);
  if (readText(join(folder.path, recordPathOf(folder, name))) === folder.recordOf(name)?.text) return;
  const problem = 'Its record changed during this command, as after a pull, so it was left as it is now';
  throw new MediaError('CONFLICT', `${problem}. Run the command again.`);
}

/** Gives those of the paths that hold something which exists nowhere else. */
function foreignAmong(folder: PackFolder, paths: string[], record: HeldRecord, leave: Leave): string[] {
  const own = [...takesIn(record), ...takesIn(folder.recordOf(record.name))].flatMap(hashesOf);
  const harmless = new Set([undefined, LFS_POINTER, ...own, ...(leave.spare ?? [])]);
  return leave.force ? [] : paths.filter((path) => !harmless.has(folder.contentAt(path, true)));
}

/** The record goes first. Were the build killed before the files follow, the next would find them by their hashes. */
export async function writeRecord(
  folder: PackFolder,
  record: HeldRecord,
  files = new Map<string, Uint8Array>(),
  check?: () => void,
): Promise<void> {
  const { name, metadata, recorded, chosen, others } = record;
  const text = textOf(folder, record);
  const contents = new Map<string, Uint8Array | string>([[recordPathOf(folder, name), text], ...files]);
  if (!existsSync(join(folder.path, PACK_FILE))) contents.set(PACK_FILE, PACK_TEXT);
  if (folder.pathsOf(record).some(isSvg) && !existsSync(join(folder.path, GIT_ATTRIBUTES.path))) {
    contents.set(GIT_ATTRIBUTES.path, GIT_ATTRIBUTES.text);
  }
  await replaceFiles(folder.path, contents, () => {
    checkUnchanged(folder, name);
    check?.();
  });
  folder.records.set(placeOf(name), { name, metadata, recorded, chosen, others, text });
}

/** Writes a record, and those files of its chosen take that are not in place. */
export async function installRecord(
  folder: PackFolder,
  record: HeldRecord,
  read: (file: PackFile) => Promise<Uint8Array>,
  leave: Leave = {},
): Promise<PackEntry> {
  const entry = folder.entryOf(record);
  const wanted = entry.files.filter(({ path, sha256 }) => folder.contentAt(path, true) !== sha256);
  const files = new Map<string, Uint8Array>();
  for (const file of wanted) files.set(file.path, await read(file));

  const earlier = [...folder.pathsOf(folder.recordOf(record.name)), ...(leave.moved ?? [])];
  let leftOver = earlier.filter((path) => !folder.pathsOf(record).includes(path));
  await writeRecord(folder, record, files, () => {
    const [foreign] = foreignAmong(folder, [...files.keys()], record, leave);
    if (foreign) throw foreignFileError(folder, record, foreign);
    const edited = foreignAmong(folder, leftOver, record, leave);
    leftOver = leftOver.filter((path) => !edited.includes(path));
  });
  for (const { path, sha256 } of wanted) folder.remember(path, sha256);
  for (const path of leftOver) deleteFile(folder.path, path);
  return entry;
}

export function removeRecord(folder: PackFolder, record: HeldRecord, force?: boolean): void {
  checkUnchanged(folder, record.name);
  const paths = folder.pathsOf(record);
  const [edited] = foreignAmong(folder, paths, record, { force });
  if (edited) {
    const problem = `${join(folder.path, edited)} was edited after it was built`;
    const remedy = 'Move it out of the folder to keep it, or add --force to delete it, at no cost';
    throw new MediaError('CONFLICT', `${problem}. ${remedy}.`);
  }
  for (const path of [...paths, recordPathOf(folder, record.name)]) deleteFile(folder.path, path);
  folder.records.delete(placeOf(record.name));
}

/** Gives each entry of an index its record. The index goes last, so a conversion that is cut off loses nothing. */
async function convert(folder: PackFolder, config: Config | undefined): Promise<void> {
  for (const [place, listed] of folder.records) {
    if (listed.text !== undefined) continue;
    const record = { ...listed, chosen: withVoices(listed.chosen, config) };
    const text = textOf(folder, record);
    await replaceFiles(folder.path, new Map([[recordPathOf(folder, record.name), text]]));
    folder.records.set(place, { ...record, text });
  }
  await replaceFiles(folder.path, new Map([[PACK_FILE, PACK_TEXT]]));
}

/** Every change to a pack is made in here, with the folder locked, converted, and cleared of what a killed build left. */
export async function withLockedPack<T>(
  path: string,
  config: Config | undefined,
  work: (folder: PackFolder) => Promise<T>,
): Promise<T> {
  const unlock = lockFolder(path);
  try {
    for (const name of readdirSync(path)) {
      if (name.startsWith(TEMPORARY_PREFIX) || name === OLD_JOURNAL)
        rmSync(join(path, name), { force: true });
    }
    const folder = openPackFolder(path);
    if (needsPackFile(folder)) await convert(folder, config);
    return await work(folder).finally(folder.saveHashes);
  } finally {
    unlock();
  }
}

function needsPackFile({ isIndex, records, listing }: PackFolder): boolean {
  return isIndex || (records.size > 0 && !listing.files.has(PACK_FILE));
}

/** What is left to do in a folder whose assets are all up to date. It needs no store. */
export async function tidyFolder(folder: PackFolder, config: Config | undefined): Promise<void> {
  const isUntidy = needsPackFile(folder) || existsSync(join(folder.path, LOCK_FILE));
  if (isUntidy) await withLockedPack(folder.path, config, async () => {});
}

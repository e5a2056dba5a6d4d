import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { MediaError } from '../../../sdk/errors.js';

const CONFIG_FILE = 'llm.toml';
const STATE_FOLDER = '.mediawire';

/** Both paths are absolute. */
export interface Project {
  readonly folder: string;
  /** The slots. The file need not exist. */
  readonly config: string;
}

/** The file can name plugins, so one that a stranger left in a shared folder such as /tmp must not be run. */
function assertOwned(config: string, owner: number): void {
  if ([0, process.getuid?.(), statSync('.').uid].includes(owner)) return;
  const remedy = 'If you trust it, name it with --config, or with "config" in code.';
  throw new MediaError('CONFIG_ERROR', `${config} belongs to another user, so it was not read. ${remedy}`);
}

function nearestConfig(): string | undefined {
  if (existsSync(CONFIG_FILE)) return resolve(CONFIG_FILE);
  for (let folder = process.cwd(); folder !== dirname(folder); ) {
    folder = dirname(folder);
    const config = join(folder, CONFIG_FILE);
    if (!existsSync(config)) continue;
    assertOwned(config, statSync(config).uid);
    return config;
  }
  return undefined;
}

/**
 * The folder of the given file, or of the nearest `llm.toml` upwards. Where there is none, the working folder. The
 * search waits for the first use, since a runtime that is given its slots and its store needs no project.
 */
export function findProject(given?: string): Project {
  let config: string | undefined;
  const locate = (): string => (config ??= resolve(given ?? nearestConfig() ?? CONFIG_FILE));
  return {
    get config() {
      return locate();
    },
    get folder() {
      return dirname(locate());
    },
  };
}

/** The working folder's `assets.toml`, as a plugin has one of its own, or else the project's. */
export function defaultManifest({ folder }: Project): string {
  const name = 'assets.toml';
  return existsSync(name) || folder === process.cwd() ? name : join(folder, name);
}

/**
 * The path of a database in the project's `.mediawire/`. Where only the working folder has one, that one holds what
 * was paid for, and is used. `option` is how the caller's user can name another.
 */
export function defaultDatabase({ folder }: Project, name: 'media.db' | 'ledger.db', option: string): string {
  const inProject = join(folder, STATE_FOLDER, name);
  const here = resolve(STATE_FOLDER, name);
  if (!existsSync(here)) return inProject;
  if (!existsSync(inProject)) return here;
  if (realpathSync.native(here) === realpathSync.native(inProject)) return inProject;
  throw new MediaError(
    'CONFIG_ERROR',
    `There are two stores: ${inProject} beside the slots, and ${here} in the working folder. Neither knows what ` +
      `the other has paid for. Choose one with ${option}, or move the other's ${STATE_FOLDER} folder away.`,
  );
}

/** Changes when the file is written or replaced, even by a program that keeps its date. */
export function stampOf(path: string): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(path);
    return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    // Whoever reads the file tells what is wrong with it.
    return '';
  }
}

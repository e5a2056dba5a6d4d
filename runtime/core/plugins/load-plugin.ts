import { existsSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { decodeText } from '../../../sdk/decode-text.js';
import { MediaError, messageOf, withoutFullStop } from '../../../sdk/errors.js';
import type { Plugin, PluginHost } from '../../../sdk/index.js';
import { covelNameOf, isManifestName, readCovelManifest } from './covel.js';
import { importModule } from './import-module.js';

const BUNDLED = ['local-voice', 'music-providers', 'offline', 'storybook', 'telegram-inbox'];
const ENTRY_NAMES = ['index.js', 'index.mjs', 'index.cjs', 'index.ts', 'index.mts'];

/** Off the `self` tier, only a `builtin` plugin's wires serve calls that have no session. */
export type PluginTrust = 'builtin' | 'community';

/** Options of {@link loadPlugin}. */
export interface LoadPluginOptions {
  /** Replaces the plugin's own id, or the folder's name. */
  id?: string;
}

/** A plugin's module, and the id that it gets if it exports only a function. */
interface Entry {
  module: string;
  name: string;
}

export function pluginFailure(name: string, error: unknown): MediaError {
  const reason = withoutFullStop(
    messageOf(error)
      .replace(/\nRequire stack:\n- ([^\n]*).*/s, ' from $1')
      .replace(/\s*\n\s*/g, ' '),
  );
  const message = `The plugin "${name}" failed to load: ${reason}. Fix it, or leave it out.`;
  return new MediaError('PLUGIN_ERROR', message, { cause: error });
}

async function entryOfFolder(folder: string): Promise<Entry> {
  const manifest = join(folder, 'package.json');
  const main = existsSync(manifest) ? JSON.parse(decodeText(readFileSync(manifest), manifest)).main : null;
  const entry = [main ?? [], ENTRY_NAMES].flat().find((name) => existsSync(join(folder, name)));
  if (entry) return { module: join(folder, entry), name: basename(folder) };
  const covel = await readCovelManifest(folder);
  if (!covel)
    throw new Error(`the folder has no index.js or index.ts, no package.json with "main", and no PLUGIN.md`);
  if (!existsSync(covel.entry))
    throw new Error(`there is nothing at ${covel.entry}, the "entry" of PLUGIN.md`);
  return { module: covel.entry, name: covel.name ?? basename(folder) };
}

async function entryAt(path: string): Promise<Entry> {
  if (statSync(path).isDirectory()) return entryOfFolder(path);
  const folder = dirname(path);
  if (isManifestName(basename(path))) return entryOfFolder(folder);
  return { module: path, name: (await covelNameOf(path)) ?? basename(folder) };
}

/** `path` is absent for a module that Node has to find by its name. */
function pluginOf(module: unknown, path: string | undefined, defaultId: string, id?: string): Plugin {
  const { default: first } = Object(module);
  // TypeScript that was compiled to CommonJS has its default export one level down.
  const exported: Plugin | ((host: PluginHost) => unknown) | undefined = first?.default ?? first;
  if (typeof exported === 'function') return { id: id ?? defaultId, setup: exported };
  if (typeof exported?.id !== 'string') {
    throw new Error('its default export must be definePlugin({ id, actions }) or a function of the host');
  }
  // A plugin cannot know the host's working folder, so a relative path starts at its module.
  const isPath = path && typeof exported.pack === 'string' && !exported.pack.startsWith('file:');
  const pack = isPath ? resolve(dirname(path), String(exported.pack)) : exported.pack;
  if (id === undefined && pack === exported.pack) return exported;
  return { id: id ?? exported.id, pack, actions: exported.actions, setup: (host) => exported.setup?.(host) };
}

/** Imports a plugin from its entry module or its folder, which may be a Covel plugin's. */
export async function loadPlugin(path: string | URL, options: LoadPluginOptions = {}): Promise<Plugin> {
  try {
    const target = path instanceof URL ? fileURLToPath(path) : resolve(path);
    if (!existsSync(target)) throw new Error(`there is nothing at ${target}`);
    const { module, name } = await entryAt(target);
    return pluginOf(await importModule(module), module, name, options.id);
  } catch (error) {
    throw pluginFailure(options.id ?? String(path), error);
  }
}

async function loadPackage(name: string, directory: string): Promise<Plugin> {
  let path: string | undefined;
  try {
    path = createRequire(join(directory, 'llm.toml')).resolve(name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') {
      const kinds = `a path such as "./my-plugin", an installed package, or one of ${BUNDLED.join(', ')}`;
      throw pluginFailure(name, new Error(`it was not found. [mediawire] plugins takes ${kinds}`));
    }
    // `require` cannot resolve a package that exports only for `import`, so that goes by its name.
  }
  try {
    return pluginOf(await (path ? importModule(path) : import(name)), path, basename(name));
  } catch (error) {
    throw pluginFailure(name, error);
  }
}

/** Loads an entry of `[mediawire] plugins`: a bundled example, a path from `directory`, or a package. */
export async function loadListedPlugin(
  name: string,
  directory: string,
): Promise<{ plugin: Plugin; trust: PluginTrust }> {
  const example = name.toLowerCase();
  if (BUNDLED.includes(example)) {
    const url = new URL(
      `../../../plugins-example/${example}/index${extname(import.meta.url)}`,
      import.meta.url,
    );
    return { plugin: pluginOf(await import(url.href), fileURLToPath(url), example), trust: 'builtin' };
  }
  const path = resolve(directory, name);
  const isPath = /^[./\\]/.test(name) || existsSync(path);
  return { plugin: await (isPath ? loadPlugin(path) : loadPackage(name, directory)), trust: 'community' };
}

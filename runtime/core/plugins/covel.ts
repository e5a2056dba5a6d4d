import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { decodeText } from '../../../sdk/decode-text.js';
import { messageOf } from '../../../sdk/errors.js';
import { parseInput } from '../validation/parse-input.js';

/** What the front matter of a Covel plugin's `PLUGIN.md` says of its code. */
interface CovelManifest {
  name?: string;
  /** An absolute path. */
  entry: string;
}

const FRONT_MATTER = /^---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*$/ms;

const DEFAULT_ENTRY = 'server/index.js';

/** What a Covel entry may register beside wires. These belong to Covel's game, which mediawire does not run. */
const GAME_METHODS = [
  'on',
  'onAppEvent',
  'provideExtension',
  'registerAppAction',
  'registerConfigFlow',
  'registerFormValidator',
  'registerProviderSources',
  'registerRpc',
  'registerScheduledTask',
  'registerService',
  'registerTool',
];
const TOOLKIT_FUNCTIONS = ['tool', 'shortId', 'shortIdBatch', 'withModelView', 'withPendingProposals'];

const text = z.string('must be text').trim().min(1, 'must not be empty');
// Covel's newer plugins say `id` where its older ones say `name`.
const fieldsSchema = z.object({ id: text.optional(), name: text.optional(), entry: text.optional() });

export function isManifestName(name: string): boolean {
  return name.toLowerCase() === 'plugin.md';
}

async function frontMatterOf(path: string): Promise<unknown> {
  const content = decodeText(readFileSync(path), 'it').trimStart();
  const found = FRONT_MATTER.exec(content);
  if (found?.index !== 0) throw new Error('it does not begin with front matter between two "---" lines');
  const { parse } = await import('yaml');
  // Every value stays text, so that a plugin may be called 2048. The line break keeps an error's line number right.
  return parse(`\n${found[1]}`, { schema: 'failsafe', logLevel: 'error' }) ?? {};
}

/** `undefined` where the folder has no `PLUGIN.md`. */
export async function readCovelManifest(folder: string): Promise<CovelManifest | undefined> {
  const file = readdirSync(folder).find(isManifestName);
  if (!file) return undefined;
  const given = await frontMatterOf(join(folder, file)).catch((cause: unknown) => {
    throw new Error(`${file} cannot be read: ${messageOf(cause).replace(/:?\n.*/s, '')}`, { cause });
  });
  const usual = existsSync(join(folder, DEFAULT_ENTRY)) ? DEFAULT_ENTRY : undefined;
  const { id, name, entry = usual } = parseInput(fieldsSchema, given, `The front matter of ${file}`);
  if (!entry) throw new Error(`${file} has no "entry", such as "entry: ./server/index.js"`);
  return { name: id ?? name, entry: resolve(folder, entry.replaceAll('\\', '/')) };
}

/** The name in the nearest `PLUGIN.md` above a module, if that module is its entry. */
export async function covelNameOf(
  module: string,
  folder: string = dirname(module),
): Promise<string | undefined> {
  // The module was named by its own path, so a broken manifest near it must not stop it from loading.
  const manifest = await readCovelManifest(folder).catch((): Partial<CovelManifest> => ({}));
  if (manifest) return manifest.entry === module ? manifest.name : undefined;
  return dirname(folder) === folder ? undefined : covelNameOf(module, dirname(folder));
}

/** The rest of Covel's host, so that an entry gets as far as its wires. `onIgnored` hears each call, in words. */
export function covelMembers(onIgnored: (call: string) => void): object {
  const methods = GAME_METHODS.map((method) => [
    method,
    (first: unknown): void => {
      const name = typeof first === 'string' ? first : Object(first).name;
      onIgnored(typeof name === 'string' ? `${method}(${name})` : method);
    },
  ]);
  // The toolkit only builds tools, and those are never run.
  const builders = TOOLKIT_FUNCTIONS.map((name) => [name, (given: unknown): unknown => given]);
  return {
    ...Object.fromEntries(methods),
    toolkit: { ...Object.fromEntries(builders), z, ToolError: Error },
  };
}

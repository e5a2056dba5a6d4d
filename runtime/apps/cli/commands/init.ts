import { appendFileSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { MediaError, messageOf } from '../../../../sdk/errors.js';
import { PROVIDERS } from '../../../../wires/models.js';
import { findKey } from '../../../core/config/credentials.js';
import { loadConfig } from '../../../core/config/load-config.js';
import type { Env } from '../../../core/config/variables.js';
import {
  findEngines,
  STARTER_FILES,
  STARTER_FOLDER,
  STARTER_MANIFEST,
  starterConfig,
  starterSlots,
} from '../../../features/setup/starter.js';
import { loadEnvFile } from '../env-file.js';
import type { Invocation } from '../invocation.js';

const IGNORED = ['.env', '.mediawire/', 'node_modules/'];

/** Gives false where there is a file already. */
function writeNew(path: string, content: string): boolean {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { flag: 'wx' });
    return true;
  } catch (cause) {
    if (existsSync(path)) return false;
    const message = `${path} cannot be written (${messageOf(cause)}). Run init in a folder of your own.`;
    throw new MediaError('INVALID_REQUEST', message, { cause });
  }
}

/** Gives the rules that it added. */
function addIgnoreRules(path: string): string[] {
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  const bare = (rule: string): string => rule.trim().replace(/^\/|[/*]$/g, '');
  const present = new Set(text.split('\n').map(bare));
  const rules = IGNORED.filter((rule) => !present.has(bare(rule)));
  if (rules.length === 0) return rules;
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const opening = text === '' || text.endsWith('\n') ? '' : newline;
  appendFileSync(path, opening + rules.join(newline) + newline);
  return rules;
}

/** A copy that npx fetched for one run is not where the starter plugin's imports would look. */
function isInstalledFor(folder: string): boolean {
  try {
    createRequire(resolve(folder, 'llm.toml')).resolve('mediawire/package.json');
    return true;
  } catch {
    return false;
  }
}

/** Editors read this comment, and check the file against the schema that the package ships. */
function schemaComment(folder: string, name: 'llm' | 'assets'): string {
  const modules = createRequire(resolve(folder, 'llm.toml')).resolve.paths('mediawire') ?? [];
  const installed = modules.find((one) => existsSync(join(one, 'mediawire'))) ?? join(folder, 'node_modules');
  const path = relative(folder, join(installed, 'mediawire', 'dist', `${name}.schema.json`));
  return `#:schema ./${path.replaceAll(sep, '/')}\n\n`;
}

/** An `add` command for each provider whose key is there, and that has no slot yet. */
async function suggestedAdds(config: string, env: Env): Promise<string[]> {
  loadEnvFile(config, env);
  const { slots = [] } = await loadConfig(config, env).catch(() => ({ slots: [] }));
  const used = slots.map(({ provider = '' }) => PROVIDERS.get(provider)?.baseUrl);
  return [...PROVIDERS].flatMap(([name, { baseUrl, models }]) => {
    const variable = findKey(name, env);
    if (!variable || models.length === 0 || used.includes(baseUrl)) return [];
    used.push(baseUrl);
    return `  npx mediawire add ${name}    # ${variable} is set`;
  });
}

export async function init(invocation: Invocation): Promise<void> {
  const { terminal, env } = invocation;
  // Never an enclosing project's file: this starts a project here.
  const config = invocation.options.config ?? 'llm.toml';
  if (statSync(config, { throwIfNoEntry: false })?.isDirectory()) {
    throw new MediaError(
      'INVALID_REQUEST',
      `${config} is a folder. Write --config ${join(config, 'llm.toml')}.`,
    );
  }
  const folder = dirname(config);
  const engines = findEngines(env);
  const entry = `./${STARTER_FOLDER}`;
  const canLoadStarter = isInstalledFor(folder);

  function offer(path: string, content: string): boolean {
    const isNew = writeNew(path, content);
    terminal.print(isNew ? `Wrote ${path}` : `Kept ${path}, which exists`);
    return isNew;
  }
  const slots = starterConfig(engines, canLoadStarter ? [entry] : []);
  const isNewConfig = offer(config, schemaComment(folder, 'llm') + slots);
  const isNewPlugin = Object.entries(STARTER_FILES)
    .map(([name, content]) => offer(join(folder, STARTER_FOLDER, name), content))
    .includes(true);
  offer(join(folder, 'assets.toml'), schemaComment(folder, 'assets') + STARTER_MANIFEST);

  const ignoreFile = join(folder, '.gitignore');
  try {
    const rules = addIgnoreRules(ignoreFile);
    if (rules.length > 0) terminal.print(`Added ${rules.join(', ')} to ${ignoreFile}`);
  } catch (error) {
    terminal.warning(`Keep ${IGNORED.join(', ')} out of version control: ${messageOf(error)}.`);
  }

  if (isNewConfig)
    terminal.table([[], ...starterSlots(engines).map(({ kind, wire, gives }) => [kind, wire, gives])]);
  const listing = `add "${entry}" to [mediawire] plugins in ${config}`;
  if (!canLoadStarter) terminal.print(`\nTo use the starter plugin, install mediawire here and ${listing}.`);
  else if (isNewPlugin && !isNewConfig) terminal.print(`\nTo use the starter plugin, ${listing}.`);
  if (isNewConfig) {
    terminal.print(
      '\nNext:\n  npx mediawire image "a harbour at dusk" --out harbour.png\n  npx mediawire build\n  npx mediawire studio',
    );
  }
  const adds = await suggestedAdds(config, env);
  if (adds.length > 0) terminal.print(`\nTo use your keys, which nothing does yet:\n${adds.join('\n')}`);
  else if (isNewConfig)
    terminal.print('\nFor a real provider: npx mediawire add openai (see "mediawire models")');
}

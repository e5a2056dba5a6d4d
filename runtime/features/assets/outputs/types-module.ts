import { existsSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { MediaError } from '../../../../sdk/errors.js';
import { sha256 } from '../../../core/store/bytes.js';
import type { Manifest } from '../manifest/asset.js';
import { groupBy } from '../pack/group-by.js';
import type { OutputAsset, OutputFile } from '../pack/output-index.js';
import { updateText } from './output-folder.js';

const HEADING = '// Written by "mediawire build". Edits are lost.';

const DECLARATION = `// Gives the names to ctx.assets.
declare global {
  interface MediawireAssets extends Record<AssetName, unknown> {}
}
`;

/** JavaScript cannot add to a global type, so a file beside it does. */
function companionOf(path: string): string | undefined {
  return path.endsWith('js') ? path.replace(/\.(m?)js$/, '.global.d.$1ts') : undefined;
}

/** The text of a file that a build is to write, where it is there. Refuses a file that a person wrote. */
function readOwnFile(path: string): string | undefined {
  const text = existsSync(path) ? readFileSync(path, 'utf8') : undefined;
  if (!text?.trim() || text.includes(HEADING)) return text;
  const problem = `"types" would replace ${path}, which mediawire did not write`;
  throw new MediaError('CONFIG_ERROR', `${problem}. Name a new file, such as "src/assets.ts".`);
}

function assetsIn({ assets, files }: Manifest): Pick<OutputAsset, 'name' | 'kind' | 'metadata'>[] {
  return [...assets.values(), ...files.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Covers everything but what an encoder decides, so that it is the same on every platform. */
export function fingerprintOf(manifest: Manifest, outputs: readonly { hash: string }[]): string {
  const described = assetsIn(manifest).map(({ name, kind, metadata }) => [name, kind, metadata]);
  return sha256(JSON.stringify([described, outputs.map(({ hash }) => hash).sort()])).slice(0, 16);
}

/** The fingerprint in the module at `path`, where there is one. Refuses a path that the module cannot have. */
export function readFingerprint(path: string): string | undefined {
  if (!/(?<!\.d)\.m?[jt]s$/.test(path)) {
    const remedy = 'Name a .ts or a .js file, such as "src/assets.ts"';
    throw new MediaError('CONFIG_ERROR', `"types" names ${path}, which is no module. ${remedy}.`);
  }
  const companion = companionOf(path);
  if (companion) readOwnFile(companion);
  const text = readOwnFile(path);
  if (text === undefined) return undefined;
  return /^<{7} /m.test(text) ? '' : (/Fingerprint: (\w+)/.exec(text)?.[1] ?? '');
}

/** An asset of an index, with its files in place of their paths. */
export type ShippedAsset = Pick<OutputAsset, 'name' | 'cues'> & { files: OutputFile[] };

function describeFile({ path, mime, size, width, height, durationMs }: OutputFile): object {
  return { path, mime, size, width, height, durationMs };
}

/** Every asset of the manifest, with what the folders hold of it. */
function tableOf(manifest: Manifest, shipped: readonly ShippedAsset[]): string {
  const byName = groupBy(shipped, ({ name }) => name);
  const lines = assetsIn(manifest).map(({ name, kind, metadata }) => {
    const own = byName.get(name) ?? [];
    const cues = own.find((asset) => asset.cues)?.cues;
    const outputs = own.flatMap(({ files }) => files.map(describeFile));
    // As a plain key, this name would set the object's prototype.
    const key = name === '__proto__' ? '["__proto__"]' : JSON.stringify(name);
    return `  ${key}: ${JSON.stringify({ kind, metadata, cues, outputs })},\n`;
  });
  return `{\n${lines.join('')}}`;
}

function typescriptOf(table: string): string {
  return `
export const assets = ${table} as const;

export type AssetName = keyof typeof assets;

${DECLARATION}`;
}

function javascriptOf(table: string, companion: string): string {
  return `/// <reference path="./${basename(companion)}" />

export const assets = /** @type {const} */ (${table});

/** @typedef {keyof typeof assets} AssetName */
`;
}

export function writeTypesModule(
  manifest: Manifest,
  shipped: readonly ShippedAsset[],
  outputs: readonly { hash: string }[],
): void {
  const { types: path } = manifest;
  if (!path) return;
  const table = tableOf(manifest, shipped);
  const companion = companionOf(path);
  const importLine = `import type { AssetName } from './${basename(path)}';`;
  if (companion) updateText(companion, `${HEADING}\n${importLine}\n\n${DECLARATION}`);
  const code = companion ? javascriptOf(table, companion) : typescriptOf(table);
  updateText(path, `${HEADING} Fingerprint: ${fingerprintOf(manifest, outputs)}\n${code}`);
}

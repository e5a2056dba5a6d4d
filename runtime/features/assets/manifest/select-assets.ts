import { resolve } from 'node:path';
import { MediaError } from '../../../../sdk/errors.js';
import { nearest } from '../../../core/config/near-miss.js';
import { foldPath } from '../pack/asset-name.js';
import type { Asset, Manifest } from './asset.js';

/** A wildcard, or one character that stands for itself. */
const TOKEN = /\*{2,}\/?|./gsu;

/** Each place at which a token can end, if it starts at `start`. */
function* endsOf(token: string, name: readonly string[], start: number): Iterable<number> {
  if (!token.startsWith('*')) {
    const next = name[start];
    if (token === '?' ? next !== undefined && next !== '/' : token === next) yield start + 1;
    return;
  }
  yield start;
  for (let at = start; at < name.length; at++) {
    if (token === '*' && name[at] === '/') return;
    if (!token.endsWith('/') || name[at] === '/') yield at + 1;
  }
}

/**
 * Tests names against a name, a folder or a glob. It follows every reading of the stars at once, since a
 * regular expression tries them one by one, and takes hours over a dozen.
 */
export function globMatcher(pattern: string): (name: string) => boolean {
  const tokens = pattern.trim().normalize().replace(/\/$/, '').match(TOKEN) ?? [];
  return (name) => {
    const characters = [...name];
    let ends = [0];
    for (const token of tokens) {
      ends = [...new Set(ends.flatMap((start) => [...endsOf(token, characters, start)]))];
      if (ends.length === 0) return false;
    }
    return ends.some((end) => (characters[end] ?? '/') === '/');
  };
}

export function namesIn({ assets, files }: Manifest): string[] {
  return [...assets.keys(), ...files.keys()];
}

function notFound(manifest: Manifest, name: string): MediaError {
  const { path, files, skipped } = manifest;
  const made = files.get(name);
  if (made) return new MediaError('INVALID_REQUEST', `"${name}" is not generated. Edit ${made.file.path}.`);
  const matches = globMatcher(name);
  const left = skipped.find((asset) => matches(asset.name));
  if (left) return new MediaError('NOT_FOUND', `${left.place}: "${left.name}" is skipped. ${left.reason}`);
  const meant = nearest(name, namesIn(manifest));
  const advice = meant ? `Did you mean "${meant}"?` : '"mediawire build --plan" lists the names.';
  return new MediaError('NOT_FOUND', `No asset in ${path} matches "${name}". ${advice}`);
}

export function assetNamed(manifest: Manifest, name: string): Asset {
  const asset = manifest.assets.get(name.trim().normalize());
  if (asset) return asset;
  throw notFound(manifest, name);
}

/** The names that any pattern matches, those of `files` too. With no pattern, all. */
export function matchNames(manifest: Manifest, patterns: readonly string[]): Set<string> {
  const names = namesIn(manifest);
  if (patterns.length === 0) return new Set(names);
  return new Set(
    patterns.flatMap((pattern) => {
      if (manifest.assets.has(pattern) || manifest.files.has(pattern)) return pattern;
      const matched = names.filter(globMatcher(pattern));
      if (matched.length === 0) throw notFound(manifest, pattern);
      return matched;
    }),
  );
}

/** The named assets and all that they reference, in build order. */
export function withReferences({ assets }: Manifest, names: ReadonlySet<string>): Asset[] {
  const wanted = new Set(names);
  for (const name of wanted) for (const needed of assets.get(name)?.needs ?? []) wanted.add(needed);
  return [...assets.values()].filter(({ name }) => wanted.has(name));
}

/** Gives the function that names the asset whose `file` is at a path. A build must never replace or remove that. */
export function createOwnerFinder({ files }: Manifest): (path: string) => string | undefined {
  const owners = new Map([...files].map(([name, { file }]) => [foldPath(resolve(file.path)), name]));
  return (path) => owners.get(foldPath(resolve(path)));
}

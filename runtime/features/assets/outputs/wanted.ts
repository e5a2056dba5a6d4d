import { join, posix, resolve } from 'node:path';
import type { AudioRecipe, Cue, PictureRecipe } from '../../../../sdk/index.js';
import { extensionOf } from '../../../core/formats/mime.js';
import { KINDS } from '../../../core/kinds/index.js';
import { canonicalJson } from '../../../core/validation/plain-json.js';
import { audioFormatFor, FORMAT_TYPES, familyOf, pictureFormatFor } from '../../transform/recipe.js';
import { isCopied, recipeHash, type Steps } from '../../transform/transform-file.js';
import { linesOf } from '../build/made-by.js';
import type { Manifest } from '../manifest/asset.js';
import { createProblems } from '../manifest/problems.js';
import { createOwnerFinder } from '../manifest/select-assets.js';
import { fileStem, foldPath } from '../pack/asset-name.js';
import { groupBy } from '../pack/group-by.js';
import { OUTPUT_INDEX } from '../pack/output-index.js';
import type { PackEntry, PackFile } from '../pack/pack-format.js';
import { isAmongOriginals, isLoop, type Rule } from './rules.js';

/** One file of an asset's chosen take. `file` is absent until the asset is bought. */
export interface Original {
  name: string;
  /** Among the files of one request. */
  index: number;
  mime: string;
  file?: PackFile;
  entry?: PackEntry;
}

/** An original, and what to do to it. */
export interface Part {
  original: Original;
  steps: Steps;
  /** The pictures that are trimmed to one box with it. */
  trimGroup?: TrimGroup;
}

export interface TrimGroup {
  originals: Original[];
  /** Of the originals. */
  hash: string;
}

export interface Atlas {
  maxSide: number;
  recipe: PictureRecipe;
}

/** What is made in one step: a file, a sound with its subtitles, or an atlas with its pages. */
export interface Output {
  folder: string;
  /** Of its first file, inside the folder. */
  path: string;
  /** Changes with anything that shapes it, except the engine. */
  hash: string;
  /** Empty until an original is bought. */
  parts: Part[];
  /** The assets that go into it, those that are not bought yet too. */
  names: string[];
  /** Absent for a copy. */
  family?: 'picture' | 'audio';
  atlas?: Atlas;
  subtitles?: { path: string; format: 'srt' | 'vtt' };
  place(): string;
}

type Draft = Omit<Output, 'hash' | 'names'>;

/** Until an asset is bought, its type is a guess, which only a plan and the check for clashes use. */
const USUAL_TYPES = { image: 'image/png', audio: 'audio/mpeg', video: 'video/mp4' };

function originalsOf(manifest: Manifest, name: string, entry: PackEntry | undefined): Original[] {
  if (entry) return entry.files.map((file, index) => ({ name, index, mime: file.mime, file, entry }));
  const made = manifest.files.get(name);
  const { family } = KINDS[(manifest.assets.get(name) ?? made)?.kind ?? 'image'];
  return [{ name, index: 0, mime: made?.file.mime ?? USUAL_TYPES[family ?? 'audio'] }];
}

/** The clip's own cues or, for speech that has none, its whole text. */
export function spokenCues({ entry }: Original): Cue[] {
  const lines = entry?.kind === 'speech' ? linesOf(entry.request ?? {}) : [];
  const text = lines.map((line) => line.text).join('\n');
  const end = (entry?.files[0]?.durationMs ?? 0) / 1000;
  return entry?.cues ?? (text ? [{ start: 0, end, text }] : []);
}

function extensionFor(mime: string, steps: Steps): string {
  if (isCopied(mime, steps)) return extensionOf(mime);
  if (familyOf(mime) === 'audio') return audioFormatFor(mime, steps as AudioRecipe);
  return extensionOf(FORMAT_TYPES[pictureFormatFor(mime, steps as PictureRecipe)]);
}

function fileOutput({ folder, place }: Rule, part: Part, suffix = ''): Draft {
  const { name, index, mime } = part.original;
  const path = `${fileStem(name, index)}${suffix}.${extensionFor(mime, part.steps)}`;
  const family = isCopied(mime, part.steps) ? undefined : familyOf(mime);
  return { folder, path, parts: [part], family, place };
}

function soundOutputs(manifest: Manifest, rule: Rule, original: Original): Draft[] {
  const { name, index } = original;
  return rule.sounds.map((recipe, position) => {
    const steps = isLoop(manifest, name) ? { ...recipe, loop: true } : recipe;
    const output = fileOutput(rule, { original, steps });
    const format = position === 0 && spokenCues(original).length > 0 ? rule.subtitles : undefined;
    return { ...output, subtitles: format && { path: `${fileStem(name, index)}.${format}`, format } };
  });
}

function pictureOutputs(rule: Rule, original: Original, trimGroup?: TrimGroup): Draft[] {
  const { atlas, folder, place } = rule;
  return rule.pictures.map(({ suffix, recipe }) => {
    const mayLackColor = recipe.removeColor && original.entry?.placeholder ? true : undefined;
    const part = { original, steps: { ...recipe, mayLackColor }, trimGroup };
    if (!atlas) return fileOutput(rule, part, suffix);
    const { format = 'png', quality, pixelated } = recipe;
    const sheet = { maxSide: atlas.maxSide, recipe: { format, quality, pixelated } };
    const path = `${atlas.name}${suffix}.json`;
    return { folder, path, parts: [part], family: 'picture', atlas: sheet, place };
  });
}

function trimGroups(pictures: readonly Original[]): Map<string, TrimGroup> {
  const bought = pictures.filter(({ file }) => file);
  const hashOf = (originals: Original[]): string =>
    recipeHash('', originals.map(({ file }) => file?.sha256).sort());
  const groups = [...groupBy(bought, ({ name }) => posix.dirname(name))];
  return new Map(groups.map(([folder, originals]) => [folder, { originals, hash: hashOf(originals) }]));
}

/** What one rule makes of some originals. Those that it has no recipe for are left out. */
function draftsOf(manifest: Manifest, rule: Rule, originals: readonly Original[]): Draft[] {
  const isPicture = ({ mime }: Original): boolean => familyOf(mime) === 'picture';
  const groups = trimGroups(rule.trimsByFolder ? originals.filter(isPicture) : []);
  return originals.flatMap((original) => {
    if (isPicture(original)) return pictureOutputs(rule, original, groups.get(posix.dirname(original.name)));
    return familyOf(original.mime) === 'audio' ? soundOutputs(manifest, rule, original) : [];
  });
}

function withHash(draft: Draft): Output {
  const { path, atlas, subtitles } = draft;
  // An atlas is made of what there is, so that one refused picture does not hold up the rest.
  const parts = draft.parts.filter(({ original }) => original.file);
  const made = parts.map(({ original, steps, trimGroup }) => ({
    ...{ name: original.name, id: original.file?.sha256, steps, trimGroup: trimGroup?.hash },
    cues: subtitles && spokenCues(original),
  }));
  const names = draft.parts.map(({ original }) => original.name);
  // Shortened, because players download it with the index.
  const hash = recipeHash(path, { made, atlas, subtitles }).slice(0, 24);
  return { ...draft, parts, names, hash };
}

/** The outputs that need nothing but this asset, and so can be made as soon as it is bought. */
export function ownOutputs(manifest: Manifest, rules: readonly Rule[], entry: PackEntry): Output[] {
  const originals = originalsOf(manifest, entry.name, entry);
  return rules
    .filter(({ names, atlas, trimsByFolder }) => names.has(entry.name) && !atlas && !trimsByFolder)
    .flatMap((rule) => draftsOf(manifest, rule, originals))
    .map(withHash);
}

/** An asset is copied into a folder where a rule takes it, and no rule has a recipe for it. */
function copiesOf(
  rules: readonly Rule[],
  drafts: readonly Draft[],
  originals: (name: string) => Original[],
): Draft[] {
  const keyOf = (folder: string, name: string): string => `${folder}\n${name}`;
  const shipped = new Set(drafts.map(({ folder, parts }) => keyOf(folder, parts[0]?.original.name ?? '')));
  return rules.flatMap((rule) =>
    [...rule.names].flatMap((name) => {
      const onlyCopies = rule.pictures.length + rule.sounds.length === 0;
      if (shipped.has(keyOf(rule.folder, name)) && !onlyCopies) return [];
      shipped.add(keyOf(rule.folder, name));
      return originals(name).map((original) => fileOutput(rule, { original, steps: {} }));
    }),
  );
}

function recipeOf({ parts: [part], subtitles }: Draft): string {
  return canonicalJson([part?.original.name, part?.steps, part?.trimGroup?.hash, subtitles?.format]);
}

/** Joins the frames of each atlas, and refuses two different outputs at one path. */
function joinByPath(manifest: Manifest, drafts: readonly Draft[]): Draft[] {
  const problems = createProblems();
  const byPath = new Map<string, Draft>();
  const frames = new Set<string>();
  const ownerOf = createOwnerFinder(manifest);
  for (const draft of drafts) {
    const path = join(draft.folder, draft.path);
    const key = foldPath(resolve(path));
    const other = byPath.get(key);
    const refuse = (text: string): void => problems.add(draft.place(), `${path} ${text}`);
    if (foldPath(posix.basename(draft.path)) === OUTPUT_INDEX)
      refuse('is the name of an index. Choose another');
    if (isAmongOriginals(manifest, path)) refuse('would lie among the originals. Choose another "to"');
    const owner = ownerOf(key);
    if (owner)
      refuse(`is the file of "${owner}", so it cannot be an output. Move it, or choose another "to"`);

    const frame = `${key}\n${draft.parts[0]?.original.name}\n${draft.parts[0]?.original.index}`;
    const joinsAtlas =
      draft.atlas && JSON.stringify(draft.atlas) === JSON.stringify(other?.atlas) && !frames.has(frame);
    frames.add(frame);
    if (!other) byPath.set(key, draft);
    else if (joinsAtlas) other.parts.push(...draft.parts);
    else if (draft.atlas || recipeOf(other) !== recipeOf(draft)) {
      const remedy = 'Leave the asset out of one with a pattern that starts with "!", or choose another "to"';
      refuse(`is also made in another way, by ${other.place()}. ${remedy}`);
    }
  }
  problems.throwIfAny();
  return [...byPath.values()];
}

/** Every output that the rules ask for, given the pack's entries. */
export function wantedOutputs(
  manifest: Manifest,
  rules: readonly Rule[],
  entryOf: (name: string) => PackEntry | undefined,
): Output[] {
  const originals = (name: string): Original[] => originalsOf(manifest, name, entryOf(name));
  const drafts = rules.flatMap((rule) => draftsOf(manifest, rule, [...rule.names].sort().flatMap(originals)));
  return joinByPath(manifest, [...drafts, ...copiesOf(rules, drafts, originals)]).map(withHash);
}

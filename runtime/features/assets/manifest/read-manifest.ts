import { readFileSync, statSync } from 'node:fs';
import { dirname, extname, join } from 'node:path';
import { isMediaError, messageOf } from '../../../../sdk/errors.js';
import { safeParse } from '../../../../sdk/safe-parse.js';
import { refuseMergeConflict } from '../../../core/config/read-document.js';
import { mimeBySignature, mimeOfExtension } from '../../../core/formats/mime.js';
import { KINDS } from '../../../core/kinds/index.js';
import { sha256 } from '../../../core/store/bytes.js';
import { fileStem, foldPath, nameProblem } from '../pack/asset-name.js';
import { asCommitted, isSvg } from '../pack/pack-format.js';
import type { Asset, Draft, FileAsset, FileSource, Manifest, SkippedAsset } from './asset.js';
import { checkAsset, describeIssue, fileAssetSchema, kindOf, type Surroundings } from './check-asset.js';
import { createProblems, type Problems } from './problems.js';
import { readDrafts } from './read-drafts.js';
import { besideManifest } from './read-sheet.js';

const MAX_INPUT_FILE_BYTES = 256 * 1024 * 1024;

/** The kind of a person's file, where the manifest names none. */
const KINDS_OF_FILES = ['image', 'sound', 'video'] as const;

/** Gives what is wrong, where the file cannot be read. */
function readFile(path: string): FileAsset['file'] | string {
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    if (!found?.isFile()) return `There is no file ${path}`;
    if (found.size > MAX_INPUT_FILE_BYTES) return `${path} is over 256 MiB`;
    const bytes = asCommitted(readFileSync(path), path);
    if (isSvg(path)) refuseMergeConflict(bytes.toString(), path);
    return { path, sha256: sha256(bytes), mime: mimeBySignature(bytes) ?? mimeOfExtension(extname(path)) };
  } catch (error) {
    return isMediaError(error) ? error.message : `${path} cannot be read (${messageOf(error)})`;
  }
}

function sourceOf(file: FileAsset['file'] | string): FileSource | string {
  return typeof file === 'string' ? file : { path: file.path, sha256: file.sha256 };
}

function checkFileAsset(path: string, draft: Draft, problems: Problems): FileAsset | undefined {
  const { name, fields, row } = draft;
  const place = (field?: string): string => row?.place() ?? draft.place(field);
  const refuse = (field: string | undefined, text: string): undefined =>
    void problems.add(place(field), `${name}: ${text}`);

  const { data, error } = safeParse(fileAssetSchema, fields);
  for (const issue of error?.issues ?? []) {
    if (issue.code !== 'unrecognized_keys') refuse(issue.path[0]?.toString(), describeIssue(issue, fields));
    else refuse(issue.keys[0], `An asset with "file" is not generated. Remove ${issue.keys.join(', ')}`);
  }
  if (!data) return undefined;
  const file = readFile(besideManifest(path, data.file));
  if (typeof file === 'string') return refuse('file', file);

  const [family] = file.mime.split('/');
  const usual = KINDS_OF_FILES.find((kind) => KINDS[kind].family === family);
  if (!usual) return refuse('file', `${file.path} is not a picture, audio or video of a known type`);
  const kind = data.kind === undefined ? usual : kindOf(fields);
  if (!kind || KINDS[kind].family !== family) {
    return refuse('kind', `${file.path} is ${file.mime}, so its kind cannot be "${data.kind}"`);
  }
  return { name, kind, file, metadata: data.metadata, place };
}

function createFileFinder(
  path: string,
  drafts: readonly Draft[],
  { files, skipped }: Pick<Manifest, 'files' | 'skipped'>,
  problems: Problems,
): Surroundings['findFile'] {
  const byName = new Map(drafts.map((draft) => [draft.name, draft]));
  const skippedNames = new Set(skipped.map(({ name }) => name));
  const hashed = new Map<string, FileSource | string>();
  const absences = new Map<string, string>();

  /** Looking for a near miss reads every name, and all the rows of a sheet may share one mistake. */
  function absenceOf(written: string): string {
    let absence = absences.get(written);
    if (!absence) {
      const advice = problems.suggest(written, byName.keys()) || ` For a file, write "./${written}".`;
      absence = `No asset is named "${written}".${advice}`;
      absences.set(written, absence);
    }
    return absence;
  }

  return (written, family) => {
    if (/^\.{0,2}[/\\]/.test(written)) {
      const source = hashed.get(written) ?? sourceOf(readFile(besideManifest(path, written)));
      hashed.set(written, source);
      return source;
    }
    const draft = byName.get(written);
    if (!draft) return skippedNames.has(written) ? { asset: written } : absenceOf(written);
    const made = files.get(written);
    const kind = made?.kind ?? kindOf(draft.fields);
    if (kind && KINDS[kind].family !== family)
      return `"${written}" is ${kind}, and this field takes ${family} files`;
    return made ? sourceOf(made.file) : { asset: written };
  };
}

function placeOf(draft: Draft): string {
  return (draft.row ?? draft).place();
}

/** Reports names that cannot be paths, and those that would share a file or a folder on some disk. */
function checkNames(drafts: readonly Draft[], assets: ReadonlyMap<string, Asset>, problems: Problems): void {
  const stems = new Map<string, Draft>();
  const folders = new Map<string, { spelling: string; draft: Draft }>();

  function clashOfFiles(draft: Draft): string | undefined {
    const count = Number(assets.get(draft.name)?.request.n ?? 1);
    for (let index = 0; index < count; index++) {
      const stem = foldPath(fileStem(draft.name, index));
      const other = stems.get(stem);
      stems.set(stem, other ?? draft);
      if (other?.name === draft.name) return `is also the name at ${placeOf(other)}`;
      if (other) return `and "${other.name}" (${placeOf(other)}) would be one file on Windows and macOS`;
    }
    return undefined;
  }

  function clashOfFolders(draft: Draft): string | undefined {
    for (const { index } of draft.name.matchAll(/\//g)) {
      const spelling = draft.name.slice(0, index);
      const first = folders.get(foldPath(spelling)) ?? { spelling, draft };
      folders.set(foldPath(spelling), first);
      if (first.spelling === spelling) continue;
      return `and "${first.draft.name}" (${placeOf(first.draft)}) spell one folder in two ways`;
    }
    return undefined;
  }

  for (const draft of drafts) {
    const broken = nameProblem(draft.name);
    const clash = broken ? undefined : (clashOfFiles(draft) ?? clashOfFolders(draft));
    const problem = broken ?? (clash && `${clash}. Rename one`);
    if (problem) problems.add(placeOf(draft), `The name "${draft.name.slice(0, 100)}" ${problem}`);
  }
}

/** Puts each asset after those that it references, and otherwise keeps the order. Reports each cycle. */
function inBuildOrder(assets: ReadonlyMap<string, Asset>, problems: Problems): Map<string, Asset> {
  const ordered = new Map<string, Asset>();
  // A stack of our own, since a chain of references may be longer than the call stack is deep.
  const trail: { asset: Asset; waiting: string[] }[] = [];
  const depths = new Map<string, number>();

  function enter(asset: Asset | undefined): void {
    if (!asset || ordered.has(asset.name)) return;
    const depth = depths.get(asset.name);
    if (depth === undefined) {
      depths.set(asset.name, trail.length);
      trail.push({ asset, waiting: asset.needs.toReversed() });
      return;
    }
    const shown = trail.slice(depth, depth + 10).map((step) => step.asset.name);
    const cycle = [...shown, ...(trail.length > depth + 10 ? ['…'] : []), asset.name].join(' → ');
    problems.add(asset.place(), `The references form a cycle: ${cycle}. Remove one of them`);
  }

  for (const start of assets.values()) {
    enter(start);
    for (let step = trail.at(-1); step; step = trail.at(-1)) {
      const next = step.waiting.pop();
      if (next !== undefined) enter(assets.get(next));
      else {
        trail.pop();
        ordered.set(step.asset.name, step.asset);
      }
    }
  }
  return ordered;
}

/** Takes out each asset that references a skipped one. `assets` is in build order. */
function skipDependants(assets: Map<string, Asset>): SkippedAsset[] {
  return [...assets.values()].flatMap(({ name, needs, place }) => {
    const absent = needs.find((needed) => !assets.has(needed));
    if (absent === undefined) return [];
    assets.delete(name);
    return { name, place: place(), reason: `It references "${absent}", which is skipped.` };
  });
}

/**
 * Reads `assets.toml` and its sheets. Where anything is wrong, one `CONFIG_ERROR` lists all of it.
 * `onSheet` hears each sheet's path before it is read.
 */
export function readManifest(path: string, onSheet?: (path: string) => void): Manifest {
  const problems = createProblems();
  const { drafts, skipped, defaults, types, outputs } = readDrafts(path, problems, onSheet);

  const files = new Map<string, FileAsset>();
  for (const draft of drafts.filter(({ fields }) => 'file' in fields)) {
    const asset = checkFileAsset(path, draft, problems);
    if (asset) files.set(asset.name, asset);
  }

  const findFile = createFileFinder(path, drafts, { files, skipped }, problems);
  const checked = new Map<string, Asset>();
  for (const draft of drafts.filter(({ fields }) => !('file' in fields))) {
    const asset = checkAsset(draft, { problems, defaults, findFile });
    if (asset) checked.set(asset.name, asset);
  }
  checkNames(drafts, checked, problems);
  const assets = inBuildOrder(checked, problems);
  problems.throwIfAny();

  const folder = join(dirname(path), 'assets');
  return { path, folder, assets, files, skipped: skipped.concat(skipDependants(assets)), types, outputs };
}

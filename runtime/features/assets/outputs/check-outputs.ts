import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, posix, relative, resolve } from 'node:path';
import { z } from 'zod';
import { MediaError } from '../../../../sdk/errors.js';
import { findFfmpeg, requireFfmpeg } from '../../../core/formats/ffmpeg.js';
import { canonicalJson } from '../../../core/validation/plain-json.js';
import { engineFor, type TransformOptions } from '../../transform/transform-file.js';
import { openPackFolder, type PackFolder } from '../build/pack-folder.js';
import type { Manifest } from '../manifest/asset.js';
import { matchNames, withReferences } from '../manifest/select-assets.js';
import { groupBy } from '../pack/group-by.js';
import { OUTPUT_INDEX, type OutputAsset, type OutputFile } from '../pack/output-index.js';
import type { PackEntry } from '../pack/pack-format.js';
import { requestHashOf } from '../pack/request-key.js';
import { frameName, movedCues } from './make-files.js';
import { type OutputFolder, openOutputFolder, updateText } from './output-folder.js';
import {
  type CheckedOutput,
  type Outcome,
  type OutputProgress,
  type OutputReport,
  type OutputsReport,
  reportsOf,
} from './report.js';
import { type Rule, readRules } from './rules.js';
import { fingerprintOf, readFingerprint } from './types-module.js';
import { type Output, wantedOutputs } from './wanted.js';

export interface OutputOptions extends Pick<TransformOptions, 'env' | 'signal'> {
  /** Make only the outputs of these assets, and of what they reference. Default: all. */
  names?: readonly string[];
  onOutput?(progress: OutputProgress): void;
}

/** A manifest's checked tables, and the folders that they write to, now or earlier. */
export interface OutputProject {
  manifest: Manifest;
  options: OutputOptions;
  rules: Rule[];
  folders: Map<string, OutputFolder>;
  folderOf(output: Output): OutputFolder;
  /** Every output, given the takes that the pack has now. */
  wanted(): Output[];
  isSelected(output: Output): boolean;
  /** Undefined for a copy, and for a missing ffmpeg. */
  engineOf(output: Output): Promise<string> | undefined;
}

/** This clone's own notes on outputs, beside the store and out of Git like it. */
export function stateFolder({ path }: Manifest): string {
  return join(dirname(path), '.mediawire', 'outputs', basename(path));
}

/** Without this list, nobody would clear a folder that the manifest has stopped naming. */
function earlierFolders(manifest: Manifest): string[] {
  try {
    const text = readFileSync(join(stateFolder(manifest), 'folders.json'), 'utf8');
    const paths = z.array(z.string()).parse(JSON.parse(text));
    return paths.map((path) => join(dirname(manifest.path), path));
  } catch {
    return [];
  }
}

export function rememberFolders(manifest: Manifest, folders: readonly OutputFolder[]): void {
  const paths = folders.map(({ path }) => relative(dirname(manifest.path), path));
  updateText(join(stateFolder(manifest), '../.gitignore'), '*\n');
  updateText(join(stateFolder(manifest), 'folders.json'), `${JSON.stringify(paths)}\n`);
}

/** The other manifest that writes to a folder, if one does. Each would remove the other's files as stale. */
function rivalFor(manifest: Manifest, { path, index }: OutputFolder): string | undefined {
  const other = index?.manifest ? join(path, index.manifest) : manifest.path;
  return resolve(other) !== resolve(manifest.path) && existsSync(other) ? other : undefined;
}

function openFolders(manifest: Manifest, rules: readonly Rule[]): Map<string, OutputFolder> {
  const folders = new Map<string, OutputFolder>();
  for (const { folder: path, place } of rules) {
    const folder = folders.get(resolve(path)) ?? openOutputFolder(path, manifest.path);
    folders.set(resolve(path), folder);
    const rival = rivalFor(manifest, folder);
    if (rival)
      throw new MediaError('CONFIG_ERROR', `${place()}: ${rival} writes to ${path}. Choose another "to".`);
  }
  for (const path of earlierFolders(manifest).filter((path) => !folders.has(resolve(path)))) {
    const folder = openOutputFolder(path, manifest.path);
    if (!rivalFor(manifest, folder)) folders.set(resolve(path), folder);
  }
  return folders;
}

export function hasOutputs(manifest: Manifest): boolean {
  return manifest.outputs.length > 0 || manifest.types !== undefined || earlierFolders(manifest).length > 0;
}

/** Checks the tables, before anything is bought or made. Undefined for a manifest that has no outputs. */
export function openOutputs(
  manifest: Manifest,
  options: OutputOptions,
  opened?: PackFolder,
): OutputProject | undefined {
  if (!hasOutputs(manifest)) return undefined;
  const pack = opened ?? openPackFolder(manifest.folder);
  const rules = readRules(manifest);
  if (manifest.types) readFingerprint(manifest.types);
  const folders = openFolders(manifest, rules);
  const selected = options.names?.length ? matchNames(manifest, options.names) : undefined;
  if (selected) for (const { name } of withReferences(manifest, selected)) selected.add(name);

  function entryOf(name: string): PackEntry | undefined {
    const record = pack.recordOf(name);
    return record && { ...pack.entryOf(record), name };
  }

  const engines = new Map<string, Promise<string> | undefined>();
  function engineOf({ family }: Output): Promise<string> | undefined {
    if (!family) return undefined;
    if (!engines.has(family)) {
      const isMissing = family === 'audio' && !findFfmpeg(options.env);
      engines.set(family, isMissing ? undefined : engineFor(family, options.env));
    }
    return engines.get(family);
  }

  return {
    ...{ manifest, options, rules, folders, engineOf },
    folderOf: ({ folder }) => folders.get(resolve(folder)) as OutputFolder,
    wanted: () => wantedOutputs(manifest, rules, entryOf),
    isSelected: ({ names }) => names.some((name) => selected?.has(name) ?? true),
  };
}

/** Keeps an output whose files are intact, and were made by today's engine where there is one. */
export async function checkOutput({ folderOf, engineOf }: OutputProject, output: Output): Promise<Outcome> {
  const engine = await engineOf(output);
  const files = folderOf(output).intactFiles(output.hash);
  return outcomeOf(engine && files.some((file) => file.engine !== engine) ? [] : files);
}

function outcomeOf(intact: OutputFile[]): Outcome {
  return intact.length > 0 ? { status: 'kept', files: intact } : { status: 'to-make' };
}

/** What a folder is to hold. An asset keeps its old files, and its entry, until all of its new ones are there. */
export function sortOut(
  { folderOf }: OutputProject,
  folder: OutputFolder,
  outputs: readonly CheckedOutput[],
): { own: CheckedOutput[]; unfinished: OutputAsset[]; stale: OutputFile[] } {
  const own = outputs.filter((output) => folderOf(output) === folder);
  const waiting = new Set(own.flatMap(({ files, names }) => (files ? [] : names)));
  const unfinished = (folder.index?.assets ?? []).filter(({ name }) => waiting.has(name));
  const wanted = new Set([
    ...own.flatMap(({ files, path }) => files?.map((file) => file.path) ?? path),
    ...unfinished.flatMap(({ files }) => files),
  ]);
  return { own, unfinished, stale: folder.files().filter(({ path }) => !wanted.has(path)) };
}

export function totalSize({ folders }: OutputProject, files: readonly { size?: number }[]): number {
  const indexes = [...folders.values()].map(({ path }) =>
    statSync(join(path, OUTPUT_INDEX), { throwIfNoEntry: false }),
  );
  return [...files, ...indexes].reduce((sum: number, file) => sum + (file?.size ?? 0), 0);
}

export function reportFiles(
  { isSelected }: OutputProject,
  outputs: readonly CheckedOutput[],
): OutputReport[] {
  return outputs.flatMap((output) => {
    const { status, files, error, code } = output;
    if (!files && !isSelected(output)) return [];
    return reportsOf(output, status, files).map((file) => ({ ...file, error, code }));
  });
}

function survey(project: OutputProject, outputs: readonly CheckedOutput[]): OutputsReport {
  const files = reportFiles(project, outputs);
  const stale = [...project.folders.values()].flatMap((folder) =>
    sortOut(project, folder, outputs).stale.map(({ path }) => join(folder.path, path)),
  );
  return { files, size: totalSize(project, files), stale, warnings: [] };
}

/** What a build would make, given the assets that it would buy first. Fails where that needs ffmpeg, and there is none. */
export async function planOutputs(
  project: OutputProject,
  plan: readonly { name: string; status: string }[],
): Promise<OutputsReport> {
  const { options, isSelected } = project;
  const toMake = new Set(plan.flatMap(({ name, status }) => (status === 'to-make' ? name : [])));
  const changingFolders = new Set([...toMake].map((name) => posix.dirname(name)));
  const willChange = ({ names, parts }: Output): boolean =>
    names.some((name) => toMake.has(name)) ||
    parts.some(({ trimGroup, original }) => trimGroup && changingFolders.has(posix.dirname(original.name)));

  const outputs: CheckedOutput[] = [];
  for (const output of project.wanted()) {
    const isDue = output.parts.length === 0 || willChange(output);
    outputs.push({ ...output, ...(isDue ? outcomeOf([]) : await checkOutput(project, output)) });
  }
  const sound = outputs.find((output) => output.family === 'audio' && !output.files && isSelected(output));
  if (sound) requireFfmpeg(`Nothing was built, because the table at ${sound.place()}`, options.env);
  return survey(project, outputs);
}

/**
 * Checks committed outputs by what they were made from, so that another platform's encoder does not matter. A folder
 * with no index, and a `types` module that is not there, are taken to be left out of Git.
 */
export function checkFrozenOutputs(project: OutputProject, needsSize: boolean): OutputsReport {
  const { manifest, options, folders, folderOf } = project;
  const wanted = project.wanted();
  const outputs = wanted
    .filter((output) => folderOf(output).index)
    .map((output) => ({ ...output, ...outcomeOf(folderOf(output).intactFiles(output.hash, true)) }));
  if (needsSize && outputs.length < wanted.length) {
    const problem = 'The outputs are not here, so --frozen cannot tell their size';
    throw new MediaError('INVALID_REQUEST', `${problem}. Give --max-size to "mediawire build --offline".`);
  }
  const report = survey(project, outputs);
  if (options.names?.length) return { ...report, stale: [] };

  // Metadata can change while every file stays the same.
  for (const folder of outputs.every(({ files }) => files) ? folders.values() : []) {
    const assets = describeAssets(outputs.filter((output) => folderOf(output) === folder));
    const listed = folder.index?.assets ?? [];
    const isCurrent =
      listed.length === assets.size &&
      listed.every((asset) => canonicalJson(asset) === canonicalJson(assets.get(asset.name)));
    if (!isCurrent) report.files.push({ path: join(folder.path, OUTPUT_INDEX), status: 'to-make' });
  }
  const { types } = manifest;
  const written = types && readFingerprint(types);
  if (types && written !== undefined && written !== fingerprintOf(manifest, wanted)) {
    report.files.push({ path: types, status: 'to-make' });
  }
  return report;
}

/** What one original became. */
interface Shipped {
  entry: PackEntry;
  /** Among the entry's files. */
  index: number;
  files: OutputFile[];
  isFrame: boolean;
}

function shippedIn(output: CheckedOutput): Shipped[] {
  const { files } = output;
  if (!files) return [];
  const stemOf = ({ path }: OutputFile): string => path.replace(/\.\w+$/, '');
  const pages = new Map(
    files.flatMap((json) => {
      const page = [json, ...files.filter((image) => image !== json && stemOf(image) === stemOf(json))];
      return (json.frames ?? []).map((name) => [name, page] as const);
    }),
  );
  const own = files.toSorted((a, b) => Number(b.path === output.path) - Number(a.path === output.path));
  return output.parts.map(({ original }) => ({
    entry: original.entry as PackEntry,
    index: original.index,
    files: pages.get(frameName(original)) ?? own,
    isFrame: output.atlas !== undefined,
  }));
}

function describeAsset(entry: PackEntry, shipped: readonly Shipped[]): OutputAsset {
  const { name, kind, metadata, cues, promptHash, take } = entry;
  const firsts = entry.files.map(
    (_, index) => shipped.find((one) => one.index === index && !one.isFrame)?.files[0],
  );
  const files = firsts.flatMap((file, index) =>
    file ? { path: file.path, original: entry.files[index]?.sha256 ?? '' } : [],
  );
  return {
    ...{ name, kind, metadata },
    files: [...new Set(shipped.flatMap((one) => one.files.map(({ path }) => path)))],
    cues: cues && movedCues(cues, firsts[0] ?? {}),
    answer: { files, requestHash: requestHashOf(entry), promptHash, take },
  };
}

/** The assets of a folder's index, by name, from those outputs whose files are there. */
export function describeAssets(outputs: readonly CheckedOutput[]): Map<string, OutputAsset> {
  const byEntry = groupBy(outputs.flatMap(shippedIn), ({ entry }) => entry.name);
  return new Map([...byEntry].map(([name, shipped]) => [name, describeAsset(shipped[0].entry, shipped)]));
}

import { basename, join } from 'node:path';
import { isMediaError, messageOf } from '../../../../sdk/errors.js';
import { sha256 } from '../../../core/store/bytes.js';
import type { PackFolder } from '../build/pack-folder.js';
import { lockFolder } from '../build/pack-writer.js';
import type { Manifest } from '../manifest/asset.js';
import { groupBy } from '../pack/group-by.js';
import type { OutputFile } from '../pack/output-index.js';
import type { PackEntry } from '../pack/pack-format.js';
import {
  checkOutput,
  describeAssets,
  hasOutputs,
  type OutputOptions,
  type OutputProject,
  openOutputs,
  planOutputs,
  rememberFolders,
  reportFiles,
  sortOut,
  stateFolder,
  totalSize,
} from './check-outputs.js';
import { createFileMaker } from './make-files.js';
import { type OutputFolder, replaceFile } from './output-folder.js';
import type { CheckedOutput, Outcome, OutputsReport } from './report.js';
import { type ShippedAsset, writeTypesModule } from './types-module.js';
import { type Output, ownOutputs } from './wanted.js';

/** The outputs' side of one build. Its caller holds the pack's lock. */
export interface OutputBuild {
  /** Starts on what needs only this asset, while others are still being bought. */
  add(entry: PackEntry): void;
  /** Makes the rest, removes what is stale, and writes the indexes and the `types` module. */
  finish(): Promise<OutputsReport>;
}

/** Enough to keep the engines' queues full. More would only take memory. */
const STARTED_AT_ONCE = 128;
/** So that a build which is killed has little to make again. */
const SAVE_EVERY_MS = 3000;

/** Groups the outputs that share an original. An atlas stands alone. */
function byOriginal(outputs: readonly Output[]): Output[][] {
  const groups = groupBy(outputs, ({ atlas, folder, path, parts }) =>
    atlas ? join(folder, path) : `:${parts[0]?.original.file?.path}`,
  );
  return [...groups.values()];
}

export function startOutputs(project: OutputProject): OutputBuild {
  const { manifest, options, rules, folderOf, isSelected, engineOf } = project;
  const folders = [...project.folders.values()];
  const makeFiles = createFileMaker(manifest.folder, options);
  const outcomes = new Map<string, Outcome>();
  const running = new Set<Promise<void>>();
  const warnings: string[] = [];
  const removed: string[] = [];
  const progress = { made: 0, size: 0 };
  let savedAt = Date.now();

  const keyOf = ({ folder, hash }: Output): string => `${hash} ${folder}`;

  function setAside(path: string, bytes: Buffer): void {
    const copy = join(stateFolder(manifest), 'edited', sha256(bytes).slice(0, 8), basename(path));
    replaceFile(copy, bytes);
    warnings.push(
      `${path} was edited, and is made again. The edit is kept as ${copy}. Change the original instead.`,
    );
  }

  function fail(output: Output, error: unknown): void {
    const code = isMediaError(error) ? error.code : undefined;
    const failure = { status: 'failed', error: messageOf(error), code } as const;
    outcomes.set(keyOf(output), options.signal?.aborted ? { status: 'to-make' } : failure);
  }

  function made(output: Output, files: OutputFile[]): void {
    outcomes.set(keyOf(output), { status: 'made', files });
    progress.made += files.length;
    for (const { size } of files) progress.size += size;
    options.onOutput?.({ ...progress, path: join(output.folder, output.path) });
    if (Date.now() - savedAt < SAVE_EVERY_MS) return;
    for (const folder of folders) folder.save();
    savedAt = Date.now();
  }

  async function bringUpToDate(group: readonly Output[]): Promise<void> {
    const due: Output[] = [];
    for (const output of group) {
      const outcome = await checkOutput(project, output);
      if (outcome.files) outcomes.set(keyOf(output), outcome);
      else if (isSelected(output)) due.push(output);
    }
    const results = await makeFiles(due);
    for (const [index, output] of due.entries()) {
      const origin = { from: output.hash, engine: await engineOf(output) };
      try {
        made(output, folderOf(output).write(results[index] ?? [], origin, setAside));
      } catch (error) {
        fail(output, error);
      }
    }
  }

  function start(outputs: readonly Output[]): void {
    const group = outputs.filter((output) => !outcomes.has(keyOf(output)));
    for (const output of group) outcomes.set(keyOf(output), { status: 'to-make' });
    const work = bringUpToDate(group)
      .catch((error: unknown) => {
        for (const output of group) if (!outcomes.get(keyOf(output))?.files) fail(output, error);
      })
      .finally(() => running.delete(work));
    running.add(work);
  }

  /** Removes a folder's stale files, and writes its index. */
  function settle(folder: OutputFolder, outputs: readonly CheckedOutput[]): ShippedAsset[] {
    const { own, unfinished, stale } = sortOut(project, folder, outputs);
    for (const file of stale) {
      const path = join(folder.path, file.path);
      if (folder.remove(file)) removed.push(path);
      else warnings.push(`${path} is no longer an output, and stays because it was edited.`);
    }
    const assets = describeAssets(own);
    for (const asset of unfinished) assets.set(asset.name, asset);
    folder.save([...assets.values()]);

    const byPath = new Map(folder.files().map((file) => [file.path, file]));
    const filesAt = (paths: string[]): OutputFile[] => paths.flatMap((path) => byPath.get(path) ?? []);
    return [...assets.values()].map((asset) => ({ ...asset, files: filesAt(asset.files) }));
  }

  if (folders.length > 0) rememberFolders(manifest, folders);

  return {
    add(entry) {
      for (const group of byOriginal(ownOutputs(manifest, rules, entry))) start(group);
    },

    async finish() {
      await Promise.all(running);
      const wanted = project.wanted();
      for (const group of byOriginal(wanted.filter(({ parts }) => parts.length > 0))) {
        if (running.size >= STARTED_AT_ONCE) await Promise.race(running);
        start(group);
      }
      await Promise.all(running);

      const outputs = wanted.map(
        (output): CheckedOutput => ({ ...output, status: 'to-make', ...outcomes.get(keyOf(output)) }),
      );
      const shipped = folders.flatMap((folder) => settle(folder, outputs));
      const inUse = folders.filter((folder) => folder.files().length > 0);
      if (folders.length > 0) rememberFolders(manifest, inUse);
      const done = outputs.filter(({ files }) => files);
      writeTypesModule(manifest, shipped, done);
      const held = folders.flatMap((folder) => folder.files());
      return {
        files: reportFiles(project, outputs),
        size: totalSize(project, held),
        stale: removed,
        warnings,
      };
    },
  };
}

/** All that a build has to do where every asset is up to date. It needs no store. */
export async function updateOutputs(
  manifest: Manifest,
  pack: PackFolder,
  options: OutputOptions,
): Promise<OutputsReport | undefined> {
  if (!hasOutputs(manifest)) return undefined;
  const unlock = lockFolder(manifest.folder);
  try {
    const project = openOutputs(manifest, options, pack) as OutputProject;
    await planOutputs(project, []);
    return await startOutputs(project).finish();
  } finally {
    unlock();
  }
}

import { join } from 'node:path';
import type { MediaErrorCode } from '../../../../sdk/index.js';
import type { OutputFile } from '../pack/output-index.js';
import type { Output } from './wanted.js';

/** What a plan expects of one file, or what a build did with it. */
export interface OutputReport {
  /** With its folder. */
  path: string;
  status: 'kept' | 'made' | 'to-make' | 'failed';
  size?: number;
  error?: string;
  code?: MediaErrorCode;
}

/** An output, with what is to become or became of it. It has `files` where they are all there. */
export type CheckedOutput = Output & Outcome;
export type Outcome = Omit<OutputReport, 'path' | 'size'> & { files?: OutputFile[] };

export interface OutputsReport {
  files: OutputReport[];
  /** In bytes, of the files that are kept or made, and of the indexes. */
  size: number;
  /** Files that no table asks for any more. A build has removed them. */
  stale: string[];
  warnings: string[];
}

/** How far a build has come with its outputs: how many files it has made, and their bytes. */
export interface OutputProgress {
  made: number;
  size: number;
  path: string;
}

export function reportsOf(
  { folder, path }: Output,
  status: OutputReport['status'],
  files?: readonly OutputFile[],
): OutputReport[] {
  if (!files) return [{ path: join(folder, path), status }];
  return files.map((file) => ({ path: join(folder, file.path), status, size: file.size }));
}

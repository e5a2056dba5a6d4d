import { existsSync } from 'node:fs';
import { decodeText } from '../../../sdk/decode-text.js';
import { MediaError } from '../../../sdk/errors.js';
import { defaultManifest, findProject } from '../../core/config/project.js';
import type { Env } from '../../core/config/variables.js';
import type { Terminal } from './terminal.js';

/** What a command gets of its process. */
export interface Shell {
  /** `.env` is read into it, so that plugins find those variables in `process.env` too. */
  env: Env;
  stdin: NodeJS.ReadableStream;
  terminal: Terminal;
  /** From this call on, the first Ctrl-C or SIGTERM fires the signal. A second one awaits `giveUp`, and ends the process. */
  trapInterrupt(giveUp?: () => Promise<unknown>): AbortSignal;
}

/** The options that every command takes. */
interface CommonOptions {
  config?: string;
  database?: string;
  verbose?: boolean;
  json?: boolean;
}

/** One run of one command. */
export interface Invocation<Options = object> extends Shell {
  args: string[];
  options: CommonOptions & Options;
}

/** As shells report them. */
export const EXIT = { ok: 0, failed: 1, misused: 2, interrupted: 130 } as const;

/** What a command ends with: its exit status, or nothing where all is well. */
export type Status = Promise<void> | Promise<number | undefined>;

export function configPath({ options }: Invocation): string {
  return options.config ?? findProject().config;
}

/** Whether `--config` names no file, and none is found either. */
export function lacksConfig(invocation: Invocation): boolean {
  return invocation.options.config === undefined && !existsSync(configPath(invocation));
}

export function manifestPath({ options }: Invocation<{ file?: string }>): string {
  return options.file ?? defaultManifest(findProject(options.config));
}

/** As much as one commit takes, and far more than the longest text to speak. */
const MAX_BYTES = 32 * 1024 * 1024;

export async function readTextStream(
  stream: NodeJS.ReadableStream,
  source = 'Standard input',
): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += Buffer.byteLength(chunk);
    if (size > MAX_BYTES) throw new MediaError('TOO_LARGE', `${source} is over 32 MiB. Send less.`);
    chunks.push(Buffer.from(chunk));
  }
  return decodeText(Buffer.concat(chunks), source, 'INVALID_REQUEST');
}

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { MediaError } from 'mediawire/sdk';

/** pocketsphinx logs a few kilobytes for each utterance. */
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

export function isInstalled(program: string): boolean {
  const file = process.platform === 'win32' ? `${program}.exe` : program;
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, file)));
}

export function notInstalled(what: string, packages: string): MediaError {
  const remedy = `On Debian or Ubuntu, run "sudo apt install ${packages}".`;
  return new MediaError('CONFIG_ERROR', `${what} is not installed. ${remedy}`);
}

/** Runs a program with no shell, and gives what it printed. The signal kills it. */
export async function run(program: string, args: string[], signal: AbortSignal): Promise<string> {
  try {
    const options = { signal, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES } as const;
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (error) {
    signal.throwIfAborted();
    const failure = error as { code?: number | string; signal?: string; stderr?: string };
    const lastWords = failure.stderr?.trim().split('\n').at(-1)?.slice(0, 300) || 'no message';
    const message = `${program} failed (${failure.code ?? failure.signal}): ${lastWords}. Check its installation.`;
    throw new MediaError('PROVIDER_FAILED', message);
  }
}

export async function inTempFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'local-voice-'));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

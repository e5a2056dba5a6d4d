import { accessSync, constants, statSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { MediaError, withoutFullStop } from '../../../sdk/errors.js';
import { withDeadline } from '../concurrency/abortable.js';

type Environment = Record<string, string | undefined>;

/** One run of ffmpeg, from one local file to at most one other. */
export interface FfmpegRun {
  /** A path. The file's content decides its format, whatever its name. */
  input: string;
  /** Options for the output, such as `['-vn', '-f', 'mp3']`. Never build them from a user's text. */
  options: readonly string[];
  /** A path, which is overwritten. Without one the result is dropped, for a run that only measures. */
  output?: string;
  signal?: AbortSignal;
  /** Default ten minutes, in which ffmpeg encodes several hours of sound. */
  timeoutMs?: number;
}

export interface Ffmpeg {
  /** Such as `5.1.6`, as the program names it. */
  version(): Promise<string>;
  /** Gives the end of ffmpeg's log, where its meters report. */
  run(run: FfmpegRun): Promise<string>;
  /** Several runs in one process, which fail together. The options of each must `-map` its own input, by position. */
  runTogether(runs: readonly FfmpegRun[], signal?: AbortSignal): Promise<string>;
}

const DEFAULT_TIMEOUT_MS = 600_000;
const KEPT_LOG_LENGTH = 16_384;

/** Formats that hold their own sound. Playlists and scripts, which name other files and addresses, are left out. */
const CONTAINERS = 'aac,ac3,aiff,amr,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv';

const HOW_TO_INSTALL =
  'Install it ("brew install ffmpeg", "apt install ffmpeg" or "winget install ffmpeg"), or set FFMPEG_PATH to the program';

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function locate(env: Environment): string | undefined {
  const named = env.FFMPEG_PATH ?? process.env.FFMPEG_PATH;
  if (named) return [resolve(named)].find(isProgram);
  const name = process.platform === 'win32' ? 'ffmpeg.exe' : 'ffmpeg';
  // A relative entry would run whatever a project's folder holds under that name.
  const folders = (env.PATH ?? process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).find(isProgram);
}

function failure(log: string): MediaError {
  const encoder = /Unknown encoder '([^']+)'/.exec(log)?.[1];
  if (encoder) {
    const remedy = 'Choose another format, or set FFMPEG_PATH to a full build';
    return new MediaError('CONFIG_ERROR', `This ffmpeg has no ${encoder} encoder. ${remedy}.`);
  }
  if (log.includes('No space left on device')) {
    return new MediaError('STORE_ERROR', 'ffmpeg ran out of disk space. Make room, or set TMPDIR.');
  }
  const said = log.includes('Format not on whitelist')
    ? 'it is not a sound or video file'
    : (/\[(?:error|fatal)\] (?:file:.*: )?(.+)/.exec(log)?.[1] ?? 'it stopped without saying why');
  return new MediaError(
    'INVALID_MEDIA',
    `ffmpeg could not convert the file: ${withoutFullStop(said.trim())}.`,
  );
}

/** Settles only once the process has ended, so that the caller may remove its files. */
function runProcess(program: string, args: readonly string[], signal: AbortSignal): Promise<string> {
  return new Promise((done, fail) => {
    const { spawn } = process.getBuiltinModule('node:child_process');
    const child = spawn(program, args, {
      stdio: ['ignore', 'pipe', 'pipe'],
      windowsHide: true,
      signal,
      killSignal: 'SIGKILL',
    });
    let log = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding('utf8').on('data', (text: string) => {
        log = (log + text).slice(-KEPT_LOG_LENGTH);
      });
    }
    child.on('error', (cause) => {
      const problem = `${program} could not be started (${cause.message})`;
      if (!signal.aborted) fail(new MediaError('CONFIG_ERROR', `${problem}. ${HOW_TO_INSTALL}.`, { cause }));
    });
    child.on('close', (exitCode) => {
      if (signal.aborted) fail(signal.reason);
      else if (exitCode === 0) done(log);
      else fail(failure(log));
    });
  });
}

function execute(
  program: string,
  args: readonly string[],
  { signal, timeoutMs = DEFAULT_TIMEOUT_MS }: Partial<FfmpegRun> = {},
): Promise<string> {
  const late = (): Error =>
    new MediaError('TIMEOUT', `ffmpeg did not finish within ${timeoutMs} ms. Use a shorter file.`);
  return withDeadline(timeoutMs, late, signal ? [signal] : [], (stop) => runProcess(program, args, stop));
}

function argumentsFor(runs: readonly FfmpegRun[]): string[] {
  // With `file:` in front, no name reads as an option or as another protocol's address.
  const local = (path: string): string => `file:${resolve(path)}`;
  const onlyLocalSound = ['-protocol_whitelist', 'file', '-format_whitelist', CONTAINERS];
  return [
    ...['-nostdin', '-hide_banner', '-nostats', '-loglevel', 'level+info', '-y'],
    ...runs.flatMap(({ input }) => [...onlyLocalSound, '-i', local(input)]),
    ...runs.flatMap(({ options, output }) => [
      ...options,
      ...(output ? [local(output)] : ['-f', 'null', '-']),
    ]),
  ];
}

const versions = new Map<string, string>();

/** The ffmpeg that `FFMPEG_PATH` names or, without it, the one on `PATH`. Nothing is started yet. */
export function findFfmpeg(env: Environment = process.env): Ffmpeg | undefined {
  const program = locate(env);
  if (!program) return undefined;
  return {
    async version() {
      const known = versions.get(program);
      if (known) return known;
      const version = /version (\S+)/.exec(await execute(program, ['-version']))?.[1] ?? 'unknown';
      versions.set(program, version);
      return version;
    },
    run: (run) => execute(program, argumentsFor([run]), run),
    runTogether: (runs, signal) => execute(program, argumentsFor(runs), { signal }),
  };
}

/** Like {@link findFfmpeg}, but says how to install it. `purpose` starts the sentence: "Converting audio". */
export function requireFfmpeg(purpose: string, env: Environment = process.env): Ffmpeg {
  const ffmpeg = findFfmpeg(env);
  if (ffmpeg) return ffmpeg;
  const named = env.FFMPEG_PATH ?? process.env.FFMPEG_PATH;
  const where = named ? `and FFMPEG_PATH names no program (${named})` : 'which is not on PATH';
  throw new MediaError('CONFIG_ERROR', `${purpose} needs ffmpeg, ${where}. ${HOW_TO_INSTALL}.`);
}

/** A private folder for the files of a run, removed when `work` ends. */
export async function withTemporaryFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'mediawire-')).catch((cause: unknown) => {
    const problem = `The temporary folder ${tmpdir()} cannot be written`;
    throw new MediaError('STORE_ERROR', `${problem}. Make room, or set TMPDIR to another.`, { cause });
  });
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

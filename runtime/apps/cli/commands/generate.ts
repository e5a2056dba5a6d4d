import { createReadStream, existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, extname, join, parse, resolve } from 'node:path';
import { isMediaError, MediaError, messageOf } from '../../../../sdk/errors.js';
import type {
  MediaBytes,
  MediaKind,
  MediaRef,
  PluginContext,
  ScriptLine,
  TranscriptionResult,
} from '../../../../sdk/index.js';
import { toSubtitles } from '../../../../sdk/subtitles.js';
import { type Generated, type Quote, toResult, toTranscription } from '../../../core/generation/index.js';
import { formatAmount } from '../../../core/ledger/index.js';
import { isMediaId } from '../../../core/validation/identifiers.js';
import type { Run } from '../../../features/sessions/run.js';
import { type Invocation, readTextStream } from '../invocation.js';
import {
  describeFile,
  inNamedFormat,
  type OutputPath,
  originOf,
  pathFor,
  prepareDestination,
  writeOutput,
} from '../output-files.js';
import { counted } from '../syntax/quantities.js';
import { type SpendingFlags, withRun } from '../with-runtime.js';

/** A name and a colon. The space after it tells it from the colon in "10:30" or in an address. */
const SPOKEN_LINE = /^([^:：]+)(?::\s|：)(.+)$/s;

function refusal(place: string, problem: string): MediaError {
  return new MediaError('INVALID_REQUEST', `${place}: ${problem}`);
}

/** The request's own check reads the lines, and names the one that is wrong. */
function readJsonScript(text: string, source: string): ScriptLine[] {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw refusal(source, `It starts as JSON does, but cannot be read (${messageOf(error)}).`);
  }
}

/** A script is a JSON list of lines, or else text with one line such as `Mara: Who goes there?` for each turn. */
export function parseScript(text: string, source: string): ScriptLine[] {
  if (/^\s*[[{]/.test(text)) return readJsonScript(text, source);
  const lines = text.split(/\r\n?|\n/).flatMap((line, index) => {
    if (line.trim() === '') return [];
    const [, voice, said] = SPOKEN_LINE.exec(line.trim()) ?? [];
    if (voice && said) return { voice, text: said };
    const remedy = 'Write each turn on one line, as in "Mara: Who goes there?"';
    throw refusal(`${source}, line ${index + 1}`, `It needs a voice, a colon and the words. ${remedy}.`);
  });
  if (lines.length === 0) throw refusal(source, 'The script has no lines.');
  return lines;
}

type SubtitleFormat = 'srt' | 'vtt';

interface SubtitleFile {
  path: string;
  format: SubtitleFormat;
}

/** How a file starts that a provider wrote itself, as a slot's `response_format` can ask it to. */
const OPENINGS: Record<SubtitleFormat, RegExp> = { srt: /^\d+\r?\n[\d:,]+ --> /, vtt: /^WEBVTT\b/ };

function subtitleFormatOf(path: string): SubtitleFormat | undefined {
  return (['srt', 'vtt'] as const).find((format) => extname(path).toLowerCase() === `.${format}`);
}

/** Refuses a name or a place that will not do while nothing is paid yet. */
function prepareSubtitles(path: string): SubtitleFile {
  const format = subtitleFormatOf(path);
  if (format && !prepareDestination(path, false, '--subtitles').isFolder) return { path, format };
  const problem = `--subtitles ${path} must name a file that ends in .srt or .vtt`;
  throw new MediaError('INVALID_REQUEST', `${problem}, so nothing was requested.`);
}

function subtitlesOf({ text, segments = [] }: TranscriptionResult, file: SubtitleFile): string {
  if (segments.length > 0 || text.trim() === '') return toSubtitles(segments, file.format);
  if (OPENINGS[file.format].test(text)) return `${text}\n`;
  const problem = `The provider gave no timings, so ${file.path} was not written`;
  const remedy =
    'Use a model that has them. On a server like OpenAI\'s, set response_format = "verbose_json" in the ' +
    "slot's providerRequestMetadata. The text is stored: repeat the command with --out a.txt, at no cost";
  throw new MediaError('CONFIG_ERROR', `${problem}. ${remedy}.`);
}

const STANDARD_STREAM = '-';

interface Flags extends SpendingFlags {
  session: string;
  slot?: string;
  out?: string;
  subtitles?: string;
  reference?: string[];
  mask?: string;
  image?: string;
  script?: string;
  timestamps?: boolean;
  n?: number;
}

type Call = Invocation<Flags>;

/** Beside the command's own, each flag is the request field of the same name. */
function fieldsOf({ options }: Call): object {
  const { config, database, verbose, json, plan, maxCost, frozen, ...rest } = options;
  const { session, out, slot, subtitles, reference, ...fields } = rest;
  return { ...fields, presetId: slot };
}

async function textOf({ args: [text = ''], stdin }: Call): Promise<string> {
  return text === STANDARD_STREAM ? readTextStream(stdin) : text;
}

function refuseUnreadable(path: string, cause: unknown): never {
  if (isMediaError(cause)) throw cause;
  const message = `${path} cannot be read (${messageOf(cause)}). Check the path.`;
  throw new MediaError('INVALID_REQUEST', message, { cause });
}

async function scriptOf({ stdin }: Call, path: string): Promise<ScriptLine[]> {
  if (path === STANDARD_STREAM) return parseScript(await readTextStream(stdin), 'Standard input');
  const text = await readTextStream(createReadStream(path), path).catch((cause: unknown) =>
    refuseUnreadable(path, cause),
  );
  return parseScript(text, path);
}

/** A file on disk, which is sent without being stored, or the id of one that the session holds. */
async function inputFile(path: string | undefined): Promise<MediaBytes | MediaRef | undefined> {
  if (path === undefined) return undefined;
  if (isMediaId(path) && !existsSync(path)) return { id: path, mime: '', size: 0 };
  const data = await readFile(path).catch((cause: unknown) => refuseUnreadable(path, cause));
  return { data, mimeType: 'application/octet-stream', fileName: basename(path) };
}

async function wordsOf(call: Call): Promise<object> {
  const { script, subtitles, timestamps } = call.options;
  if ((script === undefined) === (call.args.length === 0)) {
    throw new MediaError('INVALID_REQUEST', 'Give either a text to speak or --script <file>.');
  }
  if (script !== undefined) return { script: await scriptOf(call, script) };
  return { text: await textOf(call), timestamps: timestamps ?? subtitles !== undefined };
}

const promptOf = async (call: Call): Promise<object> => ({ prompt: await textOf(call) });

/** The fields that come from a command's argument, and from files. The pipeline takes bytes wherever it takes a ref. */
const INPUTS: Record<MediaKind, (call: Call) => Promise<object>> = {
  image: async (call) => ({
    prompt: await textOf(call),
    references: await Promise.all((call.options.reference ?? []).map(inputFile)),
    mask: await inputFile(call.options.mask),
  }),
  speech: wordsOf,
  transcription: async ({ args }) => ({ audio: await inputFile(args[0]) }),
  music: promptOf,
  sound: promptOf,
  video: async (call) => ({ image: await inputFile(call.options.image), prompt: await textOf(call) }),
};

/** Where a result goes. */
interface Places {
  out?: OutputPath;
  subtitles?: SubtitleFile;
}

function subtitleFileOf({ options: { out, subtitles } }: Call): SubtitleFile | undefined {
  if (subtitles === undefined) return undefined;
  if (out === undefined || resolve(out) !== resolve(subtitles)) return prepareSubtitles(subtitles);
  throw new MediaError('INVALID_REQUEST', `--out and --subtitles both name ${out}. Give each its own file.`);
}

function refuseUnlessPiped({ options, terminal }: Call): void {
  if (!terminal.isInteractive && !options.json && (options.n ?? 1) === 1) return;
  const rule = '"--out -" sends one file into a pipe, so it cannot go with a terminal, --json or -n';
  throw new MediaError('INVALID_REQUEST', `${rule}. Give --out a file name.`);
}

/** Prints the slot's warnings, such as its model's announced shutdown, for people who never run `doctor`. */
function warnAboutSlot({ options, terminal }: Call, kind: MediaKind, { config }: Run): void {
  const names = config.chain(kind, options.slot).map(({ name }) => name);
  // A missing key is left to the call, which may not need it.
  for (const { slot, severity, message } of config.problems) {
    if (slot === undefined || (severity === 'warning' && names.includes(slot))) terminal.warning(message);
  }
}

function describeEstimate({ requests, cost, resent }: Quote): string {
  if (requests === 0) return 'It is paid for already. Nothing to pay.';
  const price =
    cost === undefined
      ? 'of unknown cost: set "pricing" on the slot, with "maxPerCall" if it counts tokens or unknown seconds'
      : `costing ${formatAmount(cost)}`;
  return `${counted(requests, 'request')}, ${price}. ${resent > 0 ? `${resent} of them may have been billed before, and would be paid for again.` : 'Nothing was sent.'}`;
}

async function showPlan(
  { options, terminal }: Call,
  run: Run,
  kind: MediaKind,
  request: object,
): Promise<void> {
  const estimate = await run.estimate(kind, request);
  if (options.json) terminal.json({ ...estimate, resent: estimate.resent || undefined });
  else terminal.print(describeEstimate(estimate));
  const planned = [{ ...estimate, kind, presetId: options.slot }];
  for (const warning of await run.planWarnings(planned)) terminal.warning(warning);
}

async function saveAs(
  { env, terminal }: Call,
  { media, signal }: PluginContext,
  ref: MediaRef,
  path: string,
): Promise<Pick<MediaRef, 'mime' | 'size'>> {
  const stored = { bytes: await media.get(ref), mime: ref.mime };
  const { bytes, mime, warning } = await inNamedFormat(path, stored, { env, signal });
  await writeOutput(path, bytes);
  if (warning) terminal.warning(warning);
  return { mime, size: bytes.length };
}

async function deliverFiles(call: Call, places: Places, made: Generated, ctx: PluginContext): Promise<void> {
  const { options, terminal } = call;
  const { out, subtitles } = places;
  const result = toResult(made);
  const { refs, warnings, cues = [] } = result;
  for (const warning of warnings) terminal.warning(warning);
  if (subtitles) await writeOutput(subtitles.path, toSubtitles(cues, subtitles.format));
  if (options.out === STANDARD_STREAM) {
    if (refs.length > 1) terminal.warning(`Only the first of ${refs.length} files is sent. Add -n 1.`);
    for (const ref of refs.slice(0, 1)) terminal.bytes(await ctx.media.get(ref));
    return;
  }

  const rows: string[][] = [];
  for (const [index, ref] of refs.entries()) {
    const path = out && pathFor(out, ref, index, refs.length);
    const written = path ? await saveAs(call, ctx, ref, path) : ref;
    rows.push([path ?? ref.id, originOf(result), describeFile(written)]);
  }
  if (subtitles) rows.push([subtitles.path, originOf(result), 'subtitles']);
  if (options.json) return terminal.json(result);
  terminal.table(rows);
  const isShort = refs.length < (options.n ?? 1);
  if (!out && !isShort) terminal.note('It is in the store. Repeat with --out to get a file, at no cost.');
}

async function deliverTranscript(call: Call, { out, subtitles }: Places, made: Generated): Promise<void> {
  const { args, options, terminal } = call;
  const result = toTranscription(made);
  const path = out?.isFolder ? join(out.path, `${parse(args[0] ?? '').name}.txt`) : out?.path;
  for (const warning of result.warnings) terminal.warning(warning);
  if (path) {
    const format = subtitleFormatOf(path);
    await writeOutput(path, format ? subtitlesOf(result, { path, format }) : `${result.text}\n`);
  }
  if (subtitles) await writeOutput(subtitles.path, subtitlesOf(result, subtitles));
  if (options.json) return terminal.json(result);
  if (!path) return terminal.print(result.text);
  terminal.table([path, subtitles?.path].flatMap((name) => (name ? [[name, originOf(result)]] : [])));
}

function preparePlaces(call: Call, kind: MediaKind): Places {
  const { out } = call.options;
  const isPiped = out === STANDARD_STREAM;
  if (isPiped && kind !== 'transcription') refuseUnlessPiped(call);
  const subtitles = subtitleFileOf(call);
  return { subtitles, out: out === undefined || isPiped ? undefined : prepareDestination(out) };
}

/** The command that makes one call of a kind. */
export function commandFor(kind: MediaKind): (call: Call) => Promise<number> {
  return async (call) => {
    const request = { ...fieldsOf(call), ...(await INPUTS[kind](call)) };
    const places = call.options.plan ? undefined : preparePlaces(call, kind);
    return withRun(call, async (run) => {
      warnAboutSlot(call, kind, run);
      if (!places) return showPlan(call, run, kind, request);
      const deliver = kind === 'transcription' ? deliverTranscript : deliverFiles;
      return deliver(call, places, await run.generate(kind, request), run.context());
    });
  };
}

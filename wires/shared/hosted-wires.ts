import type {
  AudioWireResult,
  ImageWire,
  ImageWireResult,
  Metadata,
  MusicParams,
  MusicWire,
  SpeechParams,
  SpeechWire,
  WireConfig,
  WireContext,
  WireImage,
  WireTask,
} from '../../sdk/index.js';
import {
  type ImageHabits,
  type InputNames,
  imageInput,
  type ModelInput,
  modelInput,
} from './hosted-inputs.js';
import { jobFailure } from './job-failure.js';

/** What a finished job returned, in its model's own shape. */
export interface JobOutput {
  output: unknown;
  warnings?: string[];
}

/** A service that runs other people's models as jobs. Its image, speech and music wires are made from this. */
export interface ModelHost {
  id: string;
  /** As people write it. */
  name: string;
  images: ImageHabits;
  /** Returns the job's path under the slot's base URL. */
  submit(config: WireConfig, model: string, input: Metadata, context: WireContext): Promise<string>;
  /** Returns nothing while the job runs, whatever previews it shows. */
  check(config: WireConfig, path: string, context: WireContext): Promise<JobOutput | undefined>;
}

interface HostedJob {
  path: string;
  /** How many files were asked for. */
  count: number;
}

/** Where models put their files, in the order we look. */
const OUTPUT_KEYS = ['images', 'image', 'audio', 'audio_file', 'audio_url', 'audio_out', 'output', 'url'];
const MAX_OUTPUT_DEPTH = 4;

function linksIn(output: unknown, depth = 0): string[] {
  if (typeof output === 'string') return /^(https?:\/\/|data:[^,]*;base64,)./.test(output) ? [output] : [];
  if (typeof output !== 'object' || output === null || depth === MAX_OUTPUT_DEPTH) return [];
  if (Array.isArray(output)) return output.flatMap((item) => linksIn(item, depth + 1));
  const found = OUTPUT_KEYS.map((key) => linksIn((output as Metadata)[key], depth + 1));
  return found.find((links) => links.length > 0) ?? [];
}

function fileAt(link: string): WireImage {
  if (!link.startsWith('data:')) return { kind: 'url', url: link };
  const marker = link.indexOf(';base64,');
  const bytes = Buffer.from(link.slice(marker + ';base64,'.length), 'base64');
  return { kind: 'bytes', bytes, mime: link.slice('data:'.length, marker) };
}

async function start(
  host: ModelHost,
  config: WireConfig,
  { model, n = 1 }: { model: string; n?: number },
  { input, warnings }: ModelInput,
  context: WireContext,
): Promise<WireTask<HostedJob>> {
  return { task: { path: await host.submit(config, model, input, context), count: n }, warnings };
}

async function pollFiles(
  host: ModelHost,
  config: WireConfig,
  job: HostedJob,
  context: WireContext,
): Promise<(ImageWireResult & { images: [WireImage, ...WireImage[]] }) | WireTask<HostedJob>> {
  const finished = await host.check(config, job.path, context);
  if (!finished) return { task: job };
  // A model that shows its progress lists the previews first and the result last.
  const [first, ...others] = linksIn(finished.output).slice(-job.count).map(fileAt);
  if (!first) throw jobFailure(host.name, 'the job finished, but its output holds no file');
  return { images: [first, ...others], warnings: finished.warnings };
}

async function pollAudio(
  host: ModelHost,
  config: WireConfig,
  job: HostedJob,
  context: WireContext,
): Promise<AudioWireResult | WireTask<HostedJob>> {
  const result = await pollFiles(host, config, job, context);
  if ('task' in result) return result;
  const [file] = result.images;
  const audio = file.kind === 'url' ? { url: file.url } : { data: file.bytes, mimeType: file.mime };
  return { audio, warnings: result.warnings };
}

export function hostedImageWire(host: ModelHost): ImageWire {
  const wire: ImageWire<HostedJob> = {
    id: host.id,
    supports: ['seed'],
    // Many models make one picture whatever they are asked. A slot that knows better sets maxBatch.
    limits: () => ({ maxBatch: 1 }),
    generate: async (config, params, context) =>
      start(host, config, params, imageInput(params, host.images), context),
    poll: (config, job, context) => pollFiles(host, config, job, context),
  };
  return wire;
}

const SPEECH_NAMES: InputNames<SpeechParams> = {
  text: 'text',
  voice: 'voice',
  speed: 'speed',
  format: false,
  instructions: false,
};

export function hostedSpeechWire(host: ModelHost): SpeechWire {
  const wire: SpeechWire<HostedJob> = {
    id: host.id,
    // The slot may name an input for instructions. Where it does not, modelInput warns.
    supports: ['speed', 'instructions'],
    synthesize: async (config, params, context) =>
      start(host, config, params, modelInput(params, SPEECH_NAMES), context),
    poll: (config, job, context) => pollAudio(host, config, job, context),
  };
  return wire;
}

const MUSIC_NAMES: InputNames<MusicParams> = {
  prompt: 'prompt',
  lyrics: 'lyrics',
  durationSeconds: 'duration',
  seed: 'seed',
  instrumental: false,
  format: false,
};

export function hostedMusicWire(host: ModelHost): MusicWire {
  const wire: MusicWire<HostedJob> = {
    id: host.id,
    supports: ['seed'],
    compose: async (config, params, context) =>
      start(host, config, params, modelInput(params, MUSIC_NAMES), context),
    poll: (config, job, context) => pollAudio(host, config, job, context),
  };
  return wire;
}

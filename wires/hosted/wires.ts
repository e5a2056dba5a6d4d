import {
  type AudioWireResult,
  type ImageParams,
  MediaError,
  type MediaKind,
  type Metadata,
  type MusicParams,
  requestBody,
  type SoundParams,
  type SpeechParams,
  type VideoParams,
  type Wire,
  type WireBase,
  type WireConfig,
  type WireContext,
  type WireImage,
  type WireParams,
  type WireResult,
  type Wires,
  type WireTask,
} from '../../sdk/index.js';
import { findModel } from '../models.js';
import { jobFailure } from '../shared/failures.js';
import { dataUrl } from '../shared/pictures.js';
import { type InputSource, type ModelInput, modelInput, voiceChoices } from './inputs.js';

/** What a finished job returned, in its model's own shape. */
export interface JobOutput extends WireResult {
  output: unknown;
}

interface HostedJob {
  /** Under the slot's base URL. */
  path: string;
  /** How many files were asked for. */
  count: number;
  /** Absent in a task that 0.2 saved. */
  model?: string;
}

/** A service that runs other people's models as jobs. Its wires of every kind are made from this. */
export interface ModelHost extends InputSource {
  /** As people write it. */
  name: string;
  readFailure: WireBase<WireParams>['readFailure'];
  /** Throws for an id that is not of the host's form. */
  checkModel(model: string): void;
  /** Returns the job's path. */
  submit(config: WireConfig, model: string, input: Metadata, context: WireContext): Promise<string>;
  /** Returns nothing while the job runs, whatever previews it shows. */
  check(config: WireConfig, job: HostedJob, context: WireContext): Promise<JobOutput | undefined>;
}

type OutputFamily = 'image' | 'audio' | 'video';

/** Where models put their files, in the order we look. A song may come with a cover, and a video with a poster. */
const OUTPUT_KEYS: Record<OutputFamily, string[]> = {
  image: ['images', 'image', 'output', 'url'],
  audio: ['audio', 'audio_file', 'audio_url', 'audio_out', 'output', 'url'],
  video: ['video', 'videos', 'video_url', 'output', 'url'],
};

const MAX_OUTPUT_DEPTH = 4;

function linksIn(output: unknown, keys: string[], depth = 0): string[] {
  if (typeof output === 'string') return /^(https?:\/\/|data:[^,]*;base64,)./.test(output) ? [output] : [];
  if (typeof output !== 'object' || output === null || depth === MAX_OUTPUT_DEPTH) return [];
  if (Array.isArray(output)) return output.flatMap((item) => linksIn(item, keys, depth + 1));
  const found = keys.map((key) => linksIn((output as Metadata)[key], keys, depth + 1));
  return found.find((links) => links.length > 0) ?? [];
}

function fileAt(link: string): WireImage {
  if (!link.startsWith('data:')) return { kind: 'url', url: link };
  const marker = link.indexOf(';base64,');
  const bytes = Buffer.from(link.slice(marker + ';base64,'.length), 'base64');
  return { kind: 'bytes', bytes, mime: link.slice('data:'.length, marker) };
}

/** The last `count` files of a job's output. A model that shows its progress lists the previews first. */
export function filesIn(output: unknown, family: OutputFamily, count: number): WireImage[] {
  return linksIn(output, OUTPUT_KEYS[family]).slice(-count).map(fileAt);
}

/** The most that Replicate's own client puts into a request. */
const MAX_INLINE_IMAGE_BYTES = 10_000_000;

function imageFields({ prompt, negativePrompt, seed, quality, background, size, n }: ImageParams): Metadata {
  const shape = { size: size === 'auto' ? undefined : size, n: n > 1 ? n : undefined };
  return { prompt, negativePrompt, seed, quality, background, ...shape };
}

function speechFields({ text, voice, speed, format, instructions, language }: SpeechParams): Metadata {
  return { text, voice, speed, format, instructions, language };
}

function soundFields({ prompt, durationSeconds, seed, loop, format }: SoundParams): Metadata {
  return { prompt, durationSeconds, seed, loop, format };
}

function musicFields(params: MusicParams): Metadata {
  return { ...soundFields(params), lyrics: params.lyrics, instrumental: params.instrumental };
}

export function videoFields(params: VideoParams): Metadata {
  const { prompt, image, durationSeconds, aspectRatio, resolution, seed } = params;
  if (image && image.data.length > MAX_INLINE_IMAGE_BYTES) {
    const message = `"image" is over ${MAX_INLINE_IMAGE_BYTES / 1e6} MB, too large to send. Use a smaller picture.`;
    throw new MediaError('INVALID_REQUEST', message);
  }
  return { prompt, image: image && dataUrl(image), durationSeconds, aspectRatio, resolution, seed };
}

type Files = [WireImage, ...WireImage[]];

export function clipIn([file]: Files): AudioWireResult['audio'] {
  return file.kind === 'url' ? { url: file.url } : { data: file.bytes, mimeType: file.mime };
}

/** A wire whose `method` submits a job with these fields, and whose `poll` makes a result of the job's files. */
function jobWire<Method extends string, Params extends WireParams & { n?: number }, Result>(
  host: ModelHost,
  method: Method,
  fieldsOf: (params: Params) => Metadata,
  family: OutputFamily,
  toResult: (files: Files) => Result,
): Wire<Method, Params, Result, unknown> {
  async function prepare(config: WireConfig, params: Params, context: WireContext): Promise<ModelInput> {
    host.checkModel(params.model);
    return modelInput(host, [config, params, context], fieldsOf(params));
  }

  async function submit(config: WireConfig, params: Params, context: WireContext): Promise<WireTask> {
    const { model, n = 1 } = params;
    const { input, warnings, rest } = await prepare(config, params, context);
    const path = await host.submit(config, model, requestBody(rest, input), context);
    return { task: { path, count: n, model } satisfies HostedJob, warnings };
  }

  async function poll(config: WireConfig, job: HostedJob, context: WireContext): Promise<Result | WireTask> {
    const finished = await host.check(config, job, context);
    if (!finished) return { task: job };
    const { output, ...result } = finished;
    const [first, ...others] = filesIn(output, family, job.count);
    if (!first) throw jobFailure(host.name, 'the job finished, but its output holds no file');
    return { ...toResult([first, ...others]), ...result };
  }

  const main = { [method]: submit } as Record<Method, typeof submit>;
  return { id: host.id, readFailure: host.readFailure, prepare, poll, ...main };
}

/**
 * A host's wire for each kind. `supports` lists what some model, or a slot's `inputNames`, can honour.
 * Where this model cannot, building its input gives the warning or the refusal.
 */
export function hostedWires(host: ModelHost): {
  [Kind in Exclude<MediaKind, 'transcription'>]: NonNullable<Wires[Kind]>[number];
} {
  const audioIn = (files: Files): AudioWireResult => ({ audio: clipIn(files) });
  return {
    image: {
      ...jobWire(host, 'generate', imageFields, 'image', (images) => ({ images })),
      supports: ['seed'],
      // Many models make one picture whatever they are asked. A slot that knows better sets maxBatch.
      limits: (model) => ({ maxBatch: 1, ...findModel(host.id, model)?.limits }),
    },
    speech: {
      ...jobWire(host, 'synthesize', speechFields, 'audio', audioIn),
      supports: ['speed', 'instructions'],
      limits: (model) => ({ ...findModel(host.id, model)?.limits }),
      voices: (config, { model }, context) => voiceChoices(host, config, model, context),
    },
    music: { ...jobWire(host, 'compose', musicFields, 'audio', audioIn), supports: ['seed', 'loop'] },
    sound: { ...jobWire(host, 'compose', soundFields, 'audio', audioIn), supports: ['seed', 'loop'] },
    video: {
      ...jobWire(host, 'render', videoFields, 'video', (files) => ({ video: clipIn(files) })),
      supports: ['seed', 'image'],
    },
  };
}

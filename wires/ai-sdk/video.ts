import {
  ignoredInputs,
  MediaError,
  type Metadata,
  type VideoParams,
  type VideoWire,
  type VideoWireResult,
  type WireConfig,
  type WireContext,
  type WireTask,
} from '../../sdk/index.js';
import { reasonInWords, replyFailure } from '../../sdk/reply-failure.js';
import { MODEL_FAILURES, modelFailure } from '../fal/queue.js';
import type { WireCall } from '../hosted/inputs.js';
import { clipIn, filesIn, videoFields } from '../hosted/wires.js';
import { BY_NAME, outcomeOf, prediction } from '../replicate/predictions.js';
import { type FailedReply, jobFailure, jsonAs, underRuleOf } from '../shared/failures.js';
import { pixelsOf } from '../shared/pictures.js';
import {
  type AiSdkWarning,
  bytesOf,
  describeWarning,
  fileOf,
  fingerprintOf,
  hostedOptions,
  providerOf,
  submit,
} from './model.js';
import { callError, readModelError, type SeenRequest, watchRequests } from './model-failure.js';

/** An AI SDK 7 video model, such as `fal.video(…)`. */
export interface AiSdkVideoModel {
  readonly specificationVersion: 'v4';
  readonly provider: string;
  readonly modelId: string;
  doStart?(options: never): PromiseLike<{ operation: unknown; warnings: readonly AiSdkWarning[] }>;
  doStatus?(options: never): PromiseLike<
    | { status: 'pending' }
    | { status: 'error'; error: string; response?: { headers?: Record<string, string> } }
    | {
        status: 'completed';
        videos: readonly { mediaType: string; url?: string; data?: string | Uint8Array }[];
        warnings: readonly AiSdkWarning[];
      }
  >;
}

type Resumable = Required<AiSdkVideoModel>;
type Status = Awaited<ReturnType<Resumable['doStatus']>>;
type ErrorStatus = Extract<Status, { status: 'error' }>;
type VideoTask = { operation: unknown; failedPolls?: number };
type Polled = VideoWireResult | WireTask<VideoTask>;

/** Polls slow down as they go, so these take several seconds, which outlasts a blip. */
const MAX_FAILED_POLLS = 5;

/** The AI SDK takes pixels, and its providers turn exactly these back into a class. */
const RESOLUTIONS = new Map([
  ['480p', '832x480'],
  ['720p', '1280x720'],
  ['1080p', '1920x1080'],
  ['4k', '3840x2160'],
]);

/** The AI SDK's own words for a reply that it did not get, or could not read. */
const UNREAD_REPLY = /^(Cannot connect to API|Failed to process|Invalid JSON response)/;
/** How provider packages name the error for a job that ended with no video. */
const NO_VIDEO = /_VIDEO_GENERATION_ERROR$/;
const KEY_IN_QUERY = /[?&](key|api[_-]?key|access_token)=/i;

function isResumable(model: AiSdkVideoModel): model is Resumable {
  return typeof model.doStart === 'function' && typeof model.doStatus === 'function';
}

/** The options that say what to film. */
async function optionsFor(
  model: Resumable,
  call: WireCall<VideoParams>,
): Promise<{ options: Metadata; warnings: string[] }> {
  const [, params] = call;
  const hosted = await hostedOptions(model, call, () => videoFields(params));
  if (hosted) return hosted;
  const { prompt, aspectRatio, durationSeconds: duration, seed, image, resolution: asked } = params;
  const resolution = pixelsOf(asked) ? asked : RESOLUTIONS.get(asked?.toLowerCase() ?? '');
  return {
    options: { prompt, aspectRatio, duration, seed, resolution, image: image && fileOf(image) },
    warnings: resolution ? [] : ignoredInputs(params, ['resolution']),
  };
}

/** The error for a job that its provider reports as failed, with that provider's rule for the bill. */
function endedJob(model: Resumable, words: string): MediaError {
  const failure = jobFailure(model.modelId, words, reasonInWords(words));
  const provider = providerOf(model);
  if (provider === 'replicate' && (!BY_NAME.test(model.modelId) || words.endsWith('was canceled')))
    return failure;
  return underRuleOf(provider === 'alibaba' ? 'dashscope' : provider, failure, model.modelId);
}

/**
 * fal's package polls the result, which replays a failed model's reply for ever. Only fal's own header proves that this
 * is the model's failure and not the queue's. Without it, the job is given up when the reply keeps coming.
 */
function afterFalError(task: VideoTask, reply: FailedReply): Polled {
  if (reply.headers.has('x-fal-error-type')) throw modelFailure(reply);
  if (reply.status === 422 || !MODEL_FAILURES.includes(reply.status)) {
    throw replyFailure(reply.status, reply.headers, reply.body);
  }
  const failedPolls = (task.failedPolls ?? 0) + 1;
  if (failedPolls < MAX_FAILED_POLLS) return { task: { ...task, failedPolls } };
  throw jobFailure('fal', `HTTP ${reply.status} on ${failedPolls} polls in a row: ${reply.body}`);
}

/** Replicate's package cannot read an `aborted` prediction, or an output that is a list. */
async function afterThrow(model: Resumable, error: unknown): Promise<Polled> {
  if (error instanceof Error && NO_VIDEO.test(error.name)) {
    // These are thrown for a job that succeeded, too. Only Veo's stands for a clip that was filtered.
    throw providerOf(model) === 'google'
      ? endedJob(model, error.message)
      : jobFailure(model.modelId, error.message);
  }
  const { statusCode, responseBody = '' } = callError.parse(error);
  const state = providerOf(model) === 'replicate' && statusCode === 200 && jsonAs(responseBody, prediction);
  const finished = state && (await outcomeOf(state, async () => BY_NAME.test(model.modelId)));
  if (!finished) throw readModelError(error, providerOf(model));
  const [file] = filesIn(finished.output, 'video', 1);
  if (!file) throw jobFailure(model.modelId, 'its output holds no file');
  return { video: clipIn([file]) };
}

/** fal's package reports a poll that failed as a job that failed, which would give up a paid job. */
function afterError(
  model: Resumable,
  task: VideoTask,
  { error: body, response }: ErrorStatus,
  poll?: SeenRequest,
): Polled {
  if (poll?.status && poll.status >= 400) {
    return afterFalError(task, { status: poll.status, headers: new Headers(response?.headers), body });
  }
  if (!UNREAD_REPLY.test(body)) throw endedJob(model, body);
  throw new MediaError('PROVIDER_FAILED', `A poll failed (${body}).`, { transient: true });
}

/** Links are saved in the ledger, so one that holds a key, as Google's does, is fetched at once instead. */
async function videoAt(
  url: string,
  mimeType: string,
  { apiKey, signal }: WireConfig,
  context: WireContext,
): Promise<VideoWireResult['video']> {
  const holdsKey = KEY_IN_QUERY.test(url) || (apiKey && url.includes(apiKey));
  if (!holdsKey) return { url };
  const response = await context.fetch(url, { signal });
  if (response.ok) return { data: new Uint8Array(await response.arrayBuffer()), mimeType };
  // The body is left out, as it may quote the key.
  throw replyFailure(response.status, response.headers, 'the video could not be downloaded');
}

async function pollOnce(
  model: Resumable,
  [config, task, context]: WireCall<VideoTask>,
  seen: readonly SeenRequest[],
): Promise<Polled> {
  const { headers, signal } = config;
  const { operation } = task;
  let status: Status;
  try {
    status = await model.doStatus({ operation, headers, abortSignal: signal } as never);
  } catch (error) {
    return afterThrow(model, error);
  }
  if (status.status === 'error') return afterError(model, task, status, seen.at(-1));
  if (status.status === 'pending') return { task: { operation } };
  const warnings = status.warnings.map(describeWarning);
  const { url, data, mediaType: mimeType = '' } = status.videos[0] ?? {};
  if (data) return { video: { data: bytesOf(data), mimeType }, warnings };
  if (url) return { video: await videoAt(url, mimeType, config, context), warnings };
  throw jobFailure(model.modelId, 'it returned neither a file nor a link');
}

/** Makes a video wire of an AI SDK 7 model. Its jobs are tasks, so they resume in another process. */
export function aiSdkVideoWire(
  id: string,
  model: AiSdkVideoModel,
): VideoWire<{ operation: unknown; failedPolls?: number }> {
  const fingerprint = fingerprintOf(model);
  if (!isResumable(model)) {
    const remedy = 'Use a model from AI SDK 7 that has doStart and doStatus.';
    throw new MediaError('CONFIG_ERROR', `A job of ${model.modelId} could not be resumed. ${remedy}`);
  }
  return {
    id,
    supports: ['image', 'seed'],
    fingerprint,
    // Vercel's gateway answers a repeated key with the first job. No other provider promises that.
    idempotent: model.provider === 'gateway',

    prepare: (...call) => optionsFor(model, call),

    async render(...call) {
      const { options, warnings } = await optionsFor(model, call);
      const started = await submit(model, model.doStart, call, { ...options, n: 1 });
      return { task: { operation: started.result.operation }, warnings: [...started.warnings, ...warnings] };
    },

    poll: (config, task, context) =>
      watchRequests(config.signal, (seen) => pollOnce(model, [config, task, context], seen)),
  };
}

import {
  type ImageParams,
  type ImageWire,
  type ImageWireResult,
  ignoredInputs,
  MediaError,
  type Metadata,
  readJson,
  type VideoParams,
  type VideoWire,
  wireSettings,
  z,
} from '../../sdk/index.js';
import { findModel } from '../models.js';
import { dataUrl, pixelsOf } from '../shared/pictures.js';
import {
  askAbout,
  type DashscopeTask,
  dashscopeApi,
  dashscopeBody,
  dashscopeFailure,
  describeProblem,
  hasSucceeded,
  problem,
  startTask,
  taskFailure,
  taskState,
  wanVersion,
} from './api.js';

interface WanRequest {
  path: string;
  body: Metadata;
  warnings: string[];
}

const ROUTES = {
  text2image: 'text2image/image-synthesis',
  'image-generation': 'image-generation/generation',
  'multimodal-generation': 'multimodal-generation/generation',
};

type Endpoint = keyof typeof ROUTES;

const settingsSchema = z.object({ endpoint: z.enum(Object.keys(ROUTES) as Endpoint[]).optional() });

/** Of these families, only `qwen-image` and `qwen-image-plus` themselves run as tasks. */
const SYNCHRONOUS_ONLY = /^(qwen-image-(?!plus$)|z-image)/i;

/** Wan 2.6 moved to another route, and from a prompt to a list of messages. */
function usualEndpoint(model: string, version: number): Endpoint {
  if (SYNCHRONOUS_ONLY.test(model)) return 'multimodal-generation';
  return version >= 2.6 ? 'image-generation' : 'text2image';
}

function imageRequest(params: ImageParams): WanRequest & { isAsync: boolean } {
  const { model, prompt, n, seed, size } = params;
  const version = wanVersion(model) ?? 0;
  const [settings, rest] = wireSettings(params, settingsSchema);
  const endpoint = settings.endpoint ?? usualEndpoint(model, version);

  const warnings = ignoredInputs(params, ['quality', 'background']);
  const negative = { negative_prompt: version >= 2.7 ? undefined : params.negativePrompt };
  if (version >= 2.7) warnings.push(...ignoredInputs(params, ['negativePrompt']));
  const promptLength = findModel('dashscope', model)?.promptLength;
  if (promptLength !== undefined && [...prompt].length > promptLength) {
    const cause = `${model} reads only the first ${promptLength} characters of a prompt, so nothing was sent.`;
    throw new MediaError('INVALID_REQUEST', `${cause} Shorten it, or use another model.`);
  }

  // `n` is always sent: most of these models would otherwise make, and bill, four pictures.
  const parameters = { n, seed, size: size === 'auto' ? undefined : size?.replace(/(?<=\d)x(?=\d)/i, '*') };
  const fields =
    endpoint === 'text2image'
      ? { input: { prompt, ...negative }, parameters }
      : {
          input: { messages: [{ role: 'user', content: [{ text: prompt }] }] },
          parameters: { ...parameters, ...negative },
        };
  return {
    path: `/services/aigc/${ROUTES[endpoint]}`,
    isAsync: endpoint !== 'multimodal-generation',
    body: dashscopeBody(rest, fields),
    warnings,
  };
}

const link = z.string().nullish();
const choice = z.object({ message: z.object({ content: z.array(z.object({ image: link })) }) });
const outputSchema = problem.extend({
  results: z.array(problem.extend({ url: link })).nullish(),
  choices: z.array(choice.nullable().catch(null)).nullish(),
});
const directReply = z.object({ output: outputSchema });
const imagePoll = z.object({
  output: outputSchema.extend({
    ...taskState.shape,
    task_metrics: z
      .object({ TOTAL: z.number().min(1), SUCCEEDED: z.number() })
      .optional()
      .catch(undefined),
  }),
});

function resultOf(output: z.infer<typeof outputSchema>): ImageWireResult {
  const parts = output.choices?.flatMap((item) => item?.message.content ?? []) ?? [];
  const links = [...(output.results ?? []).map((item) => item.url), ...parts.map((part) => part.image)];
  const images = links.flatMap((url) => (url ? [{ kind: 'url' as const, url }] : []));
  const spoiled = output.results?.filter((item) => item.code) ?? [];
  if (images.length === 0) {
    // A link that is there but still empty may yet be filled in, and the task is paid for.
    const mayCome = spoiled.length === 0 && links.includes('');
    throw taskFailure('returned no picture', spoiled[0] ?? output, mayCome);
  }
  const warnings = spoiled.map((item) => `DashScope left out a picture: ${describeProblem(item)}.`);
  return { images, warnings, usage: { images: images.length } };
}

/** `dashscope-wan`: Alibaba's Wan and Qwen image models, as tasks where the model has them. */
export const dashscopeWan: ImageWire<DashscopeTask> = {
  id: 'dashscope-wan',
  supports: ['seed'],
  limits: (model) => ({ maxBatch: 4, ...findModel('dashscope', model)?.limits }),
  readFailure: dashscopeFailure,

  async generate(config, params, context) {
    const api = dashscopeApi(config, context);
    const { path, body, isAsync, warnings } = imageRequest(params);
    if (isAsync) return { task: await startTask(api, path, body), warnings };
    const result = resultOf((await readJson(await api.post(path, body), directReply)).output);
    return { ...result, warnings: warnings.concat(result.warnings ?? []) };
  },

  async poll(config, task, context) {
    const { output } = await readJson(await askAbout(dashscopeApi(config, context), task), imagePoll);
    if (hasSucceeded(output)) return resultOf(output);
    const { task_metrics: metrics } = output;
    return { task, percent: metrics && (100 * metrics.SUCCEEDED) / metrics.TOTAL };
  },
};

/** Up to Wan 2.6, a model that starts from text takes one of these, in place of a class and a ratio. */
const SIZES = new Map([
  ['480P 16:9', '832*480'],
  ['480P 9:16', '480*832'],
  ['480P 1:1', '624*624'],
  ['720P 16:9', '1280*720'],
  ['720P 9:16', '720*1280'],
  ['720P 1:1', '960*960'],
  ['720P 4:3', '1088*832'],
  ['720P 3:4', '832*1088'],
  ['1080P 16:9', '1920*1080'],
  ['1080P 9:16', '1080*1920'],
  ['1080P 1:1', '1440*1440'],
  ['1080P 4:3', '1632*1248'],
  ['1080P 3:4', '1248*1632'],
]);

function sizeOf({ model, resolution, aspectRatio }: VideoParams, version: number): string | undefined {
  if (resolution === undefined && aspectRatio === undefined) return undefined;
  if (pixelsOf(resolution)) return resolution?.replace('x', '*');
  const modelsOwn = version <= 2.1 ? '720P' : '1080P';
  const shape = `${resolution?.toUpperCase() ?? modelsOwn} ${aspectRatio ?? '16:9'}`;
  const size = SIZES.get(shape);
  if (size) return size;
  const known = [...SIZES.keys()].join(', ');
  throw new MediaError('INVALID_REQUEST', `${model} has no size for ${shape}. Use one of ${known}.`);
}

function firstFrame({ model, image }: VideoParams, takesMedia: boolean): Metadata {
  if (!image) return {};
  // Such a model would bill a video that has nothing to do with the picture.
  if (/t2v/i.test(model)) {
    throw new MediaError('INVALID_REQUEST', `${model} cannot start from a picture. Use an "i2v" model.`);
  }
  const url = dataUrl(image);
  if (takesMedia) return { media: [{ type: 'first_frame', url }] };
  return /kf2v/i.test(model) ? { first_frame_url: url } : { img_url: url };
}

/** Wan 2.7 changed how the first frame and the shape are given. Other families follow the newer form. */
export function videoRequest(params: VideoParams): WanRequest {
  const { model, prompt, durationSeconds, resolution, aspectRatio, seed } = params;
  const version = wanVersion(model) ?? Number.POSITIVE_INFINITY;
  const isNewer = version >= 2.7;
  // These take their shape from the picture.
  const followsPicture = /i2v|kf2v/i.test(model);

  const shape =
    isNewer || followsPicture
      ? { resolution: resolution?.toUpperCase(), ratio: followsPicture ? undefined : aspectRatio }
      : { size: sizeOf(params, version) };
  const isRatioUnused = followsPicture || (!isNewer && pixelsOf(resolution));
  const warnings = isRatioUnused ? ignoredInputs(params, ['aspectRatio']) : [];
  const duration = durationSeconds && Math.max(1, Math.round(durationSeconds));
  if (duration !== durationSeconds) {
    warnings.push(`"durationSeconds" was sent as ${duration}: ${model} takes whole seconds.`);
  }

  return {
    path: `/services/aigc/${/kf2v/i.test(model) ? 'image2video' : 'video-generation'}/video-synthesis`,
    body: dashscopeBody(params, {
      input: { prompt, ...firstFrame(params, isNewer) },
      parameters: { duration, seed, ...shape },
    }),
    warnings,
  };
}

const seconds = z.number().positive().optional();
const videoPoll = z.object({
  output: taskState.extend({ video_url: z.string().nullish() }),
  // The seconds that are billed: `video_duration` up to Wan 2.5, and `duration` since.
  usage: z.object({ duration: seconds, video_duration: seconds }).catch({}),
});

/** `dashscope-wan`: Alibaba's Wan video models, as tasks that survive a restart. */
export const dashscopeVideo: VideoWire<DashscopeTask> = {
  id: 'dashscope-wan',
  supports: ['image', 'seed'],
  readFailure: dashscopeFailure,

  async render(config, params, context) {
    const { path, body, warnings } = videoRequest(params);
    return { task: await startTask(dashscopeApi(config, context), path, body), warnings };
  },

  async poll(config, task, context) {
    const { output, usage } = await readJson(await askAbout(dashscopeApi(config, context), task), videoPoll);
    if (!hasSucceeded(output)) return { task };
    const { video_url: url } = output;
    // A link that is there but still empty may yet be filled in, and the task is paid for.
    if (!url) throw taskFailure('returned no video', output, url === '');
    return { video: { url }, usage: { seconds: usage.duration ?? usage.video_duration } };
  },
};

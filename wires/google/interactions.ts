import { base64Of } from '../../sdk/base64.js';
import {
  type AudioWireResult,
  base64Bytes,
  ignoredInputs,
  type Metadata,
  type MusicParams,
  type MusicWire,
  readJson,
  requestBody,
  type Usage,
  type VideoParams,
  type VideoWire,
  type VideoWireResult,
  type WireTask,
  z,
} from '../../sdk/index.js';
import { jobFailure, underRuleOf } from '../shared/failures.js';
import {
  geminiApi,
  geminiAuth,
  geminiModel,
  geminiRoot,
  geminiUsage,
  readGeminiFailure,
  reasonOfCode,
} from './api.js';

/** Google adds statuses. One that is not here is taken as still running, since the job is paid for. */
const FINAL_STATUSES = [
  'completed',
  'failed',
  'cancelled',
  'incomplete',
  'budget_exceeded',
  'requires_action',
  'requires_continuation',
];

const problem = z.object({ code: z.coerce.string().optional(), message: z.string().optional() });

const content = z.object({
  type: z.string(),
  text: z.string().optional(),
  data: base64Bytes.optional(),
  uri: z.string().optional(),
  mime_type: z.string().optional(),
});

const interaction = z.object({
  id: z.string().optional(),
  model: z.string().catch(''),
  status: z.string(),
  errors: z.array(problem).default([]),
  steps: z
    .array(z.object({ type: z.string(), content: z.array(content).optional(), error: problem.optional() }))
    .default([]),
  usage: geminiUsage,
});

/** It has `data`, or else `uri`. */
interface GeneratedFile {
  data?: Uint8Array;
  uri?: string;
  mimeType?: string;
  usage?: Usage;
}

function interactionPath(id: string): string {
  return `/interactions/${encodeURIComponent(id)}?stream=false`;
}

/** Reads a reply of the Interactions API: the id to ask about again, or the file of that type that was made. */
async function readInteraction(
  response: Response,
  provider: string,
  type: 'audio' | 'video',
): Promise<{ runningId: string } | GeneratedFile> {
  const { id, model, status, errors, steps, usage } = await readJson(response, interaction);
  if (id && !FINAL_STATUSES.includes(status)) return { runningId: id };

  const output = steps.filter((step) => step.type === 'model_output');
  const contents = output.flatMap((step) => step.content ?? []);
  const file = contents.findLast((item) => item.type === type);
  if (status !== 'completed' || !(file?.data || file?.uri)) {
    const problems = [...errors, ...output.flatMap(({ error }) => error ?? [])];
    const said = [status, ...problems.map(({ message }) => message), ...contents.map(({ text }) => text)];
    const reason = problems.map(({ code }) => reasonOfCode(code)).find(Boolean);
    const failure = jobFailure(provider, said.filter(Boolean).join(': '), reason);
    throw underRuleOf('google', failure, model);
  }
  return { data: file.data, uri: file.uri, mimeType: file.mime_type, usage };
}

const CLIP_SECONDS = 30;

async function musicIn(response: Response): Promise<AudioWireResult | WireTask<string>> {
  const interaction = await readInteraction(response, 'Lyria', 'audio');
  if ('runningId' in interaction) return { task: interaction.runningId };
  const { data, mimeType = 'audio/mpeg', usage } = interaction;
  if (!data) throw jobFailure('Lyria', 'its reply names a file, but does not hold it');
  return { audio: { data, mimeType }, usage };
}

/** Lyria has no fields for length or vocals. It reads them from the prompt. */
function directions({ prompt, lyrics, instrumental }: MusicParams, seconds: number | undefined): string {
  return [
    prompt,
    seconds && `Length: ${seconds} seconds.`,
    instrumental && 'Instrumental only, no vocals.',
    lyrics && `Lyrics:\n${lyrics}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Google's Lyria models. The result is always MP3. */
export const lyriaMusic: MusicWire<string> = {
  id: 'lyria',
  readFailure: readGeminiFailure,

  async compose(config, params, context) {
    const isClip = params.model.includes('-clip');
    const input = directions(params, isClip ? undefined : params.durationSeconds);
    const body = requestBody(params, { model: geminiModel(params.model), input });
    const warnings = params.format === 'mp3' ? [] : ignoredInputs(params, ['format']);
    const isOtherLength = isClip && params.durationSeconds !== CLIP_SECONDS;
    if (isOtherLength) warnings.unshift(...ignoredInputs(params, ['durationSeconds']));
    return { ...(await musicIn(await geminiApi(config, context).post('/interactions', body))), warnings };
  },

  async poll(config, id, context) {
    return musicIn(await geminiApi(config, context).get(interactionPath(id)));
  },
};

/** First the interaction runs. Then the file that it made is prepared for download. */
type VideoJob = { interactionId: string } | { fileId: string; usage?: Usage };

const storedFile = z.object({
  state: z.string(),
  error: z.object({ message: z.string().optional() }).optional(),
});

function videoRequest(params: VideoParams): Metadata {
  const { prompt, image, durationSeconds, seed } = params;
  const firstFrame = image && { type: 'image', mime_type: image.mimeType, data: base64Of(image.data) };
  // Unless it is told the task, the model may take the picture as a mere reference.
  const generationConfig = { seed, video_config: image && { task: 'image_to_video' } };
  return requestBody(params, {
    model: geminiModel(params.model),
    input: firstFrame ? [firstFrame, { type: 'text', text: prompt }] : prompt,
    // Otherwise the request lasts as long as the work, and a crash loses the job.
    background: true,
    response_format: {
      type: 'video',
      delivery: 'uri',
      aspect_ratio: params.aspectRatio,
      resolution: params.resolution?.toLowerCase(),
      duration: durationSeconds && `${durationSeconds}s`,
    },
    generation_config: image || seed !== undefined ? generationConfig : undefined,
  });
}

async function videoIn(response: Response): Promise<VideoWireResult | WireTask<VideoJob>> {
  const interaction = await readInteraction(response, 'Gemini', 'video');
  if ('runningId' in interaction) return { task: { interactionId: interaction.runningId } };
  const { data, uri, mimeType = 'video/mp4', usage } = interaction;
  // A poll may hold the file itself, though a link was asked for.
  if (data) return { video: { data, mimeType }, usage };
  // Only the id is kept: the link may name another host, or hold a key.
  const fileId = /(?:^|\/)files\/([\w-]+)/.exec(uri ?? '')?.[1];
  if (!fileId) throw jobFailure('Gemini', 'the video is not in its Files API');
  return { task: { fileId, usage } };
}

/** Gemini's Omni video models. */
export const geminiVideo: VideoWire<VideoJob> = {
  id: 'gemini-video',
  supports: ['image', 'seed'],
  readFailure: readGeminiFailure,
  downloadAuth: geminiAuth,

  async render(config, params, context) {
    return videoIn(await geminiApi(config, context).post('/interactions', videoRequest(params)));
  },

  async poll(config, job, context) {
    const api = geminiApi(config, context);
    if ('interactionId' in job) return videoIn(await api.get(interactionPath(job.interactionId)));

    const path = `/files/${job.fileId}`;
    const { state, error } = await readJson(await api.get(path), storedFile);
    if (state === 'FAILED') throw jobFailure('Gemini', error?.message ?? 'the file could not be prepared');
    if (state !== 'ACTIVE') return { task: job };
    return { video: { url: `${geminiRoot(config.baseUrl)}${path}:download?alt=media` }, usage: job.usage };
  },
};

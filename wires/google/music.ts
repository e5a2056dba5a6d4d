import {
  type AudioWireResult,
  base64Bytes,
  ignoredInputs,
  type MusicParams,
  type MusicWire,
  readJson,
  requestBody,
  type WireTask,
  z,
} from '../../sdk/index.js';
import { jobFailure } from '../shared/job-failure.js';
import { geminiApi, geminiModel } from './api.js';

const CLIP_SECONDS = 30;

const problem = z.object({ message: z.string().optional() });

const content = z.object({
  type: z.string(),
  text: z.string().optional(),
  data: base64Bytes.optional(),
  mime_type: z.string().optional(),
});

const interaction = z.object({
  id: z.string().optional(),
  status: z.string(),
  errors: z.array(problem).default([]),
  steps: z
    .array(z.object({ type: z.string(), content: z.array(content).optional(), error: problem.optional() }))
    .default([]),
  usage: z
    .object({ total_input_tokens: z.number(), total_output_tokens: z.number() })
    .partial()
    .optional()
    .catch(undefined),
});

async function outcome(response: Response): Promise<AudioWireResult | WireTask<string>> {
  const { id, status, errors, steps, usage } = await readJson(response, interaction);
  if (id && (status === 'queued' || status === 'in_progress')) return { task: id };

  const output = steps.filter(({ type }) => type === 'model_output');
  const contents = output.flatMap((step) => step.content ?? []);
  const audio = contents.findLast(({ type }) => type === 'audio');
  if (status !== 'completed' || !audio?.data) {
    const problems = [...errors, ...output.map(({ error }) => error)].map((error) => error?.message);
    const said = [status, ...problems, ...contents.map(({ text }) => text)];
    throw jobFailure('Lyria', said.filter(Boolean).join(': '));
  }
  return {
    audio: { data: audio.data, mimeType: audio.mime_type ?? 'audio/mpeg' },
    usage: usage && { inputTokens: usage.total_input_tokens, outputTokens: usage.total_output_tokens },
  };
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

/** Google's Lyria models, through the Interactions API. The result is always MP3. */
export const lyriaMusic: MusicWire<string> = {
  id: 'lyria',

  async compose(config, params, context) {
    const isClip = params.model.includes('-clip');
    const input = directions(params, isClip ? undefined : params.durationSeconds);
    const body = requestBody(params, { model: geminiModel(params.model), input });
    const warnings = [
      ...(isClip && params.durationSeconds !== CLIP_SECONDS
        ? ignoredInputs(params, ['durationSeconds'])
        : []),
      ...(params.format === 'mp3' ? [] : ignoredInputs(params, ['format'])),
    ];
    return { ...(await outcome(await geminiApi(config, context).post('/interactions', body))), warnings };
  },

  async poll(config, id, context) {
    return outcome(await geminiApi(config, context).get(`/interactions/${encodeURIComponent(id)}`));
  },
};

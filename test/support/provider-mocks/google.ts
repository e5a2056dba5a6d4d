import { Hono } from 'hono';
import { sampleMp3, samplePng, sampleWav } from 'mediawire/testing';
import { z } from 'zod';
import { base64, keyIn, linkedFile, samplePcm } from './mock-app.js';

const part = z.object({ speechMetadata: z.object({ speaker: z.string().optional() }).optional() });

const speechConfig = z
  .object({
    voiceConfig: z.object().optional(),
    multiSpeakerVoiceConfig: z
      .object({ speakerVoiceConfigs: z.array(z.object({ speaker: z.string() })).length(2) })
      .optional(),
  })
  .refine(
    (config) => !(config.voiceConfig && config.multiSpeakerVoiceConfig),
    'Choose one voice or two, not both.',
  );

const generation = z.object({
  contents: z.tuple([z.object({ role: z.literal('user'), parts: z.array(part).min(1) })]),
  generationConfig: z.object({
    responseModalities: z.tuple([z.enum(['IMAGE', 'AUDIO'])]),
    speechConfig: speechConfig.optional(),
  }),
});

const interaction = z.object({
  model: z.string(),
  input: z.union([z.string(), z.array(z.object({ type: z.string() }))]),
  response_format: z.object({ type: z.string() }).optional(),
});

const isEarlyModel = (model: string) => /2\.5|3\.1/.test(model);

function lacksSpeaker({ contents, generationConfig }: z.infer<typeof generation>) {
  const voices = generationConfig.speechConfig?.multiSpeakerVoiceConfig?.speakerVoiceConfigs;
  const speakers = voices?.map(({ speaker }) => speaker);
  return (
    speakers &&
    contents[0].parts.some(({ speechMetadata }) => !speakers.includes(speechMetadata?.speaker ?? ''))
  );
}

const completed = (id: string, content: object[]) => ({
  id,
  status: 'completed',
  steps: [{ type: 'model_output', content }],
});

function inlineFile(modality: string, model: string, seed: string) {
  if (modality === 'IMAGE') return { mimeType: 'image/png', data: base64(samplePng(seed)) };
  return isEarlyModel(model)
    ? { mimeType: 'audio/L16;codec=pcm;rate=24000', data: base64(samplePcm(seed)) }
    : { mimeType: 'audio/wav', data: base64(sampleWav(seed)) };
}

/** A video's interaction, and then its file, are each unfinished on their first poll. */
export function google() {
  const pollsOfVideo = new Map<string, { interaction: number; file: number }>();
  const notFound = { error: { code: 'not_found', message: 'Not found.' } };
  const key = keyIn('x-goog-api-key');

  const api = new Hono()
    .post('/models/:call{.+:generateContent}', key, async (c) => {
      const model = c.req.param('call');
      const request = generation.parse(await c.req.json());
      if (!isEarlyModel(model) && lacksSpeaker(request)) {
        const error = {
          code: 400,
          status: 'INVALID_ARGUMENT',
          message: 'Each part needs one of the speakers.',
        };
        return c.json({ error }, 400);
      }
      const inlineData = inlineFile(
        request.generationConfig.responseModalities[0],
        model,
        crypto.randomUUID(),
      );
      return c.json({
        candidates: [{ content: { role: 'model', parts: [{ inlineData }] }, finishReason: 'STOP' }],
        usageMetadata: { promptTokenCount: 7, candidatesTokenCount: 1290, totalTokenCount: 1297 },
      });
    })
    .post('/interactions', key, async (c) => {
      const { response_format } = interaction.parse(await c.req.json());
      const id = crypto.randomUUID().replaceAll('-', '');
      if (response_format?.type === 'video') {
        pollsOfVideo.set(id, { interaction: 0, file: 0 });
        return c.json({ id, status: 'in_progress' });
      }
      const song = { type: 'audio', mime_type: 'audio/mpeg', data: base64(sampleMp3(id)) };
      return c.json(completed(id, [{ type: 'text', text: '[Verse]' }, song]));
    })
    .get('/interactions/:id', key, (c) => {
      const id = c.req.param('id');
      const polls = pollsOfVideo.get(id);
      if (!polls) return c.json(notFound, 404);
      if (polls.interaction++ === 0) return c.json({ id, status: 'in_progress' });
      // Google's own host, whatever address the request came by.
      const uri = `https://generativelanguage.googleapis.com/v1beta/files/${id}:download?alt=media`;
      const usage = { total_input_tokens: 7, total_output_tokens: 5000 };
      return c.json({ ...completed(id, [{ type: 'video', mime_type: 'video/mp4', uri }]), usage });
    })
    .get('/files/:name', key, (c) => {
      const [id = '', method] = c.req.param('name').split(':');
      const polls = pollsOfVideo.get(id);
      if (!polls) return c.json(notFound, 404);
      if (!method)
        return c.json({ name: `files/${id}`, state: polls.file++ === 0 ? 'PROCESSING' : 'ACTIVE' });
      return polls.file > 1 && c.req.query('alt') === 'media'
        ? linkedFile(`${id}.mp4`)
        : c.json(notFound, 404);
    });
  return new Hono().route('/v1beta', api).route('/v1', api);
}

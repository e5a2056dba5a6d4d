import { Hono } from 'hono';
import { z } from 'zod';
import { sampleMp3, samplePng, sampleWav } from '../../../runtime/testing/sample-media.js';
import { base64, keyIn, samplePcm } from './mock-app.js';

const generation = z.object({
  contents: z.array(z.object({ role: z.literal('user'), parts: z.array(z.looseObject({})).min(1) })),
  generationConfig: z.looseObject({ responseModalities: z.tuple([z.enum(['IMAGE', 'AUDIO'])]) }),
});

function inlineFile(modality: string, model: string, seed: string) {
  if (modality === 'IMAGE') return { mimeType: 'image/png', data: base64(samplePng(seed)) };
  return /2\.5|3\.1/.test(model)
    ? { mimeType: 'audio/L16;codec=pcm;rate=24000', data: base64(samplePcm(seed)) }
    : { mimeType: 'audio/wav', data: base64(sampleWav(seed)) };
}

export const google = () =>
  new Hono()
    .use('/v1beta/*', keyIn('x-goog-api-key'))
    .post('/v1beta/models/:call{.+:generateContent}', async (c) => {
      const [modality] = generation.parse(await c.req.json()).generationConfig.responseModalities;
      const inlineData = inlineFile(modality, c.req.param('call'), crypto.randomUUID());
      return c.json({
        candidates: [{ content: { role: 'model', parts: [{ inlineData }] }, finishReason: 'STOP' }],
        usageMetadata: { promptTokenCount: 7, candidatesTokenCount: 1290, totalTokenCount: 1297 },
      });
    })
    .post('/v1beta/interactions', async (c) => {
      const { model } = z.object({ model: z.string(), input: z.string() }).parse(await c.req.json());
      const id = crypto.randomUUID();
      const content = [
        { type: 'text', text: '[Verse]' },
        { type: 'audio', mime_type: 'audio/mpeg', data: base64(sampleMp3(id)) },
      ];
      return c.json({ id, model, status: 'completed', steps: [{ type: 'model_output', content }] });
    });

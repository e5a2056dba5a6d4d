import { Hono } from 'hono';
import { samplePng } from 'mediawire/testing';
import { z } from 'zod';
import { base64, keyIn } from './mock-app.js';

const request = z.object({
  model: z.string(),
  messages: z.array(z.object({ role: z.string(), content: z.unknown() })).min(1),
  modalities: z.array(z.string()).default(['text']),
});

/** A gateway that draws at `/chat/completions`, and only talks unless a picture is asked for. */
export const openaiChat = () =>
  new Hono().on(
    'POST',
    ['/v1/chat/completions', '/api/v1/chat/completions'],
    keyIn('authorization', 'Bearer '),
    async (c) => {
      const { modalities } = request.parse(await c.req.json());
      const url = `data:image/png;base64,${base64(samplePng(crypto.randomUUID()))}`;
      const images = modalities.includes('image') ? [{ type: 'image_url', image_url: { url } }] : undefined;
      return c.json({
        choices: [
          { index: 0, finish_reason: 'stop', message: { role: 'assistant', content: 'Here.', images } },
        ],
        usage: { prompt_tokens: 9, completion_tokens: 1290, total_tokens: 1299 },
      });
    },
  );

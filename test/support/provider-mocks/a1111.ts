import { Hono } from 'hono';
import { samplePng } from 'mediawire/testing';
import { z } from 'zod';
import { base64 } from './mock-app.js';

export const a1111 = () =>
  new Hono().post('/sdapi/v1/txt2img', async (c) => {
    const parameters = z
      .object({ prompt: z.string(), batch_size: z.number().default(1) })
      .parse(await c.req.json());
    const images = Array.from({ length: parameters.batch_size }, () =>
      base64(samplePng(crypto.randomUUID())),
    );
    return c.json({ images, parameters, info: '{}' });
  });

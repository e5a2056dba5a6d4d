import { Hono } from 'hono';
import { z } from 'zod';
import { linkedFile } from './mock-app.js';

const node = z.object({ class_type: z.string(), inputs: z.looseObject({}) });

/** A job is running until the queue has been asked about it once. */
export function comfyui() {
  const running = new Set<string>();
  const finished = new Set<string>();

  return new Hono()
    .post('/prompt', async (c) => {
      z.object({ prompt: z.record(z.string(), node) }).parse(await c.req.json());
      const prompt_id = crypto.randomUUID();
      running.add(prompt_id);
      return c.json({ prompt_id, number: 0, node_errors: {} });
    })
    .get('/queue', (c) => {
      const queue_running = [...running].map((id) => [0, id, {}, {}, []]);
      for (const id of running) finished.add(id);
      running.clear();
      return c.json({ queue_running, queue_pending: [] });
    })
    .get('/history/:id', (c) => {
      const id = c.req.param('id');
      const outputs = { 9: { images: [{ filename: `${id}.png`, subfolder: '', type: 'output' }] } };
      const status = { status_str: 'success', completed: true, messages: [] };
      return c.json(finished.has(id) ? { [id]: { outputs, status } } : {});
    })
    .get('/view', (c) => linkedFile(z.string().parse(c.req.query('filename'))));
}

import { Hono } from 'hono';
import { z } from 'zod';
import { keyIn, linkTo } from './mock-app.js';

const request = z.object({
  model: z.string(),
  input: z.object({ prompt: z.string().min(1) }),
  parameters: z.object({
    duration: z.number().int().default(5),
    resolution: z.enum(['480P', '720P', '1080P']).optional(),
  }),
});

/** A task is running on its first poll, and has succeeded on the second. */
export function dashscopeVideo() {
  const tasks = new Map<string, { duration: number; polls: number }>();
  const key = keyIn('authorization', 'Bearer ');

  return new Hono()
    .post('/api/v1/services/aigc/video-generation/video-synthesis', key, async (c) => {
      if (c.req.header('x-dashscope-async') !== 'enable') {
        return c.json({ code: 'AccessDenied', message: 'This API takes no synchronous calls.' }, 403);
      }
      const { duration } = request.parse(await c.req.json()).parameters;
      const task_id = crypto.randomUUID();
      tasks.set(task_id, { duration, polls: 0 });
      return c.json({ output: { task_id, task_status: 'PENDING' } });
    })
    .get('/api/v1/tasks/:id', key, (c) => {
      const task_id = c.req.param('id');
      const task = tasks.get(task_id);
      if (!task) return c.json({ output: { task_id, task_status: 'UNKNOWN' } });
      if (++task.polls === 1) return c.json({ output: { task_id, task_status: 'RUNNING' } });
      const output = { task_id, task_status: 'SUCCEEDED', video_url: linkTo(c, `${task_id}.mp4`) };
      return c.json({ output, usage: { duration: task.duration, video_count: 1 } });
    });
}

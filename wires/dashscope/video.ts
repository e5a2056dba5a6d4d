import { z } from 'zod';
import { readJson, type VideoWire } from '../../sdk/index.js';
import { askAbout, dashscopeApi, hasSucceeded, startTask, taskState } from './api.js';
import { dashscopeFailure, taskFailure } from './failure.js';
import { videoRequest } from './video-request.js';

const seconds = z.number().positive().optional();
const pollReply = z.object({
  output: taskState.extend({ video_url: z.string().nullish() }),
  // The seconds that are billed: `video_duration` up to Wan 2.5, and `duration` since.
  usage: z.object({ duration: seconds, video_duration: seconds }).catch({}),
});

/** `dashscope-wan`: Alibaba's Wan video models, as tasks that survive a restart. */
export const dashscopeVideo: VideoWire<{ id: string }> = {
  id: 'dashscope-wan',
  supports: ['image', 'seed'],
  readFailure: dashscopeFailure,

  async render(config, params, context) {
    const { path, body, warnings } = videoRequest(params);
    return { task: await startTask(dashscopeApi(config, context), path, body), warnings };
  },

  async poll(config, task, context) {
    const { output, usage } = await readJson(await askAbout(dashscopeApi(config, context), task), pollReply);
    if (!hasSucceeded(output)) return { task };
    const { video_url: url } = output;
    // A link that is there but still empty may yet be filled in, and the task is paid for.
    if (!url) throw taskFailure('returned no video', output, url === '');
    return { video: { url }, usage: { seconds: usage.duration ?? usage.video_duration } };
  },
};

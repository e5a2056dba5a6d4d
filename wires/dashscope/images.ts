import { z } from 'zod';
import { type ImageWire, type ImageWireResult, readJson } from '../../sdk/index.js';
import { askAbout, dashscopeApi, hasSucceeded, startTask, taskState } from './api.js';
import { dashscopeFailure, describeProblem, problem, taskFailure } from './failure.js';
import { imageRequest } from './image-request.js';

/** These refuse any `n` but 1. */
const ONE_AT_A_TIME = /^(qwen-image($|-plus|-max)|z-image)/i;

const link = z.string().nullish();
const choice = z.object({ message: z.object({ content: z.array(z.object({ image: link })) }) });
const outputSchema = problem.extend({
  results: z.array(problem.extend({ url: link })).nullish(),
  choices: z.array(choice.nullable().catch(null)).nullish(),
});
const directReply = z.object({ output: outputSchema });
const pollReply = z.object({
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
    throw taskFailure(
      'returned no picture',
      spoiled[0] ?? output,
      spoiled.length === 0 && links.includes(''),
    );
  }
  const warnings = spoiled.map((item) => `DashScope left out a picture: ${describeProblem(item)}.`);
  return { images, warnings, usage: { images: images.length } };
}

/** `dashscope-wan`: Alibaba's Wan and Qwen image models, as tasks where the model has them. */
export const dashscopeWan: ImageWire<{ id: string }> = {
  id: 'dashscope-wan',
  supports: ['seed'],
  limits: (model) => ({ maxBatch: ONE_AT_A_TIME.test(model) ? 1 : 4 }),
  readFailure: dashscopeFailure,

  async generate(config, params, context) {
    const api = dashscopeApi(config, context);
    const { path, body, isAsync, warnings } = imageRequest(params);
    if (isAsync) return { task: await startTask(api, path, body), warnings };
    const result = resultOf((await readJson(await api.post(path, body), directReply)).output);
    return { ...result, warnings: warnings.concat(result.warnings ?? []) };
  },

  async poll(config, task, context) {
    const { output } = await readJson(await askAbout(dashscopeApi(config, context), task), pollReply);
    if (hasSucceeded(output)) return resultOf(output);
    const { task_metrics: metrics } = output;
    return { task, percent: metrics && (100 * metrics.SUCCEEDED) / metrics.TOTAL };
  },
};

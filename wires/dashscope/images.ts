import { z } from 'zod';
import {
  type ImageWire,
  type ImageWireResult,
  MediaError,
  type ProviderApi,
  providerApi,
  readJson,
  type WireConfig,
  type WireContext,
} from '../../sdk/index.js';
import { dashscopeRequest } from './image-request.js';

const WAITING = ['PENDING', 'RUNNING', 'SUSPENDED'] as const;
const REFUSALS = /^(DataInspection|IPInfringement|InvalidParameter|Arrearage|AccessDenied)/;

const text = z.string().nullish();
const outcome = z.object({ code: text, message: text });
const choice = z.object({ message: z.object({ content: z.array(z.object({ image: text })) }) });
const outputSchema = outcome.extend({
  results: z.array(outcome.extend({ url: text })).nullish(),
  choices: z.array(choice.nullable().catch(null)).nullish(),
});
const submitReply = z.object({ output: z.object({ task_id: z.string().min(1) }) });
const directReply = z.object({ output: outputSchema });
const pollReply = z.object({
  output: outputSchema.extend({
    task_status: z.enum([...WAITING, 'SUCCEEDED', 'FAILED', 'CANCELED', 'UNKNOWN']),
    task_metrics: z
      .object({ TOTAL: z.number().min(1), SUCCEEDED: z.number() })
      .optional()
      .catch(undefined),
  }),
});

function api(config: WireConfig, context: WireContext): ProviderApi {
  const base = config.baseUrl ?? 'https://dashscope.aliyuncs.com';
  const baseUrl = `${base.replace(/\/(api|compatible-mode)(\/v1)?$/, '')}/api/v1`;
  return providerApi({ ...config, baseUrl }, context);
}

function reason({ code, message }: z.infer<typeof outcome>): string {
  return `${message || 'no reason was given'}${code ? ` (${code})` : ''}`;
}

function failure(what: string, cause: z.infer<typeof outcome>, transient = false): MediaError {
  const refused = REFUSALS.test(cause.code ?? '');
  const remedy = refused ? 'Check the request and the account.' : 'Try again.';
  const message = `DashScope ${what}: ${reason(cause)}. ${remedy}`;
  return new MediaError(refused ? 'PROVIDER_REFUSED' : 'PROVIDER_FAILED', message, { transient });
}

function resultOf(output: z.infer<typeof outputSchema>): ImageWireResult {
  const parts = output.choices?.flatMap((item) => item?.message.content ?? []) ?? [];
  const links = [...(output.results ?? []).map((item) => item.url), ...parts.map((part) => part.image)];
  const images = links.flatMap((url) => (url ? [{ kind: 'url' as const, url }] : []));
  const spoiled = output.results?.filter((item) => item.code) ?? [];
  if (images.length === 0) {
    // A link that is there but still empty may yet be filled in, and the task is paid for.
    throw failure('returned no picture', spoiled[0] ?? output, spoiled.length === 0 && links.includes(''));
  }
  const warnings = spoiled.map((item) => `DashScope left out a picture: ${reason(item)}.`);
  return { images, warnings, usage: { images: images.length } };
}

/** `dashscope-wan`: Alibaba's Wan image models, as tasks that survive a restart. */
export const dashscopeWan: ImageWire<{ id: string }> = {
  id: 'dashscope-wan',
  supports: ['seed'],
  limits: () => ({ maxBatch: 4 }),

  async generate(config, params, context) {
    const { path, body, isAsync, warnings } = dashscopeRequest(params);
    const response = await api(config, context).post(
      path,
      body,
      isAsync ? { 'x-dashscope-async': 'enable' } : {},
    );
    if (isAsync) return { task: { id: (await readJson(response, submitReply)).output.task_id }, warnings };
    const result = resultOf((await readJson(response, directReply)).output);
    return { ...result, warnings: warnings.concat(result.warnings ?? []) };
  },

  async poll(config, task, context) {
    const response = await api(config, context).get(`/tasks/${encodeURIComponent(task.id)}`);
    const { output } = await readJson(response, pollReply);
    const { task_status: status, task_metrics: metrics } = output;
    // Only the status ends a task: links that come earlier are previews.
    if (status === 'SUCCEEDED') return resultOf(output);
    if (WAITING.some((waiting) => waiting === status)) {
      return { task, percent: metrics && (100 * metrics.SUCCEEDED) / metrics.TOTAL };
    }
    if (status === 'UNKNOWN') throw failure('lost the task', { message: 'it keeps one for 24 hours' });
    throw failure(`ended the task as ${status}`, output);
  },
};

import { z } from 'zod';
import {
  type Metadata,
  type ProviderApi,
  providerApi,
  readJson,
  requestBody,
  type WireConfig,
  type WireContext,
  type WireParams,
} from '../../sdk/index.js';
import { isPlainObject } from '../../sdk/provider-api.js';
import { problem, taskFailure } from './failure.js';

interface DashscopeTask {
  id: string;
}

const WAITING = ['PENDING', 'RUNNING', 'SUSPENDED'] as const;

const submitReply = z.object({ output: z.object({ task_id: z.string().min(1) }) });

/** What every poll's `output` holds. */
export const taskState = problem.extend({
  task_status: z.enum([...WAITING, 'SUCCEEDED', 'FAILED', 'CANCELED', 'UNKNOWN']),
});

export function dashscopeApi(config: WireConfig, context: WireContext): ProviderApi {
  const base = config.baseUrl ?? 'https://dashscope.aliyuncs.com';
  const baseUrl = `${base.replace(/\/(api|compatible-mode)(\/v1)?$/, '')}/api/v1`;
  return providerApi({ ...config, baseUrl }, context);
}

/** Such as 2.6. A model of another family has none. */
export function wanVersion(model: string): number | undefined {
  const version = /^wanx?(\d+(?:\.\d+)?)/i.exec(model)?.[1];
  return version === undefined ? undefined : Number(version);
}

function nested(extras: Metadata = {}): Metadata {
  const { input, parameters, ...loose } = extras;
  return { input, parameters: { ...loose, ...(isPlainObject(parameters) && parameters) } };
}

/** Like `requestBody`. Extra fields are `parameters`, unless they stand in a table named `input`. */
export function dashscopeBody(
  params: WireParams,
  fields: { input: Metadata; parameters: Metadata },
): Metadata {
  const { model } = params;
  const extras = {
    model,
    providerRequestMetadata: nested(params.providerRequestMetadata),
    providerOptions: nested(params.providerOptions),
  };
  return requestBody(extras, { model, ...fields });
}

export async function startTask(api: ProviderApi, path: string, body: Metadata): Promise<DashscopeTask> {
  const response = await api.post(path, body, { 'x-dashscope-async': 'enable' });
  return { id: (await readJson(response, submitReply)).output.task_id };
}

export function askAbout(api: ProviderApi, { id }: DashscopeTask): Promise<Response> {
  return api.get(`/tasks/${encodeURIComponent(id)}`);
}

/** Throws if the task ended any other way. Only the status ends a task: earlier links are previews. */
export function hasSucceeded(state: z.infer<typeof taskState>): boolean {
  const { task_status: status } = state;
  if (status === 'SUCCEEDED') return true;
  if (WAITING.some((waiting) => waiting === status)) return false;
  if (status === 'UNKNOWN') throw taskFailure('lost the task', { message: 'it keeps one for 24 hours' });
  throw taskFailure(`ended the task as ${status}`, state);
}

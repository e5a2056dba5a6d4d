import { z } from 'zod';
import { amended, withoutFullStop } from '../../sdk/errors.js';
import {
  type FailureMeaning,
  type FailureReason,
  MediaError,
  type Metadata,
  type ProviderApi,
  readJson,
  requestBody,
  type WireParams,
} from '../../sdk/index.js';
import { isPlainObject } from '../../sdk/provider-api.js';
import { refusal } from '../../sdk/reply-failure.js';
import { apiAt } from '../shared/api.js';
import { jsonAs, underRuleOf } from '../shared/failures.js';
import { dashscope } from './models.js';

/** The first match counts. The status misleads: an unpaid account gets 400, 403 or 429. */
const REASONS: [code: RegExp, reason: FailureReason][] = [
  [/^(Arrearage|AllocationQuota\.FreeTierOnly|CommodityNotPurchased|P(re|ost)paidBillOverdue)/, 'credit'],
  [/^(DataInspectionFailed|IPInfringement|FaqRuleBlocked|CustomRoleBlocked)/, 'moderation'],
  [/^InvalidApiKey|AccessDenied/, 'auth'],
  [/^(Throttling|ModelUnavailable)/, 'busy'],
  [/^(InvalidParameter|InvalidFile|InvalidImage|InvalidURL|InvalidInputLength)/, 'input'],
];

/** DashScope charges only for what it delivers, so its own faults are free. */
const OWN_FAULT = /^(InternalError|SystemError|ModelServiceFailed|ModelServingError|RequestTimeOut)/;

/** How DashScope reports a failure: of a request, of a task, or of one picture in a task. */
export const problem = z.object({ code: z.string().nullish(), message: z.string().nullish() });
type Problem = z.infer<typeof problem>;

function reasonOf({ code, message }: Problem): FailureReason | undefined {
  // This has the code of a per-minute limit, but waiting does not help.
  if (message?.startsWith('Free allocated quota exceeded')) return 'credit';
  return REASONS.find(([pattern]) => pattern.test(code ?? ''))?.[1];
}

export function describeProblem({ code, message }: Problem): string {
  return `${withoutFullStop(message || 'no reason was given')}${code ? ` (${code})` : ''}`;
}

/** The `readFailure` of the DashScope wires. */
export function dashscopeFailure({ body }: { body: string }): FailureMeaning | undefined {
  const said = jsonAs(body, problem) ?? {};
  const reason = reasonOf(said) ?? (OWN_FAULT.test(said.code ?? '') ? 'unreachable' : undefined);
  return reason && { reason };
}

/** The error for work that ended without a result. From `poll` it ends the task, unless it is `transient`. */
export function taskFailure(what: string, cause: Problem, transient = false): MediaError {
  const said = `DashScope ${what}: ${describeProblem(cause)}`;
  const reason = reasonOf(cause);
  if (reason) return amended(refusal(reason, said), { transient });
  return new MediaError('PROVIDER_FAILED', `${said}. Try again.`, { transient });
}

export interface DashscopeTask {
  id: string;
}

const WAITING = ['PENDING', 'RUNNING', 'SUSPENDED'] as const;

const submitReply = z.object({ output: z.object({ task_id: z.string().min(1) }) });

/** What every poll's `output` holds. */
export const taskState = problem.extend({
  task_status: z.enum([...WAITING, 'SUCCEEDED', 'FAILED', 'CANCELED', 'UNKNOWN']),
});

export const dashscopeApi = apiAt(
  (baseUrl = dashscope.baseUrl) => `${baseUrl.replace(/\/(api|compatible-mode)(\/v1)?$/, '')}/api/v1`,
);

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
  const providerRequestMetadata = nested(params.providerRequestMetadata);
  const providerOptions = nested(params.providerOptions);
  return requestBody({ model, providerRequestMetadata, providerOptions }, { model, ...fields });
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
  throw underRuleOf('dashscope', taskFailure(`ended the task as ${status}`, state));
}

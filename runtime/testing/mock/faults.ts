import { htmlReply, jsonReply, type MockStep, type Reply } from './http.js';

/**
 * How the mock provider can misbehave. A submit is charged only where this list says so.
 *
 * At any step:
 * - `drop`: reads the request, then closes the socket. Charged.
 * - `gateway-timeout`: does the work, then answers 504. Charged.
 * - `cut`: sends half of the body, then closes the socket. Charged.
 * - `throttle`, `unavailable`: 429 and 503, each with `Retry-After`.
 * - `no-credit`, `moderation`, `bad-key`: refusals, in the provider's own shape.
 * - `html`, `error-object`: a web page or an error, with status 200.
 *
 * At some steps:
 * - `empty` (submit): a success with no picture or no audio in it.
 * - `fewer` (submit): one picture less than was asked for. Charged.
 * - `not-media` (submit, download): text where the file's bytes belong. Charged.
 * - `failed-task` (submit, poll): the DashScope task ends as failed. Its charge is taken back.
 * - `empty-link`, `preview-link` (poll): a task that still runs, with such a link.
 */
export type MockFault =
  | 'drop'
  | 'gateway-timeout'
  | 'cut'
  | 'throttle'
  | 'unavailable'
  | 'no-credit'
  | 'moderation'
  | 'bad-key'
  | 'html'
  | 'error-object'
  | 'empty'
  | 'fewer'
  | 'not-media'
  | 'failed-task'
  | 'empty-link'
  | 'preview-link';

export type Dialect = 'openai' | 'dashscope';

/** The faults that make sense at some steps only. */
export const FAULT_STEPS: Partial<Record<MockFault, readonly MockStep[]>> = {
  empty: ['submit'],
  fewer: ['submit'],
  'not-media': ['submit', 'download'],
  'failed-task': ['submit', 'poll'],
  'empty-link': ['poll'],
  'preview-link': ['poll'],
};

export const NOT_MEDIA = Buffer.from('This is a sentence, where a media file should be.');

type Problem = { message: string } & Record<Dialect, [status: number, code: string]>;

const PROBLEMS: Partial<Record<MockFault, Problem>> = {
  throttle: {
    message: 'Too many requests.',
    openai: [429, 'rate_limit_exceeded'],
    dashscope: [429, 'Throttling.RateQuota'],
  },
  unavailable: {
    message: 'The model is overloaded.',
    openai: [503, 'server_error'],
    dashscope: [503, 'ModelUnavailable'],
  },
  'no-credit': {
    message: 'The account has run out of money.',
    openai: [429, 'insufficient_quota'],
    dashscope: [400, 'Arrearage'],
  },
  moderation: {
    message: 'The safety system rejected the request.',
    openai: [400, 'moderation_blocked'],
    dashscope: [400, 'DataInspectionFailed'],
  },
  'bad-key': {
    message: 'The API key is not valid.',
    openai: [401, 'invalid_api_key'],
    dashscope: [401, 'InvalidApiKey'],
  },
  'error-object': {
    message: 'The upstream model gave no answer.',
    openai: [200, 'upstream_error'],
    dashscope: [200, 'InternalError'],
  },
};

function errorReply(dialect: Dialect, status: number, code: string, message: string): Reply {
  const body =
    dialect === 'openai'
      ? { error: { message, type: code, param: null, code } }
      : { request_id: 'mock', code, message };
  return jsonReply(body, status);
}

export function invalidRequest(dialect: Dialect, message: string, status = 400): Reply {
  const code = dialect === 'openai' ? 'invalid_request_error' : 'InvalidParameter';
  return errorReply(dialect, status, code, message);
}

/** The reply of a fault that stops a request before any work is done, if this is one. */
export function refusal(fault: MockFault, dialect: Dialect, retryAfterSeconds: number): Reply | undefined {
  if (fault === 'html') return htmlReply('Sign in to this network', 200);
  const problem = PROBLEMS[fault];
  if (!problem) return undefined;
  const reply = errorReply(dialect, ...problem[dialect], problem.message);
  if (fault === 'throttle' || fault === 'unavailable') reply.headers['retry-after'] = `${retryAfterSeconds}`;
  return reply;
}

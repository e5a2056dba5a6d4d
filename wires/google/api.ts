import { type FailureMeaning, type FailureReason, type Usage, z } from '../../sdk/index.js';
import { reasonInWords } from '../../sdk/reply-failure.js';
import { apiAt, withVersion } from '../shared/api.js';
import { type FailedReply, jsonAs } from '../shared/failures.js';
import { google } from './models.js';

export function geminiAuth(apiKey: string): Record<string, string> {
  return { 'x-goog-api-key': apiKey };
}

export function geminiRoot(baseUrl = google.baseUrl): string {
  return withVersion(baseUrl, 'v1beta');
}

export const geminiApi = apiAt(geminiRoot, geminiAuth);

/** Google's own lists spell a model `models/<id>`. */
export function geminiModel(model: string): string {
  return model.replace(/^models\//, '');
}

const BLOCKED_CODES = [
  'blocklist',
  'content_blocked',
  'image_prohibited_content',
  'image_recitation',
  'image_safety',
  'prohibited_content',
  'recitation',
  'safety',
  'spii',
];

/** The Interactions API's error codes. `generateContent` has the blocked ones, in capitals, as finish reasons. */
const REASON_BY_CODE: ReadonlyMap<string, FailureReason> = new Map([
  ...BLOCKED_CODES.map((code) => [code, 'moderation'] as const),
  ['authentication', 'auth'],
  ['permission_denied', 'auth'],
  ['payment_required', 'credit'],
  ['quota_exceeded', 'credit'],
  ['invalid_request', 'input'],
  ['language', 'input'],
  ['out_of_range', 'input'],
  ['parameter_unknown', 'input'],
]);

/** A model with no free tier answers a free key with a 429 whose limit is 0. Waiting does not help. */
const NEEDS_PAYMENT = /\blimit: 0\b|spending cap|enable billing|billing to be enabled/i;

/** `generateContent` names an error in `status`, and the Interactions API in `code`. */
const failure = z.object({
  error: z.object({
    code: z.union([z.string(), z.number()]).optional(),
    status: z.string().optional(),
    message: z.string().default(''),
    details: z.array(z.object({ retryDelay: z.string().optional() })).catch([]),
  }),
});

export function reasonOfCode(code: string | undefined): FailureReason | undefined {
  return REASON_BY_CODE.get(code?.toLowerCase() ?? '');
}

/** The wait is in a `google.rpc.RetryInfo` detail, such as `"34.4s"`, and in no header. */
function statedWait(details: { retryDelay?: string }[]): number | undefined {
  const seconds = Number.parseFloat(details.find(({ retryDelay }) => retryDelay)?.retryDelay ?? '');
  return seconds >= 0 ? Math.round(seconds * 1000) : undefined;
}

export function readGeminiFailure({ status, body }: FailedReply): FailureMeaning | undefined {
  const error = jsonAs(body, failure)?.error;
  if (!error) return undefined;
  const code = String(error.status ?? error.code).toLowerCase();
  const busy: FailureMeaning = { reason: 'busy', retryAfterMs: statedWait(error.details) };

  // Google does not charge for a request that fails with 400 or 500.
  if (status === 500 && /^(internal|api_error)/.test(code)) return { reason: 'unreachable' };
  if (status >= 500) {
    // An overloaded model did nothing. One that ran past a deadline may have done the work.
    const isOverloaded = status === 503 && code.endsWith('unavailable') && !/deadline/i.test(error.message);
    return isOverloaded ? busy : undefined;
  }
  if (NEEDS_PAYMENT.test(error.message)) return { reason: 'credit' };
  // The account or its country is at fault, though the status is 400.
  if (code === 'failed_precondition') return { reason: /billing/i.test(error.message) ? 'credit' : 'auth' };
  const reason = reasonInWords(error.message) ?? reasonOfCode(code);
  if (reason) return { reason };
  return status === 429 ? busy : undefined;
}

/** Tokens by type. `generateContent` counts them in `tokenCount`, and the Interactions API in `tokens`. */
const tokensByType = z
  .array(z.object({ modality: z.string(), tokenCount: z.number(), tokens: z.number() }).partial())
  .optional()
  .catch(undefined);

function mediaTokens(types: z.infer<typeof tokensByType>): number | undefined {
  const media = types?.filter(({ modality }) => modality?.toLowerCase() !== 'text');
  return media?.reduce((sum, { tokenCount, tokens }) => sum + (tokenCount ?? tokens ?? 0), 0);
}

const count = z.number().optional();

/** Each of our counts has the name that `generateContent` gives it, and then that of the Interactions API. */
const tokenCounts = z.object({
  promptTokenCount: count,
  total_input_tokens: count,
  candidatesTokenCount: count,
  total_output_tokens: count,
  thoughtsTokenCount: count,
  total_thought_tokens: count,
  promptTokensDetails: tokensByType,
  input_tokens_by_modality: tokensByType,
  candidatesTokensDetails: tokensByType,
  output_tokens_by_modality: tokensByType,
});

/** Thinking is billed as text, far below a picture's tokens. Output of no stated type is taken as media, the dearer. */
function usageOf(counts: z.infer<typeof tokenCounts>): Usage {
  const output = counts.candidatesTokenCount ?? counts.total_output_tokens ?? 0;
  const thoughts = counts.thoughtsTokenCount ?? counts.total_thought_tokens ?? 0;
  const media = mediaTokens(counts.candidatesTokensDetails ?? counts.output_tokens_by_modality) || output;
  return {
    inputTokens: counts.promptTokenCount ?? counts.total_input_tokens,
    mediaInputTokens: mediaTokens(counts.promptTokensDetails ?? counts.input_tokens_by_modality) || undefined,
    outputTokens: output + thoughts,
    textOutputTokens: Math.max(0, output - media) + thoughts || undefined,
  };
}

export const geminiUsage = tokenCounts.transform(usageOf).optional().catch(undefined);

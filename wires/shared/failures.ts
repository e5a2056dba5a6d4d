import { amended } from '../../sdk/errors.js';
import { type FailureReason, MediaError, type z } from '../../sdk/index.js';
import { providerMessage } from '../../sdk/reply-failure.js';
import { findModel, PROVIDERS } from '../models.js';

/** What `readFailure` is given. */
export interface FailedReply {
  status: number;
  headers: Headers;
  body: string;
}

/** Gives nothing for text that is not JSON of this shape, such as a gateway's web page. */
export function jsonAs<T>(text: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}

// Most job APIs have no code for moderation, so only the words tell. Inputs such as `safety_tolerance` do not count.
const MODERATION =
  /nsfw|safety(?!_(tolerance|checker|filter_level))|(?<!case.)sensitive|moderat|content[_ ]policy|prohibited|blocklist|recitation|\bspii\b/i;

const REMEDIES: Partial<Record<FailureReason, string>> = {
  auth: "Check the slot's key, and any key among its extra fields.",
  credit: "Top up the provider's account.",
};

/**
 * The error for work that a provider accepted and ended without a result. From `poll`, it ends the task.
 * `reason` is what the provider's own code says, where it gave one. The work ran, so it may be billed.
 */
export function jobFailure(provider: string, words: string, reason?: FailureReason): MediaError {
  // A model's traceback may quote its input: a signed link, or a file as base64.
  const said = providerMessage(words).replace(/\?\S*=\S*|[\w+/]{100,}/g, '…');
  if (reason ? reason === 'moderation' : MODERATION.test(said)) {
    const message = `${provider} refused the content (${said}). Change the request.`;
    return new MediaError('PROVIDER_REFUSED', message, { reason: 'moderation', billed: 'maybe' });
  }
  const remedy = (reason && REMEDIES[reason]) ?? 'Check the request, or try again.';
  return new MediaError('PROVIDER_FAILED', `${provider} gave no result (${said}). ${remedy}`, {
    reason,
    billed: 'maybe',
  });
}

/**
 * Marks the failure of a task as one that its provider does not charge for. Where nothing names another reason, the
 * provider was at fault, so a fallback may take the request.
 */
export function uncharged(failure: MediaError): MediaError {
  return amended(failure, { billed: 'no', free: true, reason: failure.reason ?? 'unreachable' });
}

/** A task's failure, marked as free where our table says that the model or its provider does not charge for one. */
export function underRuleOf(provider: string, failure: MediaError, model = ''): MediaError {
  const isBilled = findModel(provider, model)?.billsFailures ?? PROVIDERS.get(provider)?.failures?.areBilled;
  return isBilled === false ? uncharged(failure) : failure;
}

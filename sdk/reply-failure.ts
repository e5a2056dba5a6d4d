import { MediaError } from './errors.js';

// Providers report an empty account with 400, 401, 402 and 429 alike, so only the words tell.
const NO_CREDIT =
  /insufficient[_ ](quota|credit|balance|funds)|credit[_ ]balance|(spend|usage)_limit_exceeded|billing_hard_limit|quota_exceeded|arrearage|exhausted balance|credits? (are|is) depleted/i;

const MAX_MESSAGE_LENGTH = 400;

export function meansNoCredit(providerWords: string): boolean {
  return NO_CREDIT.test(providerWords);
}

/** Finds the sentence in any of the error shapes that providers use. */
function sentenceIn(value: unknown, depth = 0): string | undefined {
  if (typeof value === 'string') return value || undefined;
  if (typeof value !== 'object' || value === null || depth > 4) return undefined;
  if (Array.isArray(value)) return sentenceIn(value[0], depth + 1);
  const fields = value as Record<string, unknown>;
  for (const key of ['message', 'msg', 'detail', 'error', 'base_resp', 'status_msg']) {
    const sentence = sentenceIn(fields[key], depth + 1);
    if (sentence === undefined) continue;
    const code = [fields.code, fields.status].find((label) => typeof label === 'string' && label);
    return code ? `${sentence} (${code})` : sentence;
  }
  return undefined;
}

/** What a provider said, short enough for an error message. `body` is JSON, HTML or plain text. */
export function providerMessage(body: string): string {
  let sentence: string;
  try {
    sentence = sentenceIn(JSON.parse(body)) ?? body;
  } catch {
    sentence = body.replace(/<[^<>]*>/g, ' ');
  }
  const said = sentence.replace(/\s+/g, ' ').trim();
  if (said.length <= MAX_MESSAGE_LENGTH) return said || '(an empty reply)';
  // The last word goes whole: half a key would not be recognised, and so not removed.
  return said.slice(0, MAX_MESSAGE_LENGTH).replace(/[\w.:~+/=-]*$/, '…');
}

/** The one place that reads a failed reply as refused for now, refused for good, or unknown. */
export function replyFailure(status: number, headers: Headers, body: string): MediaError {
  const said = `HTTP ${status}: ${providerMessage(body)}`;
  if (status === 402 || meansNoCredit(body)) {
    return new MediaError('PROVIDER_REFUSED', `The provider's account has no credit (${said}). Top it up.`, {
      status,
    });
  }
  if (status === 429 || (status === 503 && headers.has('retry-after'))) {
    const remedy = "Try later, or lower the slot's concurrency.";
    return new MediaError('RATE_LIMITED', `The provider is busy (${said}). ${remedy}`, { status });
  }
  if (status === 408 || status >= 500) {
    const doubt = 'It may have done the work and billed it.';
    return new MediaError('OUTCOME_UNKNOWN', `The provider failed (${said}). ${doubt}`, {
      status,
      transient: true,
    });
  }
  const remedy =
    status === 401 || status === 403 ? "Check the slot's key." : 'Check the request and the slot.';
  return new MediaError('PROVIDER_REFUSED', `The provider refused (${said}). ${remedy}`, { status });
}

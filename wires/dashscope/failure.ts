import { z } from 'zod';
import { amended, withoutFullStop } from '../../sdk/errors.js';
import { type FailureMeaning, type FailureReason, MediaError } from '../../sdk/index.js';
import { refusal } from '../../sdk/reply-failure.js';
import { errorBody } from '../shared/error-body.js';

/** The first match counts. The status misleads: an unpaid account gets 400, 403 or 429. */
const REASONS: [code: RegExp, reason: FailureReason][] = [
  [/^(Arrearage|AllocationQuota\.FreeTierOnly|CommodityNotPurchased|P(re|ost)paidBillOverdue)/, 'credit'],
  [/^(DataInspectionFailed|IPInfringement|FaqRuleBlocked|CustomRoleBlocked)/, 'moderation'],
  [/^InvalidApiKey|AccessDenied/, 'auth'],
  [/^(Throttling|ModelUnavailable)/, 'busy'],
  [/^(InvalidParameter|InvalidFile|InvalidImage|InvalidURL|InvalidInputLength)/, 'input'],
];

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
  const reason = reasonOf(errorBody(body, problem) ?? {});
  return reason && { reason };
}

/** The error for work that ended without a result. From `poll` it ends the task, unless it is `transient`. */
export function taskFailure(what: string, cause: Problem, transient = false): MediaError {
  const said = `DashScope ${what}: ${describeProblem(cause)}`;
  const reason = reasonOf(cause);
  if (reason) return amended(refusal(reason, said), { transient });
  return new MediaError('PROVIDER_FAILED', `${said}. Try again.`, { transient });
}

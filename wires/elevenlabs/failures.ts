import { type FailureMeaning, type FailureReason, z } from '../../sdk/index.js';
import { errorBody } from '../shared/error-body.js';

/** ElevenLabs sends these with 400, 401, 403 or 404, so the status would mislead. */
const REASON_BY_CODE: ReadonlyMap<string, FailureReason> = new Map([
  ['invalid_api_key', 'auth'],
  ['quota_exceeded', 'credit'],
  ['content_against_policy', 'moderation'],
  ['bad_prompt', 'moderation'],
  ['max_character_limit_exceeded', 'input'],
  ['voice_not_found', 'input'],
]);

/** Older replies name the error in `status`, and newer ones in `code`. */
const failure = z.object({ detail: z.object({ status: z.string(), code: z.string() }).partial() });

export function readElevenlabsFailure({
  status,
  body,
}: {
  status: number;
  body: string;
}): FailureMeaning | undefined {
  const detail = errorBody(body, failure)?.detail;
  if (!detail || status >= 500) return undefined;
  const reason = REASON_BY_CODE.get(detail.status ?? '') ?? REASON_BY_CODE.get(detail.code ?? '');
  return reason && { reason };
}

import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { type FailureReason, isMediaError, type MediaErrorCode, messageOf } from '../../../sdk/errors.js';
import type { Logger } from '../../../sdk/index.js';
import { isClosingError } from '../../core/concurrency/lifecycle.js';
import { refusalOf } from '../../core/ledger/index.js';
import { storeError } from '../../core/store/index.js';
import { loggableMessage } from '../../core/telemetry/log-lines.js';
import { isMediaRejectedError, REJECTION_STATUS } from '../../features/attachments/rejection.js';
import { IncompleteScanError } from '../../features/library/reference-scan.js';
import type { Profile } from './settings.js';

/** The codes that only the routes give are in lower case. */
type RefusalCode =
  | MediaErrorCode
  | 'unauthorized'
  | 'forbidden'
  | 'unavailable'
  | 'unsupported-type'
  | 'confirmation_required';

/** An error that a route throws itself. Its message is written for the caller, and shown in every profile. */
export class Refusal extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: RefusalCode,
    message: string,
    readonly headers?: Record<string, string>,
    /** More fields for the reply's body. */
    readonly details?: object,
  ) {
    super(message);
  }
}

/** Rethrows a refusal as it is. Any other error without a code came from a store that the host supplied. */
export function rethrowFromStore(error: unknown): never {
  throw error instanceof Refusal || isMediaRejectedError(error) ? error : storeError(error);
}

export interface Failure {
  status: ContentfulStatusCode;
  body: { error: string; code: string; reason?: FailureReason; file?: string };
  headers?: Record<string, string>;
}

/** Each code's status and, where its message may name paths, hosts or accounts, what a stranger reads instead. */
const OUTCOMES: Record<MediaErrorCode, [status: ContentfulStatusCode, publicMessage?: string]> = {
  INVALID_REQUEST: [400],
  NOT_FOUND: [404, 'Something that the request names does not exist.'],
  CONFLICT: [409],
  TOO_LARGE: [413],
  PLUGIN_ERROR: [422, 'The action failed.'],
  URL_NOT_ALLOWED: [422, 'The action needs an address that the server may not reach.'],
  RATE_LIMITED: [429, 'The provider is busy. Try again later.'],
  PROVIDER_REFUSED: [502, 'The provider refused the request.'],
  PROVIDER_FAILED: [502, 'The provider failed. Try again.'],
  OUTCOME_UNKNOWN: [502, 'The provider did not answer. Trying again may be charged again.'],
  INVALID_MEDIA: [502, 'A file in the request, or one that the provider sent, is not valid.'],
  DOWNLOAD_FAILED: [502, 'A file could not be downloaded. Try again.'],
  CONFIG_ERROR: [503, 'The server is not set up for this. Tell its operator.'],
  STORE_ERROR: [503, 'The store is not available. Try again later.'],
  BUDGET_EXCEEDED: [402, 'A budget does not allow this request.'],
  NOT_CACHED: [404, 'The result is not stored, and this server makes no new ones.'],
  TIMEOUT: [
    504,
    'The provider has not finished. Trying again resumes its task, or without one may pay again.',
  ],
};

/** What the caller can act on. The other reasons tell of the operator's account or network. */
const PUBLIC_REASONS: readonly FailureReason[] = ['moderation', 'input', 'busy'];

/** Turns whatever was thrown into a reply, and logs what the reply leaves out or the caller cannot mend. */
export function describeFailure(error: unknown, profile: Profile, logger?: Logger): Failure {
  const message = messageOf(error);
  if (error instanceof Refusal) {
    const { status, code, details, headers } = error;
    return { status, body: { error: message, code, ...details }, headers };
  }
  if (error instanceof IncompleteScanError) {
    return { status: 409, body: { error: message, code: 'scan_incomplete' } };
  }
  if (isMediaRejectedError(error)) {
    const { reason, file } = error;
    return { status: REJECTION_STATUS[reason], body: { error: message, code: reason, file } };
  }

  if (isClosingError(error)) {
    const body = { error: 'The server is stopping. Repeat the request.', code: 'unavailable' };
    return { status: 503, body, headers: { 'retry-after': '1' } };
  }

  const isCoded = isMediaError(error) && Object.hasOwn(OUTCOMES, error.code);
  const code = isCoded ? error.code : 'internal';
  const [status, publicMessage] = isCoded ? OUTCOMES[error.code] : ([500, 'The server failed.'] as const);
  const level = status === 404 || status === 402 ? 'info' : 'error';
  if (publicMessage) logger?.[level]({ code, reason: loggableMessage(error) }, 'a request failed');
  const ownerMessage = (isCoded ? refusalOf(error)?.ownerMessage : undefined) ?? publicMessage;
  const isLocal = profile.access === 'local';
  const reason = isCoded ? error.reason : undefined;
  const showsReason = reason && (isLocal || PUBLIC_REASONS.includes(reason));
  const shown = isLocal ? message : (ownerMessage ?? message);
  return { status, body: { error: shown, code, ...(showsReason && { reason }) } };
}

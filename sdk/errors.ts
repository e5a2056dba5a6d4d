/** What went wrong, in terms that a program can act on. `docs/errors.md` gives the remedy for each. */
export type MediaErrorCode =
  | 'CONFIG_ERROR'
  | 'PLUGIN_ERROR'
  | 'INVALID_REQUEST'
  | 'PROVIDER_REFUSED'
  | 'RATE_LIMITED'
  | 'PROVIDER_FAILED'
  | 'OUTCOME_UNKNOWN'
  | 'INVALID_MEDIA'
  | 'DOWNLOAD_FAILED'
  | 'URL_NOT_ALLOWED'
  | 'TOO_LARGE'
  | 'TIMEOUT'
  | 'NOT_FOUND'
  | 'CONFLICT'
  | 'STORE_ERROR';

/** Details that a {@link MediaError} may carry. */
export interface MediaErrorOptions {
  cause?: unknown;
  /** The HTTP status of the reply that caused the error. */
  status?: number;
  /** The failure may pass. Thrown from `poll`, a transient error keeps the task; any other ends it. */
  transient?: boolean;
}

// A registered symbol, so that two copies of the package recognise each other's errors.
const BRAND = Symbol.for('mediawire.MediaError');

/** The one error class. Its message names the cause and the remedy. */
export class MediaError extends Error {
  override readonly name = 'MediaError';
  readonly code: MediaErrorCode;
  /** The HTTP status of the reply that caused the error, if one did. */
  readonly status: number | undefined;
  /** Whether the failure may pass by itself. This says nothing about what was billed. */
  readonly transient: boolean;

  constructor(code: MediaErrorCode, message: string, options: MediaErrorOptions = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.code = code;
    this.status = options.status;
    this.transient = options.transient ?? code === 'RATE_LIMITED';
    Object.defineProperty(this, BRAND, { value: true });
  }
}

/** Use this instead of `instanceof`: it also accepts errors from another copy of the package. */
export function isMediaError(error: unknown): error is MediaError {
  return typeof error === 'object' && error !== null && BRAND in error;
}

export function hasCode(error: unknown, code: MediaErrorCode): boolean {
  return isMediaError(error) && error.code === code;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For quoting someone's sentence inside one of ours. */
export function withoutFullStop(sentence: string): string {
  return sentence.replace(/\.$/, '');
}

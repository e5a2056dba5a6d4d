import { z } from 'zod';
import { isMediaError, MediaError, type MediaErrorCode, type Metadata } from '../../sdk/index.js';
import { providerMessage, replyFailure } from '../../sdk/reply-failure.js';

/** A warning from an AI SDK model, in either version of its interface. */
export interface AiSdkWarning {
  type: string;
  message?: string;
  feature?: string;
  setting?: string;
  details?: string;
}

/** The shape of a model from an AI SDK provider package: `v2` for AI SDK 5, `v3` for AI SDK 6. */
export interface AiSdkModel<Result> {
  readonly specificationVersion: 'v2' | 'v3';
  readonly provider: string;
  readonly modelId: string;
  /** Its options differ by kind and version; the adapter supplies them. */
  doGenerate(options: never): PromiseLike<Result & { warnings: readonly AiSdkWarning[] }>;
}

/** Errors that the AI SDK throws before it sends anything. */
const UNSENT = new Map<string, MediaErrorCode>([
  ['AI_LoadAPIKeyError', 'CONFIG_ERROR'],
  ['AI_LoadSettingError', 'CONFIG_ERROR'],
  ['AI_InvalidArgumentError', 'INVALID_REQUEST'],
  ['AI_UnsupportedFunctionalityError', 'INVALID_REQUEST'],
]);

const callError = z.object({
  statusCode: z.number().optional(),
  responseHeaders: z.record(z.string(), z.string()).optional(),
  responseBody: z.string().optional(),
});

/** The original is not kept as `cause`, because it holds the request's body. */
function translate(error: unknown): unknown {
  if (!(error instanceof Error) || isMediaError(error)) return error;
  if (isMediaError(error.cause)) return error.cause;
  const code = UNSENT.get(error.name);
  if (code) return new MediaError(code, `The AI SDK model refused the call: ${error.message}`);

  const { statusCode: status, responseHeaders, responseBody } = callError.safeParse(error).data ?? {};
  if (status !== undefined && status >= 300) {
    return replyFailure(status, new Headers(responseHeaders), responseBody || error.message);
  }
  if (responseBody !== undefined) {
    const said = providerMessage(responseBody);
    return new MediaError('PROVIDER_FAILED', `The provider answered without a result: ${said}.`, { status });
  }
  const doubt = 'The provider may have done the work and billed it.';
  return new MediaError(
    'OUTCOME_UNKNOWN',
    `The AI SDK model failed (${providerMessage(error.message)}). ${doubt}`,
  );
}

function describe({ type, message, feature, setting, details }: AiSdkWarning): string {
  const verdict = type === 'compatibility' ? 'was only approximated' : 'was ignored';
  return message ?? `"${feature ?? setting}" ${verdict}${details ? `: ${details}` : '.'}`;
}

/** What tells this model's results from another's. Refuses what is not a model, such as a model's name. */
export function identityOf(model: AiSdkModel<unknown>): string {
  if (!['v2', 'v3'].includes(model?.specificationVersion)) {
    throw new MediaError('CONFIG_ERROR', 'Pass a model object from a provider package of AI SDK 5 or 6.');
  }
  return JSON.stringify([model.provider, model.modelId]);
}

/** Calls the model directly. The AI SDK's own `generate*` functions would resend a paid request. */
export async function callModel<Result>(
  model: AiSdkModel<Result>,
  options: Metadata & { abortSignal: AbortSignal },
): Promise<[result: Result, warnings: string[]]> {
  // Given a form and a signal that has fired, Node 24's `fetch` crashes the process.
  options.abortSignal.throwIfAborted();
  try {
    const result = await model.doGenerate(options as never);
    return [result, result.warnings.map(describe)];
  } catch (error) {
    options.abortSignal.throwIfAborted();
    throw translate(error);
  }
}

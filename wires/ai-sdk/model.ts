import { type MediaBytes, MediaError, type Metadata, requestBody } from '../../sdk/index.js';
import { fal } from '../fal/queue.js';
import { type InputSource, modelInput, type WireCall } from '../hosted/inputs.js';
import { replicate } from '../replicate/predictions.js';
import { submitFailure, watchRequests } from './model-failure.js';

/** A warning from an AI SDK model, in any version of its interface. */
export interface AiSdkWarning {
  type: string;
  message?: string;
  feature?: string;
  setting?: string;
  details?: string;
}

/** The shape of a model from an AI SDK provider package: `v2` for AI SDK 5, `v3` for 6 and `v4` for 7. */
export interface AiSdkModel<Result> {
  readonly specificationVersion: 'v2' | 'v3' | 'v4';
  readonly provider: string;
  readonly modelId: string;
  /** Its options differ by kind and version; the adapter supplies them. */
  doGenerate(options: never): PromiseLike<Result & { warnings: readonly AiSdkWarning[] }>;
}

export function bytesOf(data: string | Uint8Array): Uint8Array {
  return typeof data === 'string' ? Buffer.from(data, 'base64') : data;
}

export function fileOf({ data, mimeType }: MediaBytes): Metadata {
  return { type: 'file', data, mediaType: mimeType };
}

export function describeWarning({ type, message, feature, setting, details }: AiSdkWarning): string {
  const verdict = type === 'compatibility' ? 'was only approximated' : 'was ignored';
  return message ?? `"${feature ?? setting}" ${verdict}${details ? `: ${details}` : '.'}`;
}

type ModelName = Pick<AiSdkModel<unknown>, 'provider' | 'modelId'>;

/** Such as `fal` for `fal.video`. */
export function providerOf({ provider }: ModelName): string {
  return provider.replace(/\..*/, '');
}

/** A wire's `fingerprint`, which tells this model's results from another's. Refuses what is not a model, such as its name. */
export function fingerprintOf(model: Omit<AiSdkModel<unknown>, 'doGenerate'>): () => string {
  if (!['v2', 'v3', 'v4'].includes(model?.specificationVersion)) {
    throw new MediaError('CONFIG_ERROR', 'Pass a model object from a provider package of AI SDK 5, 6 or 7.');
  }
  const identity = JSON.stringify([model.provider, model.modelId]);
  return () => identity;
}

/** Orders work through a method of the model. The AI SDK's own `generate*` functions would resend it. */
export function submit<Result>(
  model: ModelName,
  method: AiSdkModel<Result>['doGenerate'],
  [config, params, context]: WireCall,
  options: Metadata,
): Promise<{ result: Result; warnings: string[] }> {
  const { signal } = config;
  const headers = { ...config.headers, 'idempotency-key': context.idempotencyKey };
  const allOptions = { providerOptions: requestBody(params), headers, abortSignal: signal, ...options };
  return watchRequests(signal, async (seen) => {
    try {
      const result = await method.call(model, allOptions as never);
      return { result, warnings: result.warnings.map(describeWarning) };
    } catch (error) {
      throw submitFailure(error, providerOf(model), seen);
    }
  });
}

/** A model holds its own key, which we cannot read. fal's schemas need none. */
const HOSTS: Record<string, InputSource> = {
  fal,
  replicate: {
    ...replicate,
    readSchema: async (config, model, context) =>
      config.baseUrl
        ? replicate.readSchema(config, model, context)
        : { problem: 'the slot has no baseUrl to ask' },
  },
};

/** fal's package warns that these are deprecated, and sends the other spelling under the same name. */
function forFalPictures({ image_url: imageUrl, mask_url: maskUrl, ...others }: Metadata): Metadata {
  return { ...others, imageUrl, maskUrl };
}

/**
 * The AI SDK's packages for fal and Replicate use one name for an input on every model, so our fields go as
 * `providerOptions`, under the model's own names. Gives nothing for any other provider.
 */
export async function hostedOptions(
  model: ModelName,
  [config, params, context]: WireCall,
  fields: () => Metadata,
): Promise<{ options: Metadata; warnings: string[] } | undefined> {
  const provider = providerOf(model);
  const host = Object.hasOwn(HOSTS, provider) && HOSTS[provider];
  if (!host) return undefined;
  // fal's video package adds this owner to every id.
  const id =
    model.provider === 'fal.video' ? model.modelId.replace(/^(fal-ai\/|fal\/)?/, 'fal-ai/') : model.modelId;
  const call: WireCall = [config, { ...params, model: id }, context];
  const { input, warnings, rest } = await modelInput(host, call, fields());
  const own = model.provider === 'fal.image' ? forFalPictures(input) : input;
  return { options: { providerOptions: requestBody(rest, { [provider]: own }) }, warnings };
}

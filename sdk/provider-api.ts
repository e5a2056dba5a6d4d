import type { z } from 'zod';
import { MediaError } from './errors.js';
import type { Metadata } from './media-store.js';
import { safeParse } from './safe-parse.js';
import type { WireConfig, WireContext, WireParams } from './wire.js';

/** Requests to one provider, with the slot's address, credentials and signal filled in. */
export interface ProviderApi {
  get(path: string): Promise<Response>;
  /** Sends `FormData` as it is, and anything else as JSON. */
  post(path: string, body: object, headers?: Record<string, string>): Promise<Response>;
}

/** How a provider is addressed. */
export interface ProviderStyle {
  /** Used where the slot has no `baseUrl`. */
  baseUrl?: string;
  /** The headers that carry the key. Default: a bearer token. */
  auth?(apiKey: string): Record<string, string>;
}

/** Binds the slot to the host's transport. A path is appended to the base URL; a full URL is used as it is. */
export function providerApi(
  config: WireConfig,
  context: WireContext,
  style: ProviderStyle = {},
): ProviderApi {
  const { auth = (apiKey: string) => ({ authorization: `Bearer ${apiKey}` }) } = style;

  function send(path: string, init: RequestInit, ownHeaders?: Record<string, string>): Promise<Response> {
    const headers = new Headers(ownHeaders);
    const credentials = { ...(config.apiKey ? auth(config.apiKey) : {}), ...config.headers };
    for (const [name, value] of Object.entries(credentials)) headers.set(name, value);
    const url = URL.canParse(path) ? path : `${config.baseUrl ?? style.baseUrl ?? ''}${path}`;
    return context.fetch(url, { ...init, headers, signal: config.signal });
  }

  return {
    get: (path) => send(path, {}),
    post(path, body, headers) {
      if (body instanceof FormData) return send(path, { method: 'POST', body }, headers);
      const jsonHeaders = { 'content-type': 'application/json', ...headers };
      return send(path, { method: 'POST', body: JSON.stringify(body) }, jsonHeaders);
    },
  };
}

export function isPlainObject(value: unknown): value is Metadata {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Merges tables at every depth. `undefined` sets nothing. */
export function overlay(under: Metadata, over: Metadata): Metadata {
  const merged = new Map(Object.entries(under));
  for (const [key, value] of Object.entries(over)) {
    if (value === undefined) continue;
    const below = merged.get(key);
    merged.set(key, isPlainObject(value) && isPlainObject(below) ? overlay(below, value) : value);
  }
  return Object.fromEntries(merged);
}

/**
 * Builds a request body: the slot's `providerRequestMetadata`, then the call's `providerOptions`,
 * then `fields`. Later ones win, tables are merged at every depth, and `undefined` sets nothing.
 */
export function requestBody(params: WireParams, fields: Metadata = {}): Metadata {
  return overlay(overlay(params.providerRequestMetadata ?? {}, params.providerOptions ?? {}), fields);
}

/**
 * Takes a wire's own settings out of the slot's `providerRequestMetadata`. Gives them, and the params
 * without them for {@link requestBody}. A call's `providerOptions` cannot change a setting.
 */
export function wireSettings<Params extends WireParams, Schema extends z.ZodObject>(
  params: Params,
  schema: Schema,
): [settings: z.output<Schema>, rest: Params] {
  const metadata = params.providerRequestMetadata ?? {};
  const parsed = safeParse(schema, metadata);
  if (!parsed.success) {
    const problems = parsed.error.issues.map(({ path, message }) => `${path.join('.')} (${message})`);
    throw new MediaError(
      'CONFIG_ERROR',
      `Correct the slot's providerRequestMetadata: ${problems.join('; ')}.`,
    );
  }
  const rest = Object.entries(metadata).filter(([key]) => !Object.hasOwn(schema.shape, key));
  return [parsed.data, { ...params, providerRequestMetadata: Object.fromEntries(rest) }];
}

/** One warning for each of the named inputs that the call set, for a provider that cannot honour them. */
export function ignoredInputs<Params extends WireParams>(
  params: Params,
  names: readonly (keyof Params & string)[],
): string[] {
  return names
    .filter((name) => params[name] !== undefined)
    .map((name) => `"${name}" was ignored: ${params.model} cannot honour it through this wire.`);
}

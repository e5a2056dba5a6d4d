import type { ProviderApi, ProviderStyle, WireConfig, WireContext } from '../../sdk/index.js';
import { providerApi } from '../../sdk/provider-api.js';

/** Gives a provider's `providerApi`. `root` makes the API's address of the slot's `baseUrl`, if it has one. */
export function apiAt(
  root: (baseUrl?: string) => string,
  auth?: ProviderStyle['auth'],
): (config: WireConfig, context: WireContext) => ProviderApi {
  return (config, context) => providerApi({ ...config, baseUrl: root(config.baseUrl) }, context, { auth });
}

/** An address with the API's version, which people type or leave out. */
export function withVersion(baseUrl: string, version: string): string {
  return /\/v\d\w*$/i.test(new URL(baseUrl).pathname) ? baseUrl : `${baseUrl}/${version}`;
}

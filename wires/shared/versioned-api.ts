import {
  type ProviderApi,
  type ProviderStyle,
  providerApi,
  type WireConfig,
  type WireContext,
} from '../../sdk/index.js';

export interface VersionedStyle extends ProviderStyle {
  baseUrl: string;
  /** Such as `v1`. */
  version: string;
}

/** The slot's address with the API's version, which people type or leave out. */
export function versionedBaseUrl(config: WireConfig, style: VersionedStyle): string {
  const typed = config.baseUrl ?? style.baseUrl;
  return /\/v\d\w*$/i.test(new URL(typed).pathname) ? typed : `${typed}/${style.version}`;
}

/** Like `providerApi`, at the {@link versionedBaseUrl}. */
export function versionedApi(config: WireConfig, context: WireContext, style: VersionedStyle): ProviderApi {
  return providerApi({ ...config, baseUrl: versionedBaseUrl(config, style) }, context, style);
}

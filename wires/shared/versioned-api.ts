import {
  type ProviderApi,
  type ProviderStyle,
  providerApi,
  type WireConfig,
  type WireContext,
} from '../../sdk/index.js';

interface VersionedStyle extends ProviderStyle {
  baseUrl: string;
  /** Such as `v1`. */
  version: string;
}

/** Like `providerApi`, for a provider whose address people type both with and without its version. */
export function versionedApi(config: WireConfig, context: WireContext, style: VersionedStyle): ProviderApi {
  const typed = config.baseUrl ?? style.baseUrl;
  const namesVersion = /\/v\d\w*$/i.test(new URL(typed).pathname);
  return providerApi(
    { ...config, baseUrl: namesVersion ? typed : `${typed}/${style.version}` },
    context,
    style,
  );
}

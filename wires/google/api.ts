import type { ProviderApi, WireConfig, WireContext } from '../../sdk/index.js';
import { type VersionedStyle, versionedApi, versionedBaseUrl } from '../shared/versioned-api.js';

export function geminiAuth(apiKey: string): Record<string, string> {
  return { 'x-goog-api-key': apiKey };
}

const STYLE: VersionedStyle = {
  baseUrl: 'https://generativelanguage.googleapis.com',
  version: 'v1beta',
  auth: geminiAuth,
};

export function geminiApi(config: WireConfig, context: WireContext): ProviderApi {
  return versionedApi(config, context, STYLE);
}

export function geminiBaseUrl(config: WireConfig): string {
  return versionedBaseUrl(config, STYLE);
}

/** Google's own lists spell a model `models/<id>`. */
export function geminiModel(model: string): string {
  return model.replace(/^models\//, '');
}

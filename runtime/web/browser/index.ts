/**
 * Shows stored media in any page: access checks, signed URLs, a display cache and a placeholder.
 * @module mediawire/browser
 */
export type { MediaRef } from '../../../sdk/media-store.js';
export type { CacheDiagnostic } from './display-cache.js';
export {
  createMediaClient,
  type DisplayMedia,
  type MediaClient,
  type MediaClientOptions,
} from './media-client.js';
export { UNAVAILABLE_URL, type UnavailableReason } from './unavailable.js';

/**
 * Shows stored media in any page: access checks, signed URLs, a display cache and a placeholder.
 * Follows an action that runs in the background. Keeps attachments in a page that has no server.
 * @module mediawire/browser
 */
export type { MediaRef } from '../../../sdk/media-store.js';
export type { CacheDiagnostic } from './display-cache.js';
export { type FollowActionOptions, followAction } from './follow-action.js';
export {
  createMediaClient,
  type DisplayMedia,
  type MediaClient,
  type MediaClientOptions,
  UNAVAILABLE_URL,
  type UnavailableReason,
} from './media-client.js';
export { createOpfsFileStore } from './opfs-file-store.js';

// What a bundler for browsers takes for `mediawire/attachments`: all of it that needs nothing of Node.
export type { FileHandle, FileRef, FileStore, InlineMedia, UserContent } from '../../../sdk/index.js';
export { armFor } from './file-types.js';
export { ingestMedia, type StoredContent, validateUserContent } from './ingest-media.js';
export {
  MAX_MEDIA_BYTES_PER_FILE,
  MAX_MEDIA_BYTES_PER_SESSION,
  MEDIA_NAMESPACE,
  MEDIA_RESIDENCY_BYTES,
} from './limits.js';
export {
  type Message,
  type ModelContent,
  modelContentFor,
  type OutgoingMessage,
  type ResolvedMedia,
  resolveSessionMedia,
  spliceMedia,
  withDataLengths,
} from './outgoing-media.js';
export {
  type AnthropicBlock,
  type AnthropicOptions,
  type GooglePart,
  type OpenAiPart,
  toAnthropicContent,
  toGoogleParts,
  toOpenAiContent,
} from './provider-content.js';
export {
  isMediaRejectedError,
  MediaRejectedError,
  type MediaRejectionReason,
  REJECTION_STATUS,
} from './rejection.js';

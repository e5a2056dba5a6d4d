import type { UserContent } from '../../../sdk/index.js';
import { formatContent } from './format-content.js';

/** A content part of a user message in an OpenAI-compatible chat completion. */
export type OpenAiPart = { type: 'text'; text: string } | { type: 'image_url'; image_url: { url: string } };

/** A message's `content` for OpenAI-compatible servers. Images go as data URLs, and other files become notes. */
export function toOpenAiContent(content: readonly UserContent[]): OpenAiPart[] {
  return formatContent<OpenAiPart>(content, {
    text: (text) => ({ type: 'text', text }),
    media: ({ type, mimeType, data }) =>
      type === 'image'
        ? { type: 'image_url', image_url: { url: `data:${mimeType};base64,${data}` } }
        : undefined,
  });
}

import type { UserContent } from '../../../sdk/index.js';
import { formatContent } from './format-content.js';

/** A part of a message in the Gemini API. */
export type GooglePart = { text: string } | { inlineData: { mimeType: string; data: string } };

/** A message's `parts` for Gemini. Images, documents and audio all go inline. */
export function toGoogleParts(content: readonly UserContent[]): GooglePart[] {
  return formatContent<GooglePart>(content, {
    text: (text) => ({ text }),
    media: ({ mimeType, data }) => ({ inlineData: { mimeType, data } }),
  });
}

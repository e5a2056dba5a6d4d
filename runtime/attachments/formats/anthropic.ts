import type { InlineMedia, UserContent } from '../../../sdk/index.js';
import { isModelImage, PDF } from '../arm-for.js';
import { formatContent } from './format-content.js';

/** A content block of Anthropic's Messages API. */
export type AnthropicBlock =
  | { type: 'text'; text: string }
  | {
      type: 'image';
      source: {
        type: 'base64';
        media_type: 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';
        data: string;
      };
    }
  | {
      type: 'document';
      title?: string;
      source:
        | { type: 'base64'; media_type: 'application/pdf'; data: string }
        | { type: 'text'; media_type: 'text/plain'; data: string };
    };

function media({ mimeType, data, name }: InlineMedia): AnthropicBlock | undefined {
  if (isModelImage(mimeType))
    return { type: 'image', source: { type: 'base64', media_type: mimeType, data } };
  const document = { type: 'document' as const, ...(name && { title: name }) };
  if (mimeType === PDF) return { ...document, source: { type: 'base64', media_type: PDF, data } };
  if (!mimeType.startsWith('text/')) return undefined;
  const text = new TextDecoder().decode(Buffer.from(data, 'base64'));
  return { ...document, source: { type: 'text', media_type: 'text/plain', data: text } };
}

/** A message's `content` for Anthropic. Images, PDFs and `text/*` go inline, and other files become notes. */
export function toAnthropicContent(content: readonly UserContent[]): AnthropicBlock[] {
  return formatContent<AnthropicBlock>(content, { text: (text) => ({ type: 'text', text }), media });
}

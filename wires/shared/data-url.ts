import type { MediaBytes } from '../../sdk/index.js';

export function dataUrl({ data, mimeType }: MediaBytes): string {
  return `data:${mimeType};base64,${Buffer.from(data).toString('base64')}`;
}

import type { Metadata, WireImage } from '../../sdk/index.js';

export type OutputFamily = 'image' | 'audio' | 'video';

/** Where models put their files, in the order we look. A song may come with a cover, and a video with a poster. */
const OUTPUT_KEYS: Record<OutputFamily, string[]> = {
  image: ['images', 'image', 'output', 'url'],
  audio: ['audio', 'audio_file', 'audio_url', 'audio_out', 'output', 'url'],
  video: ['video', 'videos', 'video_url', 'output', 'url'],
};

const MAX_OUTPUT_DEPTH = 4;

function linksIn(output: unknown, keys: string[], depth = 0): string[] {
  if (typeof output === 'string') return /^(https?:\/\/|data:[^,]*;base64,)./.test(output) ? [output] : [];
  if (typeof output !== 'object' || output === null || depth === MAX_OUTPUT_DEPTH) return [];
  if (Array.isArray(output)) return output.flatMap((item) => linksIn(item, keys, depth + 1));
  const found = keys.map((key) => linksIn((output as Metadata)[key], keys, depth + 1));
  return found.find((links) => links.length > 0) ?? [];
}

function fileAt(link: string): WireImage {
  if (!link.startsWith('data:')) return { kind: 'url', url: link };
  const marker = link.indexOf(';base64,');
  const bytes = Buffer.from(link.slice(marker + ';base64,'.length), 'base64');
  return { kind: 'bytes', bytes, mime: link.slice('data:'.length, marker) };
}

/** The last `count` files of a job's output. A model that shows its progress lists the previews first. */
export function filesIn(output: unknown, family: OutputFamily, count: number): WireImage[] {
  return linksIn(output, OUTPUT_KEYS[family]).slice(-count).map(fileAt);
}

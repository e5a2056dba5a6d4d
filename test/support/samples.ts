import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const PICTURES = ['png', 'apng', 'jpg', 'gif', 'webp', 'avif', 'bmp', 'tiff'];

// Real files, because ffmpeg cannot go back and finish a header in a pipe.
function withFile<T>(name: string, use: (path: string) => T) {
  const folder = mkdtempSync(join(tmpdir(), 'mediawire-'));
  try {
    return use(join(folder, name));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

interface Encoding {
  seconds?: number;
  rate?: number;
  channels?: number;
  frequency?: number;
  width?: number;
  height?: number;
  /** More output options for ffmpeg. */
  args?: string[];
  /** Write to a pipe, as a provider that streams does. */
  streamed?: boolean;
}

/** A tone or a test card, encoded by ffmpeg. `format` is a file extension. */
export function encoded(format: string, options: Encoding = {}): Uint8Array {
  const { seconds = 1, rate = 24_000, channels = 1, frequency = 440, width = 64, height = 48 } = options;
  const source = PICTURES.includes(format)
    ? [`testsrc=size=${width}x${height}`, '-frames:v', '1']
    : [`sine=frequency=${frequency}:sample_rate=${rate}:duration=${seconds}`, '-ac', `${channels}`];
  const args = ['-v', 'error', '-f', 'lavfi', '-i', ...source, ...(options.args ?? [])];
  if (options.streamed) return new Uint8Array(execFileSync('ffmpeg', [...args, '-f', format, '-']));
  return withFile(`sample.${format}`, (path) => {
    execFileSync('ffmpeg', [...args, path], { stdio: 'pipe' });
    return new Uint8Array(readFileSync(path));
  });
}

/** What ffprobe makes of a file. Throws if it cannot open it. */
export function probe(bytes: Uint8Array): { seconds: number; codec: string } {
  return withFile('sample', (path) => {
    writeFileSync(path, bytes);
    const args = ['-v', 'error', '-show_entries', 'format=duration:stream=codec_name', '-of', 'json', path];
    const { format, streams } = JSON.parse(execFileSync('ffprobe', args, { encoding: 'utf8' }));
    return { seconds: Number(format.duration), codec: streams[0].codec_name };
  });
}

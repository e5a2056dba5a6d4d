import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type MediaBytes, MediaError } from 'mediawire/sdk';

const FRAMES_PER_SECOND = 24;
const FINAL_ZOOM = 1.25;

/** Named, so that ffmpeg never guesses what a file is. */
const READERS: Partial<Record<string, string>> = {
  'image/png': 'png_pipe',
  'image/jpeg': 'jpeg_pipe',
  'image/webp': 'webp_pipe',
};

export interface Frame {
  width: number;
  height: number;
}

interface Shot extends Frame {
  seconds: number;
  /** From 0 to 1, across and down the picture. */
  towards: { x: number; y: number };
}

function filterFor({ width, height, seconds, towards }: Shot): string {
  const frames = Math.round(seconds * FRAMES_PER_SECOND);
  // The zoom moves by whole pixels, which shakes less in a larger picture.
  const large = `${width * 2}:${height * 2}`;
  const zoom = `z=1+${FINAL_ZOOM - 1}*on/${frames}:x=(iw-iw/zoom)*${towards.x}:y=(ih-ih/zoom)*${towards.y}`;
  return [
    `scale=${large}:force_original_aspect_ratio=increase,crop=${large},setsar=1`,
    `zoompan=${zoom}:d=${frames}:s=${width}x${height}:fps=${FRAMES_PER_SECOND}`,
  ].join();
}

function failureOf({ code, stderr }: { code?: number | string; stderr?: string }): MediaError {
  if (code === 'ENOENT') {
    const remedy = 'Install it, as in "sudo apt install ffmpeg" or "brew install ffmpeg".';
    return new MediaError('CONFIG_ERROR', `Placeholder video needs ffmpeg, which is not on PATH. ${remedy}`);
  }
  const lastWords = stderr?.trim().split('\n').at(-1)?.slice(0, 300) || 'no message';
  const message = `ffmpeg failed (${code}): ${lastWords}. Placeholder video needs a build of it with libx264.`;
  return new MediaError('PROVIDER_FAILED', message);
}

/** An MP4 file in H.264, which is what providers return and browsers play. */
export async function zoomInto(picture: MediaBytes, shot: Shot, signal: AbortSignal): Promise<Uint8Array> {
  const reader = READERS[picture.mimeType];
  if (!reader) {
    const problem = `A placeholder video cannot start from ${picture.mimeType}`;
    throw new MediaError('INVALID_REQUEST', `${problem}. Give a PNG, JPEG or WebP picture.`);
  }
  const folder = await mkdtemp(join(tmpdir(), 'offline-film-'));
  try {
    await writeFile(join(folder, 'picture'), picture.data);
    const args = [
      ...['-nostdin', '-v', 'error', '-f', reader, '-i', 'picture', '-vf', filterFor(shot)],
      // With one thread, the same request gives the same file on any number of cores.
      ...['-c:v', 'libx264', '-preset', 'veryfast', '-threads', '1', '-pix_fmt', 'yuv420p'],
      ...['-movflags', '+faststart', 'clip.mp4'],
    ];
    await promisify(execFile)('ffmpeg', args, { cwd: folder, signal, killSignal: 'SIGKILL' }).catch(
      (error) => {
        signal.throwIfAborted();
        throw failureOf(error);
      },
    );
    return await readFile(join(folder, 'clip.mp4'));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

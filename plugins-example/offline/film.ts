import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type MediaBytes, MediaError, type VideoParams, type VideoWire } from 'mediawire/sdk';
import { paintLandscape } from './landscape.js';
import { seededRandom } from './random.js';

const FRAMES_PER_SECOND = 24;
const FINAL_ZOOM = 1.25;
const DEFAULT_SECONDS = 4;
const MIN_SECONDS = 1;
const MAX_SECONDS = 60;
const MIN_LINES = 64;
const MAX_LINES = 1080;
const MAX_RATIO = 3;

/** Named, so that ffmpeg never guesses what a file is. */
const READERS: Partial<Record<string, string>> = {
  'image/png': 'png_pipe',
  'image/jpeg': 'jpeg_pipe',
  'image/webp': 'webp_pipe',
};

interface Frame {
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

function refusal(cause: string, remedy: string): MediaError {
  return new MediaError('INVALID_REQUEST', `A placeholder video cannot ${cause}. ${remedy}`);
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
async function zoomInto(picture: MediaBytes, shot: Shot, signal: AbortSignal): Promise<Uint8Array> {
  const reader = READERS[picture.mimeType];
  if (!reader) throw refusal(`start from ${picture.mimeType}`, 'Give a PNG, JPEG or WebP picture.');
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

/** As with real providers, the resolution is that of the shorter side. */
function frameOf({ aspectRatio = '16:9', resolution = '360p' }: VideoParams): Frame {
  const lines = Number(/^(\d+)p$/.exec(resolution)?.[1]);
  if (!(lines >= MIN_LINES && lines <= MAX_LINES))
    throw refusal(`have the resolution "${resolution}"`, `Ask for ${MIN_LINES}p to ${MAX_LINES}p.`);
  const [, across, down] = /^([\d.]+):([\d.]+)$/.exec(aspectRatio) ?? [];
  const ratio = Number(across) / Number(down);
  if (!(ratio >= 1 / MAX_RATIO && ratio <= MAX_RATIO))
    throw refusal(
      `have the shape "${aspectRatio}"`,
      `Ask for 1:${MAX_RATIO} to ${MAX_RATIO}:1, such as 16:9.`,
    );
  // H.264 takes only even sides.
  const side = (factor: number): number => 2 * Math.round((lines * Math.max(1, factor)) / 2);
  return { width: side(ratio), height: side(1 / ratio) };
}

/**
 * Placeholder video: a slow zoom into the given first frame, or into a placeholder landscape. It needs ffmpeg.
 * It answers at once, as a clip costs nothing to make again. A wire to a provider must return a task, as `synth` does.
 */
export const film: VideoWire = {
  id: 'film',
  placeholder: true,
  supports: ['seed', 'image'],

  async render({ signal }, params) {
    const { prompt, seed, image, durationSeconds: seconds = DEFAULT_SECONDS } = params;
    if (seconds < MIN_SECONDS || seconds > MAX_SECONDS)
      throw refusal(`last ${seconds} seconds`, `Ask for ${MIN_SECONDS} to ${MAX_SECONDS}.`);
    const { width, height } = frameOf(params);
    const random = seededRandom(prompt, seed);
    const picture = image ?? {
      data: await paintLandscape(prompt, width, height, random).toPng(),
      mimeType: 'image/png',
    };
    const towards = { x: random.between(0.2, 0.8), y: random.between(0.3, 0.7) };
    const data = await zoomInto(picture, { width, height, seconds, towards }, signal);
    return { video: { data, mimeType: 'video/mp4' }, usage: { seconds } };
  },
};

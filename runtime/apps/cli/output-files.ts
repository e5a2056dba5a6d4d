import { accessSync, constants, mkdirSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, extname, join } from 'node:path';
import { amended, isMediaError, MediaError, messageOf } from '../../../sdk/errors.js';
import type { MediaRef } from '../../../sdk/index.js';
import { findFfmpeg } from '../../core/formats/ffmpeg.js';
import { extensionOf } from '../../core/formats/mime.js';
import { isExtensionOf } from '../../core/media/file-name.js';
import type { Transformed } from '../../features/transform/recipe.js';
import type { Steps, TransformOptions } from '../../features/transform/transform-file.js';
import { formatSize } from './syntax/quantities.js';

function repeatWith(change: string): string {
  return `The result is stored: repeat the command with ${change}. Only a batch that came back short is bought again`;
}

/** Where `--out` points. */
export interface OutputPath {
  path: string;
  isFolder: boolean;
}

/** Makes the folders on the way, and refuses a place that cannot be written while nothing is paid yet. */
export function prepareDestination(
  path: string,
  wantsFolder = /[/\\]$/.test(path),
  flag = '--out',
): OutputPath {
  try {
    if (path.trim() === '') throw new Error('the name is empty');
    mkdirSync(wantsFolder ? path : dirname(path), { recursive: true });
    const existing = statSync(path, { throwIfNoEntry: false });
    accessSync(existing ? path : dirname(path), constants.W_OK);
    return { path, isFolder: existing?.isDirectory() ?? false };
  } catch (cause) {
    const problem = `${flag} ${path} cannot be written (${messageOf(cause)}), so nothing was requested`;
    throw new MediaError('INVALID_REQUEST', `${problem}. Choose another place.`, { cause });
  }
}

/** In a folder a file is named by its id. Several files for one name are numbered from 1. */
export function pathFor({ path, isFolder }: OutputPath, ref: MediaRef, index: number, count: number): string {
  if (isFolder) return join(path, `${ref.id.slice(0, 12)}.${extensionOf(ref.mime)}`);
  if (count === 1) return path;
  const extension = extname(path);
  return `${path.slice(0, path.length - extension.length)}-${index + 1}${extension}`;
}

/** A file's bytes in the format that `path` names, where they can be converted, and what the user should know. */
export async function inNamedFormat(
  path: string,
  file: { bytes: Uint8Array; mime: string },
  options: TransformOptions,
): Promise<{ bytes: Uint8Array; mime: string; warning?: string }> {
  const { bytes, mime } = file;
  const extension = extname(path).slice(1);
  if (extension === '' || isExtensionOf(extension, mime)) return file;
  // Loaded only here, so that a command which converts nothing starts no slower.
  const { AUDIO_FORMATS, familyOf, formatName, PICTURE_FORMATS } = await import(
    '../../features/transform/recipe.js'
  );
  const { transformFile } = await import('../../features/transform/transform-file.js');
  const family = familyOf(mime);
  const formats = { picture: PICTURE_FORMATS, audio: AUDIO_FORMATS, other: [] }[family ?? 'other'];
  const format = formats.find((name) => name === formatName(extension));
  if (!format || (family === 'audio' && !findFfmpeg(options.env))) {
    const remedy = `${format ? 'Install ffmpeg to convert it, or name' : 'Name'} it .${extensionOf(mime)}`;
    return { ...file, warning: `${path} holds ${mime}, whatever its name says. ${remedy}.` };
  }

  const convert = async (steps: Steps): Promise<Transformed> =>
    (await transformFile({ mime, read: async () => bytes }, [steps], options))[0];
  try {
    if (format !== 'jpeg' || !(await isTransparent(bytes))) return await convert({ format } as Steps);
    const warning = `${path} has a white background, as a JPEG cannot be transparent. A .png or .webp can.`;
    return { ...(await convert({ format, background: '#ffffff' })), warning };
  } catch (error) {
    if (!isMediaError(error)) throw error;
    const remedy = repeatWith(`a .${extensionOf(mime)} file`);
    throw amended(error, { message: `${path} was not written. ${error.message} ${remedy}.` });
  }
}

async function isTransparent(picture: Uint8Array): Promise<boolean> {
  const { renderPicture } = await import('../../features/transform/picture.js');
  const { hasTransparency } = await import('../../features/transform/pixels.js');
  return hasTransparency(await renderPicture(picture, {}));
}

export async function writeOutput(path: string, content: Uint8Array | string): Promise<void> {
  await writeFile(path, content).catch((cause: unknown) => {
    const remedy = repeatWith('another path');
    const message = `${path} could not be written (${messageOf(cause)}). ${remedy}.`;
    throw new MediaError('INVALID_REQUEST', message, { cause });
  });
}

export function describeFile({ mime, size }: Pick<MediaRef, 'mime' | 'size'>): string {
  return `${mime}, ${formatSize(size)}`;
}

export type Origin = 'generated' | 'resumed' | 'cached';

/** A resumed result is no cache hit: an earlier command paid for it, and this one collected it. */
export function originOf({ cached, source }: { cached: boolean; source?: string }): Origin {
  if (source === 'resumed') return 'resumed';
  return cached ? 'cached' : 'generated';
}

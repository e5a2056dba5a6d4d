import type { Cue } from '../../../../sdk/index.js';
import { toSubtitles } from '../../../../sdk/subtitles.js';
import { findFfmpeg } from '../../../core/formats/ffmpeg.js';
import type { PictureSteps } from '../../transform/picture.js';
import { type Box, contentBox } from '../../transform/pixels.js';
import { runInBatches } from '../../transform/sound-runs.js';
import {
  eachPicture,
  type Steps,
  type TransformOptions,
  transformFile,
} from '../../transform/transform-file.js';
import type { OutputFile } from '../pack/output-index.js';
import type { PackFile } from '../pack/pack-format.js';
import { readPackFile } from '../pack/read-pack.js';
import type { MadeFile } from './output-folder.js';
import { type Atlas, type Original, type Output, type Part, spokenCues, type TrimGroup } from './wanted.js';

/** Makes outputs that share one original, which is read once, or else one atlas. Gives the files of each. */
type FileMaker = (outputs: readonly Output[]) => Promise<MadeFile[][]>;

/** For each original's hash, the box around the content of all in its trim group that have its size. */
type Boxes = Map<string, Box | undefined>;

/** Some twenty seconds as a WAV, and a minute as an MP3. */
const SHORT_SOUND_BYTES = 1_000_000;

const SUBTITLE_TYPES = { srt: 'application/x-subrip', vtt: 'text/vtt' };

/** Cues as they fall in a clip that was trimmed. */
export function movedCues(cues: readonly Cue[], clip: Pick<OutputFile, 'trimmedMs' | 'durationMs'>): Cue[] {
  const { trimmedMs = 0, durationMs = Infinity } = clip;
  const moved = (seconds: number): number =>
    Math.min(durationMs, Math.max(0, Math.round(seconds * 1000 - trimmedMs))) / 1000;
  return cues.map((cue) => ({ ...cue, start: moved(cue.start), end: moved(cue.end) }));
}

/** The name of an original's frame in an atlas. */
export function frameName({ name, index }: Original): string {
  return index === 0 ? name : `${name}.${index + 1}`;
}

function union(a: Box, b: Box): Box {
  const [left, top] = [Math.min(a.left, b.left), Math.min(a.top, b.top)];
  const right = Math.max(a.left + a.width, b.left + b.width);
  const bottom = Math.max(a.top + a.height, b.top + b.height);
  return { left, top, width: right - left, height: bottom - top };
}

export function createFileMaker(packFolder: string, options: TransformOptions): FileMaker {
  const read = ({ file }: Original): Promise<Uint8Array> => readPackFile(packFolder, file as PackFile);
  const ffmpeg = findFfmpeg(options.env);
  const batches = ffmpeg && runInBatches(ffmpeg, options.signal);
  const sharedBoxes = new Map<string, Promise<Boxes>>();

  async function measureGroup({ originals }: TrimGroup, steps: PictureSteps): Promise<Boxes> {
    const { renderPicture } = await import('../../transform/picture.js');
    const bySize = new Map<string, Box>();
    const sizes = await eachPicture(originals, options.signal, async (original) => {
      const pixels = await renderPicture(await read(original), steps);
      const [size, box] = [`${pixels.width}x${pixels.height}`, contentBox(pixels)];
      if (box) bySize.set(size, union(box, bySize.get(size) ?? box));
      return size;
    });
    return new Map(originals.map(({ file }, index) => [file?.sha256 ?? '', bySize.get(sizes[index] ?? '')]));
  }

  async function stepsOf({ original, steps, trimGroup }: Part): Promise<Steps> {
    if (!trimGroup) return steps;
    const { removeColor, pixelated } = steps as PictureSteps;
    const key = `${trimGroup.hash} ${removeColor} ${pixelated}`;
    const boxes =
      sharedBoxes.get(key) ?? measureGroup(trimGroup, { removeColor, pixelated, mayLackColor: true });
    sharedBoxes.set(key, boxes);
    return { ...(steps as PictureSteps), box: (await boxes).get(original.file?.sha256 ?? '') };
  }

  async function atlasFiles({ path, parts }: Output, atlas: Atlas): Promise<MadeFile[]> {
    const { makeAtlas } = await import('./atlas.js');
    const frames = await Promise.all(
      parts.map(async (part) => ({
        name: frameName(part.original),
        steps: (await stepsOf(part)) as PictureSteps,
        read: () => read(part.original),
      })),
    );
    return makeAtlas(path, atlas, frames, options.signal);
  }

  return async (outputs) => {
    const [first] = outputs;
    if (!first) return [];
    if (first.atlas) return [await atlasFiles(first, first.atlas)];
    const { original } = first.parts[0] as Part;
    const recipes = await Promise.all(outputs.flatMap(({ parts }) => parts).map(stepsOf));
    const isShortSound = first.family === 'audio' && (original.file as PackFile).size <= SHORT_SOUND_BYTES;
    const source = { mime: original.mime, read: () => read(original) };
    const results = await transformFile(source, recipes, isShortSound ? { ...options, batches } : options);

    return results.map(({ bytes, mime, measures }, index) => {
      const { path, family, subtitles } = outputs[index] as Output;
      const { width, height, durationMs } = original.file as PackFile;
      const file = { path, bytes, mime, ...(family ? measures : { width, height, durationMs }) };
      if (!subtitles) return [file];
      const { format } = subtitles;
      const text = toSubtitles(movedCues(spokenCues(original), file), format);
      return [file, { path: subtitles.path, bytes: Buffer.from(text), mime: SUBTITLE_TYPES[format] }];
    });
  };
}

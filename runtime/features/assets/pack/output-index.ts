import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { MediaError, messageOf, withoutFullStop } from '../../../../sdk/errors.js';
import { safeParse } from '../../../../sdk/safe-parse.js';
import { mediaIdSchema } from '../../../core/validation/identifiers.js';
import { type PackEntry, packFileSchema, takeSchema } from './pack-format.js';

// Plugins ship this file, so it is a stored format: what a release wrote must keep opening.

export const OUTPUT_INDEX = 'outputs.json';
const VERSION = 1;

const { path } = packFileSchema.shape;

const fileSchema = z.object({
  ...packFileSchema.omit({ sha256: true }).shape,
  trimmedMs: z.number().optional(),
  /** On a page of an atlas, the names of its frames. */
  frames: z.array(z.string()).optional(),
  sha256: mediaIdSchema,
  /** A hash of the originals and the recipe. Files that are made together share it. */
  from: z.string(),
  /** How many share it, if more than one. A merge can leave only some of them in the index. */
  groupSize: z.int().optional(),
  engine: z.string().optional(),
});

const assetSchema = z.object({
  name: z.string(),
  kind: z.string(),
  /** Each of its files in this folder, in the manifest's order. */
  files: z.array(path),
  metadata: z.record(z.string(), z.unknown()).optional(),
  cues: takeSchema.shape.cues,
  /**
   * What a plugin gets: one file for each original, and none for a frame of an atlas. The request is hashed, so the index
   * holds no prompt.
   */
  answer: z.object({
    files: z.array(z.object({ path, original: mediaIdSchema })),
    requestHash: z.string(),
    promptHash: z.string().optional(),
    take: z.int().min(1),
  }),
});

const indexSchema = z.object({
  version: z.literal(VERSION),
  /** The name of the manifest that writes here. */
  manifest: z.string(),
  assets: z.array(assetSchema),
  files: z.array(fileSchema),
});

export type OutputFile = z.infer<typeof fileSchema>;
export type OutputAsset = z.infer<typeof assetSchema>;
export type OutputIndex = Omit<z.infer<typeof indexSchema>, 'version'>;

/** After a merge conflict, the files of both sides. The next build checks each, and lists the assets again. */
function bothSides(text: string): unknown {
  const files = text.match(/^\{"path":.*\}/gm) ?? [];
  return { version: VERSION, manifest: '', assets: [], files: files.map((line) => JSON.parse(line)) };
}

/** Undefined where the folder has no index. */
export function readOutputIndex(folder: string): OutputIndex | undefined {
  const indexPath = join(folder, OUTPUT_INDEX);
  try {
    const text = new TextDecoder().decode(readFileSync(indexPath));
    const json = /^<{7} /m.test(text) ? bothSides(text) : JSON.parse(text);
    if (json?.version > VERSION) throw new Error('a newer mediawire wrote it');
    const { data, error } = safeParse(indexSchema, json);
    if (data) return data;
    throw new Error(`${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}`);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    const problem = `${indexPath} cannot be read as an index of outputs (${withoutFullStop(messageOf(cause))})`;
    const remedy = 'Restore it, or move it away and run "mediawire build --offline"';
    throw new MediaError('CONFIG_ERROR', `${problem}. ${remedy}.`, { cause });
  }
}

/** One line for each asset and each file, in a fixed order, so that a diff shows only what changed. */
export function formatOutputIndex({ manifest, assets, files }: OutputIndex): string {
  // Parsing puts the fields in the schema's order.
  const lines = (schema: z.ZodType, rows: readonly object[]): string =>
    rows
      .map((row) => JSON.stringify(schema.parse(row)))
      .sort()
      .join(',\n');
  const head = `"version":${VERSION},"manifest":${JSON.stringify(manifest)}`;
  return `{${head},\n"assets":[\n${lines(assetSchema, assets)}\n],\n"files":[\n${lines(fileSchema, files)}\n]}\n`;
}

/** An output folder as a pack: its entries, and the hash of the original for each of their files. */
export function readOutputPack(
  folder: string,
): { entries: Map<string, PackEntry>; originals: Map<string, string> } | undefined {
  const index = readOutputIndex(folder);
  if (!index) return undefined;
  if (!index.manifest) {
    const problem = `${join(folder, OUTPUT_INDEX)} holds an unresolved merge conflict`;
    throw new MediaError('CONFLICT', `${problem}. "mediawire build" settles it.`);
  }
  const listed = new Map(index.files.map((file) => [file.path, file]));
  const [entries, originals] = [new Map<string, PackEntry>(), new Map<string, string>()];
  for (const { name, kind, metadata, cues, answer } of index.assets.toSorted((a, b) =>
    a.name < b.name ? -1 : 1,
  )) {
    const files = answer.files.flatMap(({ path, original }) => {
      const found = listed.get(path);
      if (!found) return [];
      const { from, groupSize, engine, frames, trimmedMs, ...file } = found;
      originals.set(file.sha256, original);
      return file;
    });
    if (files.length === answer.files.length)
      entries.set(name, { name, kind, metadata, cues, ...answer, files });
  }
  return { entries, originals };
}

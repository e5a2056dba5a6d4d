import { resolve, sep } from 'node:path';
import { z } from 'zod';
import type { AudioRecipe, PictureRecipe } from '../../../../sdk/index.js';
import { safeParse } from '../../../../sdk/safe-parse.js';
import { KINDS } from '../../../core/kinds/index.js';
import {
  AUDIO_FORMATS,
  audioFields,
  audioRecipeSchema,
  formatSchema,
  MAX_SIDE,
  PICTURE_FORMATS,
  pictureFields,
  pictureRecipeSchema,
  sideSchema,
} from '../../transform/recipe.js';
import type { Manifest, Table } from '../manifest/asset.js';
import { describeIssue } from '../manifest/check-asset.js';
import { createProblems, type Problems } from '../manifest/problems.js';
import { besideManifest } from '../manifest/read-sheet.js';
import { globMatcher, namesIn } from '../manifest/select-assets.js';
import { foldPath, isPackPath } from '../pack/asset-name.js';

const FORMATS = [...PICTURE_FORMATS, ...AUDIO_FORMATS] as const;

function oneOrList<Value>(one: z.ZodType<Value>, what: string): z.ZodType<Value | Value[]> {
  return z.union([one, z.array(one).min(1).max(1000)], `must be ${what}, or a list of such`);
}

const sides = oneOrList(sideSchema, `a number of pixels from 1 to ${MAX_SIDE}`).optional();

/** An `[[outputs]]` table as it is written. */
export const outputTableSchema = z.strictObject({
  assets: oneOrList(z.string().min(1), 'a name or a glob'),
  to: z.string().trim().min(1),
  ...pictureFields,
  ...audioFields,
  trim: z.literal([true, false, 'folder'], 'must be true, or "folder" for one box in each folder').optional(),
  width: sides,
  height: sides,
  format: oneOrList(formatSchema(FORMATS), `one of ${FORMATS.join(', ')}`).optional(),
  atlas: z.string().optional(),
  atlasSize: z.int().min(16).max(8192).optional(),
  subtitles: formatSchema(['srt', 'vtt']).optional(),
});

type Fields = z.output<typeof outputTableSchema>;

/** A checked `[[outputs]]` table. */
export interface Rule {
  folder: string;
  /** The assets that it takes. */
  names: ReadonlySet<string>;
  /** One for each size and format. None where the table says nothing about pictures. */
  pictures: { suffix: string; recipe: PictureRecipe }[];
  sounds: AudioRecipe[];
  trimsByFolder: boolean;
  atlas?: { name: string; maxSide: number };
  subtitles?: 'srt' | 'vtt';
  place(): string;
}

/** What every phone's graphics chip takes. */
const ATLAS_SIDE = 2048;

const listOf = <Value>(value: Value | Value[] | undefined): Value[] =>
  value === undefined ? [] : ([value].flat() as Value[]);

export function isAmongOriginals({ folder }: Manifest, path: string): boolean {
  return foldPath(resolve(path) + sep).startsWith(foldPath(resolve(folder) + sep));
}

export function isLoop({ assets }: Manifest, name: string): boolean {
  return assets.get(name)?.request.loop === true;
}

/** One recipe for each format of the family, and none where no field of the table concerns the family. */
function inEachFormat(fields: Fields, own: object, family: readonly string[], isMeant: boolean): object[] {
  const recipe = Object.fromEntries(
    Object.entries(fields).filter(([field]) => field in own && field !== 'format'),
  );
  const formats = [...new Set(listOf(fields.format))].filter((name) => family.includes(name));
  if (formats.length > 0) return formats.map((name) => ({ ...recipe, format: name }));
  return isMeant || Object.keys(recipe).length > 0 ? [recipe] : [];
}

/** Lists of widths and heights go in pairs. A single value goes with each of the other's. */
function sizesOf(fields: Fields): { suffix: string; width?: number; height?: number }[] | undefined {
  const [widths, heights] = [listOf(fields.width), listOf(fields.height)];
  if (widths.length > 1 && heights.length > 1 && widths.length !== heights.length) return undefined;
  const varying = widths.length > 1 ? widths : heights;
  return Array.from({ length: Math.max(1, varying.length) }, (_, index) => ({
    suffix: varying.length > 1 ? `-${varying[index]}` : '',
    width: widths[index] ?? widths[0],
    height: heights[index] ?? heights[0],
  }));
}

function namesMatching(
  manifest: Manifest,
  patterns: string[],
  table: Table,
  problems: Problems,
): Set<string> {
  const listed = namesIn(manifest);
  const names = new Set<string>();
  for (const pattern of patterns) {
    const isExclusion = pattern.startsWith('!');
    const matches = globMatcher(isExclusion ? pattern.slice(1) : pattern);
    const matched = listed.filter(matches);
    if (matched.length === 0 && !manifest.skipped.some(({ name }) => matches(name))) {
      problems.add(
        table.place('assets'),
        `No asset matches "${pattern}".${problems.suggest(pattern, listed)}`,
      );
    }
    for (const name of matched) names[isExclusion ? 'delete' : 'add'](name);
  }
  return names;
}

function readRule(manifest: Manifest, table: Table, problems: Problems): Rule | undefined {
  const { fields: written, place } = table;
  function check<Value>(schema: z.ZodType<Value>, value: object): Value | undefined {
    const { data, error } = safeParse(schema, value);
    for (const issue of error?.issues ?? []) {
      const unknown = issue.code === 'unrecognized_keys' ? issue.keys : [];
      for (const key of unknown) {
        const advice = problems.suggest(key, Object.keys(outputTableSchema.shape));
        problems.add(place(key), `"${key}" is not a field of [[outputs]].${advice}`);
      }
      if (unknown.length === 0)
        problems.add(place(issue.path[0]?.toString()), describeIssue(issue, { ...value }));
    }
    return data;
  }
  const fields = check(outputTableSchema, written);
  if (!fields) return undefined;
  const refuse = (field: string, text: string): void => problems.add(place(field), text);

  const folder = besideManifest(manifest.path, fields.to);
  if (isAmongOriginals(manifest, folder)) {
    refuse('to', `${manifest.folder} holds the originals. Give "to" a folder of its own, such as "public"`);
  }
  const sizes = sizesOf(fields);
  if (!sizes) refuse('height', 'Lists of widths and heights go in pairs, so they must be equally long');
  const atlas =
    fields.atlas === undefined ? undefined : { name: fields.atlas, maxSide: fields.atlasSize ?? ATLAS_SIDE };
  const pictureRecipes = inEachFormat(fields, pictureFields, PICTURE_FORMATS, atlas !== undefined);
  if (atlas && !isPackPath(atlas.name))
    refuse('atlas', 'Give "atlas" a file name with no extension, such as "cast"');
  if (atlas && pictureRecipes.length > 1) refuse('format', 'An atlas has one format');

  const pictures = (sizes ?? []).flatMap(({ suffix, ...size }) =>
    pictureRecipes.flatMap((given) => {
      const recipe = check(pictureRecipeSchema, { ...given, ...size, trim: fields.trim ? true : undefined });
      return recipe ? { suffix, recipe } : [];
    }),
  );
  const { subtitles, trim } = fields;
  const soundRecipes = inEachFormat(fields, audioFields, AUDIO_FORMATS, subtitles !== undefined);
  const sounds = soundRecipes.flatMap((recipe) => check(audioRecipeSchema, recipe) ?? []);
  const names = namesMatching(manifest, listOf(fields.assets), table, problems);
  return { folder, names, pictures, sounds, trimsByFolder: trim === 'folder', atlas, subtitles, place };
}

/** What is wrong with a rule for the assets that it takes, if anything. */
function misfit(manifest: Manifest, { names, pictures, sounds }: Rule): string | undefined {
  const listed = [...names].flatMap((name) => manifest.assets.get(name) ?? manifest.files.get(name) ?? []);
  const families = new Set(listed.map(({ kind }) => KINDS[kind].family));
  if (families.has('audio') && !families.has('image') && pictures.length > 0 && sounds.length === 0) {
    return 'This table has a recipe for pictures, and takes only sounds';
  }
  if (families.has('image') && !families.has('audio') && sounds.length > 0 && pictures.length === 0) {
    return 'This table has a recipe for sounds, and takes only pictures';
  }
  const loop =
    sounds.some(({ format }) => format === 'm4a') && listed.find(({ name }) => isLoop(manifest, name));
  return loop ? `"${loop.name}" is a loop, and m4a would add silence to its end. Use ogg or opus` : undefined;
}

/** Checks the manifest's `[[outputs]]`. Where anything is wrong, one `CONFIG_ERROR` lists all of it. */
export function readRules(manifest: Manifest): Rule[] {
  const problems = createProblems();
  const rules = manifest.outputs.flatMap((table) => readRule(manifest, table, problems) ?? []);
  for (const rule of rules) {
    const problem = misfit(manifest, rule);
    if (problem) problems.add(rule.place(), problem);
  }
  problems.throwIfAny();
  return rules;
}

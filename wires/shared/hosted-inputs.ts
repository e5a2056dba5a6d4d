import {
  type ImageParams,
  ignoredInputs,
  type Metadata,
  requestBody,
  type WireParams,
  z,
} from '../../sdk/index.js';
import { wireSettings } from '../../sdk/provider-api.js';
import { isRatio, nearestRatio, type Pixels, pixelsOf, ratioWarning } from './picture-shape.js';

/** For each field of a request, the model's name for it; `false` where the model has no such input. */
export type InputNames<Params> = Partial<Record<keyof Params & string, string | false>>;

export interface ModelInput {
  input: Metadata;
  warnings: string[];
}

/** How most of a host's image models are told the size and the number of pictures. */
export interface ImageHabits {
  names: { size: string; n: string };
  pixels(pixels: Pixels): Metadata;
}

const inputName = z.union(
  [z.string().min(1), z.literal(false)],
  "expected the name of the model's input, or false",
);

/** Corrects the usual names with the slot's `inputNames`, and takes that setting out of the params. */
function slotNames<Params extends WireParams>(
  params: Params,
  usual: InputNames<Params>,
): [names: InputNames<Params>, rest: Params] {
  const table = z.partialRecord(z.enum(Object.keys(usual)), inputName);
  const [{ inputNames }, rest] = wireSettings(params, z.object({ inputNames: table.optional() }));
  return [{ ...usual, ...inputNames }, rest];
}

/** A dotted name is a path into nested tables. */
function withInput(input: Metadata, name: string, value: unknown): Metadata {
  const [key = name, ...deeper] = name.split('.');
  if (deeper.length === 0) return { ...input, [key]: value };
  return { ...input, [key]: withInput({ ...(input[key] as Metadata) }, deeper.join('.'), value) };
}

function namedInput<Params extends WireParams>(
  params: Params,
  names: InputNames<Params>,
  fields?: Metadata,
): ModelInput {
  let input = requestBody(params, fields);
  const warnings: string[] = [];
  for (const field of Object.keys(names) as (keyof Params & string)[]) {
    const name = names[field];
    if (!name) warnings.push(...ignoredInputs(params, [field]));
    else if (params[field] !== undefined) input = withInput(input, name, params[field]);
  }
  return { input, warnings };
}

/** Builds a model's input from what the call set, under the names that the model uses. */
export function modelInput<Params extends WireParams>(params: Params, usual: InputNames<Params>): ModelInput {
  const [names, rest] = slotNames(params, usual);
  return namedInput(rest, names);
}

/** Like {@link modelInput}, and spells the size as the model wants it. */
export function imageInput(params: ImageParams, habits: ImageHabits): ModelInput {
  const size = params.size === 'auto' ? undefined : params.size;
  const [names, asked] = slotNames(
    { ...params, size, n: params.n > 1 ? params.n : undefined },
    {
      prompt: 'prompt',
      negativePrompt: 'negative_prompt',
      seed: 'seed',
      quality: false,
      background: false,
      ...habits.names,
    },
  );
  const pixels = pixelsOf(size);
  if (size && pixels && names.size === 'aspect_ratio') {
    const ratio = nearestRatio(pixels);
    const { input, warnings } = namedInput({ ...asked, size: ratio }, names);
    return { input, warnings: [...warnings, ratioWarning(size, ratio)] };
  }
  if (size && names.size === habits.names.size && (pixels || isRatio(size))) {
    return namedInput(
      { ...asked, size: undefined },
      names,
      pixels ? habits.pixels(pixels) : { aspect_ratio: size },
    );
  }
  return namedInput(asked, names);
}

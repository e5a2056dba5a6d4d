// fal and Replicate drop an input that a model does not have, say nothing, and bill the job.
import {
  type FailureReason,
  ignoredInputs,
  MediaError,
  type Metadata,
  type Voice,
  type WireConfig,
  type WireContext,
  type WireParams,
  wireSettings,
  z,
} from '../../sdk/index.js';
import { overlay } from '../../sdk/provider-api.js';
import type { DurationFormat } from '../model.js';
import { findModel } from '../models.js';
import { isRatio, nearestRatio, pixelsForRatio, pixelsOf, ratioWarning } from '../shared/pictures.js';
import { languageCode } from '../shared/speech.js';
import type { PublishedInput, PublishedInputs, Unread } from './schema.js';

/** A host, as far as its models' inputs go. */
export interface InputSource {
  /** Its name in the tables of models. */
  id: string;
  /** For a model whose schema cannot be read, where they differ from `USUAL_NAMES`. */
  usualNames(size: string): Record<string, string>;
  readSchema(config: WireConfig, model: string, context: WireContext): Promise<PublishedInputs>;
}

/** What models call each of our fields, the best name first. A field that is not here has to be named by the slot. */
const KNOWN_NAMES: Record<string, string[]> = {
  prompt: ['prompt', 'text', 'text_prompt', 'tags'],
  text: ['text', 'prompt', 'input', 'gen_text', 'script'],
  negativePrompt: ['negative_prompt'],
  seed: ['seed'],
  n: ['num_images', 'num_outputs', 'number_of_images'],
  voice: ['voice', 'voice_id', 'voice_setting.voice_id', 'speaker'],
  speed: ['speed', 'voice_setting.speed'],
  language: ['language_code', 'language'],
  durationSeconds: [
    'duration',
    'duration_seconds',
    'seconds_total',
    'seconds',
    'music_length_ms',
    'music_duration',
  ],
  loop: ['loop'],
  lyrics: ['lyrics', 'lyrics_prompt'],
  instrumental: ['force_instrumental', 'instrumental', 'is_instrumental'],
  aspectRatio: ['aspect_ratio'],
  resolution: ['resolution'],
  image: [
    'start_image',
    'start_image_url',
    'first_frame_image',
    'first_frame_url',
    'first_frame',
    'image_url',
    'image',
    'input_image_url',
    'input_image',
    'input_reference',
  ],
  references: [
    'image_urls',
    'input_image_urls',
    'reference_image_urls',
    'input_images',
    'image_input',
    'image_url',
    'input_image',
    'image',
  ],
  mask: ['mask_url', 'mask_image_url', 'mask'],
};

/** What is tried on a model whose schema cannot be read. Of the essential fields, only those that it would fail without. */
const USUAL_NAMES: Record<string, string> = {
  prompt: 'prompt',
  negativePrompt: 'negative_prompt',
  seed: 'seed',
  text: 'text',
  aspectRatio: 'aspect_ratio',
  resolution: 'resolution',
};

/** These are never sent on a guess, and never left out. */
const PICTURES = ['image', 'references', 'mask'];
/** Without one of these the result is not what was ordered. They are left out only where the slot says so. */
const ESSENTIAL = ['prompt', 'text', 'voice', 'speed', 'durationSeconds', 'lyrics'];

const NAMED_SIZES: ReadonlyMap<string, string> = new Map([
  ['1:1', 'square_hd'],
  ['4:3', 'landscape_4_3'],
  ['16:9', 'landscape_16_9'],
  ['3:4', 'portrait_4_3'],
  ['9:16', 'portrait_16_9'],
]);

export interface ModelInput {
  input: Metadata;
  warnings: string[];
  /** The params, without the slot's settings for this. */
  rest: WireParams;
}

/** What a wire's method is given. */
export type WireCall<Params = WireParams> = [config: WireConfig, params: Params, context: WireContext];

/** One field of a request, and where it goes. */
interface Placement extends PublishedInput {
  model: string;
  field: string;
  value: unknown;
  /** `false` where the model has no such input. */
  name: string | false;
  isNamedBySlot?: boolean;
  /** Set where the name is a guess, because the schema could not be read. */
  unread?: Unread;
}

/** With a reason, the slot is at fault and not the request, so a fallback may be tried. */
function refused(problem: string, remedy: string, reason?: FailureReason): MediaError {
  const message = `${problem}, so nothing was sent. ${remedy}`;
  if (!reason) return new MediaError('INVALID_REQUEST', message);
  const transient = reason === 'unreachable';
  return new MediaError(transient ? 'PROVIDER_FAILED' : 'PROVIDER_REFUSED', message, { reason, transient });
}

function namesFor(field: string, value: unknown): string[] {
  if (field !== 'size') return KNOWN_NAMES[field] ?? [];
  if (isRatio(String(value))) return ['aspect_ratio', 'image_size', 'width'];
  return pixelsOf(String(value)) ? ['image_size', 'width', 'aspect_ratio', 'size'] : ['image_size', 'size'];
}

/** The choice that means the same as the value: `"8s"` for 8, or `"720P"` for `720p`. */
function choiceFor(value: unknown, choices: unknown[]): unknown {
  const plain = (item: unknown): string =>
    String(item)
      .toLowerCase()
      .replace(/(?<=\d)s$/, '');
  return choices.find((choice) => plain(choice) === plain(value));
}

function spelledDuration({ name, value, type }: Placement, format?: DurationFormat): unknown {
  if (String(name).endsWith('_ms')) return Math.round(Number(value) * 1000);
  if (format === 'string-with-unit') return `${value}s`;
  return format === 'string' || (!format && type === 'string') ? `${value}` : value;
}

/** A size as an input of that name takes it. Gives nothing where it cannot. */
function spelledSize({ name, value, choices, isNamedBySlot }: Placement): Metadata | undefined {
  const size = String(value);
  const pixels = pixelsOf(size) ?? (isRatio(size) ? pixelsForRatio(size) : undefined);
  if (name === 'width') return pixels && { ...pixels };
  if (name === 'image_size' && pixels && !choices) return { image_size: NAMED_SIZES.get(size) ?? pixels };
  if (name === 'image_size') return { image_size: NAMED_SIZES.get(size) ?? size };
  if (name !== 'aspect_ratio' || isRatio(size)) return { [String(name)]: size };
  if (pixels) return { aspect_ratio: nearestRatio(pixels) };
  return isNamedBySlot ? { aspect_ratio: size } : undefined;
}

function spelledReferences({ model, name, value, type }: Placement): unknown {
  const links = value as string[];
  if (type ? type === 'array' : /s$|^image_input$/.test(String(name))) return links;
  if (links.length === 1) return links[0];
  const problem = `${model} takes one reference, and was given ${links.length}`;
  throw refused(problem, 'Pass one, or use another model.');
}

/** The inputs that carry one field, by their names. Gives nothing where the model cannot take the value. */
function inputsFor(placement: Placement, format?: DurationFormat): Metadata | undefined {
  const { model, field, name, value, choices } = placement;
  if (!name) return undefined;
  let inputs: Metadata | undefined = { [name]: value };
  if (field === 'size') inputs = spelledSize(placement);
  if (field === 'durationSeconds') inputs = { [name]: spelledDuration(placement, format) };
  if (field === 'references') inputs = { [name]: spelledReferences(placement) };
  if (field === 'language' && name === 'language_code' && !choices)
    inputs = { [name]: languageCode(String(value)) };
  if (!inputs || !choices) return inputs;

  const choice = choiceFor(inputs[name], choices);
  if (choice !== undefined) return { ...inputs, [name]: choice };
  if (field === 'language') return undefined;
  // fal checks a value only once the job runs, and may charge for that.
  throw refused(`${model} does not take ${value} as "${field}"`, `Use one of ${choices.join(', ')}.`);
}

/** The warnings for a field that is not sent. Throws where the job would be wasted without it. */
function leftOut({ model, field, value, isNamedBySlot, unread }: Placement): string[] {
  const isAsItIs = value === false || (field === 'speed' && value === 1);
  if (isAsItIs) return [];
  const isPicture = PICTURES.includes(field);
  if (!isPicture && (isNamedBySlot || !ESSENTIAL.includes(field))) {
    return ignoredInputs({ model, [field]: value }, [field]);
  }
  const problem = unread
    ? `The inputs of ${model} could not be read (${unread.problem}), and it might ignore "${field}"`
    : `${model} does not take "${field}"`;
  const naming = `name its input in the slot's providerRequestMetadata: inputNames = { ${field} = "its_name" }`;
  const without = isPicture ? '' : ' With false for the name, the field is left out.';
  const first = unread?.reason ? 'Try again a minute after that is mended' : 'Use a model that takes it';
  throw refused(problem, `${first}, or ${naming}.${without}`, unread?.reason);
}

function guessWarnings(placements: Placement[]): string[] {
  // A model that lacks its prompt fails, so a wrong guess at that is never silent.
  const guessed = placements.filter(
    ({ field, name, unread }) => unread && name && !/^(prompt|text)$/.test(field),
  );
  const [first] = guessed;
  if (!first) return [];
  const cause = `The inputs of ${first.model} could not be read (${first.unread?.problem}).`;
  const sent = guessed.map(({ field, name }) => `"${field}" as ${name}`).join(', ');
  return [`${cause} It was sent ${sent}, and may have ignored that.`];
}

/** A dotted name is a path into nested tables. */
function nested(name: string, value: unknown): Metadata {
  return name.split('.').reduceRight((inner, key) => ({ [key]: inner }), value) as Metadata;
}

function inputOf(placements: Placement[], format?: DurationFormat): Omit<ModelInput, 'rest'> {
  let input: Metadata = {};
  const warnings: string[] = [];
  for (const placement of placements) {
    const inputs = inputsFor(placement, format);
    if (!inputs) warnings.push(...leftOut(placement));
    for (const [name, value] of Object.entries(inputs ?? {})) input = overlay(input, nested(name, value));
    const { field, value } = placement;
    if (field === 'size' && inputs?.aspect_ratio && inputs.aspect_ratio !== value) {
      warnings.push(ratioWarning(String(value), String(inputs.aspect_ratio)));
    }
  }
  return { input, warnings: [...warnings, ...guessWarnings(placements)] };
}

/** Some models read `width` and `height` only where another input says "custom". */
function customSize(schema: ReadonlyMap<string, PublishedInput>): Metadata {
  const names = ['aspect_ratio', 'size'].filter((name) => schema.get(name)?.choices?.includes('custom'));
  return Object.fromEntries(names.map((name) => [name, 'custom']));
}

const inputName = z.union(
  [z.string().min(1), z.literal(false)],
  "expected the name of the model's input, or false",
);
const durationFormat = z.enum(['number', 'string', 'string-with-unit']).optional();

/**
 * Puts the request's `fields` under the model's names for them. A name comes from the slot's `inputNames`, else from our
 * table of models, else from the host's schema.
 */
export async function modelInput(
  host: InputSource,
  [config, params, context]: WireCall,
  fields: Metadata,
): Promise<ModelInput> {
  const { model } = params;
  const inputNames = z.partialRecord(z.enum(Object.keys(fields)), inputName).optional();
  const [settings, rest] = wireSettings(params, z.object({ inputNames, durationFormat }));
  const facts = findModel(host.id, model);
  let schema = undefined as PublishedInputs | undefined;

  async function place(field: string, value: unknown): Promise<Omit<Placement, 'model' | 'field' | 'value'>> {
    const [ofSlot, ofTable] = [settings.inputNames?.[field], facts?.inputs?.[field]];
    if (ofSlot !== undefined) return { name: ofSlot, isNamedBySlot: true };
    const names = namesFor(field, value);
    if (ofTable !== undefined || names.length === 0) return { name: ofTable ?? false };
    const published = schema ?? (await host.readSchema(config, model, context));
    schema = published;
    if ('problem' in published) {
      return {
        name: host.usualNames(String(value))[field] ?? USUAL_NAMES[field] ?? false,
        unread: published,
      };
    }
    const name = names.find((candidate) => published.has(candidate)) ?? false;
    return { name, ...(name && published.get(name)) };
  }

  const placements: Placement[] = [];
  for (const [field, value] of Object.entries(fields))
    if (value !== undefined) placements.push({ model, field, value, ...(await place(field, value)) });
  const { input, warnings } = inputOf(placements, settings.durationFormat ?? facts?.durationFormat);
  if (input.width && schema && !('problem' in schema)) Object.assign(input, customSize(schema));
  return { input, warnings, rest };
}

/** The voices that a model's schema offers. It has none where the model takes any name. */
export async function voiceChoices(
  host: InputSource,
  config: WireConfig,
  model: string,
  context: WireContext,
): Promise<Voice[]> {
  const schema = await host.readSchema(config, model, context);
  if ('problem' in schema)
    throw new MediaError('PROVIDER_FAILED', `The inputs of ${model} could not be read (${schema.problem}).`);
  const choices = namesFor('voice', '').flatMap((name) => schema.get(name)?.choices ?? []);
  return choices.map((id) => ({ id: String(id) }));
}

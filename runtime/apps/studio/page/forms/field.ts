import type { MediaRef } from '../../../browser/index.js';
import { ApiError } from '../api/request.js';

/** One input of a form, and how what is typed there becomes a value. */
export interface Field {
  name: string;
  label: string;
  control:
    | 'line'
    | 'text'
    | 'integer'
    | 'number'
    | 'toggle'
    | 'choice'
    | 'json'
    | 'file'
    | 'files'
    | 'script';
  hint?: string;
  /** Shown while the field is empty. */
  example?: string;
  required?: boolean;
  /** Left empty, it is `null`. */
  isNullWhenEmpty?: boolean;
  initial?: unknown;
  choices?: unknown[];
  /** The files that it takes. Default: any. */
  accept?: 'image' | 'audio' | 'video';
}

export interface PickedFile extends MediaRef {
  name: string;
}

export interface ScriptRow {
  voice: string;
  text: string;
  pause: string;
}

/** What a control holds. A choice is held as its JSON. */
export type FieldValue = string | boolean | PickedFile[] | ScriptRow[];

/** By the fields' names. A field that nobody has touched has none. */
export type FormValues = Record<string, FieldValue | undefined>;

export type Problems = Record<string, string | undefined>;

/** Reads only own properties, because a plugin may name a field "constructor". */
export function own<T>(members: Record<string, T> | undefined, name: string): T | undefined {
  return members && Object.hasOwn(members, name) ? members[name] : undefined;
}

function untouched({ control, initial, required, isNullWhenEmpty, choices }: Field): FieldValue {
  if (control === 'toggle') return initial === true;
  if (control === 'file' || control === 'files') return [];
  if (control === 'script') return [{ voice: '', text: '', pause: '' }];
  const shown = control === 'choice' && required && !isNullWhenEmpty ? (initial ?? choices?.[0]) : initial;
  if (shown === undefined) return '';
  return control === 'choice' || control === 'json' ? JSON.stringify(shown) : String(shown);
}

/** A draft can be older than its field, and then hold what the control cannot show. */
export function heldBy(field: Field, values: FormValues): FieldValue {
  const [held, initial] = [own(values, field.name), untouched(field)];
  const isOffered = !held || (field.choices?.some((choice) => JSON.stringify(choice) === held) ?? true);
  return held !== undefined && typeof held === typeof initial && isOffered ? held : initial;
}

/** What was typed cannot be made into a value. Whether a value is allowed is for the server to say. */
class Unreadable extends Error {}

function readNumber(text: string, problem: string): number {
  const number = Number(text.normalize('NFKC'));
  if (Number.isFinite(number)) return number;
  throw new Unreadable(problem);
}

function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Unreadable('This is not valid JSON. Put text in double quotes, and lists in brackets.');
  }
}

/** An empty row keeps its place, so that the server's problems name the lines as the form numbers them. */
function readScript(rows: readonly ScriptRow[]): unknown[] {
  const lines = rows.map(({ voice, text, pause }, index) => {
    if (text.trim() === '') return null;
    const seconds = readNumber(
      pause,
      `The pause of line ${index + 1} must be a number of seconds, such as 0.5.`,
    );
    return {
      text: text.trim(),
      voice: voice.trim() || undefined,
      pauseMs: Math.round(seconds * 1000) || undefined,
    };
  });
  if (!lines.some(Boolean)) throw new Unreadable('Write at least one line.');
  return lines;
}

function readField(field: Field, values: FormValues): unknown {
  const { control, required, initial, isNullWhenEmpty } = field;
  const held = heldBy(field, values);
  if (typeof held === 'boolean') return held || (required || initial !== undefined ? false : undefined);
  if (control === 'script') return readScript(held as ScriptRow[]);

  if (typeof held !== 'string') {
    const refs = (held as PickedFile[]).map(({ id, mime, size }) => ({ id, mime, size }));
    if (refs.length > 0) return control === 'file' ? refs[0] : refs;
    if (isNullWhenEmpty) return null;
    if (required && control === 'file') throw new Unreadable('Choose a file.');
    return required ? [] : undefined;
  }
  const text = held.trim();
  if (text === '') return isNullWhenEmpty ? null : required && control === 'text' ? '' : undefined;
  if (control === 'choice' || control === 'json') return readJson(text);
  if (control === 'integer') return readNumber(text, 'Must be a whole number.');
  return control === 'number' ? readNumber(text, 'Must be a number, such as 2 or 0.5.') : text;
}

/** An empty field is left out, so that its default applies. It fails as the server does, with every field's problem. */
export function readForm(fields: readonly Field[], values: FormValues): Record<string, unknown> {
  const entries: [string, unknown][] = [];
  const problems: [string, string][] = [];
  for (const field of fields) {
    try {
      entries.push([field.name, readField(field, values)]);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      problems.push([field.name, error.message]);
    }
  }
  if (problems.length > 0)
    throw new ApiError({ error: 'Correct the form.', fields: Object.fromEntries(problems) });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** The part of JSON Schema that decides a field. The server checks all the rest. */
interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  format?: string;
  maxLength?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

const LONGEST_LINE = 200;
const REF_MEMBERS = ['id', 'mime', 'size'];

function labelOf(name: string): string {
  const words = name.replace(/([a-z\d])([A-Z])/g, '$1 $2').replace(/[_-]/g, ' ');
  return words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
}

/** A union can be spelt with `anyOf`, a list of types or `enum`. Each alternative here has one type or one value. */
function alternativesOf({ anyOf, enum: values, ...schema }: Schema): Schema[] {
  if (anyOf) return anyOf.flatMap((inner) => alternativesOf({ ...schema, ...inner }));
  if (values) return values.map((value) => ({ ...schema, const: value }));
  return [schema.type].flat().map((type) => ({ ...schema, type }));
}

const isNull = (schema: Schema): boolean => schema.type === 'null' || schema.const === null;

/** An object that a `MediaRef` satisfies, and that asks for its `id` and `mime`. */
function isRef({ properties = {}, required = [] }: Schema = {}): boolean {
  return 'id' in properties && 'mime' in properties && required.every((name) => REF_MEMBERS.includes(name));
}

function controlOf(alternatives: readonly Schema[], isNullable: boolean): Pick<Field, 'control' | 'choices'> {
  const [only, other] = alternatives;
  if (only?.type === 'boolean' && !('const' in only) && !other) {
    return isNullable ? { control: 'choice', choices: [true, false] } : { control: 'toggle' };
  }
  if (only && alternatives.every((schema) => 'const' in schema)) {
    return { control: 'choice', choices: alternatives.map((schema) => schema.const) };
  }
  if (!only || other) return { control: 'json' };

  const { type, format, maxLength = Infinity, items } = only;
  if (isRef(only)) return { control: 'file' };
  if (type === 'array' && isRef(items)) return { control: 'files' };
  if (type === 'string') return { control: format || maxLength <= LONGEST_LINE ? 'line' : 'text' };
  return { control: type === 'integer' || type === 'number' ? type : 'json' };
}

/** A field for each property, or nothing where the schema is not of an object with named properties. */
export function schemaFields({ properties, required = [] }: Schema = {}): Field[] | undefined {
  if (!properties) return undefined;
  return Object.entries(properties).map(([name, given]) => {
    const all = alternativesOf(given);
    const alternatives = all.filter((schema) => !isNull(schema));
    const isNullable = alternatives.length < all.length;
    const described = alternatives.length === 1 ? { ...alternatives[0] } : given;
    const { type, title, description, default: initial } = described;
    const { control, choices } = controlOf(alternatives, isNullable);
    return {
      ...{ name, control, choices },
      label: title ?? labelOf(name),
      hint: description,
      example: control === 'json' ? `JSON ${type ?? 'value'}` : undefined,
      required: required.includes(name),
      // Leaving it out would be refused, or would bring back the default that was cleared.
      isNullWhenEmpty: isNullable && (required.includes(name) || initial !== undefined),
      initial: initial ?? undefined,
    };
  });
}

import type { Field } from './field.js';

/** The part of JSON Schema that decides a field. The server checks all the rest. */
interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  format?: string;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
  properties?: Record<string, Schema>;
  required?: string[];
}

const LONGEST_LINE = 200;

function labelOf(name: string): string {
  const words = name.replace(/([a-z\d])([A-Z])/g, '$1 $2').replace(/[_-]/g, ' ');
  return words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
}

function withoutNull(schema: Schema): Schema {
  const [only, ...others] = schema.anyOf?.filter(({ type }) => type !== 'null') ?? [];
  return only && others.length === 0 ? { ...only, ...schema } : schema;
}

function controlOf({ type, enum: choices, format, maxLength = Infinity }: Schema): Field['control'] {
  if (choices) return 'choice';
  if (type === 'string') return format || maxLength <= LONGEST_LINE ? 'line' : 'text';
  if (type === 'boolean') return 'toggle';
  return type === 'integer' || type === 'number' ? type : 'json';
}

/** A field for each property, or nothing where the schema is not of an object with named properties. */
export function schemaFields({ properties, required = [] }: Schema = {}): Field[] | undefined {
  if (!properties) return undefined;
  return Object.entries(properties).map(([name, given]) => {
    const schema = withoutNull(given);
    const control = controlOf(schema);
    return {
      name,
      control,
      label: schema.title ?? labelOf(name),
      hint: schema.description,
      example: control === 'json' ? `JSON ${schema.type ?? 'value'}` : undefined,
      required: required.includes(name),
      initial: schema.default ?? undefined,
      choices: schema.enum,
      min: schema.minimum,
      max: schema.maximum,
    };
  });
}

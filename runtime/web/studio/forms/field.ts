/** One input of a form, and how its text becomes a value. */
export interface Field {
  name: string;
  label: string;
  control: 'line' | 'text' | 'integer' | 'number' | 'toggle' | 'choice' | 'json';
  hint?: string;
  /** Shown while the field is empty. */
  example?: string;
  required?: boolean;
  initial?: unknown;
  choices?: unknown[];
  min?: number;
  max?: number;
}

function parseJson(text: string, label: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${label} is not valid JSON. Put text in double quotes, and lists in brackets.`, {
      cause,
    });
  }
}

function readField({ name, label, control, choices, required, initial }: Field, form: FormData): unknown {
  if (control === 'toggle') return form.has(name) || (required || initial !== undefined ? false : undefined);
  const text = String(form.get(name) ?? '');
  if (text.trim() === '') return required && control === 'text' ? text : undefined;
  if (control === 'choice') return choices?.[Number(text)];
  if (control === 'json') return parseJson(text, label);
  return control === 'integer' || control === 'number' ? Number(text) : text.trim();
}

/** An empty field is left out, so that its default applies. */
export function readFields(fields: readonly Field[], element: HTMLFormElement): Record<string, unknown> {
  const form = new FormData(element);
  const entries = fields.map((field) => [field.name, readField(field, form)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

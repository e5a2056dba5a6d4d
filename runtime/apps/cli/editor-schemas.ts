import { z } from 'zod';
import { PROVIDERS } from '../../../wires/models.js';
import { BUILT_IN_WIRES } from '../../core/config/providers.js';
import {
  ACCOUNT_LIMIT_FIELDS,
  budgetSchema,
  OWN_TABLE_FIELDS,
  PRICING_FIELDS,
  ROUTING_FIELDS,
  SLOT_FIELDS,
} from '../../core/config/settings.js';
import { KIND_NAMES } from '../../core/kinds/index.js';
import { DEFAULT_FIELDS } from '../../core/kinds/setting-fields.js';
import { ASSET_KINDS, fieldsOf } from '../../features/assets/manifest/check-asset.js';
import { outputTableSchema } from '../../features/assets/outputs/rules.js';

/** Other programs share the file and its slots, so unknown keys are allowed there. */
function configSchema(): z.ZodType {
  const models = [...PROVIDERS.values()].flatMap((one) => one.models.filter(({ shutdown }) => !shutdown));
  const wire = z.string().meta({ examples: [...BUILT_IN_WIRES] });
  const routes = Object.fromEntries(Object.keys(ROUTING_FIELDS).map((key) => [key, wire]));
  const slot = z.looseObject({
    ...SLOT_FIELDS,
    provider: SLOT_FIELDS.provider.meta({ examples: [...PROVIDERS.keys()] }),
    model: SLOT_FIELDS.model.meta({ examples: [...new Set(models.map(({ id }) => id))] }),
    tag: z.string().meta({ examples: KIND_NAMES }).describe("The slot's kind, where its name is not that."),
    providerRequestMetadata: z
      .looseObject(routes)
      .partial()
      .describe('The wire, and extra fields for the provider.'),
    defaults: z
      .strictObject(DEFAULT_FIELDS)
      .partial()
      .describe('Values for the fields that a request leaves out.'),
    pricing: z.strictObject(PRICING_FIELDS).partial().describe('What the slot costs, in your currency.'),
    accountLimit: z.strictObject(ACCOUNT_LIMIT_FIELDS).partial(),
  });
  const own = z.strictObject({ ...OWN_TABLE_FIELDS, budgets: z.array(budgetSchema).or(budgetSchema) });
  return z.looseObject({ covel: z.record(z.string(), slot.partial()), mediawire: own.partial() }).partial();
}

/**
 * The shape of `assets.toml`, for an editor's JSON Schema. Every field is optional, since a default or a row may
 * give it, and may be a template.
 */
export function manifestSchema(): z.ZodType {
  const template = z.string().regex(/\{.+\}/);
  const tableOf = (fields: Record<string, z.ZodType>): z.ZodObject =>
    z.strictObject(
      Object.fromEntries(
        Object.entries(fields).map(([name, field]) => [name, field.or(template).optional()]),
      ),
    );
  const value = z.union([z.string(), z.number(), z.boolean()]);
  const asset = tableOf({
    ...Object.assign({}, ...ASSET_KINDS.map(fieldsOf)),
    kind: z.enum(ASSET_KINDS),
    file: z.string(),
  });
  const rows = asset.extend({
    name: z.string(),
    from: z.string().optional(),
    header: z.int().min(0).optional(),
    each: z.record(z.string(), z.array(value).min(1)).optional(),
  });
  const defaults = Object.fromEntries(ASSET_KINDS.map((kind) => [kind, tableOf(fieldsOf(kind))]));
  return z
    .strictObject({
      types: z.string(),
      vars: z.record(z.string(), value),
      defaults: z.strictObject(defaults).partial(),
      assets: z.record(z.string(), asset),
      rows: z.array(rows),
      outputs: z.array(outputTableSchema),
    })
    .partial();
}

/** The JSON Schemas of `llm.toml` and `assets.toml`, by file name. The build writes them into the package. */
export function editorSchemas(): Record<string, object> {
  // Editors' TOML support reads no later draft, and its patterns know no Unicode properties.
  const convert = (schema: z.ZodType): object =>
    z.toJSONSchema(schema, {
      target: 'draft-7',
      io: 'input',
      unrepresentable: 'any',
      override({ jsonSchema }) {
        if (jsonSchema.pattern?.includes('\\p{')) delete jsonSchema.pattern;
      },
    });
  return { 'llm.schema.json': convert(configSchema()), 'assets.schema.json': convert(manifestSchema()) };
}

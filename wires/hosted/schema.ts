import { messageOf, withoutFullStop } from '../../sdk/errors.js';
import { type FailureReason, isMediaError, type WireConfig, type WireContext, z } from '../../sdk/index.js';

/** One input of a model, as its host describes it. */
export interface PublishedInput {
  type?: string;
  /** Present where it takes nothing else. */
  choices?: unknown[];
}

/** Why a schema could not be read. `reason` is set where the account or the host is at fault. */
export interface Unread {
  problem: string;
  reason?: FailureReason;
}

/** A model's inputs by name, or why they could not be read. A name with a dot lies in a nested table. */
export type PublishedInputs = ReadonlyMap<string, PublishedInput> | Unread;

/** Fetches a model's OpenAPI document. */
type SchemaSource = (config: WireConfig, model: string, context: WireContext) => Promise<unknown>;

const TIMEOUT_MS = 15_000;
/** So that a build of many assets does not wait for a missing schema before each. */
const RETRY_AFTER_MS = 60_000;
const MAX_REF_DEPTH = 4;

const node = z.object({
  $ref: z.string().optional(),
  type: z.string().optional().catch(undefined),
  enum: z.array(z.unknown()).optional(),
  get allOf() {
    return z.array(node).optional();
  },
  get anyOf() {
    return z.array(node).optional();
  },
  get properties() {
    return z.record(z.string(), node).optional();
  },
});
type Node = z.infer<typeof node>;

const operation = z.object({
  requestBody: z.object({ content: z.object({ 'application/json': z.object({ schema: node }) }) }),
});

const openapi = z.object({
  components: z.object({ schemas: z.record(z.string(), node.catch({})) }),
  paths: z.record(z.string(), z.object({ post: operation.optional().catch(undefined) })).catch({}),
});

/** The forms that a value may take, with references followed and `null` left out. */
function formsOf(given: Node, schemas: Record<string, Node>, depth = 0): Node[] {
  const target = given.$ref && schemas[given.$ref.split('/').at(-1) ?? ''];
  const inner = target ? [target] : (given.allOf ?? given.anyOf);
  if (!inner || depth === MAX_REF_DEPTH) return given.type === 'null' ? [] : [given];
  return inner.flatMap((form) => formsOf(form, schemas, depth + 1));
}

/** Replicate calls the input `Input`. On fal it is the body of the route that submits. */
function inputsIn(document: unknown): Map<string, PublishedInput> {
  const { components, paths } = openapi.safeParse(document).data ?? {};
  const schemas = components?.schemas ?? {};
  const submit = Object.values(paths ?? {}).find(({ post }) => post)?.post;
  const root = schemas.Input ?? submit?.requestBody.content['application/json'].schema ?? {};
  const inputs = new Map<string, PublishedInput>();

  function add(table: Node, prefix: string): void {
    const properties = formsOf(table, schemas).flatMap((form) => Object.entries(form.properties ?? {}));
    for (const [name, property] of properties) {
      const forms = formsOf(property, schemas);
      const choices = forms.every((form) => form.enum) ? forms.flatMap((form) => form.enum ?? []) : undefined;
      inputs.set(prefix + name, { type: forms[0]?.type, choices });
      if (!prefix) add(property, `${name}.`);
    }
  }

  add(root, '');
  if (inputs.size === 0) throw new Error('it lists no inputs');
  return inputs;
}

function reasonOf(error: unknown): FailureReason | undefined {
  if (!isMediaError(error)) return Object(error).name === 'TimeoutError' ? 'unreachable' : undefined;
  if (error.reason === 'auth' || error.reason === 'credit') return error.reason;
  return error.transient && (error.status ?? 500) >= 400 ? 'unreachable' : undefined;
}

/** A context whose requests can never count as billed. */
export function forLookUps(context: WireContext): WireContext {
  return { ...context, fetch: (url, init) => context.fetch(url, { ...init, free: true }) };
}

/** Gives a function that reads a model's inputs from its host, once for each account in this process. */
export function schemaReader(
  source: SchemaSource,
): (...given: Parameters<SchemaSource>) => Promise<PublishedInputs> {
  const known = new Map<string, Promise<PublishedInputs | undefined>>();

  async function fetchInputs(
    key: string,
    ...[config, model, context]: Parameters<SchemaSource>
  ): Promise<PublishedInputs | undefined> {
    const signal = AbortSignal.any([config.signal, AbortSignal.timeout(TIMEOUT_MS)]);
    try {
      return inputsIn(await source({ ...config, signal }, model, forLookUps(context)));
    } catch (error) {
      if (config.signal.aborted) return void known.delete(key);
      setTimeout(() => known.delete(key), RETRY_AFTER_MS).unref();
      return { problem: withoutFullStop(messageOf(error).split('. ')[0] ?? ''), reason: reasonOf(error) };
    }
  }

  return async (config, model, context) => {
    const key = JSON.stringify([config.baseUrl, config.apiKey, model]);
    // A call that shares another's fetch starts its own if that call is given up.
    for (;;) {
      config.signal.throwIfAborted();
      if (!known.has(key)) known.set(key, fetchInputs(key, config, model, context));
      const inputs = await known.get(key);
      if (inputs) return inputs;
    }
  };
}

import { createHash, randomInt } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { decodeText } from '../../sdk/decode-text.js';
import {
  type FailureReason,
  type ImageParams,
  type ImageWire,
  type ImageWireResult,
  ignoredInputs,
  isMediaError,
  MediaError,
  type Metadata,
  type ProviderApi,
  providerApi,
  readJson,
  requestBody,
  type WireParams,
  z,
} from '../../sdk/index.js';
import { jobFailure } from '../shared/failures.js';
import { pixelsOf } from '../shared/pictures.js';

const USUAL_ADDRESS = 'http://127.0.0.1:8188';
const DEFAULT_PIXELS = { width: 1024, height: 1024 };
const PLACEHOLDER = /\{\{\s*(\w+)\s*\}\}/;

const apiGraph = z.record(
  z.string(),
  z.looseObject({ class_type: z.string(), inputs: z.record(z.string(), z.unknown()) }),
);

interface Workflow {
  /** As the slot spells it. */
  file: string;
  graph: z.infer<typeof apiGraph>;
}

function invalid(file: string, problem: string): MediaError {
  return new MediaError('CONFIG_ERROR', `The ComfyUI workflow "${file}" ${problem}`);
}

/** Only the slot names the file: a call's `providerOptions` must not choose what is read from disk. */
async function loadWorkflow({ providerRequestMetadata, configDir }: WireParams): Promise<Workflow> {
  const file = providerRequestMetadata?.workflow;
  if (typeof file !== 'string') {
    const remedy = 'Add workflow = "<file>.json" to its providerRequestMetadata.';
    throw new MediaError('CONFIG_ERROR', `The slot names no ComfyUI workflow. ${remedy}`);
  }
  let json: unknown;
  try {
    json = JSON.parse(decodeText(await readFile(resolve(configDir ?? '', file)), file));
  } catch (error) {
    if (error instanceof SyntaxError || isMediaError(error)) {
      throw invalid(file, 'is not JSON in UTF-8. A placeholder needs quotes too, as in "seed": "{{seed}}".');
    }
    const { code } = error as NodeJS.ErrnoException;
    throw invalid(file, `cannot be read (${code}). Its path is relative to the folder of llm.toml.`);
  }
  const { data: graph } = apiGraph.safeParse(json);
  if (!graph) throw invalid(file, 'is not in API format. Save it with "Export (API)" in ComfyUI.');
  return { file, graph };
}

/**
 * Replaces each input that is a placeholder with its value, and tells which names were used.
 * Values are never searched in turn, so a prompt stays text whatever it holds.
 */
function fillWorkflow({ file, graph }: Workflow, values: Metadata): { filled: Metadata; used: Set<string> } {
  const used = new Set<string>();

  function fill(input: unknown): unknown {
    if (typeof input !== 'string') return input;
    const [placeholder, name] = PLACEHOLDER.exec(input) ?? [];
    if (name === undefined) return input;
    if (placeholder !== input.trim()) {
      const remedy = 'Give it an input of its own, and join texts with a node.';
      throw invalid(file, `has ${placeholder} inside other text. ${remedy}`);
    }
    if (!Object.hasOwn(values, name)) {
      const remedy = `Use one of ${Object.keys(values).join(', ')}, or set it in providerRequestMetadata.`;
      throw invalid(file, `has no value for ${placeholder}. ${remedy}`);
    }
    used.add(name);
    return values[name];
  }

  const nodes = Object.entries(graph).map(([id, node]) => {
    const inputs = Object.entries(node.inputs).map(([name, input]) => [name, fill(input)]);
    return [id, { ...node, inputs: Object.fromEntries(inputs) }];
  });
  if (!used.has('prompt')) throw invalid(file, 'takes no prompt. Set the text of one input to "{{prompt}}".');
  return { filled: Object.fromEntries(nodes), used };
}

const nodeErrors = z.record(
  z.string(),
  z.object({ errors: z.array(z.object({ message: z.string(), details: z.string().default('') })) }),
);
const rejected = z.object({ node_errors: nodeErrors });
const queued = z.object({ prompt_id: z.string().regex(/^[\w-]+$/), node_errors: nodeErrors.catch({}) });

const jobs = z.array(z.array(z.unknown()));
const queue = z.object({ queue_running: jobs, queue_pending: jobs });

const savedFile = z.object({ filename: z.string(), subfolder: z.string(), type: z.string() });
const entry = z.object({
  // Custom nodes put all sorts of things under "images".
  outputs: z.record(z.string(), z.object({ images: z.array(savedFile).catch([]) })),
  status: z
    .object({
      status_str: z.string(),
      messages: z.array(z.tuple([z.string(), z.object({ exception_message: z.string().optional() })])),
    })
    .nullish(),
});
type HistoryEntry = z.infer<typeof entry>;

function firstNodeError(errors: z.infer<typeof nodeErrors> = {}): string | undefined {
  const [id, node] = Object.entries(errors).find(([, { errors }]) => errors.length > 0) ?? [];
  const error = node?.errors[0];
  // The details can list every model file on the server.
  return error && `node ${id}: ${error.message}: ${error.details.slice(0, 300)}`;
}

async function graphFor(params: ImageParams): Promise<{ filled: Metadata; warnings: string[] }> {
  const pixels = pixelsOf(params.size);
  const { workflow: _, ...settings } = requestBody(params, {
    prompt: params.prompt,
    negativePrompt: params.negativePrompt,
    model: params.model,
    n: params.n,
    seed: params.seed,
    ...pixels,
  });
  // With the same seed, ComfyUI would answer a new take from its own cache.
  const fallbacks = { negativePrompt: '', seed: randomInt(2 ** 32), ...DEFAULT_PIXELS };
  const { filled, used } = fillWorkflow(await loadWorkflow(params), { ...fallbacks, ...settings });

  const unused = (['negativePrompt', 'seed'] as const).filter((name) => !used.has(name));
  const isSized = params.size === 'auto' || (pixels && used.has('width') && used.has('height'));
  const ignored = [...unused, ...(isSized ? [] : (['size'] as const)), 'quality', 'background'] as const;
  return { filled, warnings: ignoredInputs(params, ignored) };
}

async function historyOf(api: ProviderApi, id: string): Promise<HistoryEntry | undefined> {
  const history = await readJson(await api.get(`/history/${id}`), z.record(z.string(), entry));
  return history[id];
}

async function isQueued(api: ProviderApi, id: string): Promise<boolean> {
  const { queue_running, queue_pending } = await readJson(await api.get('/queue'), queue);
  return [...queue_running, ...queue_pending].some(([, queuedId]) => queuedId === id);
}

/** A node that calls a paid service reports its account's trouble in these words. */
function accountTrouble(message: string): FailureReason | undefined {
  if (message.startsWith('Unauthorized')) return 'auth';
  return message.startsWith('Payment Required') ? 'credit' : undefined;
}

function resultOf({ outputs, status }: HistoryEntry, baseUrl: string): ImageWireResult {
  if (status?.status_str === 'error') {
    const [event = 'error', data] = status.messages.at(-1) ?? [];
    const message = data?.exception_message ?? event;
    throw jobFailure('ComfyUI', message, accountTrouble(message));
  }
  // Preview nodes write files of type "temp".
  const saved = Object.values(outputs).flatMap(({ images }) =>
    images.filter(({ type }) => type === 'output'),
  );
  if (saved.length === 0) {
    throw new MediaError(
      'PROVIDER_FAILED',
      'The ComfyUI workflow saved no picture. Give it a "Save Image" node.',
    );
  }
  return {
    images: saved.map((file) => ({ kind: 'url', url: `${baseUrl}/view?${new URLSearchParams(file)}` })),
  };
}

/** A ComfyUI server, running the workflow file that the slot names. */
export const comfyui: ImageWire<string> = {
  id: 'comfyui',
  supports: ['seed'],
  limits: () => ({ maxBatch: 1 }),

  // The parsed graph is hashed, so saving the file with other line ends or indentation costs nothing.
  async fingerprint(params) {
    const { graph } = await loadWorkflow(params);
    return createHash('sha256').update(JSON.stringify(graph)).digest('hex');
  },

  async generate(config, params, context) {
    const api = providerApi(config, context, { baseUrl: USUAL_ADDRESS });
    const { filled, warnings } = await graphFor(params);
    // Without a client, some versions leave the outputs of cached nodes out of the history.
    const response = await api.post('/prompt', { prompt: filled, client_id: context.attemptId });
    if (response.status === 400) {
      // The reply's own message says only that validation failed.
      const body: unknown = await response
        .clone()
        .json()
        .catch(() => undefined);
      const cause = firstNodeError(rejected.safeParse(body).data?.node_errors);
      const message = `ComfyUI refused the workflow (${cause}). Correct that node.`;
      if (cause) throw new MediaError('PROVIDER_REFUSED', message, { status: 400, reason: 'input' });
    }
    const { prompt_id, node_errors } = await readJson(response, queued);
    const skipped = firstNodeError(node_errors);
    // The rest of the workflow would save some other picture, such as the one before an upscaler.
    if (skipped) {
      const message = `ComfyUI left out part of the workflow (${skipped}). Correct or remove that node.`;
      throw new MediaError('CONFIG_ERROR', message, { billed: 'maybe' });
    }
    return { task: prompt_id, warnings };
  },

  async poll(config, id, context) {
    const api = providerApi(config, context, { baseUrl: USUAL_ADDRESS });
    let finished = await historyOf(api, id);
    if (!finished && (await isQueued(api, id))) return { task: id };
    // The job may have ended between those two questions.
    finished ??= await historyOf(api, id);
    if (!finished) throw jobFailure('ComfyUI', 'it no longer knows the job, which happens when it restarts');
    return resultOf(finished, config.baseUrl ?? USUAL_ADDRESS);
  },
};

import {
  type FailureMeaning,
  MediaError,
  type Metadata,
  type MusicWire,
  type ProviderApi,
  readJson,
  z,
} from '../../sdk/index.js';
import { reasonInWords } from '../../sdk/reply-failure.js';
import { forLookUps, schemaReader } from '../hosted/schema.js';
import { hostedWires, type JobOutput, type ModelHost } from '../hosted/wires.js';
import { apiAt, withVersion } from '../shared/api.js';
import { type FailedReply, jobFailure, underRuleOf } from '../shared/failures.js';
import { isRatio, pixelsOf } from '../shared/pictures.js';

const created = z.object({ id: z.string().regex(/^[\w-]+$/) });

export const prediction = z.object({
  model: z.string().optional().catch(undefined),
  status: z.string(),
  output: z.unknown().optional(),
  error: z.unknown().optional(),
  data_removed: z.boolean().nullish(),
});

const version = z.object({ openapi_schema: z.unknown() });
const modelPage = z.object({ visibility: z.string().optional(), latest_version: version.nullish() });

/** Only an official model runs by its name alone. */
export const BY_NAME = /^[\w-]+\/\w[\w.-]*$/;

const replicateApi = apiAt((baseUrl = 'https://api.replicate.com') => withVersion(baseUrl, 'v1'));

function creation(model: string, input: Metadata): [path: string, body: Metadata] {
  if (BY_NAME.test(model)) return [`/models/${model}/predictions`, { input }];
  const id = /^(?:[^/]+\/[^:]+:)?([0-9a-f]{64})$/.exec(model)?.[1];
  if (id) return ['/predictions', { version: id, input }];
  const remedy = 'Write "owner/name", or "owner/name:version" with all 64 digits of the version.';
  throw new MediaError('CONFIG_ERROR', `"${model}" is not a Replicate model. ${remedy}`);
}

/** A 429 may give its wait in a sentence alone: "Your rate limit resets in ~30s." */
function readFailure({ status, body }: FailedReply): FailureMeaning | undefined {
  const seconds = status === 429 ? /(?:resets|available) in ~?(\d+) ?s/.exec(body)?.[1] : undefined;
  return seconds === undefined ? undefined : { reason: 'busy', retryAfterMs: Number(seconds) * 1000 };
}

const readSchema = schemaReader(async (config, model, context) => {
  const [name = '', id] = model.split(':');
  if (!BY_NAME.test(name)) throw new Error("the slot gives a version without its model's name");
  const api = replicateApi(config, context);
  if (id) return (await readJson(await api.get(`/models/${name}/versions/${id}`), version)).openapi_schema;
  return (await readJson(await api.get(`/models/${name}`), modelPage)).latest_version?.openapi_schema;
});

/** A private model is billed for its time, whatever becomes of the run. */
async function isPublic(api: ProviderApi, model: string, ranAs = model): Promise<boolean> {
  const [name = ''] = ranAs.split(':');
  if (!BY_NAME.test(name)) return false;
  const page = await api
    .get(`/models/${name}`)
    .then((response) => readJson(response, modelPage))
    .catch(() => undefined);
  return page?.visibility ? page.visibility === 'public' : BY_NAME.test(model);
}

/** Gives nothing while the prediction runs. One that failed or never started is free on a public model. */
export async function outcomeOf(
  { status, output, error, data_removed }: z.infer<typeof prediction>,
  isModelPublic: () => Promise<boolean>,
): Promise<JobOutput | undefined> {
  if (['failed', 'canceled', 'aborted'].includes(status)) {
    const said = typeof error === 'string' ? error : JSON.stringify(error ?? undefined);
    const failure = jobFailure('Replicate', said ? `${status}: ${said}` : status, reasonInWords(said ?? ''));
    throw status !== 'canceled' && (await isModelPublic()) ? underRuleOf('replicate', failure) : failure;
  }
  if (data_removed) throw jobFailure('Replicate', 'it keeps a result for one hour, and this one is gone');
  return status === 'succeeded' ? { output } : undefined;
}

export const replicate: ModelHost = {
  id: 'replicate',
  name: 'Replicate',
  usualNames: (size) => ({
    size: pixelsOf(size) ? 'width' : isRatio(size) ? 'aspect_ratio' : 'size',
    n: 'num_outputs',
  }),
  readSchema,
  checkModel: (model) => creation(model, {}),
  readFailure,

  // No "Prefer: wait": a job whose id we have not saved is lost if the process dies.
  async submit(config, model, input, context) {
    const response = await replicateApi(config, context).post(...creation(model, input));
    return `/predictions/${(await readJson(response, created)).id}`;
  },

  async check(config, { path, model = '' }, context) {
    const state = await readJson(await replicateApi(config, context).get(path), prediction);
    return outcomeOf(state, () => isPublic(replicateApi(config, forLookUps(context)), model, state.model));
  },
};

export const replicateWires = hostedWires(replicate);

/** Music models on Replicate. */
export const replicateMusic: MusicWire = replicateWires.music;

import { type FailureMeaning, MediaError, type MusicWire, readJson, type Usage, z } from '../../sdk/index.js';
import { providerMessage, reasonInWords, replyFailure } from '../../sdk/reply-failure.js';
import { schemaReader } from '../hosted/schema.js';
import { hostedWires, type JobOutput, type ModelHost } from '../hosted/wires.js';
import { findModel } from '../models.js';
import { apiAt } from '../shared/api.js';
import { type FailedReply, jobFailure, jsonAs, uncharged } from '../shared/failures.js';

/** A result with one of these statuses comes from the model. Any other may come from a gateway, and be temporary. */
export const MODEL_FAILURES = [400, 422, 500];

const queued = z.object({ request_id: z.string().regex(/^[\w-]+$/) });

const progress = z.object({
  status: z.string(),
  error: z.string().nullish(),
  error_type: z.string().nullish(),
});

const ownError = z.object({ detail: z.unknown().refine(Boolean) });

const screened = z.object({ images: z.array(z.unknown()), has_nsfw_concepts: z.array(z.boolean()) });

const falApi = apiAt(
  (baseUrl = 'https://queue.fal.run') => baseUrl,
  (apiKey) => ({ authorization: `Key ${apiKey}` }),
);

/** A request lives under its app, without the endpoint's path: `fal-ai/flux` for `fal-ai/flux/dev`. */
function appOf(model: string): string {
  if (!/^\w[\w.-]*(\/\w[\w.-]*)+$/.test(model)) {
    const remedy = 'Write its id, such as "fal-ai/flux/dev".';
    throw new MediaError('CONFIG_ERROR', `"${model}" is not a fal model. ${remedy}`);
  }
  const hasNamespace = /^(workflows|comfy)\//.test(model);
  return model.split('/', hasNamespace ? 3 : 2).join('/');
}

/** fal's safety checker does not fail a job. It flags a picture and puts a black one in its place. */
function withoutFlagged(output: unknown): JobOutput {
  const { data } = screened.safeParse(output);
  if (!data?.has_nsfw_concepts.includes(true)) return { output };
  const images = data.images.filter((_, index) => !data.has_nsfw_concepts[index]);
  if (images.length === 0) throw jobFailure('fal', 'its safety checker blanked the picture', 'moderation');
  const warning = `fal's safety checker blanked ${data.images.length - images.length} of the pictures.`;
  return { output: images, warnings: [warning] };
}

/** fal never charges for a server error. A gateway's own page proves nothing: the job may have been queued behind it. */
function readFailure({ status, headers, body }: FailedReply): FailureMeaning | undefined {
  const isOwnError = headers.has('x-fal-error-type') || (status === 500 && jsonAs(body, ownError));
  if (status >= 500 && isOwnError) return { reason: 'unreachable' };
  // An account that has run out of credit is locked, with the status that a forbidden key gets.
  const isLocked = status === 403 && /is locked.*(balance|top.?up)/i.test(providerMessage(body));
  return isLocked ? { reason: 'credit' } : undefined;
}

/** The schemas are public, on fal's website. A slot with an address of its own is asked there instead. */
const readSchema = schemaReader(async ({ baseUrl, signal, ...credentials }, model, context) => {
  const isFal = !baseUrl || new URL(baseUrl).hostname.endsWith('.fal.run');
  const config = isFal ? { baseUrl: 'https://fal.ai', signal } : { baseUrl, signal, ...credentials };
  const path = `/api/openapi/queue/openapi.json?endpoint_id=${encodeURIComponent(model)}`;
  return readJson(await falApi(config, context).get(path), z.unknown());
});

/** What a unit is depends on the model: a picture, a megapixel, a second. */
function billedUsage({ headers }: Response, model = ''): Usage | undefined {
  const units = Number.parseFloat(headers.get('x-fal-billable-units') ?? '');
  const cost = units * (findModel('fal', model)?.price?.perBilledUnit ?? Number.NaN);
  return cost >= 0 ? { cost } : undefined;
}

/** The error for a job whose result is the model's own failure. `reported` is what the queue said of it. */
export function modelFailure(reply: FailedReply, reported = ''): MediaError {
  const { status, headers, body } = reply;
  const said = providerMessage(body);
  if (status >= 500 && (reported || readFailure(reply)))
    return uncharged(jobFailure('fal', reported || said, reasonInWords(reported)));
  const { reason } = replyFailure(status, headers, body);
  if (reason === 'input') {
    const message = `The model on fal refused the input (${said}). Check the request and the slot's inputNames.`;
    return new MediaError('PROVIDER_REFUSED', message, { reason });
  }
  // The job has ended, so a "busy" reason no longer applies.
  if (reason && reason !== 'busy') return jobFailure('fal', said, reason);
  return jobFailure('fal', reported || said, reasonInWords(reported));
}

export const fal: ModelHost = {
  id: 'fal',
  name: 'fal',
  usualNames: () => ({ size: 'image_size', n: 'num_images' }),
  readSchema,
  checkModel: appOf,
  readFailure,

  // The reply names addresses to poll. We build our own, so that the key stays with the slot's host.
  async submit(config, model, input, context) {
    const { request_id } = await readJson(await falApi(config, context).post(`/${model}`, input), queued);
    return `/${appOf(model)}/requests/${request_id}`;
  },

  async check(config, { path, model }, context) {
    const api = falApi(config, context);
    const { status, error, error_type } = await readJson(await api.get(`${path}/status?logs=0`), progress);
    if (status !== 'COMPLETED') return undefined;

    // A failed job is COMPLETED too, and its result replays the model's own reply each time.
    const result = await api.get(path);
    const reported = [error_type ?? result.headers.get('x-fal-error-type'), error].filter(Boolean).join(': ');
    if (reported || MODEL_FAILURES.includes(result.status)) {
      const body = await result.text();
      throw modelFailure({ status: result.status, headers: result.headers, body }, reported);
    }
    return { ...withoutFlagged(await readJson(result, z.unknown())), usage: billedUsage(result, model) };
  },
};

export const falWires = hostedWires(fal);

/** Music models on fal, through its queue. */
export const falMusic: MusicWire = falWires.music;

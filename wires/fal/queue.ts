import {
  type ImageWire,
  MediaError,
  type MusicWire,
  type ProviderApi,
  providerApi,
  readJson,
  type SpeechWire,
  type WireConfig,
  type WireContext,
  z,
} from '../../sdk/index.js';
import { providerMessage } from '../../sdk/reply-failure.js';
import {
  hostedImageWire,
  hostedMusicWire,
  hostedSpeechWire,
  type JobOutput,
  type ModelHost,
} from '../shared/hosted-wires.js';
import { jobFailure } from '../shared/job-failure.js';

const REFUSALS = [400, 422];

const queued = z.object({ request_id: z.string().regex(/^[\w-]+$/) });

const progress = z.object({
  status: z.string(),
  error: z.string().nullish(),
  error_type: z.string().nullish(),
});

const screened = z.object({ images: z.array(z.unknown()), has_nsfw_concepts: z.array(z.boolean()) });

function falApi(config: WireConfig, context: WireContext): ProviderApi {
  return providerApi(config, context, {
    baseUrl: 'https://queue.fal.run',
    auth: (apiKey) => ({ authorization: `Key ${apiKey}` }),
  });
}

/** A request lives under its app, without the endpoint's path: `fal-ai/flux` for `fal-ai/flux/dev`. */
function appOf(model: string): string {
  if (!/^\w[\w.-]*(\/\w[\w.-]*)+$/.test(model)) {
    throw new MediaError(
      'CONFIG_ERROR',
      `"${model}" is not a fal model. Write its id, such as "fal-ai/flux/dev".`,
    );
  }
  const hasNamespace = /^(workflows|comfy)\//.test(model);
  return model.split('/', hasNamespace ? 3 : 2).join('/');
}

/** fal's safety checker does not fail a job. It flags a picture and puts a black one in its place. */
function withoutFlagged(output: unknown): JobOutput {
  const { data } = screened.safeParse(output);
  if (!data?.has_nsfw_concepts.includes(true)) return { output };
  const images = data.images.filter((_, index) => !data.has_nsfw_concepts[index]);
  if (images.length === 0) throw jobFailure('fal', 'its safety checker blanked the picture');
  const warning = `fal's safety checker blanked ${data.images.length - images.length} of the pictures.`;
  return { output: images, warnings: [warning] };
}

async function saidIn(response: Response): Promise<string> {
  return providerMessage(await response.text());
}

const fal: ModelHost = {
  id: 'fal',
  name: 'fal',
  images: { names: { size: 'image_size', n: 'num_images' }, pixels: (pixels) => ({ image_size: pixels }) },

  // The reply names addresses to poll. We build our own, so that the key stays with the slot's host.
  async submit(config, model, input, context) {
    const app = appOf(model);
    const { request_id } = await readJson(await falApi(config, context).post(`/${model}`, input), queued);
    return `/${app}/requests/${request_id}`;
  },

  async check(config, path, context) {
    const api = falApi(config, context);
    const { status, error, error_type } = await readJson(await api.get(`${path}/status?logs=0`), progress);
    if (status !== 'COMPLETED') return undefined;

    // A failed job is COMPLETED too, and its result replays the model's own reply each time.
    const result = await api.get(path);
    const reported = [error_type ?? result.headers.get('x-fal-error-type'), error].filter(Boolean);
    if (REFUSALS.includes(result.status)) {
      const message = `The model on fal refused the input (${await saidIn(result)}). Check the request and the slot's inputNames.`;
      throw new MediaError('PROVIDER_REFUSED', message);
    }
    if (reported.length > 0) throw jobFailure('fal', reported.join(': '));
    if (result.status === 500) throw jobFailure('fal', await saidIn(result));
    return withoutFlagged(await readJson(result, z.unknown()));
  },
};

/** Image models on fal, through its queue. */
export const falImages: ImageWire = hostedImageWire(fal);

/** Speech models on fal, through its queue. */
export const falSpeech: SpeechWire = hostedSpeechWire(fal);

/** Music models on fal, through its queue. */
export const falMusic: MusicWire = hostedMusicWire(fal);

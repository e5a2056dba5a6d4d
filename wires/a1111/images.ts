import {
  base64Bytes,
  type ImageWire,
  ignoredInputs,
  MediaError,
  readJson,
  requestBody,
  z,
} from '../../sdk/index.js';
import { apiAt } from '../shared/api.js';
import { jsonAs } from '../shared/failures.js';
import { pixelsOf } from '../shared/pictures.js';

const a1111Api = apiAt(
  (baseUrl = 'http://127.0.0.1:7860') => baseUrl.replace(/\/sdapi(\/v1)?$/, ''),
  (userAndPassword) => ({ authorization: `Basic ${Buffer.from(userAndPassword).toString('base64')}` }),
);

const checkpoint = z.object({ sd_model_name: z.string().min(1), sd_model_hash: z.string().nullish() });
type Checkpoint = z.infer<typeof checkpoint>;

/** A checkpoint goes by its hash, or by its file's name with or without the folder, extension and hash. */
function isNameOf(asked: string, { sd_model_name: name, sd_model_hash: hash }: Checkpoint): boolean {
  if (hash && asked.startsWith(hash)) return true;
  const path = asked.replace(/ \[\w+\]$/, '').replace(/\.(safetensors|ckpt|gguf)$/, '');
  return path === name || ['/', '\\', '_'].some((separator) => path.endsWith(separator + name));
}

/** The server does not refuse a name that it does not know. It draws with the checkpoint that is loaded. */
function refuseOtherCheckpoint(asked: string, info: string): void {
  // It is JSON inside a string, and empty on some imitators.
  const used = jsonAs(info, checkpoint);
  if (asked === 'default' || !used || isNameOf(asked, used)) return;
  const problem = `The server drew with the checkpoint "${used.sd_model_name}", not "${asked}"`;
  const remedy = 'Set the slot\'s model to a title from /sdapi/v1/sd-models, or to "default"';
  throw new MediaError('CONFIG_ERROR', `${problem}. ${remedy}.`, { billed: 'maybe' });
}

/** A batch is drawn at once, so its size is bounded by the graphics card's memory. */
const MAX_BATCH = 4;

const reply = z.object({ images: z.array(base64Bytes).min(1), info: z.string().catch('') });

/** The AUTOMATIC1111 web UI, and servers that imitate its `txt2img`. */
export const a1111: ImageWire = {
  id: 'a1111',
  supports: ['seed'],
  limits: () => ({ maxBatch: MAX_BATCH }),

  async generate(config, params, context) {
    const pixels = pixelsOf(params.size);
    const body = requestBody(params, {
      prompt: params.prompt,
      negative_prompt: params.negativePrompt,
      seed: params.seed,
      batch_size: params.n,
      override_settings: params.model === 'default' ? undefined : { sd_model_checkpoint: params.model },
      ...pixels,
    });

    const response = await a1111Api(config, context).post('/sdapi/v1/txt2img', body);
    const { images, info } = await readJson(response, reply);
    refuseOtherCheckpoint(params.model, info);

    // A server that saves a batch puts a contact sheet first. Extensions add their own pictures last.
    const first = body.save_images === true && params.n > 1 && images.length > params.n ? 1 : 0;
    const isSized = pixels !== undefined || params.size === 'auto';
    const pictures = images.slice(first, first + params.n);
    return {
      images: pictures.map((bytes) => ({ kind: 'bytes', bytes, mime: 'image/png' })),
      warnings: ignoredInputs(params, [...(isSized ? [] : ['size' as const]), 'quality', 'background']),
    };
  },
};

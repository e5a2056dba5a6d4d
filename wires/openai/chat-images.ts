import { z } from 'zod';
import { amended } from '../../sdk/errors.js';
import {
  base64Bytes,
  type ImageParams,
  type ImageWire,
  ignoredInputs,
  MediaError,
  type Metadata,
  readJson,
  type Usage,
} from '../../sdk/index.js';
import { providerMessage, refusal, replyFailure } from '../../sdk/reply-failure.js';
import { dataUrl, isRatio, nearestRatio, pixelsOf, ratioWarning } from '../shared/pictures.js';
import { count, openaiFailure, openaiRoute, pictureAt, reported, wireImage } from './api.js';

/** Matches only data URLs. An ordinary link in the text is the model's own writing, and may lead anywhere. */
const MARKDOWN_PICTURE = /\]\((data:image\/[\w+.-]+;base64,[\w+/=]+)\)/g;

const text = z.string().nullish().catch(undefined);
const part = z.object({ image_url: z.object({ url: pictureAt }).optional(), text }).catch({});
const problem = z.object({ message: z.string(), code: z.unknown().optional() }).nullish().catch(undefined);
const choice = z.object({
  finish_reason: text,
  error: problem,
  message: z
    .object({
      images: z.array(part).nullish(),
      content: z.union([z.array(part), z.string().transform((said): Part[] => [{ text: said }])]).nullish(),
      refusal: text,
    })
    .optional(),
});
const replySchema = z
  .object({
    choices: z.array(choice).default([]),
    error: problem,
    usage: z
      .object({
        prompt_tokens: count,
        completion_tokens: count,
        completion_tokens_details: z.object({ image_tokens: count }).optional().catch(undefined),
        cost: count.catch(undefined),
      })
      .catch({}),
  })
  .refine(({ choices, error }) => choices.length > 0 || error, { path: ['choices'] });

type Part = z.infer<typeof part>;
type Choice = z.infer<typeof choice>;

function shapeOf({ size = 'auto' }: ImageParams): { image_config?: Metadata; warnings?: string[] } {
  if (size === 'auto') return {};
  if (isRatio(size)) return { image_config: { aspect_ratio: size } };
  const pixels = pixelsOf(size);
  if (!pixels) return { image_config: { image_size: size.toUpperCase() } };
  const ratio = nearestRatio(pixels);
  return { image_config: { aspect_ratio: ratio }, warnings: [ratioWarning(size, ratio)] };
}

function contentOf({ prompt, references = [] }: ImageParams): string | Metadata[] {
  if (references.length === 0) return prompt;
  const pictures = references.map((file) => ({ type: 'image_url', image_url: { url: dataUrl(file) } }));
  return [{ type: 'text', text: prompt }, ...pictures];
}

function wordsIn({ message }: Choice): string {
  return (message?.content ?? []).map((item) => item.text ?? '').join(' ');
}

/** A model that thinks sends its drafts first, so the last picture is the answer. */
function pictureIn(answer: Choice): string | Uint8Array | undefined {
  const parts = [...(answer.message?.content ?? []), ...(answer.message?.images ?? [])];
  const attached = parts.flatMap((item) => item.image_url?.url ?? []);
  if (attached.length > 0) return attached.at(-1);
  const inText = [...wordsIn(answer).matchAll(MARKDOWN_PICTURE)].at(-1)?.[1];
  return inText && base64Bytes.parse(inText);
}

/** A gateway that has sent status 200 already puts the model's failure, and its status, into the body. */
function noPicture({ choices: [answer], error: outer }: z.infer<typeof replySchema>): MediaError {
  const error = outer ?? answer?.error;
  if (error) {
    const status = typeof error.code === 'number' && error.code >= 400 ? error.code : 502;
    const failure = replyFailure(status, new Headers(), JSON.stringify({ error }));
    // With an answer beside it, the model had started.
    return answer ? amended(failure, { billed: 'maybe' }) : failure;
  }
  const said = providerMessage(answer?.message?.refusal || (answer ? wordsIn(answer) : ''));
  if (answer?.message?.refusal || answer?.finish_reason === 'content_filter') {
    return amended(refusal('moderation', said), { billed: 'maybe' });
  }
  const remedy = 'Check that the model makes pictures, or change the prompt.';
  const message = `The model answered without a picture (${said}). ${remedy}`;
  return new MediaError('PROVIDER_FAILED', message, { billed: 'maybe' });
}

function usageOf({ usage }: z.infer<typeof replySchema>): Usage {
  const { prompt_tokens: inputTokens, completion_tokens: outputTokens, cost } = usage;
  const ofPictures = usage.completion_tokens_details?.image_tokens;
  const textOutputTokens = ofPictures && outputTokens ? Math.max(0, outputTokens - ofPictures) : undefined;
  return reported({ inputTokens, outputTokens, textOutputTokens, cost });
}

/** `openai-chat`: pictures through `/chat/completions`, as gateways such as OpenRouter serve them. */
export const openaiChat: ImageWire = {
  id: 'openai-chat',
  supports: ['references', 'seed'],
  limits: () => ({ maxBatch: 1 }),
  readFailure: openaiFailure,

  async generate(config, params, context) {
    const { model, n, seed } = params;
    const route = openaiRoute(config, params, context, '/chat/completions');
    const { image_config, warnings = [] } = shapeOf(params);
    const messages = [{ role: 'user', content: contentOf(params) }];
    const body = {
      modalities: ['image', 'text'],
      ...route.body({ model, messages, image_config, seed, n: n > 1 ? n : undefined, stream: false }),
    };

    const reply = await readJson(await route.post(body), replySchema);
    const images = reply.choices
      .flatMap((answer) => pictureIn(answer) ?? [])
      .map((picture) => wireImage(picture));
    if (images.length === 0) throw noPicture(reply);
    return {
      images,
      usage: { ...usageOf(reply), images: images.length },
      warnings: [...warnings, ...ignoredInputs(params, ['negativePrompt', 'quality', 'background'])],
    };
  },
};

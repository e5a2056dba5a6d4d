import { z } from 'zod';
import { type ImageParams, ignoredInputs, type Metadata } from '../../sdk/index.js';
import { wireSettings } from '../../sdk/provider-api.js';
import { dashscopeBody, wanVersion } from './api.js';

const ROUTES = {
  text2image: 'text2image/image-synthesis',
  'image-generation': 'image-generation/generation',
  'multimodal-generation': 'multimodal-generation/generation',
};

const settingsSchema = z.object({
  endpoint: z.enum(['text2image', 'image-generation', 'multimodal-generation']).optional(),
});

/** By Wan version. These models cut a longer prompt without saying so. */
const PROMPT_LENGTHS: Record<number, number> = { 2: 800, 2.1: 500, 2.2: 500, 2.5: 2000, 2.6: 2100 };

/** Of these families, only `qwen-image` and `qwen-image-plus` themselves run as tasks. */
const SYNCHRONOUS_ONLY = /^(qwen-image-(?!plus$)|z-image)/i;

interface ImageRequest {
  path: string;
  /** Whether the reply is a task. */
  isAsync: boolean;
  body: Metadata;
  warnings: string[];
}

/** Wan 2.6 moved to another route, and from a prompt to a list of messages. */
function usualEndpoint(model: string, version: number): keyof typeof ROUTES {
  if (SYNCHRONOUS_ONLY.test(model)) return 'multimodal-generation';
  return version >= 2.6 ? 'image-generation' : 'text2image';
}

export function imageRequest(params: ImageParams): ImageRequest {
  const { model, prompt, n, seed, size } = params;
  const version = wanVersion(model) ?? 0;
  const [settings, rest] = wireSettings(params, settingsSchema);
  const endpoint = settings.endpoint ?? usualEndpoint(model, version);

  const warnings = ignoredInputs(params, ['quality', 'background']);
  const negative = { negative_prompt: version >= 2.7 ? undefined : params.negativePrompt };
  if (version >= 2.7) warnings.push(...ignoredInputs(params, ['negativePrompt']));
  const promptLength = PROMPT_LENGTHS[version];
  if (promptLength !== undefined && [...prompt].length > promptLength) {
    warnings.push(`${model} reads only the first ${promptLength} characters of a prompt.`);
  }

  // `n` is always sent: most of these models would otherwise make, and bill, four pictures.
  const parameters = { n, seed, size: size === 'auto' ? undefined : size?.replace(/(?<=\d)x(?=\d)/i, '*') };
  const fields =
    endpoint === 'text2image'
      ? { input: { prompt, ...negative }, parameters }
      : {
          input: { messages: [{ role: 'user', content: [{ text: prompt }] }] },
          parameters: { ...parameters, ...negative },
        };
  return {
    path: `/services/aigc/${ROUTES[endpoint]}`,
    isAsync: endpoint !== 'multimodal-generation',
    body: dashscopeBody(rest, fields),
    warnings,
  };
}

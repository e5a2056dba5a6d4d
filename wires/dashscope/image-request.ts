import { z } from 'zod';
import { type ImageParams, ignoredInputs, type Metadata, requestBody } from '../../sdk/index.js';
import { isPlainObject, wireSettings } from '../../sdk/provider-api.js';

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

interface DashscopeRequest {
  path: string;
  /** Whether the reply is a task. */
  isAsync: boolean;
  body: Metadata;
  warnings: string[];
}

/** Extra fields are `parameters`, unless they stand in a table named `input`. */
function nested(extras: Metadata = {}): Metadata {
  const { input, parameters, ...loose } = extras;
  return { input, parameters: { ...loose, ...(isPlainObject(parameters) && parameters) } };
}

/** Wan 2.6 moved to another route, and from a prompt to a list of messages. */
export function dashscopeRequest(params: ImageParams): DashscopeRequest {
  const { model, prompt, n, seed, size } = params;
  const version = Number(/^wanx?(\d+(?:\.\d+)?)/i.exec(model)?.[1] ?? 0);
  const [settings, rest] = wireSettings(params, settingsSchema);
  const endpoint = settings.endpoint ?? (version >= 2.6 ? 'image-generation' : 'text2image');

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
  const extras = {
    model,
    providerRequestMetadata: nested(rest.providerRequestMetadata),
    providerOptions: nested(rest.providerOptions),
  };
  return {
    path: `/services/aigc/${ROUTES[endpoint]}`,
    isAsync: endpoint !== 'multimodal-generation',
    body: requestBody(extras, { model, ...fields }),
    warnings,
  };
}

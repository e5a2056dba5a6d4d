import { base64Of } from '../../sdk/base64.js';
import {
  base64Bytes,
  type ImageParams,
  type ImageWire,
  ignoredInputs,
  type MediaBytes,
  MediaError,
  type Metadata,
  type ProviderApi,
  readJson,
  requestBody,
  type Usage,
  z,
} from '../../sdk/index.js';
import { jobFailure } from '../shared/failures.js';
import { isRatio, nearestRatio, pixelsOf, ratioWarning } from '../shared/pictures.js';
import { unlessVoiceRefused } from '../shared/speech.js';
import { geminiApi, geminiModel, geminiUsage, readGeminiFailure, reasonOfCode } from './api.js';

const part = z.object({
  text: z.string().optional(),
  thought: z.boolean().optional(),
  inlineData: z.object({ mimeType: z.string(), data: base64Bytes }).optional(),
});

const candidate = z.object({
  content: z.object({ parts: z.array(part).optional() }).optional(),
  finishReason: z.string().optional(),
  finishMessage: z.string().optional(),
});

const reply = z.object({
  candidates: z.array(candidate).optional(),
  promptFeedback: z.object({ blockReason: z.string().optional() }).optional(),
  error: z.object({ message: z.string() }).optional(),
  usageMetadata: geminiUsage,
});

interface GeneratedMedia {
  files: [MediaBytes, ...MediaBytes[]];
  finishReason: string | undefined;
  usage: Usage | undefined;
}

/** Calls `generateContent`, which answers 200 even when it refuses, and returns the files it made. */
export async function generateMedia(
  api: ProviderApi,
  { model, voice }: { model: string; voice?: string },
  body: Metadata,
): Promise<GeneratedMedia> {
  const path = `/models/${encodeURIComponent(geminiModel(model))}:generateContent`;
  const response = await unlessVoiceRefused(await api.post(path, body), voice);
  const { candidates, promptFeedback, error, usageMetadata } = await readJson(response, reply);
  if (promptFeedback?.blockReason) {
    const message = `Gemini blocked the prompt (${promptFeedback.blockReason}). Change the request.`;
    throw new MediaError('PROVIDER_REFUSED', message, { reason: 'moderation' });
  }

  const { content, finishReason, finishMessage } = candidates?.[0] ?? {};
  // A thinking model shows its drafts too, marked as thoughts.
  const answer = (content?.parts ?? []).filter(({ thought }) => !thought);
  const [first, ...others] = answer.flatMap(({ inlineData }) => inlineData ?? []);
  if (!first) {
    const said = [error?.message, finishReason, finishMessage, ...answer.map(({ text }) => text)];
    const words = said.filter(Boolean).join(': ') || 'an empty reply';
    throw jobFailure('Gemini', words, reasonOfCode(finishReason));
  }

  return { files: [first, ...others], finishReason, usage: usageMetadata };
}

/** Gemini takes a ratio and a size class, never pixels. */
function shapeOf(params: ImageParams): { imageConfig?: Metadata; warnings?: string[] } {
  const { size } = params;
  if (size === undefined || size === 'auto') return {};
  if (isRatio(size)) return { imageConfig: { aspectRatio: size } };
  if (/^(512|\dk)$/i.test(size)) return { imageConfig: { imageSize: size.toUpperCase() } };
  const pixels = pixelsOf(size);
  if (!pixels) return { warnings: ignoredInputs(params, ['size']) };
  const aspectRatio = nearestRatio(pixels);
  const isDefaultSize = size === '1024x1024';
  return { imageConfig: { aspectRatio }, warnings: isDefaultSize ? [] : [ratioWarning(size, aspectRatio)] };
}

/** Gemini's image models, through `generateContent`. */
export const geminiImages: ImageWire = {
  id: 'gemini-images',
  supports: ['references', 'seed'],
  limits: () => ({ maxBatch: 1 }),
  readFailure: readGeminiFailure,

  async generate(config, params, context) {
    const { imageConfig, warnings = [] } = shapeOf(params);
    const references = (params.references ?? []).map((file) => ({
      inlineData: { mimeType: file.mimeType, data: base64Of(file.data) },
    }));
    const body = requestBody(params, {
      contents: [{ role: 'user', parts: [{ text: params.prompt }, ...references] }],
      generationConfig: { responseModalities: ['IMAGE'], imageConfig, seed: params.seed },
    });
    const { files, usage } = await generateMedia(geminiApi(config, context), params, body);
    return {
      images: files.map(({ data, mimeType }) => ({ kind: 'bytes', bytes: data, mime: mimeType })),
      usage,
      warnings: [...warnings, ...ignoredInputs(params, ['negativePrompt', 'quality', 'background'])],
    };
  },
};

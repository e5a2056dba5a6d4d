import {
  base64Bytes,
  type MediaBytes,
  MediaError,
  type Metadata,
  type ProviderApi,
  readJson,
  requestBody,
  type Usage,
  type WireConfig,
  type WireContext,
  type WireParams,
  z,
} from '../../sdk/index.js';
import { jobFailure } from '../shared/job-failure.js';
import { versionedApi } from '../shared/versioned-api.js';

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
  usageMetadata: z
    .object({
      promptTokenCount: z.number(),
      candidatesTokenCount: z.number(),
      thoughtsTokenCount: z.number(),
    })
    .partial()
    .optional()
    .catch(undefined),
});

interface GeneratedMedia {
  files: [MediaBytes, ...MediaBytes[]];
  finishReason: string | undefined;
  usage: Usage | undefined;
}

export function geminiApi(config: WireConfig, context: WireContext): ProviderApi {
  return versionedApi(config, context, {
    baseUrl: 'https://generativelanguage.googleapis.com',
    version: 'v1beta',
    auth: (apiKey) => ({ 'x-goog-api-key': apiKey }),
  });
}

/** Google's own lists spell a model `models/<id>`. */
export function geminiModel(model: string): string {
  return model.replace(/^models\//, '');
}

/** Calls `generateContent`, which answers 200 even when it refuses, and returns the files it made. */
export async function generateMedia(
  api: ProviderApi,
  params: WireParams,
  parts: Metadata[],
  generationConfig: Metadata,
): Promise<GeneratedMedia> {
  const path = `/models/${encodeURIComponent(geminiModel(params.model))}:generateContent`;
  const body = requestBody(params, { contents: [{ role: 'user', parts }], generationConfig });
  const { candidates, promptFeedback, error, usageMetadata } = await readJson(
    await api.post(path, body),
    reply,
  );
  if (promptFeedback?.blockReason) {
    const message = `Gemini blocked the prompt (${promptFeedback.blockReason}). Change the request.`;
    throw new MediaError('PROVIDER_REFUSED', message);
  }

  const { content, finishReason, finishMessage } = candidates?.[0] ?? {};
  // A thinking model shows its drafts too, marked as thoughts.
  const answer = (content?.parts ?? []).filter(({ thought }) => !thought);
  const [first, ...others] = answer.flatMap(({ inlineData }) => inlineData ?? []);
  if (!first) {
    const said = [error?.message, finishReason, finishMessage, ...answer.map(({ text }) => text)];
    throw jobFailure('Gemini', said.filter(Boolean).join(': ') || 'an empty reply');
  }

  const usage = usageMetadata && {
    inputTokens: usageMetadata.promptTokenCount,
    outputTokens: (usageMetadata.candidatesTokenCount ?? 0) + (usageMetadata.thoughtsTokenCount ?? 0),
  };
  return { files: [first, ...others], finishReason, usage };
}

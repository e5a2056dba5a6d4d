import {
  type ImageWire,
  ignoredInputs,
  type MediaBytes,
  MediaError,
  type Metadata,
  requestBody,
  type SpeechWire,
  type TranscriptionWire,
  type WireConfig,
  type WireParams,
} from '../../sdk/index.js';
import { type AiSdkModel, callModel, identityOf } from './model.js';

/** An AI SDK image model, such as `openai.image(…)`. */
export type AiSdkImageModel = AiSdkModel<{
  images: readonly (string | Uint8Array)[];
  usage?: { inputTokens?: number; outputTokens?: number };
}> & { readonly maxImagesPerCall?: number | ((options: { modelId: string }) => unknown) };

/** An AI SDK speech model, such as `elevenlabs.speech(…)`. */
export type AiSdkSpeechModel = AiSdkModel<{ audio: string | Uint8Array }>;

/** An AI SDK transcription model, such as `openai.transcription(…)`. */
export type AiSdkTranscriptionModel = AiSdkModel<{
  text: string;
  segments: readonly { text: string; startSecond: number; endSecond: number }[];
  durationInSeconds?: number;
}>;

/** The AI SDK does not say what type a file has. The runtime reads that from the bytes. */
const UNKNOWN_TYPE = 'application/octet-stream';

function commonOptions(config: WireConfig, params: WireParams): Metadata & { abortSignal: AbortSignal } {
  return { providerOptions: requestBody(params), headers: config.headers, abortSignal: config.signal };
}

function bytesOf(data: string | Uint8Array): Uint8Array {
  return typeof data === 'string' ? Buffer.from(data, 'base64') : data;
}

function fileOf({ data, mimeType }: MediaBytes): Metadata {
  return { type: 'file', data, mediaType: mimeType };
}

function batchOf({ maxImagesPerCall: most, modelId }: AiSdkImageModel): number {
  const answer = typeof most === 'function' ? most({ modelId }) : most;
  if (typeof answer === 'number') return answer;
  // `limits` cannot wait for a promise, and one picture at a time suits every model.
  Promise.resolve(answer).catch(() => {});
  return 1;
}

/** Makes an image wire of an AI SDK model. The model brings its own key, address and `fetch`. */
export function aiSdkImageWire(id: string, model: AiSdkImageModel): ImageWire {
  const identity = identityOf(model);
  return {
    id,
    supports: model.specificationVersion === 'v2' ? ['seed'] : ['seed', 'references', 'mask'],
    fingerprint: () => identity,
    limits: () => ({ maxBatch: batchOf(model) }),

    async generate(config, params) {
      const { prompt, n, seed, references, mask } = params;
      const size = params.size?.match(/^\d+x\d+$/)?.[0];
      const aspectRatio = params.size?.match(/^\d+:\d+$/)?.[0];
      const files = references?.length ? references.map(fileOf) : undefined;
      const options = { prompt, n, seed, size, aspectRatio, files, mask: mask && fileOf(mask) };
      const [{ images, usage }, warnings] = await callModel(model, {
        ...commonOptions(config, params),
        ...options,
      });
      if (images.length === 0) {
        throw new MediaError('PROVIDER_FAILED', `${model.modelId} returned no picture. Try another prompt.`);
      }
      warnings.push(...ignoredInputs(params, ['negativePrompt', 'quality', 'background']));
      if (!size && !aspectRatio && params.size !== 'auto') warnings.push(...ignoredInputs(params, ['size']));
      return {
        images: images.map((image) => ({ kind: 'bytes', bytes: bytesOf(image), mime: UNKNOWN_TYPE })),
        usage: { inputTokens: usage?.inputTokens, outputTokens: usage?.outputTokens, images: images.length },
        warnings,
      };
    },
  };
}

/** Makes a speech wire of an AI SDK model. The model brings its own key, address and `fetch`. */
export function aiSdkSpeechWire(id: string, model: AiSdkSpeechModel): SpeechWire {
  const identity = identityOf(model);
  return {
    id,
    supports: ['speed', 'instructions'],
    fingerprint: () => identity,

    async synthesize(config, params) {
      const { text, voice, format, speed, instructions } = params;
      if (format === 'pcm') {
        const remedy = 'Ask for "wav" or "mp3", or for a format that names the rate, such as "pcm_24000".';
        throw new MediaError(
          'INVALID_REQUEST',
          `The AI SDK does not tell the sample rate of "pcm". ${remedy}`,
        );
      }
      const options = { text, voice, outputFormat: format, speed, instructions };
      const [{ audio }, warnings] = await callModel(model, { ...commonOptions(config, params), ...options });
      const rate = format?.match(/^pcm_(\d+)$/)?.[1];
      return {
        audio: { data: bytesOf(audio), mimeType: rate ? `audio/L16;rate=${rate}` : UNKNOWN_TYPE },
        usage: { characters: text.length },
        warnings,
      };
    },
  };
}

/** Makes a transcription wire of an AI SDK model. The model brings its own key, address and `fetch`. */
export function aiSdkTranscriptionWire(id: string, model: AiSdkTranscriptionModel): TranscriptionWire {
  const identity = identityOf(model);
  return {
    id,
    fingerprint: () => identity,

    async transcribe(config, params) {
      const options = { audio: params.audio.data, mediaType: params.audio.mimeType };
      const [result, warnings] = await callModel(model, { ...commonOptions(config, params), ...options });
      const segments = result.segments.map(({ text, startSecond, endSecond }) => ({
        start: startSecond,
        end: endSecond,
        text: text.trim(),
      }));
      return {
        text: result.text.trim(),
        segments: segments.length > 0 ? segments : undefined,
        usage: { seconds: result.durationInSeconds },
        warnings: [...warnings, ...ignoredInputs(params, ['language'])],
      };
    },
  };
}

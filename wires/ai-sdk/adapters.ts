import {
  type ImageParams,
  type ImageWire,
  ignoredInputs,
  MediaError,
  type Metadata,
  type SpeechWire,
  type TranscriptionWire,
  type TranscriptSegment,
  type WireFeature,
} from '../../sdk/index.js';
import { refuseIgnoredSpeed } from '../elevenlabs/speech.js';
import type { WireCall } from '../hosted/inputs.js';
import { dataUrl, inlinePicture } from '../shared/pictures.js';
import { languageCode } from '../shared/speech.js';
import {
  type AiSdkModel,
  bytesOf,
  fileOf,
  fingerprintOf,
  hostedOptions,
  providerOf,
  submit,
} from './model.js';

/** An AI SDK image model, such as `openai.image(…)`. */
export type AiSdkImageModel = AiSdkModel<{
  images: readonly (string | Uint8Array)[];
  usage?: { inputTokens?: number; outputTokens?: number };
}> & {
  readonly maxImagesPerCall?: number | ((options: { modelId: string }) => unknown);
  readonly supportsFileInputs?: unknown;
  readonly supportsMaskInputs?: unknown;
};

/** An AI SDK speech model, such as `elevenlabs.speech(…)`. */
export type AiSdkSpeechModel = AiSdkModel<{ audio: string | Uint8Array }>;

/** An AI SDK transcription model, such as `openai.transcription(…)`. */
export type AiSdkTranscriptionModel = AiSdkModel<{
  text: string;
  segments: readonly { text: string; startSecond: number; endSecond: number }[];
  words?: readonly { text: string; startSecond: number; endSecond: number }[];
  durationInSeconds?: number;
}>;

/** The AI SDK does not say what type a file has. The runtime reads that from the bytes. */
const UNKNOWN_TYPE = 'application/octet-stream';

function batchOf({ maxImagesPerCall: most, modelId }: AiSdkImageModel): number {
  const answer = typeof most === 'function' ? most({ modelId }) : most;
  if (typeof answer === 'number') return answer;
  // `limits` cannot wait for a promise, and one picture at a time suits every model.
  Promise.resolve(answer).catch(() => {});
  return 1;
}

/** From AI SDK 7, a model can declare that it ignores input files or masks. */
function featuresOf(model: AiSdkImageModel): WireFeature[] {
  if (model.specificationVersion === 'v2' || model.supportsFileInputs === false) return ['seed'];
  return model.supportsMaskInputs === false ? ['seed', 'references'] : ['seed', 'references', 'mask'];
}

/** The options that carry the references and the mask. */
async function picturesFor(model: AiSdkImageModel, call: WireCall<ImageParams>): Promise<Metadata> {
  const [, { references = [], mask }] = call;
  if (references.length === 0) return {};
  const fields = (): Metadata => ({ references: references.map(dataUrl), mask: mask && dataUrl(mask) });
  const hosted = await hostedOptions(model, call, fields);
  return hosted?.options ?? { files: references.map(fileOf), mask: mask && fileOf(mask) };
}

/** Makes an image wire of an AI SDK model. The model brings its own key, address and `fetch`. */
export function aiSdkImageWire(id: string, model: AiSdkImageModel): ImageWire {
  return {
    id,
    fingerprint: fingerprintOf(model),
    supports: featuresOf(model),
    limits: () => ({ maxBatch: batchOf(model) }),
    prepare: (...call) => picturesFor(model, call),

    async generate(config, params, context) {
      const { prompt, n, seed } = params;
      const size = params.size?.match(/^\d+x\d+$/)?.[0];
      const aspectRatio = params.size?.match(/^\d+:\d+$/)?.[0];
      const pictures = await picturesFor(model, [config, params, context]);
      const options = { prompt, n, seed, size, aspectRatio, ...pictures };
      const { result, warnings } = await submit(model, model.doGenerate, [config, params, context], options);
      const { images, usage } = result;
      if (images.length === 0) {
        const message = `${model.modelId} returned no picture. Try another prompt.`;
        throw new MediaError('PROVIDER_FAILED', message, { billed: 'maybe' });
      }
      warnings.push(...ignoredInputs(params, ['negativePrompt', 'quality', 'background']));
      if (!size && !aspectRatio && params.size !== 'auto') warnings.push(...ignoredInputs(params, ['size']));
      return {
        images: images.map((image) => inlinePicture(bytesOf(image))),
        usage: { inputTokens: usage?.inputTokens, outputTokens: usage?.outputTokens, images: images.length },
        warnings,
      };
    },
  };
}

/** Makes a speech wire of an AI SDK model. The model brings its own key, address and `fetch`. */
export function aiSdkSpeechWire(id: string, model: AiSdkSpeechModel): SpeechWire {
  return {
    id,
    supports: ['speed', 'instructions'],
    fingerprint: fingerprintOf(model),

    async synthesize(config, params, context) {
      const { text, voice, format, speed, instructions } = params;
      const language = languageCode(params.language);
      if (providerOf(model) === 'elevenlabs') refuseIgnoredSpeed(model.modelId, speed);
      if (format === 'pcm') {
        const remedy = 'Ask for "wav" or "mp3", or for a format that names the rate, such as "pcm_24000".';
        throw new MediaError(
          'INVALID_REQUEST',
          `The AI SDK does not tell the sample rate of "pcm". ${remedy}`,
        );
      }
      const options = { text, voice, outputFormat: format, speed, instructions, language };
      const { result, warnings } = await submit(model, model.doGenerate, [config, params, context], options);
      const rate = format?.match(/^pcm_(\d+)$/)?.[1];
      return {
        audio: { data: bytesOf(result.audio), mimeType: rate ? `audio/L16;rate=${rate}` : UNKNOWN_TYPE },
        usage: { characters: text.length },
        warnings,
      };
    },
  };
}

function segmentOf(timed: { text: string; startSecond: number; endSecond: number }): TranscriptSegment {
  return { start: timed.startSecond, end: timed.endSecond, text: timed.text.trim() };
}

/** Makes a transcription wire of an AI SDK model. The model brings its own key, address and `fetch`. */
export function aiSdkTranscriptionWire(id: string, model: AiSdkTranscriptionModel): TranscriptionWire {
  return {
    id,
    fingerprint: fingerprintOf(model),

    async transcribe(config, params, context) {
      const options = { audio: params.audio.data, mediaType: params.audio.mimeType };
      const { result, warnings } = await submit(model, model.doGenerate, [config, params, context], options);
      return {
        text: result.text.trim(),
        segments: result.segments.map(segmentOf),
        words: (result.words ?? []).map(segmentOf),
        usage: { seconds: result.durationInSeconds },
        warnings: [...warnings, ...ignoredInputs(params, ['language'])],
      };
    },
  };
}

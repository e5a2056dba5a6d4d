/**
 * The built-in wires, and the adapter that makes a wire of any AI SDK model.
 * @module mediawire/wires
 */

export { a1111 } from './a1111/images.js';
export * from './ai-sdk/adapters.js';
export type { AiSdkModel, AiSdkWarning } from './ai-sdk/model.js';
export { type AiSdkVideoModel, aiSdkVideoWire } from './ai-sdk/video.js';
export { comfyui } from './comfyui/images.js';
export { dashscopeWan } from './dashscope/images.js';
export { dashscopeVideo } from './dashscope/video.js';
export { elevenlabsMusic } from './elevenlabs/music.js';
export { elevenlabsSound } from './elevenlabs/sound.js';
export { elevenlabsSpeech } from './elevenlabs/speech.js';
export { elevenlabsTranscription } from './elevenlabs/transcription.js';
export { falImages, falMusic, falSound, falSpeech, falVideo } from './fal/queue.js';
export { geminiImages } from './google/images.js';
export { lyriaMusic } from './google/music.js';
export { geminiSpeech } from './google/speech.js';
export { geminiVideo } from './google/video.js';
export { openaiChat } from './openai/chat-images.js';
export { openaiImages } from './openai/images.js';
export { openaiRealtimeSpeech } from './openai/realtime-speech.js';
export { openaiSpeech } from './openai/speech.js';
export { openaiTranscription } from './openai/transcription.js';
export {
  replicateImages,
  replicateMusic,
  replicateSound,
  replicateSpeech,
  replicateVideo,
} from './replicate/predictions.js';

/** The wire of an image slot that names none. */
export const DEFAULT_IMAGE_WIRE = 'openai-images';

/**
 * The built-in wires, and the adapter that makes a wire of any AI SDK model.
 * @module mediawire/wires
 */

export { a1111 } from './a1111.js';
export * from './ai-sdk.js';
export type { AiSdkModel, AiSdkWarning } from './ai-sdk-model.js';
export { comfyui } from './comfyui.js';
export { dashscopeWan } from './dashscope-wan.js';
export { elevenlabsMusic } from './elevenlabs-music.js';
export { elevenlabsSpeech } from './elevenlabs-speech.js';
export { elevenlabsTranscription } from './elevenlabs-transcription.js';
export { falImages, falMusic, falSpeech } from './fal.js';
export { geminiImages } from './gemini-images.js';
export { geminiSpeech } from './gemini-speech.js';
export { lyriaMusic } from './lyria-music.js';
export { openaiImages } from './openai-images.js';
export { openaiRealtimeSpeech } from './openai-realtime-speech.js';
export { openaiSpeech } from './openai-speech.js';
export { openaiTranscription } from './openai-transcription.js';
export { replicateImages, replicateMusic, replicateSpeech } from './replicate.js';

/** The wire of an image slot that names none. */
export const DEFAULT_IMAGE_WIRE = 'openai-images';

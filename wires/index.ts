/**
 * The built-in wires, and the adapter that makes a wire of any AI SDK model.
 * @module mediawire/wires
 */
export { dashscopeWan } from './dashscope-wan.js';
export { openaiImages } from './openai-images.js';
export { openaiSpeech } from './openai-speech.js';
export { openaiTranscription } from './openai-transcription.js';

/** The wire of an image slot that names none. */
export const DEFAULT_IMAGE_WIRE = 'openai-images';

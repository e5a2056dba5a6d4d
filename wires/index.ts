/**
 * Adapters that make a wire of any AI SDK model, and the music wires, which a plugin has to register.
 * @module mediawire/wires
 */

export * from './ai-sdk/adapters.js';
export type { AiSdkModel, AiSdkWarning } from './ai-sdk/model.js';
export { type AiSdkVideoModel, aiSdkVideoWire } from './ai-sdk/video.js';
export { elevenlabsMusic } from './elevenlabs/music-and-sound.js';
export { falMusic } from './fal/queue.js';
export { lyriaMusic } from './google/interactions.js';
export { replicateMusic } from './replicate/predictions.js';

/** The wire of an image slot that names none. */
export const DEFAULT_IMAGE_WIRE = 'openai-images';

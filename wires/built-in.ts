import type { Wires } from '../sdk/index.js';
import { dashscopeWan } from './dashscope-wan.js';
import { openaiImages } from './openai-images.js';
import { openaiSpeech } from './openai-speech.js';
import { openaiTranscription } from './openai-transcription.js';

/** The wires that every runtime starts with. Music has none: its wires come from plugins. */
export const builtInWires: Wires = {
  image: [openaiImages, dashscopeWan],
  speech: [openaiSpeech],
  transcription: [openaiTranscription],
};

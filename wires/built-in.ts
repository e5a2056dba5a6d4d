import type { Wires } from '../sdk/index.js';
import { a1111 } from './a1111/images.js';
import { comfyui } from './comfyui/images.js';
import { dashscopeVideo, dashscopeWan } from './dashscope/wan.js';
import { elevenlabsSound } from './elevenlabs/music-and-sound.js';
import { elevenlabsSpeech } from './elevenlabs/speech.js';
import { elevenlabsTranscription } from './elevenlabs/transcription.js';
import { falWires } from './fal/queue.js';
import { geminiImages } from './google/generate-content.js';
import { geminiVideo } from './google/interactions.js';
import { geminiSpeech } from './google/speech.js';
import { openaiSpeech, openaiTranscription } from './openai/audio.js';
import { openaiChat } from './openai/chat-images.js';
import { openaiImages } from './openai/images.js';
import { openaiRealtimeSpeech } from './openai/realtime-speech.js';
import { replicateWires } from './replicate/predictions.js';

/** The wires that every runtime starts with. Music has none: its wires come from plugins. */
export const builtInWires: Wires = {
  image: [
    openaiImages,
    openaiChat,
    dashscopeWan,
    geminiImages,
    replicateWires.image,
    falWires.image,
    comfyui,
    a1111,
  ],
  speech: [
    openaiSpeech,
    openaiRealtimeSpeech,
    geminiSpeech,
    elevenlabsSpeech,
    replicateWires.speech,
    falWires.speech,
  ],
  transcription: [openaiTranscription, elevenlabsTranscription],
  sound: [elevenlabsSound, replicateWires.sound, falWires.sound],
  video: [dashscopeVideo, geminiVideo, replicateWires.video, falWires.video],
};

/** It does not pass to a copy, which may have methods of its own. An id would not do: a host may reuse one. */
const BUILT_IN = Symbol.for('mediawire.builtInWire');
for (const wire of Object.values(builtInWires).flat()) Object.defineProperty(wire, BUILT_IN, { value: true });

export function isBuiltInWire(wire: object): boolean {
  return Object.hasOwn(wire, BUILT_IN);
}

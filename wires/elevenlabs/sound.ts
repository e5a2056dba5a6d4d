import { readAudio, type SoundWire } from '../../sdk/index.js';
import { elevenlabsApi, elevenlabsRequest, outputFormat } from './api.js';
import { readElevenlabsFailure } from './failures.js';

/** The best of each codec that every plan includes. */
const FORMATS: ReadonlyMap<string, string> = new Map([
  ['mp3', 'mp3_44100_128'],
  ['opus', 'opus_48000_128'],
  ['wav', 'wav_24000'],
]);

/** ElevenLabs sound effects. */
export const elevenlabsSound: SoundWire = {
  id: 'elevenlabs-sound',
  supports: ['loop'],
  readFailure: readElevenlabsFailure,

  async compose(config, params, context) {
    const { name, warnings } = outputFormat(params, FORMATS);
    const { query, body } = elevenlabsRequest(params, {
      text: params.prompt,
      model_id: params.model,
      duration_seconds: params.durationSeconds,
      loop: params.loop,
      output_format: name,
    });
    const response = await elevenlabsApi(config, context).post(`/sound-generation${query}`, body);
    return { audio: await readAudio(response), warnings };
  },
};

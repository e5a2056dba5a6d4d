import { type MusicWire, readAudio } from '../../sdk/index.js';
import { elevenlabsApi, elevenlabsRequest, outputFormat } from './api.js';
import { readElevenlabsFailure } from './failures.js';

const FORMATS: ReadonlyMap<string, string> = new Map([
  ['mp3', 'mp3_44100_128'],
  ['opus', 'opus_48000_128'],
]);

/** ElevenLabs Music. It takes no seed beside a prompt, and has no setting for a loop. */
export const elevenlabsMusic: MusicWire = {
  id: 'elevenlabs',
  readFailure: readElevenlabsFailure,

  async compose(config, params, context) {
    const { prompt, lyrics, durationSeconds } = params;
    const { name, warnings } = outputFormat(params, FORMATS);
    const { query, body } = elevenlabsRequest(params, {
      prompt: lyrics ? `${prompt}\n\nLyrics:\n${lyrics}` : prompt,
      model_id: params.model,
      music_length_ms: durationSeconds && Math.round(durationSeconds * 1000),
      force_instrumental: params.instrumental,
      output_format: name,
    });
    const response = await elevenlabsApi(config, context).post(`/music${query}`, body);
    return { audio: await readAudio(response), warnings };
  },
};

import { type MusicWire, readAudio, type SoundWire } from '../../sdk/index.js';
import { elevenlabsApi, elevenlabsRequest, outputFormat, readElevenlabsFailure } from './api.js';

/** ElevenLabs Music. It takes no seed beside a prompt, and has no setting for a loop. */
export const elevenlabsMusic: MusicWire = {
  id: 'elevenlabs',
  readFailure: readElevenlabsFailure,

  async compose(config, params, context) {
    const { prompt, lyrics, durationSeconds } = params;
    const { name, warnings } = outputFormat(params, ['mp3', 'opus']);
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

/** ElevenLabs sound effects. */
export const elevenlabsSound: SoundWire = {
  id: 'elevenlabs-sound',
  supports: ['loop'],
  readFailure: readElevenlabsFailure,

  async compose(config, params, context) {
    const { name, warnings } = outputFormat(params, ['mp3', 'opus', 'wav']);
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

import { describe, expect, it } from 'vitest';
import { minimaxMusic } from '../../plugins-example/music-providers/minimax.js';
import { ignored, itFails, type ScriptedReply, script } from '../support/provider-mocks/scripted.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

const compose = (params = {}, config = {}) =>
  minimaxMusic.compose(
    wireConfig(config),
    { model: 'music-2.6', prompt: 'a waltz', ...params },
    wireContext(),
  );
const reply = (status_code: number, data: object | null = null): ScriptedReply => [
  200,
  { data, base_resp: { status_code, status_msg: 'because' } },
];

describe('MiniMax music', () => {
  it.each([
    [{}, { lyrics_optimizer: true }, []],
    [
      { lyrics: '[Verse]\nLa', format: 'wav' },
      { lyrics: '[Verse]\nLa', audio_setting: { format: 'wav' } },
      [],
    ],
    [
      { instrumental: true, durationSeconds: 9, format: 'ogg' },
      { is_instrumental: true },
      ignored('durationSeconds', 'format'),
    ],
  ])('translates %o, and reads the audio as hex', async (params, fields, warnings) => {
    const sent = script(reply(0, { status: 2, audio: '00ff' }));
    expect(await compose(params)).toMatchObject({ audio: { data: Buffer.from([0, 255]) }, warnings });
    expect(sent[0]).toMatchObject({
      path: '/v1/music_generation',
      headers: { authorization: 'Bearer test-key' },
    });
    expect(sent[0]?.body).toEqual({ model: 'music-2.6', prompt: 'a waltz', ...fields });
  });

  it.each(['audio', 'audio_url'])('takes a link from "%s", under a baseUrl with its version', async (key) => {
    const sent = script(reply(0, { status: 2, [key]: 'https://files.test/a.mp3' }));
    expect(await compose({}, { baseUrl: 'https://provider.test/v1' })).toHaveProperty('audio', {
      url: 'https://files.test/a.mp3',
    });
    expect(sent[0]?.path).toBe('/v1/music_generation');
  });

  itFails(
    () => compose(),
    [
      ['moderation', 'PROVIDER_REFUSED', /1026: because/, reply(1026)],
      ['no credit', 'PROVIDER_REFUSED', /1008/, reply(1008)],
      ['throttling', 'RATE_LIMITED', /1002/, reply(1002)],
      ['an internal error', 'PROVIDER_FAILED', /1024/, reply(1024)],
      ['success with no audio', 'PROVIDER_FAILED', /no finished audio/, reply(0, { status: 2, audio: '' })],
      ['half a song', 'PROVIDER_FAILED', /no finished audio/, reply(0, { status: 1, audio: '00' })],
    ],
  );
});

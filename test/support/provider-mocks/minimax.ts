import { Hono } from 'hono';
import { sampleMp3, sampleWav } from 'mediawire/testing';
import { keyIn } from './mock-app.js';

export const minimax = () =>
  new Hono().post('/v1/music_generation', keyIn('authorization', 'Bearer '), async (c) => {
    const { lyrics, is_instrumental, lyrics_optimizer, audio_setting } = await c.req.json();
    if (!lyrics && !is_instrumental && !lyrics_optimizer) {
      return c.json({ base_resp: { status_code: 2013, status_msg: 'invalid params, lyrics is required' } });
    }
    const file = (audio_setting?.format === 'wav' ? sampleWav : sampleMp3)(crypto.randomUUID());
    return c.json({
      data: { audio: Buffer.from(file).toString('hex'), status: 2 },
      base_resp: { status_code: 0, status_msg: 'success' },
    });
  });

import { Hono } from 'hono';
import { z } from 'zod';
import { sampleMp3, sampleWav } from '../../../runtime/testing/sample-media.js';
import { fileReply, keyIn, samplePcm } from './mock-app.js';

function audio(format = 'mp3_44100_128', headers = {}) {
  const [codec, rate] = format.split('_');
  const seed = crypto.randomUUID();
  if (codec === 'pcm') return fileReply(samplePcm(seed, Number(rate)), 'audio/pcm', headers);
  if (codec === 'wav') return fileReply(sampleWav(seed, { rate: Number(rate) }), 'audio/wav', headers);
  return fileReply(sampleMp3(seed), 'audio/mpeg', headers);
}

const word = (type: string, text: string, start: number, end: number) => ({
  type,
  text,
  start,
  end,
  logprob: 0,
});

export const elevenlabs = () =>
  new Hono()
    .post('/v1/text-to-speech/:voice/:stream{stream}?', keyIn('xi-api-key'), async (c) => {
      const { text } = z.object({ text: z.string().min(1), model_id: z.string() }).parse(await c.req.json());
      const format = c.req.query('output_format');
      if (c.req.param('stream') && format?.startsWith('wav')) {
        return c.json({ detail: [{ msg: 'WAV cannot be streamed.' }] }, 422);
      }
      return audio(format, { 'x-character-count': String(text.length) });
    })
    .post('/v1/music', keyIn('xi-api-key'), async (c) => {
      z.object({ prompt: z.string(), model_id: z.string(), seed: z.never().optional() }).parse(
        await c.req.json(),
      );
      return audio(c.req.query('output_format'));
    })
    .post('/v1/speech-to-text', keyIn('xi-api-key'), async (c) => {
      z.object({ model_id: z.string(), file: z.file() }).parse(await c.req.parseBody());
      return c.json({
        language_code: 'eng',
        language_probability: 1,
        text: 'Placeholder words.',
        words: [
          word('word', 'Placeholder', 0, 0.1),
          word('spacing', ' ', 0.1, 0.1),
          word('word', 'words.', 0.1, 0.25),
        ],
        audio_duration_secs: 0.25,
      });
    });

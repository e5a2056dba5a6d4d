import { Hono } from 'hono';
import { sampleMp3, sampleWav } from 'mediawire/testing';
import { z } from 'zod';
import { base64, fileReply, keyIn, samplePcm } from './mock-app.js';

function sound(format = 'mp3_44100_128'): [bytes: Uint8Array, type: string] {
  const [codec, rate] = format.split('_');
  const seed = crypto.randomUUID();
  if (codec === 'pcm') return [samplePcm(seed, Number(rate)), 'audio/pcm'];
  if (codec === 'wav') return [sampleWav(seed, { rate: Number(rate) }), 'audio/wav'];
  return [sampleMp3(seed), 'audio/mpeg'];
}

const audio = (format?: string, headers = {}) => fileReply(...sound(format), headers);

/** Every character takes 10 ms. */
export function alignmentOf(text: string) {
  const characters = [...text];
  return {
    characters,
    character_start_times_seconds: characters.map((_, index) => index / 100),
    character_end_times_seconds: characters.map((_, index) => (index + 1) / 100),
  };
}

const speech = z.object({
  text: z.string().min(1),
  model_id: z.string(),
  previous_text: z.string().optional(),
  next_text: z.string().optional(),
});

const word = (type: string, text: string, start: number, end: number) => ({
  type,
  text,
  start,
  end,
  logprob: 0,
});

export const elevenlabs = () =>
  new Hono()
    .post('/v1/text-to-speech/:voice/:route{(?:stream|with-timestamps)}?', keyIn('xi-api-key'), async (c) => {
      const { text, model_id, previous_text, next_text } = speech.parse(await c.req.json());
      const format = c.req.query('output_format');
      const route = c.req.param('route');
      if (route === 'stream' && format?.startsWith('wav')) {
        return c.json({ detail: [{ msg: 'WAV cannot be streamed.' }] }, 422);
      }
      if (model_id === 'eleven_v3' && (previous_text || next_text)) {
        return c.json(
          { detail: { code: 'unsupported_model', message: 'This model takes no context.' } },
          400,
        );
      }
      const headers = { 'character-cost': String(text.length) };
      if (route !== 'with-timestamps') return audio(format, headers);
      return c.json({ audio_base64: base64(sound(format)[0]), alignment: alignmentOf(text) }, 200, headers);
    })
    .get('/v2/voices', keyIn('xi-api-key'), (c) => {
      const isFirst = !c.req.query('next_page_token');
      const [voice_id, name] = isFirst ? ['V1', 'Mara'] : ['V2', 'Okafor'];
      const voices = [{ voice_id, name, labels: { accent: 'irish' } }];
      return c.json({ voices, has_more: isFirst, total_count: 2, next_page_token: isFirst ? 'a+b' : null });
    })
    .post('/v1/sound-generation', keyIn('xi-api-key'), async (c) => {
      const seconds = z.number().min(0.5).max(30);
      z.object({ text: z.string(), duration_seconds: seconds.optional() }).parse(await c.req.json());
      return audio(c.req.query('output_format'));
    })
    .post('/v1/music', keyIn('xi-api-key'), async (c) => {
      z.object({ prompt: z.string(), model_id: z.string(), seed: z.never().optional() }).parse(
        await c.req.json(),
      );
      return audio(c.req.query('output_format'));
    })
    .post('/v1/speech-to-text', keyIn('xi-api-key'), async (c) => {
      const language_code = z
        .string()
        .regex(/^[a-z]{2,3}$/)
        .optional();
      z.object({ model_id: z.string(), file: z.file(), language_code }).parse(await c.req.parseBody());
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

import { z } from 'zod';
import { ensureOk, readJson, type TranscriptionWire } from '../../sdk/index.js';
import { multipart, openaiRoute, openaiUsage, postTo, upload } from './api.js';

const PLAIN_TEXT_FORMATS: readonly unknown[] = ['text', 'srt', 'vtt', 'lrc'];

const segment = z.object({
  start: z.number(),
  end: z.number(),
  text: z.string().trim(),
  speaker: z.string().optional().catch(undefined),
});

const replySchema = z.object({
  text: z.string().trim(),
  segments: z.array(segment).optional().catch(undefined),
  duration: z.number().optional().catch(undefined),
  usage: openaiUsage,
});

/** `openai-transcription`: OpenAI's `/audio/transcriptions`, and the servers that imitate it. */
export const openaiTranscription: TranscriptionWire = {
  id: 'openai-transcription',

  async transcribe(config, params, context) {
    const { model, audio, language } = params;
    const route = openaiRoute(config, params, '/audio/transcriptions');
    const fields = route.body({ model, language });
    // This model takes a list in place of `language`, and refuses a request that has both.
    if (/^gpt-transcribe/i.test(model) && fields.language !== undefined) {
      Object.assign(fields, { languages: [fields.language], language: undefined });
    }

    const response = await postTo(route, config, context, multipart({ ...fields, file: upload(audio) }));
    const isJson = response.headers.get('content-type')?.includes('json');
    if (PLAIN_TEXT_FORMATS.includes(fields.response_format) && !isJson) {
      await ensureOk(response);
      return { text: (await response.text()).trim() };
    }
    const { text, segments, duration, usage } = await readJson(response, replySchema);
    return { text, segments, usage: duration === undefined ? usage : { seconds: duration, ...usage } };
  },
};

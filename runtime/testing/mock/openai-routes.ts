import type { Duplex } from 'node:stream';
import { z } from 'zod';
import { jsonAs } from '../../../wires/shared/failures.js';
import { sampleMp3, sampleWav } from '../sample-media.js';
import type { Account, Routes } from './account.js';
import { invalidRequest, type MockFault, NOT_MEDIA } from './faults.js';
import { bytesReply, jsonReply, type MockRequest } from './http.js';
import { acceptWebSocket } from './web-socket.js';

const WAV_HEADER_BYTES = 44;
const TRANSCRIPT = 'This is a mock transcript.';
const SEGMENT = {
  id: 0,
  start: 0,
  end: 2,
  text: ` ${TRANSCRIPT}`,
  seek: 0,
  tokens: [],
  temperature: 0,
  avg_logprob: 0,
  compression_ratio: 1,
  no_speech_prob: 0,
};

const file = z.object({ fileName: z.string() });
const generation = z.object({
  model: z.string(),
  prompt: z.string().min(1).max(32_000),
  n: z.coerce.number().int().min(1).max(10).default(1),
  response_format: z.enum(['url', 'b64_json']).optional(),
});
const edit = generation.extend({ image: z.union([file, z.array(file).min(1).max(16)]) });
const speech = z.object({
  model: z.string(),
  input: z.string().min(1).max(4096),
  voice: z.union([z.string(), z.object({ id: z.string() })]),
  response_format: z.enum(['mp3', 'wav', 'pcm']).default('mp3'),
});
const transcription = z.object({
  model: z.string(),
  file,
  response_format: z.enum(['json', 'verbose_json', 'text']).default('json'),
});

function samplePcm(seed: string): Uint8Array {
  return sampleWav(seed).subarray(WAV_HEADER_BYTES);
}

export function openaiRoutes(account: Account): Routes {
  function draw(schema: z.ZodType<z.infer<typeof generation>>): Routes {
    return (request, fault) => {
      const { model, prompt, n, response_format } = schema.parse(request.body);
      if (response_format && model.startsWith('gpt-image')) {
        return invalidRequest('openai', "Unknown parameter: 'response_format'.");
      }
      const asLinks = response_format ? response_format === 'url' : account.options.links;
      const data = account
        .charge(request, prompt, n, fault)
        .map((seed) =>
          asLinks
            ? { url: account.linkTo(seed) }
            : { b64_json: Buffer.from(account.picture(seed)).toString('base64') },
        );
      const [input, output] = [prompt.length, 100 * data.length];
      const usage = {
        input_tokens: input,
        output_tokens: output,
        total_tokens: input + output,
        input_tokens_details: { text_tokens: input, image_tokens: 0 },
      };
      return jsonReply({ created: Math.floor(Date.now() / 1000), data, usage });
    };
  }

  const speak: Routes = (request, fault) => {
    const { input, response_format: format } = speech.parse(request.body);
    const type = format === 'mp3' ? 'audio/mpeg' : `audio/${format}`;
    const [seed] = account.charge(request, input, 1, fault);
    if (!seed) return bytesReply(type, seed === null ? NOT_MEDIA : new Uint8Array());
    if (format === 'mp3') return bytesReply(type, sampleMp3(seed));
    return bytesReply(type, format === 'pcm' ? samplePcm(seed) : sampleWav(seed));
  };

  const transcribe: Routes = (request, fault) => {
    const { file, response_format: format } = transcription.parse(request.body);
    if (account.charge(request, file.fileName, 1, fault).length === 0) return jsonReply({});
    if (format === 'text') return bytesReply('text/plain', Buffer.from(`${TRANSCRIPT}\n`));
    const reply = { text: TRANSCRIPT, usage: { type: 'duration', seconds: 2 } };
    return jsonReply(
      format === 'json' ? reply : { ...reply, language: 'english', duration: 2, segments: [SEGMENT] },
    );
  };

  const routes = new Map([
    ['images/generations', draw(generation)],
    ['images/edits', draw(edit)],
    ['audio/speech', speak],
    ['audio/transcriptions', transcribe],
  ]);
  return (request, fault) => {
    // OpenAI's own prefix, then Azure's two.
    const name = /^\/(?:v1|openai\/v1|openai\/deployments\/[^/]+)\/([^?]*)/.exec(request.path)?.[1];
    const route = request.method === 'POST' && routes.get(name ?? '');
    if (route) return route(request, fault);
    return invalidRequest('openai', `Invalid URL (${request.method} ${request.path})`, 404);
  };
}

/** OpenAI counts a token for each 50 ms of speech, and the sample lasts 250. */
const AUDIO_TOKENS = 5;

const message = z.object({ content: z.array(z.object({ text: z.string().min(1) })) });
const clientEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('session.update'), session: z.looseObject({}) }),
  z.object({ type: z.literal('response.create'), response: z.looseObject({ input: z.array(message) }) }),
]);

function speechEvents(text: string, seed: string | null | undefined): object[] {
  if (!seed) return [{ type: 'response.done', response: { status: 'completed' } }];
  const usage = { input_tokens: Math.ceil(text.length / 4), output_tokens: AUDIO_TOKENS };
  return [
    { type: 'response.output_audio.delta', delta: Buffer.from(samplePcm(seed)).toString('base64') },
    { type: 'response.output_audio_transcript.done', transcript: text },
    { type: 'response.done', response: { status: 'completed', usage } },
  ];
}

/**
 * Speaks as OpenAI's Realtime API does, and charges for each response. The events' `session` and `response` go into
 * the request's `body`. `wait` is called between the charge and the answer.
 */
export function speakRealtime(
  account: Account,
  request: MockRequest,
  socket: Duplex,
  fault: MockFault | undefined,
  wait: () => Promise<void> | undefined,
): void {
  acceptWebSocket(request, socket, async (received, peer) => {
    const send = (event: object): void => peer.send(JSON.stringify(event));
    const event = jsonAs(received, clientEvent);
    if (!event) {
      return send({ type: 'error', error: { type: 'invalid_request_error', message: 'Invalid event.' } });
    }
    const { type: _, ...fields } = event;
    Object.assign(request.body, fields);
    if (event.type === 'session.update') return send({ type: 'session.updated' });

    const text = event.response.input.flatMap(({ content }) => content.map((part) => part.text)).join('');
    const events = speechEvents(text, account.charge(request, text, 1, fault)[0]);
    await wait();
    if (fault === 'drop' || fault === 'gateway-timeout') return peer.drop();
    for (const one of fault === 'cut' ? events.slice(0, 1) : events) send(one);
    if (fault === 'cut') peer.drop();
  });
}

// Providers that bill what they receive, from a table of their own. Nothing here reads our tables of models.
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { sampleMp3, samplePng, sampleVideo, sampleWav } from 'mediawire/testing';
import { inputsNamed, openapiOf } from '../support/provider-mocks/mock-app.js';
import { serve } from '../support/serve.js';
import { serveWebSocket } from '../support/web-socket-server.js';

/** Output tokens of a picture: low, medium, high, xhigh, max. */
const GPT_IMAGE_TOKENS = {
  '2.6': {
    '1024x1024': [823, 1449, 1756, 3122, 7024],
    '1536x1024': [664, 1132, 1372, 2459, 5488],
    '3840x2160': [1558, 2855, 3336, 5930, 13342],
  },
  '2.5': {
    '1024x1024': [196, 439, 1756, 3122, 7024],
    '1536x1024': [158, 343, 1372, 2459, 5488],
    '3840x2160': [371, 865, 3336, 5930, 13342],
  },
  '2': { '1024x1024': [196, 1756, 7024], '1536x1024': [158, 1372, 5488], '3840x2160': [371, 3336, 13342] },
};
const QUALITIES = ['low', 'medium', 'high', 'xhigh', 'max'];

/** For a million tokens of input, of thinking and of media; then a picture's tokens. */
const GEMINI = {
  'gemini-nano-banana-2.1': [1.5, 7.5, 30, { '1K': 1120, '2K': 1680, '4K': 3780 }],
  'gemini-3-pro-image': [2, 12, 120, { '1K': 1120, '2K': 1120, '4K': 2000 }],
  'gemini-3.1-flash-lite-image': [0.25, 1.5, 30, { '1K': 1120 }],
  'gemini-3.1-flash-image': [0.5, 3, 60, { '1K': 1120 }],
  'gemini-2.5-flash-image': [0.3, 2.5, 30, { '1K': 1290 }],
  'gemini-3.8-flash-tts': [1, 0, 18],
  'gemini-3.8-flash-lite-tts': [1, 0, 12],
};
/** For a million tokens of input, of text and of audio. */
const REALTIME = { 'gpt-realtime-2.1-mini': [0.6, 2.4, 20], 'gpt-realtime-2.1': [4, 24, 64] };
const PER_MINUTE = { 'gpt-transcribe': 0.0045, 'whisper-1': 0.006 };
const OMNI_PER_SECOND = { '360p': 0.023, '720p': 0.0695, '1080p': 0.1043, '4k': 0.209 };
const WAN_PER_SECOND = {
  'wan3.0-video': { '480P': 0.3, '720P': 0.6, '1080P': 1.2 },
  'wan3.0-video-prime': { '480P': 0.45, '720P': 0.9, '1080P': 1.8 },
};
const WAN_2_PER_SECOND = { '720P': 0.6, '1080P': 1 };
const WAN_SIZES = { '1280*720': '720P', '720*1280': '720P', '1920*1080': '1080P', '1080*1920': '1080P' };

const pictures =
  (each: (input) => number, name = 'num_images') =>
  (input) => ({ images: input[name] ?? 1, amount: (input[name] ?? 1) * each(input) });
const megapixels = (each: number) =>
  pictures(
    ({ image_size: { width = 1024, height = 768 } = {} }) => Math.ceil((width * height) / 2 ** 20) * each,
  );
const banana = (prices: object, usual = '1K') =>
  pictures(
    ({ resolution = usual, enable_web_search }) => prices[resolution] + (enable_web_search ? 0.015 : 0),
  );
const spoken = (perKChars: number) => (input) => ({
  audio: 0.1,
  amount: ((input.text ?? input.prompt).length * perKChars) / 1000,
});
const clip = (usual: string, rate: (input) => number) => (input) => {
  const video = Number.parseFloat(input.duration ?? usual);
  return { video, amount: video * rate(input) };
};
const veo = (usual: number[], at4k: number[]) =>
  clip('8s', ({ resolution = '720p', generate_audio = true }) => {
    return { '720p': usual, '1080p': usual, '4k': at4k }[resolution]?.[Number(generate_audio)];
  });

/** What a job on fal or Replicate makes and costs. The first name that its model starts with counts. */
const HOSTED = {
  'fal-ai/flux/dev': megapixels(0.025),
  'fal-ai/flux/schnell': megapixels(0.003),
  'fal-ai/qwen-image': megapixels(0.02),
  'fal-ai/flux-2/turbo': megapixels(0.008),
  'fal-ai/flux-2': megapixels(0.012),
  'fal-ai/nano-banana-pro': banana({ '1K': 0.15, '2K': 0.15, '4K': 0.3 }),
  'fal-ai/nano-banana-2': banana({ '0.5K': 0.06, '1K': 0.08, '2K': 0.12, '4K': 0.16 }),
  'fal-ai/nano-banana': pictures(() => 0.0398),
  'fal-ai/flux-pro/kontext/max': pictures(() => 0.08),
  'elevenlabs/tts/eleven-v4-turbo': spoken(0.04),
  'elevenlabs/tts/eleven-v4': spoken(0.08),
  'fal-ai/kokoro': spoken(0.02),
  'fal-ai/elevenlabs/sound-effects': ({ duration_seconds: audio = 7 }) => ({ audio, amount: audio * 0.002 }),
  'fal-ai/elevenlabs/music': ({ music_length_ms: ms = 70_000 }) => ({
    audio: ms / 1000,
    amount: Math.ceil(ms / 60_000) * 0.8,
  }),
  'fal-ai/stable-audio-25': ({ seconds_total: audio = 9 }) => ({ audio, amount: 0.2 }),
  'fal-ai/kling-video': clip('5', ({ generate_audio = true, voice_ids }) =>
    voice_ids ? 0.168 : generate_audio ? 0.14 : 0.07,
  ),
  'fal-ai/veo3.1/fast': veo([0.1, 0.15], [0.3, 0.35]),
  'fal-ai/veo3.1': veo([0.2, 0.4], [0.4, 0.6]),
  'black-forest-labs/flux-dev': pictures(() => 0.025, 'num_outputs'),
  'black-forest-labs/flux-schnell': pictures(() => 0.003, 'num_outputs'),
  'black-forest-labs/flux-1.1-pro': pictures(() => 0.04, 'num_outputs'),
  'ideogram-ai/ideogram-v3-quality': pictures(() => 0.09, 'num_outputs'),
  'google/nano-banana-pro': (input) =>
    banana({ '1K': 0.15, '2K': 0.15, '4K': 0.3 }, '2K')({ resolution: input.resolution }),
  'resemble-ai/chatterbox-turbo': spoken(0.025),
  'kwaivgi/kling-v2.5-turbo-pro': clip('5', () => 0.07),
  'acme/pictures': pictures(() => 0.1),
  'acme/video': (input) => clip('5', () => 0.1 * (input.sampleCount ?? 1))(input),
};
const SCHEMA = openapiOf(inputsNamed('prompt text voice speed seed image_size duration'));

const base64 = (bytes: Uint8Array) => Buffer.from(bytes).toString('base64');
const tokensOf = (text: string) => Math.ceil(text.length / 4);
/** At 25 tokens a second: 14 letters a second, or 4 Chinese characters. */
const audioTokensOf = (text: string) => Math.ceil((25 * text.length) / (/\p{sc=Han}/u.test(text) ? 4 : 14));

export async function serveBillingProviders() {
  const charges: number[] = [];
  const results = new Map<string, object>();

  /** A request that the table has no price for is refused, for nothing. */
  function charge(amount: number) {
    if (Number.isNaN(amount)) throw new Error('Invalid value.');
    charges.push(amount);
    return crypto.randomUUID();
  }
  const links = (count: number) => Array.from({ length: count }, () => `${url}/files/${crypto.randomUUID()}`);

  function hostedJob(model: string, input: object) {
    const [, run] = Object.entries(HOSTED).find(([name]) => model.startsWith(name));
    const { amount, images, audio, video } = run(input);
    const id = charge(amount);
    const file = `${url}/files/${id}?${audio ? `audio=${audio}` : `video=${video}`}`;
    results.set(id, { status: 'succeeded', output: images ? links(images) : file });
    return id;
  }

  function wanPictures({ model, parameters: { n = 4 } }) {
    const task_id = charge(n * (model.endsWith('-pro') ? 0.5 : 0.2));
    const choices = links(n).map((image) => ({ message: { content: [{ image }] } }));
    results.set(task_id, { task_status: 'SUCCEEDED', choices });
    return { output: { task_id, choices } };
  }

  async function recordingIn(c) {
    const form = await c.req.formData();
    const wav = Buffer.from(await form.get('file').arrayBuffer());
    return { form, seconds: (wav.length - 44) / wav.readUInt32LE(28) };
  }

  const app = new Hono()
    .onError((error, c) => c.json({ error: { message: error.message } }, 400))
    .get('/files/:id', (c) => {
      const [id, { audio, video }] = [c.req.param('id'), c.req.query()];
      if (audio) return new Response(sampleMp3(id, { seconds: Number(audio) }));
      return new Response(video ? sampleVideo(id, { seconds: Number(video) }) : samplePng(id));
    })
    .post('/v1/images/generations', async (c) => {
      const { model, prompt, n, quality = 'auto', size = 'auto', output_format } = await c.req.json();
      const row = GPT_IMAGE_TOKENS[/[\d.]+/.exec(model)[0]][size === 'auto' ? '1024x1024' : size];
      // Left to choose, it chooses the dearest quality.
      const tokens = quality === 'auto' ? row?.at(-1) : row?.[QUALITIES.indexOf(quality)];
      const usage = {
        input_tokens: tokensOf(prompt),
        output_tokens: n * tokens * (output_format === 'gif' ? 8 : 1),
      };
      const id = charge((usage.input_tokens * 5 + usage.output_tokens * 30) / 1e6);
      const data = Array.from({ length: n }, (_, index) => ({ b64_json: base64(samplePng(id + index)) }));
      return c.json({ data, usage });
    })
    .post('/v1/audio/transcriptions', async (c) => {
      const { form, seconds } = await recordingIn(c);
      charge((Math.ceil(seconds) * PER_MINUTE[form.get('model')]) / 60);
      return c.json({ text: 'Ahoy', usage: { type: 'duration', seconds: Math.ceil(seconds) } });
    })
    .post('/v1beta/models/:call', async (c) => {
      const { contents, generationConfig, tools, serviceTier } = await c.req.json();
      const [input, thinking, media, sizes] = GEMINI[c.req.param('call').split(':')[0]];
      const { text } = contents[0].parts[0];
      const { imageConfig, candidateCount = 1 } = generationConfig;
      const made = candidateCount * (sizes ? sizes[imageConfig?.imageSize ?? '1K'] : audioTokensOf(text));
      const [prompt, thoughts] = [tokensOf(JSON.stringify(contents)), sizes ? 250 : 0];
      const tokens = (prompt * input + thoughts * thinking + made * media) / 1e6;
      const id = charge(tokens * (serviceTier === 'priority' ? 1.8 : 1) + (tools ? 0.014 : 0));
      const inlineData = sizes
        ? { mimeType: 'image/png', data: base64(samplePng(id)) }
        : { mimeType: 'audio/L16;rate=24000', data: base64(sampleWav(id).subarray(44)) };
      const usageMetadata = {
        promptTokenCount: prompt,
        candidatesTokenCount: made,
        candidatesTokensDetails: [{ modality: sizes ? 'IMAGE' : 'AUDIO', tokenCount: made }],
        thoughtsTokenCount: thoughts,
      };
      return c.json({
        candidates: [{ content: { parts: [{ inlineData }] }, finishReason: 'STOP' }],
        usageMetadata,
      });
    })
    .post('/v1beta/interactions', async (c) => {
      const { model, response_format: { resolution = '720p', duration = '10s' } = {} } = await c.req.json();
      const seconds = Number.parseFloat(duration);
      const song = { 'lyria-3.5': 0.08, 'lyria-3-clip-preview': 0.04 }[model];
      const id = charge(song ?? seconds * OMNI_PER_SECOND[resolution]);
      const content = song
        ? [{ type: 'audio', mime_type: 'audio/mpeg', data: base64(sampleMp3(id)) }]
        : [{ type: 'video', mime_type: 'video/mp4', data: base64(sampleVideo(id, { seconds })) }];
      return c.json({ id, status: 'completed', steps: [{ type: 'model_output', content }] });
    })
    .post('/v1/text-to-speech/:voice', async (c) => {
      const { text, model_id } = await c.req.json();
      const id = charge((text.length * (/turbo|flash/.test(model_id) ? 0.04 : 0.08)) / 1000);
      return new Response(sampleMp3(id), { headers: { 'content-type': 'audio/mpeg' } });
    })
    .post('/v1/speech-to-text', async (c) => {
      const { form, seconds } = await recordingIn(c);
      charge(
        (seconds / 3600) * 0.2 * (form.has('keyterms') ? 1.2 : 1) * (form.has('entity_detection') ? 1.3 : 1),
      );
      return c.json({ text: 'Ahoy', audio_duration_secs: seconds });
    })
    .post('/v1/sound-generation', async (c) => {
      const { duration_seconds: seconds = 7 } = await c.req.json();
      const id = charge((seconds * 0.12) / 60);
      return new Response(sampleWav(id, { seconds, rate: 8000 }), {
        headers: { 'content-type': 'audio/wav' },
      });
    })
    .post('/api/v1/services/aigc/video-generation/video-synthesis', async (c) => {
      const { model, parameters } = await c.req.json();
      const { resolution = '1080P', size = '1920*1080', duration = 5 } = parameters;
      const rates = WAN_PER_SECOND[model] ?? WAN_2_PER_SECOND;
      const id = charge(duration * rates[model === 'wan2.6-t2v' ? WAN_SIZES[size] : resolution]);
      results.set(id, { task_status: 'SUCCEEDED', video_url: `${url}/files/${id}?video=${duration}` });
      return c.json({ output: { task_id: id, task_status: 'PENDING' } });
    })
    .post('/api/v1/services/aigc/*', async (c) => c.json(wanPictures(await c.req.json())))
    .get('/api/v1/tasks/:id', (c) => c.json({ output: results.get(c.req.param('id')) }))
    .get('/v1/models/*', (c) => c.json({ latest_version: { openapi_schema: SCHEMA } }))
    .post('/v1/models/:owner/:name/predictions', async (c) => {
      const { owner, name } = c.req.param();
      return c.json({ id: hostedJob(`${owner}/${name}`, (await c.req.json()).input) });
    })
    .get('/v1/predictions/:id', (c) => c.json(results.get(c.req.param('id'))))
    .get('/api/openapi/*', (c) => c.json(SCHEMA))
    .get('/:owner/:app/requests/:id/status', (c) => c.json({ status: 'COMPLETED' }))
    .get('/:owner/:app/requests/:id', (c) => c.json(results.get(c.req.param('id'))))
    .post('/*', async (c) => c.json({ request_id: hostedJob(c.req.path.slice(1), await c.req.json()) }));

  /** OpenAI's Realtime API, for one model. */
  async function serveRealtime(model: string) {
    const [input, text, audio] = REALTIME[model];
    const instructions = new WeakMap<object, string>();
    const server = await serveWebSocket((message, peer) => {
      const { session, response } = JSON.parse(message);
      if (session) {
        instructions.set(peer, session.instructions);
        return peer.send(JSON.stringify({ type: 'session.updated' }));
      }
      const said = response.input[0].content[0].text;
      const input_tokens = tokensOf(instructions.get(peer) + said);
      const [text_tokens, audio_tokens] = [tokensOf(said), audioTokensOf(said)];
      const id = charge((input_tokens * input + text_tokens * text + audio_tokens * audio) / 1e6);
      const output_token_details = { text_tokens, audio_tokens };
      const usage = { input_tokens, output_tokens: text_tokens + audio_tokens, output_token_details };
      peer.send(
        JSON.stringify({ type: 'response.output_audio.delta', delta: base64(sampleWav(id).subarray(44)) }),
      );
      peer.send(JSON.stringify({ type: 'response.done', response: { status: 'completed', usage } }));
    });
    return server.url;
  }

  const { url } = await serve(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  return {
    url,
    urlFor: async (model: string) => (model in REALTIME ? serveRealtime(model) : url),
    charges,
    bill: () => charges.reduce((sum, amount) => sum + amount, 0),
  };
}

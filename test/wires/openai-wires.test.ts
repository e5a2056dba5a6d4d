import { buffer } from 'node:stream/consumers';
import type { ImageParams, SpeechParams, TranscriptionParams } from 'mediawire/sdk';
import nock from 'nock';
import { afterEach, describe, expect, it } from 'vitest';
import { openaiSpeech, openaiTranscription } from '../../wires/openai/audio.js';
import { openaiImages } from '../../wires/openai/images.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

nock.disableNetConnect();
afterEach(() => nock.cleanAll());

const bytes = Buffer.from([1, 2, 3, 4]);
const base64 = bytes.toString('base64');
const audio = { data: bytes, mimeType: 'audio/wav', fileName: 'audio.wav' };

const draw = (params: Partial<ImageParams> = {}, config = wireConfig()) =>
  openaiImages.generate(config, { model: 'm', prompt: 'a harbour', n: 1, ...params }, wireContext());
const speak = (params: Partial<SpeechParams> = {}) =>
  openaiSpeech.synthesize(wireConfig(), { model: 'm', text: 'Ahoy', ...params }, wireContext());
const stream = async (params: Partial<SpeechParams> = {}) =>
  openaiSpeech.stream?.(wireConfig(), { model: 'm', text: 'Ahoy', ...params }, wireContext());
const transcribe = (params: Partial<TranscriptionParams> = {}) =>
  openaiTranscription.transcribe(wireConfig(), { model: 'm', audio, ...params }, wireContext());

/** Answers one POST, and gives what was sent. */
function answer(body: nock.Body, status = 200, headers: Record<string, string> = {}) {
  const sent = { path: '', headers: {}, body: undefined as unknown };
  nock('https://provider.test')
    .post(/./)
    .reply(function (path, requestBody) {
      Object.assign(sent, { path, headers: this.req.headers, body: requestBody });
      return [status, body, headers];
    });
  return sent;
}

describe.each([
  ['openai-images', draw],
  ['openai-speech', speak],
  ['openai-speech, streaming', stream],
  ['openai-transcription', transcribe],
])('%s', (_, call) => {
  const error = (code: string) => ({ error: { message: 'In its own words.', code } });
  it.each([
    ['moderation', 400, error('moderation_blocked'), 'PROVIDER_REFUSED', /In its own words/],
    ['a bad key', 401, error('invalid_api_key'), 'PROVIDER_REFUSED', /Check the slot's key/],
    ['no credit', 429, error('insufficient_quota'), 'PROVIDER_REFUSED', /no credit/],
    ['throttling', 429, error('rate_limit_exceeded'), 'RATE_LIMITED', /In its own words/],
    ['a gateway timeout', 504, '<h1>Time-out</h1>', 'OUTCOME_UNKNOWN', /Time-out/],
    ["a local server's refusal", 422, { detail: [{ msg: 'Too fast.' }] }, 'PROVIDER_REFUSED', /Too fast/],
    ['a page with status 200', 200, '<h1>Sign in</h1>', 'PROVIDER_FAILED', /Sign in/],
    ['an error with status 200', 200, error('upstream'), 'PROVIDER_FAILED', /In its own words/],
    ['no data with status 200', 200, { data: [], message: 'Filtered.' }, 'PROVIDER_FAILED', /Filtered/],
  ])('reports %s', async (_, status, body, code, message) => {
    answer(body, status, { 'content-type': typeof body === 'string' ? 'text/html' : 'application/json' });
    await expect(call()).rejects.toMatchObject({ code, status, message: expect.stringMatching(message) });
  });
});

describe('addresses and keys', () => {
  const bearer = { authorization: 'Bearer test-key' };
  const azure = { 'api-key': 'test-key' };
  it.each([
    ['', {}, '/v1/images/generations', bearer],
    ['/v1', {}, '/v1/images/generations', bearer],
    ['/vendor', {}, '/vendor/v1/images/generations', bearer],
    ['/api/paas/v4', {}, '/api/paas/v4/images/generations', bearer],
    ['/v1beta/openai', {}, '/v1beta/openai/images/generations', bearer],
    ['/v1?team=a', {}, '/v1/images/generations?team=a', bearer],
    ['', { path: '/inference' }, '/inference', bearer],
    ['', { apiVersion: '7' }, '/openai/deployments/m/images/generations?api-version=7', azure],
    [
      '/openai/deployments/d',
      { apiVersion: '7' },
      '/openai/deployments/d/images/generations?api-version=7',
      azure,
    ],
    ['/openai/v1', { apiKeyHeader: 'API-Key' }, '/openai/v1/images/generations', azure],
    [
      '/v1',
      { apiVersion: '7', apiKeyHeader: 'Authorization' },
      '/v1/images/generations?api-version=7',
      bearer,
    ],
  ])('base "%s" with %j', async (base, providerRequestMetadata, path, headers) => {
    const sent = answer({ data: [{ b64_json: base64 }] });
    await draw({ providerRequestMetadata }, wireConfig({ baseUrl: `https://provider.test${base}` }));
    expect(sent).toMatchObject({ path, headers });
    expect(sent.body).toEqual({ model: 'm', prompt: 'a harbour', n: 1 });
  });

  it('sends no key where there is none, and lets no call move the route', async () => {
    const sent = answer({ data: [{ b64_json: base64 }] });
    await draw({ providerOptions: { path: '/files' } }, wireConfig({ apiKey: undefined }));
    expect(sent.path).toBe('/v1/images/generations');
    expect(sent.headers).not.toHaveProperty('authorization');
  });

  it('names a setting that is wrong before anything is sent', async () => {
    await expect(draw({ providerRequestMetadata: { path: 'inference' } })).rejects.toMatchObject({
      code: 'CONFIG_ERROR',
      message: expect.stringContaining('providerRequestMetadata: path'),
    });
  });
});

describe('openai-images', () => {
  it('sends extra fields, but never over what the call set', async () => {
    const sent = answer({ data: [{ b64_json: base64 }] });
    const providerRequestMetadata = { n: 9, size: '1x1', quality: 'low', moderation: 'auto' };
    const providerOptions = { moderation: 'low', prompt: 'other' };
    const { warnings } = await draw({
      size: '2x2',
      negativePrompt: 'fog',
      providerRequestMetadata,
      providerOptions,
    });
    expect(sent.body).toEqual({
      model: 'm',
      prompt: 'a harbour',
      n: 1,
      size: '2x2',
      quality: 'low',
      moderation: 'low',
    });
    expect(warnings).toEqual([expect.stringContaining('"negativePrompt" was ignored')]);
  });

  it('accepts base64, data URLs and links, past a spoiled entry and an odd usage', async () => {
    const url = 'https://files.test/a.png';
    const data = [
      { b64_json: base64 },
      { url: `data:image/webp;base64,${base64}` },
      {},
      { b64_json: '', url },
    ];
    answer({ data, output_format: 'webp', usage: 'plenty' });
    const inline = { kind: 'bytes', bytes, mime: 'image/webp' };
    expect(await draw({ n: 4 })).toEqual({
      images: [inline, inline, { kind: 'url', url }],
      usage: { images: 3 },
      warnings: [],
    });
  });

  it('knows how many pictures a model makes at once', () => {
    expect(['dall-e-3', 'other'].map((model) => openaiImages.limits?.(model).maxBatch)).toEqual([1, 10]);
  });
});

describe('openai-speech', () => {
  it.each([
    [{}, { voice: 'alloy' }, 0],
    [{ providerRequestMetadata: { voice: 'af_heart' } }, { voice: 'af_heart' }, 0],
    [{ voice: 'ash', instructions: 'Shout.' }, { voice: 'ash', instructions: 'Shout.' }, 0],
    [{ model: 'tts-1-hd', instructions: 'Shout.' }, { model: 'tts-1-hd', voice: 'alloy' }, 1],
  ])('translates %j', async (params, body, warnings) => {
    const sent = answer(bytes, 200, { 'content-type': 'audio/mpeg' });
    const result = await speak(params);
    expect(sent.body).toEqual({ model: 'm', input: 'Ahoy', ...body });
    expect(result).toMatchObject({ audio: { data: new Uint8Array(bytes) }, usage: { characters: 4 } });
    expect(result.warnings).toHaveLength(warnings);
  });

  it.each([
    ['mp3', {}, 'audio/mpeg', 'audio/mpeg'],
    ['pcm', {}, 'audio/pcm', 'audio/L16;rate=24000'],
    ['pcm', { sample_rate: 16_000 }, 'application/octet-stream', 'audio/L16;rate=16000'],
    ['pcm', {}, 'audio/x-wav', 'audio/x-wav'],
  ])('types %s with %j, sent as %s', async (format, providerOptions, sentAs, mimeType) => {
    answer(bytes, 200, { 'content-type': sentAs });
    expect(await speak({ format, providerOptions })).toMatchObject({ audio: { mimeType } });
    answer(bytes, 200, { 'content-type': sentAs });
    const streamed = await stream({ format, providerOptions });
    expect(streamed?.mimeType).toBe(mimeType);
    expect(streamed && (await buffer(streamed.audio))).toEqual(bytes);
  });
});

describe('openai-transcription', () => {
  it('returns segments, speakers and the duration', async () => {
    const segment = { start: 0, end: 1.5, speaker: 'A' };
    answer({ text: ' Ahoy\n', duration: 1.5, segments: [{ ...segment, id: 0, text: ' Ahoy' }] });
    expect(await transcribe()).toEqual({
      text: 'Ahoy',
      segments: [{ ...segment, text: 'Ahoy' }],
      usage: { seconds: 1.5 },
    });
  });

  it('accepts silence', async () => {
    answer({ text: '' });
    expect(await transcribe()).toEqual({ text: '' });
  });

  it('reads plain text where the slot asks for it, but no JSON error as a transcript', async () => {
    const providerRequestMetadata = { response_format: 'text' };
    answer(' Ahoy\n', 200, { 'content-type': 'text/html' });
    expect(await transcribe({ providerRequestMetadata })).toEqual({ text: 'Ahoy' });
    answer({ error: 'failed to read audio' }, 200, { 'content-type': 'application/json' });
    await expect(transcribe({ providerRequestMetadata })).rejects.toThrow('failed to read audio');
  });
});

import type * as openai from 'openai';
import { expect, it, onTestFinished } from 'vitest';
import { startMockProvider } from '../../runtime/testing/mock-provider.js';
import { samplePng, sampleWav } from '../../runtime/testing/sample-media.js';
import type { MediaBytes, WireConfig } from '../../sdk/index.js';
import { openaiSpeech, openaiTranscription } from '../../wires/openai/audio.js';
import { openaiImages } from '../../wires/openai/images.js';
import { wireConfig, wireContext } from './wire-call.js';

const png = (name: string) => ({ data: samplePng(name), mimeType: 'image/png', fileName: `${name}.png` });
const [ship, quay, mask] = [png('ship'), png('quay'), png('mask')];
const audio = { data: sampleWav(), mimeType: 'audio/wav', fileName: 'line.wav' };
const file = ({ data, mimeType, fileName }: Required<MediaBytes>) =>
  new File([data], fileName, { type: mimeType });
const picture = { model: 'gpt-image-2.6-flare', prompt: 'a "harbour"', n: 2, size: '1024x1024' } as const;
const context = wireContext();
const apiKey = 'test-key';

async function compare(
  official: (url: string) => Promise<unknown>,
  ours: (config: WireConfig) => Promise<unknown>,
) {
  const mock = await startMockProvider({ apiKey });
  onTestFinished(mock.close);
  await official(mock.url);
  await ours(wireConfig({ baseUrl: mock.url }));
  const [theirs, mine] = mock.requests.map(({ path, body, headers }) => ({
    path,
    body,
    credentials: [headers.authorization, headers['api-key']],
  }));
  expect(mock.charges).toBe(2);
  expect(mine).toEqual(theirs);
}

/** The tests for one version of the `openai` package. */
export function itSendsWhatOpenaiSends({ OpenAI, AzureOpenAI }: typeof openai) {
  const client = (url: string) => new OpenAI({ baseURL: `${url}/v1`, apiKey });

  it('for a generation', () =>
    compare(
      (url) => client(url).images.generate({ ...picture, quality: 'low', background: 'transparent' }),
      (config) =>
        openaiImages.generate(config, { ...picture, quality: 'low', background: 'transparent' }, context),
    ));

  it('for an edit with a mask', () =>
    compare(
      (url) => client(url).images.edit({ ...picture, image: file(ship), mask: file(mask) }),
      (config) => openaiImages.generate(config, { ...picture, references: [ship], mask }, context),
    ));

  it('for several references', () =>
    compare(
      (url) => client(url).images.edit({ ...picture, image: [file(ship), file(quay)] }),
      (config) => openaiImages.generate(config, { ...picture, references: [ship, quay] }, context),
    ));

  it('for speech', () => {
    const common = { model: 'gpt-4o-mini-tts', voice: 'ash', speed: 1.5, instructions: 'Shout.' };
    return compare(
      (url) => client(url).audio.speech.create({ ...common, input: 'Ahoy', response_format: 'wav' }),
      (config) => openaiSpeech.synthesize(config, { ...common, text: 'Ahoy', format: 'wav' }, context),
    );
  });

  it('for a transcription with a list and a table among its fields', () => {
    const common = { model: 'whisper-1', language: 'en' };
    const providerOptions = {
      timestamp_granularities: ['word' as const, 'segment' as const],
      chunking_strategy: { type: 'server_vad' as const, threshold: 0.4 },
    };
    return compare(
      (url) =>
        client(url).audio.transcriptions.create({
          ...common,
          ...providerOptions,
          response_format: 'verbose_json',
          file: file(audio),
        }),
      (config) => openaiTranscription.transcribe(config, { ...common, providerOptions, audio }, context),
    );
  });

  it('for a model that takes a list of languages', () => {
    const request = { model: 'gpt-transcribe', languages: ['de'], file: file(audio) };
    return compare(
      (url) => client(url).audio.transcriptions.create(request),
      (config) =>
        openaiTranscription.transcribe(config, { model: request.model, language: 'de', audio }, context),
    );
  });

  it('on Azure', () => {
    const providerRequestMetadata = { apiVersion: '2025-04-01-preview' };
    return compare(
      (url) =>
        new AzureOpenAI({ baseURL: `${url}/openai`, apiKey, ...providerRequestMetadata }).images.generate(
          picture,
        ),
      (config) => openaiImages.generate(config, { ...picture, providerRequestMetadata }, context),
    );
  });
}

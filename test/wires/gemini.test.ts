import { sampleWav } from 'mediawire/testing';
import { describe, expect, it } from 'vitest';
import { geminiImages } from '../../wires/google/generate-content.js';
import { geminiSpeech } from '../../wires/google/speech.js';
import { oneSlot, serveAnswers } from '../support/one-slot.js';
import { ignored, itFails, type ScriptedReply, script } from '../support/provider-mocks/scripted.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

const draw = (params = {}, config = {}) =>
  geminiImages.generate(
    wireConfig(config),
    { model: 'gemini-3-pro-image', prompt: 'a fox', n: 1, ...params },
    wireContext(),
  );
const say = (params = {}) =>
  geminiSpeech.synthesize(
    wireConfig(),
    { model: 'gemini-3.8-flash-tts', text: 'Hello', ...params },
    wireContext(),
  );

const file = (text: string, mimeType = 'image/png') => ({ inlineData: { mimeType, data: btoa(text) } });
const answer = (parts: object[], finishReason = 'STOP'): ScriptedReply => [
  200,
  {
    candidates: [{ content: { parts }, finishReason }],
    usageMetadata: { promptTokenCount: 7, candidatesTokenCount: 100, thoughtsTokenCount: 20 },
  },
];
const error = (code: number, message: string): ScriptedReply => [code, { error: { code, message } }];

describe.each([
  ['gemini-images', () => draw()],
  ['gemini-speech', () => say()],
])('%s failures', (_id, call) => {
  itFails(call, [
    ['a bad key', 'PROVIDER_REFUSED', /API key not valid/, error(400, 'API key not valid.')],
    ['no credit', 'PROVIDER_REFUSED', /no credit/, error(429, 'Your prepayment credits are depleted.')],
    ['throttling', 'RATE_LIMITED', /exhausted/, error(429, 'Resource has been exhausted.')],
    ['a blocked prompt', 'PROVIDER_REFUSED', /OTHER/, [200, { promptFeedback: { blockReason: 'OTHER' } }]],
    [
      'a blocked result',
      'PROVIDER_REFUSED',
      /IMAGE_SAFETY/,
      [200, { candidates: [{ finishReason: 'IMAGE_SAFETY' }] }],
    ],
    ['words for a file', 'PROVIDER_FAILED', /Which fox\?/, answer([{ text: 'Which fox?' }], 'NO_IMAGE')],
    ['a mere draft', 'PROVIDER_FAILED', /no result/, answer([{ ...file('draft'), thought: true }])],
    [
      'an error under 200',
      'PROVIDER_FAILED',
      /upstream down/,
      [200, { error: { message: 'upstream down' } }],
    ],
    ['a web page', 'PROVIDER_FAILED', /Sign in/, [200, '<h1>Sign in</h1>']],
  ]);
});

describe('gemini-images', () => {
  it('keeps a picture whose usage is odd', async () => {
    script([
      200,
      { candidates: [{ content: { parts: [file('x')] } }], usageMetadata: { thoughtsTokenCount: null } },
    ]);
    expect(await draw()).toHaveProperty('images.length', 1);
  });

  it('sends the prompt and references, and returns the final picture only', async () => {
    const sent = script(answer([{ ...file('draft'), thought: true }, { text: 'Here.' }, file('final')]));
    const result = await draw({
      references: [{ data: Buffer.from('old'), mimeType: 'image/webp' }],
      seed: 4,
    });
    expect(sent[0]?.headers['x-goog-api-key']).toBe('test-key');
    expect(sent[0]?.body).toEqual({
      contents: [{ role: 'user', parts: [{ text: 'a fox' }, file('old', 'image/webp')] }],
      generationConfig: { responseModalities: ['IMAGE'], seed: 4 },
    });
    expect(result).toEqual({
      images: [{ kind: 'bytes', bytes: Buffer.from('final'), mime: 'image/png' }],
      usage: { inputTokens: 7, outputTokens: 120, textOutputTokens: 20 },
      warnings: [],
    });
  });

  it.each([
    ['', 'gemini-3-pro-image', '/v1beta'],
    ['/v1beta', 'models/gemini-3-pro-image', '/v1beta'],
    ['/proxy/v1', 'gemini-3-pro-image', '/proxy/v1'],
  ])('finds the route under a baseUrl ending in "%s"', async (ending, model, prefix) => {
    const sent = script(answer([file('x')]));
    await draw({ model }, { baseUrl: `https://provider.test${ending}` });
    expect(sent[0]?.path).toBe(`${prefix}/models/gemini-3-pro-image:generateContent`);
  });

  it.each([
    [{ size: '1024x1024' }, { aspectRatio: '1:1' }, []],
    [{ size: '1920x1088' }, { aspectRatio: '16:9' }, [expect.stringContaining('aspect ratio 16:9')]],
    [{ size: '4:5' }, { aspectRatio: '4:5' }, []],
    [{ size: '2k' }, { imageSize: '2K' }, []],
    [{ size: 'auto' }, undefined, []],
    [{ size: 'huge', negativePrompt: 'rain' }, undefined, ignored('size', 'negativePrompt')],
  ])('translates %o', async (params, imageConfig, warnings) => {
    const sent = script(answer([file('x')]));
    expect((await draw(params)).warnings).toEqual(warnings);
    expect(sent[0]?.body).toHaveProperty('generationConfig', { responseModalities: ['IMAGE'], imageConfig });
  });
});

describe('gemini-speech', () => {
  const pcm = 'audio/L16;codec=pcm;rate=24000';
  const named = (voiceName: string) => ({ voiceConfig: { prebuiltVoiceConfig: { voiceName } } });
  const dialogue = { multiSpeakerVoiceConfig: { speakerVoiceConfigs: [] } };

  itFails(
    () => say(),
    [['speech that broke off', 'PROVIDER_FAILED', /MAX_TOKENS/, answer([file('ab', pcm)], 'MAX_TOKENS')]],
  );

  it('joins the parts, and says that it cannot make MP3', async () => {
    script(answer([file('ab', pcm), file('cd', pcm)]));
    expect(await say({ format: 'mp3' })).toMatchObject({
      audio: { data: Buffer.from('abcd'), mimeType: pcm },
      warnings: ignored('format'),
    });
  });

  it.each([
    [{}, { text: 'Hello' }, named('Kore')],
    [
      { voice: 'Puck', instructions: 'calm' },
      { text: 'Hello', speechMetadata: { style: 'calm' } },
      named('Puck'),
    ],
    [
      { model: 'gemini-2.5-flash-preview-tts', instructions: 'Whisper' },
      { text: 'Whisper: Hello' },
      named('Kore'),
    ],
    [
      { providerRequestMetadata: { generationConfig: { speechConfig: dialogue } } },
      { text: 'Hello' },
      dialogue,
    ],
  ])('translates %o', async (params, part, speechConfig) => {
    const sent = script(answer([file('ab', pcm)]));
    await say(params);
    expect(sent[0]?.body).toEqual({
      contents: [{ role: 'user', parts: [part] }],
      generationConfig: { responseModalities: ['AUDIO'], speechConfig },
    });
  });
});

describe('gemini-speech with two speakers', () => {
  const speakerVoiceConfigs = [{ speaker: 'Mara' }, { speaker: 'Dr. Finn' }];
  const speechConfig = { languageCode: 'en-GB', multiSpeakerVoiceConfig: { speakerVoiceConfigs } };
  const turn = (speaker: string, text: string, style?: string) => ({
    text,
    speechMetadata: { speaker, style },
  });

  async function converse(params: object) {
    const sent = script(answer([file('ab', 'audio/wav')]));
    const { warnings } = await say({
      providerRequestMetadata: { generationConfig: { speechConfig } },
      ...params,
    });
    const { contents, generationConfig } = sent[0].body;
    return { parts: contents[0].parts, speechConfig: generationConfig.speechConfig, warnings };
  }

  it('sends a part for each turn, however the names are typed', async () => {
    const text = '\ufeff mara : At 10:30.\r\nNote: bring rope.\r\n\r\nDR. FINN：\r\nI will.\r\nMara:';
    expect(await converse({ text, instructions: 'calm' })).toEqual({
      parts: [turn('Mara', 'At 10:30.\nNote: bring rope.', 'calm'), turn('Dr. Finn', 'I will.', 'calm')],
      speechConfig,
      warnings: [],
    });
  });

  describe('in a turn that is cut into parts', () => {
    const speech = Array.from({ length: 250 }, (_, count) => `This is wave number ${count}.`).join(' ');

    async function scene() {
      const inlineData = { mimeType: 'audio/wav', data: Buffer.from(sampleWav('sea')).toString('base64') };
      const { url, requests } = await serveAnswers([200, answer([{ inlineData }])[1]]);
      const { ctx } = await oneSlot('speech', 'gemini-speech', {
        baseUrl: url,
        model: 'gemini-3.8-flash-tts',
        maxTextLength: 1000,
        providerRequestMetadata: { generationConfig: { speechConfig } },
      });
      /** Gives the words that were bought, in no order, and who said them. */
      return async (request: { text: string; voice?: string }) => {
        const { warnings } = await ctx.speech.generate(request);
        const parts = requests.splice(0).flatMap(({ body }) => JSON.parse(body).contents[0].parts);
        const speakers = new Set(parts.map((part) => part.speechMetadata?.speaker));
        return { words: parts.flatMap(({ text }) => text.split(' ')).sort(), speakers, warnings };
      };
    }
    const saidBy = (speaker?: string) => ({
      words: speech.split(' ').sort(),
      speakers: new Set([speaker]),
      warnings: [],
    });

    it('keeps the speaker to its end, however long it is', async () => {
      const buy = await scene();
      expect(await buy({ text: ` dr. finn : ${speech}` })).toEqual(saidBy('Dr. Finn'));
    });

    it('buys every part again when the turn is given to the other speaker', async () => {
      const buy = await scene();
      await buy({ text: `Mara:     ${speech}` });
      expect(await buy({ text: `Dr. Finn: ${speech}` })).toEqual(saidBy('Dr. Finn'));
    });

    it("adds no name where the call's own voice would read it aloud", async () => {
      const buy = await scene();
      const { words } = await buy({ text: `Mara: ${speech}`, voice: 'Puck' });
      expect(words.filter((word) => word === 'Mara:')).toHaveLength(1);
    });
  });

  it('says who reads an opening that names nobody', async () => {
    expect(await converse({ text: 'Hello' })).toEqual({
      parts: [turn('Mara', 'Hello')],
      speechConfig,
      warnings: [expect.stringContaining('Mara reads its opening')],
    });
  });

  it('leaves the names in the text for an earlier model', async () => {
    const text = 'Mara: Well?\nDr. Finn: No.';
    expect((await converse({ text, model: 'gemini-2.5-pro-preview-tts' })).parts).toEqual([{ text }]);
  });

  it("speaks in the call's own voice alone, where it has one", async () => {
    expect(await converse({ text: 'Mara: Well?', voice: 'Puck' })).toEqual({
      parts: [{ text: 'Mara: Well?' }],
      speechConfig: { languageCode: 'en-GB', voiceConfig: { prebuiltVoiceConfig: { voiceName: 'Puck' } } },
      warnings: [],
    });
  });
});

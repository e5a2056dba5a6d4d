import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { GoogleGenAI } from '@google/genai';
import { samplePng } from 'mediawire/testing';
import { lyriaMusic } from 'mediawire/wires';
import { describe, expect, it } from 'vitest';
import { geminiImages } from '../../wires/google/generate-content.js';
import { geminiVideo } from '../../wires/google/interactions.js';
import { geminiSpeech } from '../../wires/google/speech.js';
import { base64 } from '../support/provider-mocks/mock-app.js';
import { tempFolder } from '../support/temp-folder.js';
import { apiKey, expectSameRequests, through } from './compare.js';

// The wires use v1beta unless the slot's address names a version. The client's own default is v1.
const client = (baseUrl: string, version: object = { apiVersion: 'v1beta' }) =>
  new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl }, ...version });
const picture = { data: samplePng('quay'), mimeType: 'image/png' };
const voiceConfig = (voiceName: string) => ({ prebuiltVoiceConfig: { voiceName } });

const generates = (model: string, parts: object[], config: object) => async (url: string) => {
  const reply = await client(url).models.generateContent({
    model,
    contents: [{ role: 'user', parts }],
    config,
  });
  expect(reply.data).toMatch(/^\S{40}/);
};

describe('the wires send what @google/genai sends', () => {
  it('for a picture from a reference', () => {
    const model = 'gemini-3-pro-image';
    const inlineData = { mimeType: 'image/png', data: base64(picture.data) };
    return expectSameRequests(
      generates(model, [{ text: 'a fox' }, { inlineData }], {
        responseModalities: ['IMAGE'],
        imageConfig: { aspectRatio: '16:9' },
        seed: 4,
      }),
      through(geminiImages, 'generate', {
        model,
        prompt: 'a fox',
        n: 1,
        size: '16:9',
        seed: 4,
        references: [picture],
      }),
    );
  });

  it('for speech with a style', () => {
    const model = 'gemini-3.8-flash-tts';
    return expectSameRequests(
      generates(model, [{ text: 'Ahoy', speechMetadata: { style: 'calm' } }], {
        responseModalities: ['AUDIO'],
        speechConfig: { voiceConfig: voiceConfig('Puck') },
      }),
      through(geminiSpeech, 'synthesize', { model, text: 'Ahoy', voice: 'Puck', instructions: 'calm' }),
    );
  });

  it('for two speakers', () => {
    const model = 'gemini-3.8-flash-tts';
    const speakerVoiceConfigs = [
      { speaker: 'Mara', voiceConfig: voiceConfig('Kore') },
      { speaker: 'Finn', voiceConfig: voiceConfig('Puck') },
    ];
    const speechConfig = { multiSpeakerVoiceConfig: { speakerVoiceConfigs } };
    const turns = [
      { text: 'Who is there?', speechMetadata: { speaker: 'Mara' } },
      { text: 'Only me.', speechMetadata: { speaker: 'Finn' } },
    ];
    return expectSameRequests(
      generates(model, turns, { responseModalities: ['AUDIO'], speechConfig }),
      through(geminiSpeech, 'synthesize', {
        model,
        text: 'Mara: Who is there?\nFinn: Only me.',
        providerRequestMetadata: { generationConfig: { speechConfig } },
      }),
    );
  });

  it('at its default version, where the slot names that', () => {
    const model = 'gemini-3-pro-image';
    const draw = through(geminiImages, 'generate', { model, prompt: 'a fox', n: 1 });
    return expectSameRequests(
      (url) =>
        client(url, {}).models.generateContent({
          model,
          contents: 'a fox',
          config: { responseModalities: ['IMAGE'] },
        }),
      (config) => draw({ ...config, baseUrl: `${config.baseUrl}/v1` }),
    );
  });

  it('for music', () =>
    expectSameRequests(
      async (url) => {
        const song = await client(url).interactions.create({ model: 'lyria-3.5', input: 'a waltz' });
        expect(song.output_audio?.mime_type).toBe('audio/mpeg');
      },
      through(lyriaMusic, 'compose', { model: 'lyria-3.5', prompt: 'a waltz' }),
    ));

  it('for a video from a picture, from the submit to the download', () => {
    const model = 'gemini-omni-1.2-flash';
    const asked = {
      model,
      prompt: 'Waves roll in',
      durationSeconds: 8,
      aspectRatio: '9:16',
      resolution: '1080p',
    };
    return expectSameRequests(
      async (url) => {
        const { interactions, files } = client(url);
        let job = await interactions.create({
          model,
          input: [
            { type: 'image', mime_type: 'image/png', data: base64(picture.data) },
            { type: 'text', text: asked.prompt },
          ],
          background: true,
          response_format: {
            type: 'video',
            delivery: 'uri',
            duration: '8s',
            aspect_ratio: '9:16',
            resolution: '1080p',
          },
          generation_config: { seed: 4, video_config: { task: 'image_to_video' } },
        });
        while (job.status !== 'completed') job = await interactions.get(job.id);
        const name = String(job.output_video?.uri);
        let file = await files.get({ name });
        while (file.state !== 'ACTIVE') file = await files.get({ name });
        const downloadPath = join(tempFolder(), 'clip.mp4');
        await files.download({ file: name, downloadPath });
        expect(readFileSync(downloadPath).toString('latin1', 4, 8)).toBe('ftyp');
      },
      async (config) => {
        const { video } = await through(geminiVideo, 'render', { ...asked, seed: 4, image: picture })(config);
        await fetch(video.url, { headers: geminiVideo.downloadAuth?.(apiKey) });
      },
    );
  });
});

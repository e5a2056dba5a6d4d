import { createHash } from 'node:crypto';
import { startMockProvider } from 'mediawire/testing';
import { onTestFinished } from 'vitest';
import { oneSlot } from '../support/one-slot.js';
import { serveProviderMocks } from '../support/provider-mocks/index.js';
import { base64, samplePcm } from '../support/provider-mocks/mock-app.js';
import { serveWebSocket } from '../support/web-socket-server.js';

/** One charge: what the provider was asked to say, and the whole request. */
export interface Charge {
  text: string;
  body: Record<string, unknown>;
}

async function openai() {
  const mock = await startMockProvider();
  onTestFinished(mock.close);
  return { url: mock.url, bill: () => mock.requests.map(({ body }) => ({ text: body.input, body })) };
}

async function realtime() {
  const charges: Charge[] = [];
  const { url } = await serveWebSocket((message, peer) => {
    const { response } = JSON.parse(message);
    if (!response) return peer.send(JSON.stringify({ type: 'session.updated' }));
    const transcript = response.input[0].content[0].text;
    charges.push({ text: transcript, body: response });
    const events = [
      { type: 'response.output_audio.delta', delta: base64(samplePcm(transcript)) },
      { type: 'response.output_audio_transcript.done', transcript },
      { type: 'response.done', response: { status: 'completed' } },
    ];
    for (const event of events) peer.send(JSON.stringify(event));
  });
  return { url, bill: () => charges };
}

const hosted = (textOf: (body) => string) => async () => {
  const charges: Charge[] = [];
  const { url } = await serveProviderMocks(async (request) => {
    if (request.method === 'POST') {
      const body = await request.clone().json();
      charges.push({ text: textOf(body), body });
    } else if (/\/(status|predictions\/.*)$/.test(request.url) && !request.headers.has('x-early')) {
      // These mocks finish a job at its second poll, which is too long a wait for dozens of parts.
      await (await fetch(request.url, { headers: [...request.headers, ['x-early', '1']] })).text();
    }
    return undefined;
  });
  return { url, bill: () => charges };
};

export const SPEECH_WIRES = {
  'openai-speech': { model: 'tts-1', serve: openai },
  'openai-realtime-speech': { model: 'gpt-realtime', serve: realtime },
  'gemini-speech': {
    model: 'gemini-3.8-flash-tts',
    serve: hosted(({ contents }) => contents[0].parts.map(({ text }) => text).join('\n')),
  },
  'elevenlabs-speech': { model: 'eleven_multilingual_v2', serve: hosted(({ text }) => text) },
  replicate: { model: 'owner/speech', serve: hosted(({ input }) => input.text ?? input.prompt) },
  fal: { model: 'fal-ai/kokoro', serve: hosted((body) => body.text ?? body.prompt) },
};

/** A real runtime on one wire. `charged` gives the provider's charges since it was last asked. */
export async function speechRig(wire: string, slot = {}, options = {}) {
  const { model, serve } = SPEECH_WIRES[wire];
  const { url, bill } = await serve();
  const opened = await oneSlot('speech', wire, { model, baseUrl: url, concurrency: 100, ...slot }, options);
  let seen = 0;
  function charged(): Charge[] {
    const fresh = bill().slice(seen);
    seen += fresh.length;
    return fresh;
  }
  return { ...opened, url, charged };
}

/** Paragraphs of two to nine sentences, no two alike, of at least this length in all. */
export function chapter(length: number) {
  const paragraphs: string[] = [];
  while (paragraphs.join('\n\n').length < length) {
    const seed = paragraphs.length;
    const [count, ...bytes] = createHash('sha256').update(`${seed}`).digest();
    const sentence = (byte: number, at: number) =>
      `On day ${at}, ship ${seed} sailed ${'far, '.repeat(byte % 9)}to the port of ${byte} lamps.`;
    paragraphs.push(
      bytes
        .slice(0, 2 + (count % 8))
        .map(sentence)
        .join(' '),
    );
  }
  return paragraphs.join('\n\n');
}

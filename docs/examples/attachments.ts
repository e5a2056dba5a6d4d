// Attaches three files, generates a picture, and prints what three providers would be sent. Nothing is sent.
// Run it in a checkout with: npx tsx docs/examples/attachments.ts
import { createMemoryMediaStore, createRuntime } from 'mediawire';
import {
  ingestMedia,
  latestPictures,
  resolveSessionMedia,
  spliceMedia,
  toAnthropicContent,
  toGoogleParts,
  toOpenAiContent,
  type UserContent,
  withDataLengths,
} from 'mediawire/attachments';
import { samplePng, sampleWav } from 'mediawire/testing';
import offline from '../../plugins-example/offline/index.js';

const toml = `
[covel.image]
provider = "offline"
model = "art"
providerRequestMetadata = { imageWire = "offline/art" }
`;
const runtime = await createRuntime({
  config: { toml },
  store: createMemoryMediaStore(),
  plugins: [offline],
});
const session = await runtime.openSession('demo');

// Placeholders for a person's files: a square of one colour, a PDF's first and last lines, and a tone.
const base64 = (bytes: Uint8Array): string => Buffer.from(bytes).toString('base64');
const submission: UserContent[] = [
  { type: 'text', text: 'Paint the harbour from my photo, as the letter and my note describe it.' },
  { type: 'image', name: 'harbour.png', mimeType: 'image/png', data: base64(samplePng()) },
  { type: 'document', name: 'letter.pdf', mimeType: 'application/pdf', data: btoa('%PDF-1.4\n%%EOF\n') },
  { type: 'audio', name: 'note.wav', mimeType: 'audio/wav', data: base64(sampleWav()) },
];

const message = { id: 'm1', role: 'user', content: await ingestMedia(submission, session.id, runtime.files) };
await session.commit([{ collection: 'messages', key: message.id, value: message }]);

const { refs } = await session.context('offline').images.generate({ prompt: 'a harbour at dusk' });

const history = [message];
const turns: UserContent[][] = [
  ...spliceMedia(history, await resolveSessionMedia(history, runtime.files)).map(({ content }) => content),
  [{ type: 'text', text: 'Is this one close?' }, ...(await latestPictures(refs, session.id, runtime.store))],
];

const requests = {
  anthropic: { messages: turns.map((turn) => ({ role: 'user', content: toAnthropicContent(turn) })) },
  google: { contents: turns.map((turn) => ({ role: 'user', parts: toGoogleParts(turn) })) },
  openai: { messages: turns.map((turn) => ({ role: 'user', content: toOpenAiContent(turn) })) },
};
const persisted = await session.records('messages');
console.log(JSON.stringify({ persisted, requests: withDataLengths(requests) }, null, 2));

await runtime.close();

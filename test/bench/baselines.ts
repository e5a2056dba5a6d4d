import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import cacache from 'cacache';
import { createOpenAI, generateImage } from '../witnesses/peer.js';
import { scratch } from './harness.js';

/** What a user would assemble: the Vercel AI SDK, and cacache. */
export function peerOn(url: string) {
  const model = createOpenAI({ baseURL: `${url}/v1`, apiKey: 'none' }).image('gpt-image-1');
  const cache = scratch();
  const hit = (prompt: string) => cacache.get.info(cache, `${prompt} 0`);
  async function miss(prompt: string, n: number) {
    if (await hit(prompt)) throw new Error('The prompt is not new.');
    const { images } = await generateImage({ model, prompt, n });
    await Promise.all(
      images.map((image, index) => cacache.put(cache, `${prompt} ${index}`, image.uint8Array)),
    );
  }
  return { hit, miss };
}

/** Request, decode, SHA-256, write and fsync, with no record of any of it. */
export function bareLoopOn(url: string) {
  const folder = scratch();
  return async (prompt: string, n: number) => {
    const reply = await fetch(`${url}/v1/images/generations`, {
      method: 'POST',
      body: JSON.stringify({ prompt, n }),
    });
    const saving = (await reply.json()).data.map(async ({ b64_json }) => {
      const bytes = Buffer.from(b64_json, 'base64');
      const file = await open(join(folder, createHash('sha256').update(bytes).digest('hex')), 'w');
      await file.writeFile(bytes);
      await file.sync();
      await file.close();
    });
    await Promise.all(saving);
  };
}

import { setTimeout as sleep } from 'node:timers/promises';
import { samplePng } from '../../runtime/testing/sample-media.js';
import { serve } from './serve.js';

/** Makes pictures in OpenAI's format within limits, and answers 429 with no Retry-After beyond them. */
export async function startLimitedProvider({
  atOnce = Infinity,
  perWindow = Infinity,
  windowMs = 60_000,
  workMs = 0,
}) {
  const provider = { accepted: 0, refused: 0, dropNext: false };
  let [running, recent] = [0, [] as number[]];
  const { url } = await serve(async (request, response) => {
    await request.toArray();
    recent = recent.filter((time) => time > performance.now() - windowMs);
    if (running >= atOnce || recent.length >= perWindow) {
      provider.refused++;
      return response.writeHead(429).end('{"error":{"message":"Too many requests."}}');
    }
    recent.push(performance.now());
    const picture = Buffer.from(samplePng(++provider.accepted)).toString('base64');
    running++;
    await sleep(workMs);
    running--;
    if (provider.dropNext) response.destroy();
    else response.writeHead(200).end(JSON.stringify({ data: [{ b64_json: picture }] }));
    provider.dropNext = false;
  });
  return Object.assign(provider, { url });
}

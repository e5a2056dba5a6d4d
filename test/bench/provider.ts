import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { samplePng } from './built.js';
import { MIB } from './harness.js';

export async function listening(server: ReturnType<typeof createServer>) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

function sendFile(response: ServerResponse, mebibytes: number) {
  const block = randomBytes(MIB);
  response.writeHead(200, { 'content-length': mebibytes * MIB });
  Readable.from(Array(mebibytes).fill(block)).pipe(response);
}

/**
 * OpenAI's image format at next to no cost, so that it does not hide the differences between clients.
 * A prompt starts with the size of picture that it wants. Each is a new file: a few bytes of its padding differ.
 */
export function start() {
  const encoded = new Map<number, Buffer>();
  function picture(bytes: number) {
    const base64 = encoded.get(bytes) ?? Buffer.from(Buffer.from(samplePng(1, { bytes })).toString('base64'));
    encoded.set(bytes, base64);
    const at = base64.length - 200;
    return [
      base64.subarray(0, at),
      Buffer.from(randomBytes(12).toString('base64')),
      base64.subarray(at + 16),
    ];
  }

  return listening(
    createServer({ keepAliveTimeout: 0 }, async (request, response) => {
      if (request.method === 'GET') return sendFile(response, Number(request.url?.slice(1)));
      const { prompt, n = 1 } = await json(request);
      const items = Array.from({ length: n }, (_, index) => [
        Buffer.from(`${index ? ',' : ''}{"b64_json":"`),
        ...picture(Number.parseInt(prompt, 10)),
        Buffer.from('"}'),
      ]);
      const parts = [Buffer.from('{"created":1,"data":['), ...items.flat(), Buffer.from(']}')];
      const length = parts.reduce((sum, part) => sum + part.length, 0);
      response.writeHead(200, { 'content-type': 'application/json', 'content-length': length });
      for (const part of parts) response.write(part);
      response.end();
    }),
  );
}

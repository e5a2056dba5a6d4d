import type { Context } from 'hono';
import { messageOf } from '../../../sdk/errors.js';
import { withTimeout } from '../../core/concurrency/abortable.js';
import { Refusal } from './failure.js';
import { transferOf } from './transfer.js';

export const MIB = 1024 * 1024;

/** Half of what a record may have, so that an action can keep its input. */
const MAX_JSON_DEPTH = 64;

/** A parsed value takes many times its length, so a large body must be mostly strings. */
const MAX_JSON_VALUES = 1_000_000;

/** A client that sends less than this in the stall time has stalled. */
const MIN_PROGRESS_BYTES = 64 * 1024;

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, OPEN_OBJECT, CLOSE_LIST, CLOSE_OBJECT] = Buffer.from('"\\,[{]}');

function tooLarge(limit: string): Refusal {
  return new Refusal(413, 'TOO_LARGE', `The body is over this route's limit of ${limit}. Send less.`);
}

function refuseUnreadable(): never {
  throw new Refusal(400, 'INVALID_REQUEST', 'The body could not be read to its end. Send it again.');
}

function stalled(stallMs: number): Refusal {
  const message = `Less than ${MIN_PROGRESS_BYTES} bytes of the body arrived in ${stallMs} ms. Send it again.`;
  return new Refusal(408, 'TIMEOUT', message, { connection: 'close' });
}

/** Times out a slow client. Only time spent waiting for it counts, and a trickle of bytes does not reset the timer. */
async function* chunksOf(body: ReadableStream<Uint8Array>, stallMs: number): AsyncIterable<Uint8Array> {
  if (body.locked) refuseUnreadable();
  const reader = body.getReader();
  const read = (): ReturnType<typeof reader.read> => reader.read().catch(refuseUnreadable);
  let progress = { bytes: 0, waitedMs: 0 };
  try {
    for (;;) {
      const startedAt = performance.now();
      const leftMs = Math.max(stallMs - progress.waitedMs, 1);
      const { value: chunk } = await withTimeout(leftMs, () => stalled(stallMs), read);
      if (!chunk) return;
      progress.bytes += chunk.length;
      progress.waitedMs += performance.now() - startedAt;
      if (progress.bytes >= MIN_PROGRESS_BYTES) progress = { bytes: 0, waitedMs: 0 };
      yield chunk;
    }
  } finally {
    // Cancelling could close the connection before a refusal is sent.
    reader.releaseLock();
  }
}

/**
 * Refuses by the declared length before reading anything, and otherwise as soon as the limit is passed.
 * Bytes count as in flight once they arrive, so declaring a large body takes no room from others.
 */
export async function readBody(c: Context, maxBytes: number): Promise<Buffer> {
  const limit = `${maxBytes / MIB} MiB (${maxBytes} bytes)`;
  if (Number(c.req.header('content-length')) > maxBytes) throw tooLarge(limit);
  const { request, stallMs } = transferOf(c);
  const { body, signal } = c.req.raw;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ? chunksOf(body, stallMs) : []) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(limit);
    await request.grow(chunk.length, signal);
    chunks.push(chunk);
  }
  // The routes that take little can run for minutes, and must not keep uploads waiting meanwhile.
  if (maxBytes <= MIB) request.release();
  return Buffer.concat(chunks, size);
}

/** One pass over the bytes, before the parser builds anything. */
function refuseCostlyJson(json: Buffer): void {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) {
      for (at++; at < json.length && json[at] !== QUOTE; at++) if (json[at] === BACKSLASH) at++;
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
      depth--;
    } else if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) {
      if (++values > MAX_JSON_VALUES) throw tooLarge(`${MAX_JSON_VALUES} JSON values`);
      if (byte !== COMMA && ++depth > MAX_JSON_DEPTH) {
        const message = `The body is nested more than ${MAX_JSON_DEPTH} levels deep. Flatten it.`;
        throw new Refusal(400, 'INVALID_REQUEST', message);
      }
    }
  }
}

/** An empty body counts as `{}`. */
export async function readJson(c: Context, maxBytes = MIB): Promise<unknown> {
  const body = await readBody(c, maxBytes);
  refuseCostlyJson(body);
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(body).trim() || '{}');
  } catch (error) {
    // The parser quotes the text around the fault, which may be an attachment's bytes.
    const [cause] = messageOf(error).split(/, (?:\.\.\.)?"/, 1);
    throw new Refusal(400, 'INVALID_REQUEST', `The body is not JSON in UTF-8: ${cause}.`);
  }
}

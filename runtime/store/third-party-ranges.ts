import { Readable } from 'node:stream';
import type { ByteRange } from '../../sdk/index.js';
import { webStream } from './bytes.js';

type Bytes = ReadableStream<Uint8Array>;
type Open = (range?: Required<ByteRange>) => Promise<Bytes>;

async function* onlyRange(whole: Bytes, { start, end }: Required<ByteRange>): AsyncIterable<Uint8Array> {
  let offset = 0;
  for await (const chunk of whole) {
    if (offset + chunk.length > start) yield chunk.subarray(Math.max(0, start - offset), end + 1 - offset);
    offset += chunk.length;
    if (offset > end) return;
  }
}

async function givesOneByte(chunks: Bytes): Promise<boolean> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > 1) break;
  }
  return size === 1;
}

/**
 * Reads part of a file of two bytes or more, from a store that may have been written without ranges. A stream
 * does not say where it starts, so the first use asks for one byte to learn whether the store honours them.
 */
export function createRangeReader(): (open: Open, range: Required<ByteRange>) => Promise<Bytes> {
  let honoursRanges: boolean | undefined;
  return async (open, range) => {
    honoursRanges ??= await givesOneByte(await open({ start: 0, end: 0 }));
    return honoursRanges ? open(range) : webStream(Readable.from(onlyRange(await open(), range)));
  };
}

import { createHash } from 'node:crypto';
import { MediaError } from '../../sdk/errors.js';
import type { ByteRange } from '../../sdk/index.js';

export type ByteSource = Uint8Array | AsyncIterable<Uint8Array>;

/** Content that is written out but not yet visible under its id. */
export interface StagedBytes {
  id: string;
  size: number;
  /** Where it will live, relative to the root or bucket. Absent for bytes that are kept in the row. */
  path?: string;
  /** Present where the catalog's own row holds the bytes. */
  body?: Uint8Array;
  /** Makes it visible, replacing whatever is there. Runs under the catalog's lock. */
  publish(): void | Promise<void>;
  /** Always runs last, outside the lock: makes a publish durable, and removes what is left of the staging. */
  finish(): Promise<void>;
}

/** Where content lives. With SQLite, what runs under the catalog's lock must be synchronous. */
export interface ByteStore {
  stage(source: ByteSource): Promise<StagedBytes>;
  /** Fails with `NOT_FOUND` if the bytes are gone. */
  read(id: string): Promise<Uint8Array>;
  /** `range` lies inside the file. */
  stream?(id: string, range?: Required<ByteRange>): Promise<ReadableStream<Uint8Array>>;
  /** Runs under the catalog's lock. */
  has(id: string): boolean | Promise<boolean>;
  /** Runs under the catalog's lock. Bytes that are already gone are no error. */
  remove(id: string): void | Promise<void>;
  close?(): Promise<void>;
}

export function sha256(content: Uint8Array | string): string {
  return createHash('sha256').update(content).digest('hex');
}

export function contentPath(id: string): string {
  return `${id.slice(0, 2)}/${id.slice(2, 4)}/${id}.bin`;
}

export function bytesMissing(id: string): MediaError {
  return new MediaError(
    'NOT_FOUND',
    `The bytes of ${id} are missing from the store. Run "mediawire verify".`,
  );
}

/** Copies a source into memory, so that its owner may go on to change it. */
export async function gather(source: ByteSource, maxBytes = Number.POSITIVE_INFINITY): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of source instanceof Uint8Array ? [source] : source) {
    size += chunk.length;
    if (size > maxBytes)
      throw new MediaError('TOO_LARGE', `The file is over the limit of ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  const bytes = new Uint8Array(size);
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

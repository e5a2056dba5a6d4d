import { createHash } from 'node:crypto';
import type { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { MediaError } from '../../../sdk/errors.js';
import type { ByteRange } from '../../../sdk/index.js';
import type { PieceListener } from '../../../sdk/overflow.js';
import type { Steps } from './sql/database.js';
import { rethrowAsStoreError } from './store-error.js';

export const READ_CHUNK_BYTES = 256 * 1024;
const HASH_SLICE_BYTES = 2 * 1024 * 1024;

export type ByteSource = Uint8Array | AsyncIterable<Uint8Array>;

export interface Measure {
  id: string;
  size: number;
}

/** Content that is written out but not yet visible under its id. */
export interface StagedBytes extends Measure {
  /** Where it will live, relative to the root or bucket. Absent for bytes that are kept in the row. */
  path?: string;
  /** Present where the catalog's own row holds the bytes, or the first of them. */
  body?: Uint8Array;
  /** Statements that join the rest to that row, in the catalog's transaction. */
  steps?: Steps<void>;
  /** Makes it visible, replacing whatever is there. Runs under the catalog's lock. */
  publish(): void | Promise<void>;
  /** After a failure under the lock: waits if the cause may pass, and says whether to try again. */
  recover?(error: unknown): Promise<boolean>;
  /** Always runs last, outside the lock: makes a publish durable, and removes what is left of the staging. */
  finish(): Promise<void>;
}

/** A temporary file or upload that an unfinished write left behind. */
export interface Temporary {
  path: string;
  modifiedAt: number;
  remove(): Promise<void>;
}

export interface OpenedBytes {
  stream: ReadableStream<Uint8Array>;
  /** Changes whenever the stored bytes are written, by anyone. Absent where that cannot be told. */
  stamp?: string;
}

/** A head start on a put, for bytes that are still arriving. The put of the very array that `end` names uses it. */
export interface WriteAhead extends PieceListener {
  /** Always runs last, and removes what no put has used. */
  discard(): Promise<void>;
}

/** Where content lives. With SQLite, what runs under the catalog's lock must be synchronous. */
export interface ByteStore {
  /** The bytes end with the process. */
  inMemory?: true;
  /** The largest file that it takes. */
  maxFileBytes: number;
  /** Fails if no file could be written now. Absent where only a put can tell. */
  probe?(): Promise<void>;
  /** Fails if fewer bytes than this are free. It is cheap enough to ask before every request. */
  assertRoom?(size: number): Promise<void>;
  writeAhead?(): WriteAhead;
  stage(source: ByteSource): Promise<StagedBytes>;
  /** Fails with `NOT_FOUND` if the bytes are gone. */
  read(file: Measure): Promise<Uint8Array>;
  /** `range` lies inside the file. Fails with {@link DamagedBytes} if what is stored has another length. */
  open(file: Measure, range?: Required<ByteRange>): Promise<OpenedBytes>;
  /** Runs under the catalog's lock. */
  has(id: string): boolean | Promise<boolean>;
  /** Runs under the catalog's lock. Bytes that are already gone are no error. */
  remove(id: string): void | Promise<void>;
  /** The ids and temporaries that are really there, whatever the catalog says. Leaves out what is not ours. */
  inventory?(): AsyncIterable<string | Temporary>;
  /** Throws where missing bytes more likely mean that the store was opened on the wrong place. */
  assertInPlace?(): void;
  close?(): Promise<void>;
}

export function sha256(content: Uint8Array | string): string {
  return createHash('sha256').update(content).digest('hex');
}

/** Lets other work run between slices, so that hashing a large file does not hold up the event loop. */
export async function* slicesOf(content: Uint8Array): AsyncIterable<Uint8Array> {
  for (let at = 0; at < content.length; at += HASH_SLICE_BYTES) {
    if (at > 0) await setImmediate();
    yield content.subarray(at, at + HASH_SLICE_BYTES);
  }
}

export function contentId(content: Uint8Array): Promise<string> {
  return streamId(slicesOf(content));
}

export async function streamId(source: AsyncIterable<Uint8Array>): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of source) hash.update(chunk);
  return hash.digest('hex');
}

export function contentPath(id: string): string {
  return `${id.slice(0, 2)}/${id.slice(2, 4)}/${id}.bin`;
}

/** The inverse of {@link contentPath}, for a path that has its form. */
export function idAtPath(path: string): string | undefined {
  return /^(..)\/(..)\/(?=\1\2)([0-9a-f]{64})\.bin$/.exec(path)?.[3];
}

export function bytesMissing(id: string, place = 'the store'): MediaError {
  return new MediaError('NOT_FOUND', `The bytes of ${id} are missing from ${place}. Run "mediawire verify".`);
}

/** The stored bytes are not those that were put. */
export class DamagedBytes extends MediaError {
  constructor(id: string) {
    const remedy = 'Restore it from a backup, put it again, or repeat the request that made it.';
    super(
      'STORE_ERROR',
      `The stored file ${id} is damaged: its bytes are not those that were saved. ${remedy}`,
    );
  }
}

export function assertSize({ id, size }: Measure, storedSize: number): void {
  if (storedSize !== size) throw new DamagedBytes(id);
}

export async function assertContent(id: string, content: Uint8Array): Promise<void> {
  if ((await contentId(content)) !== id) throw new DamagedBytes(id);
}

export function withinLimit(size: number, maxBytes: number): void {
  if (size <= maxBytes) return;
  const remedy = 'Split it, or use a store with a higher limit.';
  throw new MediaError('TOO_LARGE', `The file is over this store's limit of ${maxBytes} bytes. ${remedy}`);
}

/** Hashes and counts chunks on their way through. `measure` is for after the last one. */
export function measuring(
  source: AsyncIterable<Uint8Array>,
  maxBytes = Number.POSITIVE_INFINITY,
): { chunks: AsyncIterable<Uint8Array>; measure(): Measure } {
  const hash = createHash('sha256');
  let size = 0;
  async function* chunks(): AsyncIterable<Uint8Array> {
    for await (const chunk of source) {
      size += chunk.length;
      withinLimit(size, maxBytes);
      hash.update(chunk);
      yield chunk;
    }
  }
  return { chunks: chunks(), measure: () => ({ id: hash.digest('hex'), size }) };
}

/** Reads only as far as it is asked to, and closes `source` when it is cancelled. */
export function webStream(source: Readable): ReadableStream<Uint8Array> {
  const chunks = source[Symbol.asyncIterator]();
  // Without a listener, an error would crash the process. The next read reports it.
  source.on('error', () => {});
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next().catch(rethrowAsStoreError);
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void source.destroy(),
  });
}

/** Calls `read` for one chunk at a time, and only when one is wanted. It may give fewer bytes, but not none. */
export function slicedStream(
  { size }: Measure,
  range: Required<ByteRange> | undefined,
  read: (start: number, length: number) => Uint8Array | Promise<Uint8Array>,
): ReadableStream<Uint8Array> {
  const end = range ? range.end + 1 : size;
  let position = range?.start ?? 0;
  return new ReadableStream(
    {
      async pull(controller) {
        if (position >= end) return controller.close();
        const chunk = await read(position, Math.min(READ_CHUNK_BYTES, end - position));
        position += chunk.length;
        controller.enqueue(chunk);
      },
    },
    { highWaterMark: 0 },
  );
}

/** Copies a source into memory, so that its owner may go on to change it. */
export async function gather(source: ByteSource, maxBytes = Number.POSITIVE_INFINITY): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of source instanceof Uint8Array ? [source] : source) {
    size += chunk.length;
    withinLimit(size, maxBytes);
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

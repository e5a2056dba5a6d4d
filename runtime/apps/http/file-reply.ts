import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import { MediaError } from '../../../sdk/errors.js';
import type { ByteRange } from '../../../sdk/index.js';
import { canonicalMime } from '../../core/formats/mime.js';
import { fileNameFor } from '../../core/media/file-name.js';
import { READ_CHUNK_BYTES, rethrowAsStoreError, toLabel } from '../../core/store/index.js';
import { mimeSchema } from '../../core/validation/identifiers.js';
import { Refusal } from './failure.js';
import { transferOf } from './transfer.js';

export type Span = Required<ByteRange>;

/** Reads a `Range` header. One that is malformed or names several ranges selects the whole, as RFC 9110 allows. */
export function selectRange(header: string | undefined, size: number): Span | 'whole' | 'unsatisfiable' {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(header ?? '') ?? [];
  if (first) {
    const [start, end] = [Number(first), last ? Number(last) : Number.POSITIVE_INFINITY];
    if (end < start) return 'whole';
    return start < size ? { start, end: Math.min(end, size - 1) } : 'unsatisfiable';
  }
  if (!last) return 'whole';
  if (Number(last) === 0) return 'unsatisfiable';
  return size === 0 ? 'whole' : { start: Math.max(0, size - Number(last)), end: size - 1 };
}

type FileContent = Uint8Array | AsyncIterable<Uint8Array>;

/**
 * Yields the content in small pieces, holding back the last until the length is confirmed. So a client never receives a
 * wrong file in full, and a small one fails before anything is sent.
 */
async function* withLengthCheck(length: number, content: FileContent): AsyncGenerator<Uint8Array> {
  let size = 0;
  let latest: Uint8Array | undefined;
  for await (const chunk of content instanceof Uint8Array ? [content] : content) {
    size += chunk.length;
    if (size > length) break;
    for (let at = 0; at < chunk.length; at += READ_CHUNK_BYTES) {
      if (latest) yield latest;
      latest = chunk.subarray(at, at + READ_CHUNK_BYTES);
    }
  }
  if (size !== length)
    throw new MediaError('STORE_ERROR', 'The stored file is damaged: its length has changed.');
  if (latest) yield latest;
}

/**
 * Sends the pieces as fast as the client takes them, and drops a client that stops. The first is read now, so
 * that a file that cannot be opened fails before the status is sent. It releases the reply's share at the end.
 */
export async function pacedBody(
  c: Context,
  pieces: AsyncIterator<Uint8Array>,
): Promise<ReadableStream<Uint8Array>> {
  const { reply, stallMs, onLateFailure } = transferOf(c);
  const outgoing = (c.env as Partial<HttpBindings> | undefined)?.outgoing;
  let first: IteratorResult<Uint8Array> | undefined = await pieces.next();
  let stall: NodeJS.Timeout | undefined;
  let hasEnded = false;

  function end(): void {
    hasEnded = true;
    first = undefined;
    clearTimeout(stall);
    reply.release();
    pieces.return?.().catch(onLateFailure);
  }

  function cutOff(controller: ReadableStreamDefaultController, reason: unknown): void {
    end();
    // Given a failed stream, Node's adapter would append the error's text to the file.
    if (outgoing) outgoing.destroy();
    else controller.error(reason);
  }

  function awaitClient(controller: ReadableStreamDefaultController): void {
    const drop = (): void => cutOff(controller, new Error(`The client read nothing for ${stallMs} ms.`));
    stall = setTimeout(drop, stallMs).unref();
  }

  async function pull(controller: ReadableStreamDefaultController): Promise<void> {
    clearTimeout(stall);
    if (hasEnded) return;
    try {
      const { done, value } = first ?? (await pieces.next().catch(rethrowAsStoreError));
      first = undefined;
      if (hasEnded) return;
      if (done) {
        end();
        return controller.close();
      }
      awaitClient(controller);
      controller.enqueue(value);
    } catch (error) {
      onLateFailure(error);
      cutOff(controller, error);
    }
  }

  return new ReadableStream({ start: awaitClient, pull, cancel: end }, { highWaterMark: 0 });
}

/** Raster images, audio and video. A `+` is left out because a browser takes any `+xml` type for a document. */
const INERT_TYPE = /^(image\/(png|jpeg|gif|webp|avif|hei[cf]|bmp|tiff)|(audio|video)\/[\w.-]+)$/;

/** What a streamed file holds at a time, between the store and the connection. */
const STREAM_BYTES = 1024 * 1024;

export interface ServedFile {
  mime: string;
  size: number;
  /** Changes when the bytes do. */
  version: string;
  cacheControl: string;
  /** Its store has no streams, so any read holds all of it in memory. */
  isReadWhole?: boolean;
  /** A span is never the whole file. */
  read(span?: Span): Promise<FileContent>;
}

/** Whatever could run script under this origin is a download, and sandboxed if it is opened anyway. */
function safetyHeaders(type: string): Record<string, string> {
  // A browser splits the header at commas, and believes the last type.
  if (INERT_TYPE.test(canonicalMime(type)) && !type.includes(',')) return {};
  return { 'content-disposition': 'attachment', 'content-security-policy': 'sandbox' };
}

function isCurrent(ifNoneMatch: string | undefined, etag: string): boolean {
  return (ifNoneMatch?.split(',') ?? []).some((tag) => ['*', etag, `W/${etag}`].includes(tag.trim()));
}

/** A body of a known length, which holds up to `heldBytes` in memory. It is opened once there is room for those. */
export async function streamedBody(
  c: Context,
  length: number,
  heldBytes: number,
  open: () => Promise<FileContent>,
): Promise<ReadableStream<Uint8Array>> {
  const { reply } = transferOf(c);
  try {
    await reply.grow(heldBytes, c.req.raw.signal);
    return await pacedBody(c, withLengthCheck(length, await open()));
  } catch (error) {
    reply.release();
    throw error;
  }
}

/** Answers GET and HEAD with 200, 206, 304 or 416. The file is opened only if its bytes are sent. */
export async function fileReply(c: Context, file: ServedFile): Promise<Response> {
  const { size } = file;
  const type = mimeSchema.safeParse(file.mime).data?.trim() ?? 'application/octet-stream';
  const etag = `"${file.version}"`;
  const always = { 'accept-ranges': 'bytes', 'x-content-type-options': 'nosniff', ...safetyHeaders(type) };
  const headers: Record<string, string> = { ...always, etag, 'cache-control': file.cacheControl };
  if (isCurrent(c.req.header('if-none-match'), etag)) return new Response(null, { status: 304, headers });

  const isSameFile = (c.req.header('if-range') ?? etag) === etag;
  const range = isSameFile ? selectRange(c.req.header('range'), size) : 'whole';
  if (range === 'unsatisfiable') {
    const message = `The range selects none of the file's ${size} bytes.`;
    throw new Refusal(416, 'INVALID_REQUEST', message, { ...always, 'content-range': `bytes */${size}` });
  }

  const span = range === 'whole' ? undefined : range;
  const length = span ? span.end - span.start + 1 : size;
  headers['content-type'] = type;
  headers['content-length'] = String(length);
  if (span) headers['content-range'] = `bytes ${span.start}-${span.end}/${size}`;
  const heldBytes = file.isReadWhole ? size : Math.min(length, STREAM_BYTES);
  const read = (): Promise<FileContent> => file.read(length < size ? span : undefined);
  const body = c.req.method === 'HEAD' ? null : await streamedBody(c, length, heldBytes, read);
  return new Response(body, { status: span ? 206 : 200, headers });
}

/** RFC 8187 leaves out four characters that `encodeURIComponent` lets through. */
function encoded(name: string): string {
  const escaped = (mark: string): string => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(name).replace(/['()*]/g, escaped);
}

/** For clients that read no `filename*`. It holds nothing that one of them might decode or split at. */
function plain(name: string): string {
  return name.replace(/[^\w .,()+-]/gu, '_');
}

/** Names the file in a reply. `?download=1` makes a browser save even what it could show. */
export function withFileName(
  c: Context,
  reply: Response,
  file: { id: string; mime: string; label?: string },
): Response {
  const wantsDownload = ['1', 'true'].includes(c.req.query('download') ?? '');
  if (!file.label && !wantsDownload) return reply;
  const name = fileNameFor({ ...file, label: toLabel(file.label ?? '') });
  const type = wantsDownload ? 'attachment' : (reply.headers.get('content-disposition') ?? 'inline');
  reply.headers.set(
    'content-disposition',
    `${type}; filename="${plain(name)}"; filename*=UTF-8''${encoded(name)}`,
  );
  return reply;
}

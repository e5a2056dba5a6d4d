import type { Context } from 'hono';
import { canonicalMime } from '../formats/mime.js';
import { mimeSchema } from '../store/media-store.js';
import { type Span, selectRange } from './byte-range.js';
import { Refusal } from './failure.js';

/** Raster images, audio and video. A `+` is left out because a browser takes any `+xml` type for a document. */
const INERT_TYPE = /^(image\/(png|jpeg|gif|webp|avif|hei[cf]|bmp|tiff)|(audio|video)\/[\w.-]+)$/;

export interface ServedFile {
  mime: string;
  size: number;
  /** Changes when the bytes do. */
  version: string;
  cacheControl: string;
  /** A span is never the whole file. */
  read(span?: Span): Promise<Uint8Array | AsyncIterable<Uint8Array>>;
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

/** Reads the first chunk now, so that a file that cannot be opened fails before the status is sent. */
async function started(chunks: AsyncIterable<Uint8Array>): Promise<ReadableStream<Uint8Array>> {
  const iterator = chunks[Symbol.asyncIterator]();
  let first: IteratorResult<Uint8Array> | undefined = await iterator.next();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = first ?? (await iterator.next());
      first = undefined;
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: async () => void (await iterator.return?.()),
  });
}

async function bodyOf(file: ServedFile, span?: Span): Promise<Uint8Array | ReadableStream<Uint8Array>> {
  const content = await file.read(span);
  return content instanceof Uint8Array || content instanceof ReadableStream ? content : started(content);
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
  const body = c.req.method === 'HEAD' ? null : await bodyOf(file, length < size ? span : undefined);
  return new Response(body, { status: span ? 206 : 200, headers });
}

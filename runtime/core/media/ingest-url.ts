import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import { withDeadline } from '../concurrency/abortable.js';
import { baseMime, sniffMime } from '../formats/mime.js';
import type { Download, Transport } from '../net/contract.js';
import { UNKNOWN_TYPE } from './shared-type.js';

const SNIFF_LENGTH = 4096;

export const ingestOptionsSchema = z.strictObject({
  maxBytes: z
    .int()
    .positive()
    .default(50 * 1024 * 1024),
  timeoutMs: z.int32().positive().default(30_000),
  allowedMimes: z.array(z.string().transform(baseMime)).optional(),
  meta: z.unknown().optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

/** Enough of a file to tell its type. */
export async function headOf(content: Uint8Array | Blob): Promise<Uint8Array> {
  return content instanceof Blob
    ? new Uint8Array(await content.slice(0, SNIFF_LENGTH).arrayBuffer())
    : content;
}

/** The bytes decide. A header is believed only about text formats, which have no signature. */
export async function trueType(head: Uint8Array, declared = ''): Promise<string> {
  const claimed = baseMime(declared);
  const sniffed = await sniffMime(head);
  if (claimed === 'image/svg+xml' && (sniffed ?? 'application/xml') === 'application/xml') return claimed;
  return sniffed ?? (/^(?!image|audio|video)[\w.+-]+\/[\w.+-]+$/.test(claimed) ? claimed : UNKNOWN_TYPE);
}

/** Reads enough of a stream to tell its type, and lets go of it. */
async function peek(stream: ReadableStream<Uint8Array>): Promise<Uint8Array> {
  const reader = stream.getReader();
  let head = new Uint8Array();
  while (head.length < SNIFF_LENGTH) {
    const { value } = await reader.read();
    if (!value) break;
    head = Buffer.concat([head, value]);
  }
  // A branch's cancel settles only once the other branch has ended too.
  reader.cancel().catch(() => {});
  return head;
}

function isAllowed(mime: string, allowed: readonly string[]): boolean {
  return [mime, mime.replace(/\/.*/, '/*'), '*/*'].some((pattern) => allowed.includes(pattern));
}

/** Streams a download into `save`, once its first bytes show an allowed type. */
export function ingestUrl<T>(
  transport: Transport,
  url: string,
  options: z.infer<typeof ingestOptionsSchema> & { signal: AbortSignal },
  save: (body: ReadableStream<Uint8Array>, mime: string) => Promise<T>,
): Promise<T> {
  const { maxBytes, timeoutMs, allowedMimes } = options;

  async function consume(download: Download): Promise<T> {
    const [start, whole] = download.body.tee();
    const mime = await trueType(await peek(start), download.mime);
    if (!allowedMimes || isAllowed(mime, allowedMimes)) return save(whole, mime);
    await whole.cancel();
    const wanted = `allowedMimes takes only: ${allowedMimes.join(', ')}`;
    throw new MediaError('INVALID_MEDIA', `The download is ${mime}, and ${wanted}. Check the address.`);
  }

  return withDeadline(
    timeoutMs,
    () => new MediaError('TIMEOUT', `The download took over ${timeoutMs} ms. Raise timeoutMs, or try later.`),
    [options.signal],
    (signal) => transport.download(url, { maxBytes, signal }, consume),
  );
}

import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import { withDeadline } from '../concurrency/abortable.js';
import { baseMime } from '../formats/mime.js';
import type { Download, Transport } from '../net/contract.js';
import { headOf, trueType } from './file-type.js';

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
    const mime = await trueType(await headOf(start), download.mime);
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

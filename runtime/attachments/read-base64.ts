import { type ByteSource, gather } from '../store/bytes.js';

/** Fails with `TOO_LARGE` past `maxBytes`, so a store that understates a size cannot break a limit. */
export async function readBase64(source: ByteSource, maxBytes: number): Promise<string> {
  return Buffer.from((await gather(source, maxBytes)).buffer).toString('base64');
}

import { baseMime, extensionOf, sniffMime } from '../formats/mime.js';

export const UNKNOWN_TYPE = 'application/octet-stream';

const SNIFF_LENGTH = 4096;

/** Common formats that have no signature. */
const TEXT_TYPE =
  /^(text\/(html|css|javascript|xml|vtt|tab-separated-values)|application\/(x-subrip|yaml|toml|x-ndjson)|model\/gltf\+json)$/;

export function isPictureOrSound(mime: string): boolean {
  return /^(image|audio|video)\//.test(baseMime(mime));
}

/** Enough of a file to tell its type. A stream is cancelled afterwards, so give one branch of it. */
export async function headOf(content: Uint8Array | Blob | ReadableStream<Uint8Array>): Promise<Uint8Array> {
  if (content instanceof Uint8Array) return content;
  if (content instanceof Blob) return new Uint8Array(await content.slice(0, SNIFF_LENGTH).arrayBuffer());
  const reader = content.getReader();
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

/** The bytes decide. A header is believed only about text formats, which have no signature. */
export async function trueType(head: Uint8Array, declared = ''): Promise<string> {
  const claimed = baseMime(declared);
  const sniffed = await sniffMime(head);
  if (claimed === 'image/svg+xml' && (sniffed ?? 'application/xml') === 'application/xml') return claimed;
  return sniffed ?? (/^(?!image|audio|video)[\w.+-]+\/[\w.+-]+$/.test(claimed) ? claimed : UNKNOWN_TYPE);
}

async function isWellKnown(type: string): Promise<boolean> {
  if (type === UNKNOWN_TYPE || extensionOf(type) !== 'bin' || TEXT_TYPE.test(type)) return true;
  return (await import('file-type')).supportedMimeTypes.has(type);
}

/**
 * The MIME type to give the store, which shares it among all sessions that save the same bytes. So it must not carry a
 * session's own text: it is the sniffed type, or a well-known one without parameters.
 */
export async function sharedType(declared: string, head: Uint8Array | undefined): Promise<string> {
  const type = baseMime(declared);
  const known = (await isWellKnown(type)) ? type : undefined;
  // The first bytes of a container do not say whether it holds a picture as well as sound.
  if (known && /^(audio|video)\//.test(known)) return known;
  const sniffed = head && (await sniffMime(head));
  return sniffed && isPictureOrSound(sniffed) ? sniffed : (known ?? sniffed ?? UNKNOWN_TYPE);
}

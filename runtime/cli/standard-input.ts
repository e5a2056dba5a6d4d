import { MediaError } from '../../sdk/errors.js';

/** As much as one commit takes, and far more than the longest text to speak. */
const MAX_BYTES = 32 * 1024 * 1024;

/** Text in another encoding is refused: its garbled form would be spoken, and paid for. */
export async function readStandardInput(stdin: NodeJS.ReadableStream): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stdin) {
    size += Buffer.byteLength(chunk);
    if (size > MAX_BYTES) throw new MediaError('TOO_LARGE', 'Standard input is over 32 MiB. Send less.');
    chunks.push(Buffer.from(chunk));
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new MediaError('INVALID_REQUEST', 'Standard input is not UTF-8 text. Save it as UTF-8.');
  }
}

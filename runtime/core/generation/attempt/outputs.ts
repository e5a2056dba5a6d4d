import { amended, isMediaError } from '../../../../sdk/errors.js';
import type { FileOutlets } from '../../../../sdk/overflow.js';
import { checkMedia, checkScratchFile, spoolMedia } from '../../formats/check-media.js';
import { openScratchFile, type ScratchFile } from '../../formats/scratch-file.js';
import { KINDS } from '../../kinds/index.js';
import type { Output } from '../../kinds/kind.js';
import { redact } from '../../net/redact.js';
import type { WriteAhead } from '../../store/bytes.js';
import type { FileSink, FinishedFile } from '../file-sink.js';
import type { Assignment } from './assignment.js';

export const MAX_RESULT_BYTES = 256 * 1024 * 1024;
/** More than a wire reads to tell what a file is. */
const HEAD_BYTES = 64 * 1024;

/** The temporary files that take the pictures and videos of one attempt's replies while they arrive. */
export interface OverflowFiles extends FileOutlets {
  /** Finds the temporary file whose `head` a wire returned. */
  find(head: Uint8Array): ScratchFile | undefined;
  dispose(): Promise<void>;
}

export function createOverflowFiles({ writeAhead }: FileSink): OverflowFiles {
  const writtenAhead: WriteAhead[] = [];
  const files = new Map<Uint8Array, ScratchFile>();
  let isDisposed = false;

  return {
    openOverflow() {
      const file = openScratchFile(0);
      const head = new Uint8Array(HEAD_BYTES);
      files.set(head, file);
      return {
        head,
        async append(bytes) {
          if (isDisposed) return false;
          if (file.size() === 0) head.set(bytes.subarray(0, HEAD_BYTES));
          return file.write(bytes).then(
            () => true,
            () => false,
          );
        },
        readAll: () => Buffer.from(file.reader().subarray(0, file.size())),
      };
    },
    openListener() {
      const file = isDisposed ? undefined : writeAhead?.();
      if (!file) return undefined;
      writtenAhead.push(file);
      return file;
    },
    find: (head) => files.get(head),
    async dispose() {
      isDisposed = true;
      await Promise.allSettled([
        ...[...files.values()].map((file) => file.dispose()),
        ...writtenAhead.map((file) => file.discard()),
      ]);
    },
  };
}

export interface CheckedOutput extends FinishedFile {
  /** Frees the temporary file of a download. */
  dispose?(): Promise<void>;
}

/** Gives an output once it has proved to be media of its kind. A link is streamed, and never held whole. */
export async function checkOutput(
  { services, slot, wire, files }: Assignment,
  output: Output,
  signal: AbortSignal,
  overflow?: OverflowFiles,
): Promise<CheckedOutput> {
  const { family = 'audio', maxResultBytes = MAX_RESULT_BYTES } = KINDS[slot.kind];
  try {
    if ('bytes' in output) {
      const large = overflow?.find(output.bytes);
      if (large) return await checkScratchFile(family, large, output.mime);
      const { bytes, ...facts } = await checkMedia(family, output.bytes, output.mime);
      return { ...facts, content: async () => bytes };
    }
    const maxBytes = Math.min(maxResultBytes, files.maxBytes);
    const options = { slot, signal, maxBytes, auth: wire.downloadAuth?.bind(wire) };
    return await services.transport.download(output.url, options, ({ body, mime }) =>
      spoolMedia(family, body, output.mime ?? mime),
    );
  } catch (error) {
    // The message quotes the text that came in place of media, which may quote the key.
    throw isMediaError(error) && error.code === 'INVALID_MEDIA'
      ? amended(error, { message: redact(error.message, slot) })
      : error;
  }
}

/** Says so where the provider gave another number of files than was asked for. */
export function countWarnings(wanted: number, returned: number): string[] {
  if (returned === wanted) return [];
  const consequence =
    returned < wanted
      ? 'A short batch is not cached, so asking again pays again'
      : 'The extra ones were discarded';
  return [`Asked for ${wanted} pictures, the provider returned ${returned}. ${consequence}.`];
}

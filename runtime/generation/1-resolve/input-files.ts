import { parse } from 'node:path';
import { MediaError } from '../../../sdk/errors.js';
import type { MediaBytes, MediaStore } from '../../../sdk/index.js';
import { checkMedia } from '../../formats/check-media.js';
import type { MediaFamily } from '../../formats/invalid-media.js';
import { extensionOf } from '../../formats/mime.js';
import type { GivenFile } from '../../kinds/kind.js';
import { lookupFor, readBytes } from '../../media/read-media.js';
import { sha256 } from '../../store/bytes.js';

const MAX_INPUT_FILE_BYTES = 256 * 1024 * 1024;

/** A file that goes to a provider. A hit needs only its id, so the bytes are read late. */
export interface InputFile {
  id: string;
  load(): Promise<Required<MediaBytes> & { durationMs?: number }>;
}

/** Whose files a call may name. */
export interface FileAccess {
  store: MediaStore;
  sessionId: string;
}

interface Source {
  id: string;
  mime: string;
  size: number;
  read(): Promise<Uint8Array>;
}

async function sourceOf(given: GivenFile, access: FileAccess | undefined): Promise<Source> {
  if ('data' in given) {
    const { data, mimeType: mime } = given;
    // Bare samples say nothing of their rate, so there the type is part of the content.
    const id = /^audio\/(l16|pcm)/i.test(mime) ? sha256(`${mime}\n${sha256(data)}`) : sha256(data);
    return { id, mime, size: data.length, read: async () => data };
  }
  if (!access) {
    throw new MediaError('INVALID_REQUEST', 'A MediaRef needs a session. Pass { data, mimeType } instead.');
  }
  const asset = await lookupFor(access.store, access.sessionId, given.id);
  return { ...asset, read: () => readBytes(access.store, asset) };
}

export async function openInputFile(
  family: MediaFamily,
  given: GivenFile,
  access: FileAccess | undefined,
): Promise<InputFile> {
  const source = await sourceOf(given, access);
  if (source.size > MAX_INPUT_FILE_BYTES) {
    throw new MediaError(
      'TOO_LARGE',
      `The ${family} is over ${MAX_INPUT_FILE_BYTES} bytes. Send less of it.`,
    );
  }
  const stem = parse(('fileName' in given && given.fileName) || family).name;
  return {
    id: source.id,
    async load() {
      const { bytes, mime, measures } = await checkMedia(family, await source.read(), source.mime).catch(
        (cause: unknown) => {
          const problem = `A file in the request is not a whole ${family} file, so nothing was sent`;
          throw new MediaError('INVALID_MEDIA', `${problem}. Pass one that opens.`, { cause });
        },
      );
      const fileName = `${stem}.${extensionOf(mime)}`;
      return { data: bytes, mimeType: mime, fileName, durationMs: measures.durationMs };
    },
  };
}

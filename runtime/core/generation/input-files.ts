import { parse } from 'node:path';
import { MediaError } from '../../../sdk/errors.js';
import type { MediaBytes, MediaStore, Usage } from '../../../sdk/index.js';
import { type CheckedMedia, checkInput } from '../formats/check-media.js';
import type { MediaFamily } from '../formats/inspection.js';
import { extensionOf } from '../formats/mime.js';
import type { DerivedFile, GivenFile, Input, Kind } from '../kinds/kind.js';
import { lookupFor, readBytes } from '../media/read-media.js';
import { sha256 } from '../store/bytes.js';

const MAX_FILE_BYTES = 256 * 1024 * 1024;
/** A request's files are all in memory while it is sent. */
const MAX_TOTAL_BYTES = 512 * 1024 * 1024;

/** A file that goes to a provider. A hit needs only its id, so the bytes are read late. */
interface InputFile extends DerivedFile {
  family: MediaFamily;
  /** Its name without the extension. */
  stem: string;
  load(): Promise<CheckedMedia>;
}

export type InputFiles = Record<string, InputFile | InputFile[]>;

/** Whose files a call may name. */
export interface FileAccess {
  store: MediaStore;
  sessionId: string;
}

async function sourceOf(
  given: GivenFile | DerivedFile,
  access: FileAccess | undefined,
): Promise<DerivedFile> {
  if ('read' in given) return given;
  if ('data' in given) {
    const { data, mimeType: mime } = given;
    // Raw PCM has its sample rate only in the MIME type, so the type is hashed too.
    const id = /^audio\/(l16|pcm)/i.test(mime) ? sha256(`${mime}\n${sha256(data)}`) : sha256(data);
    return { id, mime, size: data.length, read: async () => data };
  }
  if (!access) {
    throw new MediaError('INVALID_REQUEST', 'A MediaRef needs a session. Pass { data, mimeType } instead.');
  }
  const asset = await lookupFor(access.store, access.sessionId, given.id);
  return { ...asset, read: () => readBytes(access.store, asset) };
}

async function openFile(
  family: MediaFamily,
  given: GivenFile | DerivedFile,
  access?: FileAccess,
): Promise<InputFile> {
  const { id, mime, size, read } = await sourceOf(given, access);
  if (size > MAX_FILE_BYTES) {
    throw new MediaError('TOO_LARGE', `The ${family} is over ${MAX_FILE_BYTES} bytes. Send a smaller file.`);
  }
  const load = async (): Promise<CheckedMedia> => checkInput(family, await read(), mime);
  return {
    id,
    family,
    mime,
    size,
    read,
    stem: parse(('fileName' in given && given.fileName) || family).name,
    load,
  };
}

export async function openFiles(
  { fileFields }: Kind,
  input: Input,
  access?: FileAccess,
): Promise<InputFiles> {
  const files: InputFiles = {};
  for (const [name, { family }] of Object.entries(fileFields)) {
    const given = input[name] as GivenFile | GivenFile[] | undefined;
    const open = (file: GivenFile): Promise<InputFile> => openFile(family, file, access);
    if (given) files[name] = await (Array.isArray(given) ? Promise.all(given.map(open)) : open(given));
  }
  if (
    Object.values(files)
      .flat()
      .reduce((sum, { size }) => sum + size, 0) > MAX_TOTAL_BYTES
  ) {
    throw new MediaError(
      'TOO_LARGE',
      `The request's files are over ${MAX_TOTAL_BYTES} bytes in all. Send fewer or smaller ones.`,
    );
  }
  return files;
}

/** The files as promptHash sees them. */
export function fileIds(files: InputFiles): Input {
  return Object.fromEntries(
    Object.entries(files).map(([name, file]) => [
      name,
      Array.isArray(file) ? file.map(({ id }) => id) : file.id,
    ]),
  );
}

/** The files as a wire gets them, and the length of a recording among them, by which providers bill. */
export async function loadFiles(files: InputFiles): Promise<{ loaded: Input; usage: Usage }> {
  const usage: Usage = {};
  async function load({ load: read, stem }: InputFile): Promise<Required<MediaBytes>> {
    const { bytes, mime, measures } = await read();
    if (measures.durationMs) usage.seconds = measures.durationMs / 1000;
    return { data: bytes, mimeType: mime, fileName: `${stem}.${extensionOf(mime)}` };
  }
  const loaded: Input = {};
  for (const [name, file] of Object.entries(files)) {
    loaded[name] = await (Array.isArray(file) ? Promise.all(file.map(load)) : load(file));
  }
  return { loaded, usage };
}

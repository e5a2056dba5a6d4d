import type { ByteRange } from './media-store.js';

/** What a producer says about a file. */
export interface FileOptions {
  sessionId?: string;
  messageId?: string;
  namespace?: string;
  /** Whether `GET /media/:fileId` may serve it. Default false. */
  allowed?: boolean;
}

/** A stored file. */
export interface FileHandle extends FileOptions {
  id: string;
  /** Absent for an anonymous file. */
  name?: string;
  mimeType: string;
  size: number;
  /** ISO 8601. */
  createdAt: string;
  /** Reads the bytes. Each call starts from the beginning. */
  stream(): AsyncIterable<Uint8Array>;
  /** Reads part of the bytes. Absent where the store can only read from the beginning. */
  streamRange?(range: ByteRange): AsyncIterable<Uint8Array>;
}

/** Selects the files that match every field given. */
export interface FileFilter {
  sessionId?: string;
  messageId?: string;
  namespace?: string;
}

/** Files with an identity of their own, such as attachments. Equal content may be many files. */
export interface FileStore {
  /** A name replaces the file of that name in its namespace. No name always makes a new, unguessable id. */
  put(
    name: string | undefined,
    mimeType: string,
    data: Uint8Array | AsyncIterable<Uint8Array>,
    options?: FileOptions,
  ): Promise<FileHandle>;
  get(id: string): Promise<FileHandle | null>;
  getByName(name: string, namespace?: string): Promise<FileHandle | null>;
  list(filter?: FileFilter): AsyncIterable<FileHandle>;
  /** An unknown id is no error. */
  delete(id: string): Promise<void>;
  /**
   * Runs `work`, which may call the store, while no other caller in any process holds this session's lock.
   * Without it, the session quota holds only among the submissions of one process.
   */
  withSessionLock?<T>(sessionId: string, work: () => Promise<T>): Promise<T>;
  /** For a store with several file areas: runs `work` in the one that an opaque token names. */
  partition?: { enter<T>(token: string, work: () => Promise<T>): Promise<T> };
}

/** A file by value. It exists only in a submission and in a request to a model, and is never persisted. */
export interface InlineMedia {
  type: 'image' | 'document' | 'audio';
  /** Base64. */
  data: string;
  mimeType: string;
  name?: string;
}

/** A file in a {@link FileStore}, as a persisted message holds it. */
export interface FileRef {
  type: 'file-ref';
  fileId: string;
  name: string;
  mimeType: string;
}

/** One block of a person's message. `origin: 'robo'` marks a block that a program added for them. */
export type UserContent = (
  | { type: 'text'; text: string }
  | InlineMedia
  | FileRef
  | { type: 'form-response'; values: Record<string, string> }
) & { origin?: 'robo' };

import type { MediaRef } from '../../sdk/index.js';

export interface NoteKey {
  sessionId: string;
  pluginId: string;
}

/**
 * The metadata that each plugin gave each file in each session. The store keeps only the first
 * saver's, which another session must not see.
 */
export interface Notes {
  /** The first note on a file stays. */
  add(key: NoteKey, refs: readonly MediaRef[]): Promise<void>;
  /** Whether the file has a note and the session can still read it. */
  holds(key: NoteKey, id: string): Promise<boolean>;
  /** The noted files that the session can still read, oldest first. */
  list(key: NoteKey): Promise<MediaRef[]>;
  copy(fromSessionId: string, toSessionId: string): Promise<void>;
  release(sessionId: string): Promise<void>;
}

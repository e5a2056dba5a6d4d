import type { MediaRef, Metadata } from '../../sdk/index.js';

export interface PluginInSession {
  sessionId: string;
  pluginId: string;
}

/**
 * The metadata that each plugin gave each file in each session. The store keeps only the first
 * saver's, which another session must not see.
 */
export interface PluginFileMetadata {
  /** The first note on a file stays. */
  add(key: PluginInSession, refs: readonly MediaRef[]): Promise<void>;
  /** Whether the file has a note, is not known to be damaged, and the session can still read it. */
  holds(key: PluginInSession, id: string): Promise<boolean>;
  /** The noted files that the session can still read and that match the filter, oldest first. */
  list(key: PluginInSession, filter?: Readonly<Metadata>): Promise<MediaRef[]>;
  copy(fromSessionId: string, toSessionId: string): Promise<void>;
  release(sessionId: string): Promise<void>;
}

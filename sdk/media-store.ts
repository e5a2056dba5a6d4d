/** Free-form JSON that describes a file. */
export type Metadata = Record<string, unknown>;

/** A durable pointer to stored bytes. Keep this in records, never the bytes. */
export interface MediaRef {
  /** The SHA-256 of the content: 64 lowercase hex digits. */
  id: string;
  mime: string;
  /** Length in bytes. */
  size: number;
  /** A short-lived address for display. It is never stored. */
  url?: string;
  meta?: Metadata;
}

/** What a store knows about a file, without its metadata. */
export interface MediaAssetLookup {
  id: string;
  mime: string;
  size: number;
  /** The first session that claimed the file, until that session is released. */
  ownerSessionId: string | null;
  ownerPluginId: string | null;
}

/** A stored file, with the metadata of its first save. */
export interface MediaAssetRecord extends MediaAssetLookup {
  /** ISO 8601. */
  createdAt: string;
  meta?: Metadata;
}

/** One session's reference to one file. */
export interface MediaRefRecord {
  mediaId: string;
  sessionId: string;
  /** The plugin that made the reference first. */
  pluginId: string | null;
  /** ISO 8601. */
  createdAt: string;
}

/** A session, and optionally the plugin that acts for it. */
export interface MediaHolder {
  sessionId: string;
  pluginId?: string;
}

/** A session's claim on a file: ownership if the file has no owner yet, and a reference. */
export interface MediaClaim extends MediaHolder {
  id: string;
}

/** Byte offsets, both inclusive, as in an HTTP `Range` header. */
export interface ByteRange {
  start: number;
  /** Default: the last byte. */
  end?: number;
}

/** Which unprotected files a cleanup deletes. A file goes when any one rule selects it. */
export interface MediaLifecyclePolicy {
  /** Only plan. True unless set to false. */
  dryRun?: boolean;
  /** Select files created at or before `now - maxAgeMs`. */
  maxAgeMs?: number;
  /** Keep this many bytes of the newest unprotected files, and select the older ones. */
  keepRecentBytes?: number;
  /** Select the oldest files until the store, protected files included, is no larger than this. */
  maxBytes?: number;
  /** Keep every file that is not listed here. */
  onlyIds?: readonly string[];
  /** Also release old references whose session id has this prefix, which must contain a colon. */
  expireRefs?: { sessionIdPrefix: string; maxAgeMs: number };
  /** Default: the current time. */
  now?: Date;
}

/** What a cleanup deleted or, in a dry run, would delete. */
export interface MediaCleanupResult {
  scanned: number;
  protected: number;
  /** Files that remain, the protected ones included. */
  retained: number;
  deleted: number;
  totalBytes: number;
  bytesDeleted: number;
  bytesRetained: number;
  protectedIds: string[];
  deletedIds: string[];
  expiredRefs: MediaRefRecord[];
}

/** Content-addressed storage, with a record of which sessions need each file. */
export interface MediaStore {
  /**
   * Stores content under its hash. If it is there already, the first type and metadata stay.
   * `initialRef` is recorded in the same step that makes the file visible, and sets no owner.
   */
  put(
    blob: Uint8Array | Blob | ReadableStream<Uint8Array>,
    mime: string,
    meta?: object,
    initialRef?: MediaHolder,
  ): Promise<MediaRef>;
  /** Fails with `NOT_FOUND` for an unknown id. */
  get(ref: MediaRef): Promise<Uint8Array | Blob>;
  exists(id: string): Promise<boolean>;
  /** Removes the file and every reference to it. An unknown id is no error. */
  delete(id: string): Promise<void>;
  lookup(id: string): Promise<MediaAssetLookup | null>;
  /** Sets the owner, unless the file has one. Fails with `NOT_FOUND` for an unknown id. */
  recordOwnership(id: string, ownerSessionId: string, ownerPluginId?: string): Promise<void>;
  /** Lets a session read the file. Repeating it changes nothing. Fails with `NOT_FOUND` for an unknown id. */
  addRef(id: string, sessionId: string, pluginId?: string): Promise<void>;
  /** Records every claim or none. Fails whole with `NOT_FOUND` if one id is unknown. */
  claimAssets(claims: readonly MediaClaim[]): Promise<void>;
  /** Drops one reference. The bytes and the owner stay. */
  removeRef(id: string, sessionId: string): Promise<void>;
  /** Drops all of a session's ownership and references in one step. The bytes stay. */
  releaseSession(sessionId: string): Promise<void>;
  /** True for the owner, and for a session that holds a reference. */
  isReferencedBy(id: string, sessionId: string): Promise<boolean>;
  listAssets(): Promise<readonly MediaAssetRecord[]>;
  /** The files that a session owns whose metadata holds every pair of `filter`, compared with `===`. */
  listByMetadata(sessionId: string, filter: Readonly<Metadata>): Promise<readonly MediaAssetRecord[]>;
  listRefs(): Promise<readonly MediaRefRecord[]>;
  /** Deletes what the policy selects, except `protectedIds` and whatever is claimed at that moment. */
  cleanup(protectedIds: ReadonlySet<string>, policy?: MediaLifecyclePolicy): Promise<MediaCleanupResult>;
  /** Absent where the backend can only read a file whole. */
  openReadStream?(ref: MediaRef, range?: ByteRange): Promise<ReadableStream<Uint8Array>>;
  /** May be called twice. */
  close?(): void | Promise<void>;
}

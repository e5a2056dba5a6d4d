import type { FileStore } from '../../../sdk/file-store.js';
import type { MediaRef } from '../../../sdk/media-store.js';
import { isPlainId } from '../../core/validation/plain-id.js';
import {
  type CacheDiagnostic,
  clearCache,
  createDisplayCache,
  essenceOf,
  hasContentOf,
  hasShapeOf,
} from './display-cache.js';

/**
 * Why a file is not shown. `missing` also covers a file of another session, `denied` is a refused
 * credential, and `mismatch` means that the server's bytes are not the ones that the ref describes.
 */
export type UnavailableReason = 'missing' | 'denied' | 'mismatch' | 'unreachable';

const PICTURE = `<svg xmlns="http://www.w3.org/2000/svg" width="320" height="240" viewBox="0 0 320 240">
<rect width="320" height="240" fill="#888" fill-opacity=".14"/>
<path d="M138 82h44v36h-44zM132 124l56-48" fill="none" stroke="#808080" stroke-width="3" stroke-linejoin="round"/>
<text x="160" y="156" text-anchor="middle" font-family="sans-serif" font-size="16" fill="#808080">Media unavailable</text>
</svg>`;

/** A picture that says "Media unavailable", as a `data:` URL. It suits light and dark pages. */
export const UNAVAILABLE_URL: string = `data:image/svg+xml,${encodeURIComponent(PICTURE)}`;

class Unavailable extends Error {
  constructor(readonly reason: UnavailableReason) {
    super(`The media is unavailable: ${reason}.`);
  }
}

function accepted(response: Response): Response {
  if (response.ok) return response;
  if (response.status === 401) throw new Unavailable('denied');
  throw new Unavailable([400, 403, 404, 409].includes(response.status) ? 'missing' : 'unreachable');
}

const INERT_TYPE = /^(image|audio|video)\/(?!.*\+xml$)/;

export function dataUrlOf(blob: Blob): Promise<string> {
  const reader = new FileReader();
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/**
 * An object URL has the page's origin and none of the server's headers, so opening one of SVG or HTML would
 * run its scripts as the page. SVG becomes a `data:` URL, which has no origin, and documents become downloads.
 */
async function displayUrlOf(blob: Blob): Promise<string> {
  const type = essenceOf(blob.type);
  if (type === 'image/svg+xml') return dataUrlOf(blob);
  return URL.createObjectURL(
    blob.slice(0, blob.size, INERT_TYPE.test(type) ? type : 'application/octet-stream'),
  );
}

const MAX_CACHE_BYTES = 512 * 1024 * 1024;

/** Options of {@link createMediaClient}. */
export interface MediaClientOptions {
  /** Where the routes of `createHttpApp` are mounted. Default: the root of the page's origin. */
  baseUrl?: string;
  /** Gives a session's owner token, where the deployment asks for one. */
  ownerToken?: (sessionId: string) => string | undefined | Promise<string | undefined>;
  /** In a page with no server: the store that `mediaUrl` reads, such as `createOpfsFileStore()`. */
  files?: FileStore;
  /** The size of the display cache, beyond which its oldest files are removed. Default 512 MiB. */
  maxCacheBytes?: number;
  /** Hears faults of the display cache, none of which stops a file from showing. */
  onDiagnostic?: (diagnostic: CacheDiagnostic) => void;
}

/** A file that is ready to show, or the placeholder in its stead. */
export interface DisplayMedia {
  /** For a `src` or an `href`. It does not expire. */
  url: string;
  source: 'cache' | 'network' | 'placeholder';
  /** Why `url` is the placeholder. Absent when it is the file. */
  unavailable?: UnavailableReason;
  /** Frees the bytes behind `url`. Call it when the element goes. */
  release(): void;
}

/** Turns refs and attachment ids into URLs that a page can show. */
export interface MediaClient {
  /** Asks the server whether the session may read the file, then tries the cache. Rejects only on abort. */
  resolve(sessionId: string, ref: MediaRef, options?: { signal?: AbortSignal }): Promise<DisplayMedia>;
  /** An attachment's URL, fetched once. A failure gives {@link UNAVAILABLE_URL}, and the next call tries again. */
  mediaUrl(fileId: string): Promise<string>;
  /** Frees the bytes behind `mediaUrl(fileId)`. */
  releaseMediaUrl(fileId: string): void;
  /** Removes these files from the display cache, or all of them. Rejects if the database fails. */
  clearCache(ids?: readonly string[]): Promise<void>;
  /** Releases every URL given so far. */
  close(): void;
}

function placeholderFor(error: unknown): DisplayMedia {
  const unavailable = error instanceof Unavailable ? error.reason : 'unreachable';
  return { url: UNAVAILABLE_URL, source: 'placeholder', unavailable, release() {} };
}

/** `allowed` is the gate here, as it is on the server's route. */
async function readAttachment(files: FileStore, fileId: string): Promise<Blob> {
  const file = await files.get(fileId);
  if (!file?.allowed) throw new Unavailable('missing');
  const chunks: BlobPart[] = [];
  for await (const chunk of file.stream()) chunks.push(chunk as Uint8Array<ArrayBuffer>);
  return new Blob(chunks, { type: file.mimeType });
}

/** A client for one server. All the clients of a page share one display cache and its connection. */
export function createMediaClient(options: MediaClientOptions = {}): MediaClient {
  const { baseUrl = '', ownerToken = () => undefined, onDiagnostic = () => {} } = options;
  const base = baseUrl.replace(/\/$/, '');
  const cache = createDisplayCache(options.maxCacheBytes ?? MAX_CACHE_BYTES, onDiagnostic);
  const shown = new Set<string>();
  const attachments = new Map<string, Promise<string>>();

  function release(url: string): void {
    shown.delete(url);
    URL.revokeObjectURL(url);
  }

  /** Asking is the access check: the server signs only for a session that may read the file. */
  async function sign(sessionId: string, { id }: MediaRef, signal?: AbortSignal): Promise<string> {
    const token = await ownerToken(sessionId);
    const path = `/api/sessions/${encodeURIComponent(sessionId)}/media-token?${new URLSearchParams({ id })}`;
    const headers = token ? { authorization: `Bearer ${token}` } : undefined;
    const response = accepted(await fetch(base + path, { headers, signal, cache: 'no-store' }));
    return base + ((await response.json()) as { url: string }).url;
  }

  /** Renews `url` once, should it have expired. */
  async function download(
    url: string,
    sessionId: string,
    ref: MediaRef,
    signal?: AbortSignal,
  ): Promise<Blob> {
    // Every signed URL is new, so the browser's own cache would only hold copies that nothing reads.
    const get = (signed: string): Promise<Response> => fetch(signed, { signal, cache: 'no-store' });
    let response = await get(url);
    if (response.status === 401) response = await get(await sign(sessionId, ref, signal));
    const blob = await accepted(response).blob();
    if (hasShapeOf(blob, ref) && (await hasContentOf(blob, ref))) return blob;
    throw new Unavailable('mismatch');
  }

  async function load(sessionId: string, ref: MediaRef, signal?: AbortSignal): Promise<DisplayMedia> {
    const signed = await sign(sessionId, ref, signal);
    const cached = await cache.read(ref);
    const blob = cached ?? (await download(signed, sessionId, ref, signal));
    // Not awaited: a slow disk must not hold up the picture, and a later read queues behind this write.
    if (!cached) void cache.write(ref, blob);
    const url = await displayUrlOf(blob);
    shown.add(url);
    return { url, source: cached ? 'cache' : 'network', release: () => release(url) };
  }

  function fetchAttachment(fileId: string): Promise<string> {
    const reading = options.files
      ? readAttachment(options.files, fileId)
      : fetch(`${base}/media/${encodeURIComponent(fileId)}`).then((response) => accepted(response).blob());
    const url: Promise<string> = reading.then(displayUrlOf).catch(() => {
      if (attachments.get(fileId) === url) attachments.delete(fileId);
      return UNAVAILABLE_URL;
    });
    attachments.set(fileId, url);
    return url;
  }

  function releaseMediaUrl(fileId: string): void {
    void attachments.get(fileId)?.then(release);
    attachments.delete(fileId);
  }

  return {
    async resolve(sessionId, ref, { signal } = {}) {
      const media = await load(sessionId, ref, signal).catch(placeholderFor);
      if (!signal?.aborted) return media;
      media.release();
      throw signal.reason;
    },
    mediaUrl(fileId) {
      if (!isPlainId(fileId)) return Promise.resolve(UNAVAILABLE_URL);
      return attachments.get(fileId) ?? fetchAttachment(fileId);
    },
    releaseMediaUrl,
    clearCache,
    close() {
      for (const url of shown) release(url);
      for (const fileId of attachments.keys()) releaseMediaUrl(fileId);
    },
  };
}

import type { ByteRange, MediaAssetLookup, MediaRef, MediaStore } from '../../../sdk/index.js';
import { sessionFilesOf } from '../store/backend.js';
import { isMediaId, mediaNotFound } from '../validation/identifiers.js';
import { isPictureOrSound } from './file-type.js';

/** A stored file as one session knows it. */
export interface SessionFile extends MediaAssetLookup {
  /** Every type that the session gave it. `mime` is one of these or, where there is none, the store's. */
  ownTypes: string[];
  storedType: string;
}

/** Looks a file up for a session. A foreign file and a missing one give the same `NOT_FOUND`. */
export async function lookupFor(store: MediaStore, sessionId: string, id: string): Promise<SessionFile> {
  const asset = isMediaId(id) && (await store.lookup(id));
  if (!asset || !(asset.ownerSessionId === sessionId || (await store.isReferencedBy(id, sessionId)))) {
    throw mediaNotFound(id);
  }
  const ownTypes = (await sessionFilesOf(store)?.typesOf(sessionId, id)) ?? [];
  // A picture stays one, though the session also saved its bytes under another type.
  const mime = ownTypes.find(isPictureOrSound) ?? ownTypes[0] ?? asset.mime;
  return { ...asset, mime, ownTypes, storedType: asset.mime };
}

export async function readBytes(store: MediaStore, ref: MediaRef): Promise<Uint8Array> {
  const content = await store.get(ref);
  return content instanceof Uint8Array ? content : new Uint8Array(await content.arrayBuffer());
}

export async function readStream(
  store: MediaStore,
  ref: MediaRef,
  range?: ByteRange,
): Promise<ReadableStream<Uint8Array>> {
  if (store.openReadStream) return store.openReadStream(ref, range);
  const whole = new Blob([await store.get(ref)]);
  return whole.slice(range?.start, (range?.end ?? whole.size) + 1).stream();
}

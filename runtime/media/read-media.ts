import type { MediaAssetLookup, MediaRef, MediaStore } from '../../sdk/index.js';
import { mediaNotFound } from '../validation/identifiers.js';

/** Looks a file up for a session. A foreign file and a missing one give the same `NOT_FOUND`. */
export async function lookupFor(store: MediaStore, sessionId: string, id: string): Promise<MediaAssetLookup> {
  const asset = await store.lookup(id);
  if (asset && (asset.ownerSessionId === sessionId || (await store.isReferencedBy(id, sessionId)))) {
    return asset;
  }
  throw mediaNotFound(id);
}

export async function readBytes(store: MediaStore, ref: MediaRef): Promise<Uint8Array> {
  const content = await store.get(ref);
  return content instanceof Uint8Array ? content : new Uint8Array(await content.arrayBuffer());
}

export async function readStream(store: MediaStore, ref: MediaRef): Promise<ReadableStream<Uint8Array>> {
  return store.openReadStream ? store.openReadStream(ref) : new Blob([await store.get(ref)]).stream();
}

import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import type { MediaErrorCode, MediaHolder, MediaRef, MediaStore } from '../../../sdk/index.js';

/** What must hold, by name. Each rule starts from an empty store. */
export type Rules = Record<string, (store: MediaStore) => Promise<void>>;

export const UNKNOWN: MediaRef = { id: '0'.repeat(64), mime: 'text/plain', size: 1 };

export function putText(
  store: MediaStore,
  text: string,
  meta?: object,
  holder?: MediaHolder,
): Promise<MediaRef> {
  return store.put(new TextEncoder().encode(text), 'text/plain', meta, holder);
}

export async function contentOf(store: MediaStore, ref: MediaRef): Promise<Buffer> {
  const content = await store.get(ref);
  return content instanceof Blob ? buffer(content.stream()) : Buffer.from(content);
}

/** The contract promises no order, so lists are compared sorted. */
export function idsOf(items: readonly { id: string }[]): string[] {
  return items.map(({ id }) => id).sort();
}

export async function ownerOf(store: MediaStore, { id }: MediaRef): Promise<unknown[]> {
  const asset = await store.lookup(id);
  return [asset?.ownerSessionId, asset?.ownerPluginId];
}

/** The references to a file, as `session/plugin`. */
export async function holdersOf(store: MediaStore, { id }: MediaRef): Promise<string[]> {
  const refs = (await store.listRefs()).filter(({ mediaId }) => mediaId === id);
  return refs.map(({ sessionId, pluginId }) => `${sessionId}/${pluginId}`).sort();
}

export function assertRefused(call: () => unknown, code: MediaErrorCode): Promise<void> {
  return assert.rejects(async () => call(), { code });
}

import { randomUUID } from 'node:crypto';
import type { MediaRef, Metadata } from '../../../sdk/media-store.js';
import type { MediaFacts } from '../formats/inspection.js';
import { putPinned } from '../media/media-context.js';
import { readBytes } from '../media/read-media.js';
import { hasOwnMethods } from '../store/backend.js';
import type { WriteAhead } from '../store/bytes.js';
import { retryDuringOutage, type Services } from './services.js';

/** A checked file, on its way to wherever the call's results go. */
export interface FinishedFile extends MediaFacts {
  content(): Promise<Uint8Array | Blob>;
}

/** Where a call's files go: the store, or for the gateway, memory. */
export interface FileSink {
  /** Throws where a file could not be kept now, so that none is bought. */
  assertRoom(): Promise<void>;
  maxBytes: number;
  /** Gives nothing where the store cannot begin on a file that is still arriving. */
  writeAhead?(): WriteAhead | undefined;
  keep(file: FinishedFile, pin: string, meta: Metadata): Promise<MediaRef>;
  read(asset: MediaRef): Promise<Uint8Array>;
}

export async function bytesOf(file: FinishedFile): Promise<Uint8Array> {
  const content = await file.content();
  return content instanceof Blob ? new Uint8Array(await content.arrayBuffer()) : content;
}

/** Keeps files in the store, under a pin until a session claims them. */
export function storeSink(services: Services): FileSink {
  const { backend } = services;
  return {
    assertRoom: () => backend.capacity.assertCanKeep(),
    maxBytes: backend.capacity.maxFileBytes,
    writeAhead() {
      // A host's own put may change the bytes.
      if (!hasOwnMethods(backend.hostStore, 'put')) return undefined;
      try {
        return backend.bytes?.writeAhead?.();
      } catch {
        // The reply must still be read. If the trouble lasts, the put reports it.
        return undefined;
      }
    },
    async keep({ content, mime, measures }, pin, meta) {
      const stored = await retryDuringOutage(services, async () =>
        putPinned(backend, pin, await content(), mime, meta),
      );
      return { ...stored, meta: measures };
    },
    read: (asset) => readBytes(backend.store, asset),
  };
}

/** Holds one call's files in memory. */
export function memorySink(): FileSink {
  const held = new Map<string, Uint8Array>();
  return {
    assertRoom: async () => {},
    maxBytes: Infinity,
    async keep(file) {
      const bytes = await bytesOf(file);
      const id = randomUUID();
      held.set(id, bytes);
      return { id, mime: file.mime, size: bytes.length, meta: file.measures };
    },
    read: async ({ id }: MediaRef) => held.get(id) as Uint8Array,
  };
}

import { type ByteStore, bytesMissing, gather, sha256 } from './bytes.js';

/** A put briefly holds its file twice, so more than this endangers the process. */
const MAX_FILE_BYTES = 2 * 1024 ** 3;

export function createMemoryBytes(): ByteStore {
  const contents = new Map<string, Uint8Array>();

  function copyOf(id: string, start?: number, end?: number): Uint8Array {
    const content = contents.get(id);
    if (!content) throw bytesMissing(id);
    return content.slice(start, end);
  }

  return {
    inMemory: true,
    maxFileBytes: MAX_FILE_BYTES,
    async stage(source) {
      const content = await gather(source, MAX_FILE_BYTES);
      const id = sha256(content);
      return { id, size: content.length, publish: () => void contents.set(id, content), async finish() {} };
    },
    read: async (id) => copyOf(id),
    async stream(id, range) {
      const block = copyOf(id, range?.start, range && range.end + 1);
      return new ReadableStream({
        start(controller) {
          controller.enqueue(block);
          controller.close();
        },
      });
    },
    has: (id) => contents.has(id),
    remove: (id) => void contents.delete(id),
  };
}

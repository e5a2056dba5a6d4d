import { randomUUID } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import type { FileHandle, FileStore, InlineMedia } from 'mediawire/sdk';

export const MIB = 1024 * 1024;
export const pdf = Buffer.from('%PDF-1.4\n%%EOF\n');

export const base64 = (bytes: Uint8Array | string) => Buffer.from(bytes).toString('base64');

export function inline(
  type: InlineMedia['type'],
  mimeType: string,
  bytes: Uint8Array | string,
  name?: string,
) {
  return { type, mimeType, data: base64(bytes), ...(name && { name }) };
}

/** A file of `size` bytes whose content is not checked. */
export function blob(size: number, name = 'data.bin', fill = 0) {
  return inline('document', 'application/octet-stream', Buffer.alloc(size, fill), name);
}

export async function all<T>(items: AsyncIterable<T>) {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}

export function recordingLogger() {
  const lines: { level: string; fields: object; message: string }[] = [];
  const at = (level: string) => (fields: object, message: string) =>
    void lines.push({ level, fields, message });
  return { lines, logger: { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') } };
}

/** A host's own store: the required members and no more. */
export function hostFileStore(): FileStore {
  const files = new Map<string, FileHandle>();
  const named = (name: string, namespace?: string) =>
    [...files.values()].find((file) => file.name === name && file.namespace === namespace);
  return {
    async put(name, mimeType, data, options) {
      const bytes = data instanceof Uint8Array ? Buffer.from(data) : await buffer(data);
      const id = (name && named(name, options?.namespace)?.id) || randomUUID();
      const described = {
        ...options,
        id,
        name,
        mimeType,
        size: bytes.length,
        createdAt: new Date().toISOString(),
      };
      const file = {
        ...described,
        async *stream() {
          yield bytes;
        },
      };
      files.set(id, file);
      return file;
    },
    get: async (id) => files.get(id) ?? null,
    getByName: async (name, namespace) => named(name, namespace) ?? null,
    async *list(filter = {}) {
      const wanted = Object.entries(filter).filter(([, value]) => value !== undefined);
      yield* [...files.values()].filter((file) =>
        wanted.every(([key, value]) => Reflect.get(file, key) === value),
      );
    },
    delete: async (id) => void files.delete(id),
  };
}

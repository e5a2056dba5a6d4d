import { z } from 'zod';
import type { Logger, MediaContext, MediaRef, Metadata } from '../../../sdk/index.js';
import type { Abortable } from '../concurrency/abortable.js';
import type { Transport } from '../net/contract.js';
import type { Backend } from '../store/backend.js';
import { gather } from '../store/bytes.js';
import { filterByMetadata } from '../store/metadata.js';
import { withPin } from '../store/pins.js';
import { mediaIdSchema, mimeSchema } from '../validation/identifiers.js';
import { parseInput } from '../validation/parse-input.js';
import { type Caller, claim } from './caller.js';
import { headOf, sharedType } from './file-type.js';
import { ingestOptionsSchema, ingestUrl } from './ingest-url.js';
import {
  isFirstSaver,
  pluginMetadata,
  provenanceOf,
  withoutProvenance,
  withProvenance,
} from './provenance.js';
import { lookupFor, readBytes } from './read-media.js';

export type Content = Uint8Array | Blob | ReadableStream<Uint8Array>;

export const contentSchema = z.custom<Content>(
  (value) => value instanceof Uint8Array || value instanceof Blob || value instanceof ReadableStream,
  'must be a Uint8Array, a Blob or a ReadableStream',
);

const refSchema = z.object({ id: mediaIdSchema });

/** Stores content under a pin, and gives its ref with the caller's type. A third-party store is not promised to take a stream. */
export async function putPinned(
  { store, bytes }: Backend,
  pin: string,
  content: Content,
  mime: string,
  meta?: Metadata,
): Promise<MediaRef> {
  parseInput(mimeSchema, mime, 'The type');
  const accepted = content instanceof ReadableStream && !bytes ? await gather(content) : content;
  const head = accepted instanceof ReadableStream ? undefined : await headOf(accepted);
  const { id, size } = await store.put(accepted, await sharedType(mime, head), meta, { sessionId: pin });
  // The stored type and metadata may be another session's.
  return { id, mime, size };
}

export function createMediaContext(
  { backend, transport, logger }: { backend: Backend; transport: Transport; logger: Logger },
  caller: Caller,
): Omit<MediaContext, 'transform'> {
  const { store, fileMetadata } = backend;
  const { session, pluginId } = caller;
  const isBuiltIn = backend.catalog !== undefined;

  async function keep(
    guard: Abortable,
    given: unknown,
    fill: (save: (content: Content, mime: string) => Promise<MediaRef>) => Promise<MediaRef>,
  ): Promise<MediaRef> {
    const meta = { ...pluginMetadata(given), pluginId };
    const stored = (mime: string): Metadata =>
      isBuiltIn ? meta : withProvenance(meta, { session: session.id, mime });
    return withPin(store, logger, async (pin) => {
      const ref = {
        ...(await fill((content, mime) => putPinned(backend, pin, content, mime, stored(mime)))),
        meta,
      };
      await claim(backend, caller, guard, [ref]);
      return ref;
    });
  }

  /** A third-party store can be older than its ledger. */
  async function fromBeforeLedger(): Promise<MediaRef[]> {
    const owned = await store.listByMetadata(session.id, { pluginId });
    return owned
      .filter((file) => isFirstSaver(backend, session.id, file))
      .flatMap(({ id, mime, size, meta }) => {
        const origin = provenanceOf(meta);
        return origin?.part ? [] : [{ id, mime: origin?.mime ?? mime, size, meta: withoutProvenance(meta) }];
      });
  }

  return {
    put: (bytes, mime, meta) =>
      caller.perform(undefined, async (guard) => {
        const content = parseInput(contentSchema, bytes, 'The content');
        return keep(guard, meta, (save) => save(content, mime));
      }),

    get: (ref) =>
      caller.perform(undefined, async () => {
        const { id } = parseInput(refSchema, ref, 'The MediaRef');
        await session.current();
        return readBytes(store, await lookupFor(store, session.id, id));
      }),

    async ingestUrl(url, given = {}) {
      const options = parseInput(ingestOptionsSchema, given, 'The options of ingestUrl');
      const address = parseInput(z.url(), String(url).trim(), 'The address');
      return caller.perform(options.signal, (guard) =>
        keep(guard, options.meta, (save) =>
          ingestUrl(transport, address, { ...options, signal: guard.signal }, save),
        ),
      );
    },

    list: (filter = {}) =>
      caller.perform(undefined, async () => {
        await session.current();
        const noted = await fileMetadata.list({ sessionId: session.id, pluginId }, filter);
        if (isBuiltIn) return noted;
        const earlier = await fromBeforeLedger();
        const ids = new Set(earlier.map(({ id }) => id));
        return [...filterByMetadata(earlier, filter), ...noted.filter(({ id }) => !ids.has(id))];
      }),
  };
}

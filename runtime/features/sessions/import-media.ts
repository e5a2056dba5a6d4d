import { openAsBlob } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { MediaError, messageOf } from '../../../sdk/errors.js';
import type { MediaRef, Metadata } from '../../../sdk/index.js';
import { type LiveSession, labelFiles } from '../../core/media/caller.js';
import { headOf, trueType } from '../../core/media/file-type.js';
import { putPinned } from '../../core/media/media-context.js';
import { pluginMetadata } from '../../core/media/provenance.js';
import type { Backend } from '../../core/store/backend.js';
import { pinFor, releasePin } from '../../core/store/pins.js';
import { idsIn } from '../../core/validation/find-refs.js';
import { identifierSchema, mimeSchema } from '../../core/validation/identifiers.js';
import { parseInput } from '../../core/validation/parse-input.js';
import type { SessionStores } from './live-session.js';

const MAX_FILES = 50_000;

/** One file for `session.importMedia`. */
export interface ImportFile {
  /** The key of its record, such as `portraits/mara.png`. */
  name: string;
  bytes: Uint8Array | Blob;
  /** Default: read from the bytes. */
  mime?: string;
  meta?: Metadata;
}

/** A folder, which is read with its subfolders but without hidden files and links, or the files themselves. */
export type ImportSource = string | readonly ImportFile[];

const filesSchema = z
  .array(
    z.strictObject({
      name: identifierSchema,
      bytes: z.union([z.instanceof(Uint8Array), z.instanceof(Blob)]),
      mime: mimeSchema.optional(),
      meta: z.record(z.string(), z.unknown()).optional(),
    }),
  )
  .max(MAX_FILES)
  .refine((files) => new Set(files.map(({ name }) => name)).size === files.length, 'two files have one name');

async function* filesIn(folder: string, prefix = ''): AsyncIterable<ImportFile> {
  const entries = await readdir(folder, { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (entry.name.startsWith('.')) continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) yield* filesIn(path, `${prefix}${entry.name}/`);
    else if (entry.isFile()) yield { name: `${prefix}${entry.name}`, bytes: await openAsBlob(path) };
  }
}

async function readFolder(folder: string): Promise<ImportFile[]> {
  const files: ImportFile[] = [];
  try {
    for await (const file of filesIn(folder)) if (files.push(file) > MAX_FILES) break;
  } catch (cause) {
    const message = `The folder cannot be read (${messageOf(cause)}). Check its path.`;
    throw new MediaError('INVALID_REQUEST', message, { cause });
  }
  return files;
}

async function typeOf({ name, bytes }: ImportFile): Promise<string> {
  return trueType(await headOf(bytes), /\.svg$/i.test(name) ? 'image/svg+xml' : undefined);
}

/** Stores the files under `pin`, and gives their refs by name. */
export async function stageFiles(
  backend: Backend,
  pin: string,
  source: ImportSource,
): Promise<Map<string, MediaRef>> {
  const given = typeof source === 'string' ? await readFolder(source) : source;
  const files = parseInput(filesSchema, given, 'The import');
  const refs = new Map<string, MediaRef>();
  for (const file of files) {
    const meta = { name: file.name, ...pluginMetadata(file.meta) };
    const ref = await putPinned(backend, pin, file.bytes, file.mime ?? (await typeOf(file)), meta);
    refs.set(file.name, { ...ref, meta });
  }
  return refs;
}

export const DEFAULT_IMPORT_COLLECTION = 'imports';

/** Names the pin of each import whose records were written but whose claim failed. */
const KEPT_PINS = 'mediawire:kept-pins';

/** Above this a sync keeps every reference, since it cannot tell which are unused. */
const MAX_SCANNED_ROWS = 200_000;

/** Runs under the session's lock, and gives the ids that the collection held before. */
export async function writeIndex(
  { directory }: SessionStores,
  sessionId: string,
  collection: string,
  refs: ReadonlyMap<string, MediaRef>,
): Promise<string[]> {
  const before = await directory.records(sessionId, { collection });
  await directory.write(sessionId, [
    ...before.filter(({ key }) => !refs.has(key)).map(({ key }) => ({ collection, key })),
    ...[...refs].map(([key, value]) => ({ collection, key, value })),
  ]);
  return idsIn(before);
}

export async function claimImported(
  { backend: { store, sessionFiles, labels } }: SessionStores,
  sessionId: string,
  refs: ReadonlyMap<string, MediaRef>,
): Promise<void> {
  const files = [...refs.values()];
  const ids = new Set(files.map(({ id }) => id));
  const newIds = new Set<string>();
  for (const id of ids) if (!(await store.isReferencedBy(id, sessionId))) newIds.add(id);
  await sessionFiles.addImported(sessionId, files, newIds);
  await store.claimAssets([...ids].map((id) => ({ id, sessionId })));
  await labels.add(sessionId, labelFiles(files));
}

/** Lets go of those files that no record or job names, and that the session holds only because of an import. */
async function dropUnused(stores: SessionStores, sessionId: string, ids: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  const { store, sessionFiles, jobs } = stores.backend;
  const rows = await stores.directory.records(sessionId, { limit: MAX_SCANNED_ROWS + 1 });
  if (rows.length > MAX_SCANNED_ROWS) return;
  const used = new Set([...idsIn(rows), ...(await jobs.namedFiles(sessionId))]);
  for (const id of ids) {
    if (used.has(id) || !(await sessionFiles.isOnlyImported(sessionId, id))) continue;
    await store.removeRef(id, sessionId);
    await sessionFiles.disown(sessionId, id);
  }
}

async function releaseKeptPins(stores: SessionStores, sessionId: string, collection: string): Promise<void> {
  const { directory, backend, logger } = stores;
  for (const { key, value } of await directory.records(sessionId, { collection: KEPT_PINS })) {
    if (value !== collection || !(await releasePin(backend.store, key, logger))) continue;
    await directory.write(sessionId, [{ collection: KEPT_PINS, key }]);
  }
}

/** Makes a collection list exactly these files. */
export async function syncMedia(
  stores: SessionStores,
  session: LiveSession,
  source: ImportSource,
  collection: string,
): Promise<Record<string, MediaRef>> {
  const { directory, backend, logger } = stores;
  const pin = pinFor();
  let unclaimed = false;
  try {
    const refs = await stageFiles(backend, pin, source);
    await session.whileCurrent(async () => {
      const before = await writeIndex(stores, session.id, collection, refs);
      unclaimed = true;
      await claimImported(stores, session.id, refs).catch(async (error: unknown) => {
        await directory.write(session.id, [{ collection: KEPT_PINS, key: pin, value: collection }]);
        throw error;
      });
      unclaimed = false;
      await releaseKeptPins(stores, session.id, collection);
      const kept = new Set([...refs.values()].map(({ id }) => id));
      const gone = before.filter((id) => !kept.has(id));
      await dropUnused(stores, session.id, gone);
    });
    return Object.fromEntries(refs);
  } finally {
    // Records that name unclaimed files keep the pin until the import is repeated.
    if (!unclaimed) await releasePin(backend.store, pin, logger);
  }
}

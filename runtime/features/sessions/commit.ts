import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import type { DataContext, MediaStore } from '../../../sdk/index.js';
import type { Abortable } from '../../core/concurrency/abortable.js';
import { baseMime } from '../../core/formats/mime.js';
import type { Caller, LiveSession } from '../../core/media/caller.js';
import { UNKNOWN_TYPE } from '../../core/media/file-type.js';
import { lookupFor, type SessionFile } from '../../core/media/read-media.js';
import type { RecordChange } from '../../core/store/session-directory.js';
import { findRefs } from '../../core/validation/find-refs.js';
import { identifierSchema, mimeSchema } from '../../core/validation/identifiers.js';
import { parseInput } from '../../core/validation/parse-input.js';
import { plainJson } from '../../core/validation/plain-json.js';
import type { SessionStores } from './live-session.js';

const MAX_CHANGES = 100_000;
const COMMIT_LIMITS = { maxLength: 32 * 1024 * 1024, maxDepth: 128 };

const changesSchema = z
  .array(
    z.strictObject({ collection: identifierSchema, key: identifierSchema, value: z.unknown().optional() }),
  )
  .max(MAX_CHANGES);

/** The file's type that a ref names, as it was first spelt. */
function committedType({ ownTypes, storedType }: SessionFile, given: string): string | undefined {
  if (ownTypes.includes(given)) return given;
  const isNamed = (type: string): boolean => baseMime(type) === baseMime(given);
  if (ownTypes.length > 0) return [...ownTypes, baseMime(storedType)].find(isNamed);
  // For a file that is older than its ledger, an unusual type is known only from the ref.
  if (storedType === UNKNOWN_TYPE) return mimeSchema.safeParse(given).data;
  return [storedType].find(isNamed);
}

/** Rewrites each ref in place from the store, or throws for the first that the session may not keep. */
export async function checkRefs(store: MediaStore, sessionId: string, value: unknown): Promise<void> {
  const assets = new Map<string, SessionFile>();
  for (const ref of findRefs(value)) {
    const id = ref.id.toLowerCase();
    const asset = assets.get(id) ?? (await lookupFor(store, sessionId, id));
    assets.set(id, asset);
    const mime = committedType(asset, ref.mime);
    if (!mime) {
      const problem = `The file ${id} is ${asset.mime}, and its MediaRef says otherwise`;
      throw new MediaError('INVALID_REQUEST', `${problem}. Commit the ref as it was returned.`);
    }
    Object.assign(ref, { id, mime, size: asset.size });
    delete ref.url;
  }
}

export async function commit(
  { directory, backend }: SessionStores,
  session: LiveSession,
  given: readonly RecordChange[],
  guard?: Abortable,
): Promise<void> {
  const checked = parseInput(changesSchema, given, 'The commit');
  const changes = plainJson(checked, 'The commit', COMMIT_LIMITS) as RecordChange[];
  await session.whileCurrent(async () => {
    await checkRefs(backend.store, session.id, changes);
    guard?.commit();
    await directory.write(session.id, changes);
  });
}

export async function readRecords<Value = unknown>(
  { directory }: SessionStores,
  session: LiveSession,
  collection: string,
  key?: string,
): Promise<{ key: string; value: Value }[]> {
  const query = { collection: parseInput(identifierSchema, collection, 'The collection'), key };
  const rows = await directory.records(session.id, query);
  // Checked after the read, so that a rebuilt session's records never pass for this one's.
  await session.current();
  return rows.map(({ key, value }) => ({ key, value: value as Value }));
}

export function createDataContext(
  stores: SessionStores,
  { session, pluginId, perform }: Caller,
): DataContext {
  const collection = `plugin:${pluginId}`;
  const write = (key: string, value: unknown): Promise<void> =>
    perform(undefined, (guard) => commit(stores, session, [{ collection, key, value }], guard));

  return {
    get: <Value>(key: string) =>
      perform(undefined, async () => {
        const name = parseInput(identifierSchema, key, 'The key');
        const [row] = await readRecords<Value>(stores, session, collection, name);
        return row?.value;
      }),
    set: write,
    delete: (key) => write(key, undefined),
    list: <Value>() => perform(undefined, () => readRecords<Value>(stores, session, collection)),
  };
}

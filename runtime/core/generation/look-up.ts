import { isDeepStrictEqual } from 'node:util';
import type { MediaAssetRecord, MediaRef } from '../../../sdk/index.js';
import type { Attempt } from '../ledger/ledger.js';
import type { Caller } from '../media/caller.js';
import { isFirstSaver, provenanceOf } from '../media/provenance.js';
import type { Backend } from '../store/backend.js';
import { pinFor, releasePin } from '../store/pins.js';
import type { SessionRecord } from '../store/session-directory.js';
import { type Delivery, type GenerationCall, keyOf, resultOf, type StoredResult } from './call.js';
import { fileCount } from './resolve.js';

/** Keeps only the measured size and duration, because the rest of the metadata may be another session's. */
function measured({ id, mime, size, meta: stored = {} }: MediaAssetRecord): MediaRef {
  const meta = provenanceOf(stored)?.measures ?? stored;
  const names = [
    ...(mime.startsWith('audio/') ? [] : ['width', 'height']),
    ...(mime.startsWith('image/') ? [] : ['durationMs']),
  ];
  const measures = names.filter((name) => typeof meta[name] === 'number').map((name) => [name, meta[name]]);
  return { id, mime, size, meta: Object.fromEntries(measures) };
}

/**
 * A file's stored metadata is its first saver's. A session that only brought the same bytes, by an import or a put,
 * must not hit on it, since that would confirm another session's prompt.
 */
async function ownResults(
  backend: Backend,
  { session, pluginId }: Caller,
  promptHash: string,
  files: readonly MediaAssetRecord[],
): Promise<readonly MediaAssetRecord[]> {
  if (files.length === 0) return files;
  const generated = await backend.fileMetadata.list({ sessionId: session.id, pluginId }, { promptHash });
  return files.filter((file) => {
    const isStoredByHost = provenanceOf(file.meta)?.batch === undefined;
    return (
      isStoredByHost || isFirstSaver(backend, session.id, file) || generated.some(({ id }) => id === file.id)
    );
  });
}

/** Finds a result that the ledger does not know, among the files that the session owns. */
async function findByMetadata({
  services,
  request,
  caller,
}: GenerationCall): Promise<StoredResult | undefined> {
  const count = fileCount(request);
  // A script's cues are not in the metadata, so its lines are found instead, and joined again.
  if (!caller || count === 0 || request.params.script) return undefined;
  const { backend } = services;
  const { promptHash, slot } = request;
  const owned = await backend.store.listByMetadata(caller.session.id, {
    promptHash,
    pluginId: caller.pluginId,
  });
  const usable = slot.reuse === 'shared' ? owned : await ownResults(backend, caller, promptHash, owned);

  // Files of two batches are never mixed. Those that a host stored itself count as one batch.
  const batches = new Map<string | undefined, { index: number; asset: MediaRef }[]>();
  for (const record of usable) {
    const { batch, index = 0 } = provenanceOf(record.meta) ?? {};
    batches.set(batch, [...(batches.get(batch) ?? []), { index, asset: measured(record) }]);
  }
  const whole = [...batches.values()].find((files) => files.length >= count);
  const assets = whole?.sort((a, b) => a.index - b.index).map(({ asset }) => asset);
  return assets && { assets: assets.slice(0, count), warnings: request.warnings };
}

/** A short batch is no hit. But it is paid for, so the next call gets one that nobody collected. */
async function findShortBatch(call: GenerationCall): Promise<Attempt | null> {
  if (fileCount(call.request) < 2) return null;
  const waitedMs = call.policy.mayBeRepeat ? Date.now() - call.askedAt : 0;
  const short = await call.services.backend.ledger.latestShortBatch(keyOf(call));
  return short && (short.pinned || short.ageMs + 1 < waitedMs) ? short : null;
}

/** The result of a look-up. At most one of `delivery`, `running` and `broken` is set. */
export interface Found {
  call: GenerationCall;
  delivery?: Delivery;
  /** An attempt to follow or to resume. */
  running?: Attempt;
  /** A result that has lost a file to deletion or damage. */
  broken?: StoredResult;
}

async function every<T>(items: readonly T[], test: (item: T) => Promise<boolean>): Promise<boolean> {
  return (await Promise.all(items.map(test))).every(Boolean);
}

/** It writes nothing, so that an estimate can use it. */
export async function lookUp(call: GenerationCall): Promise<Found> {
  const { caller } = call;
  if (!caller) return { call };
  const { ledger, store, fileMetadata } = call.services.backend;
  const attempt = (await ledger.find(keyOf(call))) ?? (await findShortBatch(call));
  const stored = attempt ? resultOf(attempt) : await findByMetadata(call);
  if (!stored) return { call, running: attempt ?? undefined };

  const owner = { sessionId: caller.session.id, pluginId: caller.pluginId };
  const held = await every(stored.assets, ({ id }) => fileMetadata.holds(owner, id));
  if (!held && !(await every(stored.assets, ({ id }) => store.exists(id)))) return { call, broken: stored };
  return { call, delivery: { ...stored, held, source: attempt?.pinned && !held ? 'resumed' : 'store' } };
}

/** Looks under each slot in turn. A result ends the search, so a hit on the first slot costs what it does with no chain. */
async function lookUpChain(chain: readonly GenerationCall[]): Promise<Found[]> {
  const found: Found[] = [];
  for (const call of chain)
    found.push(found.some(({ delivery }) => delivery) ? { call } : await lookUp(call));
  return found;
}

export async function lookUpAgain(chain: readonly Found[]): Promise<Found[]> {
  const found = await lookUpChain(chain.map(({ call }) => call));
  // Held files need no claim, so nothing else would notice that they are those of a later session with this id.
  await found.find(({ delivery }) => delivery?.held)?.call.caller?.session.current();
  return found;
}

/** Takes a broken result out of the cache, and records why, so that the next attempt can warn of it. */
export async function discardBroken({ call, broken }: Found): Promise<void> {
  if (!broken?.attempt) return;
  const { backend, logger } = call.services;
  const isGone = !(await every(broken.assets, async ({ id }) => (await backend.store.lookup(id)) !== null));
  await backend.ledger.retire(
    broken.attempt.id,
    isGone
      ? { code: 'NOT_FOUND', message: 'its file was deleted' }
      : { code: 'STORE_ERROR', message: 'its file was damaged' },
  );
  if (broken.attempt.pinned) await releasePin(backend.store, pinFor(broken.attempt.id), logger);
}

async function lookFirst(call: GenerationCall, session: SessionRecord): Promise<Found | undefined> {
  const held = await call.services.firstLook?.(keyOf(call), session);
  if (held === 'new') return (await findShortBatch(call)) ? undefined : { call };
  if (!held?.result) return undefined;
  const { result, warnings, ...row } = held;
  const attempt = { ...row, pinned: false };
  return { call, delivery: { ...result, warnings, attempt, held: true, source: 'store' } };
}

/**
 * Looks a request up under each slot of its chain. It first uses the cached session record, so that the usual hit or miss
 * takes one query. That query also checks that the record is current.
 */
export async function findRequest(
  caller: Caller | undefined,
  resolve: () => Promise<GenerationCall[]>,
): Promise<Found[]> {
  if (!caller) return lookUpChain(await resolve());
  const { session } = caller;
  const known = session.record;
  // The cached session record may be stale, so ignore a failure here and resolve again below.
  const chain = await resolve().catch(() => undefined);
  const first = chain?.[0] && (await lookFirst(chain[0], known));
  if (first) return first.delivery ? [first] : [first, ...(await lookUpChain(chain.slice(1)))];

  const hasSamePlugins = isDeepStrictEqual((await session.current()).plugins, known.plugins);
  return lookUpChain(chain && hasSamePlugins ? chain : await resolve());
}

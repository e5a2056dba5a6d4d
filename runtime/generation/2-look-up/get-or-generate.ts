import type { GeneratedRef, GenerateResult } from '../../../sdk/index.js';
import type { Abortable } from '../../concurrency/abortable.js';
import { claim } from '../../media/caller.js';
import { pinFor, releasePin } from '../../store/pins.js';
import { settle } from '../4-elect/elect-or-follow.js';
import { type Batch, type Delivery, describe, keyOf, type Order, type Services } from '../generation-call.js';
import type { Waiter } from './single-flight.js';

async function every<T>(items: readonly T[], test: (item: T) => Promise<boolean>): Promise<boolean> {
  return (await Promise.all(items.map(test))).every(Boolean);
}

/** Takes a batch out of the cache, with its pin. */
async function discard({ backend, logger }: Services, { attempt }: Batch): Promise<void> {
  if (!attempt) return;
  await backend.ledger.retire(attempt.id);
  if (attempt.pinned) await releasePin(backend.store, pinFor(attempt.id), logger);
}

/** A batch that was bought earlier, unless one of its files has been deleted since. */
export async function ifIntact(order: Order, batch: Batch): Promise<Delivery | undefined> {
  const { store, fileMetadata } = order.services.backend;
  const holder = { sessionId: order.caller.session.id, pluginId: order.caller.pluginId };
  const held = await every(batch.assets, ({ id }) => fileMetadata.holds(holder, id));
  if (held || (await every(batch.assets, ({ id }) => store.exists(id)))) return { ...batch, held };
  await discard(order.services, batch);
  return undefined;
}

/** Gets the result of a job that fits in one request. Its files are stored, but not yet claimed. */
export async function obtain(order: Order, waiter: Waiter): Promise<Delivery> {
  const { scope, pluginId, promptHash } = keyOf(order);
  const key = `${promptHash} ${pluginId} ${scope}`;
  for (let round = 0; ; round++) {
    const { result, paid } = await order.services.flights(key, waiter, (flight) => settle(order, flight));
    if (paid) return { ...result, held: false, usage: result.attempt?.usage ?? {} };
    const delivery = round === 0 ? await ifIntact(order, result) : { ...result, held: false };
    if (delivery) return delivery;
  }
}

/** Lets go of paid bytes that a session has claimed. If this fails, the next hit or cleanup does it. */
async function unpin({ backend, logger }: Services, { attempt }: Batch): Promise<void> {
  if (!attempt?.pinned || !(await releasePin(backend.store, pinFor(attempt.id), logger))) return;
  await backend.ledger.markCollected(attempt.id).catch(() => undefined);
}

/**
 * Claims a result for the caller in one step, and only then releases the pins of the batches that it
 * was made from. If the claim fails they stay, and the next call collects.
 */
export async function collect(
  order: Order,
  guard: Abortable,
  delivery: Delivery,
  sources: readonly Batch[] = [delivery],
): Promise<GenerateResult> {
  const { services, caller, job } = order;
  const { assets, parts = [], warnings, usage, held } = delivery;
  const refs: GeneratedRef[] = assets.map((asset) => ({ ...asset, meta: describe(order, asset.meta) }));

  if (!held) {
    const partIds = parts.flatMap(({ assetIds }) => assetIds);
    const present = await Promise.all(partIds.map((id) => services.backend.store.exists(id)));
    const kept = partIds.filter((_, index) => present[index]);
    await claim(services.backend, caller, guard, refs, kept);
  }
  for (const source of sources) await unpin(services, source);
  return {
    refs,
    warnings: [...warnings],
    cached: !usage,
    source: usage ? 'provider' : 'store',
    slot: job.slot.name,
    promptHash: job.promptHash,
    ...(usage && { usage }),
  };
}

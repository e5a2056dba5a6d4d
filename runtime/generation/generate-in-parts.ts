import { setMaxListeners } from 'node:events';
import type { GenerateResult, MediaRef, Progress } from '../../sdk/index.js';
import type { Abortable } from '../concurrency/abortable.js';
import { checkMedia } from '../formats/check-media.js';
import { createAudioJoiner } from '../formats/join-audio.js';
import { putPinned } from '../media/media-context.js';
import { withProvenance } from '../media/provenance.js';
import { readBytes } from '../media/read-media.js';
import { withPin } from '../store/pins.js';
import { fileCount, type Job } from './1-resolve/resolve-request.js';
import { findByMetadata } from './2-look-up/find-by-metadata.js';
import { collect, ifIntact, obtain } from './2-look-up/get-or-generate.js';
import type { Waiter } from './2-look-up/single-flight.js';
import { allFinished, sumUsage } from './5-attempt/check-outputs.js';
import { batchOf, type Delivery, describe, draftOf, keyOf, newLease, type Order } from './generation-call.js';

/** Gives each part a listener, and reports for the whole: its furthest phase, and the mean percentage. */
function combineProgress(
  count: number,
  report: Waiter['onProgress'],
): (part: number, progress: Progress) => void {
  const percents = new Array<number>(count).fill(0);
  let last: Progress | undefined;
  return (part, { phase, percent = 0 }) => {
    percents[part] = phase === 'saving' ? 100 : percent;
    const mean = Math.floor(percents.reduce((sum, value) => sum + value) / count);
    const early = phase === 'queued' || phase === 'submitted';
    const isNews = early
      ? !last || (last.phase === 'queued' && phase === 'submitted')
      : mean !== last?.percent;
    if (!isNews) return;
    last = early ? { phase } : { phase: 'polling', percent: mean };
    report(last);
  };
}

/** Joins the parts in order as they finish, so that a listener need not wait for the last. */
async function joinSpeech(
  order: Order,
  waiter: Waiter,
  arrivals: readonly Promise<Delivery>[],
  pin: string,
): Promise<MediaRef[]> {
  const { backend } = order.services;
  const joiner = createAudioJoiner();
  for (const arrival of arrivals) {
    for (const asset of (await arrival).assets) {
      const bytes = joiner.add({ bytes: await readBytes(backend.store, asset), mime: asset.mime });
      waiter.onAudio?.({ mime: asset.mime, bytes });
    }
  }
  waiter.signal.throwIfAborted();
  const joined = joiner.finish();
  const { bytes, mime, measures } = await checkMedia('audio', joined.bytes, joined.mime);
  const meta = withProvenance(describe(order, measures), { session: order.caller.session.id, batch: pin });
  return [{ ...(await putPinned(backend, pin, bytes, mime, meta)), meta: measures }];
}

/** Makes the next call a plain hit. It costs nothing, and without it the parts are only joined again. */
async function remember(order: Order, { assets, parts, warnings }: Delivery): Promise<void> {
  const { ledger } = order.services.backend;
  const lease = newLease(order.services);
  const unsent = await ledger.find(keyOf(order));
  if (unsent && unsent.state !== 'queued') return;
  const row = await (unsent ? ledger.takeOver(unsent.id, lease) : ledger.open(draftOf(order), lease));
  if (row)
    await ledger.update(row.id, lease, { state: 'done', holder: null, result: { assets, parts }, warnings });
}

/** The whole, if it exists or was sent as one request under other limits. */
async function findWhole(order: Order, waiter: Waiter): Promise<Delivery | undefined> {
  const row = await order.services.backend.ledger.find(keyOf(order));
  const batch = row ? batchOf(row) : await findByMetadata(order);
  if (batch) return ifIntact(order, batch);
  return row && row.state !== 'queued' ? obtain(order, waiter) : undefined;
}

/** Each part is bought, followed or found by itself. All run to their end, so a retry pays only for the failed. */
export async function generateInParts(
  order: Order,
  jobs: readonly Job[],
  waiter: Waiter,
  guard: Abortable,
): Promise<GenerateResult> {
  const found = await findWhole(order, waiter);
  if (found) return collect(order, guard, found);

  const { backend, logger } = order.services;
  const report = combineProgress(jobs.length, waiter.onProgress);
  setMaxListeners(0, waiter.signal);
  const arrivals = jobs.map((job, index) =>
    obtain(
      { ...order, job, isPart: true },
      { signal: waiter.signal, onProgress: (step) => report(index, step) },
    ),
  );

  return withPin(backend.store, logger, async (pin) => {
    const bought = allFinished(arrivals);
    const joining = order.job.slot.kind === 'speech' ? joinSpeech(order, waiter, arrivals, pin) : undefined;
    await Promise.allSettled([bought, joining]);
    const parts = await bought;
    const paid = parts.filter(({ usage }) => usage);
    const whole: Delivery = {
      assets: (await joining) ?? parts.flatMap(({ assets }) => assets),
      parts: parts.map(({ assets }) => ({ assetIds: assets.map(({ id }) => id) })),
      warnings: [...new Set(parts.flatMap(({ warnings }) => warnings))],
      usage: paid.length > 0 ? sumUsage(paid.map(({ usage }) => usage)) : undefined,
      held: false,
    };
    waiter.onProgress({ phase: 'saving' });
    const result = await collect(order, guard, whole, parts);
    if (whole.assets.length === fileCount(order.job)) await remember(order, whole).catch(() => undefined);
    return result;
  });
}

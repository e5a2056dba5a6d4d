import { hasCode, MediaError } from '../../../sdk/errors.js';
import type { MediaRef } from '../../../sdk/index.js';
import { putPinned } from '../../media/media-context.js';
import { withProvenance } from '../../media/provenance.js';
import type { SavedOutput } from '../../store/ledger.js';
import { pinFor } from '../../store/pins.js';
import { fileCount, type Job } from '../1-resolve/resolve-request.js';
import type { Flight } from '../2-look-up/single-flight.js';
import { describe, keyOf, type Order } from '../generation-call.js';
import { type Hold, persist } from './attempt-lease.js';
import { createWireRun, resent } from './call-wire.js';
import { allFinished, type CheckedFile, checkOutput, trimmed, usageOf } from './check-outputs.js';
import type { Finished, Pending, Reply } from './wire-reply.js';

const MAX_WARNINGS = 50;
const OPENING_LENGTH = 32;
const EARLIER = 'An earlier attempt';

/** A long quotation is cut short, so it is known by how it opens. */
function withoutQuotation(message: string, text: string): string {
  const start = message.indexOf(text.slice(0, OPENING_LENGTH));
  if (start < 0) return message;
  let length = 0;
  while (length < text.length && message[start + length] === text[length]) length++;
  return `${message.slice(0, start)}[the prompt]${withoutQuotation(message.slice(start + length), text)}`;
}

/** Providers quote the prompt in their messages, and the ledger keeps no prompts. */
export function withoutPrompt({ params }: Job, message: string): string {
  const texts = [params.prompt, params.text, params.negativePrompt, params.lyrics, params.instructions];
  return texts
    .filter((text): text is string => typeof text === 'string' && text.length >= 8)
    .map((text) => text.replace(/\s+/g, ' '))
    .reduce(withoutQuotation, message.replace(/\s+/g, ' '));
}

/** Says so where the same request was bought, or may have been, and nothing came of it. */
async function earlierLoss(order: Order): Promise<string[]> {
  const last = await order.services.backend.ledger.lastSubmitted(keyOf(order));
  if (!last?.error) return [];
  // A refusal cost nothing, but it must not swallow the news of a loss before it.
  const wasFree = last.state !== 'unknown' && !last.usage && last.submits === 1;
  if (wasFree) return last.warnings.filter((one) => one.startsWith(EARLIER));
  const fate = last.usage ? 'was billed, but its result was lost' : 'may have been billed';
  return [`${EARLIER} (${last.id}) ${fate} (${last.error.code}), so this request was sent again.`];
}

/**
 * Takes an attempt from the state it is in to `done`. A first run and a recovery are the same code:
 * each step starts from the row, and writes the row before the next step depends on it.
 */
export async function advance(order: Order, hold: Hold, flight: Flight, signal: AbortSignal): Promise<void> {
  const { services, job, caller } = order;
  const { backend, transport, lifecycle } = services;
  const { attempt } = hold;
  const pin = pinFor(attempt.id);
  const run = createWireRun(transport, job, {
    signal,
    attemptId: attempt.id,
    isWanted: () => !flight.unwanted().aborted && !lifecycle.closing.aborted,
  });

  function warned(added: readonly string[]): string[] {
    const all = [...attempt.warnings, ...added.map((warning) => withoutPrompt(job, warning))];
    return [...new Set(all)].slice(0, MAX_WARNINGS);
  }

  async function submit(): Promise<Reply> {
    await run.prepare();
    if (job.slot.reuse === 'session') await caller.session.current();
    const warnings = warned([...job.warnings, ...(await earlierLoss(order))]);
    for (const stop of [flight.unwanted(), lifecycle.closing, signal]) stop.throwIfAborted();
    await hold.write({ state: 'submitting', submits: 1, pinned: true, warnings });
    const payer = flight.charge();
    flight.report({ phase: 'submitted' });
    try {
      return await run.submit(payer?.onAudio);
    } finally {
      if (run.resends > 0) await hold.write({ submits: run.resends + 1, warnings: warned([resent(run)]) });
    }
  }

  async function note({ task, percent, warnings }: Pending): Promise<void> {
    const news = { task, percent: percent ?? null, warnings: warned(warnings) };
    const known = { task: attempt.task, percent: attempt.percent, warnings: attempt.warnings };
    if (attempt.state !== 'pending') await hold.write({ state: 'pending', ...news });
    else if (JSON.stringify(news) !== JSON.stringify(known)) await hold.write(news);
    flight.report({ phase: 'polling', ...(percent !== undefined && { percent }) });
  }

  async function put({ bytes, mime, measures }: CheckedFile, index: number): Promise<MediaRef> {
    const origin = { session: caller.session.id, batch: attempt.id, index, part: order.isPart };
    const meta = withProvenance(describe(order, measures), origin);
    return { ...(await persist(services, () => putPinned(backend, pin, bytes, mime, meta))), meta: measures };
  }

  /** Stores the bytes that came with the reply, and gives the links that are still to be fetched. */
  async function receive(finished: Finished): Promise<SavedOutput[]> {
    const { outputs, warnings } = trimmed(job, finished);
    // Held here until the next write, which a failure makes too: the work is billed either way.
    attempt.usage = usageOf(
      job,
      finished.usage,
      Array.from(finished.outputs, () => undefined),
    );
    attempt.warnings = warned(warnings);
    const files = await Promise.all(
      outputs.map((output) => ('bytes' in output ? checkOutput(transport, job, output, signal) : undefined)),
    );
    return allFinished(
      outputs.map(async (output, index) => {
        const file = files[index];
        return file ? { asset: await put(file, index) } : { link: output as SavedOutput['link'] };
      }),
    );
  }

  /** Pins again what an earlier holder stored, unless cleanup has taken it since. */
  async function repin({ link, asset }: SavedOutput): Promise<SavedOutput> {
    try {
      if (asset) await backend.store.addRef(asset.id, pin);
      return { link, asset: asset && (await backend.store.exists(asset.id)) ? asset : undefined };
    } catch (error) {
      if (hasCode(error, 'NOT_FOUND')) return { link };
      throw error;
    }
  }

  async function download(outputs: SavedOutput[], index: number): Promise<MediaRef> {
    const { link, asset } = outputs[index] ?? {};
    if (asset) return asset;
    if (!link) throw new MediaError('DOWNLOAD_FAILED', 'Part of the batch is gone. Repeat the call.');
    const stored = await put(await checkOutput(transport, job, link, signal), index);
    // A link may work only once, so each file is written down as it arrives.
    outputs[index] = { link, asset: stored };
    await hold.write({ outputs: [...outputs] });
    return stored;
  }

  let finished: Finished | undefined;
  if (attempt.state !== 'saving') {
    const resumed = {
      task: attempt.task,
      percent: attempt.percent ?? undefined,
      retryAfterMs: 0,
      warnings: [],
    };
    const reply = attempt.state === 'queued' ? await submit() : resumed;
    if ('task' in reply) await note(reply);
    finished = 'task' in reply ? await run.poll(reply, lifecycle.closing, note) : reply;
  }

  flight.report({ phase: 'saving' });
  const outputs = finished ? await receive(finished) : await Promise.all((attempt.outputs ?? []).map(repin));
  const { usage, warnings } = attempt;
  if (outputs.some(({ asset }) => !asset)) {
    await hold.write({ state: 'saving', task: null, pinned: true, outputs: [...outputs], usage, warnings });
  }
  const assets = await allFinished(outputs.map((_, index) => download(outputs, index)));

  await hold.write({
    state: 'done',
    holder: null,
    task: null,
    outputs: null,
    pinned: assets.length > 0,
    result: { assets, transcript: finished?.transcript },
    usage: usageOf(
      job,
      usage,
      assets.map(({ meta }) => meta),
    ),
    warnings,
    ...(assets.length < fileCount(job) && { live: false }),
  });
}

import { amended } from '../../../sdk/errors.js';
import type { WireConfig, WireContext } from '../../../sdk/index.js';
import { type FileOutlets, offerOutlets } from '../../../sdk/overflow.js';
import { isBuiltInWire } from '../../../wires/built-in.js';
import { abortable } from '../concurrency/abortable.js';
import type { ExchangeOptions, FailureReader, SlotTrust, Transport, Verdict } from './contract.js';

/** A wire's failure, with what it means for the bill. */
export class WireFailure extends Error {
  constructor(readonly verdict: Verdict) {
    super(verdict.error.message, { cause: verdict.error });
  }
}

export type WireWork<T> = (config: WireConfig, context: WireContext) => Promise<T>;

interface Invocation extends Omit<ExchangeOptions, 'readFailure'> {
  slot: SlotTrust & Pick<WireConfig, 'protocol'>;
  wire: { readFailure?: FailureReader };
  ids: Pick<WireContext, 'attemptId' | 'idempotencyKey'>;
  /** Used only for a built-in wire. */
  outlets?: FileOutlets;
}

/** Runs one method of a wire, with all its traffic watched. It fails only with a {@link WireFailure}. */
export async function invokeWire<T>(
  transport: Transport,
  { wire, ids, outlets, ...options }: Invocation,
  method: WireWork<T>,
): Promise<T> {
  const { slot, signal } = options;
  const { baseUrl, apiKey, protocol } = slot;
  const isBuiltIn = isBuiltInWire(wire);
  const exchange = transport.exchange({ ...options, readFailure: wire.readFailure?.bind(wire) });
  const fetch: WireContext['fetch'] =
    outlets && isBuiltIn
      ? async (url, init) => offerOutlets(await exchange.fetch(url, init), outlets)
      : exchange.fetch;
  const config = { baseUrl, apiKey, headers: { ...slot.headers }, protocol, signal };
  const work = async (): Promise<T> => method(config, { ...ids, fetch, webSocket: exchange.webSocket });
  try {
    // Raced, because a wire may ignore its signal. `exchange.run` uses AsyncLocalStorage, which slows every promise
    // before Node 24. It is there for `host.http`, which built-in wires never use.
    return await abortable([signal], isBuiltIn ? work : () => exchange.run(work));
  } catch (error) {
    throw new WireFailure(exchange.judge(error));
  } finally {
    exchange.end();
  }
}

/** Runs a wire's method that buys nothing, and so has no attempt. */
export function callForFree<T>(
  transport: Transport,
  call: Pick<Invocation, 'slot' | 'wire' | 'signal'>,
  method: WireWork<T>,
): Promise<T> {
  const id = crypto.randomUUID();
  const ids = { attemptId: id, idempotencyKey: id };
  // As in a poll, every request is safe to repeat.
  return invokeWire(transport, { ...call, ids, step: 'poll', isWanted: () => true }, method).catch(
    ({ verdict }: WireFailure) => Promise.reject(amended(verdict.error, { billed: 'no' })),
  );
}

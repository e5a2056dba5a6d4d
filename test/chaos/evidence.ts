import { internalsOf } from '../../runtime/create-runtime.js';
import { parseCallOptions } from '../../runtime/generation/1-resolve/call-options.js';
import { resolveChain } from '../../runtime/generation/1-resolve/resolve-chain.js';
import { splitRequest } from '../../runtime/generation/3-choose-slot/split-request.js';
import { storeSink } from '../../runtime/generation/store-sink.js';
import type { Runtime } from '../../runtime/index.js';
import { sha256 } from '../../runtime/store/bytes.js';
import type { Attempt } from '../../runtime/store/ledger.js';
import { PIN_PREFIX } from '../../runtime/store/pins.js';
import type { MockProvider } from '../../runtime/testing/mock-provider.js';
import type { MediaStore } from '../../sdk/index.js';
import { submittedAttempts } from '../support/attempts.js';
import type { Returned } from './storm.js';
import type { Wish } from './workload.js';

/** A prompt or a sentence, as the provider and the ledger each know it. */
export interface BillLine {
  text: string;
  /** The provider's count. */
  charges: number;
  /** What a run without any trouble pays: one for each part, in each scope. */
  needed: number;
  /** Those that were submitted, oldest first. */
  attempts: Attempt[];
}

/** Every claim at one instant. */
export type Snapshot = { sessionId: string; id: string; promptHash: unknown }[];

/** Plain data, so that the verdict can be tested apart from a run. */
export interface Evidence {
  bill: BillLine[];
  /** How many files a session holds of a wish, if it holds any. */
  batches: { name: string; promptHashes: string[]; files: number }[];
  snapshots: Snapshot[];
  /** Of every claimed file, the hash of what reading it gave, or the error. */
  reads: Record<string, string>;
  returned: Returned[];
  /** What the provider was told to do. */
  told: Record<string, number | undefined>;
  accidents: string[];
}

export async function takeSnapshot(store: MediaStore): Promise<Snapshot> {
  // One statement, so that a batch which is claimed meanwhile shows whole or not at all.
  const refs = await store.listRefs();
  const hashes = new Map((await store.listAssets()).map(({ id, meta }) => [id, meta?.promptHash]));
  return refs
    .filter(({ sessionId }) => !sessionId.startsWith(PIN_PREFIX))
    .map(({ sessionId, mediaId: id }) => ({ sessionId, id, promptHash: hashes.get(id) }));
}

export async function readClaimed(store: MediaStore, snapshot: Snapshot) {
  const reads: Evidence['reads'] = {};
  for (const id of new Set(snapshot.map((claim) => claim.id))) {
    reads[id] = await store
      .get({ id, mime: '', size: 0 })
      .then((bytes) => sha256(bytes as Uint8Array), String);
  }
  return reads;
}

/** The ledger keeps no prompts, so its rows are matched to the bill by working out their hashes. */
export async function matchBill(runtime: Runtime, mock: MockProvider, wishes: Wish[]) {
  const services = internalsOf(runtime);
  const bindings = { config: services.config, wires: services.wires, gate: () => undefined };
  const attempts = await submittedAttempts(runtime.store);
  const bill: Evidence['bill'] = [];
  const batches: Evidence['batches'] = [];

  for (const { name, request, sessions } of wishes) {
    const kind = 'text' in request ? 'speech' : 'image';
    const origin = { services, files: storeSink(services) };
    const [call] = await resolveChain(kind, parseCallOptions(kind, request), bindings, origin);
    const whole = call.request;
    const parts = (await splitRequest(call))?.parts.map((part) => part.call.request) ?? [whole];
    const promptHashes = [whole, ...parts].map(({ promptHash }) => promptHash);
    // Speech is kept as the joined clip and its parts.
    batches.push({ name, promptHashes, files: whole.params.n ?? parts.length + 1 });

    const textOf = ({ params }: typeof whole) => `${params.prompt ?? params.text}`;
    for (const text of new Set(parts.map(textOf))) {
      const hashes = parts.filter((part) => textOf(part) === text).map(({ promptHash }) => promptHash);
      bill.push({
        text,
        charges: mock.chargesFor(text),
        needed: hashes.length * (whole.slot.reuse === 'shared' ? 1 : sessions.length),
        attempts: attempts.filter(({ promptHash }) => hashes.includes(promptHash)),
      });
    }
  }
  return { bill, batches };
}

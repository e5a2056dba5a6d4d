import { isDeepStrictEqual } from 'node:util';
import type { Caller } from '../../media/caller.js';
import type { SessionRecord } from '../../store/session-directory.js';
import { type GenerationCall, keyOf } from '../generation-call.js';
import { type Found, lookUpChain } from './look-up.js';

async function findHeld(call: GenerationCall, session: SessionRecord): Promise<Found | undefined> {
  const held = await call.services.findHeldResult?.(keyOf(call), session);
  if (!held?.result) return undefined;
  const { id, slot, usage, warnings } = held;
  const attempt = { id, slot, usage, pinned: false };
  return { call, delivery: { ...held.result, warnings, attempt, held: true, source: 'store' } };
}

/**
 * What exists of a request under each slot of its chain. It is resolved for the session as it was last read,
 * so that the usual hit takes one query, which checks the session too.
 */
export async function findRequest(
  caller: Caller,
  resolve: () => Promise<GenerationCall[]>,
): Promise<Found[]> {
  const { session } = caller;
  const known = session.record;
  // A failure may come from a change to the session, so it counts only if it happens again below.
  const chain = await resolve().catch(() => undefined);
  const hit = chain?.[0] && (await findHeld(chain[0], known));
  if (hit) return [hit];

  const hasSamePlugins = isDeepStrictEqual((await session.current()).plugins, known.plugins);
  return lookUpChain(chain && hasSamePlugins ? chain : await resolve());
}

import { sentences } from '../processes/slots.js';
import type { Request } from '../processes/worker-main.js';
import { createRandom, type Random } from './random.js';

const SESSIONS = ['red', 'green', 'blue'];

/** A request, and the sessions that make it. No two have a prompt or a sentence in common. */
export interface Wish {
  name: string;
  request: Request;
  sessions: string[];
  /** Set where a small budget covers the request, so that it may be refused. */
  payer?: string;
}

const KINDS: ((name: string, random: Random) => Request)[] = [
  (prompt) => ({ presetId: 'inline', prompt }),
  (prompt) => ({ presetId: 'inline', prompt, n: 3 }),
  // Over the slot's maxBatch, so it is split.
  (prompt, random) => ({ presetId: 'inline', prompt, n: 4 + random.below(4) }),
  (prompt) => ({ presetId: 'task', prompt }),
  (prompt, random) => ({ presetId: 'task', prompt, n: 2 + random.below(5) }),
  (prompt) => ({ presetId: 'shared', prompt, n: 2 }),
  (name, random) => ({ text: sentences(name, 2 + random.below(3)).join(' ') }),
  (prompt) => ({ presetId: 'video', prompt }),
  (prompt, random) => ({ presetId: 'primary', prompt, n: 1 + random.below(6) }),
  (prompt, random) => ({ presetId: 'capped', prompt, n: 1 + random.below(6) }),
];

/** Then the next payer begins, so that a budget is about to run out at any time in a run. */
const WISHES_PER_PAYER = 3 * KINDS.length;

function wishAt(seed: number, index: number): Wish {
  const random = createRandom(`${seed} wish ${index}`);
  const name = `wish ${index}`;
  // In a fixed order from the last, so that even a short run has every kind.
  const request = (KINDS.at(-1 - (index % KINDS.length)) as (typeof KINDS)[number])(name, random);
  if (request.presetId === 'capped') {
    const payer = `payer ${Math.floor(index / WISHES_PER_PAYER)}`;
    return { name, request, payer, sessions: SESSIONS.map((session) => `${session}@${payer}`) };
  }
  const isPopular = request.presetId === 'shared' || random.oneIn(4);
  return { name, request, sessions: isPopular ? SESSIONS : [random.pick(SESSIONS)] };
}

/** A new wish enters after this many calls. */
const CALLS_PER_WISH = 6;
/** Most calls pick among the newest few, so that processes meet on the same request. */
const WINDOW = 6;

export function createWorkload(seed: number) {
  const wishes: Wish[] = [];
  let calls = 0;
  return {
    wishes,
    next(random: Random) {
      if (calls++ % CALLS_PER_WISH === 0) wishes.push(wishAt(seed, wishes.length));
      const wish = random.pick(random.oneIn(10) ? wishes : wishes.slice(-WINDOW));
      return { wish, sessionId: random.pick(wish.sessions) };
    },
  };
}

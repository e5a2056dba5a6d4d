import type { Config } from '../../config/slot.js';
import { promptHash } from '../../generation/1-resolve/prompt-hash.js';
import { KINDS } from '../../kinds/index.js';
import { parseInput } from '../../validation/parse-input.js';
import { fieldProblems } from './field-problems.js';
import type { PlannedTake, TakeRequest } from './page-data.js';

/** Every provider takes 31 bits. */
const SEED_COUNT = 2 ** 31;

export function inputProblems(config: Config, { kind, slot, input }: TakeRequest): Map<string, string> {
  const [{ defaults }] = config.chain(kind, slot);
  return fieldProblems(KINDS[kind].inputSchema, { ...defaults, ...input });
}

export function planTake(
  config: Config,
  request: TakeRequest,
  askedAt = new Date().toISOString(),
): PlannedTake {
  const { kind, input, take } = request;
  const [slot] = config.chain(kind, request.slot);
  const checked = parseInput(KINDS[kind].inputSchema, { ...slot.defaults, ...input }, `The ${kind} request`);
  return {
    ...{ kind, slot: slot.name, input, take, askedAt },
    // Two slots with one model share a hash, and each keeps its own takes.
    series: `${promptHash(slot, { input: checked })} ${slot.name}`,
    model: slot.model,
    defaults: Object.fromEntries(Object.entries(slot.defaults).filter(([name]) => !(name in input))),
    seed: take > 1 && checked.seed !== undefined ? (checked.seed + take - 1) % SEED_COUNT : undefined,
  };
}

import { createHash } from 'node:crypto';

export type Random = ReturnType<typeof createRandom>;

/** The same name gives the same choices. */
export function createRandom(name: string) {
  let draws = 0;
  const below = (limit: number) =>
    createHash('sha256').update(`${name} ${draws++}`).digest().readUInt32BE() % limit;
  return {
    below,
    oneIn: (count: number) => below(count) === 0,
    pick: <T>(items: readonly T[]) => items[below(items.length)] as T,
  };
}

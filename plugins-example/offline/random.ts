import { createHash } from 'node:crypto';

export interface Random {
  between(low: number, high: number): number;
  chance(probability: number): boolean;
  pick<Item>(items: readonly Item[]): Item;
}

/** The same parts give the same numbers, so the same request gives the same file. */
export function seededRandom(...parts: unknown[]): Random {
  let state = createHash('sha256').update(JSON.stringify(parts)).digest().readUInt32LE();
  const next = (): number => scatter(++state);
  return {
    between: (low, high) => low + (high - low) * next(),
    chance: (probability) => next() < probability,
    pick: <Item>(items: readonly Item[]) => items[Math.floor(next() * items.length)] as Item,
  };
}

/** Maps neighbouring integers to unrelated numbers from 0 to 1. */
function scatter(integer: number): number {
  let bits = Math.imul(integer | 0, 0x9e3779b1);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

/** A smooth, rolling surface from 0 to 1. Each octave adds finer detail. */
export function noise(x: number, y: number, octaves = 1): number {
  const column = Math.floor(x);
  const row = Math.floor(y);
  const across = ease(x - column);
  const corner = column + row * 7919;
  const top = lerp(scatter(corner), scatter(corner + 1), across);
  const bottom = lerp(scatter(corner + 7919), scatter(corner + 7920), across);
  const value = lerp(top, bottom, ease(y - row));
  return octaves > 1 ? lerp(value, noise(x * 2.1 + 17, y * 2.1, octaves - 1), 0.42) : value;
}

function ease(amount: number): number {
  return amount * amount * (3 - 2 * amount);
}

export function lerp(from: number, to: number, amount: number): number {
  return from + (to - from) * amount;
}

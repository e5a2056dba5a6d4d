import fc from 'fast-check';
import { isMediaError, type MediaErrorCode } from 'mediawire/sdk';
import { vi } from 'vitest';

// For a longer run on other inputs: FUZZ_TIMES=50 FUZZ_SEED=7 npx vitest run test/fuzz
const times = Number(process.env.FUZZ_TIMES ?? 1);
const seed = Number(process.env.FUZZ_SEED ?? 1);
vi.setConfig({ testTimeout: 60_000 * times });

export const runs = (count: number) => ({ seed, numRuns: count * times });

/** What `read` gives, or nothing if it fails with one of these codes. Any other failure fails the test. */
export async function unlessRefused<T>(read: () => T | Promise<T>, ...codes: MediaErrorCode[]) {
  try {
    return await read();
  } catch (error) {
    if (isMediaError(error) && codes.includes(error.code)) return undefined;
    throw error;
  }
}

const AWKWARD = [
  ...'"\'`\\/{}[]<>=,;:.#*?$%&|-+ \t\n\r\0\u00a0\u2028\ufeff\ud83dé語😀',
  ...['\r\n', '\n\n', '"""', "'''", '..', '-->', '__proto__', 'constructor', 'toString', '1e999', '-1'],
];

/** Text made of what parsers give a meaning to. */
export const awkwardText = fc
  .array(fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ maxLength: 4 })), { maxLength: 8 })
  .map((pieces) => pieces.join(''));

/** The text with a few stretches deleted, repeated or replaced. */
export function mistyped(text: string) {
  const edit = fc.tuple(fc.nat(text.length), fc.nat(12), fc.oneof(fc.constantFrom(...AWKWARD), fc.nat(3)));
  return fc.array(fc.noBias(edit), { minLength: 1, maxLength: 3 }).map((edits) =>
    edits.reduce((edited, [at, length, change]) => {
      const put = typeof change === 'string' ? change : edited.slice(at, at + length).repeat(change);
      return edited.slice(0, at) + put + edited.slice(at + length);
    }, text),
  );
}

const keyOfAnyValue = fc.constantFrom('toString', 'constructor', '__proto__', 'length', 'kind', 'id', '');

/** Anything that JSON and TOML can both hold. */
export const anyValue = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    awkwardText.map((text) => text.toWellFormed()),
    fc.constantFrom(true, false, 0, -1, 1, 0.5, 101, 2 ** 31, 2 ** 53 - 1, 1e300),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.dictionary(keyOfAnyValue, tie('value'), { maxKeys: 2, noNullPrototype: true }),
  ),
})).value;

function pathsIn(value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [
    [key],
    ...pathsIn(inner).map((path) => [key, ...path]),
  ]);
}

/** The document with a few values replaced or left out. Unlike most mistyped text, it gets past the syntax. */
export function reshaped<Document extends object>(document: Document) {
  const edit = fc.tuple(fc.noBias(fc.constantFrom(...pathsIn(document))), fc.option(anyValue));
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) => {
    const copy = structuredClone(document);
    for (const [path, value] of edits) {
      const holder = path.slice(0, -1).reduce((outer, key) => Object(outer)[key], copy);
      const key = path.at(-1) as string;
      if (typeof holder !== 'object' || !Object.hasOwn(holder, key)) continue;
      if (value !== null) holder[key] = structuredClone(value);
      else if (Array.isArray(holder)) holder.splice(Number(key), 1);
      else delete holder[key];
    }
    return copy;
  });
}

/** The file with a few stretches overwritten, mostly in its headers, and perhaps cut short. */
export function damage(file: Uint8Array) {
  const offset = fc.oneof(fc.nat(100), fc.nat(file.length));
  const edit = fc.tuple(
    offset,
    fc.integer({ min: 1, max: 4 }),
    fc.oneof(fc.constantFrom(0, 1, 255), fc.nat(255)),
  );
  return fc.tuple(fc.array(edit, { maxLength: 4 }), fc.option(offset, { freq: 2 })).map(([edits, end]) => {
    const copy = file.slice(0, end ?? file.length);
    for (const [at, length, byte] of edits) copy.fill(byte, at, at + length);
    return copy;
  });
}

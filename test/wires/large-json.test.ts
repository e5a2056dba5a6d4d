import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseLargeJson } from '../../sdk/large-json.js';

const LONG = 'aGk+/w'.repeat(3000);

it('gives what JSON.parse gives, wherever long strings and quotes stand', () => {
  const piece = fc.constantFrom(LONG, '"', '\\', 'é', ':', '\n', '');
  const text = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(''));
  const leaf = fc.oneof(text, fc.constant(Array(9000).fill(1)), fc.constant(null));
  const value = fc.array(fc.oneof(leaf, fc.dictionary(fc.constantFrom('a', 'b"', 'é'), leaf)), {
    maxLength: 4,
  });
  fc.assert(
    fc.property(value, fc.constantFrom(0, 1), fc.constantFrom('', '\ufeff'), (given, indent, mark) => {
      const json = JSON.stringify(given, null, indent);
      expect(JSON.stringify(parseLargeJson(Buffer.from(mark + json)), null, indent) === json).toBe(true);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it.each([`{"a":"${LONG}`, `{"a":"${LONG}"`, `"a"${LONG}"b"`, ''])('refuses broken JSON %#', (broken) => {
  expect(() => parseLargeJson(Buffer.from(broken))).toThrow(SyntaxError);
});

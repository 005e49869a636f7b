import fc from 'fast-check';
import { RE2JS } from 're2js';
import { expect, test } from 'vitest';
import { compileRegex } from './regex.ts';

test('a pattern matches what RE2 matches, whether or not it is plain', () => {
  const madeOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 4 });
  fc.assert(
    fc.property(madeOf('a', '/', '|', '.*', '.', '\\|', '\n'), madeOf('a', '/', '|', '.*', '\n'), (pattern, text) => {
      const matches = RE2JS.compile(pattern, RE2JS.DOTALL).matches(text);
      expect(compileRegex(pattern, { line: 1, column: 1 }).match(text)).toEqual(matches ? [text] : undefined);
    }),
    { numRuns: 2000 },
  );
});

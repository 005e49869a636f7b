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

test('counted repeats are bounded, and nothing else counts as one', () => {
  const compile = (pattern) => compileRegex(pattern, { line: 1, column: 1 });
  expect(() => compile('(a?){1000}'.repeat(300))).toThrow(/^.{0,250}: its counted repeats add more than the limit/);
  expect(() => compile('((a){30}b){1,30}'.repeat(10))).toThrow('counted repeats');
  const pods = Array.from({ length: 500 }, (_, at) => `pod${at}-[a-z]{5}`).join('|');
  expect(compile(pods).match('pod499-abcde')).toBeDefined();
  expect(compile('[a{99999}]\\{99999}').match('a{99999}')).toBeDefined();
});

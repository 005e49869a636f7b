import fc from 'fast-check';
import library from 'js-yaml';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { BlockYaml } from './block-yaml.ts';

const read = (text) => new BlockYaml(text, new Map(), 0).parse();

const AWKWARD = [
  'a',
  'b c',
  ' ',
  '\n',
  ': ',
  ' #',
  '- ',
  '"',
  "'",
  '1',
  '.5',
  'e3',
  '0x',
  'true',
  'null',
  '{}',
  '|',
  'é',
];
const text = fc.array(fc.constantFrom(...AWKWARD), { maxLength: 5 }).map((parts) => parts.join(''));
const key = fc.oneof({ arbitrary: fc.constantFrom('a', 'b', 'f:c', 'x.io/y', 'constructor'), weight: 6 }, text);
const { mapping } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 4 }, text, fc.constantFrom(null, true, 0, -7, 2.5), tie('list'), tie('mapping')),
  list: fc.array(tie('value'), { maxLength: 3 }),
  mapping: fc.dictionary(key, tie('value'), { maxKeys: 4, noNullPrototype: true }),
}));

test('it gives back what two other libraries wrote, in any block layout', () => {
  fc.assert(
    fc.property(mapping, fc.boolean(), fc.constantFrom(2, 4), (item, indentSeq, indent) => {
      const value = { ...item, items: [item, item, { ...item, a: [item.a ?? 1, 2] }] };
      const written = [
        stringify(value, { indentSeq, aliasDuplicateObjects: false, blockQuote: false }),
        library.dump(value, { noArrayIndent: !indentSeq, indent, noRefs: true, lineWidth: 20 }),
      ];
      for (const yaml of written) expect(read(yaml)).toEqual(value);
    }),
    { numRuns: 300 },
  );
});

test.each([
  'items:\n- a:\n    b: 1\n- a:\n    b: 1\n- a:\n    b: 1\n    c: 2\n- a:\n    b: 1\n  c: 2\n',
  'a: 1 # one\n# between\n\nb:   two  \n',
  'a: |\n  # no comment\n\n  b: c\nd: e\n',
  'a: |\n  # only this\nd: e\n',
  'a:\n- long text\n  that goes on\n- - 1\n  - 2\n-\n  b: c\n',
  'a:\n  on its own line\nb: [1,\n  2]\n',
  'k:{"name":"x"}:\n  .: {}\n',
  '    a: 10.0.0.1\n    b: 8Gi\n    c: 1e3\n    d: ~\n',
])('it agrees with the yaml package on %j', (yaml) => {
  expect(read(yaml)).toEqual(parse(yaml));
});

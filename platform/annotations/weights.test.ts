import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NUMBER_TYPES, readWeights, writeWeights } from './weights.ts';

const lone = (value) => `{"a":{"10.0.0.1":${value}}}`;

test.each([
  [
    '{"pool-3":{"10.244.114.53":33,"10.244.114.54":34,"10.244.99.91":33}}',
    ['pool-3 10.244.114.53 33', 'pool-3 10.244.114.54 34', 'pool-3 10.244.99.91 33'],
  ],
  [
    '{"vlm-vllm-agg-vlmfrontend":{"10.244.123.12":99},"p-vlm-vllm-agg-vlmfrontend":{"10.244.139.205":1}}',
    ['vlm-vllm-agg-vlmfrontend 10.244.123.12 99', 'p-vlm-vllm-agg-vlmfrontend 10.244.139.205 1'],
  ],
])('the public value %s is read, and written back byte for byte', (text, expected) => {
  const { entries, problems } = readWeights(text);
  expect(entries.map(({ key, address, weight }) => `${key} ${address} ${weight}`)).toEqual(expected);
  expect(problems).toEqual([]);
  expect(writeWeights(entries)).toBe(text);
});

test.each([
  ['0', 0, 'integer'],
  ['33', 33, 'integer'],
  ['33.0', 33, 'float'],
  ['0.25', 0.25, 'float'],
  ['1e2', 100, 'float'],
  ['"33"', 33, 'string'],
  ['"33.5"', 33.5, 'string'],
])('%s is a weight', (value, weight, numberType) => {
  expect(readWeights(lone(value))).toEqual({
    entries: [{ key: 'a', address: '10.0.0.1', weight, numberType }],
    problems: [],
  });
});

test.each(['true', 'false', 'null', '""', '" "', '-1', '"-1"', '1e999', '"NaN"', '"Infinity"', '"0x10"', '"5%"'])(
  '%s is refused and quoted',
  (value) => {
    expect(readWeights(lone(value))).toEqual({
      entries: [],
      problems: [{ code: 'bad-weight', message: expect.stringContaining(value) }],
    });
  },
);

test.each([
  ['', 'not JSON'],
  [lone('NaN'), 'not JSON'],
  ['[]', 'a list'],
  ['null', 'null'],
  ['{"a":5}', 'got 5'],
  [lone('[1]'), 'a list'],
  [lone('{}'), 'an object'],
  ['{"a":{"llama-0":5}}', 'not an IP address'],
  ['{"a":{"10.0.0.1":1,"10.0.0.1":2}}', 'twice'],
  ['{"a":{"fd00::1":1,"FD00:0::1":2}}', 'twice'],
])('%s is reported: %s', (text, cause) => {
  expect(readWeights(text).problems.map(({ message }) => message)).toEqual([expect.stringContaining(cause)]);
});

test.each(NUMBER_TYPES)('whatever is written as %s reads back', (numberType) => {
  const weight = numberType === 'integer' ? fc.nat() : fc.double({ min: 0, max: 1e30, noNaN: true });
  const entry = fc.record({
    key: fc.oneof(fc.string(), fc.constantFrom('7', '__proto__')),
    address: fc.ipV4(),
    weight,
  });
  fc.assert(
    fc.property(fc.uniqueArray(entry, { selector: ({ key }) => key }), (entries) => {
      expect(readWeights(writeWeights(entries, numberType))).toEqual({
        entries: entries.map((one) => ({ ...one, numberType })),
        problems: [],
      });
    }),
  );
});

test.each([-1, 1.5, Number.NaN, Infinity])('the writer refuses %d as an integer', (weight) => {
  expect(() => writeWeights([{ key: 'a', address: '10.0.0.1', weight }])).toThrow('not a weight');
});

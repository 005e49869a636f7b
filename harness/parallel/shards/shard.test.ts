import { expect, test } from 'vitest';
import { fromExactJson, toExactJson } from './shard.ts';

test('keeps the numbers that JSON loses, apart from text and null', () => {
  const value = { numbers: [Number.NaN, Infinity, -Infinity, -0, 0, 0.1], others: ['NaN', null, 'weighbridge/number'] };
  expect(fromExactJson(toExactJson(value))).toEqual(value);
});

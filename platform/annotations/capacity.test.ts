import { expect, test } from 'vitest';
import { readCapacityReduction, writeCapacityReduction } from './capacity.ts';

test('a reduction is read and written back', () => {
  const text = '{"percent":25,"connectionLimit":576}';
  expect(readCapacityReduction(text)).toEqual({ percent: 25, connectionLimit: 576 });
  expect(writeCapacityReduction({ connectionLimit: 576, percent: 25 })).toBe(text);
});

test.each([
  '',
  'null',
  '{"percent":25}',
  '{"percent":101,"connectionLimit":1}',
  '{"percent":5,"connectionLimit":-1}',
  '{"percent":5,"connectionLimit":1.5}',
])('%s is refused', (text) => {
  expect(readCapacityReduction(text)).toBeUndefined();
});

import { expect, test } from 'vitest';
import { sharedPath } from '../../testing/shared.ts';
import { complaintsBelow } from './testing/validator.ts';

test("accepts the design's examples", () => {
  expect(new Set(Object.values(complaintsBelow(sharedPath('examples'))))).toEqual(new Set(['']));
});

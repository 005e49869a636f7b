import { expect, test } from 'vitest';
import { complaintsBelow } from '../../../testing/schema-validator.ts';
import { sharedPath } from '../../../testing/shared.ts';

test("accepts the design's examples", () => {
  expect(new Set(Object.values(complaintsBelow(sharedPath('examples'))))).toEqual(new Set(['']));
});

import { expect, test } from 'vitest';
import { labelledGroups } from './drawings.ts';

const row = (...xs) => xs.map((x) => ({ x, y: 100 }));

test('only marks that overlap share a label', () => {
  const groups = labelledGroups(row(50, 51, 54));
  expect(groups.map(({ members }) => members.map(({ x }) => x))).toEqual([[50, 51], [54]]);
});

test('a label goes to a side that is free of marks and of other labels', () => {
  const sides = labelledGroups(row(50, 55, 60)).map(({ dx, dy }) => [Math.sign(dx), Math.sign(dy)]);
  expect(sides).toEqual([
    [-1, 0],
    [0, -1],
    [1, 0],
  ]);
});

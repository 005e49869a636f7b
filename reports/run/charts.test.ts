import { expect, test } from 'vitest';
import { across, highest, pooled } from './charts.ts';
import { mentionsIn } from './page-timeline.ts';

test('a pooled share counts each bucket by its requests', () => {
  expect(pooled([100, 0, null, null, 40], [1, 3, 0, 0, 5], 2)).toEqual([25, 25, null, null, 40]);
});

test('a gap in one column is no zero', () => {
  expect(
    across(
      [
        [null, null],
        [-1, null],
      ],
      highest,
    ),
  ).toEqual([-1, null]);
});

test('a pod is mentioned only by its whole name', () => {
  expect(mentionsIn(['slow-down llama-10', 'slow-down llama-1, factor 3', 'llama-1']).get('llama-1')).toBe(1);
});

import { expect, test } from 'vitest';
import { weightsPicture } from './weights-picture.ts';

const timelineOf = (length, entryAt) =>
  Array.from({ length }, (_, index) => ({
    atSeconds: (index + 1) * 10,
    namespace: 'default',
    route: 'chat',
    rule: 0,
    annotation: null,
    capacityReduction: 0,
    ...entryAt(index),
  }));

test('tells a weight of zero from a pod that is no member, and shows a reduction', () => {
  const weights = [{ a: 100 }, { a: 50, b: 50 }, { a: 99, b: 1 }, { a: 0, b: 100 }];
  const timeline = timelineOf(4, (index) => ({ weights: weights[index], capacityReduction: index * 5 }));
  expect(weightsPicture(timeline)).toEqual([
    'weights on default/chat from 10s to 40s',
    '  a                   ██████████▄▄▄▄▄▄▄▄▄▄██████████··········  0-100%',
    '  b                             ▄▄▄▄▄▄▄▄▄▄▁▁▁▁▁▁▁▁▁▁██████████  1-100%',
    '  capacity reduction  ··········▃▃▃▃▃▃▃▃▃▃▅▅▅▅▅▅▅▅▅▅██████████  0-15%',
  ]);
});

test('among 300 pods, keeps the one that dipped for one period in a thousand', () => {
  const even = Object.fromEntries(Array.from({ length: 300 }, (_, pod) => [`pod-${pod}`, 1 / 3]));
  const lines = weightsPicture(timelineOf(1000, (at) => ({ weights: at === 512 ? { ...even, 'pod-217': 0 } : even })));
  expect(lines.slice(8)).toEqual([
    `  pod-217  ${'▆'.repeat(20)}·${'▆'.repeat(19)}  0-0.33%`,
    '  … and 292 pods at 0.33%',
  ]);
});

test('among many rules, keeps the one that moved', () => {
  const timeline = [0, 1, 2, 3, 4].flatMap((rule) =>
    timelineOf(2, (index) => ({ rule, weights: rule === 4 && index > 0 ? { a: 10, b: 90 } : { a: 50, b: 50 } })),
  );
  expect(weightsPicture(timeline).slice(6)).toMatchObject([
    'weights on default/chat, rule 4 from 10s to 20s',
    expect.stringMatching(/10-50%$/),
    expect.stringMatching(/50-90%$/),
    '… and 2 steadier rules',
  ]);
});

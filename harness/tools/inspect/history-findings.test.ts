import { expect, test } from 'vitest';
import { codesOf, inspectFiles, inspectText, listOf, queuePage, route, slice } from '../../../testing/inspect/dumps.ts';
import { OBSERVED_AT } from '../../input/dump/dump.ts';

const ADDRESSES = ['10.0.0.1', '10.0.0.2', '10.0.0.3'];
const START_MS = 1_767_225_600_000;
const [FIRST, SECOND, EVEN] = [
  [98, 1, 1],
  [1, 98, 1],
  [33, 33, 34],
];
const HISTORY_CODES = ['oscillating-weights', 'stuck-weights', 'starved-pod', 'overloaded-favourite'];

function versionOf(weights, index, atSeconds = undefined) {
  const version = route({ a: 1 }, { a: Object.fromEntries(weights.map((weight, at) => [ADDRESSES[at], weight])) });
  version.metadata.resourceVersion = String(index + 1);
  if (atSeconds !== undefined)
    version.metadata.annotations[OBSERVED_AT] = new Date(START_MS + 1000 * atSeconds).toISOString();
  return version;
}

const found = (result) => [...new Set(codesOf(result))].filter((code) => HISTORY_CODES.includes(code)).sort();

test.each([
  ['six dumps that flap', [FIRST, SECOND, FIRST, SECOND, FIRST, SECOND], ['oscillating-weights']],
  ['a fault and its recovery', [EVEN, [10, 45, 45], [10, 45, 45], EVEN], []],
  ['a point or two of jitter', [EVEN, [35, 32, 33], [32, 35, 33], [35, 32, 33], [32, 35, 33], EVEN], []],
])('%s', (_, history, codes) => {
  const result = inspectFiles(...history.map((weights, index) => [versionOf(weights, index), slice('a', ADDRESSES)]));
  expect(result.routes[0].findings.filter(({ severity }) => severity !== 'info').map(({ code }) => code)).toEqual(
    codes,
  );
});

test('weights that stay while a pod is replaced are stuck', () => {
  const replaced = slice('a', ['10.0.0.9', ...ADDRESSES.slice(1)]);
  const files = [slice('a', ADDRESSES), replaced, replaced].map((members, index) => [versionOf(EVEN, index), members]);
  expect(found(inspectFiles(...files))).toEqual(['stuck-weights']);
});

const fiveMinutesOf = (waiting, running) => ({ waiting: Array(30).fill(waiting), running });
const [SWAMPED, BUSY, IDLE] = [fiveMinutesOf(200, 256), fiveMinutesOf(0, 40), fiveMinutesOf(0, 1)];

test.each([
  [
    'an overloaded pod that keeps its weight',
    [[60, 20, 20]],
    [SWAMPED, BUSY, BUSY],
    ['overloaded-favourite', 'stuck-weights'],
  ],
  ['an overloaded pod that loses it', [EVEN, [20, 40, 40], [10, 45, 45], [4, 48, 48]], [SWAMPED, BUSY, BUSY], []],
  [
    'an idle pod with no weight',
    [
      [1, 50, 49],
      [1, 49, 50],
    ],
    [IDLE, BUSY, BUSY],
    ['starved-pod'],
  ],
  [
    'a slow pod that is rightly spared',
    [
      [1, 50, 49],
      [1, 49, 50],
    ],
    [BUSY, BUSY, BUSY],
    [],
  ],
  ['a healthy pool whose weights never move', [EVEN], [BUSY, BUSY, BUSY], []],
])('with metrics: %s', (_, history, loads, codes) => {
  const objects = [...history.map((weights, index) => versionOf(weights, index, 60 * index)), slice('a', ADDRESSES)];
  const pages = loads.map((load, at) => queuePage(ADDRESSES[at], load));
  expect(found(inspectText([listOf(objects), ...pages].join('\n')))).toEqual(codes);
});

import { expect, test } from 'vitest';
import { inspectText, listOf, queuePage, route, slice } from '../../../testing/inspect/dumps.ts';

const [A1, A2, B1] = ['10.0.0.1', '10.0.0.2', '10.0.1.1'];
const IDLE = { waiting: [0], running: 1 };
const SWAMPED = { waiting: [200, 300, 380], running: 256 };

function errorsOf(objects, loads) {
  const { routes } = inspectText(
    [listOf(objects), ...Object.entries(loads).map(([at, load]) => queuePage(at, load))].join('\n'),
  );
  return routes.flatMap(({ findings }) => findings.filter(({ severity }) => severity === 'error'));
}

const pair = (first, second) => [route({ a: 1 }, { a: { [A1]: first, [A2]: second } }), slice('a', [A1, A2])];

test('a favoured pod with a queue, beside one with room, is an error that gives both', () => {
  expect(errorsOf(pair(98, 2), { [A1]: SWAMPED, [A2]: IDLE })).toEqual([
    {
      ...{ code: 'overloaded-favourite', severity: 'error' },
      message:
        'a-0 (10.0.0.1) has weight 98, with 300 waiting and 256 running; a-1 (10.0.0.2) has weight 2, with 0 waiting and 1 running',
    },
  ]);
});

test.each([
  ['one snapshot', pair(70, 30), { waiting: [40], running: 64 }, IDLE, 1],
  ['a full cache and no queue yet', pair(90, 10), { waiting: [0], running: 700, cache: 0.99 }, IDLE, 1],
  ['a favourite that copes', pair(98, 2), { waiting: [0], running: 90 }, IDLE, 0],
  ['a few waiting for a large batch', pair(98, 2), { waiting: [8], running: 400 }, IDLE, 0],
  ['a queue that has gone', pair(98, 2), { waiting: [300, 200, 0], running: 20 }, IDLE, 0],
  ['a blip in the last sample', pair(98, 2), { waiting: [0, 0, 0, 0, 30], running: 20 }, IDLE, 0],
  ['a pool that is overloaded as a whole', pair(70, 30), SWAMPED, SWAMPED, 0],
  ['a queue on the pod that is already spared', pair(2, 98), SWAMPED, IDLE, 0],
  ['weights that differ by rounding', pair(51, 49), SWAMPED, IDLE, 0],
])('%s', (_, objects, first, second, errors) => {
  expect(errorsOf(objects, { [A1]: first, [A2]: second })).toHaveLength(errors);
});

test('pods of two backends compete only where the numbers divide the route', () => {
  const errorsWith = (a, b) =>
    errorsOf([route({ a: 95, b: 5 }, { a: { [A1]: a }, b: { [B1]: b } }), slice('a', [A1]), slice('b', [B1])], {
      [A1]: SWAMPED,
      [B1]: IDLE,
    });
  expect([errorsWith(95, 5).length, errorsWith(1000, 100).length]).toEqual([1, 0]);
});

test('metrics that belong to no pod are not ignored in silence', () => {
  const { notes } = inspectText(`${listOf(pair(98, 2))}\n${queuePage('10.9.9.9', SWAMPED)}`);
  expect(notes.join()).toMatch(/name no pod of a route.*not set against them/);
});

test.each([
  [pair(98, 2), { [A1]: SWAMPED }, 'warning', /more weight than a-1 .*, whose metrics the dump lacks/],
  [pair(50, 50), { [A1]: SWAMPED, [A2]: IDLE }, 'info', /^a-0 .* is overloaded, with 300 waiting/],
  [pair(70, 30), { [A1]: SWAMPED, [A2]: SWAMPED }, 'info', /is overloaded, .*; also a-1/],
])('an overload that is no error is still named (%#)', (objects, loads, severity, message) => {
  const pages = Object.entries(loads).map(([at, load]) => queuePage(at, load));
  const findings = inspectText([listOf(objects), ...pages].join('\n')).routes.flatMap((each) => each.findings);
  expect(findings.filter(({ code }) => code.startsWith('overloaded'))).toMatchObject([
    { severity, message: expect.stringMatching(message) },
  ]);
});

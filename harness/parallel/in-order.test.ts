import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { inOrder } from './in-order.ts';

function start(sizes, limits) {
  const stop = new AbortController();
  const started = [];
  const results = [];
  const run = () => new Promise((resolve, reject) => started.push({ resolve, reject }));
  const room = { ...limits, sizeOf: (size) => size, abandon: (cause) => stop.abort(cause) };
  const ending = (async () => {
    for await (const [, result] of inOrder(sizes, room, run)) results.push(result);
  })().then(
    () => results.push('end'),
    (error) => results.push(error.message),
  );
  return { stop, started, results, ending };
}

test('starts the next when any ends, and reports in order', async () => {
  const { started, results, ending } = start([1, 1, 1], { count: 2, size: 10 });
  expect(started).toHaveLength(2);
  started[1].resolve('b');
  await turn();
  started[2].resolve('c');
  await turn();
  expect(results).toEqual([]);
  started[0].resolve('a');
  await ending;
  expect(results).toEqual(['a', 'b', 'c', 'end']);
});

test('waits for room', async () => {
  const { started } = start([6, 5, 5, 1], { count: 9, size: 10 });
  expect(started).toHaveLength(1);
  started[0].resolve('a');
  await turn();
  expect(started).toHaveLength(3);
});

test('a failure stops the others, starts no more, and waits for their cleaning', async () => {
  const { stop, started, results, ending } = start([1, 1, 1], { count: 2, size: 10 });
  started[0].reject(new Error('broken'));
  await turn();
  expect([stop.signal.aborted, started.length, results]).toEqual([true, 2, []]);
  started[1].reject(new Error('stopped'));
  await ending;
  expect(results).toEqual(['broken']);
});

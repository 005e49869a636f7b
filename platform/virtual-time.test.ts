import { expect, test } from 'vitest';
import { every } from './clock.ts';
import { VirtualTime } from './virtual-time.ts';

test('one instant runs in phase order, and stands still while a task awaits', async () => {
  const time = new VirtualTime();
  const seen = [];
  for (const phase of ['checks', 'ingress', 'analyzer', 'scrapes', 'events']) {
    time.clock(phase).at(5, async () => {
      if (phase === 'analyzer') await new Promise(setImmediate);
      seen.push(`${phase} ${time.clock(phase).nowMs()}`);
    });
  }
  await time.runUntil(Infinity);
  expect(seen).toEqual(['events 5', 'scrapes 5', 'analyzer 5', 'ingress 5', 'checks 5']);
});

test('a task added while catching up keeps its phase', async () => {
  const time = new VirtualTime();
  const seen = [];
  time.clock('checks').at(5, () => void seen.push('check'));
  await time.runUntil(5, (toMs) => time.clock('events').at(toMs, () => void seen.push('event')));
  expect(seen).toEqual(['event', 'check']);
});

test('a repeating task includes the end, and stops when cancelled', async () => {
  const time = new VirtualTime();
  const clock = time.clock('scrapes');
  const seen = [];
  const cancel = every(clock, 5, 10, () => void seen.push(clock.nowMs()));
  await time.runUntil(25);
  cancel();
  await time.runUntil(100);
  expect([seen, clock.nowMs()]).toEqual([[5, 15, 25], 100]);
});

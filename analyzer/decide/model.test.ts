import fc from 'fast-check';
import seedrandom from 'seedrandom';
import { describe, expect, test } from 'vitest';
import { sum } from '../../platform/numbers.ts';
import { bypassesOf } from './bypass.ts';
import { learn, modelsOf, NO_ESTIMATE } from './estimate.ts';
import { split } from './split.ts';

const sample = (more) => ({
  atMs: 0,
  seconds: 10,
  requests: 200,
  pace: 100,
  load: 2000,
  batch: 20,
  evidence: '',
  ...more,
});

describe('the estimate', () => {
  const SLOPE = 0.01;
  /** Pods that follow the model, under a load that wanders, with each pace up to 3% out. */
  function modelsAfter(periods, more = () => ({})) {
    const random = seedrandom.alea('estimate');
    let estimates = periods[0].map(() => NO_ESTIMATE);
    for (const speeds of periods) {
      const use = 0.3 + 0.3 * random();
      const samples = speeds.map((speed) => {
        const [load, pace] = [(use * speed) / SLOPE, speed * (1 - use) * (0.97 + 0.06 * random())];
        return sample({ pace, load, batch: load / pace, ...more() });
      });
      estimates = learn(estimates, samples);
    }
    return modelsOf(
      estimates.map((estimate) => ({ backend: 'a', estimate })),
      3,
    ).models;
  }
  const times = (count, speeds) => Array(count).fill(speeds);

  test('finds each speed within a tenth, and gives pods that are alike exactly the same', () => {
    const speeds = modelsAfter(times(40, [140, 140, 140, 50])).map(({ speed }) => speed);
    expect(new Set(speeds.slice(0, 3)).size).toBe(1);
    expect(Math.abs(speeds[0] / 140 - 1)).toBeLessThan(0.1);
    expect(Math.abs(speeds[3] / 50 - 1)).toBeLessThan(0.1);
  });

  test('follows a slow-down at its first sample', () => {
    const [slow, other] = modelsAfter([...times(40, [140, 140, 140]), [47, 140, 140]]);
    expect(slow.speed / other.speed).toBeCloseTo(1 / 3, 1);
  });

  test('believes a first difference sooner between backends, and of a pod that queues', () => {
    const ratioOf = (backend, queue) => {
      const samples = [sample({ requests: 16, pace: 50, load: 1000, queue }), sample({ requests: 16 })];
      const [first, second] = learn([NO_ESTIMATE, NO_ESTIMATE], samples);
      const pods = [
        { backend, estimate: first },
        { backend: 'a', estimate: second },
      ];
      const [slow, fast] = modelsOf(pods, 3.2).models;
      return slow.speed / fast.speed;
    };
    expect(ratioOf('a')).toBe(1);
    expect(ratioOf('b')).toBeCloseTo(0.5);
    expect(ratioOf('a', { tokens: 100, growth: 0 })).toBeCloseTo(0.5);
  });

  test('forgets a sample that caught only part of a recovery', () => {
    let estimates = [NO_ESTIMATE];
    for (const pace of [10, 10, 10, 80, 100]) estimates = learn(estimates, [sample({ pace, load: 10, requests: 4 })]);
    expect(estimates[0].speed.pace).toBe(100);
  });

  test('takes the batch at which a pod queues for its limit', () => {
    const [free] = modelsAfter(times(5, [140, 140]));
    const [full] = modelsAfter(times(5, [140, 140]), () => ({ batch: 16, queue: { tokens: 100, growth: 0 } }));
    expect([free.isProved, full.isProved]).toEqual([false, true]);
    expect(full.capacity / (140 / (SLOPE + 1 / 16))).toBeCloseTo(1, 0);
    expect(full.capacity).toBeLessThan(free.capacity / 2);
  });
});

describe('the split', () => {
  const between = (min, max) => fc.double({ min, max, noNaN: true });
  const queue = fc.record({ speed: between(10, 200), capacity: between(100, 5000), use: between(0, 0.5) });

  test('levels the wait of the pods that get any load, and leaves the others a longer one', () => {
    const property = fc.property(fc.array(queue, { minLength: 1, maxLength: 12 }), between(0.01, 0.4), (pods, part) => {
      const queues = pods.map(({ speed, capacity, use }) => ({ speed, capacity, held: use * capacity }));
      const load = part * sum(queues.map(({ capacity }) => capacity));
      const shares = split(queues, load);
      const waits = queues.map(({ speed, capacity, held }, index) => {
        const use = (held + shares[index] * load) / capacity;
        return use / (1 - use) / speed;
      });
      const level = Math.min(...waits);
      expect(sum(shares)).toBeCloseTo(1, 9);
      for (const [index, wait] of waits.entries()) if (shares[index] > 0) expect(wait / level).toBeCloseTo(1, 2);
    });
    fc.assert(property, { seed: 1 });
  });

  test('follows capacity in an overload', () => {
    const [slow] = split(
      [
        { speed: 50, capacity: 100, held: 0 },
        { speed: 100, capacity: 300, held: 0 },
      ],
      900,
    );
    expect(slow).toBeCloseTo(0.25, 1);
  });
});

describe('the load that bypasses the route', () => {
  /** Each period has what four pods with even shares were sent. */
  function loadsAfter(...periods) {
    let known = [];
    for (const offers of [...Array(8).fill([1000, 1000, 1000, 1000]), ...periods]) {
      const pods = offers.map((offered, at) => ({
        before: known[at],
        sample: sample({ offered }),
        isFresh: true,
        share: 0.25,
      }));
      known = bypassesOf(pods, 3);
    }
    return known.map(({ load }) => load);
  }
  const BUSY = [1600, 1600, 1600, 1000];

  test('is found at its second sample, even on most of the pods, and is gone two samples after it', () => {
    expect(loadsAfter(BUSY)).toEqual([0, 0, 0, 0]);
    expect(loadsAfter(BUSY, BUSY)).toEqual([600, 600, 600, 0]);
    expect(loadsAfter(BUSY, BUSY, Array(4).fill(1000), Array(4).fill(1000))).toEqual([0, 0, 0, 0]);
  });

  test('is not a burst that one scrape catches before the others', () => {
    expect(loadsAfter([3000, 1000, 1000, 1000], [1000, 3000, 3000, 3000], Array(4).fill(1000))).toEqual([0, 0, 0, 0]);
  });
});

import seedrandom from 'seedrandom';
import { expect, test } from 'vitest';
import { Prometheus } from '../prometheus.ts';

const FUNCTIONS = ['max', 'min', 'sum', 'avg', 'count', 'first', 'stddev'].map((name) => `${name}_over_time`);
const QUERIES = [...FUNCTIONS, 'rate', 'resets', 'changes'].flatMap((name) => [
  `${name}(x[10m])`,
  `${name}(sum(x)[12m:3s] offset 5s)`,
]);

test('a long window that slides gives what it gives when read afresh', () => {
  const random = seedrandom.alea('windows');
  const prometheus = new Prometheus({ retentionMs: Infinity });
  const families = [{ name: 'x', type: 'gauge', help: '', series: [{ name: 'x', labels: {} }] }];
  const targets = ['a', 'b'].map((pod) => prometheus.addTarget({ pod }));
  for (let seconds = 2; seconds < 1800; seconds += 2) {
    for (const [at, target] of targets.entries()) {
      const isAway = at === 1 && seconds > 300 && seconds < 1100;
      target.record(
        1000 * seconds,
        isAway ? undefined : { families, values: Float64Array.of(Math.floor(9 * random())) },
      );
      // Between the two scrapes of one millisecond, too.
      if (random() > 0.1) continue;
      for (const query of QUERIES) {
        const kept = prometheus.instant(query, 1000 * seconds);
        if (seconds % 7 > 0) continue;
        const fresh = prometheus.instant(`${query} # ${seconds} ${at}`, 1000 * seconds);
        expect(kept, `${query} at ${seconds}`).toEqual(
          fresh.map(({ labels, value }) => ({ labels, value: expect.closeTo(value, 9) })),
        );
      }
    }
  }
  const values = prometheus.query('x{pod="a"}[10m]', 1_800_000).series[0].points.map(({ value }) => value);
  expect(prometheus.instant('sum_over_time(x[10m])', 1_800_000)[0].value).toBe(
    values.reduce((all, value) => all + value),
  );
});

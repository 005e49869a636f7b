import seedrandom from 'seedrandom';
import type { Twins } from './twins.ts';

const SCRAPES = 90;
const BOUNDS = ['0.1', '0.5', '1', '2.5', '+Inf'];
const ODD_VALUES = [Number.NaN, Infinity, -Infinity, 0, -1, 1, 0.5, 1e14];

/**
 * Fifteen minutes of counters that reset, gauges that tie, NaN and infinities, from targets that start late, fail,
 * leave or fall silent. A sample's time is 101 to 199 ms past a second, where no generated window begins.
 */
export function scrapeAwkwardSeries(twins: Twins): void {
  const random = seedrandom.alea('series');
  const lives = [{}, {}, { first: 35 }, { last: 60, removed: true }, { last: 25 }];
  for (const [index, { first = 0, last = SCRAPES, removed }] of lives.entries()) {
    const target = twins.addTarget({ job: index % 2 ? 'api' : 'web', pod: `pod-${index}`, zone: 'aab'[index] ?? '' });
    const lines = awkwardLines(random);
    const pages = [lines, lines.filter(({ labels }) => labels.code !== '500')].map((series) => ({
      series,
      families: [{ name: 'awkward', type: 'gauge', help: '', series }],
    }));
    for (let scrape = first; scrape < last; scrape++) {
      const atMs = scrape * 10_000 + index * 1000 + 101 + Math.floor(random() * 99);
      const restarted = random() < 0.04;
      const growth = random() * 9;
      for (const line of lines) line.value = line.next(restarted ? 0 : line.value, growth);
      const { series, families } = pages[scrape % 30 < 24 ? 0 : 1];
      const values = Float64Array.from(series, ({ value }) => value);
      target.record(atMs, random() < 0.05 ? undefined : { families, values });
    }
    if (removed) target.remove(last * 10_000 + 150);
  }
}

function awkwardLines(random: () => number) {
  const line = (name: string, labels: object, next: (before: number, growth: number) => number) => ({
    name,
    labels,
    next,
    value: 0,
  });
  return [
    ...['200', '500'].map((code) => line('calls_total', { code }, (before) => before + Math.floor(random() * 20))),
    ...BOUNDS.map((le, rank) => line('wait_bucket', { le }, (before, growth) => before + Math.floor(growth * rank))),
    line('heat', {}, () => random() * 200 - 60),
    line('share', {}, random),
    line('queue', {}, () => Math.floor(random() * 4)),
    line('odd', {}, () => ODD_VALUES[Math.floor(random() * ODD_VALUES.length)]),
    line('born_seconds', {}, () => Math.floor(random() * 2e9)),
  ];
}

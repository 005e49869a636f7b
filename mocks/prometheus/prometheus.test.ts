import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Prometheus } from './prometheus.ts';
import { PromqlError } from './promql/error.ts';

const familiesOf = (names, labels = {}) =>
  names.map((name) => ({ name, type: 'gauge', help: '', series: [{ name, labels }] }));
const page = (families, ...values) => ({ families, values: Float64Array.from(values) });
const A = familiesOf(['a']);
const A_AND_B = familiesOf(['a', 'b']);

function setUp(retentionMs = 600_000) {
  const prometheus = new Prometheus({ retentionMs });
  const values = (query, atMs) => prometheus.instant(query, atMs).map(({ value }) => value);
  return { prometheus, target: prometheus.addTarget({ pod: 'x' }), values };
}

describe('staleness', () => {
  test('a failed scrape sets up to 0 and ends the series until the next good one', () => {
    const { target, values } = setUp();
    target.record(0, page(A, 5));
    target.record(10_000, undefined);
    target.record(20_000, page(A, 7));
    expect([9_999, 10_000, 20_000].map((atMs) => values('{pod="x"}', atMs))).toEqual([[5, 1], [0], [7, 1]]);
  });

  test('a series that leaves the page goes stale while the others go on', () => {
    const { target, values } = setUp();
    target.record(0, page(A_AND_B, 1, 2));
    target.record(10_000, page(A, 3));
    expect([values('a', 10_000), values('b', 10_000), values('b', 9_000)]).toEqual([[3], [], [2]]);
  });

  test('removal ends up too, and a new target with the same labels continues the series', () => {
    const { prometheus, target, values } = setUp();
    target.record(0, page(A, 50));
    target.remove(5_000);
    expect(values('{pod="x"}', 5_000)).toEqual([]);
    prometheus.addTarget({ pod: 'x' }).record(10_000, page(A_AND_B, 2, 0));
    expect([values('up', 10_000), values('resets(a[1m])', 10_000)]).toEqual([[1], [1]]);
  });
});

describe('target labels', () => {
  function stored(targetLabels, exposed, options) {
    const prometheus = new Prometheus({ retentionMs: 600_000 });
    prometheus.addTarget(targetLabels, options).record(0, page(familiesOf(['a'], exposed), 1));
    return (query) => prometheus.instant(query, 0).map(({ labels }) => labels);
  }

  test('a clashing exposed label is renamed until its name is free', () => {
    const select = stored({ pod: 'agent', job: 'gpu' }, { pod: 'llama', exported_pod: 'older', job: '' });
    expect(select('a{pod="agent"}')).toEqual([
      { __name__: 'a', job: 'gpu', pod: 'agent', exported_pod: 'older', exported_exported_pod: 'llama' },
    ]);
    expect(select('a{pod="llama"}')).toEqual([]);
  });

  test('with honorLabels the exposed label wins, even an empty one, except on up', () => {
    const select = stored({ pod: 'agent', job: 'gpu' }, { pod: 'llama', job: '' }, { honorLabels: true });
    expect(select('{pod="llama"}')).toEqual([{ __name__: 'a', pod: 'llama' }]);
    expect(select('{pod="agent"}')).toEqual([{ __name__: 'up', job: 'gpu', pod: 'agent' }]);
  });

  test('empty and internal labels are dropped, and le stays as exposed', () => {
    const select = stored({ zone: '', __address__: 'x' }, { le: '1.0', note: '' });
    expect(select('a')).toEqual([{ __name__: 'a', le: '1.0' }]);
  });
});

describe('retention', () => {
  test('reading what was dropped is an error; reading before time 0 is not', () => {
    const { target, values } = setUp();
    target.record(0, page(A, 0));
    expect(values('count_over_time(a[1d])', 0)).toEqual([1]);
    for (let atMs = 10_000; atMs <= 900_000; atMs += 10_000) target.record(atMs, page(A, atMs));
    expect(values('min_over_time(a[10m])', 900_000)).toEqual([310_000]);
    expect(values('a offset 1h', 900_000)).toEqual([]);
    expect(() => values('min_over_time(a[601s])', 900_000)).toThrow(
      'reads back to 299s, but a retention of 600s has dropped samples up to 300s',
    );
    expect(() => values('a', 200_000)).toThrow(PromqlError);
  });

  test('a series keeps its labels object while it lives, and is forgotten once it has aged out', () => {
    const { prometheus, target } = setUp();
    const query = 'a or label_replace(timestamp(a), "signal", "sampled_at", "", "")';
    const labelsAt = (atMs) => prometheus.instant(query, atMs).map(({ labels }) => labels);
    target.record(0, page(A, 1));
    const first = labelsAt(0);
    const sameAt = (atMs) => labelsAt(atMs).map((labels, index) => labels === first[index]);

    target.record(10_000, undefined);
    target.record(20_000, page(A_AND_B, 1, 2));
    expect(sameAt(20_000)).toEqual([true, true]);
    target.record(700_000, page(A_AND_B, 1, 2));
    expect(sameAt(700_000)).toEqual([true, true]);

    target.record(710_000, undefined);
    target.record(1_400_000, page(A, 1));
    expect(sameAt(1_400_000)).toEqual([false, false]);
  });
});

test('series come in label order, whichever target was added first', () => {
  const { prometheus, target, values } = setUp();
  target.record(0, page(A, 3));
  prometheus.addTarget({ pod: 'b-1' }).record(0, page(A, 2));
  prometheus.addTarget({ pod: 'b', zone: 'z' }).record(0, page(A, 1));
  expect(values('a', 0)).toEqual([1, 2, 3]);
});

test('instant gives a scalar as one sample, and refuses a range or a string', () => {
  const { prometheus } = setUp();
  expect(prometheus.instant('1 + 1', 0)).toEqual([{ labels: {}, value: 2 }]);
  expect(prometheus.query('"a\\tb"', 0)).toEqual({ type: 'string', value: 'a\tb' });
  expect(() => prometheus.instant('a[1m]', 0)).toThrow('gives a range vector');
  expect(() => prometheus.instant('"a"', 0)).toThrow(PromqlError);
});

test('a scrape that cannot be stored is refused', () => {
  const { target } = setUp();
  target.record(10, page(A, 1));
  expect(() => target.record(10, page(A, 1))).toThrow('{pod="x"} was scraped at 10 ms, after a scrape at 10 ms');
  expect(() => target.record(20, page(A, 1, 2))).toThrow('exposed 2 values for 1 series');
  target.remove(30);
  expect(() => target.record(40, undefined)).toThrow('after its removal');
});

test('the store agrees with a plain list of samples, bit for bit, while the exporter reuses its array', () => {
  const pages = [familiesOf(['a', 'b', 'c', 'd']), familiesOf(['d', 'a', 'e', 'f']), familiesOf(['b', 'c', 'd', 'e'])];
  const value = fc.oneof(fc.nat(2), fc.nat(2), fc.double(), fc.constantFrom(-0, -1, 2 ** 31 - 1, 2 ** 31));
  const scrape = fc.record({
    families: fc.constantFrom(pages[0], pages[0], pages[0], ...pages, undefined),
    numbers: fc.oneof(fc.constant([1, 1, 1, 1]), fc.tuple(value, value, value, value)),
    replaced: fc.constantFrom(false, false, false, true),
  });
  fc.assert(
    fc.property(fc.array(scrape, { size: 'medium' }), (scrapes) => {
      let { prometheus, target, values } = setUp(300_000);
      const reused = new Float64Array(4);
      const points = [];
      for (const [index, { families, numbers, replaced }] of scrapes.entries()) {
        const atMs = index * 50_000;
        if (replaced) {
          target.remove(atMs);
          target = prometheus.addTarget({ pod: 'x' });
        }
        reused.set(numbers);
        target.record(atMs, families && { families, values: reused });
        const exposed = numbers.filter((_, column) => families?.[column].name === 'a');
        points.push(...exposed.map((value) => ({ atMs, value })));

        expect(values('a', atMs)).toEqual(exposed);
        expect(prometheus.query('a[5m]', atMs).series.flatMap((series) => series.points)).toEqual(
          points.filter((point) => point.atMs > atMs - 300_000),
        );
      }
    }),
  );
});

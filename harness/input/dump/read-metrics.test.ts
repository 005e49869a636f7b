import fc from 'fast-check';
import { Gauge, Registry } from 'prom-client';
import { describe, expect, it } from 'vitest';
import { InputError } from '../../../platform/problems.ts';
import { isMetricsText, readMetricsText, readQueryResult } from './read-metrics.ts';

const read = (text) => readMetricsText(text, 'pod.prom').map(({ labels, points }) => ({ labels, points }));
const answer = (resultType, result) => ({ status: 'success', data: { resultType, result } });
const place = { file: 'query.json' };

function readsOrRefuses(reader) {
  try {
    reader();
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
  }
}

describe('a page', () => {
  it.each([
    ['a_b 1', {}, 1, undefined],
    ['  a_b\t{ x = "1" , y="" , } -1.5e+3 1700000000123\r', { x: '1' }, -1500, 1_700_000_000_123],
    ['a_b{x="q\\"\\\\n\\n},#"} +Inf', { x: 'q"\\n\n},#' }, Infinity, undefined],
    ['{"a_b","x.y"="1"} NaN', { 'x.y': '1' }, Number.NaN, undefined],
    ['{__name__="a_b", x="1"} 2 5000', { x: '1' }, 2, 5000],
    ['a_b 3 12.5 # {trace="1"} 0.2 11\n# EOF\n', {}, 3, 12_500],
    ['a_b 3 1700000000', {}, 3, 1_700_000_000_000],
  ])('reads %j', (text, labels, value, atMs) => {
    expect(isMetricsText(text)).toBe(true);
    expect(read(text)).toEqual([{ labels: { __name__: 'a_b', ...labels }, points: [{ atMs, value }] }]);
  });

  it('gives a series that comes again a further point, oldest first', () => {
    const [series, other] = read('a_b{x="1",y="2"} 5 2000\na_b{y="2",x="1"} 4 1000\n');
    expect(other).toBeUndefined();
    expect(series.points.map(({ value }) => value)).toEqual([4, 5]);
  });

  it.each([
    ['a_b{x="hunter2', "2:7: expected a label's value, with both its quotes"],
    ['a_b{x="1"}', '2:11: expected a number, but the line ends; it may be cut short'],
    ['a_b 0x10', '2:5: expected a number'],
    ['a_b{x="1" y="2"} 1', '2:11: expected "," or "}"'],
    ['a_b{x="1",x="2"} 1', '2:15: a label is given twice'],
    ['a_b 1 soon', '2:7: expected a timestamp'],
    ['a_b 1 1e300', '2:7: expected a timestamp'],
    ['a_b 1 2 3', '2:9: expected the end of the line'],
    ['<html>', "2:1: expected a metric's name"],
  ])('locates the fault in %j without quoting it', (line, message) => {
    expect(() => read(`up 1\n${line}`)).toThrow(expect.objectContaining({ message: `pod.prom:${message}` }));
  });

  it.each(['', 'replicas: 3', 'max_replicas: 3', 'error 404', '{"kind": "List"}', '# A note\nkind: Pod', '{"a": {}}'])(
    'is not %j',
    (text) => expect(isMetricsText(text)).toBe(false),
  );

  it('reads back whatever prom-client writes, in both formats', async () => {
    const formats = fc.constantFrom(Registry.PROMETHEUS_CONTENT_TYPE, Registry.OPENMETRICS_CONTENT_TYPE);
    const texts = fc.string({ unit: fc.constantFrom(...'a"\\\n{},=# én'), minLength: 1 });
    await fc.assert(
      fc.asyncProperty(formats, texts, fc.double(), async (format, text, value) => {
        const registry = new Registry(format);
        new Gauge({ name: 'a_b', help: 'A.', labelNames: ['x'], registers: [registry] }).set({ x: text }, value + 0);
        expect(read(await registry.metrics())).toEqual([
          { labels: { __name__: 'a_b', x: text }, points: [{ value: value + 0 }] },
        ]);
      }),
    );
  });

  it('reads or refuses any text', () => {
    const unit = fc.constantFrom(...'{}="\\,# \n\r1.e-', 'a_b', '__proto__', 'NaN', '# EOF');
    fc.assert(
      fc.property(fc.string({ unit, maxLength: 30 }), (text) => readsOrRefuses(() => read(text))),
      { numRuns: 2000 },
    );
  });
});

describe('an answer', () => {
  const metric = { __name__: 'up', pod: 'a' };

  it('reads a vector, a matrix, and data alone', () => {
    expect(readQueryResult(answer('vector', [{ metric, value: [1.5, '+Inf'] }]), place)).toEqual([
      { labels: metric, points: [{ atMs: 1500, value: Infinity }], place },
    ]);
    const { data } = answer('matrix', [{ metric, values: [2, 1].map((at) => [at, `${at}0`]) }]);
    expect(readQueryResult(data, place)[0].points.map(({ value }) => value)).toEqual([10, 20]);
  });

  it.each([null, [], 'x', { kind: 'Pod', status: 'error' }, { data: {} }])('is not %j', (value) => {
    expect(readQueryResult(value, place)).toBeUndefined();
  });

  it.each([
    [{ status: 'error', errorType: 'timeout' }, 'status: is Prometheus'],
    [answer('scalar', [1, '1']), 'data.resultType: expected vector or matrix'],
    [answer('vector', [{ metric: { a: 1 } }]), 'data.result[0].metric: expected a map'],
    [answer('matrix', [{ metric, values: [[1, 'x']] }]), 'data.result[0].values[0]: expected [seconds'],
  ])('refuses %j', (value, message) => {
    expect(() => readQueryResult(value, place)).toThrow(`query.json: ${message}`);
  });

  it('reads or refuses any result', () => {
    const junk = fc.jsonValue({ maxDepth: 2 });
    const item = fc.record({ metric: fc.oneof(fc.constant(metric), junk), value: junk, values: fc.array(junk) });
    fc.assert(
      fc.property(fc.constantFrom('vector', 'matrix'), fc.oneof(junk, fc.array(item)), (type, result) =>
        readsOrRefuses(() => readQueryResult(answer(type, result), place)),
      ),
    );
  });
});

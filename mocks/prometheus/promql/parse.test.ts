import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Prometheus } from '../prometheus.ts';
import { AGGREGATORS } from './aggregation.ts';
import { PromqlError } from './error.ts';
import { FUNCTIONS } from './functions.ts';
import { PRECEDENCE } from './operators.ts';
import { lookbackMs, parsePromql } from './parse.ts';

test.each([
  ['time()', 'scalar', 0],
  ['"text"', 'string', 0],
  ['a', 'vector', 300_000],
  ['a offset -1m', 'vector', 300_000],
  ['a[10m] offset 1m', 'matrix', 960_000],
  ['b + topk(scalar(-a offset 1h), b)', 'vector', 3_900_000],
  ['max_over_time(rate(a[1m])[10m:10s])', 'vector', 960_000],
  ['a @ 60', 'vector', Infinity],
])('%s is a %s that needs %d ms', (query, type, ms) => {
  const expression = parsePromql(query);
  expect([expression.type, lookbackMs(expression)]).toEqual([type, ms]);
});

test('an error in a later line gives the line', () => {
  expect(() => parsePromql('sum( # "all pods\n  rate(a) * 2.\n)')).toThrow('(line 2, column 8 of the query)');
});

test.each([
  ['nothing', ' ', 'empty'],
  ['length', `a{b="${'x'.repeat(100_000)}"}`, 'the limit is 100000'],
  ['brackets', `${'('.repeat(300)}1${')'.repeat(300)}`, 'nested more than 250 deep'],
  ['many brackets', `${'('.repeat(20_000)}1${')'.repeat(20_000)}`, 'nested more than 250 deep'],
  ['a long chain', `a${' + a'.repeat(1000)}`, 'each operator in a chain counts'],
  ['a very long chain', `1${'+1'.repeat(40_000)}`, 'each operator in a chain counts'],
  ['a chain of powers', `1${'^1'.repeat(10_000)}`, 'each operator in a chain counts'],
  ['a chain of long terms', `sum(a${' or rate(some_metric{pod="a"}[1m])'.repeat(1000)})`, 'in a chain counts'],
  ['a chain', `1${'+1'.repeat(300)}`, 'nested more than 250 deep'],
])('a query is bounded: %s', (_, query, message) => {
  expect(() => parsePromql(query)).toThrow(message);
});

test('a chain of long terms within the limit is read', () => {
  expect(parsePromql(`a${' or rate(some_metric{pod="a"}[1m])'.repeat(240)}`).type).toBe('vector');
});

const prometheus = new Prometheus({ retentionMs: 600_000 });
const series = ['1', '+Inf'].flatMap((le) => ['a', 'b'].map((name) => ({ name, labels: { le } })));
const families = [{ name: 'a', type: 'gauge', help: '', series }];
const target = prometheus.addTarget({ pod: 'x' });
for (let step = 0; step < 10; step++) {
  target.record(step * 10_000, { families, values: Float64Array.of(step, -step, step * 2, Number.NaN) });
}

/** Whether the query gave a result. Any error but a PromqlError fails the test. */
function evaluates(query) {
  try {
    expect(prometheus.query(query, 95_000).type).toBe(parsePromql(query).type);
    return true;
  } catch (error) {
    if (error instanceof PromqlError) return false;
    throw error;
  }
}

const symbols = [...PRECEDENCE.keys()];
const PIECES =
  'a b le 0 1. 1m NaN ( ) [ ] { } : , " \' ` \\ = =~ @ # \n "le" offset bool by on group_left sum rate end()';

test('any text gives a result or a PromqlError', () => {
  const piece = fc.constantFrom(...PIECES.split(' '), ...symbols, ' ');
  const text = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: piece }));
  fc.assert(
    fc.property(text, (query) => void evaluates(query)),
    { numRuns: 3000 },
  );
});

test('any well-formed query gives a result or a PromqlError, and most give a result', () => {
  const joined = (...parts) => fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part)));
  const text = (...parts) => joined(...parts).map((pieces) => pieces.join(''));
  const commas = (parts) => parts.flatMap((part) => [', ', part]).slice(1);
  const depth = { maxDepth: 3, depthIdentifier: 'query' };
  const { vector } = fc.letrec((tie) => {
    const calls = (type) =>
      [...FUNCTIONS]
        .filter(([, { returns = 'vector' }]) => returns === type)
        .map(([name, { parameters }]) => text(`${name}(`, ...commas(parameters.map((each) => tie(each))), ')'));
    const aggregations = [...AGGREGATORS].map(([name, { parameter }]) =>
      text(
        name,
        fc.constantFrom('(', ' by (le) (', ' without (le) ('),
        ...(parameter ? [tie(parameter), ', '] : []),
        tie('vector'),
        ')',
      ),
    );
    const modifier = fc.constantFrom(' ', ' ', ' on(le) ', ' ignoring(le) group_left(pod) ');
    return {
      string: fc.constantFrom('"le"', '"$1"', '"(.*)"', '"__name__"'),
      scalar: fc.oneof(depth, fc.constantFrom('0', '0.5', '-3', 'Inf', 'NaN'), fc.oneof(...calls('scalar'))),
      matrix: fc.oneof(depth, fc.constantFrom('a[1m]', 'b[15s] offset 1m'), text('(', tie('vector'), ')[1m:20s]')),
      vector: fc.oneof(
        depth,
        fc.constantFrom('a', '-b', '{le="1"}', 'a @ 20', 'missing'),
        fc.oneof(...calls('vector')),
        fc.oneof(...aggregations),
        text(tie('vector'), ' ', fc.constantFrom(...symbols), modifier, tie('vector')),
      ),
    };
  });
  expect(fc.sample(vector, 2000).filter(evaluates).length).toBeGreaterThan(1000);
});

import { afterAll, beforeAll, expect, test } from 'vitest';
import { GPU_QUERY } from '../../analyzer/metrics/gpu-metrics.ts';
import { serverQuery } from '../../analyzer/metrics/server-metrics.ts';
import { SERVER_FLAVOURS } from '../../mocks/exporters/servers/flavours.ts';
import { AGGREGATORS } from '../../mocks/prometheus/promql/aggregation.ts';
import { FUNCTIONS } from '../../mocks/prometheus/promql/functions.ts';
import { PRECEDENCE } from '../../mocks/prometheus/promql/operators.ts';
import { agree, describeAnswer } from './answer.ts';
import { scrapeAwkwardSeries } from './awkward-series.ts';
import { FLEET_SCRAPES, SCRAPE_INTERVAL_MS, scrapeFleet } from './fleet.ts';
import { QueryGenerator } from './query-generator.ts';
import { RealPrometheus } from './real-prometheus.ts';
import { Twins } from './twins.ts';
import { judge } from './verdict.ts';
import { differencesFor, VERSION_DIFFERENCES } from './version-differences.ts';

const RANDOM_QUERIES = 3000;
const QUERIES_AT_ONCE = 8;

let twins: Twins;

beforeAll(async () => {
  twins = new Twins(await RealPrometheus.start());
  scrapeFleet(twins);
  scrapeAwkwardSeries(twins);
  await twins.flush();
}, 120_000);

afterAll(() => twins?.real.stop());

const flavours = Object.keys(SERVER_FLAVOURS);
/** A Dynamo frontend has none of an engine's families. */
const engines = flavours.filter((name) => name !== 'dynamo');
const podLabels = (label, pods) => pods.map((pod) => `"${label}":"${pod}"`);

test.each([
  ['NIM', serverQuery('NIM'), [...podLabels('pod', engines), 'request_failure_total', '5xx']],
  ['vLLM', serverQuery('vLLM'), [...podLabels('pod', ['vllm-v0', 'vllm-0.11', 'vllm-0.14', 'nim-2']), '5xx']],
  [
    'DCGM',
    GPU_QUERY,
    [...podLabels('pod', flavours), ...podLabels('exported_pod', flavours), 'CLOCK"', 'HERTZ', 'XID'],
  ],
])("the analyzer's %s query gives the same answers, to the last bit", async (_, query, expectedParts) => {
  const afterScrapesMs = Array.from({ length: FLEET_SCRAPES + 1 }, (_, scrape) => scrape * SCRAPE_INTERVAL_MS + 500);
  const lastScrapeMs = FLEET_SCRAPES * SCRAPE_INTERVAL_MS - 863;
  const keys = new Set();
  let emptyAnswers = 0;
  for (const atMs of [...afterScrapesMs, lastScrapeMs, lastScrapeMs + 299_999, lastScrapeMs + 300_001]) {
    const { embedded, real } = await twins.ask(query, atMs);
    const sides = `at ${atMs} ms: ${describeAnswer(embedded, real)} against ${describeAnswer(real, embedded)}`;
    expect(real.type === 'vector' && agree(embedded, real, 0), sides).toBe(true);
    for (const { key } of real.series) keys.add(key);
    if (real.series.length === 0) emptyAnswers++;
  }
  const seen = [...keys].join();
  expect([...expectedParts, 'sampled_at'].filter((part) => !seen.includes(part))).toEqual([]);
  // Before the first scrape and after the lookback, and at least once because of stale markers.
  expect(emptyAnswers).toBeGreaterThan(2);
});

test('seeded random queries give the same answers', async () => {
  const generator = new QueryGenerator(process.env.PROPERTY_SEED ?? '1');
  const cases = Array.from({ length: RANDOM_QUERIES }, () => ({ query: generator.query(), atMs: generator.timeMs() }));
  const counts = {};
  const wrong = [];
  const confirmed = new Set(differencesFor(twins.real.majorVersion).map(({ lacks }) => lacks));
  const queue = cases.values();
  const work = async () => {
    for (const { query, atMs } of queue) {
      const { name, detail } = await judge(twins, query, atMs);
      counts[name] = (counts[name] ?? 0) + 1;
      if (name === 'same') confirmed.add(query.root);
      if (name === 'wrong') wrong.push(detail);
    }
  };
  await Promise.all(Array.from({ length: QUERIES_AT_ONCE }, work));
  console.info(`Prometheus ${twins.real.majorVersion}`, counts);

  expect(wrong.sort().join('\n')).toBe('');
  const language = [...FUNCTIONS.keys(), ...AGGREGATORS.keys(), ...PRECEDENCE.keys()];
  expect(language.filter((name) => !confirmed.has(name))).toEqual([]);
  expect(counts.same).toBeGreaterThan(0.65 * RANDOM_QUERIES);
  expect(counts['error in both']).toBeGreaterThan(0.01 * RANDOM_QUERIES);
  expect((counts.tie ?? 0) + (counts.rounding ?? 0)).toBeLessThan(0.01 * RANDOM_QUERIES);
});

test.each([
  'rate(heat)',
  'sum(heat[1m])',
  'heat[1m][1m:]',
  '1 > 2',
  '1 and heat',
  'heat + bool heat',
  'heat or on (pod) group_left heat',
  'heat * on (pod) group_left (pod) heat',
  'heat offset 1m offset 1m',
  'sum(heat) offset 1m',
  '{job=~".*"}',
  'heat{__name__="heat"}',
  'heat{job=~"(?=a)"}',
  'topk(heat)',
  'heat[0s]',
  'sum(',
])('%s is an error in both', async (query) => {
  const { embedded, real } = await twins.ask(query, 100_500);
  expect([embedded.type, real.type]).toEqual(['error', 'error']);
});

test('each listed difference shows on an older server, and on no other', async () => {
  const shown = [];
  for (const { name, example } of VERSION_DIFFERENCES) {
    const { embedded, real } = await twins.ask(example, 100_000);
    if (!agree(embedded, real)) shown.push(name);
  }
  expect(shown).toEqual(differencesFor(twins.real.majorVersion).map(({ name }) => name));
});

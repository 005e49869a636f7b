import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { SERVER_FLAVOURS } from '../../../mocks/exporters/servers/flavours.ts';
import { sum } from '../../../platform/numbers.ts';
import { pagesOf, ruleOf, seriesOf, steady } from '../../../testing/reproduce/pages.ts';
import { fewSteps, MAX_STEPS } from '../calibrate/stretches.ts';
import { historyOf } from './history.ts';

const historyFrom = (pages, names = ['web']) => historyOf(seriesOf(pages), [ruleOf(names)]);
const stepsOf = ({ loads }) => loads[0].steps;
const near = (expected, part) => expect.toSatisfy((value) => Math.abs(value / expected - 1) < part, `near ${expected}`);

describe('the load', () => {
  it.each(Object.keys(SERVER_FLAVOURS).filter((server) => server !== 'dynamo'))(
    'is recovered from the pages of %s',
    (server) => {
      const history = historyFrom(pagesOf('web', [...steady(6, 12), ...steady(18, 6)], { server }));
      // The true spread is 148. Buckets show only that half the prompts are from 200 to 500, and half up to 1,000.
      // SGLang has no histograms of lengths.
      const spread = (stddev, part) => (server === 'sglang' ? 0 : near(stddev, part));
      const sizes = {
        promptTokens: { mean: near(512, server === 'sglang' ? 0.08 : 0.05), stddev: spread(218, 0.1) },
        outputTokens: { mean: near(256, 0.08), stddev: spread(148, 0.15) },
      };
      expect(history).toMatchObject({ basis: 'history', durationMs: 180_000, notes: [] });
      expect(stepsOf(history)).toEqual([
        { fromMs: 0, untilMs: 120_000, ratePerSecond: near(6, 0.1), ...sizes },
        { fromMs: 120_000, untilMs: 180_000, ratePerSecond: near(18, 0.1), ...sizes },
      ]);
    },
  );

  it('adds up pods and engines, through a restart', () => {
    const pages = [
      ...pagesOf('a', steady(10, 9), { engines: 2 }),
      ...pagesOf('b', steady(10, 9), { crashAt: 4, seed: 2 }),
    ];
    expect(stepsOf(historyFrom(pages, ['a', 'b']))).toMatchObject([{ ratePerSecond: near(20, 0.07) }]);
  });

  it('counts a pod once, however many jobs scrape it and rules reach it', () => {
    const once = seriesOf(pagesOf('web', steady(10, 3)));
    const twice = ['x', 'y'].flatMap((job) =>
      once.map((one) => ({ ...one, labels: { ...one.labels, job, [job]: '1' } })),
    );
    const history = historyOf(twice, [ruleOf(['web']), { ...ruleOf(['web']), rule: 1 }]);
    expect(history.loads).toEqual(historyOf(once, [ruleOf(['web'])]).loads);
    expect(history.notes).toEqual([expect.stringContaining('rule 1 shares web')]);
  });

  it('takes lengths from the counters where there are no histograms', () => {
    const series = seriesOf(pagesOf('web', steady(10, 6))).filter(
      ({ labels }) => !/request_\w+_tokens/.test(labels.__name__),
    );
    expect(stepsOf(historyOf(series, [ruleOf(['web'])]))).toMatchObject([
      { promptTokens: { mean: near(512, 0.05), stddev: 0 }, outputTokens: { mean: near(256, 0.08), stddev: 0 } },
    ]);
  });

  it('is estimated from a snapshot, and says so', () => {
    const history = historyFrom(pagesOf('web', steady(30, 3)).slice(-1));
    expect(history).toMatchObject({ basis: 'snapshot', notes: [expect.stringContaining('no rates')] });
    expect(stepsOf(history)).toMatchObject([{ ratePerSecond: near(30, 0.3), promptTokens: { mean: near(512, 0.05) } }]);
  });

  it('keeps every request in few steps', () => {
    fc.assert(
      fc.property(fc.array(fc.nat(5000), { minLength: 1, maxLength: 60, size: 'max' }), (counts) => {
        const steps = fewSteps(counts.map((requests, at) => ({ fromMs: at, untilMs: at + 1, requests })));
        expect(steps.length).toBeLessThanOrEqual(MAX_STEPS);
        expect(sum(steps.map(({ requests }) => requests))).toBe(sum(counts));
        expect([0, ...steps.map(({ untilMs }) => untilMs)]).toEqual([
          ...steps.map(({ fromMs }) => fromMs),
          counts.length,
        ]);
      }),
    );
  });
});

it('tells of pages with no owner or no time, and of pods with no pages', () => {
  const [[, first], [, second]] = pagesOf('a', [10]);
  const history = historyFrom(Object.entries({ 'a.1.prom': first, 'a.2.prom': second, 'other.prom': first }), [
    'a',
    'b',
  ]);
  expect(history.notes).toEqual([
    expect.stringMatching(/^Left out \d+ series in other.prom/),
    expect.stringContaining('pages of a have no time'),
    expect.stringContaining('one snapshot'),
    expect.stringContaining('lacks the requests of b'),
  ]);
});

it('writes rising times and finite loads, whatever the samples are', () => {
  const names = [
    'num_requests_running',
    'generation_tokens_total',
    'time_to_first_token_seconds_count',
    'request_prompt_tokens_bucket',
  ];
  const value = fc.oneof(fc.integer(), fc.constantFrom(0, Number.NaN, Infinity));
  const point = fc.record({ atMs: fc.option(fc.oneof(fc.nat(1e5), fc.nat()), { nil: undefined }), value });
  const labels = fc.record({
    __name__: fc.constantFrom(...names),
    pod: fc.constantFrom('a', 'b'),
    le: fc.constantFrom('1', '+Inf', 'x'),
  });
  const series = fc.record({ labels, points: fc.array(point), place: fc.constant({ file: 'x' }) });
  fc.assert(
    fc.property(fc.array(series), (all) => {
      const { loads, recorded, durationMs } = historyOf(all, [ruleOf(['a', 'b'])]);
      expect(JSON.stringify([loads, recorded?.series ?? []])).not.toContain('null');
      for (const { points } of recorded?.series ?? []) {
        expect(points.every(([atMs], index) => atMs > (points[index - 1]?.[0] ?? -1) && atMs <= 3_600_000)).toBe(true);
      }
      for (const { fromMs, untilMs } of loads[0]?.steps ?? [])
        expect(fromMs < untilMs && untilMs <= durationMs).toBe(true);
    }),
    { numRuns: 40 },
  );
});

it("keeps no label's text", () => {
  const series = seriesOf(pagesOf('web', [10])).map((one) => ({
    ...one,
    labels: { ...one.labels, model_name: 'hunter2', engine: 'hunter2', hunter2: 'hunter2' },
  }));
  const history = historyOf(series, [ruleOf(['web'])]);
  expect(history.recorded.series.length).toBeGreaterThan(5);
  expect(JSON.stringify(history)).not.toContain('hunter2');
});

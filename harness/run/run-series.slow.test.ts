import { expect, test } from 'vitest';
import { charted, check, momentAt } from '../../testing/charted-run.ts';
import { backend, load } from '../../testing/run-sketch.ts';

test('with too many moments to keep, those of failed checks stay, and the rest are spread out', async () => {
  const failing = ['2011s', '3333s', '4075s'].map((from) => check('weight', { pod: 'llama-7', min: 50, from }));
  const { result, series } = await charted({
    duration: '80m',
    backends: [backend('llama', 100, { dcgm: false })],
    load: [load({ rate: 1 })],
    assumptions: { scrapeInterval: '20s' },
    expect: failing,
  });
  const [route] = series.routes;
  expect(route.moments.length).toBeLessThan(240);
  expect(JSON.stringify(series).length).toBeLessThan(3_000_000);
  for (const { atSeconds, explanation } of result.expectations) {
    expect(explanation).toContain(
      momentAt(route, atSeconds).decision.reasons.find(({ pod }) => pod === 'llama-7').reason,
    );
  }
  const starts = [...route.moments.map(({ atSeconds }) => atSeconds), 4800];
  expect(Math.max(...starts.slice(1).map((seconds, index) => seconds - starts[index]))).toBeLessThan(100);
});

import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { sharedPath } from '../../../testing/shared.ts';
import { isMetricsText, readMetricsText } from './read-metrics.ts';

const textOf = (name) => readFileSync(sharedPath(`data/metrics/${name}`), 'utf8');

it.each(['vllm-0.11.prom', 'dcgm-h100-excerpt.prom'])('reads every line of %s', (name) => {
  const text = textOf(name);
  const expected = text
    .split('\n')
    .filter((line) => /^\w/.test(line))
    .map((line) => ({
      labels: {
        __name__: /^[\w:]+/.exec(line)[0],
        ...Object.fromEntries(
          [...line.matchAll(/(\w+)="([^"]*)"/g)].map((pair) => pair.slice(1)).filter(([, value]) => value),
        ),
      },
      points: [{ value: Number(line.split(' ').at(-1)) }],
    }));
  expect(expected.length).toBeGreaterThan(20);
  expect(isMetricsText(text)).toBe(true);
  expect(readMetricsText(text, name).map(({ labels, points }) => ({ labels, points }))).toEqual(expected);
});

it("does not take DCGM's list of counters for a page", () => {
  expect(isMetricsText(textOf('dcgm-default-counters.csv'))).toBe(false);
});

it('names the line at which a page was cut', () => {
  const text = textOf('vllm-0.11.prom');
  const cut = text.slice(0, text.indexOf('le="0.5"'));
  expect(() => readMetricsText(cut, 'cut')).toThrow(new RegExp(`^cut:${cut.split('\n').length}:\\d+: .*cut short`));
});

import type { Chart, CheckWindow } from '../timeline.ts';

const hasValues = ({ lines }: Chart) => lines.some(({ values }) => values.some((value) => value !== null));

/** The charts that have something to draw, each with its checks, and the titles of the rest. */
export function layOut(charts: readonly Chart[], checks: readonly CheckWindow[]) {
  const drawn = charts.filter(hasValues);
  // A check that has no chart of its own is drawn on the first.
  const strays = checks.filter(({ check }) => !drawn.some((chart) => chart.checks.includes(check)));
  return {
    drawn: drawn.map((chart, index) => ({
      chart,
      checks: [...checks.filter(({ check }) => chart.checks.includes(check)), ...(index === 0 ? strays : [])],
    })),
    empty: charts.filter((chart) => chart.lines.length > 0 && !hasValues(chart)).map(({ title }) => title),
  };
}

import type { Chart, Timeline } from '../html/timeline.ts';
import type { TuningResult } from './result.ts';
import { inOrder } from './table.ts';

/** None is green or blue, which mean the recommended candidate and the Pareto front in the drawings. */
const OTHER_COLORS = [1, 3, 4, 'ink'] as const;
const MAX_LINES = OTHER_COLORS.length;

/** The first seed of one scenario under the leader, and under the best of each other preset. */
export function tuningTimeline(result: TuningResult, scenario: number): Timeline | undefined {
  const order = inOrder(result);
  const chosen = order.find(({ id }) => id === result.recommendation.candidate);
  const bestOfEach = order.filter(
    (candidate) => candidate === order.find(({ settings }) => settings.reduction === candidate.settings.reduction),
  );
  const off = bestOfEach.find(({ settings }) => settings.reduction === 'off');
  const courses = [...new Set([chosen, order[0], off, ...bestOfEach, ...order])]
    .flatMap((candidate) => {
      const course = candidate?.scenarios[scenario]?.course;
      return candidate && course ? [{ ...course, label: candidate.id }] : [];
    })
    .slice(0, MAX_LINES);
  if (!courses[0]?.goodputPercent.length) return undefined;
  const { fromSeconds, stepSeconds, goodputPercent } = courses[0];
  const others = courses.filter(({ label }) => label !== chosen?.id).map(({ label }) => label);
  const chart = (title: string, key: 'goodputPercent' | 'reductionPercent'): Chart => ({
    title,
    unit: 'percent',
    isTall: key === 'goodputPercent',
    checks: [],
    lines: courses.map(({ label, [key]: values }) => ({
      label,
      color: OTHER_COLORS[others.indexOf(label)] ?? 'good',
      values,
    })),
  });
  const charts = [chart('Goodput', 'goodputPercent'), chart('Capacity reduction', 'reductionPercent')];
  return {
    fromSeconds,
    stepSeconds,
    steps: goodputPercent.length,
    untilSeconds: fromSeconds + stepSeconds * goodputPercent.length,
    views: [{ title: `Seed ${result.scenarios[scenario]?.firstSeed}`, charts, pods: [] }],
    moments: [],
    events: [],
    checks: [],
  };
}

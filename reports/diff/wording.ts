import { formatGpuHours } from '../run/wording.ts';
import { countOf, formatLatency } from '../text/figures.ts';
import type { DiffResult, DiffVerdict, FigureDiff, FigureUnit, ScenarioDiff } from './result.ts';

export const HEADINGS = ['figure', 'before', 'after', 'change', 'verdict'];
const WORST_FIRST: readonly DiffVerdict[] = ['worse', 'mixed', 'better', 'added', 'removed', 'same'];

const short = (value: number) => String(Number(value.toPrecision(3)));
const VALUES: Record<FigureUnit, (value: number) => string> = {
  ms: formatLatency,
  hours: formatGpuHours,
  points: short,
  percent: (value) => `${short(value)}%`,
  check: (value) => (value === 0 ? 'passes' : value === 100 ? 'fails' : `fails on ${short(value)}%`),
};

function changeOf({ unit, change: { mean } }: FigureDiff): string {
  if (mean === null || unit === 'check') return '';
  if (unit !== 'ms' && unit !== 'hours') return `${mean > 0 ? '+' : ''}${Number(mean.toFixed(2))} points`;
  return mean >= 100 ? `×${short(1 + mean / 100)}` : `${mean > 0 ? '+' : ''}${Number(mean.toFixed(1))}%`;
}

export function cellsOf(figure: FigureDiff): string[] {
  const values = [figure.before, figure.after].map((value) => (value === null ? '-' : VALUES[figure.unit](value)));
  return [figure.name, ...values, changeOf(figure), figure.verdict];
}

export const notableFigures = ({ figures }: ScenarioDiff) => figures.filter(({ verdict }) => verdict !== 'same');

export function scopeOf({ verdict, seeds, changedInputs, sharedInputs = [] }: ScenarioDiff): string {
  if (seeds === 0) return 'not run';
  if (verdict === 'added') return 'run once, with nothing to compare it with';
  const unchanged = sharedInputs.length > 0 ? ', no input in git changed' : ', no input changed';
  return `${countOf(seeds, 'seed')}${changedInputs.length === 0 ? unchanged : ''}`;
}

export function tallyOf({ scenarios }: DiffResult): string {
  const counts = WORST_FIRST.map((verdict) => [scenarios.filter((each) => each.verdict === verdict).length, verdict]);
  return counts.flatMap(([count, verdict]) => (count ? `${count} ${verdict}` : [])).join(', ') || 'no scenario';
}

export const methodOf = ({ before, after, tolerance: { percent, points } }: DiffResult) =>
  `Compared ${after} with ${before} on the same seeds, in simulation with Weighbridge's analyzer, not F5's. ` +
  `A difference counts when it is statistically clear and over ${percent}%, or over ${points} percentage points of the requests.`;

/** A sentence for each file. */
export const sharingOf = (scenarios: readonly ScenarioDiff[]) =>
  [...new Set(scenarios.flatMap(({ sharedInputs = [] }) => sharedInputs))].map(
    (file) => `The base has no ${file}, so today's file was shared, and a change to it does not show.`,
  );

export const worstFirst = <Item>(items: readonly Item[], diffOf: (item: Item) => ScenarioDiff) =>
  items.toSorted((a, b) => WORST_FIRST.indexOf(diffOf(a).verdict) - WORST_FIRST.indexOf(diffOf(b).verdict));

import { formatLatency } from '../../platform/duration.ts';
import { countOf } from '../../platform/wording.ts';
import { type Blocks, listing, note, type Row, table, warning } from '../blocks/blocks.ts';
import { formatGpuHours } from '../run/wording.ts';
import {
  type DiffResult,
  type DiffVerdict,
  type FigureDiff,
  type FigureUnit,
  type ScenarioDiff,
  verdictOf,
} from './result.ts';

const MAX_INPUTS_IN_A_ROW = 2;
/** A smaller change in cost is not worth a line. */
const LEAST_COST_PERCENT = 1;
const WORST_FIRST: readonly DiffVerdict[] = ['worse', 'mixed', 'unclear', 'better', 'added', 'removed', 'same'];
export const TONES = {
  worse: 'bad',
  mixed: 'bad',
  better: 'good',
  unclear: 'warn',
  same: 'plain',
  added: 'plain',
  removed: 'plain',
  'no load': 'plain',
} as const;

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

const titleOf = ({ name, route, rule, unit }: FigureDiff) =>
  route === undefined || unit === 'check' ? name : `${route}${rule === undefined ? '' : `, rule ${rule}`}: ${name}`;

const isCost = ({ unit, verdict, change }: FigureDiff) =>
  unit === 'hours' && verdict === 'same' && Math.abs(change.mean ?? 0) >= LEAST_COST_PERCENT;

export function cellsOf(figure: FigureDiff): string[] {
  const values = [figure.before, figure.after].map((value) => (value === null ? '-' : VALUES[figure.unit](value)));
  return [titleOf(figure), ...values, changeOf(figure), isCost(figure) ? 'cost' : figure.verdict];
}

export const notableFigures = (figures: readonly FigureDiff[]) =>
  figures.filter((figure) => figure.verdict !== 'same' || isCost(figure));

export function figuresTable(figures: readonly FigureDiff[]): Blocks {
  const rows = figures.map((figure) => ({ cells: cellsOf(figure), tone: TONES[figure.verdict] }));
  return table(['figure', 'before', 'after', 'change', 'verdict'], rows, {
    badgeColumn: 'verdict',
    telling: ['change'],
  });
}

/** What changed in a scenario, what that moved, and why it is, or would otherwise be, unclear. */
export function findingsOf(diff: ScenarioDiff, hasEveryFigure = false): Blocks {
  const { verdict, changedInputs, figures, unsimulated = [], warnings } = diff;
  const isNoisy = verdict === 'unclear' && figures.some((figure) => figure.verdict === 'unclear');
  return [
    listing('changed', changedInputs),
    figuresTable(hasEveryFigure ? figures : notableFigures(figures)),
    unsimulated.map(({ message }) => note(`not simulated: ${message}`, 'warn')),
    isNoisy && note('the seeds differ too much to rule out a loss; try more --seeds', 'warn'),
    warnings.map(warning),
  ];
}

/** The figure that says most: of those with the worst verdict, the one that moved furthest. */
function gistOf(figures: readonly FigureDiff[]): string {
  const sizeOf = ({ unit, change }: FigureDiff) =>
    Math.abs(change.mean ?? 0) * (unit === 'percent' ? 100 : unit === 'ms' ? 1 : 0);
  const [figure] = worstFirst(
    notableFigures(figures).sort((a, b) => sizeOf(b) - sizeOf(a)),
    (each) => each,
  );
  const [, before, after] = figure ? cellsOf(figure) : [];
  return figure ? `${figure.name}: ${before} → ${after}` : '';
}

function rowsOf(diff: ScenarioDiff): Row[] {
  const { routes = [], unsimulated = [] } = diff;
  const rowOf = (
    route: string,
    verdict: keyof typeof TONES,
    figures: readonly FigureDiff[],
    doubt: { message: string } | undefined,
    inputs: readonly string[],
  ) => {
    const more = inputs.length > MAX_INPUTS_IN_A_ROW ? [`${inputs.length - MAX_INPUTS_IN_A_ROW} more`] : [];
    const moved = gistOf(figures.filter((figure) => !isCost(figure)));
    const gists = [(verdict === 'unclear' && doubt?.message) || moved, gistOf(figures.filter(isCost))];
    const input = [...inputs.slice(0, MAX_INPUTS_IN_A_ROW), ...more].join('; ');
    return { cells: [diff.name, route, verdict, gists.filter(Boolean).join('; '), input], tone: TONES[verdict] };
  };
  const [only] = routes;
  if (routes.length <= 1)
    return [rowOf(only?.route ?? '', diff.verdict, diff.figures, unsimulated[0], (only ?? diff).changedInputs)];
  const general = diff.figures.filter(({ route }) => route === undefined);
  return [
    rowOf(
      'all',
      diff.verdict,
      general,
      unsimulated.find((each) => each.routes.length === 0),
      general.some(({ verdict }) => verdict === 'worse') ? diff.changedInputs : [],
    ),
    ...routes.map(({ route, changedInputs }) => {
      const figures = diff.figures.filter((figure) => figure.route === route);
      const doubts = unsimulated.filter((each) => each.routes.length === 0 || each.routes.includes(route));
      const requests = figures.filter(({ unit }) => unit === 'percent');
      const isNew =
        diff.verdict === 'added' || (requests.length > 0 && requests.every(({ before }) => before === null));
      const quiet = isNew ? 'added' : requests.length > 0 ? 'same' : 'no load';
      const verdict = verdictOf(figures, doubts);
      return rowOf(route, verdict === 'same' ? quiet : verdict, figures, doubts[0], changedInputs);
    }),
  ];
}

/** Every scenario, the worst first, and under one with several routes each of those. */
export function overviewTable({ scenarios }: DiffResult) {
  const rows = worstFirst(scenarios, (each) => each).flatMap(rowsOf);
  return table(['scenario', 'route', 'verdict', 'what moved', 'input'], rows, {
    isProse: true,
    badgeColumn: 'verdict',
  });
}

export function scopeOf({ verdict, seeds, changedInputs, sharedInputs = [], addedRollouts }: ScenarioDiff): string {
  if (seeds === 0) return 'not run';
  if (verdict === 'added') return 'run once, with nothing to compare it with';
  const unchanged = sharedInputs.length > 0 ? ', no input in git changed' : ', no input changed';
  const rollouts = addedRollouts
    ? `, and again with a rollout of ${addedRollouts.join(', ')} added to both versions`
    : '';
  return `${countOf(seeds, 'seed')}${changedInputs.length === 0 ? unchanged : ''}${rollouts}`;
}

export function tallyOf({ scenarios }: DiffResult): string {
  const counts = WORST_FIRST.map((verdict) => [scenarios.filter((each) => each.verdict === verdict).length, verdict]);
  return counts.flatMap(([count, verdict]) => (count ? `${count} ${verdict}` : [])).join(', ') || 'no scenario';
}

export const methodOf = ({ before, after, tolerance: { percent, points } }: DiffResult) =>
  `Compared ${after} with ${before} on the same seeds, in simulation with Weighbridge's analyzer, not F5's. ` +
  `A difference counts when it is statistically clear and over ${percent}% and 50 ms of a latency (2 ms of ITL), or over ${points} percentage points of a route's requests, or when failures begin.`;

/** A sentence for each file. */
export const sharingNotes = (scenarios: readonly ScenarioDiff[]) =>
  [...new Set(scenarios.flatMap(({ sharedInputs = [] }) => sharedInputs))].map((file) =>
    note(`The base has no ${file}, so today's file was shared, and a change to it does not show.`),
  );

export const worstFirst = <Item>(items: readonly Item[], diffOf: (item: Item) => Pick<ScenarioDiff, 'verdict'>) =>
  items.toSorted((a, b) => WORST_FIRST.indexOf(diffOf(a).verdict) - WORST_FIRST.indexOf(diffOf(b).verdict));

import { isDeepStrictEqual } from 'node:util';
import { mean } from '../../../platform/numbers.ts';
import {
  type Estimate,
  FIGURES,
  type Figure,
  type Figures,
  type Miss,
  type Objective,
  PARETO_AXES,
  type ParetoAxis,
} from '../../../reports/tune/result.ts';
import type { Candidate } from './candidates.ts';
import type { Measurement } from './measurement.ts';
import { estimate, pairedDifference, type SeedValues } from './statistics.ts';
import { inWorstWindow, PERCENTS } from './worst-window.ts';

/** A lead in goodput of fewer percentage points is too small to act on, however sure it is. */
export const MARGIN_PERCENT = 0.2;

const ROUNDING = 1e-9;

function figureIn(run: Measurement, figure: Figure): number | null {
  if (figure === 'goodputPerSecond') return run.good / run.seconds;
  const isPercent = figure === 'goodputPercent' || figure === 'attainmentPercent' || figure === 'rejectedPercent';
  return isPercent ? PERCENTS[figure](run) : run[figure];
}

/** By scenario, and then by seed. */
export type Runs = readonly (readonly Measurement[])[];

/** How one candidate did. */
export interface Standing extends Candidate {
  readonly runs: Runs;
  readonly figures: Figures;
  /** In every scenario. */
  readonly meetsObjective: boolean;
}

export function standingOf({ id, settings }: Candidate, runs: Runs, objectives: readonly Objective[]): Standing {
  const meetsObjective = runs.every((own, index) => missesOf(own, objectives[index] as Objective).length === 0);
  return { id, settings, runs, figures: figuresOf(runs), meetsObjective };
}

/** For each seed, the mean over the scenarios. */
function sampleOf(runs: Runs, figure: Figure): SeedValues {
  return (runs[0] ?? []).map((_, seed) => {
    const values = runs.map((own) => figureIn(own[seed] as Measurement, figure));
    return values.every((value) => value !== null) ? mean(values) : null;
  });
}

const eachFigure = (make: (figure: Figure) => Figures[Figure]) =>
  Object.fromEntries(FIGURES.map((figure) => [figure, make(figure)])) as Figures;

/** Whether several seeds all gave one run. They then say no more than one seed does. */
export const isRepeated = (runs: readonly Measurement[]) =>
  runs.length > 1 && runs.every((run) => isDeepStrictEqual(run, runs[0]));

const meanOnly = ({ mean }: Estimate): Estimate => ({ mean, low: null, high: null });

export function figuresOf(runs: Runs): Figures {
  const isVaried = !runs.some(isRepeated);
  return eachFigure((figure) => {
    const whole = estimate(sampleOf(runs, figure), 0, figure.endsWith('Percent') ? 100 : Infinity);
    return isVaried ? whole : meanOnly(whole);
  });
}

/** One figure of `standing` less that of `other`, seed by seed. */
export function leadIn(figure: Figure, standing: Standing, other: Standing): Estimate {
  const whole = pairedDifference(sampleOf(standing.runs, figure), sampleOf(other.runs, figure));
  return hasInterval(standing) || hasInterval(other) ? whole : meanOnly(whole);
}

export const hasInterval = ({ figures }: Standing) => figures.goodputPercent.low !== null;

export function differenceOf(standing: Standing, other: Standing): Figures {
  return eachFigure((figure) => leadIn(figure, standing, other));
}

/** Of one scenario's runs. Empty when they meet the objective. */
export function missesOf(runs: readonly Measurement[], objective: Objective): Miss[] {
  const meanOf = (figure: Figure) => mean(runs.map((run) => figureIn(run, figure) ?? 0));
  const attained = meanOf('attainmentPercent');
  const isAttained = attained > 0 && attained >= objective.attainmentPercent - ROUNDING;
  // An answer of one token has no gap, so such answers alone could carry a limit that no pod can keep.
  const gapsMs = runs.flatMap(({ shortestItlMs }) => shortestItlMs ?? []);
  const isAlwaysSlow = gapsMs.length > 0 && gapsMs.every((gapMs) => gapMs > objective.itlMs);
  const isAttainedThroughout = inWorstWindow(runs, 'attainmentPercent') >= objective.attainmentPercent - ROUNDING;
  const isAllowed = (rejectedPercent: number) => rejectedPercent <= objective.rejectedPercent + ROUNDING;
  const misses: Miss[] = [];
  if (!isAttained) misses.push('attainment');
  else if (!isAttainedThroughout) misses.push('window-attainment');
  if (isAttained && isAlwaysSlow) misses.push('itl');
  if (!isAllowed(meanOf('rejectedPercent'))) misses.push('rejected');
  else if (!isAllowed(inWorstWindow(runs, 'rejectedPercent'))) misses.push('window-rejected');
  return misses;
}

export const goodputOf = ({ figures }: Pick<Standing, 'figures'>) => figures.goodputPercent.mean ?? 0;

/** Those that meet the objective first, and then by goodput. Equals keep their order. */
export function ranked(standings: readonly Standing[]): Standing[] {
  return standings.toSorted(
    (a, b) => Number(b.meetsObjective) - Number(a.meetsObjective) || goodputOf(b) - goodputOf(a),
  );
}

/** Whether a lead is big enough to matter and, where it has an interval, beyond chance. */
function isAhead({ mean, low }: Estimate, margin: number): boolean {
  return mean !== null && mean >= margin && (low ?? mean) > 0;
}

/** Whether its goodput is ahead, as far as the runs can tell. */
export const outdoes = (standing: Standing, rival: Standing) =>
  isAhead(leadIn('goodputPercent', standing, rival), MARGIN_PERCENT);

/** As `outdoes`, but never without an interval. */
export function beats(standing: Standing, rival: Standing): boolean {
  const lead = leadIn('goodputPercent', standing, rival);
  return lead.low !== null && isAhead(lead, MARGIN_PERCENT);
}

/** A tail that is shorter by less than this part of the longer one is no reason to choose. */
const TTFT_MARGIN_PART = 0.1;

/** The axes on which it is better than `other`, both beyond chance and by enough to matter. */
export function advantagesOf(standing: Standing, other: Standing): ParetoAxis[] {
  return PARETO_AXES.filter((axis) => {
    if (axis === 'goodputPercent') return isAhead(leadIn(axis, standing, other), MARGIN_PERCENT);
    const margin = axis === 'rejectedPercent' ? MARGIN_PERCENT : TTFT_MARGIN_PART * (other.figures[axis].mean ?? 0);
    return isAhead(leadIn(axis, other, standing), margin);
  });
}

/** Of near ties only the first is on it, so that the mark stays rare. */
export function isOnParetoFront(standing: Standing, field: readonly Standing[]): boolean {
  const order = ranked(field.includes(standing) ? field : [...field, standing]);
  const ahead = order.slice(0, order.indexOf(standing));
  return standing.meetsObjective && ahead.every((other) => advantagesOf(standing, other).length > 0);
}

/** The best that the chart shows above it and to its left, clearly so on one axis. A near tie has none. */
export function beaterOf(standing: Standing, field: readonly Standing[]): Standing | undefined {
  if (!standing.meetsObjective || isOnParetoFront(standing, field)) return undefined;
  const ttftOf = ({ figures }: Standing) => figures.ttftP99Ms.mean ?? Number.NaN;
  return ranked(field).find(
    (other) =>
      other.meetsObjective &&
      goodputOf(other) >= goodputOf(standing) &&
      ttftOf(other) <= ttftOf(standing) &&
      advantagesOf(other, standing).some((axis) => axis !== 'rejectedPercent'),
  );
}

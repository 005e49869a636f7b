import { sum } from '../../platform/numbers.ts';
import { FIGURES, type Figure, type Figures, type Objective } from '../../reports/tuning.ts';
import type { Candidate } from './candidates.ts';
import { dominates, estimate, pairedDifference, type Sample } from './statistics.ts';
import type { Measurement } from './trial.ts';

/** A lead in goodput of fewer percentage points is too small to act on, however sure it is. */
export const MARGIN_PERCENT = 0.2;

const VALUES: Record<Figure, (run: Measurement) => number | null> = {
  goodputPercent: ({ good, requests }) => (100 * good) / requests,
  goodputPerSecond: ({ good, seconds }) => good / seconds,
  attainmentPercent: ({ good, requests, rejected }) => (100 * good) / Math.max(1, requests - rejected),
  rejectedPercent: ({ rejected, requests }) => (100 * rejected) / requests,
  ttftP99Ms: (run) => run.ttftP99Ms,
  itlP99Ms: (run) => run.itlP99Ms,
  latencyP99Ms: (run) => run.latencyP99Ms,
  recoverySeconds: (run) => run.recoverySeconds,
  ladderTurns: (run) => run.ladderTurns,
  throttledSeconds: (run) => run.throttledSeconds,
  peakReductionPercent: (run) => run.peakReductionPercent,
};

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
  const meetsObjective = runs.every((own, index) => meets(figuresOf([own]), objectives[index] as Objective));
  return { id, settings, runs, figures: figuresOf(runs), meetsObjective };
}

/** For each seed, the mean over the scenarios. */
function sampleOf(runs: Runs, figure: Figure): Sample {
  return (runs[0] ?? []).map((_, seed) => {
    const values = runs.map((own) => VALUES[figure](own[seed] as Measurement));
    return values.every((value) => value !== null) ? sum(values) / values.length : null;
  });
}

const eachFigure = (make: (figure: Figure) => Figures[Figure]) =>
  Object.fromEntries(FIGURES.map((figure) => [figure, make(figure)])) as Figures;

export function figuresOf(runs: Runs): Figures {
  return eachFigure((figure) => estimate(sampleOf(runs, figure), 0, figure.endsWith('Percent') ? 100 : Infinity));
}

export function differenceOf({ runs }: Standing, other: Standing): Figures {
  return eachFigure((figure) => pairedDifference(sampleOf(runs, figure), sampleOf(other.runs, figure)));
}

export function meets({ attainmentPercent, rejectedPercent }: Figures, objective: Objective): boolean {
  const attained = attainmentPercent.mean ?? 0;
  const rejected = rejectedPercent.mean ?? 0;
  return attained > 0 && attained >= objective.attainmentPercent && rejected <= objective.rejectedPercent;
}

export const goodputOf = ({ figures }: Pick<Standing, 'figures'>) => figures.goodputPercent.mean ?? 0;

/** Those that meet the objective first, and then by goodput. Equals keep their order. */
export function ranked(standings: readonly Standing[]): Standing[] {
  return standings.toSorted(
    (a, b) => Number(b.meetsObjective) - Number(a.meetsObjective) || goodputOf(b) - goodputOf(a),
  );
}

/** Whether its lead in goodput is both beyond chance and big enough to matter. */
export function beats(standing: Standing, rival: Standing): boolean {
  const { mean, low } = differenceOf(standing, rival).goodputPercent;
  return low !== null && low > 0 && (mean ?? 0) >= MARGIN_PERCENT;
}

/** Whether none of `field` is as good in goodput, rejections and the tail of first tokens, and better in one. */
export function isOnParetoFront(standing: Standing, field: readonly Standing[]): boolean {
  const costsOf = ({ figures }: Standing) => [
    -goodputOf({ figures }),
    figures.rejectedPercent.mean ?? 0,
    figures.ttftP99Ms.mean ?? Infinity,
  ];
  return !field.some((other) => dominates(costsOf(other), costsOf(standing)));
}

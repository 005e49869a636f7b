import type { RunDetail } from '../run/series.ts';
import type { Estimate } from '../tune/result.ts';

/** The result of `diff --json`. Fields may be added, but none is renamed, removed or given another meaning. */
export interface DiffResult {
  readonly version: 1;
  /** False when any scenario is `worse`, `mixed` or `unclear`, or is added and fails. */
  readonly passed: boolean;
  /** A path, or a git revision. */
  readonly before: string;
  readonly after: string;
  readonly tolerance: Tolerance;
  readonly scenarios: readonly ScenarioDiff[];
}

/** A smaller difference does not count, however clear it is. */
export interface Tolerance {
  /** For latencies. */
  readonly percent: number;
  /** For figures that are themselves a percent of the requests. */
  readonly points: number;
  /** For GPU-hours, in percent. Without it they decide nothing. */
  readonly cost?: number | undefined;
}

export type DiffVerdict = 'same' | 'better' | 'worse' | 'mixed' | 'unclear' | 'added' | 'removed';

export interface ScenarioDiff {
  readonly name: string;
  readonly file: string;
  readonly verdict: DiffVerdict;
  /** How many seeds each version ran on. */
  readonly seeds: number;
  /** Such as `chat.yaml: analyzer.schedule: 10s → 1m`. */
  readonly changedInputs: readonly string[];
  /** With `--base`: the traces that git does not have, so that both versions read today's. */
  readonly sharedInputs?: readonly string[];
  /** Each route, with the changes that may have reached it, the likeliest first. */
  readonly routes?: readonly { readonly route: string; readonly changedInputs: readonly string[] }[];
  readonly figures: readonly FigureDiff[];
  /** The changes that the figures cannot speak for. */
  readonly unsimulated?: readonly Unsimulated[];
  /** The backends that were also compared in a rollout which the scenario does not have. */
  readonly addedRollouts?: readonly string[] | undefined;
  readonly warnings: readonly string[];
  /** The command that runs the later version on the first seed. */
  readonly replay?: string | undefined;
}

export interface Unsimulated {
  readonly subject: string;
  readonly message: string;
  /** Empty where it is about none in particular. */
  readonly routes: readonly string[];
}

export type FigureUnit = 'ms' | 'percent' | 'points' | 'hours' | 'check';

export interface FigureDiff {
  readonly name: string;
  /** Absent for cost, for a check of all the load, and for requests that pass no route. */
  readonly route?: string;
  /** Where several of the route's rules have a load. */
  readonly rule?: number;
  /** For a `check`, the values are the percent of seeds on which it fails. */
  readonly unit: FigureUnit;
  /** Means over the seeds. Null where there was nothing to measure. */
  readonly before: number | null;
  readonly after: number | null;
  /** Seed by seed: in percent of `before` for `ms` and `hours`, and otherwise `after` less `before`. */
  readonly change: Estimate;
  /** With `unclear`, the seeds differ too much to rule out a loss. */
  readonly verdict: 'same' | 'better' | 'worse' | 'unclear';
  /** Of a check, in the later version. */
  readonly line?: number;
}

/** A scenario's result, with its first seed under both versions where a page is wanted. */
export interface DiffDetail {
  readonly diff: ScenarioDiff;
  /** The subjects that it did simulate, which another scenario then need not. */
  readonly simulated?: readonly string[];
  readonly overlay?: RunDetail | undefined;
}

export function verdictOf(
  figures: readonly Pick<FigureDiff, 'verdict'>[],
  unsimulated: readonly Unsimulated[] = [],
): DiffVerdict {
  const isAny = (wanted: FigureDiff['verdict']) => figures.some(({ verdict }) => verdict === wanted);
  if (isAny('worse')) return isAny('better') ? 'mixed' : 'worse';
  if (isAny('unclear') || unsimulated.length > 0) return 'unclear';
  return isAny('better') ? 'better' : 'same';
}

export const isRegression = ({ verdict, figures }: Pick<ScenarioDiff, 'verdict' | 'figures'>) =>
  ['worse', 'mixed', 'unclear'].includes(verdict) || figures.some((figure) => figure.verdict === 'worse');

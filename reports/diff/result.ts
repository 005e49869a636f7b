import type { RunDetail } from '../run/series.ts';
import type { Estimate } from '../tune/result.ts';

/** The result of `diff --json`. Fields may be added, but none is renamed, removed or given another meaning. */
export interface DiffResult {
  readonly version: 1;
  /** False when any scenario is `worse` or `mixed`. */
  readonly passed: boolean;
  /** A path, or a git revision. */
  readonly before: string;
  readonly after: string;
  readonly tolerance: Tolerance;
  readonly scenarios: readonly ScenarioDiff[];
}

/** A smaller difference does not count, however clear it is. */
export interface Tolerance {
  /** For latencies and GPU-hours. */
  readonly percent: number;
  /** For figures that are themselves a percent of the requests. */
  readonly points: number;
}

export type DiffVerdict = 'same' | 'better' | 'worse' | 'mixed' | 'added' | 'removed';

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
  readonly figures: readonly FigureDiff[];
  readonly warnings: readonly string[];
  /** The command that runs the later version on the first seed. */
  readonly replay?: string | undefined;
}

export type FigureUnit = 'ms' | 'percent' | 'points' | 'hours' | 'check';

export interface FigureDiff {
  readonly name: string;
  /** For a `check`, the values are the percent of seeds on which it fails. */
  readonly unit: FigureUnit;
  /** Means over the seeds. Null where there was nothing to measure. */
  readonly before: number | null;
  readonly after: number | null;
  /** Seed by seed: in percent of `before` for `ms` and `hours`, and otherwise `after` less `before`. */
  readonly change: Estimate;
  /** With `unclear`, the seeds differ too much to tell it from no change, and it fails nothing. */
  readonly verdict: 'same' | 'better' | 'worse' | 'unclear';
  /** Of a check, in the later version. */
  readonly line?: number;
}

/** A scenario's result, with its first seed under both versions where a page is wanted. */
export interface DiffDetail {
  readonly diff: ScenarioDiff;
  readonly overlay?: RunDetail | undefined;
}

export const isRegression = ({ verdict }: Pick<ScenarioDiff, 'verdict'>) => verdict === 'worse' || verdict === 'mixed';

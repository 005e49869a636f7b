/** The result of `tune --json`. Fields may be added, but none is renamed, removed or given another meaning. */
export interface TuningResult {
  readonly version: 1;
  readonly environment: 'sim';
  readonly analyzer: { readonly name: string; readonly version: string };
  readonly seeds: number;
  readonly confidencePercent: number;
  /** A lead in goodput below this many percentage points counts as none. */
  readonly marginPercent: number;
  readonly runs: number;
  readonly scenarios: readonly TunedScenario[];
  readonly candidates: readonly CandidateResult[];
  /** The candidate that every `difference` is taken from. */
  readonly reference: string;
  readonly otherAssumptions: readonly AssumptionCheck[];
  /** Null where there is no choice to confirm, or fresh seeds would only repeat the same run. */
  readonly confirmation: Rematch | null;
  readonly notes: readonly string[];
  /** Those of the notes that `run` would give as warnings. */
  readonly warnings: readonly string[];
  /** The values that the scenarios' files mark as guessed. */
  readonly guesses: readonly string[];
  /** With `--pods`, or where no candidate meets the objective and more pods could. */
  readonly sizing?: Sizing | undefined;
  readonly recommendation: Recommendation;
}

/** How many pods the load needs, and how much load the present pods carry. */
export interface Sizing {
  readonly backend: string;
  readonly pods: number;
  readonly podsNeeded: number | null;
  /** The highest that meets the objective, or null where even a sixteenth does not. */
  readonly loadMultiple: number | null;
  /** Of all requests but the rejections that the objective allows, the percent that must be within the limits. */
  readonly attainmentPercent: number;
  readonly seeds: number;
  readonly tried: readonly SizingPoint[];
}

export interface SizingPoint {
  readonly pods: number;
  readonly loadMultiple: number;
  /** The better of the leading candidate and the best with reduction off. */
  readonly candidate: string;
  readonly goodputPercent: Estimate;
  readonly worstWindow: WorstWindow | null;
  readonly meetsObjective: boolean;
}

/**
 * The `objective.window` with the least goodput. The figures are over each seed's own, and the time is that of the
 * worst seed. Null where no window has enough requests, or an earlier release saved the runs.
 */
export interface WorstWindow extends Pick<Figures, 'goodputPercent' | 'attainmentPercent' | 'rejectedPercent'> {
  readonly fromSeconds: number;
  readonly untilSeconds: number;
}

export interface Objective {
  readonly ttftMs: number;
  readonly itlMs: number;
  readonly rejectedPercent: number;
  /** The least percent of admitted requests that must be within both limits. */
  readonly attainmentPercent: number;
  /** The limits must also hold in every stretch of this length that has enough requests. */
  readonly windowMs: number;
}

export interface TunedScenario {
  readonly name: string;
  readonly file: string;
  readonly firstSeed: number;
  readonly objective: Objective;
  /** The limits that neither the scenario nor a flag gave. */
  readonly defaults: readonly (keyof Objective)[];
}

export const FIGURES = [
  'goodputPercent',
  'goodputPerSecond',
  'attainmentPercent',
  'rejectedPercent',
  'ttftP99Ms',
  'itlP99Ms',
  'latencyP99Ms',
  'recoverySeconds',
  'ladderTurns',
  'throttledSeconds',
  'peakReductionPercent',
] as const;
export type Figure = (typeof FIGURES)[number];

export const PARETO_AXES = ['goodputPercent', 'rejectedPercent', 'ttftP99Ms'] as const;
export type ParetoAxis = (typeof PARETO_AXES)[number];

/**
 * Too few admitted requests were good, too many were rejected, or no request's ITL was within its limit. With
 * `window-`, the whole run keeps that limit, and a window does not.
 */
export type Miss = 'attainment' | 'rejected' | 'itl' | 'window-attainment' | 'window-rejected';

/** A mean over seeds, and its confidence interval. One seed, or identical runs, give no interval; no data, no mean. */
export interface Estimate {
  readonly mean: number | null;
  readonly low: number | null;
  readonly high: number | null;
}

export type Figures = Readonly<Record<Figure, Estimate>>;

export interface ScriptParameter {
  readonly key: string;
  readonly value: string;
}

export interface CandidateSettings {
  /** `off`, one of F5's presets, or `custom`. */
  readonly reduction: 'off' | 'low' | 'medium' | 'high' | 'custom';
  readonly schedule: string;
  /** Absent where the scenario's own are kept. */
  readonly metricsSources?: readonly string[];
  /** With `--parameter`: all of the custom script's, varied or not. */
  readonly parameters?: readonly ScriptParameter[];
  /** Ours, which F5's product lacks. */
  readonly assumptions?: Readonly<Record<string, unknown>>;
}

export interface CandidateResult {
  readonly id: string;
  readonly settings: CandidateSettings;
  readonly availableInF5: boolean;
  readonly meetsObjective: boolean;
  /** It meets the objective, and is clearly better in some way than every candidate with more goodput. */
  readonly onParetoFront: boolean;
  /** Of one that meets the objective off the front: another that is no worse in goodput or TTFT, and clearly better in one. */
  readonly beatenBy: string | null;
  /** The axes of the front on which it is clearly better than the reference. */
  readonly advantages: readonly ParetoAxis[];
  /** Each scenario counts equally. */
  readonly figures: Figures;
  /** Of the scenario in which it is worst. */
  readonly worstWindow: WorstWindow | null;
  /** This candidate less the reference, seed by seed. */
  readonly difference: Figures;
  /** In the order of the result's scenarios. */
  readonly scenarios: readonly CandidateInScenario[];
}

export interface CandidateInScenario {
  readonly meetsObjective: boolean;
  readonly misses: readonly Miss[];
  /** The percent of served requests that break each limit. Absent for runs that an earlier release saved. */
  readonly overLimitPercent?: { readonly ttft: number; readonly itl: number } | undefined;
  readonly figures: Figures;
  readonly worstWindow: WorstWindow | null;
  readonly overloadedRuns: number;
  /** Those that ended in trouble, so that their time to recover is only a lower bound. */
  readonly unrecoveredRuns: number;
  /** The command that runs its first seed. */
  readonly replay: string;
  /** Of the first seed. */
  readonly course: Course;
}

/** A run in equal steps, for charts. */
export interface Course {
  readonly fromSeconds: number;
  readonly stepSeconds: number;
  /** Null where no request arrived. */
  readonly goodputPercent: readonly (number | null)[];
  /** The highest of any route, at the end of the step. */
  readonly reductionPercent: readonly number[];
}

/** The leading candidates, compared again. */
export interface Rematch {
  readonly seeds: number;
  /** Whether the conclusion stands. */
  readonly holds: boolean;
  /** The reference's lead in goodput, seed by seed, over its closest rival that meets the objective, if both do. */
  readonly lead: { readonly over: string; readonly goodputPercent: Estimate } | null;
  /** Whether neither the reference nor that rival beats the other. */
  readonly tooClose: boolean;
  /** Null when none meets the objective. */
  readonly best: string | null;
  readonly candidates: readonly Pick<CandidateResult, 'id' | 'meetsObjective' | 'figures' | 'difference'>[];
}

export interface AssumptionCheck extends Rematch {
  readonly topic: 'trigger' | 'base' | 'recovery';
  readonly name: string;
  readonly assumptions: Readonly<Record<string, unknown>>;
}

export type TuningVerdict = 'clear' | 'no-clear-winner' | 'not-needed' | 'none-meets-objective';

interface Recommendation {
  readonly verdict: TuningVerdict;
  /** With `no-clear-winner`, one that is as good as any. */
  readonly candidate: string | null;
  /** A merge patch on an F5BigAnalyzer. */
  readonly patch: Readonly<Record<string, unknown>> | null;
  /** The fewest pods that meet the objective. Null where none that was tried does, or none was tried. */
  readonly podsNeeded: number | null;
  /** Whether the conclusion holds under all the other assumptions, and most of them could tell. */
  readonly robust: boolean;
  /** The candidates that the reference could not be told from. */
  readonly tiedWith: readonly string[];
  /** In plain words, a sentence or two each. */
  readonly text: readonly string[];
  /** A `kubectl patch` for each of the scenarios' analyzers. */
  readonly commands: readonly string[];
}

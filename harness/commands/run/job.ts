import type { BaselinePlan } from '../../run/compare.ts';
import type { RunOptions } from '../../run/run-scenario.ts';
import type { Scenario } from '../../scenario/scenario.ts';

/** One run of a scenario. */
export interface Job {
  readonly scenario: Scenario;
  readonly options: RunOptions;
  /** What `--compare` runs beside it. */
  readonly baselines: readonly BaselinePlan[];
  /** Its scenario's name, and what sets it apart from the repeats. */
  readonly title: string;
  /** How the names of its files under `--out` begin. */
  readonly stem: string | undefined;
  /** Whether no repeat of the scenario follows. */
  readonly isLast: boolean;
}

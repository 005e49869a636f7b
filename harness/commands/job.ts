import type { RunOptions } from '../run/run-scenario.ts';
import type { Scenario } from '../scenario/scenario.ts';

/** A scenario that `run` is to run. */
export interface Job {
  readonly scenario: Scenario;
  readonly options: RunOptions;
  /** How the names of its files under `--out` begin. */
  readonly stem: string | undefined;
}

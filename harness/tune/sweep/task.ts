import type { LoadOptions } from '../../scenario/load-scenario.ts';
import { type Measurement, measure, type Stage, type Trial } from '../trial.ts';

/** A trial, with all that another thread needs to run it. */
export interface Task {
  readonly file: string;
  readonly overrides: LoadOptions;
  readonly trial: Trial;
}

/** Runs a stage's tasks on other machines, and gives `keep` each result as it arrives. */
export type RunElsewhere = (
  tasks: readonly Task[],
  stage: Stage,
  keep: (trial: Trial, measurement: Measurement) => void,
) => Promise<void>;

export const perform = ({ file, overrides, trial }: Task): Promise<Measurement> => measure(file, overrides, trial);

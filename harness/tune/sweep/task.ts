import type { LoadOptions } from '../../scenario/load-scenario.ts';
import { type Measurement, measure, type Trial } from '../trial.ts';

/** A trial, with all that another thread needs to run it. */
export interface Task {
  readonly file: string;
  readonly overrides: LoadOptions;
  readonly trial: Trial;
}

export const perform = ({ file, overrides, trial }: Task): Promise<Measurement> => measure(file, overrides, trial);

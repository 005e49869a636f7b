import type { RunTrials, Stage, Trial } from '../trial.ts';
import type { Sweep } from './sweep.ts';

/** Cuts the comparison short, at the first stage that lacks a run. */
class Unfinished extends Error {
  constructor(
    readonly stage: Stage,
    readonly trials: readonly Trial[],
  ) {
    super(`the stage ${stage.name} is unfinished`);
  }
}

/** Follows the comparison as far as known runs take it, and runs nothing. Undefined when that is to its end. */
export async function nextStage(
  sweep: Sweep,
  compare: (runTrials: RunTrials) => Promise<unknown>,
): Promise<{ stage: Stage; trials: readonly Trial[] } | undefined> {
  try {
    await compare(async (trials, stage) => {
      if (!trials.every((trial) => sweep.knows(trial))) throw new Unfinished(stage, trials);
      return sweep.runTrials(trials, stage);
    });
    return undefined;
  } catch (error) {
    if (error instanceof Unfinished) return error;
    throw error;
  }
}
